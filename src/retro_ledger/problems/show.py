"""One entry or one problem, in full."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from retro_ledger.model import Entry
from retro_ledger.problems.problems import Problem
from retro_ledger.problems.refs import Refs, current
from retro_ledger.store import writing
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True)
class StoredEntry:
    """An entry, and every field that its file holds for it."""

    entry: Entry
    fields: Mapping[str, Any]


def show(workspace: Workspace, ref: str) -> StoredEntry | Problem:
    refs = Refs(workspace)
    found = refs.one(ref)
    if isinstance(found, Entry):
        return StoredEntry(found, writing.stored_fields(workspace.root, found))
    return refs.problems.describe(found, current(found.members))
