"""Add and remove one item of a JSON file, and leave every other byte as its author saved it."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from retro_ledger.errors import FormatError
from retro_ledger.system import files

Steps = Sequence[str | int]

_STRING_OR_COMMENT = r'("(?>(?:[^"\\\n]++|\\.)*)")|//[^\r\n]*|/\*[\s\S]*?\*/'
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    """A member of an object or a list. It runs from `start` to `end`, and its value from `value`."""

    start: int
    value: int
    end: int


def load(text: str, *, comments: bool) -> Any:
    try:
        return json.loads(_bare(text) if comments else text.removeprefix(files.BOM))
    except json.JSONDecodeError as error:
        comment = error.doc.startswith(("//", "/*"), error.pos)
        reason = "this agent allows no comments in it" if comment else error.msg
        raise FormatError(f"not valid JSON ({reason})", error.lineno) from None
    except (RecursionError, ValueError):
        raise FormatError("past a limit of nesting or size") from None


def load_object(text: str, key: str, *, comments: bool) -> dict[str, Any]:
    """Settings: an object in which `key`, if it is there, holds an object."""
    document = load(text, comments=comments)
    if not isinstance(document, dict):
        raise FormatError("the settings must be a JSON object")
    if not isinstance(document.get(key, {}), dict):
        raise FormatError(f"`{key}` must be an object", line_of(key, text))
    return document


def line_of(key: str, text: str) -> int:
    return text.partition(f'"{key}"')[0].count("\n") + 1


def end_of(text: str, steps: Steps) -> int:
    """Where the value at `steps` ends."""
    return _find(_bare(text), steps).end


def or_blank(text: str | None, blank: Mapping[str, object]) -> str:
    """The text, with the blank document added if the file is missing or empty."""
    if text and files.plain(text).strip():
        return text
    return files.appended(text or "", json.dumps(blank, indent=2), gap=False)


def has_comments(text: str) -> bool:
    return _bare(text).strip() != text.removeprefix(files.BOM).strip()


def with_value(text: str, keys: Sequence[str], value: object) -> str:
    """The text with a value at these keys, and the objects on the way to it.

    Where a list is there already, the value must be a list too, and its items are added at the end.
    """
    holder = load(text, comments=True)
    for depth, key in enumerate(keys):
        if key not in holder:
            for inner in reversed(keys[depth + 1 :]):
                value = {inner: value}
            return with_item(text, keys[:depth], value, key)
        holder = holder[key]
    assert isinstance(value, list)
    for item in value:
        text = with_item(text, keys, item)
    return text


def without_value(text: str, steps: Steps, *, with_holder_of: str = "") -> str:
    """The text without the value at `steps`, and without each list or object that this leaves empty.

    An object that loses the key `with_holder_of` goes too, whatever else it holds.
    """
    holders = [load(text, comments=True)]
    for step in steps[:-1]:
        holders.append(holders[-1][step])
    while len(steps) > 1 and (len(holders[len(steps) - 1]) == 1 or steps[-1] == with_holder_of):
        steps = steps[:-1]
    return without_item(text, steps)


def replaced(text: str, steps: Steps, value: str) -> str:
    """The text with a string in place of the value at `steps`."""
    item = _find(_bare(text), steps)
    return text[: item.value] + json.dumps(value) + text[item.end :]


def with_item(text: str, steps: Steps, value: object, key: str | None = None) -> str:
    """The text with one more item at the end of the list, or with `key` the object, at `steps`."""
    bare = _bare(text)
    holder = _find(bare, steps)
    items = list(_items(bare, holder).values())
    close = holder.end - 1
    at = len(text[:close].rstrip())
    label = "" if key is None else f"{json.dumps(key)}: "
    if items and "\n" not in text[holder.value : close]:
        return f"{text[:at]}, {label}{json.dumps(value)}{text[at:]}"
    indented = re.search(r'(?m)^([ \t]+)"', bare)
    unit = indented[1] if indented else "  "
    newline, outer = files.newline_of(text), _margin(text, holder.start)
    margin = _margin(text, items[-1].start) if items else outer + unit
    added = f"\n{label}{json.dumps(value, indent=unit)}".replace("\n", newline + margin)
    if not items:
        return text[:at] + added + newline + outer + text[close:]
    # The comma goes before a comment that ends the line, and the item after it.
    return f"{text[: items[-1].end]},{text[items[-1].end : at]}{added}{text[at:]}"


def without_item(text: str, steps: Steps) -> str:
    """The text without the item at `steps`. This undoes `with_item`."""
    bare = _bare(text)
    item = _find(bare, steps)
    before, after = text[: item.start], text[item.end :]
    comma, leading = re.match(r"\s*,", bare[item.end :]), bare[: item.start].rstrip()
    if comma:
        after = after[: comma.end() - 1] + after[comma.end() :]
    elif leading.endswith(","):
        before = before[: len(leading) - 1] + before[len(leading) :]
    # A line comment before the item must not swallow what comes after it.
    keeps_line = "\n" in before[len(before.rstrip()) :] and not after.startswith(("\r", "\n"))
    return (before if keeps_line else before.rstrip()) + after


def _bare(text: str) -> str:
    """The text with its BOM and comments blanked, so that every offset stays."""
    text = " " + text[1:] if text.startswith(files.BOM) else text
    return re.sub(_STRING_OR_COMMENT, lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _find(bare: str, steps: Steps) -> _Item:
    start = _next(bare, 0)
    item = _Item(start, start, len(bare.rstrip()))
    for step in steps:
        item = _items(bare, item)[step]
    return item


def _items(bare: str, holder: _Item) -> dict[str | int, _Item]:
    """In the file's order. Of two members with one key the later counts, as it does for the agents."""
    items: dict[str | int, _Item] = {}
    end = holder.value + 1
    while (start := _next(bare, end)) < holder.end - 1:
        key, value = len(items), start
        if bare[holder.value] == "{":
            key, end = _DECODER.raw_decode(bare, start)
            value = _next(bare, end)
        end = _DECODER.raw_decode(bare, value)[1]
        items.pop(key, None)
        items[key] = _Item(start, value, end)
    return items


def _next(bare: str, at: int) -> int:
    found = _BETWEEN.match(bare, at)
    assert found
    return found.end()


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]
