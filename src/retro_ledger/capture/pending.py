"""What waits in the buffers. This takes no lock and writes nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from retro_ledger.agents import catalog
from retro_ledger.errors import FormatError
from retro_ledger.iterables import Progress, reported
from retro_ledger.model import Failure, Notice
from retro_ledger.problems import advice
from retro_ledger.store import writing
from retro_ledger.store.retros import Fields, failure_of, table, text_of, texts_of
from retro_ledger.store.unsaved import blocks, buffers, claims
from retro_ledger.store.unsaved.blocks import Block
from retro_ledger.system import files
from retro_ledger.times import parse_time
from retro_ledger.workspace import Workspace

#: A session that has noted nothing for this long is over, even if no hook said so.
ABANDONED = timedelta(days=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class PendingEntry:
    """`number` is its place in the list, from 1. A `finding` came from a scan and awaits review."""

    number: int
    agent: str
    kind: str
    target: str | None
    description: str
    hint: str
    finding: bool
    workaround: str | None = None
    failure: Failure | None = None
    evidence: tuple[str, ...] = ()


class Content(NamedTuple):
    """One buffer as it was read: its entries by their numbers, and the blocks that are no entries."""

    buffer: buffers.Buffer
    entries: dict[int, tuple[Block, Fields]]
    broken: list[Block]


@dataclass(frozen=True, slots=True)
class Pending:
    """Pass it to `drain` to act on exactly these entries, whatever has arrived since."""

    entries: tuple[PendingEntry, ...]
    warnings: tuple[Notice, ...]
    _contents: tuple[Content, ...] = field(repr=False, compare=False)


def pending(
    workspace: Workspace, agent: str | None, *, ending: str | None = None, progress: Progress | None = None
) -> Pending:
    """For a session that is `ending`, the notes of sessions that are still at work are left out."""
    workspace.require_enabled()
    now = workspace.now()
    entries: list[PendingEntry] = []
    warnings: list[Notice] = []
    contents = []
    for buffer in buffers.find(workspace.root, workspace.top, catalog.calling(agent)):
        name = files.shown(buffer.path, workspace.root)
        try:
            waiting = reported(claims.unclaimed(buffer), "Reading entries", progress)
            read, broken = _read(name, waiting, now, warnings)
        except FormatError as error:
            warnings.append(Notice(files.shown(Path(error.path), workspace.root), error.line, error.reason))
            continue
        numbered = dict(enumerate(_due(read, ending, now) if ending else read, len(entries) + 1))
        contents.append(Content(buffer, numbered, broken))
        entries += [_described(number, buffer.agent, fields) for number, (_, fields) in numbered.items()]
    return Pending(tuple(entries), tuple(warnings), tuple(contents))


def own(entry: Fields) -> Fields:
    """The fields under `system.retro`."""
    return table(entry["system"], "retro")


def seen_at(entry: Fields) -> datetime:
    """When an entry that `valid_entry` has made was observed."""
    time = parse_time(entry["system"]["compound"]["first_seen_at"])
    assert time
    return time


def _read(
    name: str, found: Iterable[Block], now: datetime, warnings: list[Notice]
) -> tuple[list[tuple[Block, Fields]], list[Block]]:
    """The entries among the blocks, and the blocks that are none."""
    entries, broken = [], []
    for block in found:
        doubts: list[str] = []
        try:
            entries.append((block, writing.valid_entry(blocks.parse(block), now, doubts)))
            warnings += [Notice(name, block.line, f"{it}; kept under system.retro.original") for it in doubts]
        except FormatError as error:
            broken.append(block)
            warnings.append(Notice(name, max(error.line, block.line), error.reason))
    return entries, broken


def _due(entries: list[tuple[Block, Fields]], ending: str, now: datetime) -> list[tuple[Block, Fields]]:
    """A note that names no session becomes the ending one's."""
    at_work = set()
    for _, fields in entries:
        session = text_of(own(fields), "session")
        if "finding" in own(fields):
            continue
        if not session:
            fields["system"]["retro"] = own(fields) | {"session": ending}
        elif session != ending and now - seen_at(fields) < ABANDONED:
            at_work.add(session)
    return [(block, fields) for block, fields in entries if text_of(own(fields), "session") not in at_work]


def _described(number: int, agent: str, fields: Fields) -> PendingEntry:
    return PendingEntry(
        number=number,
        agent=agent,
        kind=fields["kind"],
        target=fields.get("target"),
        description=fields["description"],
        hint=advice.hint(fields["kind"], fields.get("target"), fields.get("suggested_encoding")),
        finding="finding" in own(fields),
        workaround=fields.get("workaround"),
        failure=failure_of(own(fields)),
        evidence=texts_of(own(fields), "evidence"),
    )
