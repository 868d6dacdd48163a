"""What this machine knows and no retro holds yet: buffered entries, and remembered failures."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from retro_ledger.errors import FormatError
from retro_ledger.model import Entry
from retro_ledger.store import layout, retros, writing
from retro_ledger.store.unsaved import blocks, buffers, claims
from retro_ledger.system import files
from retro_ledger.text import digest
from retro_ledger.times import stamp

MOST_SESSIONS = 200
MOST_FAILURES = 30
_FAILURES = "failures"


class Unsaved(NamedTuple):
    """An agent's entry that is in no retro, with its fields as a buffer holds them."""

    agent: str
    fields: dict[str, Any]


def exchange(
    root: Path, top: Path | None, session: str, failures: Mapping[str, Unsaved]
) -> list[dict[str, Unsaved]]:
    """Store a session's failures by their causes, and give those of each other session.

    Each session has one ignored file, replaced in one step, so there is no lock. A scan can bring it back.
    """
    name = f"{digest(session)[:16]}.json"
    buffers.memorise(root, top, _FAILURES, name, json.dumps(failures))
    listed = buffers.memory_files(root, top, _FAILURES)
    for old in listed[MOST_SESSIONS:]:
        old.unlink(missing_ok=True)
    return [_failures_in(path) for path in listed[:MOST_SESSIONS] if path.name != name]


def _failures_in(path: Path) -> dict[str, Unsaved]:
    """Nothing, for a file that is gone or damaged."""
    try:
        found = {key: Unsaved(*pair) for key, pair in json.loads(files.peek(path)).items()}
        return {key: it for key, it in found.items() if it.fields["system"]["retro"]["finding"]}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}


def entries(root: Path, top: Path | None, now: datetime) -> list[Entry]:
    """As if each session were a retro. This takes no lock and writes nothing.

    A remembered failure may also be in a retro by now, under the same `finding`.
    """
    found = list(buffered(root, top, now))
    taken = {mark for path in buffers.every_file(root, top) for mark in fingerprints(files.peek(path))}
    for path in buffers.memory_files(root, top, _FAILURES):
        for unsaved in _failures_in(path).values():
            if unsaved.fields["system"]["retro"]["finding"] not in taken:
                found.append(unsaved)
    return [as_entry(unsaved, number, now) for number, unsaved in enumerate(found, 1)]


def buffered(root: Path, top: Path | None, now: datetime, *, findings: bool = True) -> Iterator[Unsaved]:
    """The entries of this checkout's buffers. What cannot be read is for a drain to report."""
    for buffer in buffers.find(root, top):
        with suppress(FormatError):
            for block in claims.unclaimed(buffer):
                if findings or not block.finding:
                    with suppress(FormatError):
                        yield Unsaved(buffer.agent, writing.valid_entry(blocks.parse(block), now, []))


def as_entry(unsaved: Unsaved, number: int, now: datetime) -> Entry:
    """Its `path` is the folder of buffers, and its ref names nothing in the ledger."""
    session = retros.text_of(retros.table(unsaved.fields["system"], "retro"), "session")
    document = {
        "schema_version": "1.0",
        "retro_id": f"unsaved-{unsaved.agent}-{re.sub('[<>]', '', session or '')}",
        "agent": unsaved.agent,
        "started_at": stamp(now),
        "entries": [unsaved.fields | {"id": f"NEW-{number:03}"}],
    }
    return retros.decode(document, layout.BUFFERS, []).entries[0]


def fingerprints(content: bytes) -> set[str]:
    """The findings in a buffer or a retro, told without the cost of parsing."""
    return {found.decode() for found in re.findall(rb"finding: *[\"']?(\w+)", content)}
