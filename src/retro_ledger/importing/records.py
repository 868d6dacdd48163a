"""Logs of one JSON record a line: the papercuts command's, and mulch's."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from retro_ledger.errors import FormatError
from retro_ledger.importing.notes import Log, Note, severity_of
from retro_ledger.model import word
from retro_ledger.store.retros import Fields, bad_time, table, text_of
from retro_ledger.text import counted
from retro_ledger.times import parse_time

#: These name the writer's own folders.
_PRIVATE = ("cwd", "repo")


def read(text: str) -> Log:
    log = Log("papercuts")
    records = list(_records(text, log))
    notes: dict[object, Note] = {}
    resolutions, others = [], []
    for line, record in records:
        kind = word(text_of(record, "kind") or text_of(record, "type") or "")
        try:
            if "kind" not in record and "type" in record and kind != "cut":
                log.tool = "mulch"
            if kind == "resolve":
                resolutions.append(record)
            elif kind in ("failure", "cut") or (not kind and "text" in record):
                note = _failure(line, record) if kind == "failure" else _cut(line, record)
                # Git's union merge repeats lines, and the first wins.
                notes.setdefault(note.id or line, note)
            else:
                others.append((line, kind))
        except FormatError as error:
            log.left_out.append((line, f"{error.reason}; this line was left out"))
    for record in reversed(resolutions):
        # One may close a cut in another file.
        closed = notes.get(text_of(record, "id"))
        if closed:
            closed.status, closed.resolution = "encoded", text_of(record, "note") or ""
            closed.resolved_at = parse_time(text_of(record, "ts") or "")
    log.notes = list(notes.values())
    if not log.notes and not resolutions and not any("recorded_at" in record for _, record in records):
        line, reason = next(iter(log.left_out), (1, "it has neither papercuts nor mulch's records"))
        raise FormatError(reason.removesuffix("; this line was left out"), line)
    if others and log.tool != "mulch":
        log.left_out.append((others[0][0], f"left out {counted(len(others), 'record')} of an unknown kind"))
    return log


def _records(text: str, log: Log) -> Iterator[tuple[int, Fields]]:
    for number, line in enumerate(text.split("\n"), 1):
        # People add comments, and an agent's answer may come in a Markdown fence.
        if not line.strip() or line.lstrip().startswith(("#", "//", "```")):
            continue
        try:
            record = json.loads(line.lstrip("\ufeff").rstrip().removesuffix(","))
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            yield number, record
        else:
            log.left_out.append((number, "not one JSON object on one line; this line was left out"))


def _cut(line: int, record: Fields) -> Note:
    note = _note(line, record, text="text", time="ts")
    evidence = table(record, "evidence")
    note.command = text_of(evidence, "cmd") or ""
    note.error = text_of(evidence, "stderr") or ""
    note.severity = severity_of(text_of(record, "severity") or "")
    note.agent = text_of(record, "agent") or ""
    return note


def _failure(line: int, record: Fields) -> Note:
    note = _note(line, record, text="description", time="recorded_at")
    note.remedy = note.extra.pop("resolution", "")
    return note


def _note(line: int, record: Fields, *, text: str, time: str) -> Note:
    said = (text_of(record, text) or "").strip()
    if not said:
        raise FormatError(f"the record has no {text}")
    used = (text, time, "kind", "type", "agent", *_PRIVATE)
    extra = {key: _flat(value) for key, value in record.items() if value and key not in used}
    return Note(line=line, text=said, time=_time(record, time), id=text_of(record, "id"), extra=extra)


def _time(record: Fields, key: str) -> datetime | None:
    if not record.get(key):
        return None
    time = parse_time(str(record[key]))
    if not time:
        raise FormatError(bad_time(key, record[key]))
    return time


def _flat(value: Any) -> str:
    """Lines of text, in which a secret is found as it would be anywhere else."""
    if isinstance(value, dict):
        return "\n".join(f"{key}: {item}" for key, item in value.items() if item and key not in _PRIVATE)
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
