"""Reading retro files: whatever has the essentials is read, and anything else is refused whole."""

import os
import re
import sys
from collections.abc import Iterator
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from retro_ledger import schema
from retro_ledger.agents import catalog
from retro_ledger.errors import FormatError
from retro_ledger.model import SEVERITIES, STATUSES, Entry, Failure, Notice, Retro, word
from retro_ledger.store import layout
from retro_ledger.system import files, yamlio
from retro_ledger.text import digest
from retro_ledger.times import parse_time

Fields = dict[str, Any]
#: The keys that lead to a mistake in a file, and what it is.
Flaw = tuple[tuple[str | int, ...], str]

_PROSE = {"description", "workaround", "suggested_encoding", "summary", "resolved_by", "target"}
_HEADER = ("schema_version", "retro_id", "agent", "started_at")
_OTHER_KEYS = "plan_id entries id kind target severity references system compound status source first_seen_at"
DIALECT = yamlio.Dialect(frozenset((*_PROSE, *_HEADER, *_OTHER_KEYS.split())), frozenset(_PROSE))

_word = lru_cache(maxsize=512)(word)


class _Unreadable(Exception):
    """Its arguments are a `Flaw`. A line is looked up only for a retro that has one."""


def paths(root: Path) -> Iterator[str]:
    """Every retro file, relative to the root, in the order that decides between duplicates.

    A folder that cannot be listed stands in for its files, with a final slash, and `read` refuses it.
    """
    for folder, ending in layout.RETRO_FOLDERS.items():
        found = []
        failures: list[OSError] = []
        for parent, _, listed in os.walk(root / folder, onerror=failures.append):
            prefix = Path(parent).relative_to(root).as_posix()
            found += [
                f"{prefix}/{name}"
                for name in listed
                if name.lower().endswith(ending) and name[0] != "." and name.lower() != "readme.md"
            ]
        refused = (
            Path(it.filename) for it in failures if not isinstance(it, FileNotFoundError | NotADirectoryError)
        )
        yield from sorted(found + [f"{it.relative_to(root).as_posix()}/" for it in refused])


def short_hash(retro_id: str) -> str:
    """The part of a short ref that stands for the retro."""
    own = re.search(r"(?<![0-9A-Za-z])[0-9a-f]{8}\Z", retro_id)
    return own[0] if own else digest(retro_id)[:8]


def header_text(root: Path, path: str) -> str:
    return yamlio.front_matter(files.read_text(root / path))[0]


def read(root: Path, path: str, warnings: list[Notice], document: object = None) -> Retro:
    """One retro, or a FormatError. What is doubtful but readable is added to `warnings`.

    `document` is its front matter, if that has been loaded already.
    """
    if path.endswith("/"):
        raise FormatError("this folder cannot be read; check its permissions")
    doubts: list[Flaw] = []
    try:
        retro = decode(document or load(root, path), path, doubts)
    except _Unreadable as error:
        where, reason = error.args
        raise FormatError(reason, line_of(root, path, *where)) from None
    if doubts:
        where, reason = doubts[0]
        more = f" (and {len(doubts) - 1} more such in this file)" if doubts[1:] else ""
        warnings.append(Notice(path, line_of(root, path, *where), reason + more))
    return retro


def load(root: Path, path: str) -> Any:
    return yamlio.load(header_text(root, path), DIALECT)


def line_of(root: Path, path: str, *where: str | int) -> int:
    return yamlio.line_of(header_text(root, path), where, DIALECT)


def deviations(root: Path, path: str) -> list[Notice]:
    """Each way in which a readable retro departs from schema 1.0, in the order of its lines."""
    text = header_text(root, path)
    found = schema.deviations(yamlio.load(text, typed=True), "retro")
    labelled = [(at, f"{at[-1]}: {why}" if at and isinstance(at[-1], str) else why) for at, why in found]
    return notices(path, text, labelled)


def notices(path: str, text: str, flaws: list[Flaw]) -> list[Notice]:
    """Each flaw at the line that its keys lead to, found in one pass over the text."""
    if not flaws:
        return []
    spans = yamlio.locate(text, DIALECT)
    located, line, counted = [], 1, 0
    for offset, reason in sorted((spans.nearest(at), reason) for at, reason in flaws):
        line, counted = line + text.count("\n", counted, offset), offset
        located.append(Notice(path, line, reason))
    return located


def decode(document: Any, path: str, doubts: list[Flaw]) -> Retro:
    started_at = _check_header(document)
    listed = document.get("entries") or []
    if not isinstance(listed, list):
        raise _Unreadable(("entries",), "entries must be a list")
    retro_id = document["retro_id"]
    shared = {
        "retro_id": retro_id,
        "path": path,
        "agent": catalog.spelled(text_of(document, "agent") or "unknown"),
    }
    prefix = short_hash(retro_id)
    return Retro(
        id=retro_id,
        path=path,
        agent=shared["agent"],
        plan_id=text_of(document, "plan_id"),
        started_at=started_at,
        day=_folder_day(path.rpartition("/")[0]) or started_at.date(),
        entries=tuple(
            _entry(fields, index, prefix, shared, started_at, doubts) for index, fields in enumerate(listed)
        ),
    )


def _check_header(document: Any) -> datetime:
    if not isinstance(document, dict):
        raise _Unreadable((), "the front matter must be a mapping of fields")
    version = text_of(document, "schema_version")
    if version and version.lower().removeprefix("v").partition(".")[0] != "1":
        reason = f"unsupported schema_version {version[:20]}: this release reads version 1.x"
        raise _Unreadable(("schema_version",), reason)
    for key in _HEADER:
        if key not in document or not (text_of(document, key) or key == "agent"):
            raise _Unreadable((key,), f"the required field {key} is missing")
    for key in ("retro_id", "started_at"):
        if re.search(r"<[^<>]+>", document[key]):
            reason = f"unfilled template: {key} is still a placeholder; fill it in or delete the file"
            raise _Unreadable((key,), reason)
    if not (started_at := parse_time(document["started_at"])):
        raise _Unreadable(("started_at",), bad_time("started_at", document["started_at"]))
    return started_at


def bad_time(key: str, value: object) -> str:
    return (
        f"{key} {str(value)[:40]!r} is not a time that reads one way only; write it as 2026-05-18T15:30:00Z"
    )


def _entry(
    fields: Any, index: int, prefix: str, shared: Fields, started_at: datetime, doubts: list[Flaw]
) -> Entry:
    if not isinstance(fields, dict):
        raise _Unreadable(("entries", index), "an entry must be a mapping with id, kind and description")
    for key in ("id", "kind", "description"):
        if not text_of(fields, key):
            cause = "must be text; quote it" if fields.get(key) else "is missing"
            raise _Unreadable(("entries", index, key), f"the required field {key} of an entry {cause}")
    system = table(fields, "system")
    # Some writers put lifecycle fields beside the description.
    lifecycle, own = fields | table(system, "compound"), table(system, "retro")
    status = _word(text_of(lifecycle, "status") or "open")
    if status not in STATUSES:
        reason = f"status {status[:40]!r} is none of {', '.join(STATUSES)}, so it counts as other"
        doubts.append((("entries", index, "system", "compound", "status"), reason))
    seen = text_of(lifecycle, "first_seen_at")
    first_seen_at = parse_time(seen) if seen else started_at
    if not first_seen_at:
        reason = bad_time("first_seen_at", seen)
        doubts.append((("entries", index, "system", "compound", "first_seen_at"), reason))
    severity = _word(text_of(fields, "severity") or "")
    # Every retro has the same few ids and targets, and a large ledger should hold each once.
    entry_id, target = sys.intern(fields["id"].strip()), text_of(fields, "target")
    return Entry(
        **shared,
        ref=f"{prefix}:{entry_id}",
        id=entry_id,
        kind=_word(fields["kind"]),
        description=fields["description"],
        first_seen_at=first_seen_at or started_at,
        status=status,
        target=target and sys.intern(target),
        severity=severity if severity in SEVERITIES else None,
        workaround=text_of(fields, "workaround"),
        suggested_encoding=text_of(fields, "suggested_encoding"),
        resolved_by=text_of(lifecycle, "resolved_by"),
        encoded_at=parse_time(text_of(lifecycle, "last_harvested_at") or "") if status == "encoded" else None,
        problem=text_of(own, "problem"),
        commit=text_of(own, "commit"),
        bases=texts_of(own, "bases"),
        fix=text_of(own, "fix"),
        failure=failure_of(own),
        evidence=texts_of(own, "evidence"),
        finding=text_of(own, "finding"),
        session=text_of(own, "session"),
        reason=text_of(own, "reason"),
        alone=text_of(own, "scope") == "entry",
    )


def failure_of(own: Fields) -> Failure | None:
    """The failure in the fields under `system.retro`."""
    command, error = text_of(own, "command"), text_of(own, "error")
    return Failure(command or "", error or "") if command or error else None


@lru_cache(maxsize=64)
def _folder_day(folder: str) -> date | None:
    name = folder.rpartition("/")[2]
    time = parse_time(name) if re.fullmatch(r"\d{4}-\d\d-\d\d", name) else None
    return time.date() if time else None


def text_of(fields: Fields, key: str) -> str | None:
    value = fields.get(key)
    return value if value and type(value) is str else None


def texts_of(fields: Fields, key: str) -> tuple[str, ...]:
    value = fields.get(key)
    return tuple(item for item in value if isinstance(item, str)) if type(value) is list else ()


def table(fields: Fields, key: str) -> Fields:
    value = fields.get(key)
    return value if type(value) is dict else {}
