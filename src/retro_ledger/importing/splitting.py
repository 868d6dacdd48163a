"""Where the entries of a Markdown log start and end, in any of the layouts that people use."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.importing import dates, markdown
from retro_ledger.importing.markdown import Line, Section

#: As in `[ERR-20260720-017]`.
ID = re.compile(r"\[?\b([A-Z]{3,4})-(20\d\d)-?(\d\d)-?(\d\d)-[\w-]+\]?")
CHECKBOX = re.compile(r"\[([ xX])\]\s")
_HEADINGS = known.load("logs")["headings"]
_PHRASES = known.load("logs")["phrases"]
_COLUMNS = ("date", "source", "what went wrong", "what to do instead")
#: A heading of more words than this is a sentence about one thing, not the name of a group.
_GROUP_WORDS = 3
#: Paragraphs under a log's title that are taken to say what the file is for.
_INTRODUCTION = 4
_MOST_LABELS = 40
_HEADER_WIDTH = 70


@dataclass(slots=True)
class Piece:
    """The text of one entry. `date` is that of a heading above it, and `under` is that heading's title.

    It is `sure` when a date, an id or labels show it to be an entry.
    """

    line: int
    title: str = ""
    lines: list[Line] = field(default_factory=list)
    date: str = ""
    under: str = ""
    closed: bool = False
    sure: bool = False
    row: bool = False


class _Place(NamedTuple):
    title: str = ""
    date: str = ""
    closed: bool = False
    level: int = 0


class _Open(NamedTuple):
    """The entry that lines are being added to. A `bare` one starts with a plain line, not a list item."""

    piece: Piece
    margin: int
    bare: bool


def split(lines: Sequence[Line], *, napkin: bool, is_log: bool) -> tuple[list[Piece], list[Piece]]:
    """The entries, and the text that is left out. Undated text is an entry only if the file `is_log`."""
    splitter = _Splitter()
    splitter.walk(markdown.outline(list(_with_lost_headings(lines))), _Place())
    pieces = [piece for piece in splitter.pieces if not _is_template(piece)]
    wanted = _napkin_entries(pieces) if napkin else _log_entries(pieces, is_log=is_log)
    taken = set(map(id, wanted))
    return wanted, [*(piece for piece in pieces if id(piece) not in taken), *splitter.stray]


def _heads(what: str, title: str) -> bool:
    return bool(re.fullmatch(_HEADINGS[what], title))


def _log_entries(pieces: list[Piece], *, is_log: bool) -> list[Piece]:
    """Beside entries that are sure, only those that stand among them and have their form."""
    forms = {(piece.under, bool(piece.title)) for piece in pieces if piece.sure}
    if not forms:
        return pieces if is_log else []
    first = next(piece.line for piece in pieces if piece.sure)

    def belongs(piece: Piece) -> bool:
        if piece.title:
            return (piece.under, True) in forms and len(piece.title.split()) > _GROUP_WORDS
        listed = _heads("entries", piece.under) and piece.under.lower() != "papercuts"
        return listed or piece.closed or ((piece.under, False) in forms and piece.line > first)

    return [piece for piece in pieces if piece.sure or belongs(piece)]


def _napkin_entries(pieces: list[Piece]) -> list[Piece]:
    """A napkin also holds preferences and facts. Its table of corrections, if it has one, is the log."""
    has_table = any(piece.row for piece in pieces)

    def belongs(piece: Piece) -> bool:
        is_mistake = bool(re.search(_HEADINGS["mistakes"], piece.under))
        if not has_table:
            return piece.sure or is_mistake
        return piece.row or (piece.sure and (is_mistake or _has_labels(piece.lines[1:])))

    return list(filter(belongs, pieces))


def _is_template(piece: Piece) -> bool:
    first = piece.title or piece.lines[0].text
    unfilled = re.search(_PHRASES["placeholder"], first[:40]) and not (dates.find(first) or ID.search(first))
    return bool(unfilled or re.fullmatch(_PHRASES["nothing_yet"], first))


def _has_labels(lines: Sequence[Line]) -> bool:
    return any(map(markdown.labelled, lines))


def _with_lost_headings(lines: Sequence[Line]) -> Iterator[Line]:
    """Mend the headings of `.learnings`, where an entry has one id and one `Logged` line.

    An edit may destroy an entry's heading, or give a part of it the entry's own level.
    """
    level, logged, inside = 2, True, False
    for line in lines:
        heading, found = line.heading, markdown.labelled(line)
        if heading and ID.search(heading[2]):
            level, logged, inside = len(heading[1]), False, True
        elif heading and inside and markdown.label_of(heading[2]) in markdown.ROLES:
            yield Line(line.number, f"{'#' * min(level + 1, 6)} {heading[2]}")
            continue
        elif heading and len(heading[1]) <= level:
            logged = inside = False
        elif found and found[0] == "logged" and dates.find(found[1]):
            if logged:
                yield Line(line.number, f"{'#' * level} -")
            logged = inside = True
        yield line


class _Splitter:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        #: Paragraphs and tables that belong to no entry.
        self.stray: list[Piece] = []
        self._columns: Sequence[str] = _COLUMNS

    def walk(self, section: Section, place: _Place) -> None:
        title = section.title
        if _heads("instructions", title) and not any(map(_starts_dated, section.body)):
            for child in section.children:
                if dates.find(child.title) or ID.search(child.title):
                    self.walk(child, place)
        elif _is_entry(section):
            self._entry(section, place)
        else:
            date = dates.find(title)
            closed = place.closed or _heads("closed", title)
            inner = _Place(title, date[0] if date else place.date, closed, section.level)
            self._list(section.body, inner)
            for child in section.children:
                self.walk(child, inner)

    def _entry(self, section: Section, place: _Place) -> None:
        others = [child for child in section.children if _is_marked(child.title)]
        section.children = [child for child in section.children if not _is_marked(child.title)]
        lines = list(section.lines())
        marked = _is_marked(section.title) or ID.search(section.title) or dates.find(section.title)
        piece = self._add(section.line, place, sure=bool(marked or _has_labels(lines) or _has_parts(section)))
        piece.title, piece.lines = section.title or "-", lines
        for child in others:
            self.walk(child, place)

    def _add(self, line: int, place: _Place, *, sure: bool) -> Piece:
        sure = sure or bool(place.date)
        self.pieces.append(Piece(line, date=place.date, under=place.title, closed=place.closed, sure=sure))
        return self.pieces[-1]

    def _list(self, body: list[Line], place: _Place) -> None:
        """Entries that are list items, rows, or paragraphs under a bare line with their time."""
        start, paragraphs = len(self.pieces), 0
        current: _Open | None = None
        padded = [Line(0, ""), *body, Line(0, "")]
        for index, line in enumerate(body):
            above, below = padded[index], padded[index + 2]
            row = markdown.cells(line)
            at_margin = not current or line.indent <= current.margin + 1
            in_paragraphs = bool(current and current.bare)
            dated = _starts_dated(line)
            if row is not None and at_margin and not in_paragraphs:
                self._row(line, row, below, place)
                current = None
            elif line.item and at_margin and (dated or not _is_part(line, current)):
                current = _Open(self._add(line.number, place, sure=dated), line.indent, bare=False)
                current.piece.lines.append(Line(line.number, line.content))
            elif dated and not line.item and at_margin and (not above.text or _has_clock(line)):
                current = _Open(self._bare(line, below, place), line.indent, bare=True)
            elif not above.text and at_margin and _opens_paragraph_entry(body, index, current):
                current = _Open(self._add(line.number, place, sure=True), line.indent, bare=True)
                current.piece.lines.append(line)
            elif current:
                current.piece.lines.append(line)
                current.piece.sure |= bool(_label(line))
            elif line.text and not above.text and not line.code:
                paragraphs += 1
                if paragraphs > (_INTRODUCTION if place.level <= 1 else 1):
                    self.stray.append(Piece(line.number, under=place.title))
        for piece in self.pieces[start:]:
            piece.sure |= bool(dates.set_apart(markdown.prose(piece.lines)))

    def _bare(self, line: Line, below: Line, place: _Place) -> Piece:
        """A line that starts with a date is a header, such as `time — model — user`, or the text itself."""
        piece = self._add(line.number, place, sure=True)
        if not below.text or (_has_clock(line) and len(line.text) < _HEADER_WIDTH):
            piece.title = line.content
        else:
            piece.lines.append(line)
        return piece

    def _row(self, line: Line, row: list[str], below: Line, place: _Place) -> None:
        """A row becomes labelled lines. A table may go on after a gap, or lack its header."""
        dated = any(dates.leading(cell) for cell in row[:2])
        if not any(re.search(r"[^\W_]", cell) for cell in row):
            return
        is_header = all(markdown.label_of(cell) in markdown.ROLES for cell in row)
        if not dated and (is_header or re.fullmatch(r"[|:\s-]+", below.text)):
            self._columns = [markdown.label_of(cell) for cell in row]
            return
        columns = list(self._columns)
        if not any(markdown.ROLES.get(column) == "text" for column in columns):
            if not dated:
                self.stray.append(Piece(line.number, under=place.title))
                return
            # In another language, the columns still have the usual order.
            columns = list(_COLUMNS) if len(columns) == len(_COLUMNS) else []
        if len(row) < len(columns) and "source" in columns and len(row) > 1 and len(row[1].split()) > 2:
            columns.remove("source")
        if not columns:
            columns = ["date", "description"] if dates.leading(row[0]) else ["number", "date", "description"]
        row = [*row[: len(columns) - 1], " | ".join(row[len(columns) - 1 :])]
        piece = self._add(line.number, place, sure=True)
        piece.row = True
        for column, cell in zip(columns, row, strict=False):
            piece.lines += [Line(line.number, f"### {column or 'cell'}"), Line(line.number, cell, code=True)]


def _opens_paragraph_entry(body: Sequence[Line], start: int, current: _Open | None) -> bool:
    """Whether a paragraph has a `Date:` line, or ends with its date, and so is an entry of its own."""
    if current and not (current.bare and not current.piece.title):
        return False
    paragraph = list(takewhile(lambda line: line.text and not line.code, body[start : start + _MOST_LABELS]))
    if any(_label(line) == "date" and dates.find(line.text) for line in paragraph):
        return True
    started_with_date = current and _starts_dated(current.piece.lines[0])
    return not started_with_date and bool(dates.trailing(markdown.prose(paragraph)))


def _has_clock(line: Line) -> bool:
    found = dates.leading(line.content)
    return bool(found and found["clock"])


def _is_marked(title: str) -> bool:
    """Whether a heading starts with an id or a checkbox, which only an entry's does."""
    return bool(ID.match(title.lstrip("*`")) or CHECKBOX.match(title))


def _starts_dated(line: Line) -> bool:
    return not line.code and not line.text.lstrip().startswith(">") and bool(dates.leading(line.content))


def _label(line: Line) -> str | None:
    found = markdown.labelled(line)
    return found[0] if found else None


def _is_part(item: Line, current: _Open | None) -> bool:
    """Whether an item such as `- Fix: …` belongs to the entry before it, which has each label once."""
    if not current:
        return False
    label = _label(item)
    return current.bare or bool(label and label not in map(_label, current.piece.lines[-_MOST_LABELS:]))


def _has_parts(section: Section) -> bool:
    return any(markdown.label_of(child.title) in markdown.ROLES for child in section.children)


def _is_entry(section: Section) -> bool:
    """Whether a heading is that of one entry, and not of a group of them."""
    title, date = section.title, dates.find(section.title)
    if _is_marked(title):
        return True
    if (section.level <= 1 and not date) or _heads("entries", title) or _heads("closed", title):
        return False
    words = len(re.findall(r"\w[\w.'-]*", title.replace(date[0], "") if date else title))
    top = [line for line in section.body if line.text and not line.code and line.indent < 2]
    if top and _label(top[0]):
        # A day's list may have many entries, each with the same labels.
        repeated = top[0].item and _label(top[0]) in map(_label, top[1:])
        return bool(date and words) or not repeated
    if any(dates.find(child.title) or ID.search(child.title) for child in section.children):
        return False
    if _has_parts(section):
        return True
    if not top:
        return not section.children and (words > _GROUP_WORDS or any(line.code for line in section.body))
    return _is_one_text(top, dated=bool(date), words=words, has_children=bool(section.children))


def _is_one_text(top: list[Line], *, dated: bool, words: int, has_children: bool) -> bool:
    """Whether the lines under a heading of so many words tell of one thing."""
    if _starts_dated(top[0]) or markdown.cells(top[0]) is not None:
        return False
    if dated:
        return words > 0 or not top[0].item
    if any(_starts_dated(line) or markdown.cells(line) for line in top):
        return False
    if words > _GROUP_WORDS:
        return not top[0].item or _has_labels(top)
    return not has_children and not any(line.item for line in top[:3])
