"""Give a remedy that a scan has learnt to the findings that were kept before it was known.

The end hook sees one session, and many a remedy only shows across several.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from retro_ledger.errors import FormatError
from retro_ledger.model import Entry
from retro_ledger.store import retros, writing
from retro_ledger.store.unsaved import blocks, buffers, claims, unreviewed
from retro_ledger.store.unsaved.blocks import Block
from retro_ledger.store.unsaved.unreviewed import Unsaved
from retro_ledger.workspace import Workspace


def catch_up(workspace: Workspace, findings: Sequence[Unsaved], lock_timeout: float) -> None:
    """Call it just before `findings` are kept. An outdated copy leaves the buffer, to be kept again."""
    learnt = {it.fields["system"]["retro"]["finding"]: it.fields["workaround"] for it in findings}
    remedies = {fingerprint: remedy for fingerprint, remedy in learnt.items() if remedy}
    if not remedies:
        return
    root = workspace.root
    for buffer in buffers.find(root, workspace.top):
        # What cannot be read is for a drain to report.
        with suppress(FormatError), claims.exclusive(root, buffer, lock_timeout):
            if outdated := [block for block in claims.unclaimed(buffer) if _is_outdated(block, remedies)]:
                claims.take(root, buffer, outdated, (), {})
    for path in retros.paths(root):
        if not remedies.keys().isdisjoint(unreviewed.fingerprints(unreviewed.content_of(root / path))):
            with suppress(FormatError):
                _fill_in(workspace, retros.read(root, path, []).entries, remedies)


def _is_outdated(block: Block, remedies: Mapping[str, str]) -> bool:
    with suppress(FormatError):
        for fingerprint in unreviewed.fingerprints(block.raw) & remedies.keys():
            return blocks.parse(block).get("workaround") != remedies[fingerprint]
    return False


def _fill_in(workspace: Workspace, saved: Sequence[Entry], remedies: Mapping[str, str]) -> None:
    """A saved workaround has been reviewed, so only a missing one is added."""
    changes = {
        entry: {writing.TOP: {"workaround": remedies[entry.finding]}}
        for entry in saved
        if entry.finding and entry.finding in remedies and entry.unresolved and not entry.workaround
    }
    if changes:
        writing.change_entries(workspace.root, changes, workspace.require_enabled)
