"""Assemble the commands that `known/commands.toml` lists, and lay out their help."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from retro_ledger import known
from retro_ledger.cli import console


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        groups = known.load("commands")["groups"]
        rest = [name for name in self.commands if not any(name in names for names in groups.values())]
        width = max(map(len, self.commands))
        for heading, names in {**groups, "The rest": rest}.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(formatter.width - width - 4))
                for name in names
                if name in self.commands
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


def assembled(wanted: str = "") -> typer.Typer:
    """Only the wanted command if there is such a one, since building them all slows every start."""
    app = typer.Typer(
        cls=_GroupedCommands,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(retro)
    commands = known.load("commands")["commands"]
    for name in [wanted] if wanted in commands else commands:
        module, _, function = commands[name]["function"].partition(":")
        examples = commands[name].get("examples")
        # The `\b` keeps typer from joining the lines.
        epilog = "\n  ".join(["\b\nFor example:", *examples]) if examples else ""
        app.command(name, epilog=epilog)(getattr(import_module(f"retro_ledger.cli.{module}"), function))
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
