"""`harvest`: the view, its menu, and pruning."""

import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retro_ledger.cli import console, entries, fixes, menu, options
from retro_ledger.cli.options import Json, Yes
from retro_ledger.errors import ChoiceError
from retro_ledger.ledger import Ledger
from retro_ledger.model import choice
from retro_ledger.text import counted
from retro_ledger.times import parse_time

if TYPE_CHECKING:
    from retro_ledger.problems.harvest import Harvest

_KEYS = {
    "t": "task",
    "p": "plan",
    "e": "encode",
    "d": "dismiss",
    "r": "resolved",
    "w": "wontfix",
    "s": "stale",
}
_MENU = """
[t]ask  [p]lan  [e]ncode  [d]ismiss  [r]esolved  [w]ontfix  [s]tale
A key and numbers, as in e 1. Enter leaves."""


def harvest(
    context: typer.Context,
    plan: Annotated[str | None, options.text("P", "Only retros of this plan.")] = None,
    agent: Annotated[str | None, options.text("A", "Only retros of this agent.")] = None,
    since: Annotated[str | None, options.text("DATE", "Only retros from this day on, as 2026-05-18.")] = None,
    kind: Annotated[str | None, options.text("K", "Only entries of this kind.")] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many problems. Default: 10.")
    ] = None,
    every: Annotated[bool, options.flag("--all", "Every problem, one-offs included.")] = False,
    group_by: Annotated[
        str, options.text("problem|target", "Rank problems, or kinds and targets.")
    ] = "problem",
    strict: Annotated[bool, options.flag("--strict", "Skip any retro that breaks schema 1.0.")] = False,
    repo: Annotated[
        list[Path] | None, options.text("DIR", "Rank across these repositories. Repeat it.")
    ] = None,
    as_json: Json = False,
    form: Annotated[
        str | None, typer.Option("--format", metavar="markdown|html|jsonl", help="Print a report.")
    ] = None,
    prune: Annotated[bool, options.flag("--prune", "List old retros to delete.")] = False,
    older_than: Annotated[str | None, options.text("90d", "With --prune: how old, in days or weeks.")] = None,
    apply: Annotated[bool, options.flag("--apply", "With --prune: delete them.")] = False,
    force: Annotated[
        bool, options.flag("--force", "With --prune: even those git cannot bring back.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Rank the problems that keep coming back. Viewing writes nothing."""
    for wrong, message in (
        (top and every, "give --top or --all, not both"),
        (as_json and form, "give --json or --format, not both"),
        (prune != bool(older_than), "--prune and --older-than go together"),
        ((apply or force) and not prune, "--apply and --force are for --prune"),
        (
            prune and (since or kind or repo or as_json or form),
            "--prune does not go with --since, --kind, --repo, --json or --format",
        ),
    ):
        if wrong:
            context.fail(message)
    ledger = options.ledger(context)
    if older_than:
        _prune(ledger, older_than, {"plan": plan, "agent": agent, "force": force}, apply=apply, yes=yes)
        return
    by_target = choice("grouping", group_by, ("problem", "target")) == "target"
    form = "json" if as_json else form and choice("format", form, ("markdown", "html", "jsonl"))
    whole = every or form == "jsonl" or (form == "html" and not top)
    asked: dict[str, Any] = {
        "plan": plan,
        "agent": agent,
        "since": _day(since),
        "kind": kind,
        "strict": strict,
    }
    asked |= {"repos": repo or (), "top": None if whole else top or 10}
    with console.progress() as progress:
        value = ledger.value(**asked, progress=progress) if form in ("markdown", "html") else None
        found = value.harvest if value else ledger.harvest(**asked, progress=progress)
    console.warn(f"skipped {notice}" for notice in found.skipped)
    console.warn([*found.warnings, *(value.warnings if value else ())])
    if found.buffered:
        console.note(
            f"The buffer has {counted(found.buffered, 'undrained entry')}; `retro drain` brings that in."
        )
    if value:
        from retro_ledger.views import markdown
        from retro_ledger.views.page import html

        sys.stdout.write((html if form == "html" else markdown).render(value))
    elif form:
        _print_data(found, lines=form == "jsonl")
    elif not found.retros and (plan or agent or since or kind):
        console.out("No retro matches these filters.")
    else:
        _view(ledger, found, asked["top"], by_target=by_target, acting=not repo)


def _day(typed: str | None) -> date | None:
    time = parse_time(typed) if typed else None
    if typed and not time:
        raise ChoiceError(f"{typed!r} is not a date that reads one way only; write it as 2026-05-18")
    return time.date() if time else None


def _print_data(found: "Harvest", *, lines: bool) -> None:
    from retro_ledger.views import documents

    if not lines:
        console.out_json(documents.harvest(found))
        return
    for row in documents.rows(found):
        console.out_json(row, compact=True)


def _view(ledger: Ledger, found: "Harvest", top: int | None, *, by_target: bool, acting: bool) -> None:
    from retro_ledger.views import harvest as view

    console.show(view.render(found, top, by_target=by_target))
    rows = found.clusters[:top] if by_target else found.problems
    if not (rows and acting and console.interactive() and sys.stdout.isatty()):
        return
    console.note(_MENU)
    action, chosen = menu.choose(
        _KEYS, len(rows), which=dict.fromkeys(_KEYS.values(), "Which ones? [1,2,3]: ")
    )
    # Under a filter a row is only part of a problem, and only what was shown may be marked.
    picked = [[f"{entry.retro_id}:{entry.id}" for entry in rows[number - 1].entries] for number in chosen]
    if action in ("task", "plan"):
        console.out("\n".join(ledger.follow_up(action, *(refs[0] for refs in picked))))
    elif action == "encode":
        for number, refs in zip(chosen, picked, strict=True):
            fixes.report(
                ledger, fixes.asking(ledger, refs[0] if by_target else found.problems[number - 1].id)
            )
    elif action:
        status = {"dismiss": "dismissed", "resolved": "encoded"}.get(action, action)
        resolved_by = (
            console.ask("resolved_by (a commit or pull request): ") if action == "resolved" else None
        )
        marked = ledger.mark(
            status, *(ref for refs in picked for ref in refs), resolved_by=resolved_by or None
        )
        entries.report(marked, status)


def _prune(ledger: Ledger, typed: str, asked: dict[str, Any], *, apply: bool, yes: bool) -> None:
    from retro_ledger.problems.prune import parse_age

    planned = ledger.prune(parse_age(typed), **asked)
    for path in planned.retros:
        console.out(path)
    going = f"{counted(len(planned.retros), 'retro')} with {counted(planned.open_entries, 'open entry')}"
    console.note(f"{going} would go.")
    if planned.uncommitted:
        console.note(
            "\n".join(
                [
                    "These stay because git could not bring them back; commit them, or add --force:",
                    *(f"  {path}" for path in planned.uncommitted),
                ]
            )
        )
    if not apply:
        console.note("This is a dry run. Add --apply to delete, best on a clean work tree.")
    elif planned.retros:
        console.require_consent("Delete them?", yes=yes)
        console.note(
            f"Deleted {counted(len(ledger.prune(parse_age(typed), **asked, apply=True).retros), 'retro')}."
        )
