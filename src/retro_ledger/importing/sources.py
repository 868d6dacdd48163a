"""Finding logs, and reading one in whichever format it has."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from retro_ledger.importing import records, written
from retro_ledger.importing.note import Log
from retro_ledger.system import files

_LOG = re.compile(
    r"(?i)/(?:\.?papercuts\.(?:md|txt|jsonl)|napkin\.md|\.learnings/(?:errors|learnings|feature_requests)\.md"
    r"|expertise/[^/]+\.jsonl|\d{14}[^/]*/friction\.md)$"
)
#: The only hidden folders that are searched.
_TOOL_FOLDERS = (".agents", ".claude", ".codex", ".cursor", ".github", ".learnings", ".mulch")
#: These hold other people's logs, examples of logs, or prompts that are named after them.
_FOREIGN = (
    *("node_modules", "vendor", "venv", "target", "dist", "build", "worktrees"),
    *("testdata", "fixtures", "templates", "examples", "skills", "commands", "prompts", "rules"),
)
MAX_DEPTH = 5


def find(folder: Path) -> Iterator[Path]:
    """The logs in a folder and below it, but not those of other repositories."""
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        yield from (here / name for name in sorted(names) if _LOG.search((here / name).as_posix()))
        deeper = len(here.relative_to(folder).parts) < MAX_DEPTH
        folders[:] = [name for name in sorted(folders) if deeper and _is_searched(here / name)]


def _is_searched(folder: Path) -> bool:
    if folder.name.startswith("."):
        return folder.name in _TOOL_FOLDERS
    return folder.name not in _FOREIGN and not os.path.lexists(folder / ".git")


def read(path: Path) -> Log:
    """A file's notes, or a FormatError if it cannot be split."""
    text = files.read_text(path)
    if not text.strip():
        return Log("papercuts")
    if path.suffix.lower() == ".jsonl" or text.lstrip().startswith('{"'):
        return records.read(text)
    return written.read(path, text)
