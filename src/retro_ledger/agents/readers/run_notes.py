"""Exported run notes: one JSON document of work items, each with notes by key."""

import msgspec

from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Item, Run


class _Note(msgspec.Struct):
    key: str
    body: str | None = None
    role: str | None = None


class _Item(msgspec.Struct):
    id: str | int
    notes: list[_Note] = []
    required: list[str] = msgspec.field(default_factory=lambda: ["session-tracking"])


class _Export(msgspec.Struct):
    items: list[_Item]


def read_document(source: Source) -> Run:
    items = tuple(
        Item(
            str(item.id),
            {note.key: (note.body or "").strip() for note in item.notes},
            tuple(item.required),
            {note.key: note.role for note in item.notes if note.role},
        )
        for item in source.document(_Export).items
    )
    return Run(str(source.path), "run-notes", items[0].id if items else "", numbered=False, items=items)
