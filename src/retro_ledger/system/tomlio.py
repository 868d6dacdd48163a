"""TOML read into a struct, with each mistake named at its line and left out."""

import re
import tomllib
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import msgspec

from retro_ledger.errors import FormatError
from retro_ledger.text import close_match, one_line

Keys = tuple[str, ...]
_Struct = TypeVar("_Struct", bound=msgspec.Struct)

#: What decides where a statement ends: strings and comments, which hide the rest, brackets and line ends.
_TOKEN = r"""(?sx)
    \"{3} (?:\\.|[^\\])*? \"{3,5} | '{3} .*? '{3,5} | " (?:\\.|[^"\\])* " | '[^']*' | \#[^\n]* | [][{}\n]
"""
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


class Mistake(NamedTuple):
    """A key that is `unknown`, or else has a bad value."""

    keys: Keys
    line: int
    reason: str
    unknown: bool


def decode(text: str, struct: type[_Struct]) -> tuple[_Struct, list[Mistake]]:
    """The struct, which must forbid unknown fields and need none, and what was left out of it."""
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise FormatError("the values are nested too deeply") from None
    except ValueError as error:
        raise _bad_syntax(str(error), text) from None
    try:
        return msgspec.convert(document, struct), []
    except msgspec.ValidationError:
        sieve = _Sieve(text, struct)
        return msgspec.convert(sieve.sound_part(document, struct, ()), struct), sieve.mistakes


def _bad_syntax(message: str, text: str) -> FormatError:
    reason, _, place = message.partition(" (at ")
    cited = re.match(r"line (\d+)", place)
    line = int(cited[1]) if cited else text.rstrip().count("\n") + 1
    if re.search("[\u00a0‘’“”]", "".join(text.split("\n")[line - 1 : line])):
        reason += "; this line has a curly quote or a no-break space"
    elif reason == "Invalid value":
        reason += "; text needs quotes, and true and false are in lower case"
    return FormatError(f"bad TOML: {one_line(reason, 200)}", line)


class _Sieve:
    """Takes out of a document whatever does not fit its type."""

    def __init__(self, text: str, struct: type[msgspec.Struct]) -> None:
        self.mistakes: list[Mistake] = []
        self._lines = _lines_of_keys(text)
        self._tables = _fields(struct)

    def sound_part(self, value: Any, wanted: Any, keys: Keys) -> Any:
        """The value without its mistakes, or None, which TOML does not have, if nothing of it can stay."""
        if isinstance(value, dict) and _is_table(wanted):
            return self._table(value, wanted, keys)
        try:
            msgspec.convert(value, wanted)
        except msgspec.ValidationError:
            self._note(keys, f"{_dotted(keys)} must be {_described(wanted)}")
            return None
        return value

    def _table(self, table: dict[str, Any], wanted: Any, keys: Keys) -> dict[str, Any] | None:
        is_dict = get_origin(wanted) is dict
        fields = dict.fromkeys(table, get_args(wanted)[1]) if is_dict else _fields(wanted)
        kept = {}
        for key, value in table.items():
            if key not in fields:
                self._note((*keys, key), self._unknown(keys, key, fields), unknown=True)
                continue
            sound = self.sound_part(value, fields[key], (*keys, key))
            if sound is not None:
                kept[key] = sound
        required = [] if is_dict else [it.name for it in msgspec.structs.fields(wanted) if it.required]
        for key in required:
            if key not in table:
                self._note(keys, f"{_dotted(keys)} needs {key}")
        return kept if all(key in kept for key in required) else None

    def _unknown(self, keys: Keys, key: str, fields: dict[str, Any]) -> str:
        reason = f"unknown setting {_dotted((*keys, key))}"
        for name, table in self._tables.items():
            if key in _fields(table):
                return f"{reason}; it belongs under [{name}]"
        meant = close_match(key, fields)
        return f"{reason}; did you mean {meant}?" if meant else reason

    def _note(self, keys: Keys, reason: str, *, unknown: bool = False) -> None:
        self.mistakes.append(Mistake(keys, self._lines[keys], reason, unknown))


def _fields(wanted: Any) -> dict[str, Any]:
    """The type of each field, if it is a struct."""
    is_struct = isinstance(wanted, type) and issubclass(wanted, msgspec.Struct)
    return {field.name: field.type for field in msgspec.structs.fields(wanted)} if is_struct else {}


def _is_table(wanted: Any) -> bool:
    return get_origin(wanted) is dict or bool(_fields(wanted))


def _dotted(keys: Keys) -> str:
    return one_line(".".join(keys), 80)


def _described(wanted: Any) -> str:
    origin, arguments = get_origin(wanted), get_args(wanted)
    if _is_table(wanted):
        return "a table"
    if origin is Literal:
        return "one of " + ", ".join(f'"{choice}"' for choice in arguments)
    if origin is Annotated:
        limits = arguments[1]
        bounds = {"above": limits.gt, "at least": limits.ge, "at most": limits.le}
        said = " and ".join(f"{words} {bound}" for words, bound in bounds.items() if bound is not None)
        return f"{_described(arguments[0])}, {said}"
    if origin in (tuple, list):
        return f"a list, each item {_described(arguments[0])}"
    # What has arguments here is a union with None.
    return _described(arguments[0]) if arguments else _WANTED[wanted]


def _lines_of_keys(text: str) -> dict[Keys, int]:
    """Where each key is first named. tomllib keeps no positions, so each statement is parsed alone."""
    lines: dict[Keys, int] = {}
    table: Keys = ()
    for line, statement in _statements(text):
        is_header = statement.lstrip().startswith("[")
        named = list(_paths(tomllib.loads(statement), () if is_header else table))
        for keys in named:
            lines.setdefault(keys, line)
        if is_header:
            table = named[-1]
    return lines


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each header or assignment of a valid document, and the line that it starts on."""
    start, line, depth = 0, 1, 0
    for token in re.finditer(_TOKEN, text + "\n"):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "\n" and depth == 0:
            statement = text[start : token.end()]
            yield line, statement
            start, line = token.end(), line + statement.count("\n")


def _paths(table: dict[str, Any], above: Keys) -> Iterator[Keys]:
    # No setting lies deeper, and a dotted key may have any number of parts.
    for key, value in table.items() if len(above) < 4 else ():
        yield (*above, key)
        if isinstance(value, dict):
            yield from _paths(value, (*above, key))
