"""Join occurrences into problems, and rank them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from retro_ledger.agents.run import Run, Step
from retro_ledger.failures import programs
from retro_ledger.failures.causes import Cause
from retro_ledger.failures.stored import homeless
from retro_ledger.iterables import grouped
from retro_ledger.redact import quote
from retro_ledger.scan import remedies
from retro_ledger.scan.cost import Cost, cost
from retro_ledger.scan.occurrences import WRONG_FOLDER, Occurrence, occurrences, spread
from retro_ledger.sessions.changes import OF_ENVIRONMENT, Cure
from retro_ledger.sessions.findings import Evidence, evidence, key_of
from retro_ledger.sessions.trace import STEPPING_IN, Trace
from retro_ledger.signals.corrections import RecurringCorrection, corrections_across


@dataclass(frozen=True, slots=True)
class Source:
    """The line of the repository that leads agents into a problem, and the commit that added it."""

    path: str
    line: int
    commit: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RecurringProblem:
    """What one fix would stop, in several sessions. `evidence` holds every occurrence, oldest first.

    `remedy` is None where none is known. `example` is a failing command and the line that says why.
    A `proven` remedy was seen to work, or is a reviewer's; any other is advice. A `quiet` problem has
    stopped. `note` says what the instruction files hold about it, where that is not its `source`.
    """

    title: str
    remedy: str | None
    sessions: int
    cost: Cost
    evidence: tuple[Evidence, ...]
    key: str
    example: str = ""
    quiet: bool = False
    source: Source | None = None
    note: str = ""
    proven: bool = False


@dataclass(frozen=True, slots=True)
class Candidate:
    """A problem with the calls or prompts behind it. One that does not recur may yet, later."""

    problem: RecurringProblem
    occurrences: Sequence[Occurrence]
    recurs: bool
    corrections: Sequence[tuple[Run, Step]] = ()
    #: The commonest cause of its calls, and the change that sessions showed to cure it.
    cause: Cause | None = None
    cure: Cure | None = None


def candidates(sessions: Sequence[Sequence[Trace]]) -> list[Candidate]:
    """Every cause that is not ordinary work or a slip, joined where one remedy cures several."""
    habits = remedies.Habits([trace for traces in sessions for trace in traces])
    by_cause = grouped(occurrences(sessions), lambda each: each.cause.key).values()
    joined = grouped(by_cause, _cure).values()
    failures = [_candidate(sorted(causes, key=spread, reverse=True), habits) for causes in joined]
    return failures + [
        _of_correction(each) for each in corrections_across([traces[0] for traces in sessions])
    ]


def ranked(problems: Iterable[RecurringProblem]) -> list[RecurringProblem]:
    """Costliest first, by the geometric mean of sessions and calls lost. One long struggle does not win."""
    return sorted(problems, key=lambda problem: (-_weight(problem), problem.key))


def _weight(problem: RecurringProblem) -> float:
    return math.sqrt(problem.sessions * (problem.cost.calls or STEPPING_IN * problem.sessions))


def _of_correction(correction: RecurringCorrection) -> Candidate:
    """What it costs when a person steps in is not measured."""
    problem = RecurringProblem(
        title=correction.title,
        remedy=correction.remedy,
        sessions=len({id(run) for run, _ in correction.places}),
        cost=Cost(),
        evidence=tuple(evidence(run, step) for run, step in correction.places),
        key=correction.key,
    )
    return Candidate(problem, (), recurs=True, corrections=correction.places)


def _cure(found: Sequence[Occurrence]) -> object:
    """Equal for the causes that one remedy cures."""
    cause = found[0].cause
    if cause.remedy and not cause.local:
        return cause.remedy if _recurs(found) else cause.key
    if cause.kind == WRONG_FOLDER:
        return cause.title if _recurs(found) else cause.key
    if cause.kind == "bad-option" and cause.command and cause.command.program in programs.RUNNERS:
        # The options go to the one tool that the project's scripts wrap.
        return f"options of {cause.command.program}" if "run" in cause.command.name else cause.key
    change = remedies.best_change(found)
    is_plain = all(each.diagnosis.needed_no_edit for each in found)
    trusted = (cause.title and cause.nature != "work") or is_plain or _cured_twice(found)
    if change and trusted and change.kind in OF_ENVIRONMENT:
        return change[:2]
    return cause.key


def _recurs(found: Sequence[Occurrence]) -> bool:
    """Two sessions are enough for a cause known to stand, or one that the same change cured in both."""
    sessions, cause = spread(found), found[0].cause
    if cause.nature == "work":
        # Several sessions on one feature meet the same red test, so it must be shown not to be theirs.
        not_theirs = spread([each for each in found if each.diagnosis.disowned or each.diagnosis.flaky])
        is_named = cause.kind == "failed-test"
        return (not_theirs >= 2 and is_named) or (not_theirs >= 1 and sessions >= 3) or sessions >= 5
    is_certain = spread([each for each in found if each.cause.nature == "standing"]) >= 2
    return sessions >= (2 if is_certain or _cured_twice(found) else 3)


def _cured_twice(found: Sequence[Occurrence]) -> bool:
    change = remedies.best_change(found)
    if not change or change.kind in ("again", "instead"):
        return False
    return spread(remedies.cured_by(found, change)) >= 2


def _candidate(causes: list[list[Occurrence]], habits: remedies.Habits) -> Candidate:
    """`causes` come with the commonest first."""
    found = [each for same in causes for each in same]
    typical = _typical(causes[0])
    remedy = remedies.remedy(found, typical.cause, habits)
    in_order = sorted(found, key=lambda each: (str(each.session.started), each.session.path))
    problem = RecurringProblem(
        title=_shown(_title(typical.cause, [same[0].cause for same in causes]), 200),
        remedy=remedy and _shown(remedy, 240),
        sessions=spread(found),
        cost=cost(found),
        evidence=tuple(evidence(each.trace.run, each.act.call) for each in in_order),
        key=key_of(typical.cause.key),
        example=_example(typical),
    )
    recurs = _recurs(found)
    if typical.cause.kind == WRONG_FOLDER and not recurs:
        problem = replace(problem, title=f"`{_name(typical.cause)}` was run from the wrong folder")
    return Candidate(problem, in_order, recurs, cause=typical.cause)


def _typical(found: Sequence[Occurrence]) -> Occurrence:
    """The shortest call of the command that fails most often."""
    names = Counter(_name(each.cause) for each in found)
    return min(found, key=lambda each: (-names[_name(each.cause)], len(each.act.call.text)))


def _name(cause: Cause) -> str:
    return cause.command.name if cause.command else "A call"


def _title(cause: Cause, joined: Sequence[Cause]) -> str:
    subjects = list(dict.fromkeys(f"`{each.subject}`" for each in joined if each.kind == cause.kind))
    if cause.kind == "missing-command" and len(subjects) > 1:
        more = f"{len(subjects) - 3} more" if len(subjects) > 4 else subjects[-1]
        return f"{', '.join(subjects[:-1][:3])} and {more} are not on the agent's PATH"
    reason = re.sub(r"(?i)^\W*(?:error|fatal): ", "", cause.line)
    if cause.kind == "bad-option" and len(joined) > 1:
        return f"Agents give the project's scripts options that they do not take: {', '.join(subjects)}"
    return cause.title or f"`{_name(cause)}` fails: {quote(reason, 120)}".removesuffix(": ")


def _example(occurrence: Occurrence) -> str:
    command = occurrence.cause.command
    typed = " ".join(command.words) if command and command.lead else occurrence.act.call.text
    project = occurrence.trace.run.project + "/"
    parts = (text.replace(project, "") if project != "/" else text for text in (typed, occurrence.cause.line))
    return " → ".join(_shown(text, width) for text, width in zip(parts, (50, 120), strict=True) if text)


def _shown(text: str, width: int) -> str:
    return quote(homeless(text), width)
