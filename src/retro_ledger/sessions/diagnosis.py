"""Why a call in a transcript failed."""

import re

from retro_ledger.agents.run import Call
from retro_ledger.failures import lines, programs, shell
from retro_ledger.failures.causes import Cause, causes, main_command
from retro_ledger.failures.hidden import hidden_causes


def command_of(call: Call) -> str:
    """A shell call's command, or else the tool and what it was given, as in `Read: src/app.py`."""
    if call.kind == "shell":
        return call.text
    tool = call.kind.title() if call.kind in ("read", "edit") else call.tool.replace(" ", "-")
    return f"{tool}: {call.text}"


def causes_of(call: Call) -> tuple[Cause, ...]:
    """Why a call failed, the likeliest cause first. Empty when it did not fail.

    The exit code alone can mislead in both directions.
    """
    if call.outcome not in ("failed", "blocked"):
        unseen = call.kind == "shell" and call.output and call.outcome in ("ok", "pending")
        found = hidden_causes(call.text, call.output) if unseen else None
        return () if found is None else found or _unexplained(call)
    found = causes(command_of(call), call.output)
    if call.outcome == "blocked" and not (found and found[0].title):
        return (_blocked(call),)
    return found or _unexplained(call)


def _blocked(call: Call) -> Cause:
    command = main_command(shell.commands(call.text)) if call.kind == "shell" else None
    name = command.name if command else call.tool
    line = lines.bare(call.output.partition("\n")[0])
    if "hook" in line.lower():
        # A hook gives its own reason, which is the same whatever the command.
        reason = re.split(r"\]: |hook error: ", line)[-1]
        title = f"A hook blocks `{name}`: {reason}"
        return Cause(f"blocked {lines.signature(reason)}", line, "standing", title, command=command)
    title = f"A permission rule blocks `{name}`"
    return Cause(f"blocked {name}", line, "standing", title, command=command)


def _unexplained(call: Call) -> tuple[Cause, ...]:
    commands = shell.commands(call.text) if call.kind == "shell" else ()
    command = main_command(commands)
    answered_no = commands and commands[-1].name in programs.QUESTIONS and not (command and command.checks)
    if answered_no:
        return ()
    return (Cause(f"failed {command.name if command else call.tool}", "", "work", command=command),)
