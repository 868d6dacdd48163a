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


class Timeline:
    """Some retros, oldest first, in equal steps of time."""

    def __init__(self, retros: Sequence[Retro]) -> None:
        self._first, self._last = retros[0].started_at, retros[-1].started_at
        self._steps = {(it.repo, it.id): _step(it.started_at, self._first, self._last) for it in retros}
        self._sizes = Counter(self._steps.values())
        self._ranks: dict[tuple[str | None, str], float] = {}
        for tied in grouped(retros, lambda retro: retro.started_at).values():
            middle = len(self._ranks) + (len(tied) - 1) / 2
            self._ranks |= {(retro.repo, retro.id): middle for retro in tied}

    def _hits(self, entries: Iterable[Entry]) -> set[tuple[str | None, str]]:
        return {(it.repo, it.retro_id) for it in entries if (it.repo, it.retro_id) in self._steps}

    def periods(self, entries: Iterable[Entry]) -> tuple[Period, ...]:
        hits = Counter(self._steps[retro] for retro in self._hits(entries))
        span = _span(self._first, self._last)
        starts = (self._last - span + span * (step / STEPS) for step in range(STEPS))
        return tuple(Period(at.date(), hits[step], self._sizes[step]) for step, at in enumerate(starts))

    def direction(self, entries: Iterable[Entry]) -> str | None:
        """Rising, steady or falling, by a rank-sum test of the retros that hit it against the others."""
        hit = self._hits(entries)
        ranks = [self._ranks[retro] for retro in hit]
        hits, total = len(ranks), len(self._ranks)
        if hits < _FEWEST_HITS:
            return None
        excess = sum(ranks) - hits * (total - 1) / 2
        deviation = sqrt(hits * (total - hits) * (total + 1) / 12)
        # A burst that is over is not rising, and a problem that has just come back is not falling.
        goes_on = excess * (self._latest_share(hit) - hits / total) > 0
        if abs(excess) <= _SIGNIFICANT * deviation or not goes_on:
            return "steady"
        return "rising" if excess > 0 else "falling"

    def _latest_share(self, hit: set[tuple[str | None, str]]) -> float:
        last = max(self._sizes)
        return sum(self._steps[retro] == last for retro in hit) / self._sizes[last]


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
