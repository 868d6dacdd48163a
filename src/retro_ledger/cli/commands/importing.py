"""`import`."""

from pathlib import Path
from typing import Annotated

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import DryRun


def import_logs(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Logs, or folders that hold them. Default: this project's."),
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Bring in the friction logs of other tools.

    Reads PAPERCUTS.md, .papercuts.jsonl, .learnings/, napkin.md, mulch's failures and frog's folders.
    The logs are not changed, and a second import adds only what is new. Exits 1 if a file was refused.
    """
    from retro_ledger.views import importing as view

    done = options.ledger(context).import_logs(paths or (), dry_run=dry_run)
    console.warn(done.warnings)
    for line in view.report(done, dry_run=dry_run):
        console.out(line)
    for refused in done.refused:
        console.note(f"error: {refused}. Nothing was imported from this file.")
    if done.refused:
        raise typer.Exit(1)
    if not done.logs:
        console.note(view.NO_LOGS)
