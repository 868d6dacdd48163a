"""What an agent runs while it works. It waits for these, so each loads only what it needs."""

from dataclasses import asdict

import typer

from retro_ledger.cli import console, options, quick
from retro_ledger.cli.options import Json, argument, flag, option
from retro_ledger.errors import InputError
from retro_ledger.model import KINDS, SEVERITIES
from retro_ledger.workspace import Workspace


def observe(
    context: typer.Context,
    text: str | None = argument("TEXT", "What happened, or - for stdin."),
    kind: str | None = option("K", f"One of: {', '.join(KINDS)}. The first is the default."),
    target: str | None = option("T", "What it is about, such as tooling, skill or doc."),
    severity: str | None = option("S", f"One of: {', '.join(SEVERITIES)}."),
    workaround: str | None = option("W", "What got you past it."),
    suggested_encoding: str | None = option("H", "What would stop it for good."),
    agent: str | None = option("A", "Whose buffer. Default: RETRO_AGENT, or the host."),
    source: str | None = option("WHO", "Who noticed: user or agent-self (the default)."),
    problem: str | None = option("KEY", "Join the problem with this key."),
    command: str | None = option("CMD", "The command that failed."),
    error: str | None = option("TEXT", "What it printed, or - for stdin. Only the telling lines are kept."),
    jsonl: bool = flag("--jsonl", "Read many entries, a JSON object a line."),
) -> None:
    if text is None and (not jsonl or console.interactive()):
        context.fail("say what happened, or give - to read it from stdin")
    given = {name: value for name, value in context.params.items() if value and name not in ("text", "jsonl")}
    quick.observe(str(context.obj), "-" if text is None else text, given, jsonl=jsonl)


def lessons(
    context: typer.Context,
    role: str | None = option("R", "Your role, such as implement or review."),
    lang: list[str] | None = option("L", "A language in use, such as py or ts. Repeat it."),
    as_json: Json = False,
) -> None:
    from retro_ledger.advice import lessons as view
    from retro_ledger.views import documents

    served = options.ledger(context).lessons(role=role, languages=lang or ())
    console.warn(f"skipped {notice}" for notice in served.skipped)
    if as_json:
        console.out_json(documents.plain(served))
    else:
        console.out(view.render(served) or "No approved lesson applies.")


def recall(
    context: typer.Context,
    text: str | None = argument(None, "An error or a question, or - to read it from stdin."),
    command: str | None = option("CMD", "The command that failed."),
    as_json: Json = False,
) -> None:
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
