"""Measure runs, and say what to change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from retro_ledger.agents.catalog import transcripts_of
from retro_ledger.agents.run import Run
from retro_ledger.errors import InputError
from retro_ledger.metrics import spending
from retro_ledger.metrics.drafts import LessonDraft
from retro_ledger.metrics.measures import RunMetrics, measure
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import MOST_FINDINGS, Finding
from retro_ledger.settings import Settings
from retro_ledger.signals import delegation, recurrence
from retro_ledger.signals.survey import Selection, survey
from retro_ledger.text import counted
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class Issue:
    """The issue, or pull request, that was measured. `without_pull_request` holds numbers of issues."""

    number: int
    title: str
    url: str
    sub_issues: int
    without_pull_request: tuple[int, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Metrics:
    """The figures of each run, and the ten costliest findings of them all.

    For an `issue`, each run is all the work on one pull request.
    """

    runs: tuple[RunMetrics, ...]
    findings: tuple[Finding, ...]
    warnings: tuple[str, ...] = ()
    issue: Issue | None = None
    drafts: tuple[LessonDraft, ...] = ()


def metrics(workspace: Workspace, paths: Sequence[Path]) -> Metrics:
    if not paths:
        raise InputError("name a transcript, a run folder, a folder of them, or an issue as '#42'")
    surveyed, warnings = survey(workspace, Selection(paths))
    found = [(each.run, finding) for each in surveyed for finding in each.findings]
    return Metrics(
        runs=tuple(measure(each.run, each.traces, workspace.settings) for each in surveyed),
        findings=tuple(candidates(found)[:MOST_FINDINGS]),
        warnings=(*warnings, *gaps([each.run for each in surveyed], workspace.settings)),
    )


def candidates(found: Sequence[tuple[Run, Finding]]) -> list[Finding]:
    """The strong findings, costliest first. A cause that several runs share is listed once."""
    shared = [each for each in recurrence.repeated(found) if not each.weak]
    keys = {finding.key for finding in shared}
    single = [finding for _, finding in found if not finding.weak and finding.key not in keys]
    return sorted(shared + single, key=lambda finding: -finding.cost)


def gaps(runs: Sequence[Run], settings: Settings) -> Iterator[str]:
    """What the figures leave out."""
    for run in runs:
        handoffs = delegation.handoffs(run, {})
        missing = sum(not child and call.outcome != "failed" for call, child, _ in handoffs)
        if missing and not transcripts_of(run.agent).sums_sub_agents:
            yield f"{run.path}: the figures leave out {counted(missing, 'sub-agent')} with no transcript"
    requests = [request for run in runs for member in run.family() for request in member.requests]
    unpriced = spending.unpriced(requests, settings.prices) if settings.prices else []
    if unpriced:
        yield f"the settings lack a price (or cache price) for {quote(', '.join(unpriced), 300)}"
