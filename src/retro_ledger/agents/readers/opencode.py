"""OpenCode: the one JSON document that `opencode export` writes."""

from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Builder, moment, text_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Ending, Run

#: Words in the error of a tool that did not itself fail.
_NOT_FAILURES: dict[str, Ending] = {
    "The user rejected permission": "refused",
    "The user has specified a rule": "blocked",
    "Tool execution aborted": "cancelled",
}


class _Cache(msgspec.Struct):
    read: int = 0
    write: int = 0


class _Times(msgspec.Struct):
    created: str | float | None = None
    completed: str | float | None = None
    start: str | float | None = None
    end: str | float | None = None


class _Tokens(msgspec.Struct):
    input: int
    output: int
    reasoning: int = 0
    cache: _Cache = msgspec.field(default_factory=_Cache)


class _Info(msgspec.Struct):
    id: str = ""
    parent: str | None = msgspec.field(default=None, name="parentID")
    directory: str = ""
    title: str = ""
    role: str = ""
    time: _Times = msgspec.field(default_factory=_Times)
    model: str = msgspec.field(default="", name="modelID")
    tokens: _Tokens | None = None
    cost: float | None = None
    summary: Any = None
    error: Any = None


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
    time: _Times = msgspec.field(default_factory=_Times)


class _Part(msgspec.Struct):
    type: str = ""
    text: str = ""
    synthetic: bool | None = None
    tool: str = ""
    state: _State | None = None


class _Message(msgspec.Struct):
    info: _Info = msgspec.field(default_factory=_Info)
    parts: list[_Part] = []


class _Export(msgspec.Struct):
    messages: list[_Message]
    info: _Info = msgspec.field(default_factory=_Info)


def read_document(source: Source) -> Run:
    builder, export = Builder(source, "opencode"), source.document(_Export, lenient=True)
    run = builder.run
    run.id, run.parent, run.project = export.info.id, export.info.parent, export.info.directory
    run.numbered, builder.folder = False, run.project
    # A fork's messages get new ids but keep their times, so the first is older than the session.
    born = moment(export.info.time.created)
    first = moment(export.messages[0].info.time.created) if export.messages else None
    run.forkable = "(fork #" in export.info.title or bool(born and first and first < born)
    for number, message in enumerate(export.messages, 1):
        info = message.info
        builder.at(number, info.time.created, hash(info.time.created) if info.time.created else None)
        if info.tokens:
            used = info.tokens
            tokens = (used.input, used.output + used.reasoning, used.cache.read, used.cache.write)
            # A cost of 0 is what a subscription reports, so it says nothing.
            builder.request(number, info.model, tokens, info.cost or None)
        for part in message.parts:
            if part.type == "compaction":
                builder.mark("compaction")
            elif part.type == "tool" and part.state:
                _tool(builder, part.tool, part.state)
            elif part.type == "text" and not part.synthetic and info.summary is not True:
                if info.role == "user":
                    builder.prompt(part.text)
                else:
                    builder.reply(part.text)
        builder.at(number, info.time.completed, builder.key)
        if isinstance(info.error, dict) and info.error.get("name") == "MessageAbortedError":
            builder.mark("interrupt")
    return builder.finish()


def _tool(builder: Builder, name: str, state: _State) -> None:
    metadata, number = state.metadata or _Metadata(), builder.line
    builder.at(number, state.time.start, builder.key)
    call = builder.call("", name, state.input, number)
    text = text_of(state.error or state.output)
    outcome: Ending = "ok" if state.status == "completed" else "pending"
    # A shell command that fails is still `completed`.
    if metadata.exit:
        outcome = "failed"
    if state.status == "error":
        outcome = next((kind for words, kind in _NOT_FAILURES.items() if words in text), "failed")
    builder.at(number, state.time.end, builder.key)
    builder.result("", text.partition("feedback:")[2] if outcome == "refused" else text, outcome)
    call.overflowed = call.kind == "shell" and bool(metadata.truncated)
    if call.handoff:
        call.handoff.child = metadata.session_id
        if isinstance(metadata.model, dict):
            call.handoff.model = str(metadata.model.get("modelID") or "")
