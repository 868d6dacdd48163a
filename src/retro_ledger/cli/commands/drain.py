"""`drain`: its prompt, and what it says afterwards."""

import re
from collections.abc import Iterator

import typer

from retro_ledger import known
from retro_ledger.capture.drain import Drained
from retro_ledger.cli import console, options
from retro_ledger.cli.commands import fixes
from retro_ledger.cli.options import DryRun, Json, option
from retro_ledger.errors import ChoiceError
from retro_ledger.hosts.edits import outgrown_trial
from retro_ledger.store import layout
from retro_ledger.text import counted
from retro_ledger.views import documents
from retro_ledger.workspace import Workspace

_KEYS = {"s": "save", "t": "task", "p": "plan", "e": "encode", "d": "dismiss", "a": "all"}
_MOST_RETROS = 6


def drain(
    context: typer.Context,
    agent: str | None = option("A", "Whose buffer. Default: the calling agent's, else all."),
    action: str | None = option("NAME", "Do not ask: all, save, task, plan, encode or dismiss."),
    only: str | None = option("1,3", "Act on these entries. With save, the rest are dismissed."),
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    ledger = options.ledger(context)
    chosen = options.numbers(only) if only is not None else []
    with console.progress() as progress:
        seen = ledger.pending(agent, progress=progress)
    asking = console.interactive() and not (action or chosen or dry_run or as_json)
    console.warn(seen.warnings)
    if seen.entries and not as_json and (asking or dry_run):
        from retro_ledger.views import show as view

        console.show(view.pending(seen, evidence=dry_run), stderr=asking)
    if seen.entries and asking:
        action, chosen = _choose(len(seen.entries))
    with console.progress() as progress:
        drained = ledger.drain(
            agent, action=action, only=chosen, dry_run=dry_run, seen=seen, progress=progress
        )
    console.warn(drained.warnings[len(seen.warnings) :])
    if drained.retros:
        console.warn(outgrown_trial(Workspace(ledger.root)))
    if as_json:
        console.out_json(documents.drained(seen, drained, dry_run=dry_run))
        return
    for line in _outcome(drained, dry_run=dry_run):
        console.note(line)
    for command in drained.commands:
        console.out(command)
    for encoded in drained.encoded:
        fixes.report(ledger, encoded)


def _choose(last: int) -> tuple[str, list[int]]:
    """Ask for an action, and for the numbers up to `last` that it applies to."""
    console.note("\n" + known.load("commands")["menus"]["drain"])
    while answer := console.ask(f"[{'/'.join(_KEYS)}]: ").lower():
        if answer in ("q", "quit"):
            raise SystemExit
        key = re.split(r"[^a-z]", answer)[0]
        action, typed = _KEYS.get(key, key), answer[len(key) :].strip()
        if action not in _KEYS.values():
            console.note(f"type one of {', '.join(_KEYS)}, perhaps with numbers: s 1,3")
            continue
        if action == "save" and not typed:
            typed = console.ask("Which entries to save? [1,2,3 or a]: ").lower()
            if not typed:
                continue
        if typed in ("a", "all"):
            return action, list(range(1, last + 1))
        try:
            return action, options.numbers(typed, last) if typed else []
        except ChoiceError as error:
            console.note(str(error))
    return "all", []


def _outcome(done: Drained, *, dry_run: bool) -> Iterator[str]:
    if len(done.retros) > _MOST_RETROS:
        entries = counted(sum(len(retro.entries) for retro in done.retros), "entry")
        days = sorted(retro.day for retro in done.retros)
        yield (
            f"{'Would save' if dry_run else 'Saved'} {entries} as {len(days):,} retros in {layout.RETROS}, "
            f"one a session, from {days[0]} to {days[-1]}."
        )
    else:
        for retro in done.retros:
            entries = counted(len(retro.entries), "entry")
            if dry_run:
                yield f"Would save {entries} of {retro.agent}."
            else:
                yield f"Saved {entries} to {retro.path}"
    if done.dismissed:
        yield f"{'Would dismiss' if dry_run else 'Dismissed'} {counted(done.dismissed, 'entry')}."
    if done.malformed:
        yield f"{'Would skip' if dry_run else 'Skipped'} {counted(done.malformed, 'malformed entry')}."
    if done.set_aside and not dry_run:
        yield f"Their text is kept in {', '.join(done.set_aside)}"
    if done.left:
        yield f"{counted(done.left, 'entry')} left in the buffer; `retro drain --action all` saves them."
