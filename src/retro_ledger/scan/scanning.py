"""Find friction in transcripts and run logs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from retro_ledger.agents.readers.source import Extent
from retro_ledger.errors import InputError
from retro_ledger.model import Observation
from retro_ledger.scan.findings import MOST_FINDINGS, Finding, Sighting
from retro_ledger.scan.signals.catalog import not_measurable
from retro_ledger.scan.survey import Surveyed, choose, survey
from retro_ledger.text import digest
from retro_ledger.workspace import Workspace

if TYPE_CHECKING:
    from retro_ledger.scan.metrics.measures import RunMetrics


@dataclass(frozen=True, slots=True, kw_only=True)
class Session:
    """What one run shows. `omitted` counts weak findings and those past the first ten.

    A run folder and run notes also give their `metrics`.
    """

    path: str
    agent: str
    findings: tuple[Finding, ...]
    omitted: int
    not_measurable: tuple[str, ...]
    bad_lines: int
    metrics: "RunMetrics | None" = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Scan:
    """`related` names open problems and skills that bear on the `focus`. `kept` counts new entries."""

    sessions: tuple[Session, ...]
    cross_session: tuple[Finding, ...]
    focus: Finding | None = None
    related: tuple[str, ...] = ()
    kept: int | None = None
    learnings: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def scan(
    workspace: Workspace,
    paths: Sequence[Path] = (),
    *,
    last: bool = False,
    focus: str | None = None,
    weak: bool = False,
    keep: bool = False,
    judge: str | None = None,
    learn: bool = False,
) -> Scan:
    """The ten costliest findings of each run; with `weak`, every one. Only `keep` and `learn` write."""
    from retro_ledger.scan.cross_session import across

    workspace.require_enabled()
    surveyed, warnings = survey(workspace, choose(workspace, paths, last=last, focus=focus), focus=focus)
    if learn and not any(each.run.log for each in surveyed):
        raise InputError("--learn needs a run folder: one that holds run.json and its events")
    if judge is not None:
        from retro_ledger.scan.judge.consult import consult

        warnings += consult(workspace, surveyed, judge, focus)
    spotlight, related = _spotlight(workspace, surveyed, focus) if focus else (None, [])
    shown = [_shown(each, weak=weak) for each in surveyed]
    recurring = [finding for finding in across(workspace, surveyed, focus) if weak or not finding.weak]
    kept = _keep_all(workspace, shown, spotlight) if keep else None
    return Scan(
        sessions=tuple(_session(workspace, *pair) for pair in zip(surveyed, shown, strict=True)),
        cross_session=tuple(recurring if weak else recurring[:MOST_FINDINGS]),
        focus=spotlight,
        related=tuple(related),
        kept=kept,
        learnings=tuple(_learn(workspace, surveyed, warnings) if learn else ()),
        warnings=tuple(warnings),
    )


def keep_session(
    workspace: Workspace,
    transcript: Path,
    agent: str,
    *,
    deadline: float | None,
    limit: int,
    lock_timeout: float,
) -> tuple[int, bool]:
    """Buffer a session's first `limit` strong findings. Says how many were new, and whether all was read.

    Reading stops when `time.monotonic()` reaches `deadline`, and what was read by then is used.
    """
    surveyed, _ = survey(workspace, [transcript], extent=Extent(deadline, usage=False))
    sightings = [sighting for each in surveyed for sighting in _shown(each, weak=False)][:limit]
    complete = all(member.complete for each in surveyed for member in each.run.family())
    return _keep(workspace, agent, sightings, lock_timeout), complete


def _shown(surveyed: Surveyed, *, weak: bool) -> list[Sighting]:
    strong = [each for each in surveyed.sightings if not each.finding.weak]
    return surveyed.sightings if weak else strong[:MOST_FINDINGS]


def _session(workspace: Workspace, surveyed: Surveyed, shown: list[Sighting]) -> Session:
    run, metrics = surveyed.run, None
    if run.log or run.items is not None:
        from retro_ledger.scan.metrics.measures import measure

        metrics = measure(run, surveyed.traces, workspace.settings)
    return Session(
        path=run.path,
        agent=run.agent,
        findings=tuple(each.finding for each in shown),
        omitted=len(surveyed.sightings) - len(shown),
        not_measurable=not_measurable(run),
        bad_lines=sum(len(member.bad_lines) for member in run.family()),
        metrics=metrics,
    )


def _spotlight(workspace: Workspace, surveyed: list[Surveyed], focus: str) -> tuple[Finding, list[str]]:
    from retro_ledger.scan.judge.gather import related
    from retro_ledger.scan.spotlight import spotlight

    return spotlight(focus, [trace for each in surveyed for trace in each.traces]), related(workspace, focus)


def _learn(workspace: Workspace, surveyed: list[Surveyed], warnings: list[str]) -> list[str]:
    from retro_ledger.scan.run_logs.learn import learn

    lessons = []
    for each in surveyed:
        if each.run.log:
            written, reasons = learn(workspace, each.run, each.run.log)
            lessons += written
            warnings += reasons
    return lessons


def _keep_all(workspace: Workspace, shown: list[list[Sighting]], spotlight: Finding | None) -> int:
    from retro_ledger.agents import names
    from retro_ledger.capture.observe import keep_findings

    by_agent: dict[str, list[Sighting]] = {}
    for sightings in shown:
        for sighting in sightings:
            by_agent.setdefault(names.canonical(sighting.run.agent), []).append(sighting)
    kept = sum(_keep(workspace, agent, sightings) for agent, sightings in by_agent.items())
    if spotlight and not by_agent:
        observation = Observation(description=f"Reported: {spotlight.description}", source="user")
        kept += keep_findings(
            workspace, names.calling() or names.UNKNOWN, {digest(spotlight.key)[:16]: observation}
        )
    return kept


def _keep(workspace: Workspace, agent: str, sightings: list[Sighting], lock_timeout: float = 30) -> int:
    if not sightings:
        return 0
    from retro_ledger.capture.observe import keep_findings

    observations = {each.fingerprint: _observation(workspace, each.finding) for each in sightings}
    return keep_findings(workspace, agent, observations, lock_timeout=lock_timeout)


def _observation(workspace: Workspace, finding: Finding) -> Observation:
    pointers = (_portable(workspace, str(place)) for place in finding.evidence[:5])
    return Observation(
        description=finding.description,
        target=finding.signal,
        severity="degrading" if finding.cost >= 8 else "annoying",
        suggested_encoding=finding.destination,
        problem=finding.key,
        evidence=tuple(dict.fromkeys(pointers)),
    )


def _portable(workspace: Workspace, pointer: str) -> str:
    """A pointer that can be committed: it does not spell out the person's home folder."""
    for folder, short in ((workspace.root, ""), (Path.home(), "~/")):
        if Path(pointer).is_relative_to(folder):
            return short + Path(pointer).relative_to(folder).as_posix()
    return pointer
