"""What retro knows of other tools, as TOML files: their messages, word lists and the shapes of secrets."""

import marshal
import os
from contextlib import suppress
from functools import cache
from typing import Any

_FOLDER = os.path.dirname(__file__)


@cache
def load(name: str) -> dict[str, Any]:
    """The data in `NAME.toml` of this folder. Callers share it, and must not change it.

    Parsing TOML would double the time of a hook, so the result is kept in `NAME.compiled`, with all
    that it was made from. A wheel brings those files; a checkout writes them when a source changes.
    """
    sources = (_read(f"{name}.toml"), _read("cues.py"))
    with suppress(OSError, EOFError, ValueError):
        compiled_from, data = marshal.loads(_read(f"{name}.compiled"))
        if compiled_from == sources:
            return dict(data)

    import tomllib

    from retro_ledger.known.cues import with_cues

    parsed = with_cues(tomllib.loads(sources[0].decode()))
    # A reader that meets half of this file gets an EOFError, and parses the source itself.
    with suppress(OSError), open(os.path.join(_FOLDER, f"{name}.compiled"), "wb") as file:
        file.write(marshal.dumps((sources, parsed)))
    return parsed


@cache
def _read(name: str) -> bytes:
    with open(os.path.join(_FOLDER, name), "rb") as file:
        return file.read()
