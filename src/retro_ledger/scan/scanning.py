"""Find friction in transcripts and run logs."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from retro_ledger.agents.catalog import JUDGES
from retro_ledger.agents.readers.source import WHOLE, Extent
from retro_ledger.agents.run import Run
from retro_ledger.errors import InputError, RetroError
from retro_ledger.redact import quote
from retro_ledger.scan import problems
from retro_ledger.scan.problems import Candidate, RecurringProblem, Rejected, Reviewed
from retro_ledger.sessions.findings import MOST_FINDINGS, Finding
from retro_ledger.signals import recurrence
from retro_ledger.signals.survey import Selection, Surveyed, concerns, not_measurable, spotlight, survey
from retro_ledger.workspace import Workspace

if TYPE_CHECKING:
    from retro_ledger.metrics.measures import RunMetrics
    from retro_ledger.scan.entries import Keepable

#: With more sessions than this, their own findings are shown and kept only on request.
FEW_SESSIONS = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Session:
    """What one run shows. `omitted` counts weak findings and those past the first few.

    A run folder and run notes also give their `metrics`. `sub_agents` are the paths of their transcripts.
    `project` is the name of its repository, which is the same in each worktree.
    """

    path: str
    agent: str
    findings: tuple[Finding, ...]
    omitted: int
    not_measurable: tuple[str, ...]
    bad_lines: int
    metrics: "RunMetrics | None" = None
    started_at: datetime | None = None
    sub_agents: tuple[str, ...] = ()
    project: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Scan:
    """`problems` are what several sessions share, costliest first.

    `related` names open problems and skills that bear on the `focus`. `kept` counts new entries.
    Of a model's claims, some may be `rejected`; `records` are the files in which the others were kept.
    """

    sessions: tuple[Session, ...]
    cross_session: tuple[Finding, ...]
    problems: tuple[RecurringProblem, ...] = ()
    focus: Finding | None = None
    related: tuple[str, ...] = ()
    kept: int | None = None
    learnings: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    rejected: tuple[Rejected, ...] = ()
    records: tuple[str, ...] = ()


def scan(
    workspace: Workspace,
    selection: Selection,
    *,
    weak: bool = False,
    keep: bool = False,
    judge: str | None = None,
    learn: bool = False,
    answer: str | None = None,
) -> Scan:
    """The costliest findings of each run; with `weak`, every one. Only `keep` and `learn` write."""
    found = reviewed(workspace, selection, answer=answer, judge=judge)
    surveyed, candidates, warnings, focus = found.surveyed, found.candidates, found.warnings, selection.focus
    if learn and not any(each.run.log for each in surveyed):
        raise InputError("--learn needs a run folder: one that holds run.json and its events")
    _prefer_learnt_remedies(surveyed, candidates)
    in_focus, related = None, []
    if focus:
        from retro_ledger.scan.review.packet import related_to

        in_focus = spotlight(focus, [trace for each in surveyed for trace in each.traces])
        related = related_to(workspace, focus)
    listed = [each.problem for each in candidates if each.recurs]
    problem_at = {place: problem.key for problem in listed for place in problem.evidence}
    projects = recurrence.projects(workspace, [each.run for each in surveyed], all_own=selection.history)
    across = recurrence.across(workspace, surveyed, problem_at, projects, focus)
    kept, records = None, []
    if keep:
        from retro_ledger.problems.verdicts.summaries import add_commits
        from retro_ledger.scan import entries

        add_commits((each.run for each in surveyed if each.run.started), workspace.now())
        records = keep_claims(workspace, found)
        sessions = [(each.run, _shown(each, weak=weak)) for each in surveyed]
        if len(surveyed) > FEW_SESSIONS and not weak and not focus:
            # Of a whole history's one-offs, only those that can help a later session are worth a commit.
            sessions = [(run, [it for it in shown if _is_lasting(run, it)]) for run, shown in sessions]
        kept = entries.keep(workspace, entries.keepable(sessions, candidates, workspace.now()), in_focus)
    return Scan(
        sessions=tuple(_session(workspace, each, projects[each.run.project], weak=weak) for each in surveyed),
        cross_session=tuple(across if weak else [each for each in across if not each.weak][:MOST_FINDINGS]),
        problems=tuple(listed),
        focus=in_focus,
        related=tuple(related),
        kept=kept,
        learnings=tuple(_learn(workspace, surveyed, warnings) if learn else ()),
        warnings=tuple(warnings),
        rejected=found.rejected,
        records=tuple(records),
    )


def reviewed(
    workspace: Workspace, selection: Selection, *, answer: str | None = None, judge: str | None = None
) -> Reviewed:
    """The sessions and their problems, as the text of a model's `answer`, or a `judge`, leaves them."""
    if answer is None and judge is None:
        found = _by_rules(workspace, selection)
    else:
        found = _by_model(workspace, selection, answer, judge)
    if not any(each.recurs for each in found.candidates):
        return found
    # Imported late, since one session has no recurring problem and should not wait for this.
    from retro_ledger.scan.sources import with_sources

    sessions = [each.traces for each in found.surveyed]
    return found._replace(candidates=with_sources(workspace, found.candidates, sessions))


def _by_rules(workspace: Workspace, selection: Selection, extent: Extent = WHOLE) -> Reviewed:
    surveyed, warnings = survey(workspace, selection, extent)
    candidates = problems.candidates([each.traces for each in surveyed])
    return Reviewed(surveyed, _in_order(candidates, selection.focus), warnings)


def _by_model(workspace: Workspace, selection: Selection, reply: str | None, judge: str | None) -> Reviewed:
    """If the judge fails, the problems are the rules' own."""
    from retro_ledger.scan.review import answer, claims, packet

    if reply is not None and judge is not None:
        raise InputError("give --answer or --judge, not both")
    if judge is not None and not judge.strip():
        raise InputError(f"--judge needs {', '.join(f'`{name}`' for name in sorted(JUDGES))} or a command")
    given = None if reply is None else answer.read(reply)
    found = _by_rules(workspace, selection, Extent(printed=True))
    try:
        given = given or answer.ask(workspace, judge or "", packet.build(workspace, found, selection.focus))
    except RetroError as error:
        found.warnings.append(f"{quote(str(error), 400)}; only mechanical findings are shown")
        return found
    found = claims.take_in(workspace, found, given)
    return found._replace(candidates=_in_order(found.candidates, selection.focus))


def _in_order(candidates: Sequence[Candidate], focus: str | None) -> list[Candidate]:
    """Costliest first. With a focus, only what bears on it."""
    ranked = problems.ranked(candidates)
    return [it for it in ranked if not focus or concerns(focus, f"{it.problem.title} {it.problem.example}")]


def keep_claims(workspace: Workspace, found: Reviewed, keys: Collection[str] | None = None) -> list[str]:
    """Write the claims that stand and say something new, or those of them with `keys`. Give their paths."""
    from retro_ledger.store import namings

    known = namings.read_all(workspace.root, [])
    written = []
    for record in (each for each in found.records if keys is None or each.key in keys):
        overruled = list(namings.overruled(record, known.get(record.key)))
        found.warnings.extend(map(str, overruled))
        if not overruled and namings.changes_anything(record, known.get(record.key)):
            written.append(namings.write(workspace.root, record))
    return written


def packet(workspace: Workspace, selection: Selection) -> str:
    """One redacted document within `scan.packet_tokens`. Nothing is sent or written."""
    from retro_ledger.scan.review.packet import build

    return build(workspace, _by_rules(workspace, selection), selection.focus).text


def scan_evals(workspace: Workspace, *, keep: bool) -> Scan:
    """A scan of the installed skills' CI, in place of sessions."""
    from retro_ledger.metrics import evals
    from retro_ledger.scan import entries

    workspace.require_enabled()
    findings, warnings = evals.failing(workspace.root)
    kept = entries.keep_streaks(workspace, findings) if keep else None
    return Scan(sessions=(), cross_session=tuple(findings), kept=kept, warnings=tuple(warnings))


def read_session(
    workspace: Workspace,
    transcript: Path,
    *,
    deadline: float | None,
    amend: Callable[[Run], None] | None = None,
) -> tuple["Keepable", bool]:
    """What one session gives the ledger, and whether all of it was read. Nothing is written.

    Reading stops when `time.monotonic()` reaches `deadline`, and what was read by then is used.
    """
    from retro_ledger.scan.entries import keepable

    found = _by_rules(workspace, Selection([transcript], amend=amend), Extent(deadline))
    complete = all(member.complete for each in found.surveyed for member in each.run.family())
    sessions = [(each.run, _shown(each, weak=False)) for each in found.surveyed]
    return keepable(sessions, found.candidates, workspace.now()), complete


def _is_lasting(run: Run, finding: Finding) -> bool:
    """A rule that a person stated, or what a run's own log says."""
    is_rule = finding.signal == "user-correction" and finding.remedy is not None
    return is_rule or run.log is not None or run.items is not None


def _prefer_learnt_remedies(surveyed: Sequence[Surveyed], candidates: Sequence[Candidate]) -> None:
    """What cured a failure in these sessions is better advice than what cures it in general."""
    remedies = {place: each.problem.remedy for each in candidates for place in each.problem.evidence}
    for session in surveyed:
        for index, finding in enumerate(session.findings):
            remedy = remedies.get(finding.evidence[0]) if finding.failure and finding.evidence else None
            if remedy and remedy != finding.remedy:
                session.findings[index] = replace(finding, remedy=remedy)


def _shown(surveyed: Surveyed, *, weak: bool) -> list[Finding]:
    strong = [finding for finding in surveyed.findings if not finding.weak]
    return surveyed.findings if weak else strong[:MOST_FINDINGS]


def _session(workspace: Workspace, surveyed: Surveyed, project: str, *, weak: bool) -> Session:
    run, shown, metrics = surveyed.run, _shown(surveyed, weak=weak), None
    if run.log or run.items is not None:
        from retro_ledger.metrics.measures import measure

        metrics = measure(run, surveyed.traces, workspace.settings)
    return Session(
        path=run.path,
        agent=run.agent,
        findings=tuple(shown),
        omitted=len(surveyed.findings) - len(shown),
        not_measurable=not_measurable(run),
        bad_lines=sum(len(member.bad_lines) for member in run.family()),
        metrics=metrics,
        started_at=run.started,
        sub_agents=tuple(member.path for member in run.family() if member is not run),
        project=project,
    )


def _learn(workspace: Workspace, surveyed: list[Surveyed], warnings: list[str]) -> Iterator[str]:
    from retro_ledger.signals.run_folders import learn

    for each in surveyed:
        if each.run.log:
            written, reasons = learn(workspace, each.run, each.run.log)
            warnings += reasons
            yield from written
