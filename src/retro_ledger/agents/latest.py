"""Find a repository's newest transcript where each agent keeps them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from retro_ledger.agents import formats
from retro_ledger.agents.readers.source import Extent
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.system import files
from retro_ledger.text import digest

#: The variable that moves an agent's folder, the folder in HOME, and its transcripts.
_PLACES = (
    ("CLAUDE_CONFIG_DIR", ".claude", "projects/{dashed}*/*.jsonl"),
    ("CODEX_HOME", ".codex", "*sessions/**/rollout-*.jsonl"),
    ("COPILOT_HOME", ".copilot", "session-state/*/events.jsonl"),
    ("PI_CODING_AGENT_DIR", ".pi/agent", "sessions/*/*.jsonl"),
    ("", ".gemini", "tmp/*/chats/session-*"),
)
_LINES_PEEKED = 100


def latest(root: Path) -> Path:
    """The last written transcript of a session that a person ran in `root` or below it."""
    for _, path in sorted(_candidates(root), reverse=True):
        with suppress(FormatError):
            run = formats.read(path, Extent(lines=_LINES_PEEKED))
            if run.parent is None and run.steps and _belongs(root, path, run.project):
                return path
    raise RetroError(
        f"found no transcript of Claude Code, Codex, Copilot CLI, Gemini CLI or Pi for {root}; "
        "name one by its path"
    )


def dashed(folder: Path) -> str:
    """The name of Claude Code's folder for a project."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def _candidates(root: Path) -> Iterator[tuple[float, Path]]:
    for variable, default, pattern in _PLACES:
        folder = Path(os.environ.get(variable) or Path.home() / default)
        for path in folder.glob(pattern.format(dashed=dashed(root)[:200])):
            with suppress(OSError):
                yield path.stat().st_mtime, path


def _belongs(root: Path, path: Path, project: str) -> bool:
    marker = path.parent.parent / ".project_root"
    if marker.is_file():
        project = files.read_text(marker).strip()
    if Path(project).is_absolute() and Path(os.path.realpath(project)).is_relative_to(root):
        return True
    if path.parent.name == dashed(root):
        # Folders such as `a-b` and `a/b` share a name here, and only the transcript tells them apart.
        return dashed(Path(project)) != dashed(root)
    return digest(str(root)) in (project, path.parent.parent.name)
