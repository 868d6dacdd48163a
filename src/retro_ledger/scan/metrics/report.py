"""Measure runs, and say what to change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from retro_ledger.agents.catalog import transcripts_of
from retro_ledger.agents.readers.source import WHOLE
from retro_ledger.errors import InputError
from retro_ledger.redact import quote
from retro_ledger.scan import delegation, recurrence
from retro_ledger.scan.findings import MOST_FINDINGS, Finding
from retro_ledger.scan.metrics import spending
from retro_ledger.scan.metrics.measures import RunMetrics, measure
from retro_ledger.scan.survey import Selection, Surveyed, survey
from retro_ledger.settings import Settings
from retro_ledger.text import counted
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class Metrics:
    """The figures of each run, and the ten costliest findings of them all."""

    runs: tuple[RunMetrics, ...]
    findings: tuple[Finding, ...]
    warnings: tuple[str, ...] = ()


def metrics(workspace: Workspace, paths: Sequence[Path]) -> Metrics:
    if not paths:
        raise InputError("name a transcript, a run folder or a folder of them")
    surveyed, warnings = survey(workspace, Selection(paths), WHOLE)
    return Metrics(
        runs=tuple(measure(each.run, each.traces, workspace.settings) for each in surveyed),
        findings=tuple(_candidates(surveyed)[:MOST_FINDINGS]),
        warnings=(*warnings, *_gaps(surveyed, workspace.settings)),
    )


def _candidates(surveyed: Sequence[Surveyed]) -> list[Finding]:
    """A cause that several runs share is listed once, with their summed cost."""
    found = [(each.run, finding) for each in surveyed for finding in each.findings]
    shared = [each for each in recurrence.repeated(found) if not each.weak]
    keys = {finding.key for finding in shared}
    single = [finding for _, finding in found if not finding.weak and finding.key not in keys]
    return sorted(shared + single, key=lambda finding: -finding.cost)


def _gaps(surveyed: Sequence[Surveyed], settings: Settings) -> Iterator[str]:
    """What the figures leave out."""
    for each in surveyed:
        handoffs = delegation.handoffs(each.run, {})
        missing = sum(not child and call.outcome != "failed" for call, child, _ in handoffs)
        if missing and not transcripts_of(each.run.agent).sums_sub_agents:
            yield f"{each.run.path}: the figures leave out {counted(missing, 'sub-agent')} with no transcript"
    requests = [request for each in surveyed for run in each.run.family() for request in run.requests]
    if settings.prices and (models := spending.unpriced(requests, settings.prices)):
        yield f"the settings lack a price (or cache price) for {quote(', '.join(models), 300)}"
