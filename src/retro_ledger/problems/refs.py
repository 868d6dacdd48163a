"""What a REF on the command line stands for, and `show`, which gives that in full."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from retro_ledger.errors import AmbiguousError, InputError
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry
from retro_ledger.problems import reading
from retro_ledger.problems.groups import Group, anchor
from retro_ledger.problems.problems import Problem, Problems
from retro_ledger.store import writing
from retro_ledger.text import one_line
from retro_ledger.workspace import Workspace


class Refs:
    def __init__(self, workspace: Workspace) -> None:
        self.reading = reading.read(workspace)
        self.problems = Problems(self.reading)

    @cached_property
    def _names(self) -> dict[str, list[Entry]]:
        names = defaultdict(list)
        for entry in self.reading.entries:
            for name in {entry.ref, f"{entry.retro_id}:{entry.id}", entry.id}:
                names[name.lower()].append(entry)
        return names

    def one(self, ref: str) -> Entry | Group:
        """An entry by its short ref, long ref or bare id, or a problem by its id or key."""
        ref = ref.strip()
        entries = self._names.get(ref.lower())
        if entries:
            if len(entries) == 1:
                return entries[0]
            clash = len({entry.ref for entry in entries}) < len(entries)
            names = [f"{it.retro_id}:{it.id}" if clash else it.ref for it in entries]
            lines = [
                f"{name}  {one_line(it.description, 58)}" for name, it in zip(names, entries, strict=True)
            ]
            raise AmbiguousError(f"{ref} fits {len(entries)} entries; name one of them:", lines)
        found = self._groups(ref)
        if len(found) > 1:
            lines = [f"{group.id}  {one_line(group.members[0].description, 58)}" for group in found]
            raise AmbiguousError(f"{ref} fits {len(found)} problems; name one of them:", lines)
        if not found:
            unread = " Some files could not be read; see `retro check`." if self.reading.skipped else ""
            raise InputError(
                f"no entry or problem is called {ref!r}; `retro harvest --all` lists them.{unread}"
            )
        return found[0]

    def _groups(self, ref: str) -> list[Group]:
        for entry in self.reading.entries:
            if entry.problem == ref:
                return [self.problems.group_of(entry)]
        if not re.fullmatch(r"(?i)P-[0-9a-f]{6,}", ref):
            return []
        wanted = "P" + ref[1:].lower()
        # An id names a problem's oldest entry, so one from before two problems merged still leads there.
        return [group for group in self.problems.groups if group.id == wanted] or [
            group
            for group in self.problems.groups
            if any(anchor(it).startswith(wanted) for it in group.members)
        ]

    def entries(self, refs: Iterable[str], *, whole: bool = False) -> list[Entry]:
        """The entries meant. A problem stands for its unresolved ones, or for all when it has none.

        A fix's id stands for the entries that name it.
        """
        meant: dict[Entry, None] = {}
        by_fix = grouped(self.reading.entries, lambda entry: entry.fix)
        for ref in refs:
            if ref in by_fix:
                meant |= dict.fromkeys(by_fix[ref])
                continue
            found = self.one(ref)
            members = [found] if isinstance(found, Entry) else list(found.members)
            meant |= dict.fromkeys(members if whole else current(members))
        return list(meant)


def current(members: Iterable[Entry]) -> list[Entry]:
    members = list(members)
    return [entry for entry in members if entry.unresolved] or members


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
