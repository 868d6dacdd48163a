"""Factory Droid: a header, then JSON lines of messages with blocks like Claude Code's."""

import re

import msgspec

from retro_ledger.agents.readers.builder import Block, Builder, blocks_of, text_of, words_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Run

_FRAME = re.compile(r"\AError: Command failed \(exit code: -?\d+\)|\[Process exited with code -?\d+\]\s*\Z")


class _Message(msgspec.Struct, gc=False):
    role: str = ""
    content: str | list[Block] | None = None


class _Record(msgspec.Struct, gc=False):
    type: str = ""
    id: str = ""
    timestamp: str | float | None = None
    cwd: str = ""
    message: _Message | None = None


def read(source: Source) -> Run:
    builder = Builder(source, "factory-droid")
    for line, record in source.records(_Record):
        builder.at(line, record.timestamp, hash((record.id, record.timestamp)))
        if record.type == "session_start":
            builder.run.id, builder.run.project, builder.folder = record.id, record.cwd, record.cwd
        elif record.type == "compaction_state":
            builder.mark("compaction")
        elif record.message:
            blocks = blocks_of(record.message.content)
            (builder.prompt if record.message.role == "user" else builder.reply)(words_of(blocks))
            for block in blocks:
                _tool(builder, block)
    return builder.finish()


def _tool(builder: Builder, block: Block) -> None:
    if block.type == "tool_use":
        # In OpenCode, a tool of this name is no shell.
        builder.call(block.id, "shell" if block.name == "Execute" else block.name, block.input, builder.line)
    elif block.type == "tool_result":
        text = text_of(block.content)
        # A command that fails may have no error flag.
        outcome = builder.ending_of(text) if block.is_error or text.startswith("Error: ") else "ok"
        builder.result(block.tool_use_id, _FRAME.sub("", text).strip(), outcome)
