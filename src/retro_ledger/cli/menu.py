"""One-line menus: a key, and perhaps the numbers that it applies to."""

import re
from collections.abc import Mapping

from retro_ledger.cli import console
from retro_ledger.errors import ChoiceError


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


def choose(
    actions: Mapping[str, str], last: int, *, which: Mapping[str, str]
) -> tuple[str | None, list[int]]:
    """An action (None for Enter) and its numbers. An action in `which` asks for them if they are missing."""
    while answer := console.ask(f"[{'/'.join(actions)}]: ").lower():
        if answer in ("q", "quit"):
            raise SystemExit
        key = re.split(r"[^a-z]", answer)[0]
        action = actions.get(key) or (key if key in actions.values() else None)
        typed = answer[len(key) :].strip()
        if action and action in which and not typed and not (typed := console.ask(which[action]).lower()):
            continue
        try:
            if not action:
                raise ChoiceError(
                    f"type one of {', '.join(actions)}, perhaps with numbers: {next(iter(actions))} 1,3"
                )
            if typed in ("a", "all"):
                return action, list(range(1, last + 1))
            return action, numbers(typed, last) if typed else []
        except ChoiceError as error:
            console.note(str(error))
    return None, []
