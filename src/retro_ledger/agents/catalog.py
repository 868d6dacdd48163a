"""The agents of `known/agents.toml`: what each of its keys means, their names, and which one is calling.

No other code knows an agent by name, but for its own reader and plugin.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from retro_ledger import known
from retro_ledger.errors import ChoiceError
from retro_ledger.text import digest, slug

UNKNOWN = "unknown"


class _Table:
    """Annotations name the keys. Defining named tuples or dataclasses would cost each hook milliseconds."""

    def __init__(self, **fields: object) -> None:
        assert fields.keys() <= type(self).__annotations__.keys(), f"unknown key among {list(fields)}"
        vars(self).update(fields)


class Transcripts(_Table):
    """Where an agent's transcripts are, how to tell them from others, and what they can show."""

    #: A module in `agents/readers`.
    reader: str
    #: The agent's name in a run, and so in the JSON of `scan` and `metrics`.
    label: str
    title: str = ""
    #: Globs of the agent's folders. Each starts with `~` or a `$VARIABLE`, and the one in use comes first.
    homes: Sequence[str] = ()
    #: A glob of the files below a home, and whether each is an SQLite database of many sessions.
    pattern: str = ""
    is_database: bool = False
    #: For JSON lines: one of the first records has one of these shapes.
    line_shapes: Sequence[Mapping[str, bool | str]] = ()
    #: For one JSON document: the keys at its top.
    document_keys: Sequence[str] = ()
    #: One session's file below the agent's home, if its hooks are not told; `{session}` is its id.
    session_file: str = ""
    #: For each other way in which a call can end, a pattern for the error that it is then stored with.
    not_failures: Mapping[Any, str] = {}
    #: Signals that only the transcripts which list them can show.
    own_signals: Sequence[str] = ()
    #: Whether it records what a call printed and whether it failed.
    has_results: bool = True
    #: Whether a session's token counts already include those of its sub-agents.
    sums_sub_agents: bool = False
    #: Whether a refused call may be stored as an error that holds only the person's words.
    refusals_as_errors: bool = False

    def places(self) -> Iterator[tuple[Path, str]]:
        """Each of `homes` whose variable is set, as a folder and a glob below it."""
        for start, _, below in (home.partition("/") for home in self.homes):
            base = Path.home() if start == "~" else os.environ.get(start[1:])
            if base:
                yield Path(base), below


class Hook(_Table):
    """One of the agent's events, the moment that it is to retro, and the seconds that `init` asks for."""

    moment: Literal["start", "failure", "end"]
    event: str
    seconds: int
    matcher: str = ""
    #: What the agent allows a handler that sets no limit, if that is less, and the most that it ever allows.
    unset_seconds: float | None = None
    most_seconds: float = 60
    #: What earlier releases wrote, which `init` replaces.
    former_matcher: str = ""
    #: Where its handler differs from the agent's others.
    handler: Mapping[str, object] = {}


class HookFile(_Table):
    """Hooks as commands in a JSON file."""

    path: str
    #: The handler for a `{call}` of retro, without its time limit.
    handler: Mapping[str, object]
    #: What a hook prints on an `{event}` so that the model reads a `{text}`.
    answer: Mapping[str, object]
    #: The command that earlier releases wrote, which `init` replaces.
    former_command: str = ""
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


class Plugin(_Table):
    """Hooks as a script that calls retro. `source` is a file in `agents/wiring/texts`."""

    path: str
    source: str


class Payloads(_Table):
    """How to read a tool call from a hook's payload. A place is a path of keys, with dots between."""

    #: The text in every one of these places counts.
    output: Sequence[str] = ("tool_response",)
    #: Holds something only if the call failed, and whether the answer must then be plain text.
    error: str = "error"
    plain_after_error: bool = False
    #: A pattern for the line that the agent adds to the output. Its first group is the exit code.
    exit_line: str = ""
    #: Whether a call with no exit code passed, and whether the transcript may hold the code.
    passes_without_code: bool = False
    code_in_transcript: bool = False
    #: A pattern for whatever else the agent puts around the output.
    framing: str = ""
    #: If it also runs another agent's hooks: that agent's name, and the shape of its own payloads.
    runs_hooks_of: str = ""
    own_shape: Mapping[str, bool | str] = {}


class Rules(_Table):
    """The files from which an agent takes a project's instructions."""

    files: Sequence[str] = ("AGENTS.md",)
    #: Globs of further files that it loads.
    folders: Sequence[str] = ()
    #: Where this file exists, it is read in place of `files` and `fallback`.
    override: str = ""
    #: Read only where there is none of `files`.
    fallback: str = ""
    #: Whether one of `files` in a folder further up also hides the fallback.
    hidden_from_above: bool = True
    #: Whether a line such as `@AGENTS.md` brings in another file.
    imports: bool = False
    #: The one among `files` that is one person's own, and the place in its hooks' file that can rename them.
    local: str = ""
    setting: str = ""


class Mcp(_Table):
    """Where a project lists its MCP servers: under `key` in a JSON or TOML file."""

    path: str
    key: str = "mcpServers"
    entry: Mapping[str, object] = {"command": "retro", "args": ["mcp", "--agent", "{agent}"]}
    comments: bool = False


class Shell(_Table):
    """Where a project sets up the agent's shell: at `key` in the file at `path`."""

    #: A start hook that adds to the file which the variable `key` names; a text that runs before each
    #: command; a TOML table of variables; or a plugin.
    form: Literal["hook", "prefix", "table", "plugin"]
    path: str
    key: str = ""


class Agent(_Table):
    #: In hooks, buffers and retros.
    name: str
    title: str
    transcripts: Transcripts
    hooks: tuple[Hook, ...]
    wiring: HookFile | Plugin
    mcp: Mcp
    aliases: Sequence[str] = ()
    #: Variables that it sets for the commands it runs, and the one among them that holds the session's id.
    markers: Sequence[str] = ()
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
    shell: Shell | None = None
    rules: Rules = Rules()
    #: A person's instructions for every project, below its home.
    personal_rules: str = ""
    skills: str = ".agents/skills"
    #: What `scan --judge` runs, given the first word. `{schema}` stands for the answer's JSON schema.
    judge: Sequence[str] = ()
    #: Files or folders which show that a project uses it.
    signs: Sequence[str] = ()
    #: What a person must still do after `init`.
    next_step: str = ""
    #: Whether a session that starts in a subfolder loads the project's hooks.
    looks_upward: bool = True

    @property
    def home_folder(self) -> str:
        """Its usual folder in HOME."""
        return next(home[2:] for home in self.transcripts.homes if home.startswith("~/"))

    def home(self) -> Path:
        return Path(*next(self.transcripts.places()))

    def hook(self, moment: str) -> Hook:
        return next(hook for hook in self.hooks if hook.moment == moment)


def has_shape(fields: Mapping[str, object], shape: Mapping[str, bool | str]) -> bool:
    """A shape gives, for some keys, whether they have a value, or a pattern for the whole of its text."""
    return all(
        re.fullmatch(wanted, str(fields.get(key, "")))
        if isinstance(wanted, str)
        else wanted == (fields.get(key) not in (None, ""))
        for key, wanted in shape.items()
    )


def filled(template: Any, **values: str) -> Any:
    """The template with each `{name}` replaced by its value."""
    if isinstance(template, dict):
        return {key: filled(part, **values) for key, part in template.items()}
    if isinstance(template, list):
        return [filled(part, **values) for part in template]
    return re.sub(r"\{(\w+)\}", lambda blank: values[blank[1]], template)


def _agent(name: str, table: Mapping[str, Any]) -> Agent:
    kinds = {"payloads": Payloads, "shell": Shell, "rules": Rules, "mcp": Mcp}
    fields: dict[str, Any] = {
        key: kinds[key](**value) if key in kinds else value for key, value in table.items()
    }
    fields["transcripts"] = FORMATS[table["transcripts"]["label"]]
    fields["hooks"] = tuple(Hook(**hook) for hook in table["hooks"])
    wiring = Plugin(**fields.pop("plugin")) if "plugin" in table else HookFile(**fields.pop("hook_file"))
    return Agent(name=name, wiring=wiring, **fields)


_TABLES = dict(known.load("agents"))
ARGUMENTS: dict[str, list[str]] = {what: names.split() for what, names in _TABLES.pop("arguments").items()}
#: The transcripts that can be read, by label. Not every one is of an agent that has hooks.
FORMATS = {
    it["transcripts"]["label"]: Transcripts(title=it["title"], **it["transcripts"]) for it in _TABLES.values()
}
AGENTS = {name: _agent(name, table) for name, table in _TABLES.items() if "hooks" in table}
CLAUDE_CODE = AGENTS["claude-code"]

#: Every name that an agent goes by, its transcripts' label included.
BY_ALIAS = {
    name: agent for agent in AGENTS.values() for name in (agent.name, agent.transcripts.label, *agent.aliases)
}

#: The files in a project from which some agent takes its instructions.
RULE_FILES = tuple(
    sorted({name for it in AGENTS.values() for name in (*it.rules.files, it.rules.override) if name})
)

#: The kind of each tool. Agents borrow each other's names, and no name has two meanings.
TOOL_KINDS = {
    name: kind for agent in AGENTS.values() for kind, names in agent.tools.items() for name in names.split()
}

JUDGES = {agent.judge[0]: agent.judge for agent in AGENTS.values() if agent.judge}


def transcripts_of(label: str) -> Transcripts:
    """What a run's format can show, given `Run.agent`. A run log, which is no agent's, gets the defaults."""
    return FORMATS.get(label) or Transcripts(reader="", label="")


def subject_of(kind: str, arguments: Mapping[str, object]) -> str:
    """A call's command, path, pattern or task."""
    for name in ARGUMENTS[kind]:
        value = arguments.get(name)
        if isinstance(value, list):
            import shlex  # Late, because the failure hook seldom needs it.

            return shlex.join(map(str, value))
        if isinstance(value, str):
            patched = kind == "edit" and re.search(r"\*\*\* (?:Update|Add|Delete) File: ([^\n\\]+)", value)
            return patched[1] if patched else value
    return ""


def folder_of(arguments: Mapping[str, object], current: str) -> str:
    """Where a shell call runs: the folder that it names, else the current one."""
    for name in ARGUMENTS["folder"]:
        value = arguments.get(name)
        if value and isinstance(value, str):
            return posixpath.normpath(posixpath.join(current, value))
    return current


def as_command(tool: str, subject: str) -> str:
    """A shell call's command, or else the tool and what it was given, as in `Read: src/app.py`."""
    kind = TOOL_KINDS.get(tool.lower(), "other")
    if kind == "shell":
        return subject
    return f"{kind.title() if kind in ('read', 'edit') else tool.replace(' ', '-')}: {subject}"


@lru_cache(maxsize=256)
def spelled(name: str) -> str:
    """The name as the schema wants it, and fit to be a folder on any system."""
    plain = slug(name, 56) or f"agent-{digest(name)[:6]}"
    return f"agent-{plain}" if re.fullmatch(r"\d.*|con|prn|aux|nul|(com|lpt)\d", plain) else plain


def named(name: str) -> Agent | None:
    """The record of the agent that goes by this name, in any spelling."""
    return BY_ALIAS.get(name) or BY_ALIAS.get(spelled(name))


def required(name: str) -> Agent:
    agent = named(name)
    if agent is None:
        raise ChoiceError(
            f"{name[:60]!r} is not an agent with hooks; use one of: {', '.join(sorted(AGENTS))}"
        )
    return agent


def canonical(name: str) -> str:
    """One name for an agent that goes by several."""
    agent = named(name)
    return agent.name if agent else spelled(name)


def running() -> Agent | None:
    """The agent whose marker is in this process's environment. None for a person in an IDE's terminal."""
    for agent in AGENTS.values():
        if any(map(_is_set, agent.markers)):
            return agent
        if _is_set(agent.terminal_marker) and not any(map(os.isatty, (0, 1, 2))):
            return agent
    return None


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


def session(name: str) -> str | None:
    """The id of this agent's session, if it gives that to the commands it runs. Its hooks get the same."""
    agent = named(name)
    return (os.environ.get(agent.session_variable) or None) if agent else None


def calling(named: str | None = None) -> str | None:
    """The agent named, else the one in `RETRO_AGENT`, else the one that runs this process."""
    name = named or os.environ.get("RETRO_AGENT")
    if name:
        return spelled(name)
    agent = running()
    return agent.name if agent else None
