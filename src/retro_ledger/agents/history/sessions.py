"""Find every past session of a repository, each once: in the agents' folders, their databases and git."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from retro_ledger.agents import catalog, loading
from retro_ledger.agents.history import entire
from retro_ledger.agents.loading import Reading
from retro_ledger.agents.readers import opencode
from retro_ledger.agents.readers.source import WHOLE, Extent
from retro_ledger.agents.run import Call, Run
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.failures import shell
from retro_ledger.iterables import Progress, grouped
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted, digest

#: Is given a transcript's name and a text that changes when it grows, and says whether to leave it out.
Skip = Callable[[str, str], bool]
#: Each short id that is looked up may be one of ours by chance, so a session offers only a few.
_MOST_COMMITS = 3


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
        ours += adopted(self.repository, self.roots, doubtful)
        self.local.update(name for run in ours for name in (run.id, Path(run.path).stem))
        return ours

    def _in_folders(self) -> Iterator[tuple[Reading[list[Run]], bool]]:
        """Each transcript that may be ours, and whether it surely is."""
        for path, status in transcripts(catalog.FORMATS.values()):
            if not self.is_recent(datetime.fromtimestamp(status.st_mtime, UTC)):
                return
            try:
                run = opening(path)
                folder = folder_of(run)
            except FormatError as error:
                # Another project's damage is no news here.
                if is_filed_under(self.roots, str(path)):
                    self.unread.append(error)
                continue
            # Where a transcript names no folder, the name that it is filed under may be another's too.
            is_ours = bool(run.project) and began_in(self.roots, run)
            if self.skip(str(path), f"{status.st_mtime_ns} {status.st_size}"):
                self.local.update((run.id, path.stem))
            elif is_ours or not is_foreign(self.roots, folder):
                yield Reading(partial(loading.read_family, path, self.extent), status.st_size), is_ours

    def _in_databases(self) -> Iterator[tuple[Reading[list[Run]], bool]]:
        for path in (it for form in catalog.FORMATS.values() if form.is_database for it in stored(form)):
            try:
                rows = opencode.rows(path)
            except FormatError as error:
                self.unread.append(error)
                continue
            for row in rows:
                blob = loading.Blob(f"{path}#{row.id}", partial(opencode.export, path, row))
                if self.skip(blob.name, str(row.written)):
                    self.local.add(row.id)
                elif self.is_recent(row.written) and not is_foreign(self.roots, row.folder):
                    yield (
                        Reading(partial(loading.read_family, blob, self.extent)),
                        is_within(self.roots, row.folder),
                    )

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


def latest(root: Path) -> Path:
    """The last written transcript of a session that a person ran in `root` or below it."""
    path = newest(root)
    if path:
        return path
    titles = sorted(form.title for form in catalog.FORMATS.values() if not form.is_database)
    raise RetroError(
        f"found no transcript of {', '.join(titles[:-1])} or {titles[-1]} for {root}; name one by its path"
    )


def newest(root: Path, agent: catalog.Agent | None = None) -> Path | None:
    """As `latest`, or None. With an agent, only its transcripts count."""
    for path, _ in transcripts([agent.transcripts] if agent else catalog.FORMATS.values()):
        with suppress(FormatError):
            run = opening(path)
            if run.parent is None and run.steps and began_in([root], run):
                return path
    return None


def transcripts(formats: Iterable[catalog.Transcripts]) -> list[tuple[Path, os.stat_result]]:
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


def stored(form: catalog.Transcripts) -> Iterator[Path]:
    """The files in all of an agent's homes."""
    for base, below in form.places():
        yield from sorted(base.glob(f"{below}/{form.pattern}".lstrip("/")))


def opening(path: Path) -> Run:
    """Enough of a transcript to tell where it ran and who started it. Most say so in their first lines."""
    run = loading.read(path, Extent(lines=8))
    return run if run.complete or (run.project and run.steps) else loading.read(path, Extent(lines=100))


def folder_of(run: Run) -> str:
    """Where the session began. Empty if that is not known."""
    marker = Path(run.path).parent.parent / ".project_root"
    folder = files.read_text(marker).strip() if marker.is_file() else run.project
    return folder if Path(folder).is_absolute() and "\0" not in folder else ""


def is_within(roots: Sequence[Path], folder: str) -> bool:
    return bool(folder) and any(map(Path(os.path.realpath(folder)).is_relative_to, roots))


def is_foreign(roots: Sequence[Path], folder: str) -> bool:
    """Whether the folder is in another repository, and not in one around ours."""
    try:
        top = git.top_level(Path(os.path.realpath(folder))) if folder else None
    except OSError:
        return True
    return bool(top) and not is_within(roots, folder) and not any(top in root.parents for root in roots)


def began_in(roots: Sequence[Path], run: Run) -> bool:
    """Whether the start of a transcript shows that it is of one of these checkouts."""
    hashes = (run.project, Path(run.path).parent.parent.name)
    if is_within(roots, folder_of(run)) or any(digest(str(root)) in hashes for root in roots):
        return True
    # Folders such as `a-b` and `a/b` are filed under one name, and only the transcript tells them apart.
    return is_filed_under(roots, run.path) and _slug(run.project) not in map(_slug, roots)


def is_filed_under(roots: Sequence[Path], path: str) -> bool:
    """Whether the agent keeps this file in a folder that is named for one of the checkouts."""
    names = re.findall(r"/projects/(?=([^/]+)/)", Path(path).as_posix())
    return bool(names) and _slug(names[-1]) in map(_slug, roots)


def _slug(path: Path | str) -> str:
    """Agents put dashes in a path's place, and differ in how many."""
    return re.sub(r"[^a-z0-9]+", "-", str(path).lower()).strip("-")


def adopted(repository: Repository, roots: Sequence[Path], runs: Sequence[Run]) -> list[Run]:
    """Of runs that did not begin in a checkout that we know, those that are ours all the same."""
    moved = _of_lost_checkouts(repository, [run for run in runs if run.parent is None])
    ours = {run.id for run in moved} | {run.id for run in runs if _worked_in(roots, run)}
    found = [run for run in runs if (run.parent or run.id) in ours]
    for run in found:
        run.steps = [it for it in run.steps if not (isinstance(it, Call) and is_foreign(roots, _place(it)))]
    return found


def _worked_in(roots: Sequence[Path], run: Run) -> bool:
    """Whether at least half of the session's commands, reads and edits were in these checkouts."""
    places = [_place(call) for call in run.calls if call.kind in ("shell", "read", "edit")]
    inside = sum(is_within(roots, place) for place in places)
    if not folder_of(run) and is_filed_under(roots, run.path):
        return inside >= sum(is_foreign(roots, place) for place in places)
    return 0 < len(places) <= 2 * inside


def _of_lost_checkouts(repository: Repository, runs: Sequence[Run]) -> list[Run]:
    """The runs in a folder that has been renamed or removed, and that showed a commit of this repository.

    Another project may have had the folder at another time. So a run that shows no commit counts only
    if the nearest runs there that show one, before it and after it, are ours.
    """
    lost = [run for run in runs if _has_lost_its_checkout(run)]
    lost.sort(key=lambda run: run.started.timestamp() if run.started else 0)
    seen = {run.path: list(_commits_seen(repository.folder, run))[:_MOST_COMMITS] for run in lost}
    known = repository.known_commits(commit for commits in seen.values() for commit in commits)
    verdicts = {path: any(it in known for it in commits) for path, commits in seen.items() if commits}
    tops = sorted({Path(folder_of(run)) for run in lost if verdicts.get(run.path)})
    by_top = grouped(lost, lambda run: next(filter(Path(folder_of(run)).is_relative_to, tops), None))
    found = []
    for group in (group for top, group in by_top.items() if top):
        for index, run in enumerate(group):
            before = [verdicts[it.path] for it in group[: index + 1] if it.path in verdicts]
            after = [verdicts[it.path] for it in group[index:] if it.path in verdicts]
            if all(before[-1:] + after[:1]):
                found.append(run)
    return found


def _has_lost_its_checkout(run: Run) -> bool:
    folder = folder_of(run)
    # A removal may leave the folder behind, with a few ignored files in it.
    was_checkout = run.commit or run.branch not in ("", "HEAD")
    return bool(folder) and (
        not os.path.lexists(folder) or bool(was_checkout and not git.top_level(Path(folder)))
    )


def _commits_seen(root: Path, run: Run) -> Iterator[str]:
    """Commits of the repository in which the session began. One that it only visited does not count."""
    if run.commit:
        yield run.commit
    for call in (call for call in run.calls if call.commit):
        place = Path(_place(call))
        if place.is_relative_to(run.project) and os.path.lexists(root / place.relative_to(run.project)):
            yield call.commit


def _place(call: Call) -> str:
    """The folder in which a command ran, or a file tool's path. Empty if that is not known."""
    place = call.folder if call.kind == "shell" else call.text
    for command in shell.commands(call.text) if call.kind == "shell" else ():
        match command.words:
            case ("cd" | "pushd", *_, folder) | ("git", "-C", folder, *_):
                place = os.path.join(place, os.path.expanduser(folder))  # noqa: PTH111, PTH118
    return os.path.normpath(place) if Path(place).is_absolute() and "\0" not in place else ""
