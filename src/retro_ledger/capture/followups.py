"""Commands to paste that hand an entry or a problem to a team's planning tools."""

import shlex
from collections.abc import Sequence

from retro_ledger.model import GOOD_NEWS, Entry
from retro_ledger.text import one_line
from retro_ledger.workspace import Workspace


def for_refs(workspace: Workspace, action: str, names: Sequence[str]) -> tuple[str, ...]:
    """A problem is spoken for by its most typical entry."""
    from retro_ledger.problems.refs import Refs

    refs = Refs(workspace)
    return tuple(filter(None, (command(workspace, action, refs.entries([name])[0]) for name in names)))


def command(workspace: Workspace, action: str, entry: Entry) -> str | None:
    """The `task` or `plan` line for an entry. Good news needs neither."""
    if entry.kind in GOOD_NEWS:
        return None
    commands, description = workspace.settings.commands, one_line(entry.description)
    if action == "plan":
        idea = " — ".join(filter(None, (description, one_line(entry.suggested_encoding or ""))))
        return f"{commands.plan} {shlex.quote(idea)}"
    target = ["--target", one_line(entry.target)] if entry.target else []
    return f"{commands.task} {shlex.join(['--description', description, *target])}"
