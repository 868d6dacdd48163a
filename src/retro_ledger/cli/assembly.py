"""Assemble the commands."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from retro_ledger.cli import console, help

#: Each command's module and function.
_COMMANDS = {
    "init": "commands.init:init",
    "scan": "commands.scan:scan",
    "fix": "commands.fixes:fix",
    "observe": "commands.capture:observe",
    "recall": "commands.recall:recall",
    "drain": "commands.capture:drain",
    "import": "commands.importing:import_logs",
    "harvest": "commands.harvest:harvest",
    "show": "commands.entries:show",
    "mark": "commands.entries:mark",
    "group": "commands.entries:group",
    "encode": "commands.fixes:encode",
    "verify": "commands.fixes:verify",
    "propose": "commands.fixes:propose",
    "value": "commands.fixes:value",
    "metrics": "commands.scan:metrics",
    "lessons": "commands.lessons:lessons",
    "check": "commands.check:check",
    "hook": "hook:hook",
    "mcp": "commands.mcp:mcp",
}


def assembled(wanted: str = "") -> typer.Typer:
    """Only the wanted command if there is such a one, since building them all slows every start."""
    app = typer.Typer(
        cls=help.GroupedCommands,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(retro)
    for name in [wanted] if wanted in _COMMANDS else _COMMANDS:
        module, _, function = _COMMANDS[name].partition(":")
        command = getattr(import_module(f"retro_ledger.cli.{module}"), function)
        app.command(name, epilog=help.epilog(name))(command)
    return app


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.out(f"retro {version('retro-ledger')}")
        raise typer.Exit


def retro(
    context: typer.Context,
    folder: Annotated[Path, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")] = Path(),
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A git-native retro ledger for teams that work with coding agents.

    \b
    Start here:  retro scan --history, retro fix --apply, commit, retro value
    Every day:   agents observe, drain saves, harvest ranks, encode fixes

    A REF is an entry (a8f3c2d1:DL-001) or a problem (P-3fa9c1).
    """
    context.obj = folder
