"""Families of entries as ranked problems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

from retro_ledger.grouping.titles import title
from retro_ledger.model import Entry
from retro_ledger.problems import advice, ranking
from retro_ledger.problems.families import Family, distinct, families
from retro_ledger.problems.history import History
from retro_ledger.problems.reading import Progress, Reading
from retro_ledger.problems.relapse import Relapse, Relapses
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """Unresolved entries that one fix would stop, the most typical first.

    `state` is open, staged or regressed, or closed when `show` is asked for one with no such entry.
    `count` takes an observation saved twice as one. `trend` counts entries in eight equal steps of
    the ledger's time. `needs_check` means that it came back after a fix that was only prose.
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


class Problems:
    """The problems of one reading. Grouping and git are put off until something needs them."""

    def __init__(self, reading: Reading, progress: Progress | None = None) -> None:
        self.entries = reading.entries
        self.histories = {
            repo: History(workspace, [entry for entry in self.entries if entry.repo == repo])
            for repo, workspace in reading.workspaces.items()
        }
        self.history = next(iter(self.histories.values()))
        self._progress = (
            partial(progress, "Grouping entries") if progress and len(self.entries) > 2000 else None
        )
        self.relapses = Relapses(self.entries, self.histories)

    @cached_property
    def families(self) -> list[Family]:
        return families(self.entries, self._progress)

    @cached_property
    def _period(self) -> tuple[datetime, datetime]:
        times = [entry.first_seen_at for entry in self.entries]
        return min(times), max(times)

    def family_of(self, entry: Entry) -> Family:
        return next(family for family in self.families if any(it is entry for it in family.members))

    def ranked(
        self, wanted: Callable[[Entry], bool] = bool, *, good_news: bool = False
    ) -> list[tuple[Family, list[Entry]]]:
        """Regressions first; then by recurrence, severity, want of proof and age."""

        def rank(found: tuple[Family, list[Entry]]) -> tuple[object, ...]:
            family, entries = found
            return (
                not self.relapse(family).sure,
                -len(distinct(entries)),
                ranking.severity_rank(entries),
                not _proof_gap(entries),
                min(map(ranking.age, entries)),
            )

        found = (
            (family, [entry for entry in family.members if entry.unresolved and wanted(entry)])
            for family in self.families
            if family.good_news == good_news
        )
        return sorted((pair for pair in found if pair[1]), key=rank)

    def relapse(self, family: Family) -> Relapse:
        return self.relapses.of(family)

    def describe(self, family: Family, entries: Sequence[Entry]) -> Problem:
        counted = distinct(sorted(entries, key=ranking.age))
        relapse = self.relapse(family)
        return Problem(
            id=family.id,
            title=title([entry.description for entry in entries]),
            state="regressed" if relapse.sure else _state(entries),
            count=len(counted),
            retros=len({(entry.repo, entry.retro_id) for entry in counted}),
            agents=tuple(sorted({entry.agent for entry in entries})),
            repos=tuple(sorted({entry.repo for entry in entries if entry.repo})),
            severity=ranking.worst_severity(entries),
            proof_gap=_proof_gap(entries),
            possibly_regressed=relapse.possible,
            needs_check=relapse.prose,
            first_seen=counted[0].first_seen_at,
            last_seen=counted[-1].first_seen_at,
            trend=ranking.trend((entry.first_seen_at for entry in counted), *self._period),
            terms=family.terms,
            suggested_encoding=advice.best_encoding(entries),
            entries=tuple(entries),
        )


def find(workspace: Workspace, reading: Reading) -> list[Problem]:
    """Every problem, ranked."""
    problems = Problems(reading)
    return [problems.describe(family, entries) for family, entries in problems.ranked()]


def _proof_gap(entries: Sequence[Entry]) -> bool:
    typical = entries[:9]
    return 2 * sum(map(ranking.lacks_proof, typical)) >= len(typical)


def _state(entries: Sequence[Entry]) -> str:
    if not any(entry.unresolved for entry in entries):
        return "closed"
    suggested = [entry for entry in entries if entry.status == "suggested"]
    return "staged" if len(suggested) == len(entries) or any(entry.fix for entry in suggested) else "open"
