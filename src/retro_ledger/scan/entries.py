"""What a scan hands to the ledger: each session's failures and findings, as they happened."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from retro_ledger.agents import catalog
from retro_ledger.agents.run import Run, Step
from retro_ledger.capture.findings import NewFinding, keep_findings
from retro_ledger.failures.causes import cause_of
from retro_ledger.iterables import grouped
from retro_ledger.model import Failure, Observation
from retro_ledger.scan.occurrences import Occurrence
from retro_ledger.scan.problems import Candidate, RecurringProblem
from retro_ledger.sessions.diagnosis import WRONG_FOLDER
from retro_ledger.sessions.findings import Evidence, Finding, evidence, fingerprint, key_of
from retro_ledger.sessions.trace import command_of
from retro_ledger.text import digest
from retro_ledger.workspace import Workspace

#: An entry that cost this many calls is more than annoying.
_DEGRADING = 8
_MOST_EVIDENCE = 5


class Keepable(NamedTuple):
    """A `weak` failure is worth keeping only once a second session has it too."""

    strong: list[NewFinding]
    weak: list[NewFinding]


def keepable(
    sessions: Sequence[tuple[Run, Sequence[Finding]]], candidates: Sequence[Candidate], undated: datetime
) -> Keepable:
    """`sessions` come with their strong findings. One that is part of a problem is kept as that problem."""
    flagged = {place for _, findings in sessions for finding in findings for place in finding.evidence}
    result = Keepable([], [])
    covered: set[Evidence] = set()
    for candidate in candidates:
        # In a history, one session's cure may spare the next. A path is seldom guessed wrong twice.
        has_cure = candidate.cure is not None and candidate.cure.kind != "path"
        is_useful = candidate.recurs or candidate.recorded or (has_cure and len(sessions) > 1)
        covered.update(candidate.problem.evidence)
        for run, finding, stands in _findings_of(candidate):
            strong = is_useful or stands or not flagged.isdisjoint(finding.evidence)
            (result.strong if strong else result.weak).append(_new(run, finding, undated))
    for run, findings in sessions:
        apart = [finding for finding in findings if covered.isdisjoint(finding.evidence[:1])]
        # What is known of a message in general is advice, and nothing that this session saw work.
        seen = (replace(finding, remedy=None) if finding.failure else finding for finding in apart)
        result.strong.extend(_new(run, finding, undated) for finding in seen)
    return result


def keep(workspace: Workspace, found: Keepable, in_focus: Finding | None) -> int:
    """Count the new entries. Where a focus matched nothing, what the person reported is itself kept."""
    if found.strong or not in_focus:
        return keep_findings(workspace, found.strong)
    reported = Observation(description=f"Reported: {in_focus.description}", source="user")
    return keep_findings(workspace, [_of_no_session(workspace, in_focus.key, reported)])


def keep_streaks(workspace: Workspace, findings: Sequence[Finding]) -> int:
    """One entry for each streak of failed evals, which its oldest run names."""
    new = []
    for it in findings:
        runs = tuple(map(str, it.evidence))
        observation = Observation(description=it.description, target=it.signal, problem=it.key, evidence=runs)
        new.append(_of_no_session(workspace, f"{it.key} {it.anchor}", observation))
    return keep_findings(workspace, new)


def _of_no_session(workspace: Workspace, name: str, seen: Observation) -> NewFinding:
    """A later scan knows it by its `name`."""
    agent = catalog.calling() or catalog.UNKNOWN
    return NewFinding(fingerprint=digest(name)[:16], observation=seen, agent=agent, time=workspace.now())


def _findings_of(candidate: Candidate) -> Iterator[tuple[Run, Finding, bool]]:
    """A finding for each session and message of the problem, and whether its cause is known to stand."""
    problem = candidate.problem
    # A red check that a later session meets is that session's work, unless it is the very same one.
    lasting = [it for it in candidate.occurrences if it.cause.nature != "work" or it.cause.left_broken]
    for same in grouped(lasting, lambda each: (id(each.session), each.cause.key)).values():
        first = same[0]
        places = [evidence(each.trace.run, each.act.call) for each in same]
        lost = sum(len(each.diagnosis.lost) for each in same)
        finding = _finding(problem, "tool-error", places)
        finding = replace(finding, cost=lost, failure=_failure(first), anchor=key_of(first.cause.key))
        stands = first.cause.nature == "standing" and first.cause.kind != WRONG_FOLDER
        yield first.session, finding, stands
    for said in grouped(candidate.corrections, lambda pair: id(pair[0])).values():
        places = [evidence(run, step) for run, step in said]
        yield said[0][0], _finding(problem, "user-correction", places), False


def _finding(problem: RecurringProblem, signal: str, places: Sequence[Evidence]) -> Finding:
    return Finding(
        signal=signal,
        description=problem.title,
        destination="",
        key=problem.key,
        evidence=tuple(places),
        remedy=problem.remedy if problem.proven else None,
    )


def _failure(occurrence: Occurrence) -> Failure:
    """Only the command that failed and the lines that say why, so that nothing else matches later."""
    cause, act = occurrence.cause, occurrence.act
    command = " ".join(cause.command.typed) if cause.command and act.commands[1:] else command_of(act.call)
    others = [] if cause.title else [each.line for each in act.causes if each.nature == cause.nature]
    return Failure(command, "\n".join(list(dict.fromkeys([cause.line, *others]))[:3]))


def _new(run: Run, finding: Finding, undated: datetime) -> NewFinding:
    pointers = (f"{place}: {place.excerpt}".removesuffix(": ") for place in finding.evidence[:_MOST_EVIDENCE])
    cause = cause_of(finding.failure) if finding.failure and not finding.remedy else None
    observation = Observation(
        description=finding.description,
        target=finding.signal,
        severity="degrading" if finding.cost >= _DEGRADING else "annoying",
        workaround=finding.remedy,
        suggested_encoding=(cause.remedy or None) if cause else None,
        problem=finding.key,
        evidence=tuple(dict.fromkeys(pointers)),
        command=finding.failure.command if finding.failure else None,
        error=finding.failure.error if finding.failure else None,
    )
    step = _step_at(run, finding.evidence[0]) if finding.evidence else None
    return NewFinding(
        fingerprint=fingerprint(run, finding),
        observation=observation,
        agent=catalog.canonical(run.agent),
        time=(step and step.time) or run.started or _modified(run.path) or undated,
        session=run.id or None,
        commit=run.commit or None,
        branch=run.branch or None,
    )


def _step_at(run: Run, place: Evidence) -> Step | None:
    """The step that evidence points at, or the call whose result it points at."""
    steps = next((member.steps for member in run.family() if member.path == place.path), [])
    index = bisect_right(steps, place.line or place.message or 0, key=lambda step: step.line)
    return steps[index - 1] if index else None


def _modified(path: str) -> datetime | None:
    """When a transcript that records no times was last written."""
    return datetime.fromtimestamp(Path(path).stat().st_mtime, UTC) if Path(path).exists() else None
