"""Write block YAML, without a library.

Importing one takes longer than all the rest of `observe`, and ruamel.yaml's emitter was four fifths of a
long drain. Most text is written as JSON, which is also YAML, so any parser reads it back the same.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from retro_ledger.text import to_json

#: A text and a key that no parser takes for a number, a boolean or null when it is unquoted.
_WORD = re.compile(r"(?!(?i:true|false|null)\Z)[A-Za-z][A-Za-z0-9-]{3,}")
_KEY = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)\Z)[a-z_]+")
#: Fields whose values come from our own vocabulary, and so go unquoted.
_OWN_WORDS = frozenset(("id", "kind", "severity", "status", "source"))
#: YAML needs a `?` before a key of more than 1,024 characters.
_LONGEST_KEY = 200

#: Takes a field's key and value, and gives the value as YAML.
Style = Callable[[str, Any], str]


def _entry_style(key: str, value: Any) -> str:
    is_own_word = key in _OWN_WORDS and isinstance(value, str) and _WORD.fullmatch(value)
    return value if is_own_word else to_json(value)


def block(document: dict[str, Any] | list[Any], indent: str = "", style: Style = _entry_style) -> str:
    return "".join(f"{line}\n" for line in _lines(document, indent, style))


def _lines(collection: Any, indent: str, style: Style) -> Iterator[str]:
    if not isinstance(collection, dict):
        for item in collection:
            first, *rest = _lines(item, f"{indent}  ", style) if _is_nested(item) else [to_json(item)]
            yield f"{indent}- {first.lstrip(' ')}"
            yield from rest
        return
    for key, value in collection.items():
        name = key if _KEY.fullmatch(key) else to_json(key)
        if len(name) > _LONGEST_KEY:
            name = f"? {name}\n{indent}"
        if _is_nested(value):
            yield f"{indent}{name}:"
            yield from _lines(value, f"{indent}  ", style)
        else:
            yield f"{indent}{name}: " + style(key, value).replace("\n", f"\n{indent}")


def _is_nested(value: object) -> bool:
    return isinstance(value, dict | list | tuple) and bool(value)
