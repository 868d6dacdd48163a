"""Read runs and find their friction: the first half of a scan, a packet and a report of metrics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path

from retro_ledger.agents import loading
from retro_ledger.agents.readers.source import WHOLE, Extent
from retro_ledger.agents.run import Run
from retro_ledger.errors import InputError, RetroError
from retro_ledger.failures.problems import NO_TEAM, TeamProblems
from retro_ledger.model import Notice
from retro_ledger.sessions import findings
from retro_ledger.sessions.findings import Finding
from retro_ledger.sessions.trace import Trace
from retro_ledger.settings import Settings
from retro_ledger.signals import delegation, spotlight
from retro_ledger.signals.catalog import findings_in
from retro_ledger.store import layout
from retro_ledger.system import second_core
from retro_ledger.workspace import Workspace

_MANY_RUNS = 24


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
    progress: Callable[[str, int, int], None] | None = None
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
    surveyed = _examine_all(runs, workspace.settings, _team_problems(workspace.root, warnings))
    for each in surveyed:
        run = each.run
        if selection.focus:
            each.findings = spotlight.relevant(selection.focus, each.findings)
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


def examine(run: Run, settings: Settings) -> Surveyed:
    return _examine_all([run], settings, NO_TEAM)[0]


def _examine_all(runs: Sequence[Run], settings: Settings, team: TeamProblems) -> list[Surveyed]:
    """Traces are needed again, so they are made here. Only the findings of many runs use the second core."""
    traced = [[Trace(member, team) for member in run.family()] for run in runs]

    def ranked_findings(traces: list[Trace]) -> list[Finding]:
        return findings.ranked(_findings(traces[0].run, traces, settings))

    found = second_core.mapped(ranked_findings, traced, worth_it_from=_MANY_RUNS)
    return [Surveyed(traces[0].run, traces, each) for traces, each in zip(traced, found, strict=True)]


def _runs(workspace: Workspace, selection: Selection, extent: Extent) -> tuple[list[Run], list[str]]:
    top = workspace.top or workspace.root
    since = datetime.combine(selection.since, time.min, UTC) if selection.since else None
    progress = selection.progress and partial(selection.progress, "Reading sessions")
    if selection.history:
        from retro_ledger.agents.history.sessions import past_sessions

        runs, warnings = past_sessions(top, since=since, extent=extent, progress=progress)
        if not runs:
            raise RetroError(_no_history(top, selection.since, warnings))
        return runs, warnings
    if selection.last:
        from retro_ledger.agents.history.folders import latest

        return loading.load([latest(top)], extent)
    runs, warnings = loading.load([workspace.start / path for path in selection.paths], extent, progress)
    return [run for run in runs if not (since and run.ended and run.ended < since)], warnings


def _no_history(top: Path, since: date | None, warnings: Sequence[str]) -> str:
    when = f" since {since}" if since else ""
    return "; ".join(
        [
            f"no session of {top}{when} is in the agents' folders or in Entire's checkpoints",
            *warnings,
            "to read transcripts from elsewhere, run `retro scan FOLDER`",
        ]
    )


def _findings(run: Run, traces: list[Trace], settings: Settings) -> list[Finding]:
    if run.log:
        from retro_ledger.signals.run_logs import tasks

        return tasks.findings(run, run.log)
    if run.items is not None:
        from retro_ledger.signals.run_logs import notes

        return notes.findings(run, run.items, settings.expected_models)
    handoffs = delegation.handoffs(run, settings.expected_models)
    places = [(each, findings.evidence(run, call)) for call, _, each in handoffs if each.aligned is False]
    mismatches = delegation.misaligned(run, places, settings.expected_models)
    return findings_in(traces, settings.scan) + mismatches
