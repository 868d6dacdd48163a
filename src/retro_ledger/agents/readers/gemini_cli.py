"""Gemini CLI: one JSON document or, in current releases, JSON lines that revise one another."""

import re
from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Builder
from retro_ledger.agents.readers.content import text_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Outcome, Run, Step

_NOT_TYPED = ("/", "?", "<session_context>", "<hook_context>")


class _Tokens(msgspec.Struct):
    input: int = 0
    output: int = 0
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
    result: list[_Part] | None = None


class _Record(msgspec.Struct, rename="camel"):
    """A header, a message or a revision."""

    session_id: str = ""
    project_hash: str = ""
    kind: str = ""
    messages: "list[_Record] | None" = None
    id: str = ""
    type: str = ""
    timestamp: str | float | None = None
    content: Any = None
    display_content: Any = None
    model: str | None = None
    tokens: _Tokens | None = None
    tool_calls: list[_ToolCall] | None = None
    update: "_Record | None" = msgspec.field(default=None, name="$set")
    rewind_to: str | None = msgspec.field(default=None, name="$rewindTo")


def read_document(source: Source) -> Run:
    builder, document = Builder(source, "gemini-cli"), source.document(_Record)
    builder.run.numbered = False
    _header(builder, document)
    for number, message in enumerate(document.messages or (), 1):
        builder.run.steps += _steps(builder, number, message)
    return builder.finish()


def read(source: Source) -> Run:
    """Messages that were rewound leave the conversation, but their tokens were spent."""
    builder = Builder(source, "gemini-cli")
    messages: dict[object, list[Step]] = {}
    for line, record in source.records(_Record):
        if record.rewind_to is not None:
            while record.rewind_to in messages:
                messages.popitem()
        elif record.update and record.update.messages is not None:
            messages = {new.id: _steps(builder, line, new) for new in record.update.messages}
        elif record.type:
            messages[record.id or line] = _steps(builder, line, record)
        elif record.session_id:
            _header(builder, record)
    builder.run.steps = [step for steps in messages.values() for step in steps]
    return builder.finish()


def _header(builder: Builder, header: _Record) -> None:
    builder.run.id, builder.run.project = header.session_id, header.project_hash
    if header.kind == "subagent":
        builder.run.parent = builder.source.path.parent.name


def _steps(builder: Builder, line: int, message: _Record) -> list[Step]:
    """The steps of one message, kept apart from the run because a later line may replace them."""
    before = len(builder.run.steps)
    builder.at(line, message.timestamp)
    text = text_of(message.display_content or message.content)
    if message.type == "user" and not text.startswith(_NOT_TYPED):
        builder.prompt(text)
    elif message.type == "info" and text.startswith("Request cancelled"):
        builder.mark("interrupt")
    elif message.type == "gemini":
        builder.reply(text)
    if used := message.tokens:
        tokens = (used.input - used.cached + used.tool, used.output + used.thoughts, used.cached, 0)
        builder.request(message.id or line, message.model or "", tokens)
    for tool_call in message.tool_calls or ():
        call = builder.call("", tool_call.name, tool_call.args, message.id or line)
        builder.result("", *_result(tool_call, shell=call.kind == "shell"))
    steps = builder.run.steps[before:]
    del builder.run.steps[before:]
    return steps


def _result(call: _ToolCall, *, shell: bool) -> tuple[str, Outcome]:
    responses = [part.function_response.response for part in call.result or () if part.function_response]
    error = text_of([response.get("error") for response in responses])
    text = error or text_of([response.get("output") for response in responses])
    if "User denied execution" in error:
        return "", "refused"
    if "denied by policy" in error:
        return text, "blocked"
    if call.status == "cancelled":
        return text, "cancelled"
    codes = re.findall(r"(?m)^Exit Code: (-?\d{1,9})", text[-1000:]) if shell else []
    if shell:
        text = re.sub(
            r"(?m)^(?:Output: |(?:Command|Directory|Signal|Process Group PGID): .*|.*: \(none\)$)", "", text
        )
    return text, "failed" if error or call.status == "error" or (codes and int(codes[-1])) else "ok"
