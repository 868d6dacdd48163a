"""Read runs and find their friction: the first half of a scan, a packet and a report of metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from retro_ledger.agents import loading
from retro_ledger.agents.readers.source import Extent
from retro_ledger.agents.run import Run
from retro_ledger.errors import InputError
from retro_ledger.scan import delegation, findings
from retro_ledger.scan.findings import Sighting
from retro_ledger.scan.signals.trace import Trace
from retro_ledger.settings import Settings
from retro_ledger.workspace import Workspace

FRICTION_ONLY = Extent(usage=False)


@dataclass(slots=True)
class Surveyed:
    """A run, the traces of it and its sub-agents, and all that was found in them, ranked."""

    run: Run
    traces: list[Trace]
    sightings: list[Sighting]


def choose(workspace: Workspace, paths: Sequence[Path], *, last: bool, focus: str | None) -> list[Path]:
    """The paths to read, which may be none when there is a focus."""
    if paths and last:
        raise InputError("give paths or --last, not both")
    if focus is not None and not focus.strip():
        raise InputError("--focus needs a few words that describe the problem")
    if not (paths or last or focus):
        raise InputError("name a transcript, a run folder or a folder of them, or give --last or --focus")
    if last:
        from retro_ledger.agents.latest import latest

        return [latest(workspace.top or workspace.root)]
    return list(paths)


def survey(
    workspace: Workspace, paths: Sequence[Path], *, focus: str | None = None, extent: Extent = FRICTION_ONLY
) -> tuple[list[Surveyed], list[str]]:
    """The runs at these paths, and warnings. With a focus, only findings that bear on it are left."""
    workspace.require_enabled()
    runs, warnings = loading.load([workspace.start / path for path in paths], extent)
    surveyed = []
    for run in runs:
        traces = [Trace(member) for member in run.family()]
        sightings = findings.ranked(_sightings(run, traces, workspace.settings))
        if focus:
            from retro_ledger.scan.spotlight import relevant

            sightings = relevant(focus, sightings)
        if run.items is not None and not any(item.notes.get("session-tracking") for item in run.items):
            warnings.append(
                f"{run.path}: no implementation run data found: no item has a session-tracking note"
            )
        surveyed.append(Surveyed(run, traces, sightings))
    return surveyed, warnings


def _sightings(run: Run, traces: list[Trace], settings: Settings) -> list[Sighting]:
    if run.log:
        from retro_ledger.scan.run_logs import tasks

        return tasks.findings(run, run.log)
    if run.items is not None:
        from retro_ledger.scan.run_logs import notes

        return notes.findings(run, run.items, settings.expected_models)
    handoffs = delegation.handoffs(run, settings.expected_models)
    places = [(each, findings.evidence(run, call)) for call, _, each in handoffs if each.aligned is False]
    mismatches = delegation.misaligned(run, places, settings.expected_models)
    return findings.in_transcript(traces, settings.scan) + mismatches
