"""`show`, `mark` and `group`."""

from typing import Annotated

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import Json, Ref, Refs, argument, flag, number, option
from retro_ledger.model import STATUSES
from retro_ledger.problems.mark import Marked
from retro_ledger.text import counted, one_line
from retro_ledger.times import parse_age
from retro_ledger.views import documents

_LISTED = 5


def show(context: typer.Context, ref: Ref, as_json: Json = False) -> None:
    shown = options.ledger(context).show(ref)
    if as_json:
        console.out_json(documents.shown(shown))
    else:
        from retro_ledger.views import show as view

        console.show(view.render(shown))


def mark(
    context: typer.Context,
    status: str | None = argument("STATUS", f"One of: {', '.join(STATUSES)}."),
    refs: Refs = None,
    resolved_by: str | None = option("TEXT", "The commit or pull request that fixed it."),
    reason: str | None = option("TEXT", "Why. It is shown if the problem comes back."),
    search: str | None = option("TEXT", "Filter: problems that have these words."),
    max_count: int | None = number("Filter: problems with at most N entries."),
    older_than: str | None = option("90d", "Filter: problems not seen for so long."),
    unnamed: bool = flag("--unnamed", "Filter: problems that `group` never named."),
    dry_run: bool = flag("--dry-run", "With filters: list them, and write nothing."),
    landed: bool = flag("--landed", "Write down where staged fixes landed. Reports find that without it."),
) -> None:
    filtered = bool(search is not None or max_count or older_than or unnamed)
    if landed == bool(status) or [bool(refs), filtered, landed].count(True) != 1:
        context.fail("give a status and at least one REF, a status and filters, or --landed alone")
    if (resolved_by and not refs) or (reason and landed) or (dry_run and not filtered):
        context.fail("--resolved-by goes with REFs, --reason with a status, and --dry-run with filters")
    ledger = options.ledger(context)
    if not status:
        marked = ledger.mark_landed()
        if marked.changed:
            report(marked, "encoded")
        else:
            console.warn(marked.warnings)
            console.note("No staged fix has landed on this branch.")
    elif refs:
        report(ledger.mark(status, *refs, resolved_by=resolved_by, reason=reason), status.lower())
    else:
        marked = ledger.mark_matching(
            status,
            search=search,
            max_count=max_count,
            older_than=parse_age(older_than) if older_than else None,
            unnamed=unnamed,
            reason=reason,
            dry_run=dry_run,
        )
        _report_matching(marked, status.lower(), dry_run=dry_run)


def group(
    context: typer.Context,
    key: Annotated[str, typer.Argument(metavar="KEY", help="A name for the problem, such as no-python.")],
    refs: Refs = None,
    title: str | None = option("TEXT", "What is wrong, in a line."),
    remedy: str | None = option("TEXT", "What to do instead. Agents get it as a hint."),
    split: bool = flag("--split", "Take just these entries out of their problem. Give no KEY."),
) -> None:
    if not (refs or split or title is not None or remedy is not None):
        context.fail("give at least one REF, or --title or --remedy for a key that is in use")
    ledger = options.ledger(context)
    if split:
        report_grouped(ledger.split(key, *refs or (), title=title, remedy=remedy))
    else:
        report_grouped(ledger.group(key, *refs or (), title=title, remedy=remedy))


def report(marked: Marked, outcome: str) -> None:
    console.warn(marked.warnings)
    already = f" {len(marked.unchanged):,} needed no change." if marked.unchanged else ""
    entries, files = counted(len(marked.changed), "entry"), counted(len(marked.files), "file")
    console.out(f"Marked {entries} {outcome} in {files}.{already}")


def report_grouped(marked: Marked) -> None:
    keys = ", ".join(one_line(problem.key or "") for problem in marked.problems)
    if marked.changed or not marked.files:
        report(marked, f"as {keys}")
    else:
        console.warn(marked.warnings)
        console.out(f"Saved in {', '.join(marked.files)}.")
    for problem in marked.problems:
        drawn = sum(not entry.problem for entry in problem.entries)
        joined = f" ({drawn:,} joined by likeness; `retro group --split` takes entries out)" if drawn else ""
        console.note(
            f"{problem.id} has {counted(problem.count, 'entry')}{joined}: {one_line(problem.title, 100)}"
        )


def _report_matching(marked: Marked, status: str, *, dry_run: bool) -> None:
    from retro_ledger.views import harvest as view

    if not marked.problems:
        console.note("No open problem matches these filters.")
        return
    console.show(view.brief(marked.problems, None if dry_run else _LISTED))
    problems = counted(len(marked.problems), "problem")
    if dry_run:
        console.warn(marked.warnings)
        console.note(f"This would mark {counted(len(marked.changed), 'entry')} of {problems} {status}.")
    else:
        report(marked, f"of {problems} {status}")
