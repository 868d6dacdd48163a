"""What a run folder says: how its tasks went, why checks failed, and what the next run should know."""

from dataclasses import dataclass

from retro_ledger.agents.run import Log, LogEvent, Run, Task
from retro_ledger.iterables import grouped
from retro_ledger.matching import likeness
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import MOST_EVIDENCE, Evidence, Finding, key_of
from retro_ledger.text import counted

_SETBACKS = {"replan": "replan", "blocker": "blocker", "stuck": "stall"}
_TIERS = {"mech": "mechanical failure", "sem": "semantic failure"}
#: For each kind of setback, the scope of what is learnt and what the next run should do.
_ADVICE = {
    "mechanical failure": ("verification", "Set this up or check it before building"),
    "semantic failure": ("requirement", "State this in the acceptance criteria"),
    "replan": ("planning", "Plan a task for this from the start"),
    "blocker": ("build", "Clear this before the task starts"),
    "stall": ("build", "Split such a task or replan sooner"),
}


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


@dataclass(frozen=True, slots=True)
class Learning:
    """A lesson for the next run. `cause` is the part of it that must be new."""

    scope: str
    lesson: str
    cause: str = ""


def report(log: Log) -> TaskReport:
    checks = grouped((event for event in log.events if event.passed is not None), lambda event: event.task)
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


def findings(run: Run, log: Log) -> list[Finding]:
    """One finding for each cause of failed checks, replans and blockers."""
    return [
        Finding(
            signal="run-failure",
            description=f"{_tally(group)}: {quote(group[0].reason, 200)}",
            destination="harness-artefact" if group[0].tier == "mech" else "lesson",
            key=key_of(group[0].reason),
            count=len(group),
            cost=5 * len(group),
            evidence=tuple(
                Evidence(each.path, each.line, quote(each.reason)) for each in group[:MOST_EVIDENCE]
            ),
        )
        for group in _causes(log)
    ]


def has_work(log: Log) -> bool:
    """Whether the run got as far as building or verifying anything."""
    return any(task.status in ("done", "failed") for task in log.tasks) or any(
        event.phase in ("BUILD", "VERIFY", "SHIP") or event.kind in ("verification", "action", "observation")
        for event in log.events
    )


def learnings(run: Run, log: Log) -> list[Learning]:
    """Drafts, best first. The last is about this run's figures, so it is always new."""
    drafts: list[Learning] = []
    for group in _causes(log):
        scope, advice = _ADVICE[_kind(group[0])]
        cause = quote(group[0].reason, 200)
        # A replan usually answers a failure that is already told, in other words.
        if group[0].kind != "replan" or all(likeness.coverage(cause, each.cause) < 0.4 for each in drafts):
            drafts.append(Learning(scope, f"{cause.rstrip('.')}: {_tally(group)}. {advice}.", cause))
    tasks = report(log)
    clean = "; ".join(tasks.first_time[:3])
    if clean:
        drafts.append(
            Learning("planning", f"Passed first time: {clean}. Cut similar work to this size.", clean)
        )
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
