"""A run as a row of calls, each with why it failed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from retro_ledger.agents.catalog import as_command
from retro_ledger.agents.run import Call, Mark, Prompt, Reply, Run, Step
from retro_ledger.failures import lines, shell
from retro_ledger.failures.causes import Cause, causes, hidden_causes, main_command
from retro_ledger.failures.problems import NO_TEAM, TeamProblems
from retro_ledger.redact import quote, redact

#: What it costs, counted in tool calls, when a person has to step in.
STEPPING_IN = 8
_PROSE = (".md", ".mdx", ".txt", ".rst", ".adoc")


@dataclass(slots=True)
class Act:
    """A call with what the signals ask of it. `number` counts calls, and `turn` prompts."""

    call: Call
    number: int
    turn: int
    name: str
    commands: tuple[shell.Command, ...] = ()
    #: Why it may have failed, and the likeliest of those. Empty and None when it did not fail.
    causes: tuple[Cause, ...] = ()
    failure: Cause | None = None
    #: It runs tests, a linter or a build.
    checks: bool = False
    #: It may have changed files.
    changes: bool = False

    def runs(self, *names: str) -> shell.Command | None:
        for command in self.commands:
            if command.name in names:
                return command
        return None

    @property
    def names(self) -> list[str]:
        """Those of its commands, or else its tool's, such as `Edit`, which is the same for every agent."""
        tool = self.name if self.call.kind == "shell" else command_of(self.call).partition(":")[0]
        return [command.name for command in self.commands] or [tool]

    @property
    def reads(self) -> tuple[str, str] | None:
        """The file that it reads and which part, be it with the agent's own tool or in the shell."""
        if self.call.kind == "read":
            return self.call.text, self.call.span
        if self.commands and not self.changes and all(command.reads_pipe for command in self.commands[1:]):
            first = self.commands[0]
            if first.program in shell.PRINTERS and first.args:
                return first.args[-1], self.call.text
        return None

    @property
    def edits_code(self) -> bool:
        return self.call.kind == "edit" and self.changes and not self.call.text.endswith(_PROSE)


class Trace:
    """The steps of a run, without retro's own commands. The `team`'s known problems come first."""

    def __init__(self, run: Run, team: TeamProblems = NO_TEAM) -> None:
        self.run = run
        self.steps: list[Step] = []
        self.acts: list[Act] = []
        self.prompts: list[Prompt] = []
        self.replies: list[Reply] = []
        self.marks: list[Mark] = []
        for step in run.steps:
            if isinstance(step, Call):
                act = _act(step, len(self.acts), len(self.prompts), team)
                if not act:
                    continue
                self.acts.append(act)
            elif isinstance(step, Reply):
                self.replies.append(step)
            elif isinstance(step, Prompt):
                self.prompts.append(step)
            elif isinstance(step, Mark):
                self.marks.append(step)
            self.steps.append(step)
        self.failed = [(act, act.failure) for act in self.acts if act.failure]
        self.shell = [act for act in self.acts if act.commands]

    def acts_before(self, step: Step, most: int) -> list[Act]:
        """The calls just before a step, nearest last."""
        end = bisect_left(self.acts, step.line, key=lambda act: act.call.line)
        return self.acts[max(0, end - most) : end]

    def acts_after(self, act: Act, most: int) -> list[Act]:
        return self.acts[act.number + 1 : act.number + 1 + most]

    def replies_after(self, step: Step, most: int) -> list[Reply]:
        start = bisect_right(self.replies, step.line, key=lambda reply: reply.line)
        return self.replies[start : start + most]

    def changed_before(self, step: Step) -> bool:
        """Whether the agent had lately changed something, so that a fault may be its doing."""
        return any(act.changes for act in self.acts_before(step, 30))

    def worked_between(self, first: Step, last: Step) -> bool:
        """Whether the agent said or did anything between two steps."""
        near = [*calls(self.acts_before(last, 1)), *self.replies_after(first, 1)]
        return any(first.line < step.line < last.line for step in near)


def _act(call: Call, number: int, turn: int, team: TeamProblems) -> Act | None:
    # In a transcript that records no results, every call stays pending.
    changes = call.kind in ("edit", "agent") and call.outcome in ("ok", "pending")
    act = Act(call, number, turn, call.tool, changes=changes)
    commands = shell.commands(call.text) if call.kind == "shell" else ()
    main = main_command(commands)
    if main:
        if any(command.program in ("retro", "retro_ledger") for command in commands):
            return None
        act.commands, act.name, act.checks = commands, main.name, main.checks
        act.changes = any(not command.checks and not command.only_looks for command in commands)
    if call.output or call.outcome != "ok":
        act.causes = _redacted_causes(call, team)
        act.failure = act.causes[0] if act.causes else None
    return act


def _redacted_causes(call: Call, team: TeamProblems) -> tuple[Cause, ...]:
    """A cause's key has lost the punctuation by which a secret is known, so redaction comes first."""
    found = causes_of(call, team)
    said = "\n".join(cause.line for cause in found)
    if not said or redact(said) == said:
        return found
    return causes_of(replace(call, text=redact(call.text), output=redact(call.output)), team)


def command_of(call: Call) -> str:
    """A shell call's command, or else the tool and what it was given, as in `Read: src/app.py`."""
    return call.text if call.kind == "shell" else as_command(call.tool, call.text)


def causes_of(call: Call, team: TeamProblems = NO_TEAM) -> tuple[Cause, ...]:
    """Why a call failed, the likeliest cause first. Empty when it did not fail.

    The exit code alone can mislead in both directions.
    """
    if call.outcome in ("failed", "blocked"):
        found = causes(command_of(call), call.output, team)
    else:
        may_hide = call.kind == "shell" and call.output and call.outcome in ("ok", "pending")
        hidden = hidden_causes(call.text, call.output, team) if may_hide else None
        if hidden is None:
            return ()
        found = hidden
    if found and (call.outcome != "blocked" or found[0].title):
        return found
    commands = shell.commands(call.text) if call.kind == "shell" else ()
    command = main_command(commands)
    name = command.name if command else call.tool
    if call.outcome == "blocked":
        return (_blocked(name, call.output)._replace(command=command),)
    answered_no = command and not command.checks and commands[-1].name in shell.QUESTIONS
    return () if answered_no else (Cause(f"failed {name}", "", "work", command=command),)


def _blocked(name: str, output: str) -> Cause:
    line = lines.bare(output.partition("\n")[0])
    if "hook" in line.lower():
        # A hook gives its own reason, which is the same whatever the command.
        why = re.split(r"\]: |hook error: ", line)[-1]
        return Cause(f"blocked {lines.signature(why)}", line, "standing", f"A hook blocks `{name}`: {why}")
    title = f"A permission rule blocks `{name}`"
    remedy = "Allow it in the agent's permission settings, or say in the instructions what to use instead"
    return Cause(f"blocked {name}", line, "standing", title, remedy, kind="blocked", subject=name)


def reason(cause: Cause) -> str:
    """The line that says why, as it follows "`make` fails" in a title."""
    line = re.sub(r"(?i)^\W*(?:error|fatal): ", "", cause.line)
    return f": {quote(line, 140)}" if line else ""


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def calls(acts: Iterable[Act]) -> list[Call]:
    return [act.call for act in acts]
