"""Codex's tool calls. One may end in its output, in a later poll, or in an event of its own.

In code mode the model calls one tool, `exec`, with JavaScript that calls the others. Newer versions record
each command that such a script ran as a `CommandExecution` item, and those are then the calls.
"""

import shlex
from typing import Any
from urllib.parse import unquote

import msgspec

from retro_ledger.agents.readers.builder import Builder
from retro_ledger.agents.readers.codex import outputs
from retro_ledger.agents.readers.codex.outputs import Output, as_object
from retro_ledger.agents.readers.content import text_of
from retro_ledger.agents.run import Call, Ending
from retro_ledger.failures.excerpts import clip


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
        script = outputs.script(source)
        if script.polls in self._running:
            self._polls[id] = self._running[script.polls]
            return
        if "*** Begin Patch" in source:
            self._builder.call(id, "apply_patch", {"input": source})
        elif script.commands:
            arguments = {"cmd": "\n".join(script.commands), "workdir": script.folder}
            self._last_script = self._builder.call(id, "exec", arguments)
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
        call.text = clip(_command(item.command), 1500)
        call.folder = unquote(item.cwd.removeprefix("file://")) or call.folder
        return call

    def end(self, id: str, stored: object) -> None:
        output = outputs.output(stored, self._exit_codes.pop(id, None))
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

    def _settle(self, call: Call, output: Output) -> None:
        if output.running:
            self._running[output.running] = call
        call.overflowed |= output.text.startswith(("Total output lines:", "Warning: truncated output"))
        if id(call) not in self._itemised:
            self._builder.settle(call, output.text, output.outcome)

    def children_ended(self, statuses: dict[str, Any]) -> None:
        for child, status in statuses.items():
            if isinstance(status, dict) and child in self._children:
                said = text_of(status.get("completed") or status.get("errored"))
                outcome: Ending = "ok" if "completed" in status else "failed"
                self._builder.settle(self._children.pop(child), said, outcome)


def _command(words: list[str] | str) -> str:
    """What the model asked for, without the shell that Codex put around it."""
    if isinstance(words, str):
        return words
    if len(words) > 2 and words[-2].lower() in ("-c", "-lc", "-command", "/c"):
        return words[-1]
    return shlex.join(words)
