"""`metrics`."""

from pathlib import Path
from typing import Annotated

import typer

from retro_ledger.cli import console, options

_PATHS = "Transcripts, run folders, exported run notes, folders of them, or a GitHub issue as '#42'."


def metrics(
    context: typer.Context,
    paths: Annotated[list[str] | None, typer.Argument(help=_PATHS, show_default=False)] = None,
    json: options.Json = False,
) -> None:
    """Report what runs cost, and how their work flowed.

    For an issue, read its sub-issues and their pull requests through gh, and join the sessions that
    worked on those branches. Quote the #, or the shell takes it for a comment.
    """
    if not paths:
        context.fail("Name a transcript, a folder or an issue. An issue needs quotes: '#42'.")
    from retro_ledger.views.scan import metrics as view

    result = options.ledger(context).metrics(paths)
    console.warn(result.warnings)
    if json:
        console.out_json(view.document(result))
    else:
        console.out(view.text(result, Path.cwd()))
