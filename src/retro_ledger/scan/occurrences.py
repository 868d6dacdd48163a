"""Each failed call that may be a problem, under the cause that the most sessions share."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from retro_ledger.agents.run import Run
from retro_ledger.failures.causes import Cause, team_causes
from retro_ledger.failures.problems import TeamProblems
from retro_ledger.iterables import grouped
from retro_ledger.sessions.changes import from_root
from retro_ledger.sessions.diagnosis import Diagnosis, diagnose
from retro_ledger.sessions.trace import Act, Trace, causes_of, command_of


@dataclass(eq=False)
class Occurrence:
    """One failed call. `trace` is that of the session itself, or of one of its sub-agents.

    Its output shows the `apparent` cause. What the session did next may show the real `cause` to be another.
    """

    session: Run
    trace: Trace
    act: Act
    apparent: Cause

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.trace, self.act, self.apparent)

    @property
    def cause(self) -> Cause:
        return self.diagnosis.cause

    @property
    def name(self) -> str:
        """That of the command or tool that failed."""
        return self.cause.command.name if self.cause.command else self.act.name

    @property
    def drifted(self) -> bool:
        """Whether an earlier call had left the shell away from the project's root."""
        return from_root(self.act.call.folder or ".", self.trace.run.project) != "."


def failures(sessions: Iterable[Sequence[Trace]]) -> Iterator[Occurrence]:
    """Each under its likeliest cause. A session is its own trace and then those of its sub-agents."""
    for traces in sessions:
        for trace in traces:
            yield from (Occurrence(traces[0].run, trace, act, cause) for act, cause in trace.failed)


def occurrences(sessions: Sequence[Sequence[Trace]]) -> Iterator[Occurrence]:
    """The `failures` that may be problems."""
    failed = list(failures(sessions))
    met = {(id(each.session), cause.key) for each in failed for cause in _suspects(each.act)}
    reach = Counter(key for _, key in met)
    for each in failed:
        act = each.act
        # What is a problem in one call, such as a missing path, is the same one where `ls` met it.
        suspects = _suspects(act) or [cause for cause in act.causes if cause.kind and cause.key in reach]
        is_work = each.apparent.nature == "work" and not act.name.startswith(("git ", "gh "))
        if suspects:
            yield replace(each, apparent=max(suspects, key=lambda cause: reach[cause.key]))
        # It was not the code's fault if the same code passed once it was run in another way.
        elif is_work and each.diagnosis.direct and not each.diagnosis.flaky:
            yield each


def recorded(sessions: Sequence[Sequence[Trace]], claims: TeamProblems) -> Iterator[Occurrence]:
    """The calls that a team's known problem matches: one of the `claims`, or one that the traces know."""
    for traces in sessions:
        for trace in traces:
            for act in trace.acts:
                call, causes = act.call, act.causes
                if claims and (call.output or causes) and team_causes(command_of(call), call.output, claims):
                    causes = causes_of(call, claims) + causes
                record = next((cause for cause in causes if cause.kind == "team"), None)
                if record:
                    yield Occurrence(traces[0].run, trace, act, record)


def spread(found: Iterable[Occurrence]) -> int:
    """In how many sessions they are."""
    return len({id(each.session) for each in found})


def _suspects(act: Act) -> list[Cause]:
    """The causes of the likeliest nature. Of ordinary work, only a named test or error can be a problem."""
    causes = [cause for cause in act.causes if cause.kind != "team"]
    if causes and causes[0].nature == "work":
        return [cause for cause in causes if cause.left_broken]
    return [cause for cause in causes if cause.nature == causes[0].nature != "slip"]


#: A longer wait after one call is a person who is away, not the failure's cost.
_MOST_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Cost:
    """From each failure until the same thing worked. `tokens` include cached ones. None is not measured."""

    calls: int | None = None
    tokens: int | None = None
    seconds: int | None = None


def cost(found: Sequence[Occurrence]) -> Cost:
    """A call or a request counts once, however many failures it follows."""
    calls = 0
    tokens: list[int] = []
    seconds: list[float] = []
    for same in grouped(found, lambda each: id(each.trace)).values():
        trace = same[0].trace
        lost = {act.number: act for each in same for act in each.diagnosis.lost}.values()
        calls += len(lost)
        tokens += _tokens(trace, list(lost))
        seconds += [spent for act in lost if (spent := _seconds(trace, act)) is not None]
    return Cost(calls, sum(tokens) if tokens else None, round(sum(seconds)) if seconds else None)


def _tokens(trace: Trace, lost: Sequence[Act]) -> list[int]:
    """Those of the request that followed each lost call, which is the one that had to read its result."""
    requests = trace.run.requests
    after = {
        bisect_right(requests, act.call.result_line or act.call.line, key=lambda it: it.line) for act in lost
    }
    single = [requests[index] for index in after if index < len(requests) and requests[index].count == 1]
    return [count for request in single for count in request.tokens if count is not None]


def _seconds(trace: Trace, act: Act) -> float | None:
    """From a call until the next one, or until its own result where the turn ends there."""
    following = [other.call.time for other in trace.acts_after(act, 1) if other.turn == act.turn]
    end = following[0] if following else act.call.ended
    if not end or not act.call.time:
        return None
    return min(max((end - act.call.time).total_seconds(), 0), _MOST_SECONDS)
