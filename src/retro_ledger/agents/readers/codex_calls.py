"""Codex's tool calls. One may end in its output, in a later poll, or in an event of its own.

In code mode the model calls one tool, `exec`, with JavaScript that calls the others. Newer versions record
each command that such a script ran as a `CommandExecution` item, and those are then the calls.
"""

import re
import shlex
from typing import Any
from urllib.parse import unquote

import msgspec

from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.readers.builder import Builder, text_of
from retro_ledger.agents.run import Call, Ending
from retro_ledger.failures.lines import clip
from retro_ledger.text import from_json

_EXIT_CODE = re.compile(AGENTS["codex"].payloads.exit_line)
_RUNNING = re.compile(r"(?:Process|Script) running with (session|cell) ID (\w+)")
_NOT_RUN = re.compile(r"\w+ failed for|exec command rejected|patch rejected")
_FAILED = (
    *("apply_patch verification", "Script failed", "collab spawn failed"),
    *("failed to ", "execution error"),
)
_JSON_EXIT_CODE = re.compile(r'"exit_code": ?(-?\d{1,9})')
_SESSION_ID = re.compile(r"""(?:session_id|SESSION_ID)["']?[:=] ?(\d+)""")
#: How far from either end of what a script printed that id may be.
_ID_REACH = 200
#: A command's result as JSON, printed apart from its output.
_BARE_RESULT = re.compile(r'\{"chunk_id":"\w*"(?:,"\w+":[-+\d.e]+)*\}\n?')
#: A JavaScript string, in any of its three quotes.
_STRING = r"""("(?>(?:[^"\\]++|\\.)*)"|'(?>(?:[^'\\]++|\\.)*)'|`(?>(?:[^`\\]++|\\.)*)`)"""
_COMMAND = re.compile(rf"""(?:cmd|command)["']?: ?{_STRING}""", re.DOTALL)
_WORKDIR = re.compile(rf"""workdir["']?: ?{_STRING}""", re.DOTALL)
_TOOL = re.compile(r"tools\.(\w+)\(")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_SCRIPT_CHARACTERS = 20_000


class _Script(msgspec.Struct):
    """A call in code mode: the tools that its JavaScript names, and the commands that it spells out."""

    tools: set[str]
    commands: list[str]
    folder: str
    #: The process whose output it fetches, if that is all it does.
    polls: str


class _Output(msgspec.Struct):
    """`running` names a process or script that a later call may poll, such as `session 7` or `cell 3`."""

    text: str
    outcome: Ending
    running: str = ""


def as_object(value: object) -> dict[str, Any]:
    """An object, whether it is stored as one or as JSON text. Empty for anything else."""
    if isinstance(value, str) and value.startswith("{"):
        return from_json(value, dict[str, Any]) or {}
    return value if isinstance(value, dict) else {}


def _script(source: str) -> _Script:
    source = source[:_SCRIPT_CHARACTERS]
    tools = set(_TOOL.findall(source))
    folder = _WORKDIR.search(source)
    session = _SESSION_ID.search(source) if tools == {"write_stdin"} else None
    return _Script(
        tools,
        commands=[_unquoted(string) for string in _COMMAND.findall(source)],
        folder=_unquoted(folder[1]) if folder else "",
        polls=f"session {session[1]}" if session else "",
    )


def _output(stored: object, exit_code: int | None = None) -> _Output:
    """A tool's own text and how it ended. `exit_code` is what an event said, which wins over the text."""
    whole = text_of(stored)
    header, separator, text = whole.partition("\nOutput:\n")
    if not separator:
        fields = as_object(whole) or as_object(stored)
        header, text = whole[:500], text_of(fields.get("output")) or whole
        code = as_object(fields.get("metadata")).get("exit_code", fields.get("exit_code"))
        exit_code = code if exit_code is None else exit_code
    if _NOT_RUN.match(whole):
        return _not_run(whole, text)
    if whole.startswith(("aborted", "Script terminated")):
        return _Output(text, "cancelled")
    running = _RUNNING.search(header)
    if running:
        return _Output(text, "pending", f"{running[1]} {running[2]}")
    if whole.startswith("Script completed"):
        return _printed(text)
    found = _EXIT_CODE.search(header)
    if found and exit_code is None:
        exit_code = int(found[1])
    return _Output(text, "failed" if exit_code or whole.startswith(_FAILED) else "ok")


def _not_run(whole: str, text: str) -> _Output:
    if "rejected by user" in whole:
        return _Output("", "refused")
    if "rejected" in whole.lower():
        return _Output(text.rpartition("rejected: ")[2].rstrip('\\")} '), "blocked")
    return _Output(text, "failed")


def _printed(text: str) -> _Output:
    """A script prints what it likes: often a command's whole result as JSON, and often only its output."""
    result = as_object(text.strip())
    if "output" in result and result.keys() & {"exit_code", "session_id"}:
        text, exit_code = text_of(result["output"]), result.get("exit_code")
        if exit_code is None:
            return _Output(text, "pending", f"session {result.get('session_id')}")
        return _Output(text, "failed" if exit_code else "ok")
    # A script that prints the output alone adds the id of a process that goes on, in a way of its own.
    session = _SESSION_ID.search(f"{text[:_ID_REACH]}\n{text[-_ID_REACH:]}")
    codes = _JSON_EXIT_CODE.findall(text)
    if codes or '"output":"' in text:
        text = _BARE_RESULT.sub("", text).replace("\\n", "\n")
    outcome: Ending = "failed" if any(map(int, codes)) else "ok"
    return _Output(text, outcome, f"session {session[1]}" if session else "")


def _unquoted(string: str) -> str:
    """The value of a JavaScript string. Most are JSON too."""
    value = from_json(string, str)
    return value or re.sub(r"(?s)\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), string[1:-1])


class Item(msgspec.Struct, gc=False):
    type: str = ""
    id: str = ""
    content: Any = None
    command: list[str] | str = ""
    cwd: str = ""
    source: Any = None
    status: Any = None
    aggregated_output: str | None = None
    exit_code: int | None = None


class Calls:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        #: By id: every call, and for a poll the call that it asks after.
        self._calls: dict[str, Call] = {}
        self._polls: dict[str, Call | None] = {}
        self._exit_codes: dict[str, int] = {}
        #: By the process or script that is still running, and by the id of a sub-agent.
        self._running: dict[str, Call] = {}
        self._children: dict[str, Call] = {}
        #: Calls that no item has ended yet, by each command that they spell out.
        self._by_command: dict[str, Call] = {}
        self._last_script: Call | None = None
        #: The `id()` of each call that an item has ended. Later text about it says nothing new.
        self._itemised: set[int] = set()

    def start(self, id: str, name: str, arguments: object, raw_input: object) -> None:
        named = as_object(arguments) or {"input": raw_input}
        if name == "exec" and isinstance(raw_input, str):
            self._start_script(id, raw_input)
        elif name == "wait" and "cell_id" in named:
            self._polls[id] = self._running.get(f"cell {named['cell_id']}")
        elif name in ("write_stdin", "wait_agent", "close_agent"):
            self._polls[id] = self._running.get(f"session {named.get('session_id')}")
        else:
            call = self._calls[id] = self._builder.call(id, name, named)
            if call.kind == "shell":
                self._by_command[call.text] = call

    def _start_script(self, id: str, source: str) -> None:
        script = _script(source)
        if script.polls in self._running:
            self._polls[id] = self._running[script.polls]
            return
        if "*** Begin Patch" in source:
            self._builder.call(id, "apply_patch", {"input": source})
        elif script.commands:
            arguments = {"cmd": "\n".join(script.commands), "workdir": script.folder}
            self._last_script = self._builder.call(id, "exec", arguments)
            self._last_script.escalated = "require_escalated" in source
            self._by_command.update(dict.fromkeys(script.commands, self._last_script))
        else:
            servers = [tool for tool in script.tools if tool.startswith("mcp__")]
            self._builder.call(id, min(servers, default="script"), None)

    def exited(self, id: str, exit_code: int | None) -> None:
        """An older version's event, which comes just before the call's output."""
        if exit_code is not None and self._builder.waiting(id):
            self._exit_codes[id] = exit_code

    def executed(self, item: Item) -> None:
        """A command has ended. One that the person ran is not the agent's."""
        if item.source == "user_shell":
            return
        outcome: Ending = "failed" if item.exit_code or item.status == "failed" else "ok"
        if item.status == "declined":
            outcome = "refused"
        named = self._by_command.pop(_command(item.command), None)
        call = self._calls.get(item.id) or self._call_for(item, named)
        if self._builder.waiting(item.id):
            # Its output comes next. A hint comes before that, and looks for a failed call.
            self.exited(item.id, item.exit_code)
            call.outcome, call.result_line = outcome, self._builder.line
            return
        call.output, call.size = "", 0
        self._builder.settle(call, "" if outcome == "refused" else item.aggregated_output or "", outcome)
        self._itemised.add(id(call))

    def _call_for(self, item: Item, call: Call | None) -> Call:
        """For an item with an id of its own. A script's first command takes its call, others a new one."""
        if not call and self._last_script and self._last_script.outcome == "pending":
            call = self._last_script
        if not call or id(call) in self._itemised:
            self._builder.call(item.id, "exec", None)
            call = self._builder.answered(item.id)
            call.escalated = bool(self._last_script and self._last_script.escalated)
        call.text = clip(_command(item.command), 1500)
        call.folder = unquote(item.cwd.removeprefix("file://")) or call.folder
        return call

    def end(self, id: str, stored: object) -> None:
        output = _output(stored, self._exit_codes.pop(id, None))
        call = self._polls.pop(id) if id in self._polls else self._builder.answered(id)
        if not call:
            self.children_ended(as_object(as_object(output.text).get("status")))
            return
        self._settle(call, output)
        child = as_object(output.text).get("agent_id") if call.handoff else None
        if call.handoff and child:
            call.handoff.child, call.ended = str(child), None
            call.outcome, call.output = "pending", ""
            self._children[str(child)] = call

    def _settle(self, call: Call, output: _Output) -> None:
        if output.running:
            self._running[output.running] = call
        call.overflowed |= output.text.startswith(("Total output lines:", "Warning: truncated output"))
        if id(call) not in self._itemised:
            self._builder.settle(call, output.text, output.outcome)

    def children_ended(self, statuses: dict[str, Any]) -> None:
        for child, status in statuses.items():
            if isinstance(status, dict) and child in self._children:
                report = text_of(status.get("completed") or status.get("errored"))
                outcome: Ending = "ok" if "completed" in status else "failed"
                self._builder.settle(self._children.pop(child), report, outcome)


def _command(words: list[str] | str) -> str:
    """What the model asked for, without the shell that Codex put around it."""
    if isinstance(words, str):
        return words
    if len(words) > 2 and words[-2].lower() in ("-c", "-lc", "-command", "/c"):
        return words[-1]
    return shlex.join(words)
