"""Wrap a buffer's entries in a retro."""

import os
import re
from collections.abc import Iterable

from retro_ledger.store import conform
from retro_ledger.store.buffers import Buffer
from retro_ledger.store.retros import Fields, table, text_of
from retro_ledger.system import git
from retro_ledger.text import counted, printable
from retro_ledger.times import parse_time, stamp
from retro_ledger.workspace import Workspace


def wrap(workspace: Workspace, buffer: Buffer, entries: list[Fields], action: str) -> Fields:
    now = workspace.now()
    seen = (parse_time(entry["system"]["compound"]["first_seen_at"]) for entry in entries)
    started_at = min(time or now for time in seen)
    owns = [table(entry["system"], "retro") for entry in entries]
    bases = _bases(workspace, (text_of(own, "commit") or "" for own in owns))
    for own in owns:
        if found := bases.get(text_of(own, "commit") or ""):
            own["bases"] = found
    branch = text_of(owns[-1], "branch") if buffer.orphan else git.head(workspace.root)[1]
    return {
        "schema_version": "1.0",
        "retro_id": f"{stamp(started_at)}-{buffer.agent}-{os.urandom(4).hex()}",
        "agent": buffer.agent,
        "plan_id": _plan(workspace, branch),
        "started_at": stamp(started_at),
        "ended_at": stamp(max(now, started_at)),
        "summary": f"retro drain: session-end save ({counted(len(entries), 'entry')})",
        "entries": conform.number(entries),
        "system": {"compound": {"bubble_action": "all-save" if action == "all" else action}},
    }


def _plan(workspace: Workspace, branch: str | None) -> str | None:
    folder = re.search(r"/docs/plans/(\d+-[^/]+)", workspace.start.as_posix())
    plan = folder[1] if folder else branch if branch and re.fullmatch(r"\d+-.+", branch) else None
    return plan and printable(plan)


def _bases(workspace: Workspace, names: Iterable[str]) -> dict[str, list[str]]:
    """Where each commit left the trunk, unless it is on it. That is still known after a squash."""
    commits = git.known_commits(workspace.root, names) if workspace.top else {}
    trunks = git.trunks(workspace.root)[:4] if commits else []
    found = {}
    for name, commit in commits.items():
        bases = (git.ask(workspace.root, "merge-base", commit, trunk) for trunk in trunks)
        found[name] = [base for base in dict.fromkeys(bases) if base and base != commit]
    return found
