"""Whether two short texts about a run speak of the same thing."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")

SAME = 0.6


@lru_cache(maxsize=4096)
def _weights(text: str) -> Mapping[str, float]:
    # Imported late: a scan of one transcript compares no texts, and a hook has no time to spare.
    from retro_ledger.grouping.terms import terms

    return {term: weight * weight for term, weight in terms(text).items()}


def coverage(text: str, other: str) -> float:
    """How much of what `text` is about is also in `other`, from 0 to 1."""
    if text == other:
        return 1.0
    weights, there = _weights(text), _weights(other)
    return sum(weight for term, weight in weights.items() if term in there) / (sum(weights.values()) or 1)


def alike(one: str, other: str) -> bool:
    shares = coverage(one, other), coverage(other, one)
    return min(shares) > 0.5 and sum(shares) >= 2 * SAME


def clustered(things: Iterable[T], text: Callable[[T], str]) -> list[list[T]]:
    """Groups of things with alike text. Each joins the first group whose first member it is like."""
    groups: list[list[T]] = []
    for thing in things:
        if home := next((group for group in groups[-200:] if alike(text(thing), text(group[0]))), None):
            home.append(thing)
        else:
            groups.append([thing])
    return groups
