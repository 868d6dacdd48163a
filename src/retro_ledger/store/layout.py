"""Where a ledger keeps things, relative to its root."""

from pathlib import Path

from retro_ledger.errors import RetroError
from retro_ledger.system import files

HARNESS = "docs/harness"
SENTINEL = "docs/harness/.disabled"
RETROS = "docs/harness/agents"
BUFFERS = "docs/harness/_buffers"
FIXES = "docs/harness/fixes"
LESSONS = ".agents/lessons"
SCRATCH = "scratch"
MINIH_LOGS = "docs/retros"

#: Each folder of retros and how its files end. Of two retros with one id, the earlier folder's wins.
RETRO_FOLDERS = {RETROS: ".retro.md", ".harness/records/retro": ".md", "docs/compound/agents": ".retro.md"}


def holds_ledger(folder: Path) -> bool:
    return any((folder / mark).is_dir() for mark in (HARNESS, ".harness", MINIH_LOGS))


def find_root(start: Path, top: Path | None) -> Path:
    """The nearest folder with a ledger, not looking past the git top level; else that, else `start`."""
    for folder in (start, *start.parents):
        if folder == top or holds_ledger(folder):
            return folder
    return start


def writable(root: Path, name: str) -> Path:
    """The real path of a ledger file, refused if a symlink or `..` leads out of its part of the ledger."""
    for home in (HARNESS, *RETRO_FOLDERS, SCRATCH, LESSONS):
        if f"{name}/".startswith(f"{home}/"):
            return files.inside(files.inside(root, home), root / name)
    raise RetroError(f"{name} is not part of the ledger, so nothing was written there")
