"""Markdown as lines under headings, and an entry's labelled parts, such as `**Status**: open`.

Logs are edited by hand, so this goes by lines: a CommonMark parser would lose the rest of a file to one
open fence, and the rest of a table to one blank line.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.errors import FormatError
from retro_ledger.importing import dates
from retro_ledger.text import FENCE, closing_fence

_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|(?<=##)(?=[^\s#]))(.*)")
_ITEM = re.compile(r"([ \t]*)(?:[-*+•–]|\d{1,4}[.)])[ \t]+(?=\S)")
#: A fence that is still open after so many lines was never closed.
_LONGEST_FENCE = 2000
#: Lines with nothing of an entry's own: rules, folds, and what a form puts in a field that was left empty.
_FURNITURE = re.compile(
    r"\s*+(?:-{3,}|\*{3,}|_{3,}|={3,}|_No response_"
    r"|</?details(?: open)?>|(?:<details>)?<summary>[^\d]*</summary>)"
)
#: Text pasted from a terminal may have these.
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
#: Dashes and arrows that an editor read as Windows-1252 and saved again.
_MOJIBAKE = {"â€”": "—", "â€“": "–", "â†’": "→"}

#: What each label stands for.
ROLES = {label: role for role, labels in known.load("logs")["labels"].items() for label in labels}
#: Nobody wraps text at fewer columns.
_WRAP_WIDTH = 50
_LABELLED = re.compile(r"[*_]{0,2}([A-Za-z][A-Za-z /-]{1,28}?)[*_]{0,2} ?[:：](?:\*\*|__|\*(?= ))?\s*")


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
    opening = re.match(FENCE, texts[start])
    if not opening:
        return None
    block = texts[start : start + _LONGEST_FENCE]
    end = closing_fence(block, 0)
    if end is None or end == len(block):
        return None
    reopened = any(text.lstrip().startswith(opening[1]) for text in block[1:end])
    next_entry = any(re.match(r"##.*20\d\d-?\d\d-?\d\d", text) for text in block[2:end])
    shows_markdown = opening[2].lower() in ("md", "markdown")
    return None if reopened or (next_entry and not shows_markdown) else start + end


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
    date = dates.find(text[:60]) if " | " in text else None
    date_is_first_cell = date and date.start() == 0 and text[date.end() :].lstrip().startswith("|")
    if line.code or not (text.startswith("|") or date_is_first_cell):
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


def label_of(title: str) -> str:
    """A heading or a table's column as a label."""
    return " ".join(title.strip("*_:：? ").lower().split())


def labelled(line: Line) -> tuple[str, str] | None:
    """The known label that starts a line, and the rest of the line."""
    found = None if line.code else _LABELLED.match(line.content)
    if found and label_of(found[1]) in ROLES:
        return label_of(found[1]), line.content[found.end() :]
    return None


def labelled_parts(lines: Sequence[Line]) -> dict[str, list[Line]]:
    """An entry's lines by their label, which is empty for those that have none.

    A heading labels everything up to the next one. A label in a line holds for that line and those that
    continue it, or, if nothing follows it in the line, for the block below.
    """
    parts: dict[str, list[Line]] = {"": []}
    section = label = ""
    indent, opens_block = 0, False
    for line, previous in zip(lines, [Line(0, ""), *lines], strict=False):
        heading, found = line.heading, labelled(line)
        # In running text, a wrapped line may happen to start with such a word.
        runs_on = len(previous.text) >= _WRAP_WIDTH and previous.text[-1].isalpha()
        wrapped = runs_on and line.content[:1].islower() and not line.item
        if heading:
            section = label = label_of(heading[2])
            parts.setdefault(label, []).append(Line(line.number, ""))
        elif found and not wrapped and ROLES.get(section) != "error":
            label, rest = found
            indent, opens_block = line.indent, not rest
            parts.setdefault(label, []).extend([Line(line.number, ""), Line(line.number, rest)])
        else:
            starts_block = line.text and not line.code and (line.item or not previous.text)
            if starts_block and line.indent <= indent and not opens_block:
                label = section
            parts[label].append(line)
    return {label: _unquoted(found) for label, found in parts.items()}


def _unquoted(lines: list[Line]) -> list[Line]:
    """Some tools put the whole text in a block quote, so that it cannot be taken for structure."""
    if not all(line.text.lstrip().startswith(">") for line in lines if line.text):
        return lines
    texts = [re.sub(r"^\s*> ?", "", line.text) for line in lines]
    # Quoted text is the writer's own, so nothing in it is a comment or a conflict.
    if any(text.lstrip().startswith(("<!--", "<<<<<<<")) for text in texts):
        return [Line(line.number, text) for line, text in zip(lines, texts, strict=True)]
    return lines_of("\n".join(texts))
