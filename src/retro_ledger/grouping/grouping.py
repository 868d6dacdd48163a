"""Group notes into problems. docs/problems.md explains the method and its limits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from retro_ledger.grouping.linkage import Node, merge
from retro_ledger.grouping.terms import dot, fault_codes, terms
from retro_ledger.grouping.vectors import Profile, profile, vectors

_STEPS_A_REPORT = 500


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
    points = vectors(profiles)
    leaves = []
    same_cause = defaultdict(list)
    for index, wording in enumerate(wordings):
        note = notes[wording[0]]
        causes = (note.cause,) if note.standing else ()
        leaves.append(Node([index], points[index], note.key, causes, fault_codes(note.text)))
        if note.cause and not note.key:
            same_cause[note.cause].append(index)
    groups = []
    for node in _join_keys(merge(leaves, same_cause.values(), lambda done: tick(len(notes) + done))):
        ranked = sorted(node.members)
        if len(ranked) > 2:
            ranked.sort(key=lambda member: -dot(points[member], node.total))
        groups.append([index for member in ranked for index in wordings[member]])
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


def _wordings(notes: Sequence[Note], tick: Callable[[int], None]) -> tuple[list[list[int]], list[Profile]]:
    """Notes with the same terms, key and cause, which count once, and the profile of each such wording.

    Their order depends on their content alone.
    """
    found: dict[tuple[str, ...], list[int]] = {}
    profiles = []
    for done, index in enumerate(sorted(range(len(notes)), key=notes.__getitem__), 1):
        note = notes[index]
        described = terms(note.text) or {note.text: 1.0}
        same = found.setdefault((note.key, note.cause, *sorted(described)), [])
        if not same:
            profiles.append(profile(described, note.workaround, note.hint, note.error))
        same.append(index)
        tick(done)
    return list(found.values()), profiles


def _join_keys(nodes: list[Node]) -> list[Node]:
    """Keys join last, so that each way of wording a keyed problem attracts its own like."""
    first: dict[str, Node] = {}
    for node in nodes:
        if node.key and first.setdefault(node.key, node) is not node:
            first[node.key].absorb(node, 0.0)
    return [node for node in nodes if not node.key or first[node.key] is node]
