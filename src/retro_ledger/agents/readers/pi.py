"""Pi: JSON lines that, from version 2, form a tree with abandoned branches left in."""

import re
from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Block, Builder, blocks_of, text_of, words_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Run


class _Cost(msgspec.Struct, gc=False):
    total: float | None = None


class _Usage(msgspec.Struct, rename="camel", gc=False):
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    hour_writes: int = msgspec.field(default=0, name="cacheWrite1h")
    cost: _Cost | float | None = None


class _Message(msgspec.Struct, rename="camel", gc=False):
    role: str = ""
    content: str | list[Block] | None = None
    model: str = ""
    usage: _Usage | None = None
    stop_reason: str | None = None
    tool_call_id: str = ""
    is_error: bool | None = None


class _Entry(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    parent_id: str | None = None
    timestamp: str | float | None = None
    cwd: str = ""
    parent_session: str | None = None
    branched_from: str | None = None
    model: str = ""
    message: _Message | None = None
    content: Any = None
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
            builder.folder = entry.cwd
            run.forkable = bool(entry.parent_session or entry.branched_from)
        elif entry.type == "compaction":
            builder.mark("compaction")
        elif entry.type == "custom_message":
            builder.take_hint(text_of(entry.content))
        elif entry.message:
            model = entry.message.model or model
            _message(builder, entry.message)
        used = entry.message.usage if entry.message else None
        _spent(builder, entry.model or model, entry.usage or used)
    live = set()
    while last:
        live.add(last)
        last = parents[last]
    run.steps = [step for step in run.steps if step.line in live]
    return builder.finish()


def _spent(builder: Builder, model: str, used: _Usage | None) -> None:
    if used:
        tokens = (used.input, used.output, used.cache_read, used.cache_write)
        cost = used.cost.total if isinstance(used.cost, _Cost) else used.cost
        # Pi writes a cost of 0 for a model whose prices it does not know.
        builder.request(builder.line, model, tokens, cost or None).hour_writes = used.hour_writes


def _message(builder: Builder, message: _Message) -> None:
    blocks = blocks_of(message.content)
    text = words_of(blocks)
    if message.role == "user":
        _typed(builder, text)
    elif message.role == "toolResult":
        _result(builder, message, text)
    elif message.role == "assistant":
        builder.reply(text)
        for block in blocks:
            if block.type == "toolCall":
                builder.call(block.id, block.name, block.arguments, builder.line)
        if message.stop_reason == "aborted":
            builder.mark("interrupt")


def _typed(builder: Builder, text: str) -> None:
    """Pi replaces `/skill:NAME` with the skill's text, and keeps what was typed after it."""
    skill = re.match(r'<skill name="([^"]{1,100})"', text)
    builder.prompt(text.rpartition("</skill>")[2] if skill else text)
    if skill:
        builder.mark("command", skill[1])
        builder.mark("skill")


def _result(builder: Builder, message: _Message, text: str) -> None:
    call = builder.answered(message.tool_call_id)
    if call.kind == "shell":
        text = builder.take_hint(text, call)
        call.overflowed = "Full output: " in text[-300:]
    builder.settle(call, text, builder.ending_of(text) if message.is_error else "ok")
