"""Whether an entry is surely the problem that a fix closed, and not only like it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from math import sqrt
from statistics import quantiles
from typing import TypeVar

from retro_ledger.failures.causes import Cause, cause_of
from retro_ledger.failures.problems import NO_TEAM, TeamProblems
from retro_ledger.iterables import grouped
from retro_ledger.matching import likeness
from retro_ledger.matching.grouping import Note
from retro_ledger.matching.matcher import Matcher
from retro_ledger.matching.signatures import matcher_of
from retro_ledger.matching.terms import Vector, dot, summed, terms
from retro_ledger.matching.vectors import profile, vectors
from retro_ledger.model import Entry, Failure
from retro_ledger.problems.groups import Group, note

T = TypeVar("T")

#: Words are sure when they match a fix this many times as well as the ledger's notes match by chance.
_MARGIN = 4 / 3
#: With fewer problems than this, chance cannot be measured, and is taken to be that of a usual ledger.
_FEWEST_PROBLEMS = 20
_USUAL_CHANCE = 0.3
#: Sample sizes: the notes that stand for the ledger, those of them whose best chance match is
#: measured, and the notes that stand for one problem.
_LEDGER_SAMPLE = 600
_PROBES = 120
_PROBLEM_SAMPLE = 40


def cause(entry: Entry, team: TeamProblems = NO_TEAM) -> Cause | None:
    """Why the entry's call failed, or else the known message that its text is.

    A red test or the model's own slip is none: unrelated failures of those kinds have the same words.
    """
    if entry.failure and entry.failure.error:
        return _cause(entry.failure, ("standing", "unknown"), team)
    # Programs sign their messages, as in `bash: …`. This spares trying every message on plain prose.
    return _cause(Failure("", entry.description), ("standing",), team) if ": " in entry.description else None


@lru_cache(maxsize=4096)
def _cause(failure: Failure, natures: tuple[str, ...], team: TeamProblems) -> Cause | None:
    found = cause_of(failure, team)
    return found if found and found.nature in natures else None


class Sightings:
    """Finds which of some entries have a cause, or say in their own words what its message means."""

    def __init__(self, entries: Iterable[Entry], team: TeamProblems = NO_TEAM) -> None:
        by_cause = grouped(entries, lambda entry: found.key if (found := cause(entry, team)) else "")
        words_only = (entry for entry in by_cause.pop("", ()) if not entry.failure)
        self._by_cause = by_cause
        self._by_words = list(grouped(words_only, lambda entry: entry.description).values())

    def of(self, wanted: Cause) -> list[Entry]:
        matches = self._matcher.cause(wanted) if wanted.nature == "standing" else []
        whole = dict.fromkeys(match.problem for match in matches if match.coverage == 1)
        return [*self._by_cause.get(wanted.key, ()), *(it for index in whole for it in self._by_words[index])]

    @cached_property
    def _matcher(self) -> Matcher:
        return matcher_of(self._by_words)


class Judge:
    """Holds a later entry to the standard of a regression: a key, a cause, or words well above chance."""

    def __init__(self, groups: Sequence[Group], team: TeamProblems = NO_TEAM) -> None:
        self._team = team
        self._groups = groups

    def sure(self, later: Sequence[Entry], fixed: Sequence[Entry], earlier: Sequence[Entry]) -> list[Entry]:
        """Those of a group's `later` entries that are the `fixed` problem again.

        `earlier` are the group's entries from before the fix that it did not close.
        """
        keys = {entry.problem for entry in fixed if entry.problem}
        causes = {found.key for entry in fixed if (found := cause(entry, self._team))}
        fixed = _sample(fixed, _PROBLEM_SAMPLE)
        by_note: dict[Note, bool] = {}
        same = []
        for entry in later:
            own, words = cause(entry, self._team), note(entry)
            if entry.problem in keys or (own and own.key in causes | keys):
                same.append(entry)
            elif not (own and causes and entry.failure):
                if words not in by_note:
                    by_note[words] = self._sure_by_words(entry, fixed, earlier)
                if by_note[words]:
                    same.append(entry)
        return same

    def _sure_by_words(self, entry: Entry, fixed: Sequence[Entry], earlier: Sequence[Entry]) -> bool:
        text, texts = entry.description, [it.description for it in fixed]
        if text in texts:
            return True
        verbatim = any(likeness.similarity(text, other) >= likeness.NEAR_VERBATIM for other in texts)
        is_close = verbatim or self._beats_chance(entry, fixed, earlier)
        return is_close and not likeness.contradicts(text, texts)

    def _beats_chance(self, entry: Entry, fixed: Sequence[Entry], earlier: Sequence[Entry]) -> bool:
        own = self._vectors[note(entry)]
        known = [self._vectors[it] for it in dict.fromkeys(map(note, fixed))]
        nearest = max(dot(own, other) for other in known)
        # The nearest note alone is too easily a lucky one, and their sum alone blurs a varied problem.
        score = (nearest + _likeness_to_sum(own, known)) / 2
        if score < _MARGIN * self._chance:
            return False
        return all(dot(own, self._vectors[note(it)]) < score for it in _sample(earlier, _LEDGER_SAMPLE))

    @cached_property
    def _ledger(self) -> Sequence[tuple[Note, Group]]:
        members = [(entry, group) for group in self._groups for entry in group.members]
        return [(note(entry), group) for entry, group in _sample(members, _LEDGER_SAMPLE)]

    @cached_property
    def _vectors(self) -> dict[Note, Vector]:
        """Those of the ledger's sample, and of every entry of a problem that has a fix."""
        fixed = (it for it in self._groups if any(entry.status == "encoded" for entry in it.members))
        wanted = {note(entry) for group in fixed for entry in group.members} | {it for it, _ in self._ledger}
        notes = sorted(wanted)
        profiles = [
            profile(terms(it.text) or {it.text: 1.0}, it.workaround, it.hint, it.error) for it in notes
        ]
        return dict(zip(notes, vectors(profiles), strict=True))

    @cached_property
    def _chance(self) -> float:
        """How well a note matches the nearest note of another problem, in nine cases of ten at most."""
        if len(self._groups) < _FEWEST_PROBLEMS:
            return _USUAL_CHANCE
        index: dict[str, list[tuple[int, float, Group]]] = defaultdict(list)
        for number, (words, group) in enumerate(self._ledger):
            for term, weight in self._vectors[words].items():
                index[term].append((number, weight, group))
        nearest = []
        for words, home in _sample(self._ledger, _PROBES):
            products = [0.0] * len(self._ledger)
            for term, weight in self._vectors[words].items():
                for number, other_weight, group in index[term]:
                    if group is not home:
                        products[number] += weight * other_weight
            nearest.append(max(products))
        return max(quantiles(nearest, n=10)[-1], _USUAL_CHANCE / _MARGIN)


def _likeness_to_sum(own: Vector, known: Sequence[Vector]) -> float:
    """A vector leaves out the terms that no other has, so each is taken to have length 1."""
    total = summed(known)
    overlap = dot(total, total) - sum(dot(it, it) for it in known)
    return dot(own, total) / sqrt(len(known) + max(overlap, 0.0))


def _sample(things: Sequence[T], size: int) -> Sequence[T]:
    """At most so many, evenly spread."""
    if len(things) <= size:
        return things
    return [things[index * len(things) // size] for index in range(size)]
