"""Change the status of entries, in place."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from retro_ledger.errors import InputError
from retro_ledger.iterables import grouped
from retro_ledger.model import STATUSES, Entry, choice, word
from retro_ledger.problems.groups import DECISIONS
from retro_ledger.problems.problems import Problem, Problems, Refs
from retro_ledger.redact import scrub
from retro_ledger.store import writing
from retro_ledger.system import git
from retro_ledger.system.repository import Repository
from retro_ledger.text import printable
from retro_ledger.times import stamp
from retro_ledger.workspace import Workspace

SHALLOW = (
    "this clone is shallow, so it cannot know where older fixes landed or which checkouts had them; "
    "run `git fetch --unshallow`"
)
MAX_REASON = 1000


@dataclass(frozen=True, slots=True)
class Marked:
    """The refs of the entries changed, of those that needed no change, and the files written.

    `problems` are those that filters chose, or that a grouping made.
    """

    changed: tuple[str, ...]
    unchanged: tuple[str, ...]
    files: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


class _Transition(NamedTuple):
    """`at` is when an encoded entry was resolved."""

    status: str
    at: datetime
    resolved_by: str | None = None
    fix: str | None = None
    reason: str | None = None


def status_of(typed: str) -> str:
    return "encoded" if word(typed) == "resolved" else choice("status", typed, STATUSES)


def typed_text(field: str, text: str, limit: int) -> str:
    """A person's words as they are stored."""
    if len(text) > limit:
        raise InputError(f"the {field} has {len(text):,} characters, and the limit is {limit:,}")
    return scrub(printable(text.strip()))


def mark(
    workspace: Workspace, status: str, refs: Sequence[str], resolved_by: str | None, reason: str | None = None
) -> Marked:
    status = status_of(status)
    if resolved_by and status == "open":
        raise InputError("an open entry is resolved by nothing; leave out --resolved-by")
    found = Refs(workspace)
    entries = found.entries(refs)
    if status == "open":
        # Reopening a problem that was reported again withdraws the decision on it.
        decided = [entry for entry in found.entries(refs, whole=True) if entry.status in DECISIONS]
        entries = list(dict.fromkeys([*entries, *decided]))
    # HEAD moves on, so it is stored as the commit that it is now.
    if resolved_by and re.fullmatch(r"HEAD[~^\d]*", resolved_by):
        resolved_by = git.run(workspace.root, "rev-parse", "--verify", resolved_by).strip()
    if status == "encoded":
        # An entry whose fix has landed reads as encoded, though its file may not say so yet.
        stored = {landed: entry for entry, landed in found.problems.landings.as_landed().items()}
        entries = [stored.get(entry, entry) for entry in entries]
    alone = _closed_alone(found.problems, entries, status) if status in DECISIONS else set()
    resolved_by = resolved_by and scrub(printable(resolved_by))
    return set_status(workspace, entries, status, resolved_by, reason=reason, alone=alone)


def _closed_alone(problems: Problems, entries: Sequence[Entry], status: str) -> set[Entry]:
    """The entries whose closing would pass for a decision on a problem that is in fact left open."""
    closing = set(entries)
    alone: set[Entry] = set()
    for group, closed in grouped(entries, problems.group_of).items():
        after = tuple(replace(it, status=status) if it in closing else it for it in group.members)
        left_open = any(entry.unresolved for entry in after)
        if left_open and not group.decided_by and replace(group, members=after).decided_by:
            alone.update(closed)
    return alone


def set_status(
    workspace: Workspace,
    entries: Sequence[Entry],
    status: str,
    resolved_by: str | None = None,
    fix: str | None = None,
    *,
    reason: str | None = None,
    alone: Collection[Entry] = (),
) -> Marked:
    at = _resolved_at(workspace, resolved_by if status == "encoded" else None)
    reason = reason and typed_text("reason", reason, MAX_REASON)
    transition = _Transition(status, at, resolved_by, fix, reason)
    return apply(workspace, {entry: _change(entry, transition, entry in alone) for entry in entries})


def mark_landed(workspace: Workspace) -> Marked:
    landings = Refs(workspace).problems.landings
    found = landings.unrecorded()
    transitions = {
        (fix, commit): _Transition("encoded", _resolved_at(workspace, commit), commit, fix)
        for fix, commit in set(found.values())
    }
    changes = {entry: _change(entry, transitions[landing]) for entry, landing in found.items()}
    warnings = [
        *map(str, landings.skipped),
        *landings.stuck(),
        *([SHALLOW] if landings.repository.shallow else []),
    ]
    return replace(apply(workspace, changes), warnings=tuple(warnings))


def _resolved_at(workspace: Workspace, resolved_by: str | None) -> datetime:
    """A commit's own time is the same on every branch, so two that record one landing merge cleanly."""
    now = workspace.now()
    if not (workspace.top and resolved_by and re.fullmatch(r"[0-9a-f]{7,64}", resolved_by)):
        return now
    commits = Repository(workspace.top).log("--no-walk", revisions=[resolved_by])
    return min([now, *(commit.time for commit in commits)])


def _change(entry: Entry, to: _Transition, alone: bool = False) -> writing.Change:
    compound: dict[str, str | None] = {}
    own: dict[str, str | None] = {}
    if entry.status != to.status or to.resolved_by not in (None, entry.resolved_by):
        compound["status"] = to.status
        if to.resolved_by:
            compound["resolved_by"] = to.resolved_by
        if to.status == "encoded":
            compound["last_harvested_at"] = stamp(to.at, "milliseconds")
        if to.fix:
            own["fix"] = to.fix
        if to.status == "open":
            # Its old fix no longer speaks for a reopened entry.
            compound["resolved_by"] = own["fix"] = None
    # A reason explains one status, and goes with it.
    reason = entry.reason if to.reason is None and entry.status == to.status else to.reason or None
    if reason != entry.reason:
        own["reason"] = reason
    if alone != entry.alone:
        own["scope"] = "entry" if alone else None
    return {namespace: fields for namespace, fields in (("compound", compound), ("retro", own)) if fields}


def apply(workspace: Workspace, changes: Mapping[Entry, writing.Change]) -> Marked:
    """Write the changes that are not empty."""
    needed = {entry: change for entry, change in changes.items() if change}
    written = writing.change_entries(workspace.root, needed, workspace.require_enabled) if needed else []
    unchanged = tuple(entry.ref for entry in changes if entry not in needed)
    return Marked(tuple(entry.ref for entry in needed), unchanged, tuple(written))
