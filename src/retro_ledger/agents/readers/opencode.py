"""OpenCode: its SQLite database, and the one JSON document that it exports of a session.

Version 2 has a form and tables of its own, and may keep the tables of version 1.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from retro_ledger.agents.readers.builder import Builder, moment, text_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Ending, Run
from retro_ledger.agents.wiring.payload import at
from retro_ledger.errors import FormatError


class _Cache(msgspec.Struct):
    read: int = 0
    write: int = 0


class _Times(msgspec.Struct):
    created: str | float | None = None
    completed: str | float | None = None
    start: str | float | None = None
    end: str | float | None = None


class _Location(msgspec.Struct):
    directory: str = ""


class _Tokens(msgspec.Struct):
    input: int
    output: int
    reasoning: int = 0
    cache: _Cache = msgspec.field(default_factory=_Cache)


class _Info(msgspec.Struct):
    id: str = ""
    parent: str | None = msgspec.field(default=None, name="parentID")
    directory: str = ""
    location: _Location | None = None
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
    content: Any = None
    error: Any = None
    metadata: _Metadata | None = None
    time: _Times = msgspec.field(default_factory=_Times)


class _Part(msgspec.Struct):
    type: str = ""
    text: str = ""
    synthetic: bool | None = None
    tool: str = ""
    name: str = ""
    state: _State | None = None
    time: _Times | None = None


class _Message(_Info):
    """Version 1 has `info` and `parts`. Version 2 has the same facts at the top, with `text` or `content`."""

    info: _Info | None = None
    parts: list[_Part] = []
    type: str = ""
    text: str = ""
    content: list[_Part] = []
    chosen_model: Any = msgspec.field(default=None, name="model")
    outcome: str = ""


class _Export(msgspec.Struct):
    messages: list[_Message]
    info: _Info = msgspec.field(default_factory=_Info)


def read_document(source: Source) -> Run:
    builder, export = Builder(source, "opencode"), source.document(_Export, lenient=True)
    run = builder.run
    run.id, run.parent, run.project = (
        export.info.id,
        export.info.parent,
        (export.info.location or export.info).directory,
    )
    run.numbered, builder.folder = False, run.project
    # A fork's messages get new ids but keep their times, so the first is older than the session.
    born = moment(export.info.time.created)
    first = next((moment((message.info or message).time.created) for message in export.messages), None)
    run.forkable = "(fork #" in export.info.title or bool(born and first and first < born)
    for number, message in enumerate(export.messages, 1):
        _message(builder, number, message)
    return builder.finish()


def _message(builder: Builder, number: int, message: _Message) -> None:
    info = message.info or message
    builder.at(number, info.time.created, hash(info.time.created) if info.time.created else None)
    if info.tokens:
        used = info.tokens
        tokens = (used.input, used.output + used.reasoning, used.cache.read, used.cache.write)
        model = info.model or str(at(message.chosen_model, "id") or "")
        # A cost of 0 is what a subscription reports, so it says nothing.
        builder.request(number, model, tokens, info.cost or None)
    if message.type == "user":
        builder.prompt(message.text)
    # A message of version 2 that has no content, such as a compaction, stands for one part.
    for part in message.parts or message.content or [_Part(message.type)]:
        if part.type == "compaction":
            builder.mark("compaction")
        elif part.type == "tool" and part.state:
            _tool(builder, part, part.state)
        elif part.type == "text" and not part.synthetic and info.summary is not True:
            (builder.prompt if info.role == "user" else builder.reply)(part.text)
    builder.at(number, info.time.completed, builder.key)
    if at(info.error, "name") == "MessageAbortedError" or message.outcome == "interrupted":
        builder.mark("interrupt")


def _tool(builder: Builder, part: _Part, state: _State) -> None:
    metadata, number, times = state.metadata or _Metadata(), builder.line, part.time or state.time
    builder.at(number, times.start or times.created, builder.key)
    call = builder.call("", part.tool or part.name, state.input, number)
    text = text_of(at(state.error, "message") or state.error or state.output or state.content)
    outcome: Ending = "ok" if state.status == "completed" else "pending"
    # A shell command that fails is still `completed`.
    if metadata.exit:
        outcome = "failed"
    if state.status == "error":
        outcome = builder.ending_of(f"<{at(state.error, 'type')}> {text}")
    builder.at(number, times.end or times.completed, builder.key)
    builder.result("", text.partition("feedback:")[2] if outcome == "refused" else text, outcome)
    call.overflowed = call.kind == "shell" and bool(metadata.truncated)
    if call.handoff:
        call.handoff.child = metadata.session_id
        call.handoff.model = str(at(metadata.model, "modelID") or call.handoff.model)


class Row(NamedTuple):
    """A session, the one that started it, and where it ran."""

    id: str
    parent: str | None
    folder: str
    created: int | None
    written: datetime
    table: str


def rows(path: Path) -> list[Row]:
    """A session that has been carried over to version 2 comes once, from its newer table."""
    found = {}
    with _opened(path) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        # With neither table, the query fails and says so.
        for table in sorted(tables & {"session", "session_v2"}) or ["session"]:
            for row in map(dict, database.execute(f"SELECT * FROM {table}")):
                written = datetime.fromtimestamp(row["time_updated"] / 1000, UTC)
                found[row["id"]] = Row(
                    row["id"], row["parent_id"], row["directory"], row.get("time_created"), written, table
                )
    return list(found.values())


def export(path: Path, row: Row) -> bytes:
    """A session as the agent's own export gives it. Its messages are stored as JSON already."""
    with _opened(path) as database:
        if row.table == "session":
            messages = _messages_with_parts(database, row.id)
        else:
            query = (
                "SELECT json_set(data, '$.type', type) FROM session_message WHERE session_id = ? ORDER BY seq"
            )
            messages = [message for (message,) in database.execute(query, (row.id,))]
    info = {"id": row.id, "parentID": row.parent, "directory": row.folder, "time": {"created": row.created}}
    return f'{{"info": {json.dumps(info)}, "messages": [{",".join(messages)}]}}'.encode()


def _messages_with_parts(database: sqlite3.Connection, session: str) -> list[str]:
    query = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"
    parts: dict[str, list[str]] = {}
    for message, part in database.execute(query, (session,)):
        parts.setdefault(message, []).append(part)
    query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    return [
        f'{{"info": {info}, "parts": [{",".join(parts.get(id, ()))}]}}'
        for id, info in database.execute(query, (session,))
    ]


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            yield database
    except KeyError as error:
        raise FormatError(f"no such column: {error}", path=str(path)) from None
    except sqlite3.Error as error:
        raise FormatError(str(error), path=str(path)) from None
