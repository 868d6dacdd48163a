"""Every past session of a repository, each once."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from retro_ledger.agents import catalog, loading
from retro_ledger.agents.history import entire, folders
from retro_ledger.agents.loading import Progress, Reading
from retro_ledger.agents.readers import opencode
from retro_ledger.agents.readers.source import WHOLE, Extent
from retro_ledger.agents.run import Run
from retro_ledger.errors import FormatError
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted

#: Is given a transcript's name and a text that changes when it grows, and says whether to leave it out.
Skip = Callable[[str, str], bool]


def past_sessions(
    top: Path,
    *,
    since: datetime | None = None,
    extent: Extent = WHOLE,
    progress: Progress | None = None,
    skip: Skip = lambda name, stamp: False,
) -> tuple[list[Run], list[str]]:
    """The sessions of the repository at `top` and its worktrees, oldest first, and at most one warning.

    With `since`, only those that went on until then or later. The path of a session that is kept in
    git is the name that `git show` takes.
    """
    repository = Repository(top, offline=True)
    roots = list({top, *(Path(os.path.realpath(folder)) for folder in repository.worktrees())})
    search = _Search(repository, roots, since, extent, skip)
    runs = search.on_this_machine(progress)
    stores = entire.stores(repository)
    checkpoints = entire.index(repository, stores) if stores else entire.Checkpoints()
    runs += search.in_checkpoints(checkpoints, progress) if stores else []
    # A sub-agent whose parent is gone is no session, unless Entire saved it as one.
    found = [
        run for run in loading.joined(_distinct(runs)) if run.parent is None or run.id in checkpoints.sessions
    ]
    # A fork that added nothing is left with no steps.
    found = [run for run in found if run.steps and search.is_recent(run.ended)]
    found.sort(key=lambda run: (run.started.timestamp() if run.started else 0, run.path))
    doubts = [*_shortfalls(search.unread, found), *entire.unfetched(repository, stores, checkpoints)]
    return found, ["; ".join(doubts)] if doubts else []


@dataclass(slots=True)
class _Search:
    """Finds what there is to read, and notes what cannot be."""

    repository: Repository
    roots: list[Path]
    since: datetime | None
    extent: Extent
    skip: Skip
    #: The ids and file names of the sessions on this machine.
    local: set[str] = field(default_factory=set)
    unread: list[FormatError] = field(default_factory=list)

    def is_recent(self, time: datetime | None) -> bool:
        return not (self.since and time and time < self.since)

    def on_this_machine(self, progress: Progress | None) -> list[Run]:
        """A session that began outside our checkouts, and in no other, is read to see whose it is."""
        found = [*self._in_folders(), *self._in_databases()]
        results = loading.read_each([reading for reading, _ in found], progress)
        ours: list[Run] = []
        doubtful: list[Run] = []
        for (_, is_ours), result in zip(found, results, strict=True):
            if not isinstance(result, FormatError):
                (ours if is_ours else doubtful).extend(result)
            elif is_ours:
                self.unread.append(result)
        ours += folders.adopted(self.repository, self.roots, doubtful)
        self.local.update(name for run in ours for name in (run.id, Path(run.path).stem))
        return ours

    def _in_folders(self) -> Iterator[tuple[Reading[list[Run]], bool]]:
        """Each transcript that may be ours, and whether it surely is."""
        for path, status in folders.transcripts(catalog.FORMATS.values()):
            if not self.is_recent(datetime.fromtimestamp(status.st_mtime, UTC)):
                return
            try:
                run = folders.opening(path)
                folder = folders.folder_of(run)
            except FormatError as error:
                # Another project's damage is no news here.
                if folders.is_filed_under(self.roots, str(path)):
                    self.unread.append(error)
                continue
            # Where a transcript names no folder, the name that it is filed under may be another's too.
            is_ours = bool(run.project) and folders.began_in(self.roots, run)
            if self.skip(str(path), f"{status.st_mtime_ns} {status.st_size}"):
                self.local.update((run.id, path.stem))
            elif is_ours or not folders.is_foreign(self.roots, folder):
                yield Reading(partial(loading.read_family, path, self.extent), status.st_size), is_ours

    def _in_databases(self) -> Iterator[tuple[Reading[list[Run]], bool]]:
        for path in (
            it for form in catalog.FORMATS.values() if form.is_database for it in folders.stored(form)
        ):
            try:
                rows = opencode.rows(path)
            except FormatError as error:
                self.unread.append(error)
                continue
            for row in rows:
                blob = loading.Blob(f"{path}#{row.id}", partial(opencode.export, path, row))
                if self.skip(blob.name, str(row.written)):
                    self.local.add(row.id)
                elif self.is_recent(row.written) and not folders.is_foreign(self.roots, row.folder):
                    yield Reading(partial(self._alone, blob)), folders.is_within(self.roots, row.folder)

    def _alone(self, blob: loading.Blob) -> list[Run]:
        return [loading.read(blob, self.extent)]

    def in_checkpoints(self, found: entire.Checkpoints, progress: Progress | None) -> list[Run]:
        """The agent's own file is preferred: it is whole, and Entire has not redacted it."""
        self.unread += [FormatError(entire.NOT_FETCHED, path=name) for name in found.missing]
        commits = entire.commits(self.repository)
        # With no size they stay in this process, which alone can talk to its git.
        readings = [
            Reading(partial(self._newest, name, copies, commits))
            for name, copies in (*found.sessions.items(), *found.sub_agents.items())
            if name not in self.local
            and self.is_recent(copies[0].saved)
            and not self.skip(copies[0].name, " ".join(copies[0].blobs))
        ]
        results = list(loading.read_each(readings, progress))
        self.unread += [result for result in results if isinstance(result, FormatError)]
        return [result for result in results if isinstance(result, Run)]

    def _newest(self, name: str, copies: list[entire.Copy], commits: dict[str, str]) -> Run:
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
            return run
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
