"""`retro scan`."""

from pathlib import Path
from typing import Annotated

import typer

from retro_ledger.cli import console, options
from retro_ledger.text import counted

_PATHS = "Transcripts, run folders, exported run notes, or folders of them."


def scan(
    context: typer.Context,
    paths: Annotated[list[Path] | None, typer.Argument(help=_PATHS, show_default=False)] = None,
    last: Annotated[bool, typer.Option("--last", help="Scan this repository's newest transcript.")] = False,
    focus: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Look only at this problem. Needs no transcript.")
    ] = None,
    weak: Annotated[bool, typer.Option("--all", help="Show every finding, weak ones too.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Add new findings to the buffer.")] = False,
    packet: Annotated[bool, typer.Option("--packet", help="Print a document for a model to judge.")] = False,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME|CMD", help="Send the packet to claude, codex or a command.")
    ] = None,
    learn: Annotated[bool, typer.Option("--learn", help="Write a run folder's learnings.")] = False,
    json: options.Json = False,
) -> None:
    """Find friction in agent transcripts and run logs."""
    if not (paths or last or focus):
        context.fail("Name a transcript or a folder, or give --last or --focus.")
    if paths and last:
        context.fail("Give paths or --last, not both.")
    if packet and (keep or learn or judge is not None):
        context.fail("--packet only prints, so it does not go with --keep, --learn or --judge.")
    ledger = options.ledger(context)
    named = [options.path(context, path).absolute() for path in paths or ()]
    if packet:
        document = ledger.packet(named, last=last, focus=focus)
        if json:
            console.out_json({"sessions": [], "cross_session": [], "packet": document})
        else:
            console.out(document)
        return
    from retro_ledger.views.scan import findings

    result = ledger.scan(named, last=last, focus=focus, weak=weak, keep=keep, judge=judge, learn=learn)
    console.warn(result.warnings)
    if json:
        console.out_json(findings.document(result))
    else:
        console.out(findings.text(result, Path.cwd()))
    if result.kept is not None:
        step = " `retro drain --action all` saves them." if result.kept else ""
        console.note(f"Kept {counted(result.kept, 'new finding')}.{step}")
