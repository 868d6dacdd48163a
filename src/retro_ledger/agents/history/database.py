"""Sessions that an agent keeps in SQLite, in tables of sessions, messages and parts."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from retro_ledger.agents import catalog
from retro_ledger.errors import FormatError


class Row(NamedTuple):
    """A session, the one that started it, and where it ran."""

    id: str
    parent: str | None
    folder: str
    written: datetime


def databases() -> Iterator[Path]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    for agent in catalog.AGENTS.values():
        if agent.transcripts.database:
            yield from sorted(data.glob(agent.transcripts.database))


def rows(path: Path) -> list[Row]:
    with _opened(path) as database:
        found = database.execute("SELECT id, parent_id, directory, time_updated FROM session")
        return [
            Row(id, parent, folder, datetime.fromtimestamp(milliseconds / 1000, UTC))
            for id, parent, folder, milliseconds in found
        ]


def export(path: Path, row: Row) -> bytes:
    """A session as the agent's own export gives it. Messages and parts are stored as JSON already."""
    parts: dict[str, list[str]] = {}
    with _opened(path) as database:
        query = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"
        for message, part in database.execute(query, (row.id,)):
            parts.setdefault(message, []).append(part)
        query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        messages = [
            f'{{"info": {info}, "parts": [{",".join(parts.get(id, ()))}]}}'
            for id, info in database.execute(query, (row.id,))
        ]
    session = json.dumps({"id": row.id, "parentID": row.parent, "directory": row.folder})
    return f'{{"info": {session}, "messages": [{",".join(messages)}]}}'.encode()


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            yield database
    except sqlite3.Error as error:
        raise FormatError(str(error), path=str(path)) from None
