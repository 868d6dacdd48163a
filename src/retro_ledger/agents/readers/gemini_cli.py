"""Gemini CLI: one JSON document or, in current releases, JSON lines that revise one another."""

import re
from pathlib import Path
from typing import Any

import msgspec

from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.readers.builder import Builder, text_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Call, Ending, Run, Step
from retro_ledger.text import digest

#: What a hook adds to a prompt or a result. Its angle brackets are escaped.
_HOOK_CONTEXT = re.compile(r"(?s)<hook_context>([^<]*)</hook_context>")
_COMMAND = re.compile(r"/([\w:-]+)(?:\s+|$)")
_EXIT_CODE = re.compile(AGENTS["gemini-cli"].payloads.exit_line)
_SHELL_FRAME = re.compile(AGENTS["gemini-cli"].payloads.framing)
_UNFINISHED = ("validating", "scheduled", "awaiting_approval", "executing")


class _Tokens(msgspec.Struct):
    input: int
    output: int
    cached: int = 0
    thoughts: int = 0
    tool: int = 0


class _Response(msgspec.Struct):
    response: dict[str, Any] = {}


class _Part(msgspec.Struct, rename="camel"):
    function_response: _Response | None = None


class _ToolCall(msgspec.Struct):
    name: str = ""
    args: Any = None
    status: str = ""
    timestamp: str | float | None = None
    result: list[_Part] | None = None


class _Message(msgspec.Struct, rename="camel"):
    id: str = ""
    type: str = ""
    timestamp: str | float | None = None
    content: Any = None
    display_content: Any = None
    model: str | None = None
    tokens: _Tokens | None = None
    tool_calls: list[_ToolCall] | None = None


class _Update(msgspec.Struct):
    messages: list[_Message] | None = None


class _Record(_Message, rename="camel"):
    """A header, a message or a revision."""

    session_id: str = ""
    project_hash: str = ""
    kind: str = ""
    messages: list[_Message] | None = None
    update: _Update | None = msgspec.field(default=None, name="$set")
    rewind_to: str | None = msgspec.field(default=None, name="$rewindTo")


def read_document(source: Source) -> Run:
    reader, document = _Reader(source), source.document(_Record, lenient=True)
    reader.run.numbered = False
    reader.header(document)
    for number, message in enumerate(document.messages or (), 1):
        reader.run.steps += reader.steps(number, message)
    return reader.finish()


def read(source: Source) -> Run:
    """Messages that were rewound leave the conversation, but their tokens were spent.

    A `$patch` is passed over: it trims what the model is sent, and what it removes did happen.
    """
    reader = _Reader(source)
    messages: dict[object, list[Step]] = {}
    for line, record in source.records(_Record):
        if record.rewind_to is not None:
            while record.rewind_to in messages:
                messages.popitem()
        elif record.update and record.update.messages is not None:
            messages = {new.id: reader.steps(line, new) for new in record.update.messages}
        elif record.type:
            messages[record.id or line] = reader.steps(line, record)
        elif record.session_id:
            reader.header(record)
    reader.run.steps = [step for steps in messages.values() for step in steps]
    return reader.finish()


def child_files(path: Path, run: Run) -> list[Path]:
    """Sub-agents' files are in a folder named for the session, whose id must not lead elsewhere."""
    return sorted((path.parent / run.id).glob("*.json*")) if re.fullmatch(r"[\w-]{1,100}", run.id) else []


class _Reader(Builder):
    def __init__(self, source: Source) -> None:
        super().__init__(source, "gemini-cli")
        self.run.forkable = True
        self._project_hash = ""

    def header(self, header: _Record) -> None:
        self.run.id, self.run.project = header.session_id, self.folder or header.project_hash
        self._project_hash = header.project_hash
        if header.kind == "subagent":
            self.run.parent = self.source.path.parent.name

    def steps(self, line: int, message: _Message) -> list[Step]:
        """The steps of one message, kept apart from the run because a later line may replace them."""
        before = len(self.run.steps)
        copyable = message.id and message.timestamp
        key = hash((message.id, message.timestamp, self._project_hash)) if copyable else None
        self.at(line, message.timestamp, key)
        text = text_of(message.content)
        if message.type == "user":
            self._typed(text, text_of(message.display_content))
        elif message.type == "info" and text.startswith("Request cancelled"):
            self.mark("interrupt")
        elif message.type == "gemini":
            self.reply(text)
        used = message.tokens
        if used:
            tokens = (used.input - used.cached + used.tool, used.output + used.thoughts, used.cached, 0)
            self.request(message.id or line, message.model or "", tokens)
        calls = message.tool_calls or []
        for each in calls:
            self.call("", each.name, each.args, message.id or line)
        for each in calls:
            # A call's own time is that of its result.
            self.at(line, each.timestamp or message.timestamp, key)
            self._settle(self.answered(""), each)
        steps = self.run.steps[before:]
        del self.run.steps[before:]
        return steps

    def _typed(self, sent: str, shown: str) -> None:
        """`sent` is what the model got. Where a command or an @file changed it, `shown` is what was typed."""
        sent = _HOOK_CONTEXT.sub("", sent).strip()
        text = _HOOK_CONTEXT.sub("", shown).strip() or sent
        command = _COMMAND.match(text)
        if text.startswith("<session_context>"):
            self._find_folder(text)
        elif text.startswith("<state_snapshot>"):
            self.mark("compaction")
        elif command and text != sent:
            self.prompt(text[command.end() :])
            self.mark("command", command[1])
            self.mark("skill")
        elif command:
            self.instructed = True
        elif not text.startswith(("?", "<hook_context>")):
            self.prompt(text)

    def _find_folder(self, context: str) -> None:
        """The header has only a hash of the project's folder. The opening context names it."""
        for folder in re.findall(r"(?m)^ *- (.+)$", context[:5000]):
            if digest(folder) == self._project_hash:
                self.run.project = self.folder = folder

    def _settle(self, call: Call, stored: _ToolCall) -> None:
        if stored.status in _UNFINISHED:
            return
        responses = [it.function_response.response for it in stored.result or () if it.function_response]
        error = text_of([response.get("error") for response in responses])
        text = error or text_of([response.get("output") for response in responses])
        outcome: Ending = "failed" if error or stored.status == "error" else "ok"
        if call.kind == "shell":
            for context in _HOOK_CONTEXT.findall(text):
                self.take_hint(context.replace("&lt;", "<").replace("&gt;", ">"), call)
            text = _HOOK_CONTEXT.sub("", text)
            codes = _EXIT_CODE.findall(text[-1000:])
            outcome = "failed" if codes and int(codes[-1]) else outcome
            text = _SHELL_FRAME.sub("", text)
        if self.ending_of(error) != "failed":
            outcome = self.ending_of(error)
        elif stored.status == "cancelled":
            outcome = "cancelled"
        self.settle(call, "" if outcome == "refused" else text, outcome)
