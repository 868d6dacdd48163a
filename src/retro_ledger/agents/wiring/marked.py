"""Text that is marked as ours: lines in a person's Markdown or TOML file, or a whole file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from retro_ledger.errors import FormatError
from retro_ledger.system import files
from retro_ledger.text import digest, outside_fences

#: The comment that marks a file as ours. It gives a checksum of the rest, which tells if someone edited it.
_MARK = r"(?m)^(?:<!--|//) Written by `retro init`(?: \((\w+)\))?.*"
#: Release 0.1.0 gave no checksum in the mark. These are those of its skill and its two plugins.
_FIRST_RELEASE = ("3d2dfb1c", "d9913137", "594ce815")


class _Span(NamedTuple):
    """The begin mark's line runs from `start` to `inside`, and the end mark's from `close` to `end`."""

    start: int
    inside: int
    close: int
    end: int


class MarkedLines(NamedTuple):
    """Only words that retro wrote, now or in `former` releases, are ever replaced or removed.

    A mark counts only on a line of its own, outside a code block.
    """

    path: str
    lines: str
    former: tuple[str, ...] = ()
    comment: str = "<!-- {} -->"

    def is_in(self, text: str) -> bool:
        return any(line == self._mark("begin") for _, _, line in prose_lines(text))

    def added(self, text: str | None) -> str:
        text = text or ""
        span = self._span(text)
        if span is None:
            added = files.appended(text, f"{self._mark('begin')}\n{self.lines}\n{self._mark('end')}")
            if not self.is_in(added):
                raise FormatError("a code block is never closed; close it", text.count("\n") + 1)
            return added
        ours = self._ours(text, span)
        if ours is None or ours[0].split() == self.lines.split():
            return text
        return text[: ours.start()] + self.lines.replace("\n", files.newline_of(text)) + text[ours.end() :]

    def removed(self, text: str) -> str | None:
        span = self._span(text)
        ours = span and self._ours(text, span)
        if not (span and ours):
            return text
        before, after = text[: span.start], text[span.end :]
        theirs = (text[span.inside : ours.start()] + text[ours.end() : span.close]).strip("\r\n")
        if theirs.strip():
            return before + theirs + files.newline_of(text) + after
        return re.sub(r"(?<=\n)\r?\n\Z", "", before) + after or None

    def remark(self, text: str) -> str:
        span = self._span(text)
        if span and not self._ours(text, span):
            return f"retro's lines in {self.path} have been edited, so they were left as they are."
        return ""

    def _mark(self, which: str) -> str:
        return self.comment.format(f"retro:{which}")

    def _ours(self, text: str, span: _Span) -> re.Match[str] | None:
        """Our words between the marks, however a formatter has wrapped them."""
        versions = (r"\s+".join(map(re.escape, lines.split())) for lines in (self.lines, *self.former))
        return re.compile("|".join(versions)).search(text, span.inside, span.close)

    def _span(self, text: str) -> _Span | None:
        begin = None
        for start, end, line in prose_lines(text):
            if line == self._mark("begin"):
                begin = start, end
            elif line == self._mark("end") and begin:
                return _Span(*begin, start, end)
        if begin is None:
            return None
        reason = f"{self._mark('begin')} has no {self._mark('end')} after it; add that, or delete both"
        raise FormatError(reason, text.count("\n", 0, begin[0]) + 1)


def prose_lines(text: str) -> Iterator[tuple[int, int, str]]:
    """Where each line outside a fenced code block starts and ends, and its text without trailing space."""
    found = list(re.compile(r"([^\r\n]+)(?:\r\n|\r|\n)?").finditer(text, int(text.startswith(files.BOM))))
    for index, line in outside_fences([each[1].rstrip() for each in found]):
        yield *found[index].span(), line


def shipped_text(name: str) -> str:
    """A file of `texts/`."""
    return files.read_text(Path(__file__).with_name("texts") / name)


def is_untouched(text: str) -> bool:
    """Whether some release of retro wrote this file, and no more than a formatter has been over it since."""
    mark = re.search(_MARK, files.plain(text))
    return mark is not None and _checksum(text) in (mark[1], *_FIRST_RELEASE)


def _checksum(text: str) -> str:
    return digest(re.sub(r"[\W_]+", "", re.sub(_MARK, "", files.plain(text))))[:8]


class WholeFile(NamedTuple):
    """A file that is ours until someone edits it. Anyone else's is left as it is."""

    path: str
    sources: tuple[str, ...]

    def is_in(self, text: str) -> bool:
        return re.search(_MARK, files.plain(text)) is not None

    def added(self, text: str | None) -> str:
        if text and not is_untouched(text):
            return text
        ours = "\n".join(map(shipped_text, self.sources))
        if text and _checksum(text) == _checksum(ours):
            return text
        return ours.replace("{checksum}", _checksum(ours)).replace("\n", files.newline_of(text or ""))

    def removed(self, text: str) -> str | None:
        return None if is_untouched(text) else text

    def remark(self, text: str) -> str:
        if is_untouched(text):
            return ""
        if self.is_in(text):
            return f"{self.path} has been edited, so it was left as it is. Delete it to get retro's."
        return f"{self.path} is not retro's own, so it was left as it is."
