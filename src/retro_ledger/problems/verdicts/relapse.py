"""Whether a fixed problem has come back: a later entry must surely be that problem, and not only like it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from math import sqrt
from statistics import quantiles
from typing import NamedTuple, TypeVar

from retro_ledger.failures.causes import Cause, cause_of
from retro_ledger.failures.problems import NO_TEAM, TeamProblems
from retro_ledger.iterables import grouped
from retro_ledger.matching import likeness
from retro_ledger.matching.grouping import Note, profile, vectors
from retro_ledger.matching.matcher import Matcher
from retro_ledger.matching.signatures import matcher_of
from retro_ledger.matching.terms import Vector, dot, summed, terms
from retro_ledger.model import Entry, Failure
from retro_ledger.problems.groups import Group, age, note
from retro_ledger.problems.verdicts.landings import Landed, Landings
from retro_ledger.store.fixes import is_fixed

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


@dataclass(frozen=True, slots=True, kw_only=True)
class FailedFix:
    """A fix that did not stop its problem. `entries` are the refs that it closed, most typical first.

    `id` and `title` are None for a fix that was only marked by hand, and `commit` when none is known.
    """

    id: str | None
    title: str | None
    commit: str | None
    landed_at: datetime
    entries: tuple[str, ...]


class Relapse(NamedTuple):
    """`prose` says that the fix which surely failed was only words. `fix` is set if sure or possible."""

    sure: bool = False
    possible: bool = False
    prose: bool = False
    fix: FailedFix | None = None


class Recurrences(NamedTuple):
    """Entries that may show a fixed problem again.

    `sure` ones match the problem, and their checkout had the fix. `by_time` ones match it and are later than
    the fix, but git cannot tell whether they had it. `loose` ones had it, and are only grouped with it.
    """

    sure: list[Entry]
    by_time: list[Entry]
    loose: list[Entry]


class Relapses:
    """Judges the groups of one reading, each once."""

    def __init__(
        self,
        entries: Sequence[Entry],
        landings_by_repo: Mapping[str | None, Landings],
        groups: Sequence[Group],
        team: TeamProblems,
    ) -> None:
        self._entries = entries
        self._landings_by_repo = landings_by_repo
        self._sameness = Judge(groups, team)
        self._team = team
        self._judged: dict[Group, Relapse] = {}

    def of(self, group: Group) -> Relapse:
        if group not in self._judged:
            fixed = [] if group.good_news else self.fixed_in(group)
            found = (self._judge(group, fixed, repo) for repo in dict.fromkeys(it.repo for it in fixed))
            self._judged[group] = max(found, key=lambda it: (it.sure, it.possible), default=Relapse())
        return self._judged[group]

    def fixed_in(self, group: Group) -> list[Entry]:
        """The group's encoded entries, and those of other groups that have the cause of one of its own."""
        others = (it for entry in group.members for it in self._fixed_with_same_cause.get(entry, ()))
        return list(dict.fromkeys([*filter(is_fixed, group.members), *others]))

    def recurrences(self, fix: Landed, group: Group) -> Recurrences:
        own = set(fix.entries)
        landings = self._landings_by_repo[fix.entries[0].repo]
        fixed = [entry for entry in group.members if entry in own]
        predates = landings.predates(fix)
        had: dict[Entry, bool | None] = {}
        earlier = []
        for entry in group.members:
            if entry in own or entry.repo != fix.entries[0].repo or entry.status == "dismissed":
                continue
            if predates(entry):
                earlier.append(entry)
            elif fixed or own.intersection(self._fixed_with_same_cause.get(entry, ())):
                had[entry] = landings.had(fix, entry)
        later = [entry for entry in had if had[entry] is not False]
        same = {entry for entry in later if own.intersection(self._fixed_with_same_cause.get(entry, ()))}
        if fixed and later:
            same.update(self._sameness.sure(later, fixed, earlier))
        return Recurrences(
            sure=[entry for entry in later if entry in same and had[entry]],
            by_time=[entry for entry in later if entry in same and not had[entry]],
            loose=[entry for entry in later if entry not in same and had[entry]],
        )

    @cached_property
    def _fixed_with_same_cause(self) -> dict[Entry, list[Entry]]:
        """For each entry with a cause, the encoded entries that have or describe it, in any group.

        A person's key sets an entry apart from those with another key.
        """
        encoded = list(filter(is_fixed, self._entries))
        if not encoded:
            return {}
        sightings = Sightings(encoded, self._team)
        by_cause: dict[Cause, list[Entry]] = {}
        same_cause = {}
        for entry in self._entries:
            found = cause(entry, self._team) if entry.status != "encoded" else None
            if found:
                found = found._replace(line="", command=None)
                if found not in by_cause:
                    by_cause[found] = sightings.of(found)
                same_cause[entry] = [
                    it for it in by_cause[found] if entry.problem in (None, it.problem) or entry.finding
                ]
        return same_cause

    def _judge(self, group: Group, fixed: Sequence[Entry], repo: str | None) -> Relapse:
        if not any(entry.status == "open" and entry.repo == repo for entry in group.members):
            return Relapse()
        own = (entry for entry in fixed if entry.repo == repo)
        fixes = grouped(own, lambda entry: entry.fix or entry.resolved_by or "").values()
        standing = [fix for fix in map(self._landings_by_repo[repo].landed, fixes) if not fix.reverted]
        if not standing:
            return Relapse()
        # An entry from before the newest fix says nothing against it, whatever became of older fixes.
        fix = max(standing, key=lambda fix: (fix.at, max(map(age, fix.entries))))
        again = self.recurrences(fix, group)
        sure = any(entry.status == "open" for entry in again.sure)
        possible = any(entry.status == "open" for entry in (*again.by_time, *again.loose))
        if not (sure or possible):
            return Relapse()
        failed = FailedFix(
            id=fix.record.id if fix.record else None,
            title=fix.record.title if fix.record else None,
            commit=fix.commit,
            landed_at=fix.at,
            entries=tuple(entry.ref for entry in fix.entries),
        )
        return Relapse(sure, not sure, sure and fix.prose, failed)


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
