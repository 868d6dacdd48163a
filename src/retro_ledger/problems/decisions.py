"""Whether a person has decided not to fix a problem. That stands when it is reported again."""

from collections.abc import Sequence

from retro_ledger.model import Entry
from retro_ledger.problems.ranking import age

DECISIONS = ("wontfix", "dismissed")


def deciding_entry(members: Sequence[Entry]) -> Entry | None:
    """An entry that has the status and reason of the decision on the whole problem, if one stands.

    It stands if it closed most of what was open by then, and nobody has taken up a fix since.
    """
    decided = [entry for entry in members if entry.status in DECISIONS and not entry.alone]
    if not decided:
        return None
    newest = max(decided, key=age)
    if any(_fixed_since(entry, newest) for entry in members):
        return None
    if sum(entry.unresolved and age(entry) < age(newest) for entry in members) >= len(decided):
        return None
    explained = [entry for entry in decided if entry.reason and entry.status == newest.status]
    return max(explained, key=age, default=newest)


def _fixed_since(entry: Entry, decided: Entry) -> bool:
    if entry.status not in ("suggested", "encoded"):
        return False
    return age(entry) > age(decided) or (entry.encoded_at or entry.first_seen_at) > decided.first_seen_at
