"""`lessons`."""

from typing import Annotated

import typer

from retro_ledger.cli import console, options
from retro_ledger.cli.options import Json


def lessons(
    context: typer.Context,
    role: Annotated[str | None, options.text("R", "Your role, such as implement or review.")] = None,
    lang: Annotated[
        list[str] | None, options.text("L", "A language in use, such as py or ts. Repeat it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the approved lessons that apply, fenced as data."""
    from retro_ledger.views import documents
    from retro_ledger.views import lessons as view

    served = options.ledger(context).lessons(role=role, languages=lang or ())
    console.warn(f"skipped {notice}" for notice in served.skipped)
    if as_json:
        console.out_json(documents.plain(served))
    else:
        console.out(view.render(served) or "No approved lesson applies.")
