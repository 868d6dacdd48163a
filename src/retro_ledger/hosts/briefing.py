"""What an agent is told when a session starts."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from retro_ledger import settings
from retro_ledger.advice import upkeep
from retro_ledger.advice.lessons import Lessons, lessons, retire_failed
from retro_ledger.advice.table import Summary
from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.errors import RetroError
from retro_ledger.hosts import session_end
from retro_ledger.hosts.edits import outgrown_trial
from retro_ledger.hosts.hook_state import HookState
from retro_ledger.store import retros
from retro_ledger.store.lessons import languages_shown_by
from retro_ledger.store.unsaved import buffers, claims
from retro_ledger.system import files
from retro_ledger.workspace import Workspace

RECENT_RETROS = 50
#: How long a large ledger's first briefing waits for its table.
_SECONDS_FOR_A_TABLE = 2
_HAS_A_FIX = rb"(?i)status[\"']?: *[\"']?(?:encoded|suggested)"


@dataclass(slots=True, kw_only=True)
class Briefing:
    #: Mistakes in the settings, and why a part of the briefing is missing.
    troubles: tuple[str, ...] = ()
    lessons: Lessons | None = None
    #: The costliest open problems that have a remedy.
    problems: tuple[Summary, ...] = ()
    #: For each agent with a buffer: its name, how many entries it observed, and how many are findings.
    waiting: tuple[tuple[str, int, int], ...] = ()
    #: Transcripts that the hooks could not finish.
    unread: tuple[str, ...] = ()
    #: How many entries each newly finished session left.
    ended: tuple[int, ...] = ()
    dispatch: bool = False
    regressed: tuple[str, ...] = ()


def drafts(workspace: Workspace, payload: Payload, deadline: float) -> Iterator[Briefing]:
    """Ever fuller briefings, so that the caller can use the last when time is up. None if it is not due."""
    state = HookState(workspace.root)
    if payload.forgot and payload.session:
        with state.logging(workspace.now(), "forgetting hints"):
            state.forget_hints(payload.session)
    # If the claim cannot be written, a briefing twice is better than none.
    with state.logging(workspace.now(), "noting a briefing"):
        if payload.session and not state.claim("briefed", payload.session) and not payload.forgot:
            return
    found = settings.read(workspace.root)
    hooks = found.settings.hooks
    nudges = hooks.mode != "off"
    troubles = (*found.errors, *found.unknown_keys, *outgrown_trial(workspace))
    briefing = Briefing(troubles=tuple(map(str, troubles)))

    @contextmanager
    def step(name: str) -> Iterator[None]:
        """Whatever goes wrong is logged, and the next step still runs. A refusal is named too."""
        with state.logging(workspace.now(), name):
            try:
                yield
            except RetroError as error:
                if not any(trouble in str(error) for trouble in briefing.troubles):
                    briefing.troubles += (str(error),)
                raise

    with step("reading lessons"):
        briefing.lessons = lessons(workspace, None, _languages(workspace))
    yield briefing
    with step("reading buffers"):
        briefing.waiting = _waiting(workspace) if nudges else ()
    yield briefing
    with step("reading problems"):
        if hooks.hints or hooks.workarounds:
            briefing.problems = _costliest(workspace, hooks.workarounds, deadline)
    yield briefing
    with step("catching up"):
        behind = bool(state.queued())
        unread = session_end.catch_up(workspace, deadline) if behind else []
        ended = state.claim_nudges()
        if nudges:
            briefing.unread, briefing.ended = tuple(unread), tuple(ended)
            briefing.dispatch = hooks.mode == "dispatch" and sum(ended) >= hooks.dispatch_threshold
            briefing.waiting = _waiting(workspace) if behind else briefing.waiting
    yield briefing
    regressed: tuple[str, ...] = ()
    with step("looking for regressions"):
        if paths := _bearing_on_regressions(workspace):
            from retro_ledger.problems import reading
            from retro_ledger.problems.problems import Problems

            problems = Problems(reading.read(workspace, only=paths))
            regressed = tuple(sorted(group.id for group in problems.groups if problems.relapse(group).sure))
    briefing.regressed = regressed if nudges else ()
    yield briefing
    # A drain does this too, but a session's end has no time to read the whole ledger.
    if regressed:
        retire_failed(workspace, problems)


def _costliest(workspace: Workspace, most: int, deadline: float) -> tuple[Summary, ...]:
    """This also brings the table up to date for the session's hints."""
    patience = min(_SECONDS_FOR_A_TABLE, (deadline - time.monotonic()) / 3)
    upkeep.prepare(workspace, patience if most else 0)
    ref = settings.load(workspace.root, table="lessons").lessons.ref
    listed = upkeep.consult(workspace, lambda table: table.unresolved() if table.sources.ref == ref else [])
    # What one session said of one incident is no standing advice.
    return tuple(problem for problem in listed or () if problem.remedy and problem.sessions > 1)[:most]


def _languages(workspace: Workspace) -> list[str]:
    """From the manifests in the root, in the folder that the session is in, and in those between."""
    folders = [it for it in (workspace.start, *workspace.start.parents) if it.is_relative_to(workspace.root)]
    return languages_shown_by(path.name for folder in folders for path in folder.iterdir())


def _waiting(workspace: Workspace) -> tuple[tuple[str, int, int], ...]:
    """Blocks are counted and not parsed, which keeps a full buffer within the time."""
    marks: dict[str, list[bool]] = {}
    for buffer in buffers.find(workspace.root, workspace.top):
        found = (block.finding for block in claims.unclaimed(buffer))
        marks.setdefault(buffer.agent, []).extend(found)
    return tuple((agent, found.count(False), found.count(True)) for agent, found in marks.items() if found)


def _bearing_on_regressions(workspace: Workspace) -> list[str]:
    """The retros that hold a fix, and the newest; none if there is no fix.

    Searching bytes is far cheaper than reading retros, and an older relapse has been told of before.
    """
    paths = list(retros.paths(workspace.root))
    wanted = {path for path in paths if re.search(_HAS_A_FIX, files.peek(workspace.root / path))}
    if wanted:
        # A retro's folder is its date, and its name starts with its time.
        wanted.update(sorted(paths, key=lambda path: path.split("/")[-2:])[-RECENT_RETROS:])
    return [path for path in paths if path in wanted]
