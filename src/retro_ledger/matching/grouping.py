"""Group notes into problems by TF-IDF. docs/reference/problems.md explains the method and its limits."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from math import hypot, log
from typing import NamedTuple

from retro_ledger.matching.linkage import Node, adopt_strays, merge
from retro_ledger.matching.terms import Vector, codes_among, dot, plain_terms, terms
from retro_ledger.system import second_core

_STEPS_A_REPORT = 500
_MANY_NOTES = 1500
#: A note with fewer terms than this.
_TERSE = 8

#: A remedy's weight beside the description's: it hints at the fault, but many faults have the same remedy.
_WORKAROUND = 0.22
_HINT = 0.35
_ERROR = 0.5
#: A long note is mostly circumstance, while its remedy goes to the cause. Past this many terms the weights
#: above grow with the description, until they have doubled.
_TO_THE_POINT = 20
#: Smoothing: added to the number of notes, so that in a small ledger all terms are about as rare.
_SMOOTHING = 20
#: No term counts as more common than this, since a ledger may be mostly about one problem.
_COMMONEST = 0.1
#: No term counts as rarer than it could be among this many notes, or the names and chance words of each
#: note would keep apart in a large ledger what a small one joins.
_LARGE = 500
#: Below 1, as the words of the largest problems are common for that very reason.
_RARITY = 0.75
#: Two long accounts of one fault share less of their words than two sentences do. A text with more terms
#: than `_SHORT_TEXT` gets a longer vector, by their ratio to this power, up to `_LONG_TEXT` terms.
_ALLOWANCE = 0.2
_SHORT_TEXT = 25
_LONG_TEXT = 50
#: A terse note is read as if it had this many terms, or "not found" would be most of it.
_FEWEST = 3
#: A term with less weight than this cannot decide a match, and is left out to save time and memory.
_NEGLIGIBLE = 0.03
#: Weights are rounded to one of these, so that a large ledger's million of them share a few objects.
_STEPS = 512
_LEVELS = [step / _STEPS for step in range(2 * _STEPS)]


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


class Profile(NamedTuple):
    """A note's terms, its remedies' included, their weights as packed doubles, and its text's term count."""

    terms: tuple[str, ...]
    weights: bytes
    length: int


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


def profile(described: Mapping[str, float], workaround: str, hint: str, error: str) -> Profile:
    """Blend the terms of a description with those of its remedies and its error, however long those are."""
    weights = dict(described)
    length = hypot(*weights.values()) * min(max(len(described) / _TO_THE_POINT, 1), 2)
    for text, share in ((workaround, _WORKAROUND), (hint, _HINT), (error, _ERROR)):
        extra = plain_terms(text) if text else None
        if extra:
            scale = share * length / hypot(*extra.values())
            for term, weight in extra.items():
                weights[term] = weights[term] + scale * weight if term in weights else scale * weight
    return Profile(tuple(weights), array("d", weights.values()).tobytes(), len(described))


def vectors(profiles: list[Profile]) -> list[Vector]:
    """Vectors of about unit length in which rare terms count for more, strongest first.

    A term that no other note has adds to the length and is then left out, as it can match nothing.
    `profiles` is emptied along the way, so that a large ledger is never held twice.
    """
    counts = Counter(chain.from_iterable(profile.terms for profile in profiles))
    lone = _rarity(1, min(len(profiles), _LARGE))
    by_count = {count: min(_rarity(count, len(profiles)), lone) for count in set(counts.values())}
    rarity = {term: by_count[count] for term, count in counts.items() if count > 1}
    shortest = _FEWEST**0.5 * lone
    found = []
    while profiles:
        profile = profiles.pop()
        shared, unshared = {}, []
        for term, weight in zip(profile.terms, array("d", profile.weights), strict=True):
            if term in rarity:
                shared[term] = weight * rarity[term]
            else:
                unshared.append(weight * lone)
        length = max(hypot(*shared.values(), *unshared), shortest)
        if profile.length > _SHORT_TEXT:
            length /= (min(profile.length, _LONG_TEXT) / _SHORT_TEXT) ** _ALLOWANCE
        strongest = sorted(shared, key=shared.__getitem__, reverse=True)
        while strongest and shared[strongest[-1]] < _NEGLIGIBLE * length:
            strongest.pop()
        scale = _STEPS / length
        found.append({term: _LEVELS[int(shared[term] * scale + 0.5)] for term in strongest})
    return found[::-1]


def _rarity(count: int, notes: int) -> float:
    return float((-log(min((count + 1) / (notes + _SMOOTHING), _COMMONEST))) ** _RARITY)
