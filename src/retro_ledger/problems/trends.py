"""Whether a problem is getting worse, by the share of retros that hit it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from math import sqrt

from retro_ledger.iterables import grouped
from retro_ledger.model import Entry, Retro

STEPS = 8
#: With fewer retros than this, no direction is given.
_FEWEST_HITS = 4
#: Chance alone puts one steady problem in ten beyond this many standard deviations.
_SIGNIFICANT = 1.645


@dataclass(frozen=True, slots=True)
class Period:
    """Of the retros in one step of the ledger's time, how many show the problem."""

    start: date
    hit: int
    retros: int


class _Ledger:
    """One repository's retros, each with its step of time and its rank by age."""

    def __init__(self, retros: Sequence[Retro], first: datetime, last: datetime) -> None:
        self.steps = {it.id: _step(it.started_at, first, last) for it in retros}
        self.sizes = Counter(self.steps.values())
        self.ranks: dict[str, float] = {}
        for tied in grouped(retros, lambda retro: retro.started_at).values():
            middle = len(self.ranks) + (len(tied) - 1) / 2
            self.ranks |= {retro.id: middle for retro in tied}


class Timeline:
    """Some retros, oldest first, in equal steps of time.

    A problem is measured against the retros of the repositories that have it. Another repository's busy
    month would otherwise make a steady problem seem to fall.
    """

    def __init__(self, retros: Sequence[Retro]) -> None:
        self._first, self._last = retros[0].started_at, retros[-1].started_at
        by_repo = grouped(retros, lambda retro: retro.repo)
        self._ledgers = {repo: _Ledger(own, self._first, self._last) for repo, own in by_repo.items()}

    def _hits(self, entries: Iterable[Entry]) -> dict[_Ledger, set[str]]:
        """The ids of the retros that hold these entries, by their repository."""
        hits: dict[_Ledger, set[str]] = {}
        for entry in entries:
            ledger = self._ledgers.get(entry.repo)
            if ledger and entry.retro_id in ledger.steps:
                hits.setdefault(ledger, set()).add(entry.retro_id)
        return hits

    def periods(self, entries: Iterable[Entry]) -> tuple[Period, ...]:
        found = self._hits(entries)
        hits = Counter(ledger.steps[retro] for ledger, hit in found.items() for retro in hit)
        ledgers = found or self._ledgers.values()
        sizes = [sum(ledger.sizes[step] for ledger in ledgers) for step in range(STEPS)]
        span = _span(self._first, self._last)
        starts = (self._last - span + span * (step / STEPS) for step in range(STEPS))
        return tuple(Period(at.date(), hits[step], sizes[step]) for step, at in enumerate(starts))

    def direction(self, entries: Iterable[Entry]) -> str | None:
        """Rising, steady or falling, by a rank-sum test of the retros that hit it against the others.

        Each repository is tested against itself, and the results are added up.
        """
        found = self._hits(entries)
        if sum(map(len, found.values())) < _FEWEST_HITS:
            return None
        excess = variance = lately = 0.0
        for ledger, hit in found.items():
            hits, total, last = len(hit), len(ledger.ranks), max(ledger.sizes)
            excess += sum(ledger.ranks[retro] for retro in hit) - hits * (total - 1) / 2
            variance += hits * (total - hits) * (total + 1) / 12
            lately += sum(ledger.steps[retro] == last for retro in hit) - ledger.sizes[last] * hits / total
        # A burst that is over is not rising, and a problem that has just come back is not falling.
        if abs(excess) <= _SIGNIFICANT * sqrt(variance) or excess * lately <= 0:
            return "steady"
        return "rising" if excess > 0 else "falling"


def counts(times: Iterable[datetime], first: datetime, last: datetime) -> tuple[int, ...]:
    """How many of the times fall in each equal step from `first` to `last`."""
    found = Counter(_step(time, first, last) for time in times)
    return tuple(found[step] for step in range(STEPS))


def _span(first: datetime, last: datetime) -> timedelta:
    """At least a day, unless that would start before the calendar does."""
    return max(last - first, min(timedelta(days=1), last - datetime.min.replace(tzinfo=last.tzinfo)))


def _step(time: datetime, first: datetime, last: datetime) -> int:
    behind = (last - time) / max(last - first, timedelta(days=1))
    return min(STEPS - 1, max(0, int((1 - behind) * STEPS)))
