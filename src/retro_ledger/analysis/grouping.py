"""Group notes into problems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from retro_ledger.analysis.terms import similarity, terms


@dataclass(frozen=True, slots=True)
class Note:
    """What grouping reads of an entry. `hint` is its suggested encoding; `key` overrules the text."""

    text: str
    workaround: str = ""
    hint: str = ""
    key: str | None = None


@dataclass(frozen=True, slots=True)
class Group:
    """Indexes of the notes of one problem, most typical first, and a few words that they share."""

    members: tuple[int, ...]
    terms: tuple[str, ...]


def group(notes: Sequence[Note], progress: Callable[[int, int], None] | None = None) -> list[Group]:
    """Put every note in exactly one group."""
    found: dict[object, list[int]] = {}
    for index, note in sorted(enumerate(notes), key=lambda pair: pair[1].text):
        near = (
            name
            for name, members in list(found.items())[-20:]
            if similarity(note.text, notes[members[0]].text) >= 0.4
        )
        found.setdefault(note.key or next(near, index), []).append(index)
    if progress:
        progress(len(notes), len(notes))
    return [Group(tuple(members), tuple(terms(notes[members[0]].text))[:4]) for members in found.values()]


def closely_matches(note: Note, others: Sequence[Note]) -> bool:
    """Whether a note is surely the same problem as the others in its group."""
    return any(similarity(note.text, other.text) >= 0.4 for other in others[:50])
