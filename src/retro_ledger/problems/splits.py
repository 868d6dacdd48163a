"""Which later entries belong with those that a person took out of a problem.

A split key cannot attract as other keys do: its entries were like the rest, and would draw them all in.
So entries from before the split stay where they are, and a later one goes to whichever side is nearer.
"""

from collections.abc import Sequence
from datetime import datetime

from retro_ledger.failures.causes import cause_of
from retro_ledger.matching.likeness import similarity
from retro_ledger.model import Entry

#: How many of its most typical entries speak for a side.
_SAMPLE = 40
#: Two texts this alike are a rewording of each other.
_REWORDED = 0.5


def take_later_entries(taken_out: list[Entry], split_at: datetime, others: Sequence[list[Entry]]) -> None:
    """Move to `taken_out` each later unkeyed entry of the other lists that is most like those in it."""
    seeds = taken_out[:_SAMPLE]
    for members in others:
        later = [entry for entry in members if entry.first_seen_at > split_at and not entry.problem]
        if not later:
            continue
        stayed = [entry for entry in members if entry.first_seen_at <= split_at or entry.problem][:_SAMPLE]
        moving = [entry for entry in later if _is_nearer(entry, seeds, stayed)]
        if moving:
            taken_out += moving
            gone = set(moving)
            members[:] = [entry for entry in members if entry not in gone]


def _is_nearer(entry: Entry, seeds: Sequence[Entry], stayed: Sequence[Entry]) -> bool:
    nearness = _nearness(entry, seeds)
    return nearness >= _REWORDED and nearness > _nearness(entry, stayed)


def _nearness(entry: Entry, others: Sequence[Entry]) -> float:
    """The likeness of the nearest text, and 1 more if any has the same failure."""
    by_text = max((similarity(entry.description, other.description) for other in others), default=0.0)
    cause = _cause_key(entry)
    return by_text + (bool(cause) and cause in map(_cause_key, others))


def _cause_key(entry: Entry) -> str | None:
    cause = cause_of(entry.failure) if entry.failure else None
    return cause.key if cause else None
