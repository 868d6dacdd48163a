"""Logs in Markdown: papercuts, `.learnings`, napkins and frog's entries."""

import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from retro_ledger import known
from retro_ledger.errors import FormatError
from retro_ledger.importing import dates, markdown, splitting
from retro_ledger.importing.markdown import Line
from retro_ledger.importing.notes import Log, Note, severity_of
from retro_ledger.system import yamlio
from retro_ledger.text import counted, one_line
from retro_ledger.times import parse_time

_KNOWN = known.load("logs")
_RESOLVED = re.compile(_KNOWN["phrases"]["resolved"])
#: Paragraphs that an empty log has, to say what it is for.
_MOST_IN_A_TEMPLATE = 2
_SEPARATORS = " \t—–-:：·|,"


def read(path: Path, text: str) -> Log:
    header, body = _front_matter(text)
    calendar = dates.Calendar(body)
    lines = markdown.lines_of(body, first=text.count("\n") - body.count("\n") + 1)
    in_dated_folder = re.match(r"\d{14}", path.parent.name)
    if isinstance(header.get("title"), str) and (in_dated_folder or "severity" in header):
        return Log("frog", [_frog(path, header, lines, calendar)])
    title = next((line.text for line in lines if line.heading), "")
    tool = _tool(f"{path.parent.name}/{path.name} {title}".lower(), body)
    pieces, rest = splitting.split(lines, napkin=tool == "napkin", is_log=tool is not None)
    log = Log(tool or "papercuts")
    for piece in pieces:
        note = _note(piece, calendar)
        if note.text:
            log.notes.append(note)
        else:
            log.left_out.append((piece.line, "this entry has no text, and was left out"))
    if not log.notes and (not tool or (rest and tool != "napkin")):
        raise FormatError(
            "cannot tell where its entries start; begin each with its date, in a heading or a list item",
            min((piece.line for piece in rest), default=1),
        )
    if not (log.notes or rest) and _paragraphs(lines) > _MOST_IN_A_TEMPLATE:
        log.left_out.append((1, "all of it was taken for an introduction; begin each entry with its date"))
    if rest:
        log.left_out.append((min(piece.line for piece in rest), _left_out(rest)))
    return log


def _front_matter(text: str) -> tuple[dict[str, object], str]:
    found = re.match(r"(?s)\s*---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*(?:\n|\Z)", text)
    if not found:
        return {}, text
    header = yamlio.load(found[1], yamlio.Dialect(frozenset(("title", "severity")), frozenset(("title",))))
    return header if isinstance(header, dict) else {}, text[found.end() :]


def _tool(names: str, text: str) -> str | None:
    if ".learnings/" in names or re.search(r"(?m)^#+ \[(?:ERR|LRN|FEAT)-", text):
        return "learnings"
    if "napkin" in names or re.search(r"(?i)\| *what to do instead *\||\n +do instead:", text):
        return "napkin"
    return "papercuts" if re.search(r"paper.?cut|friction", names) else None


def _paragraphs(lines: list[Line]) -> int:
    """How many paragraphs of plain sentences there are."""
    starts = (line for above, line in pairwise(lines) if not above.text and not line.code)
    return sum(not (line.item or line.heading) and len(line.text.split()) > 5 for line in starts)


def _left_out(pieces: list[splitting.Piece]) -> str:
    places = list(dict.fromkeys(f'"{one_line(piece.under, 40)}"' for piece in pieces if piece.under))
    shown = [*places[:4], "…"] if len(places) > 4 else places
    under = f" under {', '.join(shown)}" if shown else ""
    return f"left out {counted(len(pieces), 'passage')}{under}: not dated, or not friction"


def _frog(path: Path, header: dict[str, object], lines: list[Line], calendar: dates.Calendar) -> Note:
    """A folder for each entry, whose name starts with the time."""
    note = _note(splitting.Piece(1, lines=lines), calendar)
    note.text = _titled(str(header["title"]), note.text)
    note.severity = severity_of(str(header.get("severity") or ""))
    note.extra |= {
        key: str(value) for key, value in header.items() if key not in ("title", "severity") and value
    }
    stamp = re.match(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)", path.parent.name)
    if stamp:
        note.time, note.id = parse_time("{}-{}-{}T{}:{}:{}Z".format(*stamp.groups())), path.parent.name
    return note


def _note(piece: splitting.Piece, calendar: dates.Calendar) -> Note:
    note = Note(line=piece.line, text="", time=calendar.read(piece.date, piece.line))
    lines = list(piece.lines)
    starts_with_text = bool(lines) and not piece.title and not piece.row
    head = lines[0].text if starts_with_text else piece.title
    closed = piece.closed or bool(_RESOLVED.search(head))
    box = splitting.CHECKBOX.match(head)
    if box:
        head, closed = head[box.end() :], closed or box[1] != " "
    head = _take_id(note, head) if piece.title else head
    head = _take_date(note, head, calendar, anywhere=bool(piece.title))
    if starts_with_text:
        lines[0], head = Line(piece.line, head), ""
    parts = {label: markdown.prose(found) for label, found in markdown.labelled_parts(lines).items()}
    _take_parts(note, {label: text for label, text in parts.items() if text}, calendar)
    _take_title(note, head)
    date = dates.set_apart(note.text)
    if date and not note.time:
        note.time = calendar.read(date[0], piece.line)
    mark = _RESOLVED.search(note.text)
    if "status" not in note.extra and (closed or mark or note.resolved_at):
        note.status = "encoded"
        note.resolution = note.resolution or (note.text[mark.start() :] if mark else "")
    if note.status != "open" and not note.resolved_at:
        with suppress(FormatError):
            note.resolved_at = calendar.read(note.resolution[:40], piece.line)
    note.remedy = note.remedy or _remedy_in(note.text)
    return note


def _remedy_in(text: str) -> str:
    """What follows a word such as `Workaround:`, or else a later sentence that says what to do."""
    named = re.search(_KNOWN["phrases"]["remedy"], text)
    if named:
        return named[1]
    sentences = re.split(r"(?<=[.!?;])\s+", text)[1:]
    return next((it for it in sentences if re.search(_KNOWN["phrases"]["advice"], it)), "")


def _take_id(note: Note, title: str) -> str:
    found = splitting.ID.search(title)
    if not found:
        return title
    # Ids are chosen by hand and often used twice, so the rest of the heading is part of the name.
    note.id = " ".join(title[found.start() :].split())
    note.kind = _KNOWN["kinds"].get(found[1], "difficulty")
    note.time = parse_time("-".join(found.groups()[1:])) or note.time
    note.extra["id"] = found[0].strip("[]")
    return title.replace(found[0], "")


def _take_date(note: Note, text: str, calendar: dates.Calendar, *, anywhere: bool) -> str:
    """The text without its date, and without the marks that set the date off."""
    found = dates.leading(text) or (dates.find(text) if anywhere else None)
    if not found:
        return text
    note.time = calendar.read(found[0], note.line)
    before, after = text[: found.start()], text[found.end() :]
    while before[-1:] + after[:1] in ("[]", "()", "**", "__", "``"):
        before, after = before[:-1], after[1:]
    if before.strip("*_ "):
        return f"{before.rstrip(_SEPARATORS)} {after.lstrip(_SEPARATORS)}".strip()
    # As in `**[date] rule**`, emphasis that opened before the date closes further on.
    after = after.replace(before.strip(), "", 1) if before.strip() else after
    return re.sub(r"^(?:\s*(?:[—–:：·|,]|-+(?=\s|$)))*\s*", "", after)


def _take_parts(note: Note, parts: dict[str, str], calendar: dates.Calendar) -> None:
    def taken(role: str) -> list[str]:
        return [parts.pop(label) for label, its in markdown.ROLES.items() if its == role and label in parts]

    def value(label: str) -> str:
        return parts.get(label, "").strip("`*\"' ")

    note.text = "\n\n".join(filter(None, (parts.pop("", ""), *taken("text"))))
    note.remedy = "\n\n".join(taken("remedy"))
    for label in ("logged", "date"):
        time = calendar.read(value(label), note.line)
        if time:
            note.time = time
            del parts[label]
    note.severity = severity_of(value("severity") or value("priority"))
    note.target, note.problem = value("area"), value("pattern-key")
    note.by_user = value("source").lower().startswith("user")
    statuses = (ours for ours, theirs in _KNOWN["statuses"].items() if re.match(theirs, value("status")))
    note.status = next(statuses, "open")
    note.resolved_at = calendar.read(value("resolved")[:40], note.line)
    note.resolution = parts.get("notes") or parts.get("resolution", "")
    commands = (text for label, text in parts.items() if markdown.ROLES.get(label) == "command")
    note.command = _code(next(commands, ""))
    note.error = _code(parts.get("error") or parts.get("error message", ""))
    note.extra |= parts


def _code(text: str) -> str:
    """What is in the first fence or backticks, if the text starts with them."""
    found = re.match(r"(?s)(`{3,}+|~{3,}+)[^\n]*+\n(.*?)\n\1|`([^`]+)`", text)
    return (found[2] or found[3] or "") if found else text


def _take_title(note: Note, title: str) -> None:
    """A heading may hold no title at all, but a severity, a slug, or a model and its user."""
    title = re.sub(r"^\d{1,4}[.)] ", "", title.replace("~~", "").strip(_SEPARATORS))
    first = re.split(r" [—–·|-] ", title)[0]
    is_label = len(first.split()) == 1 or bool(re.fullmatch(r"\w+(?: \w+)? \d[\d.]*", first))
    if note.text and is_label and len(title.split()) <= 6:
        note.severity = note.severity or severity_of(first)
        note.extra["heading"] = title
    else:
        note.text = _titled(title, note.text)
    for label in ("details", "context", "impact", "error"):
        if len(note.text.split()) < 2 and label in note.extra:
            note.text = _titled(note.text, note.extra.pop(label))


def _titled(title: str, text: str) -> str:
    if not (title and text):
        return title or text
    return f"{title}{'' if title[-1] in '.!?:。' else '.'} {text}"
