"""`init`, `import` and `check`: set a ledger up, fill it from other tools, and keep it readable."""

from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.wiring.marked import is_untouched
from retro_ledger.cli import console, options
from retro_ledger.cli.options import DryRun, Json, argument, flag, option
from retro_ledger.hosts.edits import FileChange
from retro_ledger.iterables import grouped
from retro_ledger.ledger import Ledger
from retro_ledger.redact import redact
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.text import counted, one_line
from retro_ledger.views import documents
from retro_ledger.workspace import Workspace

# `init` and `check` have no need to load the readers of other tools' logs.
if TYPE_CHECKING:
    from retro_ledger.importing.importer import Imported, ImportedLog

_AGENTS = ", ".join(sorted(AGENTS))
_NO_LOGS = (
    "Found no log to import. Looked for PAPERCUTS.md, .papercuts.jsonl, .learnings/, napkin.md, "
    ".mulch/expertise/ and .agents/friction-log/. Name any other file: retro import PATH"
)
#: More files of one tool than this are summed up in one line.
_MOST_FILES = 6


def init(
    context: typer.Context,
    agent: list[str] | None = option("NAME", f"Wire in one of {_AGENTS}. Repeat it."),
    remove: bool = flag("--remove", "Take out the named agents, or else all."),
    local: bool = flag("--local", "Change no tracked file, and hide new ones from git."),
    mcp: bool = flag("--mcp", "Also register `retro mcp` with the agents."),
    dry_run: DryRun = False,
) -> None:
    names = [name for typed in agent or () for name in typed.split(",")]
    start = options.path(context, Path()).resolve()
    done = options.ledger(context).init(*names, remove=remove, dry_run=dry_run, local=local, mcp=mcp)
    root = Workspace(start, outward=False).root
    if done.changes and root != start:
        console.note(f"In {root}. For a ledger of this folder's own, make docs/harness here first.")
    for change in done.changes:
        for line in _change_lines(change, dry_run=dry_run, diff=bool(names or remove or dry_run)):
            console.out(line)
    if not done.changes and (names or remove):
        console.note("Nothing to change.")
    for note in done.notes:
        console.note(note)


def import_logs(
    context: typer.Context,
    paths: list[Path] | None = argument(
        "[PATH]...", "Logs, or folders that hold them. Default: this project's."
    ),
    dry_run: DryRun = False,
) -> None:
    done = options.ledger(context).import_logs(paths or (), dry_run=dry_run)
    console.warn(done.warnings)
    for line in _import_lines(done, dry_run=dry_run):
        console.out(line)
    for refused in done.refused:
        console.note(f"error: {refused}. Nothing was imported from this file.")
    if done.refused:
        raise typer.Exit(1)
    if not done.logs:
        console.note(_NO_LOGS)


def _import_lines(done: "Imported", *, dry_run: bool) -> Iterator[str]:
    for tool, logs in grouped(done.logs, lambda log: log.tool).items():
        if len(logs) > _MOST_FILES:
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
    listed = ", ".join(f"{count:,} {what}" for what, count in details.items() if count)
    return counted(entries, "entry") + (f" ({listed})" if listed else "")


def _change_lines(change: FileChange, *, dry_run: bool, diff: bool) -> Iterator[str]:
    """A line for the file and, with `diff`, the edit to one that a person wrote."""
    verb = "change"
    if change.before is None:
        verb = "create"
    elif change.after is None:
        verb = "delete"
    yield f"would {verb} {change.path}" if dry_run else f"{verb}d {change.path}"
    if diff and verb == "change" and not is_untouched(change.before or "") and ".git/" not in change.path:
        before, after = (files.plain(text or "").splitlines() for text in (change.before, change.after))
        # No context: a neighbouring line of a settings file may hold a secret.
        edits = list(unified_diff(before, after, n=0, lineterm=""))[2:]
        yield from (f"  {redact(line)}" for line in edits if not line.startswith("@@"))


def check(
    context: typer.Context,
    strict: bool = flag("--strict", "Also fail on each departure from schema 1.0."),
    as_json: Json = False,
) -> None:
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
