"""Group notes into problems. docs/reference/problems.md explains the method and its limits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from retro_ledger.matching.linkage import Node, adopt_strays, merge
from retro_ledger.matching.terms import codes_among, dot, terms
from retro_ledger.matching.vectors import Profile, profile, vectors
from retro_ledger.system import second_core

_STEPS_A_REPORT = 500
_MANY_NOTES = 1500
#: A note with fewer terms than this.
_TERSE = 8


class Note(NamedTuple):
    """What grouping reads of an entry. `hint` is its suggested encoding; `key` overrules the text.

    `cause` identifies its failure, and `error` is that failure's telling line. A `standing` cause is a
    known one, so that two different ones are surely two faults.
    """

    text: str
    workaround: str = ""
    hint: str = ""
    key: str = ""
    cause: str = ""
    error: str = ""
    standing: bool = False


class _Wording(NamedTuple):
    """Notes with the same terms, key and cause. They count once, and always stay together."""

    notes: list[int]
    codes: tuple[str, ...]


def group(notes: Sequence[Note], progress: Callable[[int, int], None] | None = None) -> list[list[int]]:
    """The indexes of each problem's notes, most typical first, whatever the order of the notes.

    The same key always joins, and different keys never do. Short of that, so does the same cause. A keyed
    note attracts unkeyed ones like it. `progress` hears the steps done and the steps in all, now and then.
    """
    steps = 2 * len(notes) + 1

    def tick(done: int) -> None:
        if progress and done % _STEPS_A_REPORT == 0:
            progress(done, steps)

    notes = _keyed_by_cause(notes)
    wordings, profiles = _wordings(notes, tick)
    sizes = [len(it.terms) for it in profiles]
    points = vectors(profiles)
    leaves = []
    same_cause = defaultdict(list)
    for index, (wording, point) in enumerate(zip(wordings, points, strict=True)):
        note = notes[wording.notes[0]]
        causes = (note.cause,) if note.standing else ()
        # A vector that has left out a term has about unit length. That of a terse note may be shorter.
        square = min(dot(point, point), 1.0) if len(point) == sizes[index] < _TERSE else 1.0
        leaves.append(Node([index], point, note.key, causes, wording.codes, square))
        if note.cause and not note.key:
            same_cause[note.cause].append(index)
    groups = []
    merged = merge(leaves, same_cause.values(), lambda done: tick(len(notes) + done))
    for node in adopt_strays(_join_keys(merged)):
        ranked = sorted(node.members)
        if len(ranked) > 2:
            ranked.sort(key=lambda member: -dot(points[member], node.total))
        groups.append([index for member in ranked for index in wordings[member].notes])
    if progress:
        progress(steps, steps)
    return sorted(groups, key=len, reverse=True)


def _keyed_by_cause(notes: Sequence[Note]) -> Sequence[Note]:
    """The notes, where an unkeyed one has taken the key that most notes with its cause have."""
    uses = Counter((note.cause, note.key) for note in notes if note.cause and note.key)
    keys = dict(sorted(uses, key=lambda pair: (uses[pair], pair)))
    return [
        note._replace(key=keys[note.cause]) if note.cause in keys and not note.key else note for note in notes
    ]


def _wordings(notes: Sequence[Note], tick: Callable[[int], None]) -> tuple[list[_Wording], list[Profile]]:
    """The distinct wordings and their profiles, in an order that depends on their content alone."""
    found: dict[tuple[str, ...], _Wording] = {}
    profiles = []
    order = sorted(range(len(notes)), key=notes.__getitem__)
    read = second_core.mapped(
        _read, [notes[index] for index in order], worth_it_from=_MANY_NOTES, built_in=True
    )
    for done, (index, (described, codes, fields)) in enumerate(zip(order, read, strict=True), 1):
        name = (notes[index].key, notes[index].cause, *described)
        if name in found:
            found[name].notes.append(index)
        else:
            found[name] = _Wording([index], codes)
            profiles.append(Profile(*fields))
        tick(done)
    return list(found.values()), profiles


def _read(note: Note) -> tuple[list[str], tuple[str, ...], tuple[tuple[str, ...], bytes, int]]:
    """The terms of its text in order, the fault codes among them, and its profile as a plain tuple."""
    found = terms(note.text)
    described = found or {note.text: 1.0}
    return (
        sorted(described),
        codes_among(found),
        profile(described, note.workaround, note.hint, note.error)[:],
    )


def _join_keys(nodes: list[Node]) -> list[Node]:
    """Keys join last, so that each way of wording a keyed problem attracts its own like."""
    first: dict[str, Node] = {}
    for node in nodes:
        if node.key and first.setdefault(node.key, node) is not node:
            first[node.key].absorb(node, dot(first[node.key].total, node.total))
    return [node for node in nodes if not node.key or first[node.key] is node]
