"""What makes a problem matter more or less: severity, want of proof, age, and a decision not to fix it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from retro_ledger import known
from retro_ledger.iterables import grouped
from retro_ledger.model import SEVERITIES, Entry

DECISIONS = ("wontfix", "dismissed")
_PROOF = known.load("words")["proof"]
_PROOF_WORDS = re.compile(_PROOF["words"])


@dataclass(frozen=True, slots=True)
class Cluster:
    """The open entries of one kind and target. `representative` is the oldest one's description."""

    kind: str
    target: str | None
    count: int
    oldest: datetime
    representative: str
    entries: tuple[Entry, ...]


def age(entry: Entry) -> tuple[datetime, str, str]:
    return entry.first_seen_at, entry.retro_id, entry.id


def worst_severity(entries: Iterable[Entry]) -> str | None:
    present = {entry.severity for entry in entries}
    return next((severity for severity in SEVERITIES if severity in present), None)


def severity_rank(entries: Iterable[Entry]) -> int:
    return (*SEVERITIES, None).index(worst_severity(entries))


def lacks_proof(entry: Entry) -> bool:
    """Whether the entry is about having no way to see that something works."""
    return bool(
        (entry.target or "").lower() in _PROOF["targets"]
        or _PROOF_WORDS.search(f"{entry.description} {entry.suggested_encoding or ''}".lower())
        or (entry.kind == "difficulty" and re.search(_PROOF["by_eye"], (entry.workaround or "").lower()))
    )


def clusters(entries: Iterable[Entry]) -> list[Cluster]:
    """Open entries by kind and target, ranked by count, severity, want of proof, then age."""
    still_open = sorted((entry for entry in entries if entry.status == "open"), key=age)
    by_topic = grouped(still_open, lambda entry: (entry.kind, entry.target and entry.target.lower()))

    def rank(members: Sequence[Entry]) -> tuple[object, ...]:
        leverage = (members[0].target or "").lower() in _PROOF["broad_targets"] or lacks_proof(members[0])
        return -len(members), severity_rank(members), not leverage, age(members[0])

    return [
        Cluster(it[0].kind, it[0].target, len(it), it[0].first_seen_at, it[0].description, tuple(it))
        for it in sorted(by_topic.values(), key=rank)
    ]


def is_stale(entry: Entry, now: datetime, staged_at: datetime | None) -> bool:
    """Open for four weeks, or suggested for two with nothing to show but a staged diff.

    A scan's finding is dated by its session, however long ago, so its age shows no neglect.
    """
    if entry.status == "open":
        return not entry.finding and now - entry.first_seen_at > timedelta(weeks=4)
    only_staged = entry.status == "suggested" and (entry.resolved_by or "scratch/").startswith("scratch/")
    return only_staged and now - (staged_at or entry.first_seen_at) > timedelta(weeks=2)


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
