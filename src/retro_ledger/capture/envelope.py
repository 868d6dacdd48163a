"""Wrap a buffer's entries in retros, one a session."""

import os
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from retro_ledger.store import conform
from retro_ledger.store.retros import Fields, table, text_of
from retro_ledger.store.unsaved.buffers import Buffer
from retro_ledger.system import git
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted, printable
from retro_ledger.times import parse_time, stamp
from retro_ledger.workspace import Workspace


def own(entry: Fields) -> Fields:
    """The fields under `system.retro`."""
    return table(entry["system"], "retro")


def seen_at(entry: Fields) -> datetime:
    """When an entry that `conform` has made valid was observed."""
    time = parse_time(entry["system"]["compound"]["first_seen_at"])
    assert time
    return time


def wrap(
    workspace: Workspace, buffer: Buffer, sessions: list[list[Fields]], action: str, warnings: list[str]
) -> list[Fields]:
    """A document for each session's entries."""
    every = [own(entry) for entries in sessions for entry in entries]
    bases, current_branch = {}, None
    if workspace.top:
        try:
            bases = _bases(workspace.root, (text_of(fields, "commit") or "" for fields in every))
            current_branch = git.head(workspace.root)[1]
        except git.UnusableError as error:
            warnings.append(f"the entries are saved without their place in git's history, because {error}")
    for fields in every:
        found = bases.get(text_of(fields, "commit") or "")
        if found:
            fields["bases"] = found
    documents = []
    for entries in sessions:
        branch = text_of(own(entries[-1]), "branch")
        ended_at = max(map(seen_at, entries))
        if all("finding" in own(entry) for entry in entries):
            # A scan may be of long ago, so nothing of today applies.
            plan = _plan("", branch)
        else:
            plan = _plan(workspace.start.as_posix(), branch if buffer.orphan else current_branch)
            ended_at = max(workspace.now(), ended_at)
        started_at = min(map(seen_at, entries))
        documents.append(
            {
                "schema_version": "1.0",
                "retro_id": f"{stamp(started_at)}-{buffer.agent}-{os.urandom(4).hex()}",
                "agent": buffer.agent,
                "plan_id": plan,
                "started_at": stamp(started_at),
                "ended_at": stamp(ended_at),
                "summary": f"retro drain: session-end save ({counted(len(entries), 'entry')})",
                "entries": conform.number(entries),
                "system": {"compound": {"bubble_action": "all-save" if action == "all" else action}},
            }
        )
    return documents


def _plan(folder: str, branch: str | None) -> str | None:
    found = re.search(r"/docs/plans/(\d+-[^/]+)", folder) or re.fullmatch(r"(\d+-.+)", branch or "")
    return printable(found[1]) if found else None


def _bases(root: Path, names: Iterable[str]) -> dict[str, list[str]]:
    """Where each commit left the trunk, unless it is on it. That is still known after a squash."""
    repository = Repository(root)
    commits = repository.known_commits(names)
    trunks = repository.trunks()[:4] if commits else []
    found: dict[str, list[str]] = {name: [] for name in commits}
    for trunk in trunks:
        off_trunk = set(repository.ask("rev-list", "--stdin", lines=[*commits.values(), f"^{trunk}"]).split())
        for name, commit in commits.items():
            base = repository.ask("merge-base", commit, trunk) if commit in off_trunk else None
            if base and base not in found[name]:
                found[name].append(base)
    return found
