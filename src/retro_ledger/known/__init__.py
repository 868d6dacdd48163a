"""What retro knows of other tools, as TOML files: their messages, word lists and the shapes of secrets."""

import marshal
import os
from contextlib import suppress
from functools import cache
from typing import Any


@cache
def load(name: str) -> dict[str, Any]:
    """The data in `NAME.toml` of this folder. Callers share it, and must not change it.

    Parsing TOML would double the time of a hook, so the result is kept in `NAME.compiled`, with the
    source that it came from. A wheel brings those files; a checkout writes them when a source changes.
    """
    stem = os.path.join(os.path.dirname(__file__), name)
    with open(f"{stem}.toml", "rb") as file:
        source = file.read()
    with suppress(OSError, EOFError, ValueError), open(f"{stem}.compiled", "rb") as file:
        compiled_from, data = marshal.loads(file.read())
        if compiled_from == source:
            return dict(data)

    import tomllib

    data = tomllib.loads(source.decode())
    # A reader that meets half of this file gets an EOFError, and parses the source itself.
    with suppress(OSError), open(f"{stem}.compiled", "wb") as file:
        file.write(marshal.dumps((source, data)))
    return data
