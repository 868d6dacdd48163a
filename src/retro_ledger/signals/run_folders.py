"""What a run folder says: how its tasks went, why checks failed, and what the next run should know."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.agents import loading
from retro_ledger.agents.run import Log, LogEvent, Run, Task
from retro_ledger.iterables import grouped
from retro_ledger.matching import likeness
from retro_ledger.model import HARNESS_ARTEFACT
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import Evidence, Finding
from retro_ledger.signals import finding_at
from retro_ledger.store import learnings
from retro_ledger.system import files
from retro_ledger.text import counted
from retro_ledger.times import stamp
from retro_ledger.workspace import Workspace

_MOST_LEARNINGS = 5
_SETBACKS = {"replan": "replan", "blocker": "blocker", "stuck": "stall"}
_TIERS = {"mech": "mechanical failure", "sem": "semantic failure"}


@dataclass(frozen=True, slots=True, kw_only=True)
class TaskReport:
    """How the tasks of a run folder went. `first_time` names those that passed every check at once."""

    status: str
    total: int
    done: int
    failed: int
    replans: int
    mechanical_failures: int
    failure_causes: tuple[str, ...]
    first_time: tuple[str, ...]


class Learning(NamedTuple):
    """A lesson for the next run. `cause` is the part of it that must be new."""

    scope: str
    lesson: str
    cause: str = ""


def checks_by_task(log: Log) -> dict[str, list[LogEvent]]:
    return grouped((event for event in log.events if event.passed is not None), lambda event: event.task)


def report(log: Log) -> TaskReport:
    checks = checks_by_task(log)
    clean = [
        task
        for task in log.tasks
        if task.status == "done" and task.iterations <= 1 and task.id in checks
        if all(check.passed for check in checks[task.id])
    ]
    return TaskReport(
        status=quote(log.status, 20),
        total=len(log.tasks),
        done=sum(task.status == "done" for task in log.tasks),
        failed=sum(task.status == "failed" for task in log.tasks),
        replans=sum(event.kind == "replan" for event in log.events),
        mechanical_failures=sum(event.tier == "mech" and event.passed is False for event in log.events),
        failure_causes=tuple(quote(group[0].reason, 200) for group in _causes(log)),
        first_time=tuple(map(_label, clean)),
    )


def _label(task: Task) -> str:
    size = f" ({task.size})" if task.size else ""
    return quote(f"{task.id} {task.title}{size}")


def findings(log: Log) -> Iterator[Finding]:
    """One finding for each cause of failed checks, replans and blockers."""
    for group in _causes(log):
        places = [Evidence(each.path, each.line, quote(each.reason)) for each in group]
        reason, tally = group[0].reason, _tally(group)
        found = finding_at("run-failure", places, tally=tally, reason=reason, quoted=quote(reason, 200))
        yield replace(found, destination=HARNESS_ARTEFACT) if group[0].tier == "mech" else found


def _has_work(log: Log) -> bool:
    """Whether the run got as far as building or verifying anything."""
    return any(task.status in ("done", "failed") for task in log.tasks) or any(
        event.phase in ("BUILD", "VERIFY", "SHIP") or event.kind in ("verification", "action", "observation")
        for event in log.events
    )


def _drafts(run: Run, log: Log) -> list[Learning]:
    """Drafts, best first. The last is about this run's figures, so it is always new."""
    drafts: list[Learning] = []
    for group in _causes(log):
        scope, advice = known.load("orchestration")["setbacks"][_kind(group[0])]
        cause = quote(group[0].reason, 200)
        # A replan usually answers a failure that is already told, in other words.
        if group[0].kind != "replan" or all(likeness.coverage(cause, each.cause) < 0.4 for each in drafts):
            drafts.append(Learning(scope, f"{cause.rstrip('.')}: {_tally(group)}. {advice}.", cause))
    tasks = report(log)
    clean = "; ".join(tasks.first_time[:3])
    if clean:
        lesson = f"Passed first time: {clean}. Cut similar work to this size."
        drafts.append(Learning("planning", lesson, clean))
    spent = [] if log.tokens is None else [f"{log.tokens:,} tokens"]
    spent += [] if log.cost is None else [f"${log.cost:.2f}"]
    figures = f"Run {quote(run.id)} finished {tasks.done} of {counted(tasks.total, 'task')}"
    figures += f" with {counted(tasks.replans, 'replan')}" + (f", for {' and '.join(spent)}" if spent else "")
    return [*drafts, Learning("planning", f"{figures}. Budget similar work from these figures.")]


def _causes(log: Log) -> list[list[LogEvent]]:
    """Setbacks grouped by reason, the most frequent first. A failed check speaks for its group."""
    setbacks = [
        event for event in log.events if event.reason and (event.passed is False or event.kind in _SETBACKS)
    ]
    setbacks.sort(key=lambda event: event.passed is not False)
    return sorted(likeness.clustered(setbacks, lambda event: event.reason), key=len, reverse=True)


def _kind(event: LogEvent) -> str:
    return _SETBACKS.get(event.kind) or _TIERS.get(event.tier, "semantic failure")


def _tally(group: list[LogEvent]) -> str:
    kinds = " and ".join(counted(len(events), kind) for kind, events in grouped(group, _kind).items())
    tasks = ", ".join(dict.fromkeys(event.task for event in group if event.task))
    return f"{kinds} on {quote(tasks, 60)}" if tasks else kinds


def learn(workspace: Workspace, run: Run, log: Log) -> tuple[list[str], list[str]]:
    """Write what a finished run teaches, once. Give those lessons, and any reason for writing none."""
    path = Path(run.path)
    folder = learnings.folder_for(workspace.root, path)
    reason = _reason_not_to(folder, log)
    if reason:
        return [], [f"{path}: nothing learnt, because {reason}"]
    if not _has_work(log):
        return [], []
    workspace.require_enabled()
    with files.locked(files.inside(folder, ".retro")):
        if _learnt(loading.read(path).log or log):
            return [], []
        earlier = learnings.read(folder)
        # A run that was cut off after its learnings were written still lacks only its event.
        written = [each.lesson for each in earlier if each.evidence_run_id == run.id]
        now = stamp(workspace.now())
        if not written:
            drafts = [draft for draft in _drafts(run, log) if _is_new(draft, earlier)][:_MOST_LEARNINGS]
            common = {"kind": "learning", "ts": now, "evidence_run_id": run.id}
            records = [{**common, "scope": draft.scope, "lesson": draft.lesson} for draft in drafts]
            learnings.append(folder, learnings.NAME, records)
            written = [draft.lesson for draft in drafts]
        learnings.append(path, "events.jsonl", [_event(run, log, now, len(written))])
    return written, []


def _reason_not_to(folder: Path, log: Log) -> str | None:
    if not learnings.enabled(folder):
        return f"retro.enabled is false in {folder / 'config.json'}"
    if log.status not in ("succeeded", "failed", "aborted"):
        return "the run has not ended"
    if log.status == "succeeded" and not any(event.kind == "run_complete" for event in log.events):
        return "the run has no run_complete event yet"
    return "that was done before" if _learnt(log) else None


def _learnt(log: Log) -> bool:
    return any(event.kind == "retro_complete" for event in log.events)


def _is_new(draft: Learning, earlier: list[learnings.Stored]) -> bool:
    return not any(
        draft.lesson == each.lesson or (draft.cause and likeness.coverage(draft.cause, each.lesson) >= 0.7)
        for each in earlier
    )


def _event(run: Run, log: Log, now: str, written: int) -> dict[str, object]:
    tasks = report(log)
    return {
        "kind": "retro_complete",
        "ts": now,
        "run_id": run.id,
        "agent": "swe-lead",
        "metrics": {
            "tasks_total": tasks.total,
            "tasks_done": tasks.done,
            "replans": tasks.replans,
            "mech_fails": tasks.mechanical_failures,
        },
        "lessons_written": written,
    }
