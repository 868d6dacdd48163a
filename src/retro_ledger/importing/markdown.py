"""Markdown as lines under headings.

Logs are edited by hand, so this goes by lines: a CommonMark parser would lose the rest of a file to one
open fence, and the rest of a table to one blank line.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from retro_ledger.errors import FormatError
from retro_ledger.importing import dates

_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|(?<=##)(?=[^\s#]))(.*)")
_ITEM = re.compile(r"([ \t]*)(?:[-*+•–]|\d{1,4}[.)])[ \t]+(?=\S)")
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)\s*+([^`]*+)")
#: Lines with nothing of an entry's own: rules, folds, and what a form puts in a field that was left empty.
_FURNITURE = re.compile(
    r"\s*+(?:-{3,}|\*{3,}|_{3,}|={3,}|_No response_"
    r"|</?details(?: open)?>|(?:<details>)?<summary>[^\d]*</summary>)"
)
#: Text pasted from a terminal may have these.
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
#: Dashes and arrows that an editor read as Windows-1252 and saved again.
_MOJIBAKE = {"â€”": "—", "â€“": "–", "â†’": "→"}


class Line(NamedTuple):
    """A line of `code` is in a fence, and so is never structure."""

    number: int
    text: str
    code: bool = False

    @property
    def heading(self) -> re.Match[str] | None:
        """Its groups are the number signs and the title."""
        return None if self.code else _HEADING.fullmatch(self.text)

    @property
    def item(self) -> re.Match[str] | None:
        """The marker of a list item."""
        return None if self.code else _ITEM.match(self.text)

    @property
    def indent(self) -> int:
        text = self.text.expandtabs(4)
        return len(text) - len(text.lstrip())

    @property
    def content(self) -> str:
        """Without its indentation and list marker."""
        marker = self.item
        return self.text[marker.end() :] if marker else self.text.strip()


@dataclass(slots=True)
class Section:
    """A heading, the lines up to the next one, and the sections below it."""

    level: int
    title: str
    line: int
    body: list[Line] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def lines(self) -> Iterator[Line]:
        """Everything under the heading."""
        yield from self.body
        for child in self.children:
            yield Line(child.line, f"{'#' * child.level} {child.title}")
            yield from child.lines()


def lines_of(text: str, first: int = 1) -> list[Line]:
    """The lines, without comments and horizontal rules."""
    text = _COLOUR.sub("", text)
    for wrong, right in _MOJIBAKE.items():
        text = text.replace(wrong, right)
    texts = [line.replace("\xa0", " ").rstrip() for line in text.split("\n")]
    found: list[Line] = []
    index = 0
    while index < len(texts):
        line, number = texts[index], index + first
        end = _fence_end(texts, index)
        if end:
            found += [Line(at + first, texts[at], code=True) for at in range(index, end + 1)]
            index = end
        elif line.lstrip().startswith("<!--"):
            end = next((at for at in range(index, len(texts)) if "-->" in texts[at]), None)
            if end is None:
                raise FormatError("this comment is never closed, so it hides the rest; add -->", number)
            found.append(Line(end + first, texts[end].rpartition("-->")[2].lstrip()))
            index = end
        elif line.startswith("<<<<<<< "):
            raise FormatError("a merge conflict is not resolved", number)
        else:
            found.append(Line(number, "" if _FURNITURE.fullmatch(line) else line))
        index += 1
    return found


def _fence_end(texts: list[str], start: int) -> int | None:
    """Where the fence that opens here closes. None if none opens, or if its writer forgot to close it."""
    opening = _FENCE.fullmatch(texts[start])
    if not opening:
        return None
    shows_markdown = opening[2].lower() in ("md", "markdown")
    for index in range(start + 1, len(texts)):
        fence = _FENCE.fullmatch(texts[index])
        if fence and fence[1].startswith(opening[1]):
            return None if fence[2] else index
        next_entry = texts[index].startswith("##") and re.search(r"20\d\d-?\d\d-?\d\d", texts[index])
        if (next_entry and index > start + 1 and not shows_markdown) or index - start > 2000:
            return None
    return None


def outline(lines: Sequence[Line]) -> Section:
    """The whole file, as a section of level 0."""
    path = [Section(0, "", 1)]
    for line in lines:
        heading = line.heading
        if not heading:
            path[-1].body.append(line)
            continue
        section = Section(len(heading[1]), heading[2].rstrip("# "), line.number)
        while path[-1].level >= section.level:
            path.pop()
        path[-1].children.append(section)
        path.append(section)
    return path[0]


def cells(line: Line) -> list[str] | None:
    """The cells of a table's row. A bar that is escaped or in backticks is text."""
    text = line.text.strip()
    if line.code or not (text.startswith("|") or (" | " in text and _starts_with_date(text))):
        return None
    found: list[list[str]] = [[]]
    paired = text.count("`") % 2 == 0
    for part in re.findall(r"\\\||`[^`]*`|[^|`\\]+|." if paired else r"\\\||[^|\\]+|.", text):
        if part == "|":
            found.append([])
        else:
            found[-1].append(part.replace("\\|", "|"))
    joined = ["".join(parts).strip() for parts in found]
    return joined[text.startswith("|") : -1 if not joined[-1] else None]


def _starts_with_date(text: str) -> bool:
    found = dates.find(text[:60])
    return bool(found and found.start() == 0 and text[found.end() :].lstrip().startswith("|"))


def prose(lines: Sequence[Line]) -> str:
    """The text with its wrapped lines joined. Paragraphs, lists and code keep their own lines."""
    parts: list[str] = []
    for code, run in groupby(lines, lambda line: line.code):
        if code:
            fenced = list(run)
            margin = fenced[0].indent
            parts += ["\n" + line.text[min(margin, line.indent) :] for line in fenced] + ["\n"]
            continue
        for line in run:
            text, last = line.text.strip(), parts[-1] if parts else "\n"
            if not text:
                parts.append("\n\n")
            elif line.item or line.heading or text.startswith("|"):
                parts.append(text if last.endswith("\n") else "\n" + text)
            else:
                # A wrapper may break a word after its hyphen.
                joined = last.endswith("\n") or re.fullmatch(r"\w-", last[-2:])
                parts.append(text if joined else " " + text)
    return re.sub(r"\n{3,}", "\n\n", "".join(parts)).strip()
