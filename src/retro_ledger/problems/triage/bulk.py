"""Give one status to every open problem that passes some filters."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from retro_ledger.errors import InputError
from retro_ledger.model import Entry
from retro_ledger.problems import mark
from retro_ledger.problems.groups import Group, distinct
from retro_ledger.problems.harvest import matches
from retro_ledger.problems.mark import Marked
from retro_ledger.problems.refs import Refs
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Criteria:
    """`older_than` is how long a problem has not been seen. An `unnamed` one has no hand-made key."""

    search: str | None = None
    max_count: int | None = None
    older_than: timedelta | None = None
    unnamed: bool = False

    def accept(self, group: Group, entries: list[Entry], now: datetime) -> bool:
        if self.max_count is not None and len(distinct(entries)) > self.max_count:
            return False
        if (
            self.older_than is not None
            and now - max(entry.first_seen_at for entry in entries) <= self.older_than
        ):
            return False
        if self.unnamed and group.named:
            return False
        return not self.search or matches(group, self.search)


def mark_matching(
    workspace: Workspace, status: str, criteria: Criteria, reason: str | None, *, dry_run: bool
) -> Marked:
    """A problem that is staged, regressed or already decided is left as it is."""
    status = mark.status_of(status)
    if replace(criteria, search=(criteria.search or "").strip() or None) == Criteria():
        raise InputError("give at least one filter; with none, every problem would be marked")
    problems, now = Refs(workspace).problems, workspace.now()
    accepted = (problems.describe(*found) for found in problems.ranked() if criteria.accept(*found, now))
    chosen = tuple(problem for problem in accepted if problem.state == "open" and not problem.decision)
    entries = [entry for problem in chosen for entry in problem.entries]
    if dry_run:
        paths = sorted({entry.path for entry in entries})
        return Marked(tuple(entry.ref for entry in entries), (), tuple(paths), problems=chosen)
    return replace(mark.set_status(workspace, entries, status, reason=reason), problems=chosen)
