"""The figures of one run. Each is measured, or derived from prices and marked so, or None."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from typing import Literal, TypeVar

from retro_ledger.agents.run import Item, Log, Prompt, Request, Run, Tokens
from retro_ledger.iterables import grouped
from retro_ledger.redact import quote
from retro_ledger.sessions.trace import Trace
from retro_ledger.settings import Price, Settings
from retro_ledger.signals import delegation, run_folders, run_notes
from retro_ledger.signals.delegation import Delegation, SubAgentCall

_ESCALATIONS = ("blocker", "stuck", "budget_stop", "run_abort")
#: From this many rounds of fixes, a run deserves a look.
MANY_FIX_ROUNDS = 3
_Number = TypeVar("_Number", int, float)


@dataclass(frozen=True, slots=True, kw_only=True)
class PullRequest:
    """`label` is `#51`, with the repository before it if that is not the issue's.

    `state` is open, merged or closed. `sessions` are the transcripts of the work on its branch.
    """

    number: int
    label: str
    title: str
    state: str
    branch: str
    checks_pending: bool
    sessions: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunMetrics:
    """One run, sub-agents included. None means not measured.

    `roles` are shares of the cost or, where that is unknown, of the tokens. `phases` are seconds.
    `peak_context` is that of the main agent.
    """

    path: str
    agent: str
    requests: int | None = None
    cost_usd: float | None = None
    cost_estimated: bool = False
    tokens: Tokens = field(default_factory=Tokens)
    total_tokens: int | None = None
    peak_context: int | None = None
    context_window: int | None = None
    roles: Mapping[str, float] = field(default_factory=dict)
    review_rounds: int | None = None
    fix_rounds: int | None = None
    checks: Literal["green", "red"] | None = None
    duration_seconds: float | None = None
    phases: Mapping[str, float] = field(default_factory=dict)
    delegations: tuple[Delegation, ...] = ()
    escalations: tuple[str, ...] | None = None
    tasks: run_folders.TaskReport | None = None
    notes: run_notes.NoteReport | None = None
    pull_request: PullRequest | None = None

    @property
    def alignment(self) -> tuple[int, int]:
        """How many delegations used the expected model, and how many were scored."""
        scores = [each.aligned for each in self.delegations if each.aligned is not None]
        return sum(scores), len(scores)


def measure(run: Run, traces: Sequence[Trace], settings: Settings) -> RunMetrics:
    duration = seconds_between(run.started, run.ended)
    known = RunMetrics(path=run.path, agent=run.agent, duration_seconds=duration)
    if run.log:
        return _of_log(known, run, run.log)
    if run.items is not None:
        return _of_notes(known, run.items, settings)
    requests = [request for member in run.family() for request in member.requests]
    handoffs = delegation.handoffs(run, settings.expected_models)
    delegations = tuple(each for _, _, each in handoffs)
    cost, estimated = cost_of(requests, settings.prices)
    rounds = {each.role: each.round for each in delegations}
    reviewed = "review" in rounds or "fix" in rounds
    paused = [each for call, _, each in handoffs if "needs-decision" in call.output]
    return replace(
        known,
        requests=sum(request.count for request in requests) or None,
        cost_usd=cost,
        cost_estimated=estimated,
        tokens=summed_tokens(requests),
        total_tokens=total_tokens(requests),
        peak_context=_peak_context(run.requests),
        context_window=run.window,
        roles=_shares(run, handoffs, settings, by_cost=bool(cost)),
        review_rounds=rounds.get("review", 0) if reviewed else None,
        fix_rounds=rounds.get("fix", 0) if reviewed else None,
        checks=_last_check(traces),
        phases=_time_by_role(handoffs) or _longest_turn(run),
        delegations=delegations,
        escalations=tuple(f"{each.role} {each.round} paused (needs-decision)" for each in paused) or None,
    )


def _shares(run: Run, handoffs: list[SubAgentCall], settings: Settings, *, by_cost: bool) -> dict[str, float]:
    """Empty when a sub-agent's file is missing, since the rest would look larger than they were."""
    if any(each.is_unread for each in handoffs):
        return {}
    roles = {id(child): each.role for _, child, each in handoffs}
    requests = {"main": list(run.requests)}
    for child in run.children:
        role = roles.get(id(child)) or delegation.role_of(child.seat)[0]
        requests.setdefault(role, []).extend(each for member in child.family() for each in member.requests)
    spent = {
        role: (cost_of(own, settings.prices)[0] if by_cost else total_tokens(own)) or 0
        for role, own in requests.items()
    }
    return as_shares(spent)


def as_shares(spent: Mapping[str, float]) -> dict[str, float]:
    """Each role's share of the whole, largest first. A role that spent nothing is left out."""
    whole = sum(spent.values())
    return {role: spent[role] / whole for role in sorted(spent, key=lambda role: -spent[role]) if spent[role]}


def _last_check(traces: Sequence[Trace]) -> Literal["green", "red"] | None:
    ran = [
        act
        for trace in traces
        for act in trace.shell
        if (act.checks or act.runs("gh pr checks")) and act.call.outcome in ("ok", "failed")
    ]
    if not ran:
        return None
    last = max(reversed(ran), key=lambda act: act.call.time.timestamp() if act.call.time else 0)
    return "red" if last.failure else "green"


def _time_by_role(handoffs: list[SubAgentCall]) -> dict[str, float]:
    """Agents of one round run side by side, so a round takes as long as its slowest."""
    seconds: dict[str, float] = {}
    rounds = grouped(handoffs, lambda each: (each.delegation.role, each.delegation.round))
    for (role, _), group in rounds.items():
        longest = max(seconds_between(call.time, call.ended) or 0 for call, _, _ in group)
        if longest:
            seconds[role] = seconds.get(role, 0) + longest
    return seconds


def _longest_turn(run: Run) -> dict[str, float]:
    starts = [index for index, step in enumerate(run.steps) if isinstance(step, Prompt)]
    turns = {
        f"turn {number}": seconds_between(run.steps[start].time, run.steps[end - 1].time) or 0
        for number, (start, end) in enumerate(pairwise([*starts, len(run.steps)]), 1)
    }
    if not any(turns.values()):
        return {}
    longest = max(reversed(turns), key=lambda name: turns[name])
    return {longest: turns[longest]}


def _of_log(known: RunMetrics, run: Run, log: Log) -> RunMetrics:
    by_task = run_folders.checks_by_task(log).values()
    checks = [event for events in by_task for event in events]
    ending: Literal["green", "red"] = "green" if all(events[-1].passed for events in by_task) else "red"
    phases: dict[str, float] = {}
    edges = [event for event in log.events if event.kind in ("phase_enter", "phase_exit")]
    for edge, end in zip(edges, [*(edge.time for edge in edges[1:]), run.ended], strict=False):
        seconds = seconds_between(edge.time, end)
        if edge.kind == "phase_enter" and seconds:
            phases[quote(edge.phase, 20)] = phases.get(quote(edge.phase, 20), 0) + seconds
    return replace(
        known,
        cost_usd=log.cost,
        total_tokens=log.tokens,
        review_rounds=sum(event.tier == "sem" for event in checks) if checks else None,
        fix_rounds=sum(not event.passed for events in by_task for event in events[:-1]) if checks else None,
        checks=ending if checks else None,
        phases=phases,
        escalations=tuple(
            quote(f"{event.kind.replace('_', ' ')}: {event.reason}".removesuffix(": "), 200)
            for event in log.events
            if event.kind in _ESCALATIONS
        ),
        tasks=run_folders.report(log),
    )


def _of_notes(known: RunMetrics, items: Sequence[Item], settings: Settings) -> RunMetrics:
    milliseconds = run_notes.total(items, "duration")
    delegations = (each for item in items for each in run_notes.delegations(item, settings.expected_models))
    return replace(
        known,
        total_tokens=run_notes.total(items, "tokens"),
        duration_seconds=None if milliseconds is None else milliseconds / 1000,
        delegations=tuple(delegations),
        notes=run_notes.report(items, settings.notes.checklist),
    )


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    return max(0.0, (end - start).total_seconds()) if start and end else None


def known_sum(figures: Iterable[_Number | None]) -> _Number | None:
    """Unknown if any part is, or if there is none."""
    listed = list(figures)
    known = [figure for figure in listed if figure is not None]
    return sum(known) if known and len(known) == len(listed) else None


def summed_tokens(requests: Sequence[Request]) -> Tokens:
    """The sums. One that any request leaves out is unknown."""
    return Tokens(*map(known_sum, zip(*(request.tokens for request in requests), strict=True)))


def total_tokens(requests: Sequence[Request]) -> int | None:
    return known_sum(count for request in requests for count in request.tokens)


def _peak_context(requests: Sequence[Request]) -> int | None:
    """The most tokens that one request sent."""
    sent = (
        fresh + (read or 0) + (written or 0)
        for request in requests
        for fresh, _, read, written in [request.tokens]
        if fresh is not None and request.count == 1
    )
    return max(sent, default=0) or None


def cost_of(requests: Sequence[Request], prices: Mapping[str, Price]) -> tuple[float | None, bool]:
    """Dollars, and whether any of them come from `prices`. One request with no price leaves it unknown."""
    spent = [request for request in requests if request.cost is not None or request.tokens != (0, 0, 0, 0)]
    costs = [_priced(request, prices) if request.cost is None else request.cost for request in spent]
    if not costs or None in costs:
        return None, False
    return sum(filter(None, costs)), any(request.cost is None for request in spent)


def unpriced_models(requests: Sequence[Request], prices: Mapping[str, Price]) -> list[str]:
    """The models whose tokens are known, but lack a price."""
    lacking = (
        request.model
        for request in requests
        if request.cost is None and None not in request.tokens and any(request.tokens)
        if _priced(request, prices) is None
    )
    return sorted(set(lacking))


def _priced(request: Request, prices: Mapping[str, Price]) -> float | None:
    price = prices.get(request.model) or prices.get(re.sub(r"-\d{4}-?\d\d-?\d\d$", "", request.model))
    if not price:
        return None
    dollars = 0.0
    rates = (price.input, price.output, price.cache_read, price.cache_write)
    fresh, output, read, written = request.tokens
    counts = (fresh, output, read, written and max(0, written - request.hour_writes))
    for count, rate in zip(counts, rates, strict=True):
        if count is None or (count and rate is None):
            return None
        dollars += count * (rate or 0) / 1e6
    # Anthropic, which alone reports these writes, bills them at twice the input price.
    hourly = 2 * price.input if price.cache_write_1h is None else price.cache_write_1h
    return dollars + request.hour_writes * hourly / 1e6
