"""A repository's transcripts in the folders where each agent keeps them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from retro_ledger.agents import catalog, loading
from retro_ledger.agents.catalog import Agent
from retro_ledger.agents.readers.source import Extent
from retro_ledger.agents.run import Run
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.system import files
from retro_ledger.system.repository import Repository
from retro_ledger.text import digest

#: Enough of a transcript to tell where it ran and who started it.
_OPENING = Extent(lines=100)
#: A longer name of a project's folder is cut here, and gets a hash.
_LONGEST_NAME = 200


def latest(root: Path) -> Path:
    """The last written transcript of a session that a person ran in `root` or below it."""
    path = newest(root)
    if path:
        return path
    titles = sorted(agent.title for agent in catalog.AGENTS.values() if agent.transcripts.pattern)
    raise RetroError(
        f"found no transcript of {', '.join(titles[:-1])} or {titles[-1]} for {root}; name one by its path"
    )


def newest(root: Path, agent: Agent | None = None) -> Path | None:
    """As `latest`, or None. With an agent, only its transcripts count."""
    for _, path in candidates([root], agent):
        with suppress(FormatError):
            run = opening(path)
            if run.parent is None and run.steps and ran_in([root], run):
                return path
    return None


def checkouts(repository: Repository) -> list[Path]:
    """This checkout and the repository's other worktrees."""
    others = (Path(os.path.realpath(folder)) for folder in repository.worktrees())
    return list(dict.fromkeys([repository.folder, *others]))


def dashed(folder: Path) -> str:
    """A project's path as the agents spell it in a folder's name."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def candidates(roots: Sequence[Path], agent: Agent | None = None) -> list[tuple[datetime, Path]]:
    """The transcripts that may be of these checkouts, and when each was last written. Newest first."""
    found = []
    for path in set(_matching(roots, [agent] if agent else catalog.AGENTS.values())):
        # An agent may be clearing out its old sessions.
        with suppress(OSError):
            status = path.stat()
            # A session in which nothing was said may leave an empty file.
            if status.st_size:
                found.append((datetime.fromtimestamp(status.st_mtime, UTC), path))
    return sorted(found, reverse=True)


def _matching(roots: Sequence[Path], agents: Iterable[Agent]) -> Iterator[Path]:
    names = [dashed(root)[:_LONGEST_NAME].lstrip("-") for root in roots]
    for agent in agents:
        # Agents differ in whether the name keeps the dash of the path's first slash.
        patterns = {agent.transcripts.pattern.format(dashed=f"*{name}") for name in names}
        for pattern in patterns - {""}:
            yield from agent.home().glob(pattern)


def opening(path: Path) -> Run:
    return loading.read(path, _OPENING)


def ran_in(roots: Sequence[Path], run: Run) -> bool:
    """Whether a session in an agent's folder ran in one of these checkouts, or below it."""
    path, project = Path(run.path), run.project
    marker = path.parent.parent / ".project_root"
    if marker.is_file():
        project = files.read_text(marker).strip()
    return is_within(roots, project) or any(_is_named_for(root, path, project) for root in roots)


def is_within(roots: Sequence[Path], folder: str) -> bool:
    if not Path(folder).is_absolute() or "\0" in folder:
        return False
    real = Path(os.path.realpath(folder))
    return any(real.is_relative_to(root) for root in roots)


def _is_named_for(root: Path, path: Path, project: str) -> bool:
    """Whether the transcript's folder, or the hash that it gives in place of a path, is this checkout's."""
    if any(part.lstrip("-") == dashed(root).lstrip("-") for part in path.parts[1:]):
        # Folders such as `a-b` and `a/b` share a name here, and only the transcript tells them apart.
        return dashed(Path(project)) != dashed(root)
    return digest(str(root)) in (project, path.parent.parent.name)


def ran_in_removed_worktree(repository: Repository, run: Run) -> bool:
    """Whether the session's folder is gone, and it had started from a commit of this repository."""
    gone = Path(run.project).is_absolute() and not os.path.lexists(run.project)
    return gone and bool(repository.known_commits([run.commit]))
