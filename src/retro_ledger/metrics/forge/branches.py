"""Which part of a session belongs to which branch.

Work on the default branch counts for the branch that the session goes to next, since agents plan and
edit before they branch. What follows the last branch counts for none.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from retro_ledger.agents.run import Call, Run
from retro_ledger.failures import shell

_CREATES = ("-b", "-B", "-c", "-C")


class Branches:
    """The branch of each line of a session. `names` are those of the pull requests in question."""

    def __init__(self, run: Run, trunk: str, names: frozenset[str]) -> None:
        self._run, self._trunk, self._names = run, trunk, names
        self._calls = [step for step in run.steps if isinstance(step, Call)]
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
        for call in run.steps:
            if not isinstance(call, Call):
                continue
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
