"""Whether a fixed problem has come back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from retro_ledger.model import Entry
from retro_ledger.problems.families import Family
from retro_ledger.problems.history import History, by_fix
from retro_ledger.problems.ranking import age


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


class Relapses:
    """Judges the families of one reading, each once."""

    def __init__(self, entries: Sequence[Entry], histories: Mapping[str | None, History]) -> None:
        self._entries = entries
        self._histories = histories
        self._judged: dict[Family, Relapse] = {}

    def of(self, family: Family) -> Relapse:
        if family not in self._judged:
            repos = {entry.repo for entry in family.members if entry.status == "encoded"}
            found = (self._judge(family, repo) for repo in repos)
            self._judged[family] = max(found, key=lambda it: (it.sure, it.possible), default=Relapse())
        return self._judged[family]

    def _judge(self, family: Family, repo: str | None) -> Relapse:
        members, history = [entry for entry in family.members if entry.repo == repo], self._histories[repo]
        if family.good_news or not any(entry.status == "open" for entry in members):
            return Relapse()
        encoded = [entry for entry in members if entry.status == "encoded"]
        # An entry from before the newest fix says nothing against it, whatever became of older fixes.
        standing = [fix for fix in map(history.landed, by_fix(encoded).values()) if not fix.reverted]
        if not standing:
            return Relapse()
        fix = max(standing, key=lambda fix: (fix.at, max(map(age, fix.entries))))
        again = history.recurrences(fix, family)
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
