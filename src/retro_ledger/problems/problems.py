"""Groups of entries as ranked problems, and the entry or problem that a REF names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any, NamedTuple

from retro_ledger.errors import AmbiguousError, InputError
from retro_ledger.iterables import Progress, grouped
from retro_ledger.matching.titles import shared_terms
from retro_ledger.model import Entry
from retro_ledger.problems import advice, reading, trends
from retro_ledger.problems.groups import (
    Group,
    age,
    anchor,
    distinct,
    groups,
    lacks_proof,
    severity_rank,
    worst_severity,
)
from retro_ledger.problems.reading import Reading
from retro_ledger.problems.trends import Period, Timeline
from retro_ledger.problems.verdicts.landings import Landings
from retro_ledger.problems.verdicts.relapse import FailedFix, Relapse, Relapses
from retro_ledger.store import writing
from retro_ledger.system import second_core
from retro_ledger.text import one_line
from retro_ledger.workspace import Workspace

#: A smaller ledger is grouped before a progress bar could be read.
_SLOW_TO_GROUP = 2000
#: How many of its most typical entries speak for a problem.
_TYPICAL = 30
_MANY_ENTRIES = 400

#: A group, and those of its entries that a view includes.
Listed = tuple[Group, list[Entry]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """Unresolved entries that one fix would stop, the most typical first.

    `state` is open, staged or regressed, or closed when `show` is asked for one with no such entry.
    `count` takes an observation saved twice as one. `trend` counts entries in eight equal steps of
    the ledger's time. `history` has the share of retros in such steps, resolved entries included, and
    `direction` is rising, steady or falling, or None when too few show it. `needs_check` means that it
    came back after a fix that was only prose. `decision` is wontfix or dismissed when a person closed it
    so, for `reason`. `key` is what its entries are joined by; it is `named` unless a scan chose that.
    """

    id: str
    title: str
    state: str
    count: int
    retros: int
    agents: tuple[str, ...]
    repos: tuple[str, ...]
    severity: str | None
    proof_gap: bool
    possibly_regressed: bool
    needs_check: bool
    first_seen: datetime
    last_seen: datetime
    trend: tuple[int, ...]
    terms: tuple[str, ...]
    suggested_encoding: str | None
    entries: tuple[Entry, ...]
    key: str | None = None
    named: bool = False
    remedy: str | None = None
    decision: str | None = None
    reason: str | None = None
    history: tuple[Period, ...] = ()
    direction: str | None = None
    failed_fix: FailedFix | None = None


class Problems:
    """The problems of one reading. Grouping and git are put off until something needs them."""

    def __init__(self, reading: Reading, progress: Progress | None = None) -> None:
        self.reading = reading
        self._progress = progress
        self.entries = reading.entries
        self.landings_by_repo = reading.landings

    @cached_property
    def relapses(self) -> Relapses:
        return Relapses(self.entries, self.landings_by_repo, self.groups, self.reading.team)

    @property
    def landings(self) -> Landings:
        """That of the first repository, which is usually the only one."""
        return next(iter(self.landings_by_repo.values()))

    @cached_property
    def groups(self) -> list[Group]:
        slow = len(self.entries) > _SLOW_TO_GROUP
        progress = partial(self._progress, "Grouping entries") if self._progress and slow else None
        return groups(self.entries, self.reading.namings, progress)

    @cached_property
    def _any_fixed(self) -> bool:
        return any(entry.status == "encoded" for entry in self.entries)

    @cached_property
    def _homes(self) -> dict[int, Group]:
        return {id(entry): group for group in self.groups for entry in group.members}

    @cached_property
    def _period(self) -> tuple[datetime, datetime]:
        times = [entry.first_seen_at for entry in self.entries]
        return min(times), max(times)

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self.reading.retros)

    def group_of(self, entry: Entry) -> Group:
        return self._homes[id(entry)]

    def ranked(self, wanted: Callable[[Entry], bool] = bool, *, good_news: bool = False) -> list[Listed]:
        """Regressions first and decided problems last; between, by recurrence, severity, proof and age."""

        def rank(found: Listed) -> tuple[object, ...]:
            group, entries = found
            return (
                bool(group.decided_by),
                not self.relapse(group).sure,
                -len(distinct(entries)),
                severity_rank(entries),
                not _proof_gap(entries),
                min(map(age, entries)),
            )

        found = (
            (group, [entry for entry in group.members if entry.unresolved and wanted(entry)])
            for group in self.groups
            if group.good_news == good_news
        )
        return sorted((pair for pair in found if pair[1]), key=rank)

    def relapse(self, group: Group) -> Relapse:
        return self.relapses.of(group) if self._any_fixed else Relapse()

    def describe(self, group: Group, entries: Sequence[Entry]) -> Problem:
        """The problem that some of a group's entries make."""
        return self.describe_all([(group, list(entries))])[0]

    def describe_all(self, found: Sequence[Listed], timeline: Timeline | None = None) -> tuple[Problem, ...]:
        """Their histories run over the retros of `timeline`, or else of the whole ledger."""
        # Choosing a problem's words is most of the work, and needs neither git nor the other problems.
        words = second_core.mapped(_words, found, worth_it_from=_MANY_ENTRIES, size=lambda it: len(it[1]))
        pairs = zip(found, words, strict=True)
        return tuple(self._describe(listed, own, timeline or self._timeline) for listed, own in pairs)

    def _describe(self, listed: Listed, words: "_Words", timeline: Timeline) -> Problem:
        group, entries = listed
        counted = distinct(sorted(entries, key=age))
        relapse, decided_by = self.relapse(group), group.decided_by
        # What came back keeps the title and the past of what was fixed, even where their words differ.
        fixed = self.relapses.fixed_in(group) if relapse.sure else []
        retitled = fixed and not (group.naming and group.naming.title)
        reported = distinct(sorted({*group.members, *fixed}, key=age))
        return Problem(
            id=group.id,
            title=replace(self.group_of(fixed[0]), members=tuple(fixed)).title if retitled else words.title,
            state="regressed" if relapse.sure else _state(entries),
            count=len(counted),
            retros=len({(entry.repo, entry.retro_id) for entry in counted}),
            agents=tuple(sorted({entry.agent for entry in entries})),
            repos=tuple(sorted({entry.repo for entry in entries if entry.repo})),
            severity=worst_severity(entries),
            proof_gap=_proof_gap(entries),
            possibly_regressed=relapse.possible,
            needs_check=relapse.prose,
            first_seen=(reported if relapse.sure else counted)[0].first_seen_at,
            last_seen=counted[-1].first_seen_at,
            trend=trends.counts((entry.first_seen_at for entry in counted), *self._period),
            terms=words.terms,
            suggested_encoding=words.encoding,
            entries=tuple(entries),
            key=group.key,
            named=group.named,
            remedy=words.remedy,
            decision=decided_by.status if decided_by else None,
            reason=decided_by.reason if decided_by else None,
            history=timeline.periods(reported),
            direction=timeline.direction(reported),
            failed_fix=relapse.fix,
        )


class _Words(NamedTuple):
    title: str
    remedy: str | None
    terms: tuple[str, ...]
    encoding: str | None


def _words(listed: Listed) -> _Words:
    group, entries = listed
    terms = shared_terms([entry.description for entry in group.members[:_TYPICAL]])
    return _Words(group.title, group.remedy, terms, advice.best_encoding(entries[:_TYPICAL]))


def _proof_gap(entries: Sequence[Entry]) -> bool:
    """Whether half of the most typical entries are about having no proof."""
    typical = entries[:9]
    return 2 * sum(map(lacks_proof, typical)) >= len(typical)


def _state(entries: Sequence[Entry]) -> str:
    if not any(entry.unresolved for entry in entries):
        return "closed"
    suggested = [entry for entry in entries if entry.status == "suggested"]
    return "staged" if len(suggested) == len(entries) or any(entry.fix for entry in suggested) else "open"


class Refs:
    def __init__(self, workspace: Workspace) -> None:
        self.reading = reading.read(workspace)
        self.problems = Problems(self.reading)

    @cached_property
    def _names(self) -> dict[str, list[Entry]]:
        names = defaultdict(list)
        for entry in self.reading.entries:
            for name in {entry.ref, f"{entry.retro_id}:{entry.id}", entry.id}:
                names[name.lower()].append(entry)
        return names

    def one(self, ref: str) -> Entry | Group:
        """An entry by its short ref, long ref or bare id, or a problem by its id or key."""
        ref = ref.strip()
        entries = self._names.get(ref.lower())
        if entries:
            if len(entries) == 1:
                return entries[0]
            clash = len({entry.ref for entry in entries}) < len(entries)
            names = [f"{it.retro_id}:{it.id}" if clash else it.ref for it in entries]
            lines = [
                f"{name}  {one_line(it.description, 58)}" for name, it in zip(names, entries, strict=True)
            ]
            raise AmbiguousError(f"{ref} fits {len(entries)} entries; name one of them:", lines)
        found = self._groups(ref)
        if len(found) > 1:
            lines = [f"{group.id}  {one_line(group.members[0].description, 58)}" for group in found]
            raise AmbiguousError(f"{ref} fits {len(found)} problems; name one of them:", lines)
        if not found:
            unread = " Some files could not be read; see `retro check`." if self.reading.skipped else ""
            raise InputError(
                f"no entry or problem is called {ref!r}; `retro harvest --all` lists them.{unread}"
            )
        return found[0]

    def _groups(self, ref: str) -> list[Group]:
        for entry in self.reading.entries:
            if entry.problem == ref:
                return [self.problems.group_of(entry)]
        if not re.fullmatch(r"(?i)P-[0-9a-f]{6,}", ref):
            return []
        wanted = "P" + ref[1:].lower()
        # An id names a problem's oldest entry, so one from before two problems merged still leads there.
        return [group for group in self.problems.groups if group.id == wanted] or [
            group
            for group in self.problems.groups
            if any(anchor(it).startswith(wanted) for it in group.members)
        ]

    def entries(self, refs: Iterable[str], *, whole: bool = False) -> list[Entry]:
        """The entries meant. A problem stands for its unresolved ones, or for all when it has none.

        A fix's id stands for the entries that name it.
        """
        meant: dict[Entry, None] = {}
        by_fix = grouped(self.reading.entries, lambda entry: entry.fix)
        for ref in refs:
            if ref in by_fix:
                meant |= dict.fromkeys(by_fix[ref])
                continue
            found = self.one(ref)
            members = [found] if isinstance(found, Entry) else list(found.members)
            meant |= dict.fromkeys(members if whole else current(members))
        return list(meant)


def current(members: Iterable[Entry]) -> list[Entry]:
    members = list(members)
    return [entry for entry in members if entry.unresolved] or members


@dataclass(frozen=True, slots=True)
class StoredEntry:
    """An entry, and every field that its file holds for it."""

    entry: Entry
    fields: Mapping[str, Any]


def show(workspace: Workspace, ref: str) -> StoredEntry | Problem:
    refs = Refs(workspace)
    found = refs.one(ref)
    if isinstance(found, Entry):
        return StoredEntry(found, writing.stored_fields(workspace.root, found))
    return refs.problems.describe(found, current(found.members))
