"""A buffer's bytes as blocks, one an entry, so that a broken entry harms no neighbour."""

import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

from retro_ledger.errors import FormatError
from retro_ledger.store.retros import DIALECT, Fields
from retro_ledger.system import files, yamlio
from retro_ledger.text import to_json

# Tighter limits than a file has, so that the retro which holds many blocks stays within its own.
_DIALECT = DIALECT._replace(max_depth=32, max_aliased=2_000)
_BOM = files.BOM.encode()
# Markdown that people put around the list. It holds nothing of an entry.
_DECORATION = re.compile(rb"(#+(?: .*)?|```\w*|~~~\w*|---+|\.\.\.|entries:|\[\]|<!--.*-->)?\s*")
_ITEM = re.compile(rb"( *)-(?:\s|\Z)(\s*id:)?", re.I)
_PROSE = re.compile(
    r"(?im)^([- ] (?:description|workaround|suggested[-_ ]encoding):)(?:[ \t]*\n {3,}|[ \t]+)"
    r"(?![|>][-+\d]*[ \t]*(?:#.*)?$|(?:~|null)[ \t]*$)(\S.*(?>(?:(?>(?:\n[ \t]*(?=\n))*)\n {3,}\S.*)*))"
)
#: Every other key may hold prose too, so that `ticket: see #412` is kept whole.
_WORDS = frozenset(("id", "kind", "severity", "status", "source", "first_seen_at"))


class Block(NamedTuple):
    line: int
    raw: bytes

    @property
    def key(self) -> str:
        """Stays the same when more is appended to the buffer."""
        return hashlib.sha256(self.raw.strip()).hexdigest()

    @property
    def finding(self) -> bool:
        """Whether a scan wrote it, told without the cost of parsing."""
        return bool(re.search(rb"\n {6}finding: ", self.raw))

    @property
    def decoration(self) -> bool:
        return all(_DECORATION.fullmatch(line.strip()) for line in self.raw.splitlines())


@lru_cache(maxsize=1)  # A drain looks at the same bytes three times.
def split(content: bytes) -> tuple[Block, ...]:
    """Blocks that hold every byte but BOMs. A line at the margin that is no list item starts a stray one."""
    found: list[tuple[int, list[bytes]]] = []
    margin: int | None = None
    previous = b""
    for number, line in enumerate(content.splitlines(keepends=True), 1):
        line = line.removeprefix(_BOM)
        item = _ITEM.match(line)
        indent = len(item[1]) if item else 0
        # Two writers may indent the list differently. Text inside an entry is indented further still.
        opens_entry = item and item[2] and not previous.endswith(b":")
        slack = 2 if opens_entry else 0
        if item and (margin is None or indent <= margin + slack):
            margin = indent
            found.append((number, [line]))
        elif not found or (margin is not None and line[:1] not in b" \t\r\n#"):
            margin = None
            found.append((number, [line]))
        else:
            found[-1][1].append(line)
        previous = line.strip() or previous
    return tuple(Block(number, b"".join(lines)) for number, lines in found)


def parse(block: Block) -> Fields:
    """The fields of an entry, or a FormatError whose line is the buffer's own."""
    try:
        text = files.plain(files.decode(block.raw))
        indent = len(text) - len(text.lstrip(" "))
        text = re.sub(rf"(?m)^ {{0,{indent}}}", "", text)
        # People and agents leave prose unquoted, where `: `, ` #` or a backtick would be taken for YAML.
        text = _PROSE.sub(_quoted, text)
        if not text.startswith("-"):
            raise FormatError("this text is not part of an entry; an entry starts with `- id:`")
        keys = {DIALECT.key(key) for key in re.findall(r"(?m)^[- ]*+([\w-]+):", text)}
        listed = yamlio.load(text, _DIALECT._replace(prose=frozenset(keys - _WORDS)))
    except FormatError as error:
        raise FormatError(error.reason, block.line + error.line - 1) from None
    if not (isinstance(listed, list) and len(listed) == 1 and isinstance(listed[0], dict)):
        raise FormatError("an entry needs the fields id, kind and description", block.line)
    fields: Fields = listed[0]
    comments = re.findall(r"(?m)^#.*", text)
    return {"comments": comments} | fields if comments else fields


def _quoted(found: re.Match[str]) -> str:
    typed = found[2].strip()
    # A quote that is never closed may be a torn write, so it stays an error.
    unclosed = typed[0] not in typed[1:].replace("\\" + typed[0], "")
    if typed[0] in "\"'" and (unclosed or _is_yaml(typed)):
        return found[0]
    typed = typed[1:-1] if typed[0] == typed[-1] in "\"'" else typed
    paragraphs = (" ".join(map(str.strip, part.split("\n"))) for part in re.split(r"\n\s*\n\s*", typed))
    quoted = to_json("\n".join(paragraphs))
    # The blank lines keep the number of each later line, for error messages.
    return f"{found[1]} {quoted}" + "\n" * found[0].count("\n")


def _is_yaml(quoted: str) -> bool:
    if re.fullmatch(r'"[^"\\]*"', quoted) and quoted.isprintable():
        return True  # Nearly every text that `observe` writes is so, and needs no parser.
    try:
        return isinstance(yamlio.load(quoted), str)
    except FormatError:
        return False
