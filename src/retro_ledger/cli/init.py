"""`init`."""

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import DryRun


def init(context: typer.Context, dry_run: DryRun = False) -> None:
    """Set up the ledger's folders, ignore rules and recipe."""
    done = options.ledger(context).init(dry_run=dry_run)
    for change in done.changes:
        console.out(f"{'created' if change.before is None else 'changed'} {change.path}")
