"""Whether two texts speak of the same thing, judged without any other text."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from math import hypot
from typing import TypeVar

T = TypeVar("T")

#: The coverage at which one text is about what another is.
SAME = 0.6
#: How many of the latest groups a text is compared with, which keeps `clustered` linear.
_CANDIDATE_LIMIT = 200


@lru_cache(maxsize=4096)
def _terms(text: str) -> Mapping[str, float]:
    # Imported late: a hook that compares no texts should not load the stemmer.
    from retro_ledger.matching.terms import terms

    return terms(text)


def similarity(one: str, other: str) -> float:
    """The cosine of the two texts' terms: 0 when they share none, 1 when they have the same."""
    if one == other:
        return 1.0
    ours, theirs = _terms(one), _terms(other)
    product = sum(ours[term] * theirs[term] for term in sorted(ours.keys() & theirs.keys()))
    return min(1.0, round(product / (hypot(*ours.values()) * hypot(*theirs.values()) or 1), 9))


def coverage(text: str, other: str) -> float:
    """How much of what `text` is about is also in `other`, from 0 to 1."""
    if text == other:
        return 1.0
    weights, there = _terms(text), _terms(other)
    covered = sum(weight**2 for term, weight in weights.items() if term in there)
    return covered / (sum(weight**2 for weight in weights.values()) or 1)


def subjects(text: str) -> set[str]:
    """The stems that say what a text is about: no grammar, stock word, path or number."""
    from retro_ledger.matching.terms import STOCK_WEIGHT, plain_terms

    return {term for term, weight in plain_terms(text).items() if weight > STOCK_WEIGHT}


def alike(one: str, other: str) -> bool:
    """Whether each text covers most of the other."""
    shares = coverage(one, other), coverage(other, one)
    return min(shares) > 0.5 and sum(shares) >= 2 * SAME


def clustered(things: Iterable[T], text: Callable[[T], str]) -> list[list[T]]:
    """Groups of things with alike text. Each joins the first group whose first member it is like."""
    groups: list[list[T]] = []
    for thing in things:
        for group in groups[-_CANDIDATE_LIMIT:]:
            if alike(text(thing), text(group[0])):
                group.append(thing)
                break
        else:
            groups.append([thing])
    return groups
