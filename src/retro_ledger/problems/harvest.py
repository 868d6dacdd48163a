"""The view of the whole ledger. It writes nothing."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, timedelta
from itertools import islice

from retro_ledger.agents import catalog
from retro_ledger.errors import InputError
from retro_ledger.model import KINDS, STATUSES, Entry, Notice, Retro, choice
from retro_ledger.problems.groups import Cluster, Group, age, clusters, distinct, is_stale, worst_severity
from retro_ledger.problems.problems import Listed, Problem, Problems
from retro_ledger.problems.trends import Timeline
from retro_ledger.store import lessons, maturity
from retro_ledger.store.unsaved import buffers, claims

#: More than this would not fit a screen beside the top problems.
_BLOCKING = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Harvest:
    """`retros` and everything drawn from them are as filtered.

    `counts` has `total` and each status, and `other` when some status is unknown. `problems`, `wins`
    and `clusters` are ranked and cut to `top`. `problem_count` is from before the cut, and takes in the
    `decided` ones, which rank last. Of the `blocking_count` undecided blocking problems that the cut left
    out, `blocking` has the twenty last seen. `buffered` counts undrained entries, and `landed` staged
    fixes that `mark --landed` would record. `filters` are those in force, and `ledgers` has each
    repository's retros before any filter.
    """

    generated_at: datetime
    retros: tuple[Retro, ...]
    counts: Mapping[str, int]
    problems: tuple[Problem, ...]
    problem_count: int
    wins: tuple[Problem, ...] = ()
    clusters: tuple[Cluster, ...] = ()
    stale: tuple[Entry, ...] = ()
    recently_encoded: tuple[Entry, ...] = ()
    harness: maturity.Maturity = field(default_factory=maturity.Maturity)
    buffered: int = 0
    landed: int = 0
    proposed_lessons: tuple[str, ...] = ()
    skipped: tuple[Notice, ...] = ()
    warnings: tuple[Notice, ...] = ()
    blocking: tuple[Problem, ...] = ()
    blocking_count: int = 0
    decided: int = 0
    filters: Mapping[str, str] = field(default_factory=dict)
    ledgers: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Filters:
    """The first three choose retros, `kind` chooses entries, and the last two choose whole problems."""

    plan: str | None = None
    agent: str | None = None
    since: date | None = None
    kind: str | None = None
    search: str | None = None
    min_count: int | None = None

    def retros(self, retros: Sequence[Retro]) -> tuple[Retro, ...]:
        return tuple(
            retro
            for retro in retros
            if (self.plan is None or retro.plan_id == self.plan)
            and (self.agent is None or catalog.canonical(retro.agent) == catalog.canonical(self.agent))
            and (self.since is None or retro.day >= self.since)
        )

    def narrowed(self, retros: tuple[Retro, ...], problems: Problems) -> tuple[Retro, ...]:
        """The retros with only the entries that `kind` and `search` let through, less those left empty."""
        if self.kind is None and not self.search:
            return retros
        entries: Sequence[Entry] = problems.entries
        if self.search:
            entries = [it for group in problems.groups if matches(group, self.search) for it in group.members]
        if self.kind is not None:
            in_use = {entry.kind for entry in problems.entries}
            kind = choice("kind", self.kind, [*KINDS, *sorted({"win", *in_use} - KINDS.keys())])
            entries = [entry for entry in entries if entry.kind == kind]
        wanted = set(map(id, entries))
        kept = (replace(it, entries=tuple(e for e in it.entries if id(e) in wanted)) for it in retros)
        return tuple(retro for retro in kept if retro.entries)


def matches(group: Group, search: str) -> bool:
    """Whether each word is in the problem's id, key, title or remedy, or in one and the same entry."""
    given = (group.naming.title, group.naming.remedy) if group.naming else ()
    own = _folded(" ".join(filter(None, (group.id, group.key, *given))))
    words = [word for word in _folded(search).split() if word not in own]
    return any(all(word in text for word in words) for text in map(_searchable, group.members))


def _searchable(entry: Entry) -> str:
    failure = (entry.failure.command, entry.failure.error) if entry.failure else ()
    said = entry.description, entry.workaround, entry.suggested_encoding, entry.reason
    return _folded("\n".join(filter(None, (entry.ref, *said, *failure))))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def harvest(problems: Problems, filters: Filters, top: int | None) -> Harvest:
    read = problems.reading
    for name, number in (("top", top), ("min_count", filters.min_count)):
        if number is not None and number < 1:
            raise InputError(f"{name} must be 1 or more")
    workspace = next(iter(read.workspaces.values()))
    # What waits to be done in one checkout has no place in a view of several.
    own = None in read.workspaces
    now = workspace.now()
    in_scope = filters.retros(read.retros)
    retros = filters.narrowed(in_scope, problems)
    entries = [entry for retro in retros for entry in retro.entries]
    timeline = Timeline(in_scope) if in_scope else None
    friction, wins = _ranked(problems, entries, filters.min_count or 1)
    undecided = [found for found in friction if not found[0].decided_by]
    left_out = undecided[top:] if top else []
    blocking = [found for found in left_out if worst_severity(found[1]) == "blocking"]
    blocking.sort(key=lambda found: max(entry.first_seen_at for entry in found[1]), reverse=True)
    by_target = [it for it in clusters(entries) if it.count >= (filters.min_count or 1)]
    records = (record for it in problems.landings_by_repo.values() for record in it.records.values())
    staged_at = {record.id: record.staged_at for record in records}
    stale = (entry for entry in entries if is_stale(entry, now, staged_at.get(entry.fix or "")))
    encoded = (entry for entry in entries if entry.status == "encoded")
    last_week = now - timedelta(days=7)
    warnings = [*read.warnings, *problems.landings.skipped]
    written = lessons.read_all(workspace.root, None, []) if own else []
    statuses = Counter(entry.status if entry.status in STATUSES else "other" for entry in entries)
    held = Counter(retro.repo for retro in read.retros)
    listed = friction[:top], blocking[:_BLOCKING], wins[:top]
    described = iter(problems.describe_all([found for part in listed for found in part], timeline))
    worst, also_blocking, best = (tuple(islice(described, len(part))) for part in listed)
    return Harvest(
        generated_at=now,
        retros=retros,
        counts={"total": len(entries), **dict.fromkeys(STATUSES, 0), **statuses},
        problems=worst,
        problem_count=len(friction),
        blocking=also_blocking,
        blocking_count=len(blocking),
        decided=len(friction) - len(undecided),
        wins=best,
        clusters=tuple(by_target[: top and max(top, 10)]),
        stale=tuple(sorted(stale, key=age)),
        recently_encoded=tuple(it for it in encoded if (it.encoded_at or it.first_seen_at) >= last_week),
        harness=maturity.read(workspace.root, warnings) if own else maturity.Maturity(),
        buffered=claims.count(buffers.find(workspace.root, workspace.top, catalog.calling())) if own else 0,
        landed=len(set(problems.landings.unrecorded().values())) if own else 0,
        proposed_lessons=tuple(it.path for it in written if it.status == "proposed"),
        skipped=read.skipped,
        warnings=tuple(warnings),
        filters={name: str(value) for name, value in asdict(filters).items() if value},
        ledgers={repo or it.root.name: held[repo] for repo, it in read.workspaces.items()},
    )


def _ranked(problems: Problems, entries: Sequence[Entry], min_count: int) -> list[list[Listed]]:
    """Friction, then wins. Both are found in the whole ledger, so their ids are the same in every view."""
    included = set(map(id, entries))
    lists = [problems.ranked(lambda it: id(it) in included, good_news=good) for good in (False, True)]
    if min_count == 1:
        return lists
    return [[found for found in ranked if len(distinct(found[1])) >= min_count] for ranked in lists]
