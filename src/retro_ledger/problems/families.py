"""Entries that one fix would stop, whatever their status. A problem is a family's unresolved part."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from retro_ledger.grouping.grouping import Note, group
from retro_ledger.model import GOOD_NEWS, Entry
from retro_ledger.problems.ranking import age
from retro_ledger.text import digest


@dataclass(frozen=True, slots=True, eq=False)
class Family:
    """`members` has the most typical entry first."""

    id: str
    members: tuple[Entry, ...]
    terms: tuple[str, ...]

    @property
    def good_news(self) -> bool:
        return self.members[0].kind in GOOD_NEWS


def note(entry: Entry) -> Note:
    return Note(entry.description, entry.workaround or "", entry.suggested_encoding or "", entry.problem)


def anchor(entry: Entry) -> str:
    """The long form of the id that a family has while this is its oldest entry."""
    return "P-" + digest(f"{entry.repo or ''}{entry.retro_id}:{entry.id}")


def distinct(entries: Iterable[Entry]) -> list[Entry]:
    """One entry for each observation: a copy has the same text and time in another retro."""
    homes: dict[object, str] = {}
    return [
        entry
        for entry in entries
        if homes.setdefault((entry.description, entry.first_seen_at, entry.repo), entry.retro_id)
        == entry.retro_id
    ]


def families(entries: Sequence[Entry], progress: Callable[[int, int], None] | None = None) -> list[Family]:
    """Friction and good news are grouped apart, unless a key joins them."""
    keys = {entry.problem for entry in entries if entry.problem and entry.kind not in GOOD_NEWS}
    parts: tuple[list[Entry], list[Entry]] = [], []
    for entry in sorted(entries, key=age):
        parts[entry.kind in GOOD_NEWS and entry.problem not in keys].append(entry)
    found = [*_grouped(parts[0], progress), *_grouped(parts[1], None)]
    anchors = [anchor(min(members, key=age)) for members, _ in found]
    shared = Counter(long[:8] for long in anchors)
    return [
        Family(long[: 8 if shared[long[:8]] == 1 else 14], members, terms)
        for long, (members, terms) in zip(anchors, found, strict=True)
    ]


def _grouped(
    entries: list[Entry], progress: Callable[[int, int], None] | None
) -> list[tuple[tuple[Entry, ...], tuple[str, ...]]]:
    copies: dict[object, list[Entry]] = {}
    for entry in entries:
        copies.setdefault((entry.description, entry.first_seen_at, entry.problem), []).append(entry)
    observations = list(copies.values())
    found = []
    for it in group([note(same[0]) for same in observations], progress):
        members = (entry for index in it.members for entry in observations[index])
        found.append((tuple(sorted(members, key=lambda entry: entry.kind in GOOD_NEWS)), it.terms))
    return found
