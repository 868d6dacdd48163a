"""`metrics`."""

from pathlib import Path
from typing import Annotated

import typer

from retro_ledger.cli import console, options

_PATHS = "Transcripts, run folders, exported run notes, or folders of them."


def metrics(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help=_PATHS, show_default=False)],
    json: options.Json = False,
) -> None:
    """Report what runs cost, and how their work flowed."""
    from retro_ledger.views.scan import metrics as view

    result = options.ledger(context).metrics([options.path(context, path).absolute() for path in paths])
    console.warn(result.warnings)
    if json:
        console.out_json(view.document(result))
    else:
        console.out(view.text(result, Path.cwd()))
