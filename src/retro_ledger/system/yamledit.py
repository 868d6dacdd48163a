"""Change values in YAML text and leave every other byte alone, so that diffs stay small and merge."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from retro_ledger.errors import FormatError
from retro_ledger.system import files, yamlio, yamlout
from retro_ledger.system.yamlio import Dialect
from retro_ledger.text import to_json

_Splice = tuple[int, int, str]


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


def locate(text: str, dialect: Dialect = yamlio.PLAIN) -> Span:
    """The spans of a document that `yamlio.load` accepts."""
    wanted = yaml.NodeEvent | yaml.CollectionEndEvent
    stream: Iterator[Any] = (event for event in yamlio.events(text) if isinstance(event, wanted))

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
                    child.end += len(yamlio.hash_tail(text, child.end))
            else:
                child = span.children[len(span.children)] = read(first)
            span.end = child.end
        if event.flow_style:
            span.end = first.end_mark.index
        return span

    return next(map(read, stream), Span(0, 0))


def line_of(text: str, path: Sequence[str | int], dialect: Dialect = yamlio.PLAIN) -> int:
    """The line of the value at `path`, or of the deepest part of the path that exists."""
    return yamlio.line_at(text, locate(text, dialect).nearest(path))


def rewrite(text: str, old: Any, new: Any, dialect: Dialect = yamlio.PLAIN) -> str:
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
        exact = yamlio.load(edited, dialect) == new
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
