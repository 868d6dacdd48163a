"""Whether an entry is surely the problem that a fix closed, and not only like it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import sqrt
from statistics import quantiles
from typing import TypeVar

from retro_ledger.failures.causes import Cause, cause_of
from retro_ledger.matching import lexicon, likeness
from retro_ledger.matching.grouping import Note
from retro_ledger.matching.terms import STOCK_WEIGHT, Vector, dot, fault_codes, summed, terms
from retro_ledger.matching.vectors import profile, vectors
from retro_ledger.model import Entry, Failure
from retro_ledger.problems.groups import Group, note

T = TypeVar("T")

#: Words are sure when they match a fix this many times as well as the ledger's notes match by chance.
_MARGIN = 4 / 3
#: The cosine of two texts that differ in a word or two.
_NEAR_VERBATIM = 0.85
#: With fewer problems than this, chance cannot be measured, and is taken to be that of a usual ledger.
_FEWEST_PROBLEMS = 20
_USUAL_CHANCE = 0.3
#: Sample sizes: the notes that stand for the ledger, those of them whose best chance match is
#: measured, and the notes that stand for one problem.
_LEDGER_SAMPLE = 600
_PROBES = 120
_PROBLEM_SAMPLE = 40
#: A term with less weight is a stock word, or tells of what was done afterwards.
_TELLING = 1.0


def cause(entry: Entry) -> Cause | None:
    """Why the entry's call failed, or else the known message that its text is.

    A red test or the model's own slip is none: unrelated failures of those kinds have the same words.
    """
    if entry.failure and entry.failure.error:
        return _cause(entry.failure, ("standing", "unknown"))
    # Programs sign their messages, as in `bash: …`. This spares trying every message on plain prose.
    return _cause(Failure("", entry.description), ("standing",)) if ": " in entry.description else None


@lru_cache(maxsize=4096)
def _cause(failure: Failure, natures: tuple[str, ...]) -> Cause | None:
    found = cause_of(failure)
    return found if found and found.nature in natures else None


def tells_of(entry: Entry, known: Cause) -> bool:
    """Whether an entry with no failure says in its own words what a known message means."""
    if entry.failure or known.nature != "standing" or not known.title:
        return False
    meaning = terms(known.title.partition(",")[0])
    said = terms(entry.description)
    # "jq is missing, so I used rg" has the words of "rg is missing", but not side by side.
    in_order = [term for term, weight in said.items() if weight > STOCK_WEIGHT or term in meaning]
    runs = (set(in_order[start : start + len(meaning)]) for start in range(len(in_order)))
    side_by_side = len(meaning) > 1 and any(run == meaning.keys() for run in runs)
    return side_by_side and all(said[term] >= min(weight, _TELLING) for term, weight in meaning.items())


class Matcher:
    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups = groups

    def sure(self, later: Sequence[Entry], fixed: Sequence[Entry], earlier: Sequence[Entry]) -> list[Entry]:
        """Those of a group's `later` entries that are the `fixed` problem again.

        `earlier` are the group's entries from before the fix that it did not close.
        """
        keys = {entry.problem for entry in fixed if entry.problem}
        causes = {found.key for found in map(cause, fixed) if found}
        fixed = _sample(fixed, _PROBLEM_SAMPLE)
        by_note: dict[Note, bool] = {}
        found = []
        for entry in later:
            own, words = cause(entry), note(entry)
            if entry.problem in keys or (own and own.key in causes):
                found.append(entry)
            elif not (own and causes and entry.failure):
                if words not in by_note:
                    by_note[words] = self._sure_by_words(entry, fixed, earlier)
                if by_note[words]:
                    found.append(entry)
        return found

    def _sure_by_words(self, entry: Entry, fixed: Sequence[Entry], earlier: Sequence[Entry]) -> bool:
        text, texts = entry.description, [it.description for it in fixed]
        if text in texts:
            return True
        verbatim = any(likeness.similarity(text, other) >= _NEAR_VERBATIM for other in texts)
        if not (verbatim or self._beats_chance(entry, fixed, earlier)):
            return False
        solved = re.search(lexicon.SOLVED, text)
        return not (solved or _has_another_code(text, texts) or _has_another_subject(text, texts))

    def _beats_chance(self, entry: Entry, fixed: Sequence[Entry], earlier: Sequence[Entry]) -> bool:
        own = self._vector(entry)
        known = [self._vectors[it] for it in dict.fromkeys(map(note, fixed))]
        nearest = max(dot(own, other) for other in known)
        # The nearest note alone is too easily a lucky one, and their sum alone blurs a varied problem.
        score = (nearest + _likeness_to_sum(own, known)) / 2
        if score < _MARGIN * self._chance:
            return False
        return all(dot(own, self._vector(other)) < score for other in _sample(earlier, _LEDGER_SAMPLE))

    def _vector(self, entry: Entry) -> Vector:
        return self._vectors[note(entry)]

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


def _has_another_code(text: str, texts: Sequence[str]) -> bool:
    """A 504 is not a 401, and port 3000 is not port 5432."""
    for numbers in (fault_codes, _ports):
        own, known = set(numbers(text)), {number for it in texts for number in numbers(it)}
        if own and known and own.isdisjoint(known):
            return True
    return False


def _ports(text: str) -> Sequence[str]:
    return re.findall(r"(?i)(?:\bport |localhost:)(\d{2,5})\b", text)


def _has_another_subject(text: str, texts: Sequence[str]) -> bool:
    """Whether it is one of the texts with what that is about swapped: jq, not ripgrep, is missing."""
    own, known = terms(text), [terms(it) for it in texts]
    subjects = {term for term in known[0] if all(other.get(term, 0) >= _TELLING for other in known)}
    new = [term for term, weight in own.items() if weight >= _TELLING and all(term not in it for it in known)]
    for other_text, other in zip(texts, known, strict=True):
        swap = own.keys() ^ other.keys()
        if len(swap) != 2 or swap.isdisjoint(subjects) or swap.isdisjoint(new):
            continue
        # In a long text one word is a detail, unless the text opens with it or says that it is missing.
        central = next(iter(own)) in new or own.keys() >= terms("missing").keys()
        if central or likeness.similarity(text, other_text) < _NEAR_VERBATIM:
            return True
    return False


def _sample(things: Sequence[T], size: int) -> Sequence[T]:
    """At most so many, evenly spread."""
    if len(things) <= size:
        return things
    return [things[index * len(things) // size] for index in range(size)]
