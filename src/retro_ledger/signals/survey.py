"""Read runs, find their friction and narrow it to a focus: the first half of a scan, a packet or metrics."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path

from retro_ledger import known
from retro_ledger.agents import loading
from retro_ledger.agents.readers.source import WHOLE, Extent
from retro_ledger.agents.run import Call, Run, Step
from retro_ledger.errors import InputError, RetroError
from retro_ledger.failures.problems import NO_TEAM, TeamProblems
from retro_ledger.iterables import Progress
from retro_ledger.matching.likeness import coverage
from retro_ledger.model import PROJECT_RULE, Notice
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import Finding, evidence, key_of, ranked
from retro_ledger.sessions.trace import Trace
from retro_ledger.settings import Settings
from retro_ledger.signals import delegation
from retro_ledger.signals.catalog import findings_in
from retro_ledger.store import layout
from retro_ledger.system import second_core
from retro_ledger.workspace import Workspace

_MANY_RUNS = 24
#: A text that holds this share of a focus bears on it.
RELATED = 0.25


@dataclass(frozen=True, slots=True)
class Selection:
    """Which sessions to read: `paths`, this repository's `last` one, or its whole `history`.

    With a `focus` there may be none, and only what bears on it is reported.
    """

    paths: Sequence[Path] = ()
    last: bool = False
    history: bool = False
    since: date | None = None
    focus: str | None = None
    progress: Progress | None = None
    #: Adds to each run what its transcript lacks.
    amend: Callable[[Run], None] | None = None

    def __post_init__(self) -> None:
        sources = bool(self.paths) + self.last + self.history
        if sources > 1:
            raise InputError("give paths, --last or --history, not several of them")
        if self.focus is not None and not self.focus.strip():
            raise InputError("--focus needs a few words that describe the problem")
        if not (sources or self.focus):
            raise InputError("name a transcript or a folder of them, or give --history, --last or --focus")


@dataclass(slots=True)
class Surveyed:
    """A run, the traces of it and its sub-agents, and all that was found in them, ranked."""

    run: Run
    traces: list[Trace]
    findings: list[Finding]


def survey(
    workspace: Workspace, selection: Selection, extent: Extent = WHOLE
) -> tuple[list[Surveyed], list[str]]:
    """The selected runs, and warnings."""
    workspace.require_enabled()
    runs, warnings = _runs(workspace, selection, extent)
    if selection.amend:
        for run in runs:
            selection.amend(run)
    surveyed = examine(runs, workspace.settings, _team_problems(workspace.root, warnings))
    for each in surveyed:
        run = each.run
        if selection.focus:
            # A weak finding counts too, since the person asked.
            relevant = (it for it in each.findings if bears_on(selection.focus, it))
            each.findings = [replace(it, weak=False) for it in relevant]
        if run.items is not None and not any(item.notes.get("session-tracking") for item in run.items):
            warnings.append(
                f"{run.path}: no implementation run data found: no item has a session-tracking note"
            )
    return surveyed, warnings


def _team_problems(root: Path, warnings: list[str]) -> TeamProblems:
    if not (root / layout.HARNESS / "problems").is_dir():
        return NO_TEAM
    # Imported late: a first scan has no ledger, and loading YAML would add a tenth to its time.
    from retro_ledger.store import namings

    skipped: list[Notice] = []
    team = namings.team_problems(namings.read_all(root, skipped))
    warnings += map(str, skipped)
    return team


def examine(runs: Sequence[Run], settings: Settings, team: TeamProblems = NO_TEAM) -> list[Surveyed]:
    """Traces are needed again, so they are made here. Only the findings of many runs use the second core."""
    traced = [[Trace(member, team) for member in run.family()] for run in runs]
    found = second_core.mapped(partial(_findings, settings), traced, worth_it_from=_MANY_RUNS)
    return [Surveyed(*each) for each in zip(runs, traced, found, strict=True)]


def _runs(workspace: Workspace, selection: Selection, extent: Extent) -> tuple[list[Run], list[str]]:
    top = workspace.top or workspace.root
    since = datetime.combine(selection.since, time.min, UTC) if selection.since else None
    progress = selection.progress and partial(selection.progress, "Reading sessions")
    if selection.history:
        from retro_ledger.agents.history.sessions import past_sessions

        runs, warnings = past_sessions(top, since=since, extent=extent, progress=progress)
        if not runs:
            when = f" since {selection.since}" if since else ""
            none = f"no session of {top}{when} is in the agents' folders or in Entire's checkpoints"
            next_step = "to read transcripts from elsewhere, run `retro scan FOLDER`"
            raise RetroError("; ".join([none, *warnings, next_step]))
        return runs, warnings
    if selection.last:
        from retro_ledger.agents.history.folders import latest

        return loading.load([latest(top)], extent)
    runs, warnings = loading.load([workspace.start / path for path in selection.paths], extent, progress)
    return [run for run in runs if not (since and run.ended and run.ended < since)], warnings


def _findings(settings: Settings, traces: list[Trace]) -> list[Finding]:
    run, expected = traces[0].run, settings.expected_models
    if run.log:
        from retro_ledger.signals import run_folders

        return ranked(run_folders.findings(run.log))
    if run.items is not None:
        from retro_ledger.signals import run_notes

        return ranked(run_notes.findings(run, run.items, expected))
    handoffs = delegation.handoffs(run, expected)
    places = [(each, evidence(run, call)) for call, _, each in handoffs if each.aligned is False]
    return ranked([*findings_in(traces, settings.scan), *delegation.misaligned(run, places, expected)])


def bears_on(focus: str, finding: Finding) -> bool:
    words = " ".join([finding.description, *(place.excerpt for place in finding.evidence)])
    return concerns(focus, words)


def concerns(focus: str, text: str) -> bool:
    return coverage(focus, text) >= RELATED


def spotlight(focus: str, traces: Sequence[Trace]) -> Finding:
    """The focus as a finding, which points at the steps that speak of it most."""
    scored = [(coverage(focus, _text(step)), trace.run, step) for trace in traces for step in trace.steps]
    best = sorted((each for each in scored if each[0] >= RELATED), key=lambda each: -each[0])[:5]
    fitting = (name for name, cues in known.load("scan")["focus"].items() if re.search(cues, focus.lower()))
    return Finding(
        signal="spotlight",
        description=quote(focus, 2000),
        destination=next(fitting, PROJECT_RULE),
        key=key_of(focus),
        evidence=tuple(evidence(run, step) for _, run, step in best),
    )


def _text(step: Step) -> str:
    return f"{step.text[:300]} {step.output[:300]}" if isinstance(step, Call) else step.text[:600]
