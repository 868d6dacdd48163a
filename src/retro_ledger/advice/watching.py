"""Tell cheaply whether the ledger has changed, and whether it is small enough to read on the spot."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from retro_ledger.store import layout

#: The folders of saved entries, and of the titles and remedies that people gave.
SAVED = (f"{layout.HARNESS}/problems", layout.MINIH_LOGS, *layout.RETRO_FOLDERS)
#: How many of their files and folders a hook checks for changes.
WATCHED = 250
_SMALL_BYTES = 1_000_000


def saved_paths(root: Path) -> Iterator[str]:
    for top in SAVED:
        for folder, _, names in os.walk(root / top):
            yield folder
            yield from (f"{folder}{os.sep}{name}" for name in names)


def stamp(path: str | Path) -> str:
    """Changes whenever the file does, or the list of a folder's files. Empty if there is no such path."""
    try:
        status = os.stat(path)  # noqa: PTH116 - making a Path would cost more than the call
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size} {status.st_ino}"


def unchanged(stamps: Mapping[str, str]) -> bool:
    return all(stamp(path) == then for path, then in stamps.items())


def is_small(root: Path) -> bool:
    """Whether every saved file is watched, and all can be read in a fraction of a second."""
    paths = list(map(Path, islice(saved_paths(root), WATCHED + 1)))
    if len(paths) > WATCHED:
        return False
    paths += (root / layout.BUFFERS).glob("*buffer.md")
    return sum(path.stat().st_size for path in paths if path.is_file()) <= _SMALL_BYTES
