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
    #: A glob below the person's data folder, for an agent that keeps its sessions in SQLite.
    database: str = ""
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
    """One of the agent's events, the moment that it is to retro, and the seconds that `init` asks for."""

    moment: Moment
    event: str
    seconds: int
    matcher: str = ""
    #: What the agent allows a handler that sets no limit, if that is less, and the most that it ever allows.
    unset_seconds: float | None = None
    most_seconds: float = 60


class HookFile(NamedTuple):
    """Hooks as commands in a JSON file."""

    path: str
    #: The handler for a call of retro, without its time limit.
    handler: Callable[[str], dict[str, object]]
    #: What a hook prints so that the model reads a text, given the event and that text.
    answer: Callable[[str, str], object]
    #: A handler's key for its time limit, and how many of that key's units make a second.
    timeout_key: str = "timeout"
    timeout_units: int = 1
    #: Whether an event lists groups of handlers, or the handlers themselves.
    grouped: bool = True
    comments: bool = False
    #: What a file with no hooks must hold.
    blank: Mapping[str, object] = {}
    #: The file of the same form that is one person's own, if there is one.
    local_path: str = ""
    #: A place in the settings, and the value there that turns every hook off.
    off_switch: tuple[str, bool] | None = None


class Plugin(NamedTuple):
    """Hooks as a script that calls retro. `source` is a file in `agents/wiring/texts`."""

    path: str
    source: str


class Payloads(NamedTuple):
    """How to read a shell call from a hook's payload. A place is a path of keys, with dots between."""

    #: The first place that holds a command counts, and the text in every place of `output`.
    command: tuple[str, ...] = ("tool_input.command",)
    output: tuple[str, ...] = ("tool_response",)
    #: A pattern for the line that the agent adds to the output. Its first group is the exit code.
    exit_line: str = ""
    #: Whether a call with no exit code passed, and whether the transcript may hold the code.
    passes_without_code: bool = False
    code_in_transcript: bool = False
    #: A pattern for whatever else the agent puts around the output.
    framing: str = ""
    #: If it also runs another agent's hooks: that agent's name, and a test of the payloads that it sends.
    runs_hooks_of: str = ""
    is_own: Callable[[Mapping[str, object]], bool] | None = None


class Rules(NamedTuple):
    """The files from which an agent takes a project's instructions."""

    files: tuple[str, ...] = ("AGENTS.md",)
    #: Read only where there is none of `files`.
    fallback: str = ""
    #: Whether one of `files` in a folder further up also hides the fallback.
    hidden_from_above: bool = True
    #: Whether a line such as `@AGENTS.md` brings in another file.
    imports: bool = False
    #: The one among `files` that is one person's own, and the place in its hooks' file that can rename them.
    local: str = ""
    setting: str = ""


class Mcp(NamedTuple):
    """Where a project lists its MCP servers: under `key` in a JSON or TOML file."""

    path: str
    key: str = "mcpServers"
    #: A server's entry, given its command.
    entry: Callable[[list[str]], dict[str, object]] = lambda words: {"command": words[0], "args": words[1:]}
    comments: bool = False


class Judge(NamedTuple):
    """`scan --judge NAME` runs the command. The argument `{schema}` stands for the answer's JSON schema."""

    name: str
    command: tuple[str, ...]


class Agent(NamedTuple):
    #: In hooks, buffers and retros.
    name: str
    title: str
    transcripts: Transcripts
    hooks: tuple[Hook, ...]
    wiring: HookFile | Plugin
    mcp: Mcp
    #: Its folder in HOME, and the variable that moves it.
    home_folder: str
    home_variable: str = ""
    aliases: tuple[str, ...] = ()
    #: Variables that it sets for the commands it runs, and the one among them that holds the session's id.
    markers: tuple[str, ...] = ()
    session_variable: str = ""
    #: A marker that it also sets in a person's terminal in an IDE.
    terminal_marker: str = ""
    #: The variable that gives its hooks the project's root, wherever the session has gone.
    project_variable: str = ""
    payloads: Payloads = Payloads()
    #: The word with which it signs a commit or a pull request.
    signature: str = ""
    #: For each kind of call, its tools' names in lowercase, with spaces between.
    tools: Mapping[str, str] = {}
    rules: Rules = Rules()
    #: A person's instructions for every project, below its home.
    personal_rules: str = ""
    skills: str = ".agents/skills"
    judge: Judge | None = None
    #: What a person must still do after `init`.
    next_step: str = ""
    #: Whether a session that starts in a subfolder loads the project's hooks.
    looks_upward: bool = True

    def home(self) -> Path:
        return Path(os.environ.get(self.home_variable) or Path.home() / self.home_folder)

    def hook(self, moment: str) -> Hook:
        return next(hook for hook in self.hooks if hook.moment == moment)
