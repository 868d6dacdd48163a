"""Count once what several files hold: a fork, a side question or a later snapshot replays its session."""

from collections.abc import Hashable, Sequence
from datetime import UTC, datetime

from retro_ledger.agents.run import Call, Reply, Request, Run, Step

_NEVER = datetime.max.replace(tzinfo=UTC)
#: Providers' ids are long and random. A short one comes from a gateway that counts anew in each session.
_UNIQUE_ID_LENGTH = 20


def drop_replays(runs: Sequence[Run]) -> None:
    """Leave each step and request in the earliest file that has it. A session comes before its sub-agents."""
    if len(runs) < 2:
        return
    seen: set[Hashable] = set()
    sessions: set[tuple[str, str]] = set()
    for run in sorted(runs, key=lambda run: (run.parent is not None, run.forkable, run.ended or _NEVER)):
        steps, requests = run.steps, run.requests
        if run.forkable or (run.agent, run.id) in sessions:
            _drop_copied_records(run, seen)
            _drop_repeated_requests(run, seen)
        if len(run.steps) < len(steps):
            run.started = next((step.time for step in run.steps if step.time), run.ended)
        sessions.add((run.agent, run.id))
        seen.update((step.key, step.text) for step in steps if step.key)
        seen.update((request.key, request.tokens) for request in requests if request.key)
        seen.update(_identity(run, request) for request in requests if request.id)


def _drop_copied_records(run: Run, seen: set[Hashable]) -> None:
    """Where the file opens with an exact copy."""
    steps, requests = run.steps, run.requests
    copied_step = steps and (steps[0].key, steps[0].text) in seen
    copied_usage = not steps and requests and (requests[0].key, requests[0].tokens) in seen
    if copied_step or copied_usage:
        run.steps = [step for step in steps if (step.key, step.text) not in seen]
        run.requests = [request for request in requests if (request.key, request.tokens) not in seen]


def _drop_repeated_requests(run: Run, seen: set[Hashable]) -> None:
    """Where the copy has new record ids or times, and only the provider's id gives it away."""
    own = [request for request in run.requests if not request.id or _identity(run, request) not in seen]
    if run.requests and run.requests[:1] != own[:1]:
        end = own[0].line if own else run.lines + 1
        # The replay ends with the agent's last step before its first new request. A prompt after that is new.
        replayed = (index for index, step in enumerate(run.steps) if step.line < end and _is_agents(step))
        run.steps = run.steps[max(replayed, default=-1) + 1 :]
    run.requests = own


def _identity(run: Run, request: Request) -> Hashable:
    if len(request.id) >= _UNIQUE_ID_LENGTH:
        return request.id
    return run.parent or run.id, request.id, request.tokens


def _is_agents(step: Step) -> bool:
    return isinstance(step, Call | Reply)
