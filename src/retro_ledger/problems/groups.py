"""Entries that one fix would stop, whatever their status, and what makes them matter more or less.

A `Problem` is the report on one such group.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from retro_ledger import known
from retro_ledger.failures.causes import cause_of, team_causes
from retro_ledger.iterables import grouped
from retro_ledger.matching import grouping
from retro_ledger.matching.likeness import similarity
from retro_ledger.matching.titles import whole_title
from retro_ledger.model import DESTINATIONS, GOOD_NEWS, SEVERITIES, Entry, Failure
from retro_ledger.problems import advice
from retro_ledger.store.namings import Naming, final_keys, team_problems
from retro_ledger.text import digest, one_line

#: How many of its most typical entries speak for each side of a split.
_SAMPLE = 40
#: Two texts this alike are a rewording of each other.
_REWORDED = 0.5
DECISIONS = ("wontfix", "dismissed")
_PROOF = known.load("words")["proof"]
_PROOF_WORDS = re.compile(_PROOF["words"])


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    """`members` has the most typical entry first. `key` is the problem key that some of them carry."""

    id: str
    members: tuple[Entry, ...]
    key: str | None = None
    naming: Naming | None = None

    @property
    def good_news(self) -> bool:
        return self.members[0].kind in GOOD_NEWS

    @property
    def named(self) -> bool:
        """Whether someone chose its key or its words. A scan's own key does not count."""
        return bool(self.naming) or any(entry.problem and not entry.finding for entry in self.members)

    @property
    def title(self) -> str:
        """What a person called it, else what the latest scan did, else what its entries have in common."""
        if self.naming and self.naming.title:
            return one_line(self.naming.title)
        scanned = [entry for entry in self.members if entry.finding and entry.problem]
        if scanned:
            return one_line(max(scanned, key=age).description)
        return whole_title([entry.description for entry in self.members])

    @property
    def remedy(self) -> str | None:
        """What a person said to do, else the entries' best workaround."""
        if self.naming and self.naming.remedy:
            return self.naming.remedy
        return advice.best_remedy(self.members)

    @property
    def decided_by(self) -> Entry | None:
        """The entry whose status and reason are a person's decision not to fix the problem."""
        # Once a problem is named, a closed stray that it attracts later does not speak for it.
        keyed = self.naming and any(entry.unresolved and entry.problem for entry in self.members)
        return deciding_entry([it for it in self.members if it.problem] if keyed else self.members)


def note(entry: Entry, key: str = "") -> grouping.Note:
    hint = "" if entry.suggested_encoding in DESTINATIONS else entry.suggested_encoding
    written = entry.description, entry.workaround or "", hint or "", key or entry.problem or ""
    cause = cause_of(entry.failure) if entry.failure else None
    if not cause:
        return grouping.Note(*written)
    # Red tests and slips share their keys too easily, so only the very same call and output joins them.
    identity = repr(entry.failure) if cause.nature in ("work", "slip") else cause.key
    return grouping.Note(*written, identity, cause.line, cause.nature == "standing")


def anchor(entry: Entry) -> str:
    """The long form of the id that a group has while this is its oldest entry."""
    return "P-" + digest(f"{entry.repo or ''}{entry.retro_id}:{entry.id}")


def distinct(entries: Iterable[Entry]) -> list[Entry]:
    """One entry for each observation: a copy has the same text, time and session in another retro."""
    homes: dict[object, str] = {}

    def home(entry: Entry) -> str:
        observation = entry.description, entry.first_seen_at, entry.session, entry.repo
        return homes.setdefault(observation, entry.retro_id)

    return [entry for entry in entries if home(entry) == entry.retro_id]


def groups(
    entries: Sequence[Entry],
    namings: Mapping[str, Naming] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Group]:
    """Friction and good news are grouped apart, unless a key joins them."""
    namings = namings or {}
    merged, team = final_keys(namings), team_problems(namings)

    @cache
    def recorded_key(failure: Failure) -> str:
        return next((cause.key for cause in team_causes(failure.command, failure.error, team)), "")

    def key_of(entry: Entry) -> str:
        """A key that a person gave comes before a record's, and that before a scan's."""
        if team and entry.failure and (entry.finding or not entry.problem) and recorded_key(entry.failure):
            return recorded_key(entry.failure)
        return merged.get(entry.problem or "") or entry.problem or ""

    split_at = {key: it.split_at for key, it in namings.items() if it.split and it.split_at}
    friction_keys = {key_of(entry) for entry in entries if entry.problem and entry.kind not in GOOD_NEWS}
    friction, good_news, split = [], [], []
    for entry in sorted(entries, key=age):
        if entry.problem and key_of(entry) in split_at:
            split.append(entry)
        elif entry.kind in GOOD_NEWS and key_of(entry) not in friction_keys:
            good_news.append(entry)
        else:
            friction.append(entry)
    found, taken_out = _by_likeness(friction, key_of, progress), _by_likeness(split, key_of)
    for members in taken_out:
        if members[0].kind not in GOOD_NEWS:
            _take_later_entries(members, split_at[key_of(members[0])], found)
    found = [*filter(None, found), *_by_likeness(good_news, key_of), *taken_out]
    anchors = [anchor(min(members, key=age)) for members in found]
    shared = Counter(long[:8] for long in anchors)
    described = []
    for long, members in zip(anchors, found, strict=True):
        key = next(filter(None, map(key_of, members)), None)
        short = long[: 8 if shared[long[:8]] == 1 else 14]
        described.append(Group(short, tuple(members), key, namings.get(key or "")))
    return described


def _by_likeness(
    entries: list[Entry], key_of: Callable[[Entry], str], progress: Callable[[int, int], None] | None = None
) -> list[list[Entry]]:
    # The copies of one observation are grouped as one note.
    copies = grouped(entries, lambda it: (it.description, it.first_seen_at, it.problem, it.failure))
    observations = list(copies.values())
    notes = [note(same[0], key_of(same[0])) for same in observations]
    found = []
    for indexes in grouping.group(notes, progress):
        members = (entry for index in indexes for entry in observations[index])
        found.append(sorted(members, key=lambda entry: entry.kind in GOOD_NEWS))
    return found


def _take_later_entries(taken_out: list[Entry], split_at: datetime, others: Sequence[list[Entry]]) -> None:
    """Move to `taken_out` each later unkeyed entry of the other lists that is most like those in it.

    A split key cannot attract as other keys do: its entries were like the rest, and would draw them all in.
    """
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
    """The likeness of the nearest text, and 1 more if any has the same cause."""
    by_text = max((similarity(entry.description, other.description) for other in others), default=0.0)
    cause = note(entry).cause
    return by_text + (bool(cause) and any(note(other).cause == cause for other in others))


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
