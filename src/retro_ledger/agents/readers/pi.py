"""Pi: JSON lines that, from version 2, form a tree with abandoned branches left in."""

from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Builder
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Outcome, Run


class _Usage(msgspec.Struct, rename="camel", gc=False):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: dict[str, float] = {}


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Any = None


class _Message(msgspec.Struct, rename="camel", gc=False):
    role: str = ""
    content: str | list[_Block] | None = None
    model: str = ""
    usage: _Usage | None = None
    stop_reason: str | None = None
    tool_call_id: str = ""
    is_error: bool | None = None


class _Entry(msgspec.Struct, rename="camel", gc=False):
    type: str
    id: str | None = None
    parent_id: str | msgspec.UnsetType | None = msgspec.UNSET
    timestamp: str | float | None = None
    cwd: str = ""
    parent_session: str | None = None
    branched_from: str | None = None
    model: str = ""
    message: _Message | None = None
    usage: _Usage | None = None


def read(source: Source) -> Run:
    """Only the branch that the file ends on is the conversation, but every branch's tokens were spent."""
    builder = Builder(source, "pi")
    run, model = builder.run, ""
    lines: dict[str | None, int] = {}
    parents: dict[int, int] = {}
    last = 0
    for line, entry in source.records(_Entry):
        builder.at(line, entry.timestamp, hash((entry.id, entry.timestamp)))
        # An entry whose parent is missing, as after a bad line, follows the one before it.
        parent = entry.parent_id
        parents[line] = lines.get(parent, last) if isinstance(parent, str) else last
        lines[entry.id] = last = line
        if entry.type == "session":
            run.id, run.project = entry.id or "", entry.cwd
            run.forkable = bool(entry.parent_session or entry.branched_from)
        elif entry.type == "compaction":
            builder.mark("compaction")
        elif entry.message:
            model = entry.message.model or model
            _message(builder, entry.message)
        if used := entry.usage or (entry.message.usage if entry.message else None):
            tokens = (used.input, used.output, used.cache_read, used.cache_write)
            builder.request(line, entry.model or model, tokens, used.cost.get("total"))
    live = set()
    while last:
        live.add(last)
        last = parents[last]
    run.steps = [step for step in run.steps if step.line in live]
    return builder.finish()


def _message(builder: Builder, message: _Message) -> None:
    content = message.content or []
    blocks = [_Block("text", content)] if isinstance(content, str) else content
    text = "\n".join(block.text for block in blocks if block.text)
    if message.role == "user":
        builder.prompt(text)
    elif message.role == "toolResult":
        aborted = text.rstrip().endswith(("Command aborted", "Operation aborted"))
        outcome: Outcome = "ok" if not message.is_error else "cancelled" if aborted else "failed"
        call = builder.result(message.tool_call_id, text, outcome)
        call.overflowed = call.kind == "shell" and "Full output: " in text[-300:]
    elif message.role == "assistant":
        builder.reply(text)
        for block in blocks:
            if block.type == "toolCall":
                builder.call(block.id, block.name, block.arguments, builder.line)
        if message.stop_reason == "aborted":
            builder.mark("interrupt")
