"""`observe` without typer. Help, and anything unusual, is left to it."""

from pathlib import Path

from retro_ledger.cli import console
from retro_ledger.errors import InputError
from retro_ledger.workspace import Workspace

_VALUED = (
    *("kind", "target", "severity", "workaround", "suggested-encoding"),
    *("source", "problem", "command", "error", "agent"),
)


def run(folder: str, args: list[str]) -> bool:
    """Whether the command was dealt with."""
    if args[:1] != ["observe"]:
        return False
    texts, options = [], {}
    remaining = iter(args[1:])
    for arg in remaining:
        name, equals, value = arg.removeprefix("--").partition("=")
        if arg.startswith("--") and name in _VALUED:
            if not equals:
                value = next(remaining, "")
                if not value:
                    return False
            options[name.replace("-", "_")] = value
        elif arg == "-" or not arg.startswith("-") or any(map(str.isspace, arg.partition("=")[0])):
            # Text such as `--force is ignored` starts like an option, but no option has a space in its name.
            texts.append(arg)
        else:
            return False
    if len(texts) != 1:
        return False
    observe(folder, texts[0], options, jsonl=False)
    return True


def observe(folder: str, text: str, options: dict[str, str], *, jsonl: bool) -> None:
    from retro_ledger.advice.looking_up import answer
    from retro_ledger.agents import catalog
    from retro_ledger.capture import observe as capture
    from retro_ledger.model import Observation

    workspace = Workspace(Path(folder))
    agent = options.pop("agent", None)
    if console.interactive() and not catalog.calling(agent):
        options.setdefault("source", "user")
    if options.get("error") == "-":
        if text == "-":
            raise InputError("only one of TEXT and --error can be read from stdin")
        options["error"] = console.read_output()
    if text == "-":
        text = console.read_stdin()
        text = text.removesuffix("\r\n") if text.endswith("\r\n") else text.removesuffix("\n")
    if jsonl:
        observations = capture.from_json_lines(text, options)
    else:
        observations = [Observation(description=text, evidence=(), **options)]
    console.warn(capture.observe(workspace, observations, agent))
    reply = "" if jsonl else answer(workspace, observations[0])
    if reply:
        console.out(reply)
