"""OpenCode's sessions in SQLite. Version 2 has tables of its own, and may keep those of version 1."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from retro_ledger.errors import FormatError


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
