"""The failures of this machine's latest sessions, which are no findings until a second session has them.

Each session has one ignored file, replaced in one step, so there is no lock. A scan can bring it all back.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from retro_ledger.store import layout
from retro_ledger.store.unsaved import buffers
from retro_ledger.system import files
from retro_ledger.text import digest

MOST_SESSIONS = 200
MOST_FAILURES = 30


class Unsaved(NamedTuple):
    """An agent's entry that is in no retro, with its fields as a buffer holds them."""

    agent: str
    fields: dict[str, Any]


def exchange(
    root: Path, top: Path | None, session: str, failures: Mapping[str, Unsaved]
) -> list[dict[str, Unsaved]]:
    """Store a session's failures by their causes, and give those of each other session."""
    name = f"{digest(session)[:16]}.json"
    content = json.dumps(failures)
    *preferred, last_resort = _folders(root, top)
    for folder in preferred:
        # A sandbox may forbid writing to git's folder.
        with suppress(OSError):
            files.write(folder / name, content)
            break
    else:
        files.make_ignored(layout.writable(root, layout.BUFFERS))
        files.write(layout.writable(root, last_resort.relative_to(root).as_posix()) / name, content)
    listed = paths(root, top)
    for old in listed[MOST_SESSIONS:]:
        old.unlink(missing_ok=True)
    return [read(path) for path in listed[:MOST_SESSIONS] if path.name != name]


def paths(root: Path, top: Path | None) -> list[Path]:
    """Each session's file, newest first."""
    return files.newest_first(path for folder in _folders(root, top) for path in folder.glob("*.json"))


def read(path: Path) -> dict[str, Unsaved]:
    """Nothing, for a file that is gone or damaged."""
    try:
        stored = json.loads(path.read_bytes())
        found = {key: Unsaved(*pair) for key, pair in stored.items()}
        return {key: it for key, it in found.items() if it.fields["system"]["retro"]["finding"]}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _folders(root: Path, top: Path | None) -> list[Path]:
    """Git's folder comes first, because every worktree shares it."""
    shared = [buffers.shared_folder(root, top)] if top else []
    return [folder / "failures" for folder in (*shared, root / layout.BUFFERS)]
