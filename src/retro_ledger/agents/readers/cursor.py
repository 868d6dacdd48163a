"""Cursor: JSON lines of messages, with no tool results, token counts or ids."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Block, Builder, between, blocks_of, words_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Run

#: Such as `<timestamp>Tuesday, Sep 1, 2026, 9:05 AM (UTC+5:30)</timestamp>`.
_TIMESTAMP = re.compile(r"<timestamp>\w+, ([\w ,:]{1,40}) \(UTC(?:([-+])(\d\d?)(?::(\d\d))?)?\)")


class _Message(msgspec.Struct, gc=False):
    content: str | list[Block] = ""


class _Record(msgspec.Struct, gc=False):
    role: str = ""
    message: _Message | None = None
    type: str = ""
    status: str = ""
    error: Any = None


def read(source: Source) -> Run:
    """Every call stays pending, since nothing says how it ended."""
    builder, path = Builder(source, "cursor"), source.path
    # Only Cursor's own file is named for its session. A copy in git is not.
    if source.data is None:
        builder.run.id = path.stem
    if path.parent.name == "subagents":
        builder.run.parent = path.parent.parent.name
    for line, record in source.records(_Record):
        builder.at(line, None)
        if record.message:
            _message(builder, record.role, record.message.content)
        elif record.status == "aborted" or str(record.error).startswith("User aborted"):
            builder.mark("interrupt")
    return builder.finish()


def child_files(path: Path, run: Run) -> list[Path]:
    folder = path.parent if path.parent.name == path.stem else path.with_suffix("")
    return sorted((folder / "subagents").glob("*.jsonl"))


def _message(builder: Builder, role: str, content: str | list[Block]) -> None:
    blocks = blocks_of(content)
    text = words_of(blocks)
    if role == "user":
        builder.at(builder.line, _time(text))
        # What opens with a tag is context that Cursor added, but for the query in it.
        tagged = text.lstrip().startswith("<") or "<user_query>" in text
        builder.prompt(between(text, "<user_query>", "</user_query>") if tagged else text)
    elif role == "assistant":
        builder.reply(text)
        for block in blocks:
            if block.type == "tool_use":
                builder.call("", block.name, block.input, builder.line)


def _time(text: str) -> str | None:
    found = _TIMESTAMP.search(text)
    if not found:
        return None
    offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
    with suppress(ValueError):
        zone = timezone(-offset if found[2] == "-" else offset)
        return datetime.strptime(found[1], "%b %d, %Y, %I:%M %p").replace(tzinfo=zone).isoformat()
    return None
