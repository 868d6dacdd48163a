"""The figures of a pull request: GitHub's, joined with those of the sessions that worked on its branch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from typing import Literal, TypeVar

from retro_ledger.agents.run import Tokens
from retro_ledger.metrics.forge import reviews
from retro_ledger.metrics.forge.answers import Pull
from retro_ledger.metrics.measures import PullRequest, RunMetrics, as_shares, seconds_between
from retro_ledger.redact import quote
from retro_ledger.signals.delegation import Delegation

_Number = TypeVar("_Number", int, float)
_CHECKS: dict[str | None, Literal["green", "red"]] = {"SUCCESS": "green", "FAILURE": "red", "ERROR": "red"}


def of_pull(pull: Pull, label: str, parts: Sequence[RunMetrics]) -> RunMetrics:
    """`parts` are what each session spent on the branch, oldest first."""
    rounds = reviews.rounds(pull)
    cost = _total(part.cost_usd for part in parts)
    fullest = max(parts, key=lambda part: part.peak_context or 0, default=None)
    phases = _role_times(parts)
    if rounds:
        phases["wait for review"] = seconds_between(pull.created_at, min(it.time for it in rounds)) or 0
    return RunMetrics(
        path=pull.url,
        agent=", ".join(dict.fromkeys(part.agent for part in parts)),
        requests=_total(part.requests for part in parts),
        cost_usd=cost,
        cost_estimated=cost is not None and any(part.cost_estimated for part in parts),
        tokens=Tokens(*map(_total, zip(*(astuple(part.tokens) for part in parts), strict=True))),
        total_tokens=_total(part.total_tokens for part in parts),
        peak_context=fullest.peak_context if fullest else None,
        context_window=fullest.context_window if fullest else None,
        roles=_roles(parts, by_cost=bool(cost)),
        # A sub-agent's review may or may not be posted, so adding the two counts could count it twice.
        review_rounds=max(len(rounds), sum(part.review_rounds or 0 for part in parts)),
        fix_rounds=max(sum(it.fixed for it in rounds), sum(part.fix_rounds or 0 for part in parts)),
        checks=_CHECKS.get(pull.checks),
        duration_seconds=seconds_between(pull.created_at, pull.closed_at),
        phases=phases,
        delegations=tuple(_in_one_count(parts)),
        escalations=tuple(line for part in parts for line in part.escalations or ()) or None,
        pull_request=PullRequest(
            number=pull.number,
            label=label,
            title=quote(pull.title, 200),
            state=pull.state.lower(),
            branch=pull.head_ref_name,
            checks_pending=pull.checks in ("PENDING", "EXPECTED"),
            sessions=tuple(part.path for part in parts),
        ),
    )


def _total(figures: Iterable[_Number | None]) -> _Number | None:
    """Unknown if any part is, or if there is none."""
    listed = list(figures)
    known = [figure for figure in listed if figure is not None]
    return sum(known) if known and len(known) == len(listed) else None


def _role_times(parts: Sequence[RunMetrics]) -> dict[str, float]:
    times: dict[str, float] = {}
    for part in parts:
        for role in {each.role for each in part.delegations} & part.phases.keys():
            times[role] = times.get(role, 0) + part.phases[role]
    return dict(sorted(times.items()))


def _roles(parts: Sequence[RunMetrics], *, by_cost: bool) -> dict[str, float]:
    """Empty unless every session has shares, and all are shares of the same thing."""
    spent: dict[str, float] = {}
    for part in parts:
        weight = part.cost_usd if by_cost else part.total_tokens
        if not part.roles or not weight or bool(part.cost_usd) != by_cost:
            return {}
        for role, share in part.roles.items():
            spent[role] = spent.get(role, 0) + share * weight
    return as_shares(spent)


def _in_one_count(parts: Sequence[RunMetrics]) -> Iterator[Delegation]:
    """A later session's rounds go on from those of the earlier ones."""
    earlier = Counter[str]()
    for part in parts:
        yield from (replace(each, round=earlier[each.role] + (each.round or 0)) for each in part.delegations)
        earlier.update({each.role: each.round or 0 for each in part.delegations})
