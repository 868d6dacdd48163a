"""Patterns that a team or its agent wrote, which may be wrong and must not hang whatever runs them."""

import re
import warnings
from typing import Any

from retro_ledger.known.cues import parse

MAX_LENGTH = 1000
#: The processor time that one search may take. An ordinary one takes a thousandth of it.
MAX_SECONDS = 0.1
_MOST_COPIES = 10_000
#: The patterns that ran out of time in this process, and so are not tried again.
_too_slow: set[str] = set()


def fault(pattern: str) -> str:
    """Why the pattern cannot be used, as in `does not compile: …`. Empty if it can."""
    if len(pattern) > MAX_LENGTH:
        return f"is longer than {MAX_LENGTH} characters; split it into several items"
    if "\b" in pattern:
        return "holds a backspace; write `\\b` in single quotes, or as `\\\\b` in double quotes"
    try:
        # `re` only warns of `[[:alpha:]]`, which it does not read as its writer meant.
        with warnings.catch_warnings(action="error"):
            parsed = parse(pattern)
        re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError, ValueError) as error:
        return f"does not compile: {error}; put a backslash before a bracket or `*` that is meant as text"
    if _copies(parsed) > _MOST_COPIES:
        return "repeats too much; take out a repeat that is inside another"
    if pattern in _too_slow:
        return "takes too long to run; take out a repeat that is inside another"
    return ""


def _copies(part: Any) -> int:
    """How large the part is once each repeat is written out, as compiling does. That has no time limit."""
    if isinstance(part, tuple) and getattr(part[0], "name", "").endswith("REPEAT"):
        least, _, repeated = part[1]
        return int(least + 1) * _copies(repeated)
    if part is None or isinstance(part, int):
        return 0
    return 1 + sum(map(_copies, part))


def search(pattern: str, text: str) -> list[re.Match[str]]:
    """The first match of a pattern that has no `fault`, in a list. None is found once time has run out.

    `re` cannot be stopped, and holds up every other thread. `regex` takes the same syntax and a time limit.
    """
    if pattern in _too_slow:
        return []
    # Imported late: it takes as long as the rest of a hook, which seldom gets this far.
    import regex

    # To `regex`, `{id}` asks for a fuzzy match. To `re` it is text.
    exact = re.sub(r"(\\N?.|\{\d*,?\d*\})|\{", lambda found: found[1] or r"\{", pattern)
    try:
        found: Any = regex.search(exact, text, regex.MULTILINE, timeout=MAX_SECONDS)
    except (TimeoutError, MemoryError, RecursionError, regex.error):
        _too_slow.add(pattern)
        return []
    return [found] if found else []
