"""What each session on this machine ran and what failed, which is all that `value` needs of it.

The end hook leaves a summary of its session, and `value` adds those in the agents' own histories. They
are kept where git does not look. Deleting them loses only the sessions whose transcripts are gone.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

import msgspec

from retro_ledger.agents.history.sessions import past_sessions
from retro_ledger.agents.run import Run
from retro_ledger.failures.problems import TeamProblems
from retro_ledger.iterables import Progress
from retro_ledger.redact import redact
from retro_ledger.sessions.diagnosis import diagnose
from retro_ledger.sessions.findings import key_of
from retro_ledger.sessions.trace import Trace
from retro_ledger.store import namings
from retro_ledger.store.unsaved import buffers
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.text import digest, from_json, to_json
from retro_ledger.workspace import Workspace

_FOLDER = "sessions"
_HISTORIES = "histories.json"
_MOST_FILES = 1000
_MOST_MOVES = 1000


class Summary(msgspec.Struct):
    """A session with its sub-agents. If it is not `dated`, `started` is only when we first saw it."""

    id: str
    started: datetime
    dated: bool
    commit: str
    #: The names of its commands and tools.
    ran: set[str] = set()
    #: By the key of each cause that it met, the commands or tools that failed.
    hit: dict[str, set[str]] = {}
    #: By their keys, the titles of the well-known causes among those.
    titles: dict[str, str] = {}


class _Stored(msgspec.Struct):
    sessions: list[Summary] = []
    #: For each transcript that was read, a text that changes when it would read differently.
    stamps: dict[str, str] = {}


def remember(workspace: Workspace, session: str, runs: Sequence[Run]) -> None:
    """Keep the summary of a session that has just ended."""
    team = namings.team_problems(namings.read_all(workspace.root, []))
    name = f"{digest(session)[:16]}.json"
    paths = buffers.memory_files(workspace.root, workspace.top, _FOLDER)
    earlier = [summary for path in paths if path.name == name for summary in _read(path).sessions]
    _write(workspace, name, _Stored(_merged([*earlier, *_summarised(workspace, runs, team)])))
    for path in paths[_MOST_FILES:]:
        path.unlink(missing_ok=True)


def read(
    workspace: Workspace, team: TeamProblems, since: datetime | None, progress: Progress | None
) -> tuple[list[Summary], list[str]]:
    """Every session that is known here, and warnings. Of the histories, only what is new is read."""
    stored = [(it.name, _read(it)) for it in buffers.memory_files(workspace.root, workspace.top, _FOLDER)]
    known = next((content for name, content in stored if name == _HISTORIES), _Stored())
    terms = digest(to_json([team.records, str(since)]))[:8]
    offered: dict[str, str] = {}

    def is_known(name: str, stamp: str) -> bool:
        offered[name] = f"{stamp} {terms}"
        return known.stamps.get(name) == offered[name]

    top = workspace.top or workspace.root
    runs, warnings = past_sessions(top, since=since, skip=is_known, progress=progress)
    # A warning may be of a transcript that could not be read this time, so only the others count as known.
    done = {member.path for run in runs for member in run.family()} if warnings else offered.keys()
    stamps = known.stamps | {name: offered[name] for name in offered.keys() & done}
    if runs or stamps != known.stamps:
        new = _summarised(workspace, list(filter(_is_evidence, runs)), team)
        known = _Stored(_merged([*known.sessions, *new]), stamps)
        # In a checkout that cannot be written to, they are only read again next time.
        with suppress(OSError):
            _write(workspace, _HISTORIES, known)
    ended = [summary for name, content in stored if name != _HISTORIES for summary in content.sessions]
    return _merged([*ended, *known.sessions]), warnings


def _is_evidence(run: Run) -> bool:
    """A transcript with no times or no results would pass for a later session in which nothing failed."""
    return bool(run.started) and any(it.outcome != "pending" for each in run.family() for it in each.calls)


def _read(path: Path) -> _Stored:
    return from_json(files.peek(path), _Stored) or _Stored()


def _write(workspace: Workspace, name: str, content: _Stored) -> None:
    text = to_json(msgspec.to_builtins(content))
    buffers.memorise(workspace.root, workspace.top, _FOLDER, name, text)


def _merged(summaries: Iterable[Summary]) -> list[Summary]:
    """One for each session. A session only grows, so whatever any reading of it saw has happened."""
    by_id: dict[str, Summary] = {}
    for summary in summaries:
        first = by_id.setdefault(summary.id, summary)
        first.ran |= summary.ran
        first.titles |= summary.titles
        first.hit |= {key: names | first.hit.get(key, set()) for key, names in summary.hit.items()}
    return list(by_id.values())


def _summarised(workspace: Workspace, runs: Sequence[Run], team: TeamProblems) -> list[Summary]:
    add_commits(runs, workspace.now())
    summaries = []
    for run in runs:
        summary = Summary(run.id or run.path, run.started or workspace.now(), bool(run.started), run.commit)
        for member in run.family():
            _add_calls(summary, Trace(member, team))
        summaries.append(summary)
    return summaries


def add_commits(runs: Iterable[Run], undated: datetime) -> None:
    """Most transcripts name no commit, but the checkout that they ran in remembers what it had then."""
    head_moves = cache(_head_moves)
    for run in (run for run in runs if not run.commit):
        moves = head_moves(Path(run.project))
        run.commit = next((commit for time, commit in moves if time <= (run.started or undated)), "")


def _head_moves(folder: Path) -> list[tuple[datetime, str]]:
    with suppress(OSError, ValueError, git.UnusableError):
        if folder.is_absolute() and folder.is_dir():
            return Repository(folder).head_moves(_MOST_MOVES)
    return []


def _add_calls(summary: Summary, trace: Trace) -> None:
    for act in trace.acts:
        summary.ran.update(map(redact, act.names))
        # Only the calls that followed can show that a command ran in the wrong folder.
        diagnosed = [diagnose(trace, act, act.failure).cause] if act.failure else []
        for cause in (*act.causes, *diagnosed):
            name = redact(cause.command.name) if cause.command and act.commands else act.names[0]
            summary.hit.setdefault(key_of(cause.key), set()).add(name)
            if cause.nature == "standing" and cause.title:
                summary.titles[key_of(cause.key)] = cause.title
