"""Agglomerative clustering of sparse vectors, the most alike first, in near-linear time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush, nlargest
from itertools import islice
from math import sqrt

from retro_ledger.matching.terms import Vector, dot

#: The likeness at which two nodes merge. Two lone vectors have no third to confirm them, and need more.
_ALIKE = 0.24
_ALIKE_ALONE = 0.29
#: 0 is average linkage, which scatters a problem told in many ways; 1 is the cosine of the centroids,
#: which lets a large node swallow its whole topic.
_LENIENCY = 0.3

#: Neighbours come from an inverted index of each vector's strongest terms. The latest postings of each
#: term are read, up to a limit, and the candidates with most postings are compared in full.
_INDEXED_TERMS = 12
_POSTINGS_A_TERM = 20
_POSTINGS_LIMIT = 56
_CANDIDATE_LIMIT = 8
#: The comparing stops at this many that are not worth a link: most vectors have few neighbours or none.
_MISSES = 3
_WORTH_A_LINK = 0.22
#: A vector this close to an earlier one is not indexed, so that one loud problem cannot crowd out the rest.
_NEAR_DUPLICATE = 0.6

#: A node this large is an established problem, and its centroid says what its members have in common.
_ESTABLISHED = 5
#: The cosine with such a centroid at which a much smaller node joins it. To be compared, one of
#: the centroid's strongest terms must be among the strongest of the smaller node.
_LIKE_THE_CENTROID = 0.4
_CENTROID_TERMS = 3
_STRAY_TERMS = 4

#: Negated likeness, two vectors, and how many members their nodes had when it was measured.
_Link = tuple[float, int, int, int]


@dataclass(slots=True, eq=False)
class Node:
    """Indexes of vectors, their sum and its squared length.

    Two nodes never merge when both have a `key`, `causes` or `codes`, and those differ.
    """

    members: list[int]
    total: Vector
    key: str | None = None
    causes: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    square: float = 1.0
    scale: float = 1.0

    def contradicts(self, other: "Node") -> bool:
        if self.key and other.key:
            return self.key != other.key
        return _disjoint(self.causes, other.causes) or _disjoint(self.codes, other.codes)

    def absorb(self, other: "Node", product: float) -> None:
        """Take in another node, given the inner product of the two sums."""
        if len(self.members) == 1:  # until now the sum was the caller's own vector
            self.total = dict(self.total)
        total = self.total
        for term, weight in other.total.items():
            total[term] = total.get(term, 0.0) + weight
        self.members += other.members
        self.key = self.key or other.key
        if other.causes or other.codes:
            self.causes = tuple({*self.causes, *other.causes})
            self.codes = tuple({*self.codes, *other.codes})
        self.square += other.square + 2 * product
        self.scale = len(self.members) ** (1 - _LENIENCY) * self.square ** (_LENIENCY / 2)


def _disjoint(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    return bool(ours and theirs) and set(ours).isdisjoint(theirs)


def merge(
    leaves: Sequence[Node], together: Iterable[Sequence[int]], tick: Callable[[int], None]
) -> list[Node]:
    """Merge nodes of one vector each. The indexes in each list of `together` start as one node.

    A vector has about unit length, lists its strongest terms first, and may leave out those that no
    other has. `tick` hears how many vectors have been searched.
    """
    links = _links(leaves, tick)
    heapify(links)
    homes = list(leaves)
    for first, *others in together:
        for other in others:
            homes[first].absorb(homes[other], dot(homes[first].total, homes[other].total))
            homes[other] = homes[first]
    measured: dict[int, int] = {}
    while links:
        negated, left, right, size_then = heappop(links)
        a, b = homes[left], homes[right]
        if a is b:
            continue
        if len(a.members) < len(b.members):
            a, b = b, a
        size, pair = len(a.members) + len(b.members), a.members[0] * len(homes) + b.members[0]
        # Many links run between the same two nodes. One speaks for all until they have grown.
        if size_then == 2 and size < 1.25 * measured.get(pair, 0):
            continue
        if size > 2:
            measured[pair] = size
        likeness = -negated if size == size_then else dot(a.total, b.total) / (a.scale * b.scale)
        if likeness < (_ALIKE if size > 2 else _ALIKE_ALONE) or a.contradicts(b):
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


def adopt_strays(nodes: Sequence[Node]) -> list[Node]:
    """Let established nodes take in much smaller ones that are like their centroid.

    "python is missing" is what eighty longer notes have in common, and yet is not much like any one.
    """
    hosts: defaultdict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        if len(node.members) >= _ESTABLISHED:
            for term in nlargest(_CENTROID_TERMS, node.total, key=node.total.__getitem__):
                hosts[term].append(node)
    adoptions = [(node, _best_host(node, hosts)) for node in sorted(nodes, key=lambda it: len(it.members))]
    kept = []
    for node, host in adoptions:
        if host and not host.contradicts(node):
            host.absorb(node, dot(host.total, node.total))
        else:
            kept.append(node)
    return kept


def _best_host(node: Node, hosts: Mapping[str, list[Node]]) -> Node | None:
    best, best_cosine = None, _LIKE_THE_CENTROID
    terms = filter(hosts.__contains__, islice(node.total, _STRAY_TERMS))
    for host in dict.fromkeys(host for term in terms for host in hosts[term][:_CANDIDATE_LIMIT]):
        if len(host.members) < _ESTABLISHED * len(node.members):
            continue
        cosine = dot(node.total, host.total) / sqrt(node.square * host.square)
        if (
            cosine > best_cosine
            and len(node.total.keys() & host.total.keys()) > 1
            and not host.contradicts(node)
        ):
            best, best_cosine = host, cosine
    return best


def _links(leaves: Sequence[Node], tick: Callable[[int], None]) -> list[_Link]:
    """Link each vector to the few earlier ones that it is most like.

    Keyed vectors go first and hide no other, so that an unkeyed one can choose between rival keys.
    """
    postings: defaultdict[str, list[int]] = defaultdict(list)
    links: list[_Link] = []
    for done, index in enumerate(sorted(range(len(leaves)), key=lambda index: not leaves[index].key), 1):
        leaf = leaves[index]
        strongest = list(islice(leaf.total, _INDEXED_TERMS))
        duplicate, misses = False, 0
        for candidate in _candidates(strongest, postings):
            other = leaves[candidate]
            likeness = dot(leaf.total, other.total)
            if likeness >= _WORTH_A_LINK:
                links.append((-likeness, candidate, index, 2))
            else:
                misses += 1
            duplicate = likeness >= _NEAR_DUPLICATE and not other.key and not leaf.contradicts(other)
            if duplicate or misses == _MISSES:
                break
        if not duplicate:
            for term in strongest:
                postings[term].append(index)
        tick(done)
    return links


def _candidates(terms: list[str], postings: defaultdict[str, list[int]]) -> list[int]:
    read: list[int] = []
    for term in terms:
        read += postings[term][-_POSTINGS_A_TERM:]
        if len(read) > _POSTINGS_LIMIT:
            break
    shared_terms = Counter(read)
    return sorted(shared_terms, key=shared_terms.__getitem__, reverse=True)[:_CANDIDATE_LIMIT]
