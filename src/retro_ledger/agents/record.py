"""What retro knows about one agent. These are named tuples of plain data, which load fastest."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

Moment = Literal["start", "failure", "end"]


class Transcripts(NamedTuple):
    """Where an agent's transcripts are, how to tell them from others, and what they can show."""

    #: A module in `agents/readers`.
    reader: str
    #: The agent's name in a run, and so in the JSON of `scan` and `metrics`.
    label: str
    #: A glob below the agent's home; `{dashed}` is the project's path, dashed. Empty for a database.
    pattern: str = ""
    #: For JSON lines: a test of a record and its `type`, which one of the first records passes.
    recognises: Callable[[str, Mapping[str, Any]], bool] | None = None
    #: For one JSON document: the keys at its top.
    document_keys: frozenset[str] = frozenset()
    #: One session's file below the agent's home, if its hooks are not told; `{session}` is its id.
    session_file: str = ""
    #: Signals that only the transcripts which list them can show.
    own_signals: tuple[str, ...] = ()
    #: Whether it records what a call printed and whether it failed.
    has_results: bool = True
    #: Whether a session's token counts already include those of its sub-agents.
    sums_sub_agents: bool = False
    #: Whether a refused call may be stored as an error that holds only the person's words.
    refusals_as_errors: bool = False


class Hook(NamedTuple):
    """One of the agent's events, the moment that it is to retro, and the seconds that it may take."""

    moment: Moment
    event: str
    seconds: int
    matcher: str = ""


class HookFile(NamedTuple):
    """Hooks as commands in a JSON file."""

    path: str
    hooks: tuple[Hook, ...]
    #: The handler for a call of retro and a time limit in seconds.
    handler: Callable[[str, int], dict[str, object]]
    #: What a hook prints so that the model reads a text, given the event and that text.
    answer: Callable[[str, str], object]
    #: Whether an event lists groups of handlers, or the handlers themselves.
    grouped: bool = True
    comments: bool = False
    #: What a file with no hooks must hold.
    blank: Mapping[str, object] = {}


class Plugin(NamedTuple):
    """Hooks as a script that calls retro. `source` is a file in `agents/wiring/texts`."""

    path: str
    source: str


class Judge(NamedTuple):
    """`scan --judge NAME` runs the command. The argument `{schema}` stands for the answer's JSON schema."""

    name: str
    command: tuple[str, ...]


class Agent(NamedTuple):
    #: In hooks, buffers and retros.
    name: str
    title: str
    transcripts: Transcripts
    wiring: HookFile | Plugin
    #: Its folder in HOME, and the variable that moves it.
    home_folder: str
    home_variable: str = ""
    aliases: tuple[str, ...] = ()
    #: Variables that it sets for the commands it runs, and the one among them that holds the session's id.
    markers: tuple[str, ...] = ()
    session_variable: str = ""
    #: The word with which it signs a commit or a pull request.
    signature: str = ""
    #: For each kind of call, its tools' names in lowercase, with spaces between.
    tools: Mapping[str, str] = {}
    #: The project's files of instructions that it reads, and the person's own, below its home.
    rule_files: tuple[str, ...] = ("AGENTS.md",)
    personal_rules: str = ""
    skills: str = ".agents/skills"
    judge: Judge | None = None
    #: What a person must still do after `init`.
    next_step: str = ""

    def home(self) -> Path:
        return Path(os.environ.get(self.home_variable) or Path.home() / self.home_folder)
