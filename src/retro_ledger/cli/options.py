"""What several commands share."""

import re
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

import typer

from retro_ledger.cli import console
from retro_ledger.errors import ChoiceError
from retro_ledger.ledger import Ledger
from retro_ledger.store import layout
from retro_ledger.times import parse_age, parse_time

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Agree without being asked.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and write nothing.")]


def text(metavar: str, help: str) -> object:
    """An option that takes a value."""
    return typer.Option(metavar=metavar, help=help, show_default=False)


def flag(name: str, help: str) -> object:
    return typer.Option(name, help=help)


def ledger(context: typer.Context) -> Ledger:
    """The ledger at the folder that `-C` names. Settings that are passed over are warned of."""
    from retro_ledger import settings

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
