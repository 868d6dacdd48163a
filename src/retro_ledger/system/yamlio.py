"""Read, write and edit YAML. An edit leaves every other byte alone, so that diffs stay small and merge.

Reading goes through libyaml's events, not a loader: that keeps `1.10` and `1234e56` as text,
catches a repeated key, and stops at a limit before deep nesting or aliases cost anything.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from retro_ledger.errors import FormatError
from retro_ledger.system import files, yamlout
from retro_ledger.text import to_json

#: What is hard to see in an editor, and in libyaml's message.
_SLIPS = {
    r"(?m)^ *\t": "indent with spaces, not tabs",
    r"[:-]\xa0": "a no-break space stands where a plain one must",
    r"(?m)^```": "take out the Markdown fence",
}
_TOO_DEEP = "nested deeper than the limit of {} levels"
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_NO_KEY = object()
# YAML ends unquoted text at ` #`, but whoever typed `PR #12` did not mean a comment.
_HASH_TAIL = re.compile(r"[ \t]+#[^\s#][^\r\n]*?(?=[ \t]*(?:[\r\n]|\Z))")
_Splice = tuple[int, int, str]


class Dialect(NamedTuple):
    """How leniently to read: `keys` match in any case, and values of `prose` keys may hold ` #12`."""

    keys: frozenset[str] = frozenset()
    prose: frozenset[str] = frozenset()
    max_depth: int = 64
    #: How many values and characters, together, the aliases of one document may stand for.
    max_aliased: int = 1_000_000

    def key(self, typed: str) -> str:
        folded = typed.lower().replace("-", "_").replace(" ", "_")
        return folded if folded in self.keys else typed


PLAIN = Dialect()


def front_matter(text: str) -> tuple[str, str]:
    """Split a Markdown file at the line that closes its front matter.

    The first part keeps its opening `---`, so lines and offsets in it are the file's own.
    """
    opening = re.match(r"\s*---[ \t]*\r?\n", text)
    if not opening:
        raise FormatError("no front matter: the file must start with a line of ---")
    closing = re.compile(r"\n(?:---|\.\.\.)[ \t]*\r?(?:\n|\Z)").search(text, opening.end() - 1)
    if not closing:
        raise FormatError("the front matter is never closed with a line of ---")
    return text[: closing.start() + 1], text[closing.start() + 1 :]


def header_of(path: Path) -> dict[str, Any]:
    """The fields of a Markdown file's front matter. Empty if it has none that can be read."""
    with suppress(FormatError):
        if isinstance(fields := load(front_matter(files.read_text(path))[0]), dict):
            return fields
    return {}


def events(text: str) -> Iterator[Any]:
    return iter(CParser(text).get_event, None)


def hash_tail(text: str, end: int) -> str:
    """What YAML took for a comment after the unquoted text that ends at `end`, if it is prose."""
    found = _HASH_TAIL.match(text, end)
    return found[0] if found else ""


def load(text: str, dialect: Dialect = PLAIN, *, typed: bool = False) -> Any:
    """One document as dicts, lists, text and None. With `typed`, also numbers and booleans."""
    if "\n<<<<<<<" in text:
        line = line_at(text, text.index("\n<<<<<<<") + 1)
        raise FormatError("unresolved merge conflict; keep one side and delete the markers", line)
    try:
        return _build(text, dialect, typed)
    except yaml.MarkedYAMLError as error:
        ran_off = error.problem_mark and error.problem_mark.index >= len(text.rstrip())
        mark = (ran_off and error.context_mark) or error.problem_mark
        reason = ", ".join(filter(None, (error.context, error.problem)))
        # Newer libyaml reads ahead, and meets its own limit before it gives us an event.
        reason = _TOO_DEEP.format(dialect.max_depth) if "nesting depth" in reason else f"bad YAML: {reason}"
        line = line_at(text, mark.index if mark else 0)
        near = "\n".join(text.split("\n")[max(0, line - 2) : line])
        slip = next((advice for pattern, advice in _SLIPS.items() if re.search(pattern, near)), "")
        raise FormatError(f"bad YAML: {slip}" if slip else reason, line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise FormatError(f"bad YAML: it holds the control character U+{error.character:04X}", line) from None


def _build(text: str, dialect: Dialect, typed: bool) -> Any:  # noqa: C901 - the hot loop of every read
    documents: list[Any] = []
    parent: Any = documents
    key: Any = _NO_KEY
    stack: list[tuple[Any, Any, str | None]] = []
    anchors: dict[str, Any] = {}
    budget, known, prose = dialect.max_aliased, dialect.keys, dialect.prose
    value: Any
    for event in events(text):
        kind = type(event)
        if kind is ScalarEvent:
            value, anchor = event.value, event.anchor
            if key is _NO_KEY and type(parent) is dict:
                key = value if value in known else dialect.key(value)
                if key in parent:
                    raise _refusal(f"bad YAML: the key {key!r} is repeated", text, event)
                continue
            if not event.style:
                if (stack[-1][1] if key is _NO_KEY and stack else key) in prose:
                    value = (value + hash_tail(text, event.end_mark.index)).lstrip()
                if value in _NULLS:
                    value = None
                elif typed:
                    value = _typed(value)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            if len(stack) == dialect.max_depth:
                raise _refusal(_TOO_DEEP.format(dialect.max_depth), text, event)
            stack.append((parent, key, event.anchor))
            parent, key = {} if kind is MappingStartEvent else [], _NO_KEY
            continue
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            value = _merged(parent) if kind is MappingEndEvent and "<<" in parent else parent
            parent, key, anchor = stack.pop()
        elif kind is AliasEvent:
            if event.anchor not in anchors:
                raise _refusal(f"bad YAML: *{event.anchor} is an alias with no anchor; quote it", text, event)
            value, anchor = anchors[event.anchor], None
            budget = _budget_after(budget, value, dialect.max_depth - len(stack))
            if budget < 0:
                raise _refusal("its YAML aliases expand past the limit", text, event)
        else:
            continue
        if anchor:
            anchors[anchor] = value
        if type(parent) is list:
            parent.append(value)
        elif key is _NO_KEY:
            raise _refusal("bad YAML: a key must be text; quote a value that starts with { or [", text, event)
        else:
            parent[key] = value
            key = _NO_KEY
    if len(documents) > 1:
        raise FormatError("bad YAML: more than one document")
    return documents[0] if documents else None


def _typed(value: str) -> object:
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", value):
        return int(value)
    if re.fullmatch(r"-?[0-9]{1,17}\.[0-9]+", value):
        return float(value)
    return {"true": True, "false": False}.get(value.lower(), value)


def _merged(mapping: dict[str, Any]) -> dict[str, Any]:
    sources = mapping["<<"] if isinstance(mapping["<<"], list) else [mapping["<<"]]
    if not all(isinstance(source, dict) for source in sources):
        return mapping
    del mapping["<<"]
    return {key: value for source in (*reversed(sources), mapping) for key, value in source.items()}


def _budget_after(budget: int, value: Any, levels: int) -> int:
    """What is left of the alias budget after one more copy of `value`; negative past a limit."""
    if not isinstance(value, dict | list):
        return budget - 1 - len(str(value))
    for child in [*value, *value.values()] if isinstance(value, dict) else value:
        budget = _budget_after(budget, child, levels - 1) if levels else -1
        if budget < 0:
            return -1
    return budget - 1


def _refusal(reason: str, text: str, event: Any) -> FormatError:
    return FormatError(reason, line_at(text, event.start_mark.index))


def line_at(text: str, index: int) -> int:
    return text.count("\n", 0, index) + 1


def dump(document: Any, *, blocks: frozenset[str] = frozenset()) -> str:
    """Block-style YAML that any parser reads back the same, because all text is quoted.

    Values of `blocks` keys are written line by line where that is exact.
    """

    def style(key: str, value: Any) -> str:
        text = value if key in blocks and isinstance(value, str) else ""
        if not (re.sub(r"[\n\t]", "", text).isprintable() and re.search(r"\S\n\Z", text)):
            return to_json(value)
        # A parser takes the indentation from the first line, unless a number gives it.
        opening = "|2" if text[0].isspace() else "|"
        return f"{opening}\n" + re.sub(r"(?m)^(?=.)", "  ", text.removesuffix("\n"))

    return yamlout.block(document, "  " if isinstance(document, list) else "", style)


@dataclass(slots=True)
class Span:
    """Where a value stands. `lead` is where its key starts, and `end` is after its last character."""

    start: int
    end: int
    lead: int = 0
    style: str = ""
    children: dict[str | int, "Span"] = field(default_factory=dict)

    def nearest(self, path: Sequence[str | int]) -> int:
        """The offset of the value at `path`, or of the deepest part of the path that exists."""
        child = self.children.get(path[0]) if path else None
        return child.nearest(path[1:]) if child else self.lead


def locate(text: str, dialect: Dialect = PLAIN) -> Span:
    """The spans of a document that `load` accepts."""
    wanted = yaml.NodeEvent | yaml.CollectionEndEvent
    stream: Iterator[Any] = (event for event in events(text) if isinstance(event, wanted))

    def read(event: Any) -> Span:
        span = Span(event.start_mark.index, event.end_mark.index, event.start_mark.index)
        if not isinstance(event, yaml.CollectionStartEvent):
            span.style = getattr(event, "style", "") or ""
            return span
        span.style = "flow" if event.flow_style else "block"
        while type(first := next(stream)) not in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            if isinstance(event, yaml.MappingStartEvent):
                key = dialect.key(getattr(first, "value", ""))
                child = span.children[key] = read(next(stream))
                child.lead = first.start_mark.index
                if key in dialect.prose and not child.style:
                    child.end += len(hash_tail(text, child.end))
            else:
                child = span.children[len(span.children)] = read(first)
            span.end = child.end
        if event.flow_style:
            span.end = first.end_mark.index
        return span

    return next(map(read, stream), Span(0, 0))


def line_of(text: str, path: Sequence[str | int], dialect: Dialect = PLAIN) -> int:
    """The line of the value at `path`, or of the deepest part of the path that exists."""
    return line_at(text, locate(text, dialect).nearest(path))


def rewrite(text: str, old: Any, new: Any, dialect: Dialect = PLAIN) -> str:
    """The least change to `text`, which loads as `old`, that makes it load as `new`.

    Mappings may gain, lose and change keys; lists keep their length. The result is read back, and
    a layout that this cannot edit safely is refused.
    """
    pieces, position = [], 0
    for start, end, inserted in sorted(_changes(text, locate(text, dialect), old, new), key=lambda it: it[0]):
        pieces += [text[position:start], inserted]
        position = end
    edited = "".join(pieces) + text[position:]
    try:
        exact = load(edited, dialect) == new
    except FormatError:
        exact = False
    if not exact:
        raise FormatError("an edit here would change other values too (a YAML anchor?); edit it by hand")
    return edited


def _changes(text: str, span: Span, old: Any, new: Any) -> Iterator[_Splice]:
    if old == new:
        return
    if span.children and type(old) is type(new) is list:
        for index, child in enumerate(span.children.values()):
            yield from _changes(text, child, old[index], new[index])
    elif span.children and type(old) is type(new) is dict:
        for key, child in span.children.items():
            if key in new:
                yield from _changes(text, child, old[key], new[key])
            elif key in old:
                yield _removal(text, span, child)
        added = {key: new[key] for key in new if key not in span.children and new[key] != old.get(key)}
        if added:
            yield _addition(text, span, added)
    else:
        written = _inline(new)
        if span.style in ("'", '"') and not written.startswith(('"', "{")):
            written = span.style + written + span.style
        # A block scalar's span takes in its line end, and an empty value's has no space before it.
        end = span.start + len(text[span.start : span.end].rstrip())
        yield span.start, end, written if text[span.start - 1].isspace() else f" {written}"


def _removal(text: str, parent: Span, child: Span) -> _Splice:
    if parent.style == "block":
        return text.rfind("\n", 0, child.lead) + 1, _next_line(text, child.end), ""
    siblings = list(parent.children.values())
    index = siblings.index(child)
    if index:
        return siblings[index - 1].end, child.end, ""
    return child.lead, siblings[1].lead if siblings[1:] else child.end, ""


def _addition(text: str, parent: Span, added: dict[str, Any]) -> _Splice:
    if parent.style == "flow":
        end = next(reversed(parent.children.values())).end
        return end, end, ", " + _inline(added)[1:-1]
    first = next(iter(parent.children.values())).lead
    indent = first - text.rfind("\n", 0, first) - 1
    at = _next_line(text, parent.end)
    lines = yamlout.block(added, " " * indent, lambda _, value: _inline(value))
    return at, at, lines.replace("\n", files.newline_of(text[max(0, at - 2) : at]))


def _next_line(text: str, end: int) -> int:
    return text.index("\n", end - 1) + 1


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(item)}" for key, item in value.items()) + "}"
    word = isinstance(value, str) and re.fullmatch(r"(?!(?:null|true|false|yes|off)\Z)[a-z_]{3,}", value)
    return value if word else to_json(value)


def with_header(page: str, change: Callable[[Any], Any], dialect: Dialect) -> str:
    """A Markdown file whose front matter is changed as little as `rewrite` can."""
    header, body = front_matter(page.removeprefix(files.BOM))
    old = load(header, dialect)
    return page.removesuffix(header + body) + rewrite(header, old, change(old), dialect) + body
