"""`retro scan`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retro_ledger.agents import catalog
from retro_ledger.cli import console, options
from retro_ledger.text import counted

if TYPE_CHECKING:
    from retro_ledger.scan.scanning import Scan

_JUDGES = ", ".join(catalog.JUDGES)
_PATHS = "Transcripts, run folders, exported run notes, or folders of them."


def scan(
    context: typer.Context,
    paths: Annotated[list[Path] | None, typer.Argument(help=_PATHS, show_default=False)] = None,
    last: Annotated[bool, typer.Option("--last", help="Scan this repository's newest transcript.")] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Scan every past session of this repository. Needs no init.")
    ] = False,
    since: Annotated[
        str | None, options.text("DATE", "Only sessions from this day on, as 2026-05-18.")
    ] = None,
    focus: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Look only at this problem. Needs no transcript.")
    ] = None,
    weak: Annotated[
        bool, typer.Option("--all", help="Show every problem and every finding, weak ones too.")
    ] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Add new findings to the buffer.")] = False,
    packet: Annotated[bool, typer.Option("--packet", help="Print a document for a model to judge.")] = False,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME|CMD", help=f"Send the packet to {_JUDGES} or a command.")
    ] = None,
    learn: Annotated[bool, typer.Option("--learn", help="Write a run folder's learnings.")] = False,
    evals: Annotated[
        bool, typer.Option("--evals", help="Ask GitHub which installed skills fail their evals in CI.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Find the problems in agent transcripts, each with its remedy."""
    if evals:
        if paths or last or history or since or focus or packet or learn or judge is not None:
            context.fail("--evals reads no session, so it goes only with --keep and --json.")
        _report_evals(options.ledger(context).scan_evals(keep=keep), json=json)
        return
    if not (paths or last or history or focus):
        context.fail("Name a transcript or a folder, or give --history, --last or --focus.")
    if bool(paths) + last + history > 1:
        context.fail("Give paths, --last or --history, not several of them.")
    if packet and (keep or learn or judge is not None):
        context.fail("--packet only prints, so it does not go with --keep, --learn or --judge.")
    ledger = options.ledger(context)
    named = [options.path(context, path).absolute() for path in paths or ()]
    if packet:
        document = ledger.packet(named, last=last, history=history, since=options.day(since), focus=focus)
        if json:
            console.out_json({"sessions": [], "cross_session": [], "problems": [], "packet": document})
        else:
            console.out(document)
        return
    from retro_ledger.views.scan import findings, problems

    with console.progress() as progress:
        result = ledger.scan(
            named,
            last=last,
            history=history,
            since=options.day(since),
            focus=focus,
            weak=weak,
            keep=keep,
            judge=judge,
            learn=learn,
            progress=progress,
        )
    console.warn(result.warnings)
    if json:
        console.out_json(findings.document(result))
    elif sys.stdout.isatty():
        console.show(problems.styled(findings.text(result, Path.cwd(), everything=weak)))
    else:
        console.out(findings.text(result, Path.cwd(), everything=weak))
    _report_kept(result)


def _report_evals(result: "Scan", *, json: bool) -> None:
    from retro_ledger.views.scan import findings

    console.warn(result.warnings)
    if json:
        console.out_json(findings.document(result))
    else:
        console.out(
            "\n".join(findings.listing(result.cross_session, Path.cwd())) or "No failing eval was found."
        )
    _report_kept(result)


def _report_kept(result: "Scan") -> None:
    if result.kept is not None:
        step = " `retro drain --action all` saves them." if result.kept else ""
        console.note(f"Kept {counted(result.kept, 'new finding')}.{step}")
