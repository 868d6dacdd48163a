"""What `itertools` lacks."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
#: Called with a stage's name, how much of it is done and how much there is.
Progress = Callable[[str, int, int], None]
_REPORT_EVERY = 100


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The things by their key, each list in the order given."""
    groups: dict[K, list[T]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups


def reported(items: Collection[T], stage: str, progress: Progress | None) -> Iterator[T]:
    """The items, telling `progress` now and then how many have been taken."""
    for done, item in enumerate(items, 1):
        if progress and done % _REPORT_EVERY == 0:
            progress(stage, done, len(items))
        yield item
