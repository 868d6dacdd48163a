"""A transcript or run log in one normal form.

Readers fill these in and analysis only reads them. Text is clipped, and not yet redacted.
Structs are quicker than dataclasses to define, to make and to pass between processes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import msgspec

Kind = Literal["shell", "read", "search", "edit", "agent", "skill", "ask", "other"]
#: `refused` is by the person, `blocked` by a policy; `cancelled` calls never ran.
Ending = Literal["pending", "ok", "failed", "refused", "blocked", "cancelled"]
Event = Literal["interrupt", "compaction", "command", "skill"]


@dataclass(frozen=True, slots=True)
class Tokens:
    """Four counts that do not overlap: `input` excludes cached tokens. None means not measured."""

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None


class Request(msgspec.Struct, gc=False):
    """One model request, or `count` of them where a format gives only their sum."""

    line: int
    key: int | None
    model: str
    #: In the order of the fields of `Tokens`.
    tokens: tuple[int | None, int | None, int | None, int | None]
    cost: float | None = None
    count: int = 1
    #: The provider's id for it, where a copy may keep nothing else of the original.
    id: str = ""
    #: How many of the cache writes are kept for an hour, which costs more.
    hour_writes: int = 0


class Step(msgspec.Struct, gc=False):
    """`key` is equal for a record and its copy in a forked session."""

    line: int
    key: int | None
    time: datetime | None
    text: str


class Prompt(Step):
    """What a person typed."""


class Reply(Step):
    """What the agent said."""


class Mark(Step):
    """Something that happened to the session. The text names a slash command or a skill."""

    event: Event


class Handoff(msgspec.Struct):
    """What a call to a sub-agent asked for. `child` is the id of the sub-agent's run."""

    seat: str
    model: str = ""
    child: str = ""


class Call(Step):
    """A tool call and its result. The text is its command, path, pattern or task.

    Calls that were sent together share a `batch`. `output` holds only the lines that tell of
    trouble, and `size` is the length of the whole.
    """

    tool: str
    kind: Kind
    batch: int
    branch: str
    span: str = ""
    outcome: Ending = "pending"
    #: Where the call ran, if the format says.
    folder: str = ""
    result_line: int = 0
    #: The time of its result.
    ended: datetime | None = None
    #: What retro's failure hook told the agent beside the result. It is never part of `output`.
    hint: str = ""
    output: str = ""
    size: int = 0
    overflowed: bool = False
    approved: bool = False
    handoff: Handoff | None = None
    #: Whether the call asked to run outside the agent's sandbox.
    escalated: bool = False
    #: Both ends of what a shell command that passed printed, if the reader was asked for them.
    printed: str = ""
    #: The first commit that a git command printed, which tells what repository it ran in.
    commit: str = ""


class Task(msgspec.Struct, frozen=True):
    """A planned task of a run folder."""

    id: str
    title: str = ""
    size: str = ""
    status: str = ""
    iterations: int = msgspec.field(default=0, name="iteration_count")


class LogEvent(msgspec.Struct, frozen=True):
    """A line of a run folder's logs. `passed` is set on verifications."""

    path: str
    line: int
    kind: str
    time: datetime | None
    task: str
    phase: str
    tier: str
    passed: bool | None
    reason: str


class Log(msgspec.Struct, frozen=True):
    """The records of a run folder."""

    status: str
    tasks: tuple[Task, ...]
    events: tuple[LogEvent, ...]
    tokens: int | None
    cost: float | None


class Item(msgspec.Struct, frozen=True):
    """A work item of exported run notes: its notes by key, and the keys that it must have."""

    id: str
    notes: dict[str, str]
    required: tuple[str, ...]
    #: By key, the phase of the work in which a note was written, where the export says.
    roles: dict[str, str] = {}


@dataclass(slots=True)
class Run:
    """One session or run. Where `numbered` is false, a step's line is the number of its message."""

    path: str
    agent: str
    id: str = ""
    #: The run that started this one. Its prompts then come from an agent, not a person.
    parent: str | None = None
    seat: str = ""
    #: The folder that the agent worked in, or a hash of it.
    project: str = ""
    #: What was checked out when the session began, where the format records it.
    branch: str = ""
    commit: str = ""
    numbered: bool = True
    #: Whether the file may begin with a copy of another session.
    forkable: bool = False
    complete: bool = True
    started: datetime | None = None
    ended: datetime | None = None
    window: int | None = None
    lines: int = 0
    bad_lines: list[int] = field(default_factory=list)
    #: Signs that the reader does not know this version of the format, a sentence each.
    losses: list[str] = field(default_factory=list)
    #: In a run folder, the file that holds the first bad line.
    bad_file: str = ""
    steps: list[Step] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    skills: set[str] = field(default_factory=set)
    children: list["Run"] = field(default_factory=list)
    log: Log | None = None
    items: tuple[Item, ...] | None = None

    @property
    def calls(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]

    def family(self) -> Iterator["Run"]:
        """This run, then those of its sub-agents."""
        yield self
        for child in self.children:
            yield from child.family()
