"""`scan` and `metrics`."""

import sys
from datetime import UTC, datetime
from pathlib import Path

import typer

from retro_ledger.agents import catalog
from retro_ledger.cli import console, options
from retro_ledger.cli.options import argument, flag, option
from retro_ledger.model import choice
from retro_ledger.system import files

_JUDGES = ", ".join(catalog.JUDGES)
_PATHS = "Transcripts, run folders, exported run notes, or folders of them."
_SUBJECTS = "Transcripts, run folders, exported run notes, folders of them, or a GitHub issue as '#42'."


def scan(
    context: typer.Context,
    paths: list[Path] | None = argument(None, _PATHS),
    last: bool = flag("--last", "Scan this repository's newest transcript."),
    history: bool = flag("--history", "Scan all past sessions here. Needs no init."),
    since: str | None = option("DATE", "Only sessions from this day on, as 2026-05-18 or 7d."),
    focus: str | None = option("TEXT", "Look only at this problem. Needs no transcript."),
    weak: bool = flag("--all", "Show every problem and every finding, weak ones too."),
    keep: bool = flag("--keep", "Save new findings, and the claims that stand."),
    packet: bool = flag("--packet", "Print a document for a model to judge."),
    judge: str | None = option("NAME|CMD", f"Send the packet to {_JUDGES} or a command."),
    answer: str | None = option("FILE", "Replay a model's reply to --packet; - reads stdin."),
    learn: bool = flag("--learn", "Write a run folder's learnings."),
    evals: bool = flag("--evals", "Ask GitHub which installed skills fail their evals."),
    form: str | None = option("html", "Print the problems as one HTML page.", "--format"),
    json: options.Json = False,
) -> None:
    sources = bool(paths) + last + history + evals
    by_model = judge is not None or answer is not None
    for wrong, message in (
        (not (sources or focus), "Name a transcript or a folder, or give --history, --last or --focus."),
        (sources > 1, "Give paths, --last, --history or --evals, not several of them."),
        (
            evals and (since or focus or packet or learn or form or by_model),
            "--evals reads no session, so it goes only with --keep and --json.",
        ),
        (
            packet and (keep or learn or form or by_model),
            "--packet only prints, so it does not go with --keep, --learn, --answer, --judge or --format.",
        ),
        (judge is not None and answer is not None, "Give --answer or --judge, not both."),
        (form and json, "Give --json or --format, not both."),
    ):
        if wrong:
            context.fail(message)
    as_page = form is not None and choice("format", form, ("html",)) == "html"
    ledger = options.ledger(context)
    named = [options.path(context, path).absolute() for path in paths or ()]
    if packet:
        document = ledger.packet(named, last=last, history=history, since=options.day(since), focus=focus)
        if json:
            console.out_json({"sessions": [], "cross_session": [], "problems": [], "packet": document})
        else:
            console.out(document)
        return
    reply = None if answer is None else read_answer(context, answer)
    with console.progress() as progress:
        if evals:
            result = ledger.scan_evals(keep=keep)
        else:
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
                answer=reply,
            )
    # Imported late, since `--help` loads every command.
    from retro_ledger.views import scan as view

    console.warn(result.warnings)
    if as_page:
        sys.stdout.write(view.html(result, datetime.now(UTC)))
    elif json:
        console.out_json(view.document(result))
    elif evals:
        lines = view.numbered(result.cross_session, Path.cwd())
        console.out("\n".join(lines) or "No failing eval was found.")
    elif sys.stdout.isatty():
        console.show(view.styled(view.text(result, Path.cwd(), everything=weak, by_model=by_model)))
    else:
        console.out(view.text(result, Path.cwd(), everything=weak, by_model=by_model))
    for line in view.what_was_kept(result):
        console.note(line)


def read_answer(context: typer.Context, name: str) -> str:
    """The text of the file that `--answer` names. It is read here too, so that an error names the file."""
    from retro_ledger.scan.review import answer

    reply = console.read_stdin() if name == "-" else files.read_text(options.path(context, Path(name)))
    answer.read(reply, "stdin" if name == "-" else name)
    return reply


def metrics(
    context: typer.Context,
    paths: list[str] | None = argument(None, _SUBJECTS),
    json: options.Json = False,
) -> None:
    if not paths:
        context.fail("Name a transcript, a folder or an issue. An issue needs quotes: '#42'.")
    from retro_ledger.views import metrics as view

    result = options.ledger(context).metrics(paths)
    console.warn(result.warnings)
    if json:
        console.out_json(view.document(result))
    else:
        console.out(view.text(result, Path.cwd()))
