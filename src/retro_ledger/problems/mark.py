"""Change the status or the problem key of entries, in place."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from retro_ledger.errors import InputError
from retro_ledger.model import STATUSES, Entry, choice, problem_key, word
from retro_ledger.problems.refs import Refs
from retro_ledger.redact import redact
from retro_ledger.store import writing
from retro_ledger.store.writing import Change
from retro_ledger.system import git
from retro_ledger.text import printable
from retro_ledger.times import stamp
from retro_ledger.workspace import Workspace

SHALLOW = (
    "this clone is shallow, so it cannot know where older fixes landed or which checkouts had them; "
    "run `git fetch --unshallow`"
)


@dataclass(frozen=True, slots=True)
class Marked:
    """The refs of the entries changed, of those that needed no change, and the files written."""

    changed: tuple[str, ...]
    unchanged: tuple[str, ...]
    files: tuple[str, ...]
    warnings: tuple[str, ...] = ()


def mark(workspace: Workspace, status: str, refs: Sequence[str], resolved_by: str | None) -> Marked:
    status = "encoded" if word(status) == "resolved" else choice("status", status, STATUSES)
    if resolved_by and status == "open":
        raise InputError("an open entry is resolved by nothing; leave out --resolved-by")
    entries = Refs(workspace).entries(refs)
    # HEAD moves on, so it is stored as the commit that it is now.
    if resolved_by and re.fullmatch(r"HEAD[~^\d]*", resolved_by):
        resolved_by = git.run(workspace.root, "rev-parse", "--verify", resolved_by).strip()
    return set_status(workspace, entries, status, resolved_by and redact(printable(resolved_by)))


def set_status(
    workspace: Workspace,
    entries: Sequence[Entry],
    status: str,
    resolved_by: str | None = None,
    fix: str | None = None,
) -> Marked:
    return _apply(
        workspace, {entry: _change(workspace, entry, status, resolved_by, fix) for entry in entries}
    )


def _change(
    workspace: Workspace, entry: Entry, status: str, resolved_by: str | None, fix: str | None
) -> Change:
    if entry.status == status and resolved_by in (None, entry.resolved_by):
        return {}
    compound: dict[str, str | None] = {"status": status}
    if resolved_by:
        compound["resolved_by"] = resolved_by
    if status == "encoded":
        compound["last_harvested_at"] = stamp(workspace.now(), "milliseconds")
    if status == "open":
        # Its old fix no longer speaks for a reopened entry.
        return {"compound": compound | {"resolved_by": None}, "retro": {"fix": None}}
    return {"compound": compound, "retro": {"fix": fix} if fix else {}}


def mark_landed(workspace: Workspace) -> Marked:
    refs = Refs(workspace)
    landings = refs.problems.history.unrecorded()
    changes = {it: _change(workspace, it, "encoded", commit, fix) for it, (fix, commit) in landings.items()}
    warnings = [
        *map(str, refs.problems.history.skipped),
        *([SHALLOW] if git.is_shallow(workspace.root) else []),
    ]
    return _apply(workspace, changes, tuple(warnings))


def group(workspace: Workspace, key: str, refs: Sequence[str]) -> Marked:
    key = redact(problem_key(key))
    if re.fullmatch(r"P-[0-9a-f]{6,}|[0-9a-f]{8}:[A-Z]+-\d+", key):
        raise InputError(
            f"{key} is a ref; give a name first, as in `retro group no-python {key} {' '.join(refs)}`"
        )
    entries = Refs(workspace).entries(refs, whole=True)
    return _apply(workspace, {it: {} if it.problem == key else {"retro": {"problem": key}} for it in entries})


def _apply(workspace: Workspace, changes: Mapping[Entry, Change], warnings: tuple[str, ...] = ()) -> Marked:
    needed = {entry: change for entry, change in changes.items() if change}
    written = writing.change_entries(workspace.root, needed, workspace.require_enabled) if needed else []
    unchanged = tuple(entry.ref for entry in changes if entry not in needed)
    return Marked(tuple(entry.ref for entry in needed), unchanged, tuple(written), warnings)
