"""Whether a fixed problem has come back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from retro_ledger.failures.causes import Cause
from retro_ledger.failures.problems import TeamProblems
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry
from retro_ledger.problems.groups import Group
from retro_ledger.problems.ranking import age
from retro_ledger.problems.verdicts import matching
from retro_ledger.problems.verdicts.landings import Landed, Landings
from retro_ledger.store.fixes import is_fixed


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


@dataclass(frozen=True, slots=True)
class Relapse:
    """`prose` says that the fix which surely failed was only words. `fix` is set if sure or possible."""

    sure: bool = False
    possible: bool = False
    prose: bool = False
    fix: FailedFix | None = None


@dataclass(frozen=True, slots=True)
class Recurrences:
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
        self._sameness = matching.Judge(groups, team)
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
        sightings = matching.Sightings(encoded, self._team)
        by_cause: dict[Cause, list[Entry]] = {}
        same_cause = {}
        for entry in self._entries:
            found = matching.cause(entry, self._team) if entry.status != "encoded" else None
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
