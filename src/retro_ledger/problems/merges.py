"""Problems that grouping left apart, but that a person may well take for one."""

from collections.abc import Sequence

from retro_ledger.matching.terms import dot, summed, terms
from retro_ledger.matching.vectors import profile, vectors
from retro_ledger.problems.problems import Problem

#: How many of its most typical entries speak for a problem.
_SAMPLE = 12
#: A third of the likeness at which grouping would have merged them by itself.
_WORTH_ASKING = 0.08


class Neighbours:
    """Compares each of some problems with the others, by the terms that are rare among them."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        profiles = []
        for problem in problems:
            described = summed(dict(terms(entry.description)) for entry in problem.entries[:_SAMPLE])
            profiles.append(profile(described, problem.remedy or "", problem.suggested_encoding or "", ""))
        self._vectors = vectors(profiles)

    def of(self, index: int) -> list[int]:
        """The indexes of the problems like this one, the likeliest first."""
        likeness = [dot(self._vectors[index], other) for other in self._vectors]
        close = [other for other, value in enumerate(likeness) if value >= _WORTH_ASKING and other != index]
        return sorted(close, key=lambda other: -likeness[other])
