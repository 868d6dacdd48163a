"""The view of the whole ledger. It writes nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from retro_ledger.agents import names
from retro_ledger.errors import InputError
from retro_ledger.model import KINDS, STATUSES, Entry, Notice, Retro, choice
from retro_ledger.problems import ranking
from retro_ledger.problems.problems import Problem, Problems
from retro_ledger.problems.ranking import Cluster
from retro_ledger.problems.reading import Progress, Reading
from retro_ledger.store import buffers, claims, lessons, maturity
from retro_ledger.store.maturity import Maturity


@dataclass(frozen=True, slots=True, kw_only=True)
class Harvest:
    """`retros` and everything drawn from them are as filtered.

    `counts` has `total` and each status, and `other` when some status is unknown. `problems`, `wins`
    and `clusters` are ranked and cut to `top`; `problem_count` is from before the cut. `buffered`
    counts undrained entries, and `landed` staged fixes that `mark --landed` would record.
    """

    generated_at: datetime
    retros: tuple[Retro, ...]
    counts: Mapping[str, int]
    problems: tuple[Problem, ...]
    problem_count: int
    wins: tuple[Problem, ...]
    clusters: tuple[Cluster, ...]
    stale: tuple[Entry, ...]
    recently_encoded: tuple[Entry, ...]
    harness: Maturity
    buffered: int
    landed: int
    proposed_lessons: tuple[str, ...]
    skipped: tuple[Notice, ...]
    warnings: tuple[Notice, ...]


@dataclass(frozen=True, slots=True)
class Filters:
    plan: str | None = None
    agent: str | None = None
    since: date | None = None
    kind: str | None = None

    def apply(self, retros: Sequence[Retro]) -> tuple[Retro, ...]:
        kept = [
            retro
            for retro in retros
            if (self.plan is None or retro.plan_id == self.plan)
            and (self.agent is None or names.canonical(retro.agent) == names.canonical(self.agent))
            and (self.since is None or retro.day >= self.since)
        ]
        if self.kind is None:
            return tuple(kept)
        in_use = {entry.kind for retro in retros for entry in retro.entries}
        kind = choice("kind", self.kind, [*KINDS, *sorted({"win", *in_use} - KINDS.keys())])
        narrowed = (
            replace(it, entries=tuple(entry for entry in it.entries if entry.kind == kind)) for it in kept
        )
        return tuple(retro for retro in narrowed if retro.entries)


def harvest(read: Reading, filters: Filters, top: int | None, progress: Progress | None) -> Harvest:
    return summarise(read, Problems(read, progress), filters, top)


def summarise(read: Reading, problems: Problems, filters: Filters, top: int | None) -> Harvest:
    if top is not None and top < 1:
        raise InputError("top must be 1 or more")
    workspace = next(iter(read.workspaces.values()))
    # What waits to be done in one checkout has no place in a view of several.
    own = None in read.workspaces
    now = workspace.now()
    retros = filters.apply(read.retros)
    entries = [entry for retro in retros for entry in retro.entries]
    # Problems are found in the whole ledger and filtered afterwards, so their ids are the same in every view.
    included = set(map(id, entries))
    friction, wins = (
        problems.ranked(lambda it: id(it) in included, good_news=good) for good in (False, True)
    )
    warnings = [*read.warnings, *problems.history.skipped]
    written = lessons.read_all(workspace.root, None, []) if own else []
    return Harvest(
        generated_at=now,
        retros=retros,
        counts=count(entries),
        problems=tuple(problems.describe(*found) for found in friction[:top]),
        problem_count=len(friction),
        wins=tuple(problems.describe(*found) for found in wins[:top]),
        clusters=tuple(ranking.clusters(entries)[: top and max(top, 10)]),
        stale=tuple(sorted((entry for entry in entries if ranking.is_stale(entry, now)), key=ranking.age)),
        recently_encoded=tuple(it for it in entries if _encoded_since(it, now - timedelta(days=7))),
        harness=maturity.read(workspace.root, warnings) if own else Maturity(),
        buffered=claims.count(buffers.find(workspace.root, workspace.top, names.calling())) if own else 0,
        landed=len(set(problems.history.unrecorded().values())) if own else 0,
        proposed_lessons=tuple(it.path for it in written if it.status == "proposed"),
        skipped=read.skipped,
        warnings=tuple(warnings),
    )


def count(entries: Sequence[Entry]) -> dict[str, int]:
    found = Counter(entry.status if entry.status in STATUSES else "other" for entry in entries)
    return {"total": len(entries), **dict.fromkeys(STATUSES, 0), **found}


def _encoded_since(entry: Entry, time: datetime) -> bool:
    return entry.status == "encoded" and (entry.encoded_at or entry.first_seen_at) >= time
