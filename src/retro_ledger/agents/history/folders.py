"""Transcripts in the folders where each agent keeps them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from retro_ledger.agents import catalog, loading
from retro_ledger.agents.catalog import Agent, Transcripts
from retro_ledger.agents.history import belonging
from retro_ledger.agents.readers.source import Extent
from retro_ledger.agents.run import Run
from retro_ledger.errors import FormatError, RetroError


def latest(root: Path) -> Path:
    """The last written transcript of a session that a person ran in `root` or below it."""
    path = newest(root)
    if path:
        return path
    titles = sorted(form.title for form in catalog.FORMATS.values() if not form.is_database)
    raise RetroError(
        f"found no transcript of {', '.join(titles[:-1])} or {titles[-1]} for {root}; name one by its path"
    )


def newest(root: Path, agent: Agent | None = None) -> Path | None:
    """As `latest`, or None. With an agent, only its transcripts count."""
    for path, _ in transcripts([agent.transcripts] if agent else catalog.FORMATS.values()):
        with suppress(FormatError):
            run = opening(path)
            if run.parent is None and run.steps and belonging.began_in([root], run):
                return path
    return None


def transcripts(formats: Iterable[Transcripts]) -> list[tuple[Path, os.stat_result]]:
    """The files of every project, newest first. One that is reached through several links comes once."""
    found: dict[tuple[int, int], tuple[Path, os.stat_result]] = {}
    for path in (path for form in formats if not form.is_database for path in stored(form)):
        # An agent may be clearing out its old sessions.
        with suppress(OSError):
            status = path.stat()
            # A session in which nothing was said may leave an empty file.
            if status.st_size:
                found.setdefault((status.st_dev, status.st_ino), (path, status))
    return sorted(found.values(), key=lambda it: (it[1].st_mtime_ns, it[0]), reverse=True)


def stored(form: Transcripts) -> Iterator[Path]:
    """The files in all of an agent's homes."""
    for base, below in form.places():
        yield from sorted(base.glob(f"{below}/{form.pattern}".lstrip("/")))


def opening(path: Path) -> Run:
    """Enough of a transcript to tell where it ran and who started it. Most say so in their first lines."""
    run = loading.read(path, Extent(lines=8))
    return run if run.complete or (run.project and run.steps) else loading.read(path, Extent(lines=100))
