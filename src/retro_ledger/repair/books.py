"""What the ledger holds on the problems of a scan, and the one retro that enters those that it lacks."""

import os
from collections.abc import Sequence
from dataclasses import replace

from retro_ledger.capture.observe import as_fields
from retro_ledger.fixes import staging
from retro_ledger.fixes.places import project
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry
from retro_ledger.problems.refs import Refs
from retro_ledger.repair.plans import NoFixError
from retro_ledger.scan.entries import keepable
from retro_ledger.scan.problems import Candidate
from retro_ledger.store import conform, layout, writing
from retro_ledger.store.fixes import REVIEWER, Record
from retro_ledger.store.retros import Fields
from retro_ledger.system import files, patches
from retro_ledger.text import counted
from retro_ledger.times import stamp
from retro_ledger.workspace import Workspace

#: So many of a problem's causes get an entry each, and with it a hint.
_MOST_CAUSES = 5


class Books:
    """The ledger as it was when this was made, by the keys of problems."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.refs = Refs(workspace)
        self._entries = grouped(self.refs.reading.entries, lambda entry: entry.problem)
        self._records = self.refs.problems.landings.records

    def require_unfixed(self, key: str) -> None:
        """Raise `NoFixError` if a person has decided on the problem, or it has a fix that must stand."""
        entries = self._entries.get(key, [])
        if entries and (decision := self.refs.problems.group_of(entries[0]).decided_by):
            raise NoFixError(f"it is marked {decision.status}; `retro mark open {key}` undoes that")
        if any(entry.status == "encoded" for entry in entries):
            raise NoFixError("it has a fix already; `retro value` says whether that holds")
        if self.awaits_commit(key):
            raise NoFixError("its fix is in the work tree, and awaits your commit")
        for record in self._staged(key):
            if not record.before:
                raise NoFixError(f"{record.id} is staged for it; `retro encode {key} --discard` drops that")

    def awaits_commit(self, key: str) -> bool:
        return any(map(self._is_in_work_tree, self._staged(key)))

    def is_staged_as(self, keys: Sequence[str], diff: str) -> bool:
        """Whether an earlier run staged these problems in this very diff."""
        staged = (
            self._staged(key) and any(it.resolved_by == diff for it in self.unresolved(key)) for key in keys
        )
        return all(staged) and (self._workspace.root / diff).is_file()

    def unresolved(self, key: str) -> list[Entry]:
        return [entry for entry in self._entries.get(key, ()) if entry.unresolved]

    def entries_for(self, candidates: Sequence[Candidate]) -> dict[str, list[Entry]]:
        """Each problem's open entries, once its earlier staged fix is discarded. One with none gets some."""
        keys = [candidate.problem.key for candidate in candidates]
        for fix_id in dict.fromkeys(record.id for key in keys for record in self._staged(key)):
            staging.discard(self._workspace, fix_id)
        new = [candidate for candidate in candidates if not self.unresolved(candidate.problem.key)]
        if new:
            _write_review(self._workspace, new)
        now = Books(self._workspace)
        return {key: now.unresolved(key) for key in keys}

    def _staged(self, key: str) -> list[Record]:
        ids = {entry.fix for entry in self.unresolved(key)}
        return [record for record in self._records.values() if record.id in ids]

    def _is_in_work_tree(self, record: Record) -> bool:
        """By its own lines, since the other fixes of its diff may have changed their neighbours."""
        place = project(self._workspace)
        for patch in patches.parse(record.patch or ""):
            lines = {line.strip(" \t\r,") for line in (place.read(patch.path) or "").split("\n")}
            if not lines >= {line.strip(" \t\r,") for edit in patch.edits for line in edit.added}:
                return False
        return bool(record.patch)


def _write_review(workspace: Workspace, candidates: Sequence[Candidate]) -> None:
    now = workspace.now()
    document = {
        "schema_version": "1.0",
        "retro_id": f"{stamp(now)}-{REVIEWER}-{os.urandom(4).hex()}",
        "agent": REVIEWER,
        "started_at": stamp(now),
        "ended_at": stamp(now),
        "summary": f"retro fix: {counted(len(candidates), 'recurring problem')} of past sessions",
        "entries": conform.number([fields for it in candidates for fields in _entries(workspace, it)]),
    }
    workspace.require_enabled()
    files.write(layout.writable(workspace.root, writing.path_for(document)), writing.render(document))


def _entries(workspace: Workspace, candidate: Candidate) -> list[Fields]:
    """The latest failure of each of its commonest causes. The sessions themselves stay out of the ledger."""
    problem = candidate.problem
    by_cause = sorted(grouped(candidate.occurrences, lambda it: it.cause.key).values(), key=len, reverse=True)
    latest = [same[-1] for same in by_cause[:_MOST_CAUSES]]
    sample = replace(candidate, occurrences=latest, corrections=candidate.corrections[-1:])
    evidence = [counted(problem.sessions, "past session")]
    evidence += [f"{problem.source.path}:{problem.source.line}"] if problem.source else []
    entries = []
    for finding in keepable([], [sample], workspace.now()).strong:
        fields = as_fields(replace(finding.observation, evidence=tuple(evidence)), finding.time, clip=True)
        fields["system"]["retro"]["finding"] = finding.fingerprint
        entries.append(conform.entry({name: it for name, it in fields.items() if it}, finding.time, []))
    return entries
