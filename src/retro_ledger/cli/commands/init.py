"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from retro_ledger.agents.catalog import AGENTS
from retro_ledger.cli import console, options
from retro_ledger.cli.options import DryRun
from retro_ledger.workspace import Workspace

_AGENTS = ", ".join(sorted(AGENTS))


def init(
    context: typer.Context,
    agent: Annotated[list[str] | None, options.text("NAME", f"Wire in one of {_AGENTS}. Repeat it.")] = None,
    remove: Annotated[bool, options.flag("--remove", "Take out the named agents, or else all.")] = False,
    local: Annotated[
        bool, options.flag("--local", "Change no tracked file, and hide new ones from git.")
    ] = False,
    mcp: Annotated[bool, options.flag("--mcp", "Also register `retro mcp` with the agents.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Set up the ledger, and wire in agents.

    Creates the ledger's folder, ignore rules and recipe. For each agent it adds hooks, the retro
    skill and a few lines in AGENTS.md, and keeps what is there. With no --agent, it brings those that
    are wired in up to date. --remove leaves the ledger; with --mcp it takes out only the server.
    """
    from retro_ledger.views import init as view

    names = [name for typed in agent or () for name in typed.split(",")]
    start = options.path(context, Path()).resolve()
    done = options.ledger(context).init(*names, remove=remove, dry_run=dry_run, local=local, mcp=mcp)
    root = Workspace(start, outward=False).root
    if done.changes and root != start:
        console.note(f"In {root}. For a ledger of this folder's own, make docs/harness here first.")
    for change in done.changes:
        for line in view.lines(change, dry_run=dry_run, diff=bool(names or remove or dry_run)):
            console.out(line)
    if not done.changes and (names or remove):
        console.note("Nothing to change.")
    for note in done.notes:
        console.note(note)
