"""What waits in the buffers. This takes no lock and writes nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from retro_ledger.agents import names
from retro_ledger.errors import FormatError
from retro_ledger.model import Notice
from retro_ledger.problems import advice
from retro_ledger.store import blocks, buffers, claims, conform
from retro_ledger.store.blocks import Block
from retro_ledger.store.buffers import Buffer
from retro_ledger.store.retros import Fields, table
from retro_ledger.workspace import Workspace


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


@dataclass(frozen=True, slots=True)
class Content:
    """One buffer as it was read: its entries by their numbers, and the blocks that are no entries."""

    buffer: Buffer
    entries: dict[int, tuple[Block, Fields]]
    broken: dict[Block, Notice]


@dataclass(frozen=True, slots=True)
class Pending:
    """Pass it to `drain` to act on exactly these entries, whatever has arrived since."""

    entries: tuple[PendingEntry, ...]
    warnings: tuple[Notice, ...]
    _contents: tuple[Content, ...] = field(repr=False, compare=False)


def pending(workspace: Workspace, agent: str | None) -> Pending:
    workspace.require_enabled()
    now = workspace.now()
    entries: list[PendingEntry] = []
    warnings: list[Notice] = []
    contents = []
    for buffer in buffers.find(workspace.root, workspace.top, names.calling(agent)):
        name = shown(workspace, buffer.path)
        try:
            content = _read(buffer, name, claims.unclaimed(buffer), len(entries), now, warnings)
        except FormatError as error:
            warnings.append(Notice(shown(workspace, Path(error.path)), error.line, error.reason))
            continue
        contents.append(content)
        entries += [
            _described(number, buffer.agent, fields) for number, (_, fields) in content.entries.items()
        ]
    return Pending(tuple(entries), tuple(warnings), tuple(contents))


def shown(workspace: Workspace, path: Path) -> str:
    return path.relative_to(workspace.root).as_posix() if path.is_relative_to(workspace.root) else str(path)


def _read(
    buffer: Buffer, name: str, found: Iterable[Block], numbered: int, now: datetime, warnings: list[Notice]
) -> Content:
    content = Content(buffer, {}, {})
    for block in found:
        doubts: list[str] = []
        try:
            fields = conform.entry(blocks.parse(block), now, doubts)
        except FormatError as error:
            content.broken[block] = Notice(name, max(error.line, block.line), error.reason)
            warnings.append(content.broken[block])
            continue
        content.entries[numbered + len(content.entries) + 1] = block, fields
        warnings += [
            Notice(name, block.line, f"{doubt}; kept under system.retro.original") for doubt in doubts
        ]
    return content


def _described(number: int, agent: str, fields: Fields) -> PendingEntry:
    return PendingEntry(
        number=number,
        agent=agent,
        kind=fields["kind"],
        target=fields.get("target"),
        description=fields["description"],
        hint=advice.hint(fields["kind"], fields.get("target"), fields.get("suggested_encoding")),
        finding="finding" in table(fields["system"], "retro"),
    )
