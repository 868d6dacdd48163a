"""Measure runs, or the work on an issue, and say what to change."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from retro_ledger.agents import loading
from retro_ledger.agents.catalog import transcripts_of
from retro_ledger.agents.history.sessions import past_sessions
from retro_ledger.agents.run import Run
from retro_ledger.errors import InputError
from retro_ledger.fixes.encode import issue_draft
from retro_ledger.metrics import gh, issues, measures, pulls, reviews
from retro_ledger.metrics.measures import MANY_FIX_ROUNDS, RunMetrics, measure
from retro_ledger.model import DESTINATIONS, LESSON
from retro_ledger.redact import quote, scrub
from retro_ledger.sessions.findings import MOST_FINDINGS, Evidence, Finding
from retro_ledger.sessions.trace import Trace, times
from retro_ledger.settings import Settings
from retro_ledger.signals import delegation, finding_at, recurrence
from retro_ledger.signals.survey import Selection, examine, survey
from retro_ledger.text import counted
from retro_ledger.workspace import Workspace

#: How long before its first commit a session on a branch of the same name may belong to a pull request.
_LEAD_TIME = timedelta(days=7)
_MOST_ISSUE_DRAFTS = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Issue:
    """The issue, or pull request, that was measured. `without_pull_request` holds numbers of issues."""

    number: int
    title: str
    url: str
    sub_issues: int
    without_pull_request: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class IssueDraft:
    """An issue to file. Its `text` is Markdown."""

    title: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Metrics:
    """The figures of each run, and the ten costliest findings of them all.

    For an `issue`, each run is all the work on one pull request.
    """

    runs: tuple[RunMetrics, ...]
    findings: tuple[Finding, ...]
    warnings: tuple[str, ...] = ()
    issue: Issue | None = None
    drafts: tuple[reviews.LessonDraft, ...] = ()
    issue_drafts: tuple[IssueDraft, ...] = ()


def measured(workspace: Workspace, subjects: Sequence[Path | str]) -> Metrics:
    """Each subject is a path or an issue. A file that is named like an issue is a file."""
    paths, references = [], []
    for subject in subjects:
        path = workspace.start / subject
        reference = issues.reference(subject) if isinstance(subject, str) else None
        if reference and not os.path.lexists(path):
            references.append(reference)
        else:
            paths.append(path)
    if references[1:]:
        raise InputError("name one issue; its sub-issues are read with it")
    return _of_issue(workspace, references[0], paths) if references else _of_runs(workspace, paths)


def _of_runs(workspace: Workspace, paths: Sequence[Path]) -> Metrics:
    if not paths:
        raise InputError("name a transcript, a run folder, a folder of them, or an issue as '#42'")
    surveyed, warnings = survey(workspace, Selection(paths))
    found = [(each.run, finding) for each in surveyed for finding in each.findings]
    runs = [each.run for each in surveyed]
    findings = _strongest(found, recurrence.projects(workspace, runs))[:MOST_FINDINGS]
    return Metrics(
        runs=tuple(measure(each.run, each.traces, workspace.settings) for each in surveyed),
        findings=tuple(findings),
        warnings=(*warnings, *_gaps(runs, workspace.settings)),
        issue_drafts=_issue_drafts(findings, counted(len(runs), "run")),
    )


def _issue_drafts(findings: Sequence[Finding], measured: str) -> tuple[IssueDraft, ...]:
    """For the costliest findings that a lesson would not settle."""
    drafts = []
    for finding in [each for each in findings if each.destination != LESSON][:_MOST_ISSUE_DRAFTS]:
        kind = DESTINATIONS[finding.destination]
        summary = f"Seen {times(finding.count)} in {measured}. It calls for {kind.in_words}. {kind.ask}"
        evidence = [scrub(f"{place} {place.excerpt}".rstrip()) for place in finding.evidence]
        text = issue_draft(finding.description, summary, evidence, proposal=finding.remedy)
        drafts.append(IssueDraft(quote(finding.description, 120), text))
    return tuple(drafts)


def _strongest(found: Sequence[recurrence.Found], project_of: Mapping[str, str]) -> list[Finding]:
    """The strong findings, costliest first. A cause that several runs share is listed once."""
    shared = [each for each in recurrence.repeated(found, project_of) if not each.weak]
    keys = {finding.key for finding in shared}
    single = [finding for _, finding in found if not finding.weak and finding.key not in keys]
    return sorted(shared + single, key=lambda finding: -finding.cost)


def _gaps(runs: Sequence[Run], settings: Settings) -> Iterator[str]:
    """What the figures leave out."""
    for run in runs:
        missing = sum(each.is_unread for each in delegation.handoffs(run, {}))
        if missing and not transcripts_of(run.agent).sums_sub_agents:
            yield f"{run.path}: the figures leave out {counted(missing, 'sub-agent')} with no transcript"
    requests = [request for run in runs for member in run.family() for request in member.requests]
    unpriced = measures.unpriced_models(requests, settings.prices) if settings.prices else []
    if unpriced:
        yield f"the settings lack a price (or cache price) for {quote(', '.join(unpriced), 300)}"


def _of_issue(workspace: Workspace, reference: issues.Reference, paths: Sequence[Path]) -> Metrics:
    """The sessions are those at `paths` or, without any, this repository's own."""
    workspace.require_enabled()
    repository, own = _repositories(workspace, reference)
    api = gh.Api(workspace.root, repository.host)
    work = issues.read(api, repository, reference.number)
    labels = {
        pull.url: f"{'' if _is_in(pull, repository) else pull.repository.name_with_owner}#{pull.number}"
        for pull in work.pulls
    }
    # A branch of another repository has nothing to do with one of the same name here.
    joinable = [pull for pull in work.pulls if paths or (own and _is_in(pull, own))]
    sessions, warnings = _sessions(workspace, joinable, paths)
    parts, found = _join(workspace, sessions, joinable, labels)
    runs = []
    for pull in work.pulls:
        own_parts = parts.get(pull.url, ())
        figures = [measure(it, list(map(Trace, it.family())), workspace.settings) for it in own_parts]
        runs.append(pulls.of_pull(pull, labels[pull.url], figures))
    repeats, lesson_drafts = reviews.repeated_points(workspace, work.pulls, labels)
    ranked = sorted([*repeats, *_many_fixes(runs), *found], key=lambda finding: -finding.cost)
    top = (work.issues or work.pulls)[0]
    warnings += _gaps([part for of_pull in parts.values() for part in of_pull], workspace.settings)
    return Metrics(
        runs=tuple(runs),
        findings=tuple(ranked[:MOST_FINDINGS]),
        warnings=tuple(dict.fromkeys([*api.warnings, *warnings])),
        issue=Issue(
            number=top.number,
            title=quote(top.title, 200),
            url=top.url,
            sub_issues=len(work.issues[1:]),
            without_pull_request=tuple(issue.number for issue in work.undelivered),
        ),
        drafts=tuple(lesson_drafts),
        issue_drafts=_issue_drafts(ranked, f"the work on #{top.number}"),
    )


def _repositories(
    workspace: Workspace, reference: issues.Reference
) -> tuple[gh.Repository, gh.Repository | None]:
    """The repository of the issue, and that of this checkout if it has one."""
    try:
        own = gh.own_repository(workspace.root)
    except gh.RefusedError:
        if not reference.name:
            raise
        return gh.Repository(reference.host or gh.default_host(), reference.name), None
    return gh.Repository(reference.host or own.host, reference.name or own.name), own


def _is_in(pull: issues.Pull, repository: gh.Repository) -> bool:
    return pull.repository.name_with_owner.lower() == repository.name.lower()


def _sessions(
    workspace: Workspace, joinable: Sequence[issues.Pull], paths: Sequence[Path]
) -> tuple[list[Run], list[str]]:
    if not joinable:
        return [], []
    if paths:
        runs, warnings = loading.load(paths)
        return sorted(runs, key=lambda run: run.started.timestamp() if run.started else 0), warnings
    since = min(pull.begun for pull in joinable) - _LEAD_TIME
    return past_sessions(workspace.top or workspace.root, since=since)


def _join(
    workspace: Workspace, sessions: Sequence[Run], joinable: Sequence[issues.Pull], labels: dict[str, str]
) -> tuple[dict[str, list[Run]], list[Finding]]:
    """The parts of sessions that belong to each pull request, by its address, and the friction in them."""
    parts: dict[str, list[Run]] = {}
    found: list[recurrence.Found] = []
    where: dict[str, list[str]] = {}
    names = frozenset(pull.head_ref_name for pull in joinable)
    for session in sessions:
        branches = pulls.Branches(session, joinable[0].trunk, names)
        worked_on: dict[str, str] = {}
        # Oldest first, so that a branch that was used twice gives each session to one pull request.
        for pull in joinable:
            part = branches.part(pull.head_ref_name)
            if part and pull.head_ref_name not in worked_on and _is_in_time(part, pull):
                parts.setdefault(pull.url, []).append(part)
                worked_on[pull.head_ref_name] = labels[pull.url]
        for finding in examine([session], workspace.settings)[0].findings if worked_on else ():
            places = (branches.of_place(it.path, it.line or it.message or 0) for it in finding.evidence)
            concerned = [worked_on[branch] for branch in places if branch in worked_on]
            if concerned:
                found.append((session, finding))
                where.setdefault(finding.key, []).extend(concerned)
    return parts, [
        replace(it, description=f"{', '.join(dict.fromkeys(where[it.key]))}: {it.description}")
        for it in _strongest(found, recurrence.projects(workspace, sessions, all_own=True))
    ]


def _is_in_time(part: Run, pull: issues.Pull) -> bool:
    too_early = part.ended and part.ended < pull.begun - _LEAD_TIME
    too_late = part.started and pull.closed_at and part.started > pull.closed_at
    return not (too_early or too_late)


def _many_fixes(runs: Sequence[RunMetrics]) -> Iterator[Finding]:
    for run in runs:
        if run.pull_request and run.fix_rounds and run.fix_rounds >= MANY_FIX_ROUNDS:
            place, label = Evidence(run.path, None), run.pull_request.label
            yield finding_at("many-fix-rounds", [place], count=run.fix_rounds, label=label, url=run.path)
