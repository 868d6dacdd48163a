"""`import`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import DryRun
from retro_ledger.iterables import grouped
from retro_ledger.store import layout
from retro_ledger.text import counted, one_line

if TYPE_CHECKING:
    from retro_ledger.importing.importer import Imported, ImportedLog

NO_LOGS = (
    "Found no log to import. Looked for PAPERCUTS.md, .papercuts.jsonl, .learnings/, napkin.md, "
    ".mulch/expertise/ and .agents/friction-log/. Name any other file: retro import PATH"
)
#: More files of one tool than this are summed up in one line.
MOST_FILES = 6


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

    done = options.ledger(context).import_logs(paths or (), dry_run=dry_run)
    console.warn(done.warnings)
    for line in _report(done, dry_run=dry_run):
        console.out(line)
    for refused in done.refused:
        console.note(f"error: {refused}. Nothing was imported from this file.")
    if done.refused:
        raise typer.Exit(1)
    if not done.logs:
        console.note(NO_LOGS)


def _report(done: "Imported", *, dry_run: bool) -> Iterator[str]:
    for tool, logs in grouped(done.logs, lambda log: log.tool).items():
        if len(logs) > MOST_FILES:
            yield f"{len(logs):,} files of {tool}: {_counts(logs)}"
        else:
            yield from (f"{one_line(log.path)}: {_counts([log])}" for log in logs)
    if not done.retros:
        yield from ["Nothing new to import."] if done.logs else []
        return
    entries = counted(sum(log.new for log in done.logs), "entry")
    first, last = min(retro.day for retro in done.retros), max(retro.day for retro in done.retros)
    period = f"of {first}" if first == last else f"from {first} to {last}"
    yield (
        f"{'Would import' if dry_run else 'Imported'} {entries} {period} "
        f"as {counted(len(done.retros), 'retro')} in {layout.RETROS}."
    )
    if not dry_run:
        yield "Next: `retro harvest` groups them into problems."


def _counts(logs: list["ImportedLog"]) -> str:
    entries, new = sum(log.entries for log in logs), sum(log.new for log in logs)
    details = {
        "resolved": sum(log.resolved for log in logs),
        "imported before": entries - new,
        "closed since": sum(log.closed for log in logs),
    }
    said = ", ".join(f"{count:,} {what}" for what, count in details.items() if count)
    return counted(entries, "entry") + (f" ({said})" if said else "")
