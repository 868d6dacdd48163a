"""What became of one line that a fix added."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

#: `changed` is a fix that has been edited, so that its text cannot tell whether it still works.
Presence = Literal["present", "changed", "absent"]

_COMMENT = re.compile(r"#(?![!\[])|//|/\*|<!--|;|--\s|%|::|~~|(?i:rem)\s")
_BLOCKS = {"<!--": "-->", "/*": "*/"}
_NUMBER = re.compile(r"\d{1,18}(?:\.\d{1,18})*")
_WORD = re.compile(r"\w+(?:[-.]\w+)*")
#: The share of their words that two lines have in common when one is an edit of the other.
_ALIKE = 0.5


def comment_mark(line: str) -> str:
    """What makes the line a comment in some language, or a heading in Markdown; else empty."""
    found = _COMMENT.match(line.lstrip())
    return found[0] if found else ""


def in_block_comments(lines: Iterable[str]) -> set[int]:
    """The indexes of the lines that stand between the marks of a block comment."""
    inside = set()
    closer = ""
    for index, line in enumerate(lines):
        if closer:
            inside.add(index)
        closer = closer or _BLOCKS.get(comment_mark(line), "")
        if closer in line:
            closer = ""
    return inside


def is_beside(line: str, neighbours: Collection[str], text: Sequence[str]) -> bool:
    """Whether a line shares its indented block with one of its neighbours, if the text still has any."""
    stripped = [it.strip() for it in text]
    if line not in stripped or not any(it in stripped for it in neighbours):
        return True
    at = stripped.index(line)
    depths = [len(it) - len(it.lstrip()) for it in text]
    edges = [index for index, it in enumerate(stripped) if it and depths[index] < depths[at]]
    start = max((index for index in edges if index < at), default=0)
    end = min((index for index in edges if index > at), default=len(text))
    return any(it in stripped[start : end + 1] for it in neighbours)


def edited_form(line: str, new_lines: Iterable[str], in_its_place: Collection[str] = ()) -> str | None:
    """Of a commit's new lines, the one that is an edit of `line`. Commenting it out is no edit."""
    best, most = None, 0.0
    for other in new_lines:
        shared = overlap(line, other) if comment_mark(other) == comment_mark(line) else 0.0
        if shared > most and (shared >= _ALIKE or other in in_its_place):
            best, most = other, shared
    return best


def overlap(one: str, other: str) -> float:
    """The share of words that two lines have in common, whatever their numbers."""
    first, second = (_words(_NUMBER.sub("0", line)) for line in (one, other))
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def rate(old: str | None, new: str, previous: str, current: str) -> Presence:
    """Whether `current` keeps what a fix did in turning `old` into `new`. `previous` is its last form."""
    if current == old:
        return "absent"
    if current.startswith(new) and comment_mark(current.removeprefix(new)):
        return "present"
    if _NUMBER.sub("0", current) == _NUMBER.sub("0", new):
        return _rate_numbers(old, new, current)
    if old is None:
        return "changed"
    if keeps_words(old, new, current):
        return "present"
    gained = _words(new) - _words(old)
    taken_back = gained and not gained & _words(current) and _words(current) <= _words(previous) | _words(old)
    return "absent" if taken_back else "changed"


def keeps_words(old: str, new: str, current: str) -> bool:
    """Whether `current` has the words that the fix put into a line, and none that it took out."""
    gained, lost = _words(new) - _words(old), _words(old) - _words(new)
    return bool(gained or lost) and gained <= _words(current) and not lost & _words(current)


def _rate_numbers(old: str | None, new: str, current: str) -> Presence:
    """A version or a limit that has gone further in the fix's direction keeps the fix."""
    wanted, now = _numbers(new), _numbers(current)
    before = _numbers(old or "")
    if len(before) != len(wanted):
        newer = all(it == was or (len(it) > 1 and it > was) for was, it in zip(wanted, now, strict=True))
        return "present" if newer else "changed"
    verdicts: set[Presence] = set()
    for start, goal, reached in zip(before, wanted, now, strict=True):
        if start < goal <= reached or reached <= goal < start:
            verdicts.add("present")
        elif reached <= start < goal or goal < start <= reached:
            verdicts.add("absent")
        elif start != goal:
            verdicts.add("changed")
    return overall(verdicts)


def overall(parts: Collection[Presence]) -> Presence:
    """A fix is present, or absent, only if all of it is."""
    return next(iter(parts)) if len(set(parts)) == 1 else "changed"


def _numbers(line: str) -> Sequence[tuple[int, ...]]:
    return [tuple(map(int, number.split("."))) for number in _NUMBER.findall(line)]


def _words(line: str) -> set[str]:
    return set(_WORD.findall(line.casefold()))
