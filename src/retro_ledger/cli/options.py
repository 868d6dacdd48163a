"""The commands that `known/commands.toml` lists, assembled for typer, and the options that they share."""

import re
from datetime import UTC, date, datetime
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from retro_ledger import known, settings
from retro_ledger.cli import console
from retro_ledger.errors import ChoiceError
from retro_ledger.ledger import Ledger
from retro_ledger.store import layout
from retro_ledger.times import parse_age, parse_time

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Agree without being asked.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and write nothing.")]
Ref = Annotated[str, typer.Argument(metavar="REF", help="An entry or a problem.")]
Refs = Annotated[list[str] | None, typer.Argument(metavar="REF", help="Entries or problems.")]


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
        register = app.command(name, help=commands[name]["help"], epilog=epilog)
        register(getattr(import_module(f"retro_ledger.cli.{module}"), function))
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


def option(metavar: str, help: str, *names: str, default: str | None = None) -> Any:
    """An option that takes a value."""
    return typer.Option(default, *names, metavar=metavar, help=help, show_default=False)


def number(help: str, default: int | None = None) -> Any:
    return typer.Option(default, metavar="N", min=1, help=help)


def argument(metavar: str | None, help: str) -> Any:
    """One that may be left out."""
    return typer.Argument(None, metavar=metavar, help=help, show_default=False)


def flag(name: str, help: str) -> Any:
    return typer.Option(False, name, help=help)


def ledger(context: typer.Context) -> Ledger:
    """The ledger at the folder that `-C` names. Settings that are passed over are warned of."""
    found = Ledger(context.obj)
    if not (found.root / layout.SENTINEL).exists():
        console.warn(settings.read(found.root).unknown_keys)
    return found


def day(typed: str | None) -> date | None:
    """A date, or an age such as `7d` or `2w`."""
    if typed and re.fullmatch(r"\d{1,4}[dw]", typed):
        return datetime.now(UTC).date() - parse_age(typed)
    time = parse_time(typed) if typed else None
    if typed and not time:
        raise ChoiceError(f"{typed!r} is not a date that reads one way only; write it as 2026-05-18")
    return time.date() if time else None


def path(context: typer.Context, given: Path) -> Path:
    """A path from the command line. As in git, a relative one starts at `-C`."""
    return Path(context.obj, given)


def numbers(typed: str, last: int = 999_999) -> list[int]:
    """`1,3`, `1 3` or `2-4` as numbers, each between 1 and `last`."""
    found: dict[int, None] = {}
    for part in re.split(r"[,\s]+", typed.strip(", \t")):
        span = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", part)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= last:
            limit = f" from 1 to {last}" if last < 999_999 else ""
            raise ChoiceError(f"{part!r} is not a number{limit}; give numbers such as 1,3")
        found |= dict.fromkeys(range(int(span[1]), int(span[2] or span[1]) + 1))
    return list(found)
