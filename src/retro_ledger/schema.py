"""The JSON Schemas in `schemas/`."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from retro_ledger.text import one_line

_PACKAGE = Path(__file__).parent
# A wheel carries the folder inside the package; a checkout has it at the top.
_FOLDER = _PACKAGE / "schemas" if (_PACKAGE / "schemas").is_dir() else _PACKAGE.parents[1] / "schemas"


@cache
def load(name: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads((_FOLDER / f"{name}.schema.json").read_bytes())
    return schema


def deviations(document: object, name: str) -> list[tuple[tuple[str | int, ...], str]]:
    """Each way in which the document breaks the named schema: a path into it, and a message."""
    from jsonschema import Draft202012Validator as Validator

    found = []
    for error in Validator(load(name), format_checker=Validator.FORMAT_CHECKER).iter_errors(document):
        value = repr(error.instance)
        found.append((tuple(error.absolute_path), error.message.replace(value, one_line(value, 48))))
    return found
