"""What an agent is told when a session starts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from itertools import islice

from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.errors import FormatError
from retro_ledger.hooks import session_end
from retro_ledger.hooks.hook_state import HookState
from retro_ledger.lessons.guard import objection
from retro_ledger.lessons.serving import Lessons, lessons, retire_failed
from retro_ledger.model import Entry
from retro_ledger.redact import redact
from retro_ledger.store import buffers, claims, retros
from retro_ledger.system import files
from retro_ledger.text import one_line
from retro_ledger.workspace import Workspace

RECENT_RETROS = 50
#: The languages of a project, by the names that lessons use for them, and the files that show each.
_MANIFESTS = {
    "py": "pyproject.toml setup.py setup.cfg requirements*.txt pipfile",
    "js": "package.json deno.json*",
    "ts": "tsconfig*.json deno.json*",
    "go": "go.mod go.work",
    "rust,rs": "cargo.toml",
    "java": "pom.xml build.gradle*",
    "kotlin,kt": "*.gradle.kts",
    "dotnet,csharp,cs": "*.sln *.slnx *.csproj",
    "ruby,rb": "gemfile",
    "php": "composer.json",
    "swift": "package.swift",
    "elixir,ex": "mix.exs",
    "dart": "pubspec.yaml",
    "c,cpp,c++": "cmakelists.txt meson.build",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Briefing:
    """`waiting` counts buffered entries by agent, as (observed, findings). `unread` names transcripts.

    `ended` holds the number of entries that each newly finished session left.
    """

    lessons: Lessons | None = None
    waiting: tuple[tuple[str, int, int], ...] = ()
    unread: tuple[str, ...] = ()
    ended: tuple[int, ...] = ()
    dispatch: bool = False
    regressed: tuple[str, ...] = ()
    workarounds: tuple[str, ...] = ()


def drafts(workspace: Workspace, payload: Payload, deadline: float) -> Iterator[Briefing]:
    """Ever fuller briefings, so that the caller can use the last when time is up. None if it is not due."""
    state, hooks, briefing = HookState(workspace.root), workspace.settings.hooks, Briefing()
    # If the claim cannot be written, a briefing twice is better than none.
    with state.logging(workspace.now(), "noting a briefing"):
        if payload.session and not state.claim_briefing(payload.session) and not payload.forgot:
            return
    with state.logging(workspace.now(), "reading lessons"):
        yield (briefing := replace(briefing, lessons=lessons(workspace, None, _languages(workspace))))
    if hooks.mode != "off":
        with state.logging(workspace.now(), "reading buffers"):
            yield (briefing := replace(briefing, waiting=_waiting(workspace)))
    with state.logging(workspace.now(), "catching up"):
        behind = bool(state.queued())
        unread = session_end.catch_up(workspace, deadline) if behind else []
        ended = state.claim_nudges()
        if hooks.mode != "off":
            dispatch = hooks.mode == "dispatch" and sum(ended) >= hooks.dispatch_threshold
            waiting = _waiting(workspace) if behind else briefing.waiting
            briefing = replace(briefing, unread=tuple(unread), ended=tuple(ended), dispatch=dispatch)
            yield (briefing := replace(briefing, waiting=waiting))
    paths = None if hooks.workarounds else _bearing_on_regressions(workspace)
    if paths is None or paths:
        from retro_ledger.problems import problems, reading

        found = problems.Problems(reading.read(workspace, only=paths))
        regressed = tuple(sorted(family.id for family in found.families if found.relapse(family).sure))
        ranked = found.ranked() if hooks.workarounds else []
        workarounds = tuple(islice(_workarounds(entries for _, entries in ranked), hooks.workarounds))
        yield replace(briefing, regressed=() if hooks.mode == "off" else regressed, workarounds=workarounds)
        # A drain does this too, but a session's end has no time to read the whole ledger.
        if regressed:
            retire_failed(workspace, found)


def _languages(workspace: Workspace) -> list[str]:
    """From the manifests in the root, in the folder that the session is in, and in those between."""
    folders = [it for it in (workspace.start, *workspace.start.parents) if it.is_relative_to(workspace.root)]
    names = [path.name.lower() for folder in folders for path in folder.iterdir()]
    return [
        language
        for language, patterns in _MANIFESTS.items()
        if any(fnmatch(name, pattern) for pattern in patterns.split() for name in names)
    ]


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
    wanted = set()
    for path in paths:
        with suppress(FormatError):
            if re.search(rb"(?i)status[\"']?: *[\"']?encoded", files.read_bytes(workspace.root / path)):
                wanted.add(path)
    if wanted:
        # A retro's folder is its date, and its name starts with its time.
        wanted.update(sorted(paths, key=lambda path: path.split("/")[-2:])[-RECENT_RETROS:])
    return [path for path in paths if path in wanted]


def _workarounds(problems: Iterable[list[Entry]]) -> Iterator[str]:
    for entries in problems:
        entry = next((it for it in entries if it.status == "open" and it.workaround), None)
        if entry and not objection(f"{entry.description} {entry.workaround}"):
            problem, way = (one_line(redact(it or ""), 200) for it in (entry.description, entry.workaround))
            yield f"- {entry.ref}: {problem} Workaround: {way}"
