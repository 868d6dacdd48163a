"""Merge vectors into clusters, the most alike first, in near-linear time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from itertools import islice

from retro_ledger.grouping.terms import Vector, dot

#: The likeness at which two clusters merge. Two lone vectors have no third to confirm them, and need more.
_ALIKE = 0.24
_ALIKE_ALONE = 0.29
#: 0 is average linkage, which scatters a problem told in many ways; 1 is the cosine of the centroids,
#: which lets a large cluster swallow its whole topic.
_LENIENCY = 0.3

#: The search for neighbours: a vector is filed under its strongest terms, meets the latest vectors filed
#: under each until it has had enough meetings, and is compared in full with those that it met most often.
_STRONGEST = 12
_LATEST = 20
_MEETINGS = 56
_COMPARED = 8
#: The comparing stops at this many that are not worth a link: most vectors have few neighbours or none.
_MISSES = 3
_WORTH_A_LINK = 0.22
#: A vector this close to an earlier one is not filed, so that one loud problem cannot crowd out the rest.
_ECHO = 0.6

#: Negated likeness, two vectors, and how many members their clusters had when it was measured.
_Link = tuple[float, int, int, int]


@dataclass(slots=True)
class Cluster:
    """Indexes of vectors, their sum, its squared length, and the key that one of them carries."""

    members: list[int]
    total: Vector
    key: str | None
    square: float = 1.0
    scale: float = 1.0

    def absorb(self, other: "Cluster", product: float) -> None:
        """Take in another cluster, given the inner product of the two sums."""
        if len(self.members) == 1:  # until now the sum was the caller's own vector
            self.total = dict(self.total)
        total = self.total
        for term, weight in other.total.items():
            total[term] = total.get(term, 0.0) + weight
        self.members += other.members
        self.key = self.key or other.key
        self.square += other.square + 2 * product
        self.scale = len(self.members) ** (1 - _LENIENCY) * self.square ** (_LENIENCY / 2)


def clusters(
    vectors: Sequence[Vector], keys: Sequence[str | None], tick: Callable[[int], None]
) -> list[Cluster]:
    """Cluster vectors of about unit length, never joining two different keys.

    Each vector lists its strongest terms first, and may leave out those that no other has.
    `tick` hears how many vectors have been searched.
    """
    homes = [Cluster([index], vector, keys[index]) for index, vector in enumerate(vectors)]
    links = _links(vectors, keys, tick)
    heapify(links)
    measured: dict[tuple[int, int], int] = {}
    while links:
        claim, left, right, size_then = heappop(links)
        a, b = homes[left], homes[right]
        if a is b or (a.key and b.key and a.key != b.key):
            continue
        if len(a.members) < len(b.members):
            a, b = b, a
        size, pair = len(a.members) + len(b.members), (a.members[0], b.members[0])
        # Many links run between the same two clusters. One speaks for all until they have grown.
        if size_then == 2 and size < 1.25 * measured.get(pair, 0):
            continue
        measured[pair] = size
        likeness = -claim if size == size_then else dot(a.total, b.total) / (a.scale * b.scale)
        if likeness < (_ALIKE if size > 2 else _ALIKE_ALONE):
            continue
        if links and likeness < -links[0][0]:
            heappush(links, (-likeness, left, right, size))
            continue
        # One word in common is a topic: "the linter is slow", "the upload is slow".
        if len(a.total.keys() & b.total.keys()) > 1:
            a.absorb(b, likeness * a.scale * b.scale)
            for member in b.members:
                homes[member] = a
    return [home for index, home in enumerate(homes) if home.members[0] == index]


def _links(vectors: Sequence[Vector], keys: Sequence[str | None], tick: Callable[[int], None]) -> list[_Link]:
    """Link each vector to the few earlier ones that it is most like.

    Keyed vectors go first and never count as echoes, so that an unkeyed one can choose between rival keys.
    """
    filed: defaultdict[str, list[int]] = defaultdict(list)
    links: list[_Link] = []
    for done, index in enumerate(sorted(range(len(vectors)), key=lambda index: not keys[index]), 1):
        vector = vectors[index]
        strongest = list(islice(vector, _STRONGEST))
        echo, misses = False, 0
        for other in _most_met(strongest, filed):
            likeness = dot(vector, vectors[other])
            if likeness >= _WORTH_A_LINK:
                links.append((-likeness, other, index, 2))
            else:
                misses += 1
            echo = likeness >= _ECHO and not keys[other]
            if echo or misses == _MISSES:
                break
        if not echo:
            for term in strongest:
                filed[term].append(index)
        tick(done)
    return links


def _most_met(terms: list[str], filed: defaultdict[str, list[int]]) -> list[int]:
    met: list[int] = []
    for term in terms:
        met += filed[term][-_LATEST:]
        if len(met) > _MEETINGS:
            break
    meetings = Counter(met)
    return sorted(meetings, key=meetings.__getitem__, reverse=True)[:_COMPARED]
