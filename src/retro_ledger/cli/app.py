"""Assemble the commands."""

from pathlib import Path
from typing import Annotated

import typer

from retro_ledger.cli import console, hook
from retro_ledger.cli.commands import (
    capture,
    check,
    entries,
    fixes,
    harvest,
    importing,
    init,
    lessons,
    mcp,
    metrics,
    recall,
    scan,
)

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.out(f"retro {version('retro-ledger')}")
        raise typer.Exit


@app.callback()
def retro(
    context: typer.Context,
    folder: Annotated[Path, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")] = Path(),
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A git-native retro ledger for teams that work with coding agents.

    The loop: observe, drain, harvest, encode, verify, land it, mark --landed, value.
    A REF is an entry (a8f3c2d1:DL-001) or a problem (P-3fa9c1).
    """
    context.obj = folder


for command in (
    init.init,
    capture.observe,
    recall.recall,
    capture.drain,
    harvest.harvest,
    entries.show,
    entries.mark,
    entries.group,
    fixes.encode,
    fixes.verify,
    fixes.propose,
    fixes.value,
    scan.scan,
    metrics.metrics,
    lessons.lessons,
    check.check,
    hook.hook,
    mcp.mcp,
):
    app.command()(command)
app.command("import")(importing.import_logs)
