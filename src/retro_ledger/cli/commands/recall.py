"""`recall`."""

from dataclasses import asdict
from typing import Annotated

import typer

from retro_ledger.advice.looking_up import look_up, render
from retro_ledger.cli import console, options
from retro_ledger.cli.options import Json
from retro_ledger.errors import InputError
from retro_ledger.workspace import Workspace


def recall(
    context: typer.Context,
    text: Annotated[
        str | None,
        typer.Argument(help="An error or a question, or - to read it from stdin.", show_default=False),
    ] = None,
    command: Annotated[str | None, options.text("CMD", "The command that failed.")] = None,
    as_json: Json = False,
) -> None:
    """Look up an error or a question, and print what worked before.

    Prints nothing when unsure, and exits 0 either way. With --command alone, gives the remedies of the
    problems that this very command has had.
    """
    if text is None and command is None:
        raise InputError("give an error or a question, as in `retro recall 'rg: command not found'`")
    asked = console.read_output() if text == "-" else text or ""
    hints, warnings = look_up(Workspace(options.ledger(context).root), asked, command or "")
    console.warn(warnings)
    if as_json:
        console.out_json({"hints": list(map(asdict, hints))})
    elif hints:
        console.out(render(hints))
    elif console.interactive():
        console.note("No remedy is on record for that.")
