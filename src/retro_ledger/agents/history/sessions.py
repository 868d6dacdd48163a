"""Every past session of a repository, each once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path

from retro_ledger.agents import loading
from retro_ledger.agents.history import database, entire, folders
from retro_ledger.agents.loading import Progress, attempt, read_each
from retro_ledger.agents.readers.source import WHOLE, Extent
from retro_ledger.agents.run import Run
from retro_ledger.errors import FormatError
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted

#: Gives a run, and then those of its sub-agents.
_Reading = Callable[[], list[Run]]


def past_sessions(
    top: Path, *, since: datetime | None = None, extent: Extent = WHOLE, progress: Progress | None = None
) -> tuple[list[Run], list[str]]:
    """The sessions of the repository at `top` and its worktrees, oldest first, and at most one warning.

    With `since`, only those that went on until then or later. The path of a session that is kept in
    git is the name that `git show` takes.
    """
    repository = Repository(top, offline=True)
    search = _Search(repository, folders.checkouts(repository), since, extent)
    files = list(search.in_folders())
    readings = list(search.in_databases())
    stores = entire.stores(repository)
    checkpoints = entire.Checkpoints()
    if stores:
        checkpoints = entire.index(repository, stores)
        readings += search.in_checkpoints(checkpoints)
    results = chain(read_each(partial(loading.read_family, extent=extent), files), map(attempt, readings))
    runs = []
    for number, result in enumerate(results, 1):
        if isinstance(result, FormatError):
            search.unread.append(result)
        else:
            runs += result
        if progress:
            progress(number, len(files) + len(readings))
    # A sub-agent whose parent is gone is no session, unless Entire saved it as one.
    found = [
        run for run in loading.joined(_distinct(runs)) if run.parent is None or run.id in checkpoints.sessions
    ]
    # A fork that added nothing is left with no steps.
    found = [run for run in found if run.steps and search.is_recent(run.ended)]
    found.sort(key=lambda run: (run.started.timestamp() if run.started else 0, run.path))
    doubts = [*_shortfalls(search.unread, found), *entire.unfetched(repository, stores)]
    return found, ["; ".join(doubts)] if doubts else []


@dataclass(slots=True)
class _Search:
    """Finds what there is to read, and notes what cannot be."""

    repository: Repository
    roots: list[Path]
    since: datetime | None
    extent: Extent
    #: The ids and file names of the sessions on this machine.
    local: set[str] = field(default_factory=set)
    unread: list[FormatError] = field(default_factory=list)

    def is_recent(self, time: datetime | None) -> bool:
        return not (self.since and time and time < self.since)

    def in_folders(self) -> Iterator[Path]:
        for written, path in folders.candidates(self.roots):
            if not self.is_recent(written):
                return
            try:
                run = folders.opening(path)
                is_own = folders.ran_in(self.roots, run) or folders.ran_in_removed_worktree(
                    self.repository, run
                )
            except FormatError as error:
                # Most agents keep all projects in one folder, and another project's damage is no news here.
                if any(folders.dashed(root).lstrip("-") in str(path.parent) for root in self.roots):
                    self.unread.append(error)
                continue
            if is_own:
                self.local.update((run.id, path.stem))
                yield path

    def in_databases(self) -> Iterator[_Reading]:
        for path in database.databases():
            try:
                rows = database.rows(path)
            except FormatError as error:
                self.unread.append(error)
                continue
            for row in rows:
                if self.is_recent(row.written) and folders.is_within(self.roots, row.folder):
                    self.local.add(row.id)
                    blob = loading.Blob(f"{path}#{row.id}", partial(database.export, path, row))
                    yield partial(self._alone, blob)

    def _alone(self, blob: loading.Blob) -> list[Run]:
        return [loading.read(blob, self.extent)]

    def in_checkpoints(self, found: entire.Checkpoints) -> list[_Reading]:
        """The agent's own file is preferred: it is whole, and Entire has not redacted it."""
        self.unread += [FormatError(entire.NOT_FETCHED, path=name) for name in found.missing]
        commits = entire.commits(self.repository)
        return [
            partial(self._newest, name, copies, commits)
            for name, copies in (*found.sessions.items(), *found.sub_agents.items())
            if name not in self.local and self.is_recent(copies[0].saved)
        ]

    def _newest(self, name: str, copies: list[entire.Copy], commits: dict[str, str]) -> list[Run]:
        """The newest copy that can be read. Its commit is the first that the session had a part in."""
        errors = []
        for copy in copies:
            blob = loading.Blob(copy.name, partial(entire.content, self.repository, copy))
            try:
                run = loading.read(blob, self.extent)
            except FormatError as error:
                errors.append(error)
                continue
            # The checkpoint knows what a transcript does not say, or what was taken for a secret.
            if run.parent is None and (run.id == copy.name or entire.MASK in run.id):
                run.id = name
            run.started, run.ended = run.started or copies[-1].saved, run.ended or copy.saved
            made = (commits[each.checkpoint] for each in reversed(copies) if each.checkpoint in commits)
            run.commit = run.commit or next(made, "")
            self.unread += errors[:1]
            return [run]
        raise errors[0]


def _distinct(runs: Sequence[Run]) -> list[Run]:
    """The longest of the runs that are one session. A fork may open under its parent's id, and stays."""
    longest: dict[tuple[str, ...], Run] = {}
    for run in sorted(runs, key=lambda run: -run.lines):
        may_be_fork = run.forkable and run.parent is None
        longest.setdefault((run.path,) if may_be_fork else (run.agent, run.id, run.parent or ""), run)
    return list(longest.values())


def _shortfalls(unread: Sequence[FormatError], runs: Sequence[Run]) -> list[str]:
    parts = []
    if unread:
        reason = unread[0].reason
        parts.append(f"could not read {counted(len(unread), 'transcript')} ({unread[0].path}: {reason})")
    partial_runs = [member for run in runs for member in run.family() if member.losses]
    if partial_runs:
        first = partial_runs[0]
        how_many = counted(len(partial_runs), "transcript")
        parts.append(f"read only part of {how_many} ({first.path}: {first.losses[0]})")
    return parts
