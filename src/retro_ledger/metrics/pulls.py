"""The figures of a pull request: GitHub's, joined with those of the sessions that worked on its branch."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from itertools import pairwise
from typing import Literal

from retro_ledger.agents.run import Run, Tokens
from retro_ledger.failures import shell
from retro_ledger.metrics import reviews
from retro_ledger.metrics.issues import Pull
from retro_ledger.metrics.measures import PullRequest, RunMetrics, as_shares, known_sum, seconds_between
from retro_ledger.redact import quote
from retro_ledger.signals.delegation import Delegation

_CHECKS: dict[str | None, Literal["green", "red"]] = {"SUCCESS": "green", "FAILURE": "red", "ERROR": "red"}
#: The options with which `git checkout` and `git switch` make a branch.
_CREATES = ("-b", "-B", "-c", "-C")


def of_pull(pull: Pull, label: str, parts: Sequence[RunMetrics]) -> RunMetrics:
    """`parts` are what each session spent on the branch, oldest first."""
    rounds = reviews.rounds(pull)
    cost = known_sum(part.cost_usd for part in parts)
    fullest = max(parts, key=lambda part: part.peak_context or 0, default=None)
    phases: dict[str, float] = {}
    for part in parts:
        for role in {each.role for each in part.delegations} & part.phases.keys():
            phases[role] = phases.get(role, 0) + part.phases[role]
    phases = dict(sorted(phases.items()))
    if rounds:
        phases["wait for review"] = seconds_between(pull.created_at, min(it.time for it in rounds)) or 0
    return RunMetrics(
        path=pull.url,
        agent=", ".join(dict.fromkeys(part.agent for part in parts)),
        requests=known_sum(part.requests for part in parts),
        cost_usd=cost,
        cost_estimated=cost is not None and any(part.cost_estimated for part in parts),
        tokens=Tokens(*map(known_sum, zip(*(astuple(part.tokens) for part in parts), strict=True))),
        total_tokens=known_sum(part.total_tokens for part in parts),
        peak_context=fullest.peak_context if fullest else None,
        context_window=fullest.context_window if fullest else None,
        roles=_roles(parts, by_cost=bool(cost)),
        # A sub-agent's review may or may not be posted, so adding the two counts could count it twice.
        review_rounds=max(len(rounds), sum(part.review_rounds or 0 for part in parts)),
        fix_rounds=max(sum(it.fixed for it in rounds), sum(part.fix_rounds or 0 for part in parts)),
        checks=_CHECKS.get(pull.checks),
        duration_seconds=seconds_between(pull.created_at, pull.closed_at),
        phases=phases,
        delegations=tuple(_renumbered(parts)),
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


def _renumbered(parts: Sequence[RunMetrics]) -> Iterator[Delegation]:
    """A later session's rounds go on from those of the earlier ones."""
    earlier = Counter[str]()
    for part in parts:
        yield from (replace(each, round=earlier[each.role] + (each.round or 0)) for each in part.delegations)
        earlier.update({each.role: each.round or 0 for each in part.delegations})


class Branches:
    """The branch of each line of a session. `names` are those of the pull requests in question.

    Work on the default branch counts for the branch that the session goes to next, since agents plan and
    edit before they branch. What follows the last branch counts for none.
    """

    def __init__(self, run: Run, trunk: str, names: frozenset[str]) -> None:
        self._run, self._trunk, self._names = run, trunk, names
        self._calls = run.calls
        self._lines = [max(call.line, call.result_line) for call in self._calls]
        self._starts = {call.handoff.child: call for call in self._calls if call.handoff}
        children = {child.id: child for child in run.children}
        stood = list(self._checked_out(run))
        for index, call in enumerate(self._calls):
            # A sub-agent may work in a worktree while the session stays where it is.
            if call.handoff and call.handoff.child in children:
                stood[index] = self._usual(children[call.handoff.child]) or stood[index]
        self._of_call = list(stood)
        for index in reversed(range(len(stood) - 1)):
            self._of_call[index] = stood[index] or self._of_call[index + 1]

    def part(self, branch: str) -> Run | None:
        """The session as if it had worked only on this branch, or None if it never did."""
        steps = [step for step in self._run.steps if self._at(step.line) == branch]
        children = [child for child in self._run.children if self._of_child(child) == branch]
        if not (steps or children):
            return None
        requests = [request for request in self._run.requests if self._at(request.line) == branch]
        times = [step.time for step in steps if step.time]
        started, ended = min(times, default=None), max(times, default=None)
        return replace(
            self._run, steps=steps, requests=requests, children=children, started=started, ended=ended
        )

    def of_place(self, path: str, line: int) -> str:
        """The branch at a line of the session's file or of a sub-agent's."""
        for child in self._run.children:
            if any(member.path == path != self._run.path for member in child.family()):
                return self._of_child(child)
        return self._at(line)

    def _at(self, line: int) -> str:
        if not self._calls:
            return self._unless_trunk(self._run.branch)
        return self._of_call[min(bisect_left(self._lines, line), len(self._calls) - 1)]

    def _of_child(self, child: Run) -> str:
        start = self._starts.get(child.id)
        return self._usual(child) or self._at(start.line if start else 0)

    def _usual(self, run: Run) -> str:
        counts = Counter(filter(None, self._checked_out(run)))
        return counts.most_common(1)[0][0] if counts else ""

    def _unless_trunk(self, branch: str) -> str:
        return "" if branch in (self._trunk, "HEAD") else branch

    def _checked_out(self, run: Run) -> Iterator[str]:
        """The branch after each call. Some agents record it once or never, so commands are followed too."""
        recorded = current = ""
        for call in run.calls:
            if call.branch and call.branch != recorded:
                recorded = current = call.branch
            if call.kind == "shell" and call.outcome == "ok" and "git" in call.text:
                for command in shell.commands(call.text):
                    current = self._after(command, current)
            yield self._unless_trunk(current)

    def _after(self, command: shell.Command, current: str) -> str:
        if command.name not in ("git checkout", "git switch", "git push"):
            return current
        args = command.args[command.args.index(command.name.removeprefix("git ")) + 1 :]
        last = next((word for word in reversed(args) if not word.startswith("-")), "")
        if command.name == "git push":
            tells = last in self._names and not {"--delete", "-d"} & set(args)
            return last if tells and not self._unless_trunk(current) else current
        created = [name for flag, name in pairwise(args) if flag in _CREATES]
        if created:
            return created[0]
        # Any other word may be a file or a commit.
        return last if "--" not in args and (last in self._names or last == self._trunk) else current
