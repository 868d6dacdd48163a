"""Whether a person has decided not to fix a problem. That stands when it is reported again."""

from collections.abc import Sequence

from retro_ledger.model import Entry
from retro_ledger.problems.ranking import age

DECISIONS = ("wontfix", "dismissed")


def deciding_entry(members: Sequence[Entry]) -> Entry | None:
    """The newest entry that was closed by a decision on the whole problem, if that decision stands.

    It stands if it closed most of what had been reported by then, and nobody has taken up a fix since.
    """
    decided = [entry for entry in members if entry.status in DECISIONS]
    if not decided:
        return None
    newest = max(decided, key=age)
    if any(it.status in ("suggested", "encoded") and age(it) > age(newest) for it in members):
        return None
    left_open = sum(entry.unresolved and age(entry) < age(newest) for entry in members)
    return newest if len(decided) > left_open else None
