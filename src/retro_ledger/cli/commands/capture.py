"""`observe` and `drain`."""

from typing import Annotated

import typer

from retro_ledger.cli import console, menu, options, quick
from retro_ledger.cli.commands import fixes
from retro_ledger.cli.options import DryRun, Json
from retro_ledger.model import KINDS, SEVERITIES
from retro_ledger.workspace import Workspace

_KEYS = {"s": "save", "t": "task", "p": "plan", "e": "encode", "d": "dismiss", "a": "all"}


def observe(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="What happened, or - for stdin.")] = None,
    kind: Annotated[
        str | None, options.text("K", f"One of: {', '.join(KINDS)}. The first is the default.")
    ] = None,
    target: Annotated[
        str | None, options.text("T", "What it is about, such as tooling, skill or doc.")
    ] = None,
    severity: Annotated[str | None, options.text("S", f"One of: {', '.join(SEVERITIES)}.")] = None,
    workaround: Annotated[str | None, options.text("W", "What got you past it.")] = None,
    suggested_encoding: Annotated[str | None, options.text("H", "What would stop it for good.")] = None,
    agent: Annotated[
        str | None, options.text("A", "Whose buffer. Default: RETRO_AGENT, or the host.")
    ] = None,
    source: Annotated[
        str | None, options.text("WHO", "Who noticed: user or agent-self (the default).")
    ] = None,
    problem: Annotated[str | None, options.text("KEY", "Join the problem with this key.")] = None,
    command: Annotated[str | None, options.text("CMD", "The command that failed.")] = None,
    error: Annotated[
        str | None, options.text("TEXT", "What it printed, or - for stdin. Only the telling lines are kept.")
    ] = None,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Read many entries, a JSON object a line.")] = False,
) -> None:
    """Note friction in the agent's buffer.

    Silent on success, unless the ledger knows the problem. Then it says what worked before.
    """
    if text is None and (not jsonl or console.interactive()):
        context.fail("say what happened, or give - to read it from stdin")
    given = {name: value for name, value in context.params.items() if value and name not in ("text", "jsonl")}
    quick.observe(str(context.obj), "-" if text is None else text, given, jsonl=jsonl)


def drain(
    context: typer.Context,
    agent: Annotated[
        str | None, options.text("A", "Whose buffer. Default: the calling agent's, else all.")
    ] = None,
    action: Annotated[
        str | None, options.text("NAME", "Do not ask: all, save, task, plan, encode or dismiss.")
    ] = None,
    only: Annotated[
        str | None, options.text("1,3", "Act on these entries. With save, the rest are dismissed.")
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Save buffered entries as retros, one a session.

    At a terminal it asks once. Elsewhere it saves every observed entry, and leaves scan findings
    in the buffer unless --action is given. --dry-run lists the entries with their numbers and evidence.
    """
    from retro_ledger.hosts.excludes import outgrown_trial
    from retro_ledger.views import documents
    from retro_ledger.views import drain as view

    ledger = options.ledger(context)
    chosen = menu.numbers(only) if only is not None else []
    with console.progress() as progress:
        seen = ledger.pending(agent, progress=progress)
    asking = console.interactive() and not (action or chosen or dry_run or as_json)
    console.warn(seen.warnings)
    if seen.entries and not as_json and (asking or dry_run):
        console.show(view.listing(seen, evidence=dry_run), stderr=asking)
    if seen.entries and asking:
        console.note(view.MENU)
        action, chosen = menu.choose(
            _KEYS, len(seen.entries), which={"save": "Which entries to save? [1,2,3 or a]: "}
        )
        action = action or "all"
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
    for line in view.outcome(drained, dry_run=dry_run):
        console.note(line)
    for command in drained.commands:
        console.out(command)
    for encoded in drained.encoded:
        fixes.report(ledger, encoded)
