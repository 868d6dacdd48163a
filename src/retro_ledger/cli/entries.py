"""`show`, `mark`, `group` and `check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import Json
from retro_ledger.model import STATUSES
from retro_ledger.text import counted, one_line

if TYPE_CHECKING:
    from retro_ledger.problems.mark import Marked


def show(
    context: typer.Context,
    ref: Annotated[str, typer.Argument(metavar="REF", help="An entry or a problem.")],
    as_json: Json = False,
) -> None:
    """Print an entry, or a problem with its entries."""
    from retro_ledger.views import documents
    from retro_ledger.views import show as view

    shown = options.ledger(context).show(ref)
    if as_json:
        console.out_json(documents.shown(shown))
    else:
        console.show(view.render(shown))


def mark(
    context: typer.Context,
    status: Annotated[
        str | None, typer.Argument(metavar="STATUS", help=f"One of: {', '.join(STATUSES)}.")
    ] = None,
    refs: Annotated[list[str] | None, typer.Argument(metavar="REF", help="Entries or problems.")] = None,
    resolved_by: Annotated[
        str | None, options.text("TEXT", "The commit or pull request that fixed it.")
    ] = None,
    landed: Annotated[
        bool, options.flag("--landed", "Find where staged fixes landed, and mark them encoded.")
    ] = False,
) -> None:
    """Change the status of entries, in place."""
    if landed == bool(status) or (status and not refs) or (landed and resolved_by):
        context.fail("give a status and at least one REF, or --landed alone")
    ledger = options.ledger(context)
    if status:
        report(ledger.mark(status, *refs or (), resolved_by=resolved_by), status.lower())
    elif (marked := ledger.mark_landed()).changed:
        report(marked, "encoded")
    else:
        console.warn(marked.warnings)
        console.note("No staged fix has landed on this branch.")


def group(
    context: typer.Context,
    key: Annotated[str, typer.Argument(metavar="KEY", help="A name for the problem, such as no-python.")],
    refs: Annotated[list[str], typer.Argument(metavar="REF", help="Entries or problems.")],
) -> None:
    """Overrule the grouping: one key is one problem.

    A key attracts the entries that match it, so to split a problem, give each part a key.
    """
    report(options.ledger(context).group(key, *refs), f"as {key}")


def report(marked: "Marked", outcome: str) -> None:
    console.warn(marked.warnings)
    already = f" {len(marked.unchanged):,} needed no change." if marked.unchanged else ""
    entries, files = counted(len(marked.changed), "entry"), counted(len(marked.files), "file")
    console.out(f"Marked {entries} {outcome} in {files}.{already}")


def check(
    context: typer.Context,
    strict: Annotated[bool, options.flag("--strict", "Also fail on each departure from schema 1.0.")] = False,
    as_json: Json = False,
) -> None:
    """Fail on unreadable files and duplicate ids."""
    from retro_ledger.views import documents

    checked = options.ledger(context).check(strict=strict)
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
