"""What it cost to get past failures, as the transcripts measure it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from retro_ledger.iterables import grouped
from retro_ledger.scan.occurrences import Occurrence
from retro_ledger.sessions.trace import Act, Trace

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
