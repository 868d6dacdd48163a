"""Measure the work on an issue, a pull request at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from retro_ledger.agents import loading
from retro_ledger.agents.history.sessions import past_sessions
from retro_ledger.agents.run import Run
from retro_ledger.metrics import drafts, pulls
from retro_ledger.metrics.forge import gh, issues, reviews
from retro_ledger.metrics.forge.answers import Pull
from retro_ledger.metrics.forge.branches import Branches
from retro_ledger.metrics.measures import MANY_FIX_ROUNDS, RunMetrics, measure
from retro_ledger.metrics.report import Issue, Metrics, candidates, gaps
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import MOST_FINDINGS, Evidence, Finding, key_of
from retro_ledger.sessions.trace import Trace
from retro_ledger.signals.survey import examine
from retro_ledger.workspace import Workspace

#: How long before its first commit a session on a branch of the same name may belong to a pull request.
_LEAD_TIME = timedelta(days=7)


def of_issue(workspace: Workspace, reference: issues.Reference, paths: Sequence[Path]) -> Metrics:
    """The sessions are those at `paths` or, without any, this repository's own."""
    workspace.require_enabled()
    repository, own = _repositories(workspace, reference)
    api = gh.Api(workspace.root, repository.host)
    work = issues.read(api, repository, reference.number)
    labels = {pull.url: _label(pull, repository) for pull in work.pulls}
    # A branch of another repository has nothing to do with one of the same name here.
    joinable = [pull for pull in work.pulls if paths or (own and _is_in(pull, own))]
    sessions, warnings = _sessions(workspace, joinable, paths)
    parts, found = _join(workspace, sessions, joinable, labels)
    runs = [
        pulls.of_pull(pull, labels[pull.url], [_measure(workspace, part) for part in parts.get(pull.url, ())])
        for pull in work.pulls
    ]
    repeats, lesson_drafts = drafts.of_repeats(workspace, reviews.repeated(work.pulls), labels)
    ranked = sorted([*repeats, *_many_fixes(runs), *found], key=lambda finding: -finding.cost)
    top = (work.issues or work.pulls)[0]
    warnings += gaps([part for of_pull in parts.values() for part in of_pull], workspace.settings)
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


def _is_in(pull: Pull, repository: gh.Repository) -> bool:
    return pull.repository.name_with_owner.lower() == repository.name.lower()


def _label(pull: Pull, repository: gh.Repository) -> str:
    return f"{'' if _is_in(pull, repository) else pull.repository.name_with_owner}#{pull.number}"


def _sessions(
    workspace: Workspace, joinable: Sequence[Pull], paths: Sequence[Path]
) -> tuple[list[Run], list[str]]:
    if not joinable:
        return [], []
    if paths:
        runs, warnings = loading.load(paths)
        return sorted(runs, key=lambda run: run.started.timestamp() if run.started else 0), warnings
    since = min(pull.begun for pull in joinable) - _LEAD_TIME
    return past_sessions(workspace.top or workspace.root, since=since)


def _join(
    workspace: Workspace, sessions: Sequence[Run], joinable: Sequence[Pull], labels: dict[str, str]
) -> tuple[dict[str, list[Run]], list[Finding]]:
    """The parts of sessions that belong to each pull request, by its address, and the friction in them."""
    parts: dict[str, list[Run]] = {}
    found: list[tuple[Run, Finding]] = []
    where: dict[str, list[str]] = {}
    names = frozenset(pull.head_ref_name for pull in joinable)
    for session in sessions:
        branches = Branches(session, joinable[0].trunk, names)
        worked_on: dict[str, str] = {}
        # Oldest first, so that a branch that was used twice gives each session to one pull request.
        for pull in joinable:
            part = branches.part(pull.head_ref_name)
            if part and pull.head_ref_name not in worked_on and _is_in_time(part, pull):
                parts.setdefault(pull.url, []).append(part)
                worked_on[pull.head_ref_name] = labels[pull.url]
        for finding in examine(session, workspace.settings).findings if worked_on else ():
            places = (branches.of_place(it.path, it.line or it.message or 0) for it in finding.evidence)
            concerned = [worked_on[branch] for branch in places if branch in worked_on]
            if concerned:
                found.append((session, finding))
                where.setdefault(finding.key, []).extend(concerned)
    return parts, [
        replace(it, description=f"{', '.join(dict.fromkeys(where[it.key]))}: {it.description}")
        for it in candidates(found)
    ]


def _is_in_time(part: Run, pull: Pull) -> bool:
    too_early = part.ended and part.ended < pull.begun - _LEAD_TIME
    too_late = part.started and pull.closed_at and part.started > pull.closed_at
    return not (too_early or too_late)


def _measure(workspace: Workspace, part: Run) -> RunMetrics:
    return measure(part, [Trace(member) for member in part.family()], workspace.settings)


def _many_fixes(runs: Sequence[RunMetrics]) -> Iterator[Finding]:
    for run in runs:
        if run.pull_request and run.fix_rounds and run.fix_rounds >= MANY_FIX_ROUNDS:
            yield Finding(
                signal="many-fix-rounds",
                description=(
                    f"{run.pull_request.label} took {run.fix_rounds} rounds of fixes, "
                    "so its author may lack a rule that its reviewer has"
                ),
                destination="project-rule",
                key=key_of(f"many-fix-rounds {run.path}"),
                count=run.fix_rounds,
                cost=5 * run.fix_rounds,
                evidence=(Evidence(run.path, None),),
            )
