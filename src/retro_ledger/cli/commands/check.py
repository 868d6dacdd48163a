"""`check`."""

from typing import Annotated

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import Json
from retro_ledger.ledger import Ledger
from retro_ledger.text import counted, one_line


def check(
    context: typer.Context,
    strict: Annotated[bool, options.flag("--strict", "Also fail on each departure from schema 1.0.")] = False,
    as_json: Json = False,
) -> None:
    """Fail on whatever in the ledger cannot be read as it was meant."""
    from retro_ledger.views import documents

    # Not `options.ledger`, which would warn of the unknown settings that are errors here.
    checked = Ledger(context.obj).check(strict=strict)
    if as_json:
        console.out_json({"ok": not checked.errors, **documents.plain(checked)})
    else:
        for error in checked.errors:
            console.out(one_line(str(error)))
        console.warn(checked.warnings)
        for advice in checked.advice:
            console.note(f"advice: {advice}")
        console.note(f"Read {counted(checked.retros, 'retro')}: {counted(len(checked.errors), 'error')}.")
    if checked.errors:
        raise typer.Exit(1)
