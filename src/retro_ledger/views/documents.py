"""Results as JSON. Each document has a schema in `schemas/`, and its keys are kept for good."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from retro_ledger.model import Entry
from retro_ledger.times import stamp

# Commands that need only `plain` would start later if these were loaded.
if TYPE_CHECKING:
    from retro_ledger.capture.drain import Drained
    from retro_ledger.capture.pending import Pending
    from retro_ledger.fixes.value import Value
    from retro_ledger.problems.harvest import Harvest
    from retro_ledger.problems.problems import Problem, StoredEntry

Document = dict[str, Any]


def plain(result: object) -> Any:
    """A result whose fields are its document."""
    return msgspec.to_builtins(result, enc_hook=Path.as_posix)


def harvest(found: "Harvest") -> Document:
    return {
        "generated_at": stamp(found.generated_at),
        "retros": len(found.retros),
        "entries": dict(found.counts),
        "top_clusters": [
            {
                "kind": cluster.kind,
                "target": cluster.target,
                "count": cluster.count,
                "oldest": stamp(cluster.oldest),
                "representative": cluster.representative,
            }
            for cluster in found.clusters[:10]
        ],
        "harness": plain(found.harness),
        "problem_count": found.problem_count,
        "problems": [problem(it) for it in found.problems],
        "blocking_count": found.blocking_count,
        "blocking": [problem(it) for it in found.blocking],
        "wins": [problem(it) for it in found.wins],
        "stale": [entry.ref for entry in found.stale],
        "recently_encoded": [entry.ref for entry in found.recently_encoded],
        "proposed_lessons": list(found.proposed_lessons),
        "skipped": plain(found.skipped),
    }


def problem(found: "Problem") -> Document:
    document: Document = plain(replace(found, entries=()))
    del document["named"], document["entries"]
    entries = [
        _pointer(entry) | {"description": entry.description, "workaround": entry.workaround}
        for entry in found.entries
    ]
    seen = {"first_seen": stamp(found.first_seen), "last_seen": stamp(found.last_seen)}
    return document | seen | {"entries": entries}


def _pointer(entry: Entry) -> Document:
    pointer = {"ref": entry.ref, "retro_id": entry.retro_id, "id": entry.id}
    return pointer | {"repo": entry.repo} if entry.repo else pointer


def _row(entry: Entry) -> Document:
    names = ("repo", "path", "agent", "kind", "status", "target", "severity", "description", "workaround")
    fields = {name: getattr(entry, name) for name in (*names, "suggested_encoding", "resolved_by", "commit")}
    failure = {name: getattr(entry.failure, name, None) for name in ("command", "error")}
    extra = {
        "first_seen_at": stamp(entry.first_seen_at),
        "reason": entry.reason,
        "evidence": list(entry.evidence),
    }
    return _pointer(entry) | fields | failure | extra


def rows(found: "Harvest") -> Iterator[Document]:
    """One flat row for each entry, whatever its status. Only an unresolved one is in a problem."""
    problems = {id(entry): it for it in (*found.problems, *found.wins) for entry in it.entries}
    for retro in found.retros:
        for entry in retro.entries:
            home = problems.get(id(entry))
            if not home and "min_count" in found.filters:
                continue
            names = ("id", "title", "state", "remedy", "decision")
            named = {f"problem_{name}": getattr(home, name, None) for name in names}
            yield _row(entry) | {"plan_id": retro.plan_id} | named


def shown(found: "StoredEntry | Problem") -> Document:
    from retro_ledger.problems.problems import Problem

    if isinstance(found, Problem):
        return problem(found) | {"entries": [_row(entry) for entry in found.entries]}
    entry = found.entry
    stored = {key: value for key, value in found.fields.items() if key != "schema_version"}
    return stored | {
        "kind": entry.kind,
        "ref": entry.ref,
        "retro_id": entry.retro_id,
        "status": entry.status,
        "path": entry.path,
    }


def drained(seen: "Pending", done: "Drained", *, dry_run: bool) -> Document:
    retros = [
        {"retro_id": it.id, "path": it.path, "agent": it.agent, "entries": [one.ref for one in it.entries]}
        for it in done.retros
    ]
    return {
        "dry_run": dry_run,
        "pending": plain(seen.entries),
        "saved": sum(len(retro.entries) for retro in done.retros),
        **plain(replace(done, retros=())),
        "retros": retros,
    }


def value(found: "Value") -> Document:
    overview = harvest(found.harvest)
    kept = {key: overview[key] for key in ("generated_at", "retros", "entries", "harness", "problems")}
    hints = {} if found.hints is None else {"hints": plain(found.hints)}
    return kept | {"fixes": plain(found.fixes), "warnings": list(found.warnings)} | hints
