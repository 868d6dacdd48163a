"""`harvest`: the view, its reports, and pruning."""

import sys
from pathlib import Path
from typing import Any

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import Json, Yes, flag, number, option
from retro_ledger.errors import RetroError
from retro_ledger.fixes.value import Value
from retro_ledger.ledger import Ledger
from retro_ledger.model import choice
from retro_ledger.problems.harvest import Harvest
from retro_ledger.problems.mark import SHALLOW
from retro_ledger.text import counted, one_line
from retro_ledger.times import parse_age
from retro_ledger.views import documents


def harvest(
    context: typer.Context,
    plan: str | None = option("P", "Only retros of this plan."),
    agent: str | None = option("A", "Only retros of this agent."),
    since: str | None = option("DATE", "Only retros from this day on, as 2026-05-18 or 7d."),
    kind: str | None = option("K", "Only entries of this kind."),
    search: str | None = option("TEXT", "Only problems that have these words."),
    min_count: int | None = number("Only problems with at least N entries."),
    top: int | None = number("How many problems. Default: 10."),
    every: bool = flag("--all", "Every problem, one-offs included."),
    group_by: str = option("problem|target", "Rank problems, or kinds and targets.", default="problem"),
    strict: bool = flag("--strict", "Skip any retro that breaks schema 1.0."),
    repo: list[Path] | None = option("DIR", "Rank across these repositories. Repeat it."),
    as_json: Json = False,
    form: str | None = option("markdown|html|jsonl", "Print a report.", "--format"),
    fail_on: str | None = option("regressed", "Exit 1 if a fixed problem has come back."),
    prune: bool = flag("--prune", "List old retros to delete."),
    older_than: str | None = option("90d", "With --prune: how old, in days or weeks."),
    apply: bool = flag("--apply", "With --prune: delete them."),
    force: bool = flag("--force", "With --prune: even those git cannot bring back."),
    yes: Yes = False,
) -> None:
    for wrong, message in (
        (top and every, "give --top or --all, not both"),
        (as_json and form, "give --json or --format, not both"),
        (prune != bool(older_than), "--prune and --older-than go together"),
        ((apply or force) and not prune, "--apply and --force are for --prune"),
        (
            prune and (since or kind or search or min_count or repo or as_json or form or fail_on),
            "of the filters and formats, --prune goes only with --plan and --agent",
        ),
    ):
        if wrong:
            context.fail(message)
    ledger = options.ledger(context)
    if older_than:
        _prune(ledger, older_than, {"plan": plan, "agent": agent, "force": force}, apply=apply, yes=yes)
        return
    by_target = choice("grouping", group_by, ("problem", "target")) == "target"
    form = form and choice("format", form, ("markdown", "html", "jsonl"))
    gate = fail_on is not None and choice("condition", fail_on, ("regressed",))
    whole = every or form == "jsonl" or (form == "html" and not top)
    top = None if whole else top or 10
    filters: dict[str, Any] = {"plan": plan, "agent": agent, "since": options.day(since), "kind": kind}
    filters |= {"search": search, "min_count": min_count, "strict": strict, "repos": repo or ()}
    with console.progress() as progress:
        with_fixes = gate or form in ("markdown", "html")
        value = ledger.value(**filters, top=top, progress=progress) if with_fixes else None
        found = value.harvest if value else ledger.harvest(**filters, top=top, progress=progress)
    _warn(found, value)
    if as_json or form:
        _print_report(found, value, form)
    else:
        from retro_ledger.views import harvest as view

        console.show(view.render(found, top, by_target=by_target))
        acting = console.interactive() and sys.stdout.isatty() and not (repo or gate)
        if acting and (found.clusters if by_target else found.problems):
            from retro_ledger.cli.commands.triage import Menu

            Menu(ledger, filters, top, by_target=by_target).run(found)
    if gate and value:
        _fail_on_regression(value)


def _warn(found: Harvest, value: Value | None) -> None:
    console.warn(f"skipped {notice}" for notice in found.skipped)
    console.warn([*found.warnings, *(value.warnings if value else ())])
    if found.buffered:
        waiting = counted(found.buffered, "undrained entry")
        console.note(f"The buffer has {waiting}; `retro drain` brings that in.")


def _fail_on_regression(value: Value) -> None:
    regressed = [it for it in value.harvest.problems if it.state == "regressed" and not it.decision]
    if regressed:
        lines = (f"  {problem.id}  {one_line(problem.title, 100)}" for problem in regressed)
        raise RetroError("\n".join(["a fixed problem has come back:", *lines]))
    if SHALLOW in value.warnings:
        raise RetroError("--fail-on cannot rule out a regression without the whole history")


def _print_report(found: Harvest, value: Value | None, form: str | None) -> None:
    """With no `form`, the JSON document."""
    if value and form == "html":
        from retro_ledger.views.page import harvest as page

        sys.stdout.write(page.render(value))
    elif value and form == "markdown":
        from retro_ledger.views import markdown

        sys.stdout.write(markdown.render(value))
    elif form:
        for row in documents.rows(found):
            console.out_json(row, compact=True)
    else:
        console.out_json(documents.harvest(found))


def _prune(ledger: Ledger, typed: str, asked: dict[str, Any], *, apply: bool, yes: bool) -> None:
    planned = ledger.prune(parse_age(typed), **asked)
    for path in planned.retros:
        console.out(path)
    going = f"{counted(len(planned.retros), 'retro')} with {counted(planned.open_entries, 'open entry')}"
    console.note(f"{going} would go.")
    if planned.uncommitted:
        console.note("These stay because git could not bring them back; commit them, or add --force:")
        console.note("\n".join(f"  {path}" for path in planned.uncommitted))
    if not apply:
        console.note("This is a dry run. Add --apply to delete, best on a clean work tree.")
    elif planned.retros:
        console.require_consent("Delete them?", yes=yes)
        deleted = ledger.prune(parse_age(typed), **asked, apply=True)
        console.note(f"Deleted {counted(len(deleted.retros), 'retro')}.")
