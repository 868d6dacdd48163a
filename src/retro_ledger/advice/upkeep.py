"""Use the table from a hook, which has no time to wait for a large ledger to be read."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

from retro_ledger.advice import table
from retro_ledger.advice.table import Table
from retro_ledger.store import layout
from retro_ledger.workspace import Workspace

T = TypeVar("T")

#: A burst of failed calls starts one process, and not one each.
_SECONDS_BETWEEN_BUILDS = 5
_SMALL_BYTES = 1_000_000


def consult(workspace: Workspace, question: Callable[[Table], T], *, unreviewed: bool = True) -> T | None:
    """Put a question to the best table that can be had at once. None if there is none yet.

    Without `unreviewed`, a change to the buffers alone is no reason for a new table.
    """
    stored = table.load(workspace.root)
    stamps = stored.sources.saved | (stored.sources.unreviewed if unreviewed else {}) if stored else {}
    if not stored or any(table.stamp(path) != then for path, then in stamps.items()):
        stored = refresh(workspace) or stored
    try:
        return question(stored) if stored else None
    except table.DAMAGE:
        layout.writable(workspace.root, table.PATH).unlink(missing_ok=True)
        rebuilt = refresh(workspace)
        return question(rebuilt) if rebuilt else None


def prepare(workspace: Workspace, patience: float) -> None:
    """Have every source checked, and wait up to `patience` seconds for a ledger's first table."""
    give_up = time.monotonic() + patience
    if not refresh(workspace):
        while not table.load(workspace.root) and time.monotonic() < give_up:
            time.sleep(0.05)


def build_ahead(workspace: Workspace) -> None:
    """Start on a large ledger's table before it is needed. A small one's can wait until then."""
    if not is_small(workspace.root):
        _start_build(workspace)


def refresh(workspace: Workspace) -> Table | None:
    """The up-to-date table of a small ledger. A large one's is checked and rebuilt by another process."""
    if is_small(workspace.root):
        from retro_ledger.advice import building

        return building.current(workspace)
    with suppress(OSError):
        _start_build(workspace)
    return None


def is_small(root: Path) -> bool:
    """Whether every saved file is watched, and all can be read in a fraction of a second."""
    paths = list(map(Path, islice(table.saved_paths(root), table.WATCHED + 1)))
    if len(paths) > table.WATCHED:
        return False
    paths += (root / layout.BUFFERS).glob("*buffer.md")
    return sum(path.stat().st_size for path in paths if path.is_file()) <= _SMALL_BYTES


def _start_build(workspace: Workspace) -> None:
    table.make_folder(workspace.root)
    started = layout.writable(workspace.root, f"{table.FOLDER}/build-started")
    if started.exists() and 0 <= time.time() - started.stat().st_mtime < _SECONDS_BETWEEN_BUILDS:
        return
    started.touch()
    import subprocess

    # With none of our streams, since a host waits until they are closed. -P keeps the project's modules out.
    subprocess.Popen(
        [sys.executable, "-P", "-X", "utf8", "-m", "retro_ledger.advice.building", str(workspace.root)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
