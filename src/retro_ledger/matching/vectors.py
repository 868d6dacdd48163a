"""TF-IDF: weigh each note's terms against the rest of its ledger."""

from array import array
from collections import Counter
from collections.abc import Mapping
from itertools import chain
from math import hypot, log
from typing import NamedTuple

from retro_ledger.matching.terms import Vector, plain_terms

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


class Profile(NamedTuple):
    """A note's terms, its remedies' included, their weights as packed doubles, and its text's term count."""

    terms: tuple[str, ...]
    weights: bytes
    length: int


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
