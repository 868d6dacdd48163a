"""Other people's text, made fit for a terminal, a file name or a quoted string."""

import json
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

# C0 and C1 controls, line separators, bidirectional overrides, lone surrogates and non-characters.
_UNSAFE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
CODE_SPAN = r"`([^`]+)`"
#: A line of a Markdown fence: its marks, and the language that it names.
FENCE = r"\ufeff?\s*+(`{3,}+(?!.*`)|~{3,}+)\s*+(.*)"


def printable(text: str) -> str:
    """Spell out every character that could steer a terminal. Newlines and tabs stay."""
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    """Printable text on one line, cut to `width` characters with an ellipsis."""
    line = printable(" ".join(text.split()))
    if width is None or len(line) <= width:
        return line
    cut = line.rfind(" ", width * 2 // 3, width)
    return line[: cut if cut > 0 else width - 1].rstrip(" ,;:") + "…"


def to_json(value: object, indent: int | None = None) -> str:
    """JSON that is safe to print and, on one line, is also YAML with the same meaning."""
    dumped = json.dumps(value, ensure_ascii=False, indent=indent)
    if dumped.isascii() and "\x7f" not in dumped:
        return dumped
    return re.sub(_UNSAFE, lambda found: f"\\u{ord(found[0]):04x}", dumped)


def from_json(data: bytes | str, shape: type[T]) -> T | None:
    """None if it is not JSON of that shape."""
    import msgspec  # Late, because the failure hook does without it.

    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def slug(text: str, width: int = 64) -> str:
    """Lowercase ASCII words joined by hyphens. Empty when the text has none."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    whole = re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")
    return whole if len(whole) <= width else whole[: width + 1].rsplit("-", 1)[0][:width]


def digest(text: str) -> str:
    """The SHA-256 of the text, in hex."""
    import hashlib

    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def counted(number: int, noun: str) -> str:
    """`1 entry`, `2 entries`, `1,200 fixes`."""
    if number != 1:
        noun = re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch")) else "s")
    return f"{number:,} {noun}"


def markdown(text: str, width: int | None = None) -> str:
    """The text as one Markdown code span, the only place where GitHub makes no link, mention or tag."""
    # GitHub gives up on a fence of more than 80 backticks, and would read the text as markup.
    line = one_line(re.sub("`{17,}", "`" * 16 + "…", text), width)
    fence = "`" * (max(map(len, re.findall(r"`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def fenced(text: str, language: str) -> str:
    """The text as a Markdown block that nothing in it can close."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return "\n".join([fence + language, text.rstrip("\n"), fence])


def code_spans(text: str) -> list[str]:
    return re.findall(CODE_SPAN, text)


def closing_fence(lines: Sequence[str], start: int) -> int | None:
    """The index of the line that closes the fenced block which opens at `start`.

    None if none opens there, and the number of lines if it is never closed.
    """
    opening = re.match(FENCE, lines[start])
    if not opening:
        return None
    for index in range(start + 1, len(lines)):
        fence = re.match(FENCE, lines[index])
        if fence and fence[1].startswith(opening[1]) and not fence[2]:
            return index
    return len(lines)


def outside_fences(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The index and text of each line of Markdown that is not part of a fenced block."""
    index = 0
    while index < len(lines):
        end = closing_fence(lines, index)
        if end is None:
            yield index, lines[index]
        index = (end or index) + 1


def close_match(typed: str, known: Collection[str]) -> str | None:
    """The known key that is one slip away from the typed one, or that starts with the same whole word."""
    typed = typed.lower().replace("-", "_")
    slips = (key for key in known if is_slip(typed, key))
    shortened = (key for key in known if key.startswith(f"{typed}_"))
    return next(slips, None) or next(shortened, None)


def is_slip(typed: str, meant: str) -> bool:
    """Whether they differ by at most one letter added, dropped or changed, or two letters swapped."""
    same = len(os.path.commonprefix([typed, meant]))
    typed, meant = typed[same:], meant[same:]
    swapped = typed[1:2] + typed[:1] + typed[2:]
    return meant in (typed[1:], swapped) or meant[1:] in (typed, typed[1:])
