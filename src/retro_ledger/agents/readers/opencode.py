"""OpenCode: the one JSON document that `opencode export` writes."""

from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Builder
from retro_ledger.agents.readers.content import text_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Outcome, Run

#: Words in the error of a tool that did not itself fail.
_NOT_FAILURES: dict[str, Outcome] = {
    "The user rejected permission": "refused",
    "The user has specified a rule": "blocked",
    "Tool execution aborted": "cancelled",
}


class _Tokens(msgspec.Struct):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: dict[str, int] = {}


class _Info(msgspec.Struct):
    id: str = ""
    parent: str | None = msgspec.field(default=None, name="parentID")
    directory: str = ""
    role: str = ""
    time: dict[str, float | None] = {}
    model: str = msgspec.field(default="", name="modelID")
    tokens: _Tokens | None = None
    cost: float | None = None
    summary: bool | dict[str, msgspec.Raw] | None = None
    error: dict[str, Any] | None = None


class _Metadata(msgspec.Struct, rename="camel"):
    exit: int | None = None
    truncated: bool | None = None
    session_id: str = ""
    model: Any = None


class _State(msgspec.Struct):
    status: str = ""
    input: Any = None
    output: Any = None
    error: Any = None
    metadata: _Metadata | None = None
    time: dict[str, float | None] = {}


class _Part(msgspec.Struct):
    type: str = ""
    text: str = ""
    synthetic: bool | None = None
    tool: str = ""
    state: _State | None = None


class _Message(msgspec.Struct):
    info: _Info
    parts: list[_Part] = []


class _Export(msgspec.Struct):
    info: _Info
    messages: list[_Message]


def read_document(source: Source) -> Run:
    builder, export = Builder(source, "opencode"), source.document(_Export)
    run = builder.run
    run.id, run.parent, run.project = export.info.id, export.info.parent, export.info.directory
    run.numbered = False
    for number, message in enumerate(export.messages, 1):
        info = message.info
        builder.at(number, info.time.get("created"))
        if used := info.tokens:
            cached = (used.cache.get("read", 0), used.cache.get("write", 0))
            # A cost of 0 is what a subscription reports, so it says nothing.
            builder.request(
                number, info.model, (used.input, used.output + used.reasoning, *cached), info.cost or None
            )
        for part in message.parts:
            if part.type == "compaction":
                builder.mark("compaction")
            elif part.type == "tool" and part.state:
                _tool(builder, part.tool, part.state)
            elif part.type == "text" and not part.synthetic and info.summary is not True:
                (builder.prompt if info.role == "user" else builder.reply)(part.text)
        builder.at(number, info.time.get("completed"))
        if info.error and info.error.get("name") == "MessageAbortedError":
            builder.mark("interrupt")
    return builder.finish()


def _tool(builder: Builder, name: str, state: _State) -> None:
    metadata, number = state.metadata or _Metadata(), builder.line
    builder.at(number, state.time.get("start"))
    call = builder.call("", name, state.input, number)
    text = text_of(state.error or state.output)
    # A shell command that fails is still `completed`.
    outcome: Outcome = "failed" if metadata.exit else "ok" if state.status == "completed" else "pending"
    if state.status == "error":
        outcome = next((kind for words, kind in _NOT_FAILURES.items() if words in text), "failed")
    builder.at(number, state.time.get("end"))
    builder.result("", text.partition("feedback:")[2] if outcome == "refused" else text, outcome)
    call.overflowed = call.kind == "shell" and bool(metadata.truncated)
    if call.handoff:
        call.handoff.child = metadata.session_id
        if isinstance(metadata.model, dict):
            call.handoff.model = str(metadata.model.get("modelID") or "")
