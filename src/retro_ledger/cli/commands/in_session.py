"""What an agent runs while it works. It waits for these, so each loads only what it needs."""

from dataclasses import asdict
from typing import Annotated

import typer

from retro_ledger.cli import console, options, quick
from retro_ledger.cli.options import Json
from retro_ledger.errors import InputError
from retro_ledger.model import KINDS, SEVERITIES
from retro_ledger.workspace import Workspace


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


def lessons(
    context: typer.Context,
    role: Annotated[str | None, options.text("R", "Your role, such as implement or review.")] = None,
    lang: Annotated[
        list[str] | None, options.text("L", "A language in use, such as py or ts. Repeat it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the approved lessons that apply, fenced as data."""
    from retro_ledger.views import documents, lessons as view

    served = options.ledger(context).lessons(role=role, languages=lang or ())
    console.warn(f"skipped {notice}" for notice in served.skipped)
    if as_json:
        console.out_json(documents.plain(served))
    else:
        console.out(view.render(served) or "No approved lesson applies.")


def recall(
    context: typer.Context,
    text: Annotated[
        str | None,
        typer.Argument(help="An error or a question, or - to read it from stdin.", show_default=False),
    ] = None,
    command: Annotated[str | None, options.text("CMD", "The command that failed.")] = None,
    as_json: Json = False,
) -> None:
    """Look up an error or a question, and print what worked before.

    Prints nothing when unsure, and exits 0 either way. With --command alone, gives the remedies of the
    problems that this very command has had.
    """
    from retro_ledger.advice.looking_up import look_up, render

    if text is None and command is None:
        raise InputError("give an error or a question, as in `retro recall 'rg: command not found'`")
    asked = console.read_output() if text == "-" else text or ""
    hints, warnings = look_up(Workspace(options.ledger(context).root), asked, command or "")
    console.warn(warnings)
    if as_json:
        console.out_json({"hints": list(map(asdict, hints))})
    elif hints:
        console.out(render(hints))
    elif console.interactive():
        console.note("No remedy is on record for that.")
