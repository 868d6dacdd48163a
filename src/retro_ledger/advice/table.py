"""The table of a ledger's problems: an ignored SQLite file that holds the matcher's index.

The failure hook reads it after every failed call, so this module imports little, and a look-up reads a
few rows whatever the size of the ledger. The file is only ever replaced whole.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from math import log
from pathlib import Path
from typing import Any, NamedTuple

from retro_ledger.matching.matcher import Ground, Match, Matcher, Signature, indexed
from retro_ledger.store import layout

FOLDER = f"{layout.BUFFERS}/recall"
PATH = f"{FOLDER}/table.sqlite"
#: What reading a damaged table may raise.
DAMAGE = (sqlite3.Error, ValueError, TypeError, LookupError)
#: The folders of saved entries, and of the titles and remedies that people gave.
SAVED = (f"{layout.HARNESS}/problems", layout.MINIH_LOGS, *layout.RETRO_FOLDERS)
#: How many of their files and folders a hook checks for changes.
WATCHED = 250
_LISTED = 50

#: For a hint, the share of an error's line, or of a question, that a description must hold.
_DESCRIBES_ERROR = 0.75
_ANSWERS = 0.6
#: The similarity at which a note rewords a description, and how many telling terms that takes.
#: Of fewer, the one that differs may be the very subject.
_REWORDED = 0.45
_REWORDED_TERMS = 6
#: A question of stock words alone has an answer if no more problems than this have them all.
_FEW = 2
#: Of problems that answer about as well, the commoner is the likelier.
_PRIOR = 0.15


class Summary(NamedTuple):
    """A problem as hints need it. `retros` is 0 while it is only on this machine."""

    id: str
    title: str
    remedy: str | None
    times: int
    retros: int
    sessions: int
    unresolved: bool

    @property
    def recurs_or_saved(self) -> bool:
        return self.retros > 0 or self.sessions > 1


class Sources(NamedTuple):
    """What a table was made from, and under which settings.

    `saved` and `unreviewed` give the stamps of a bounded number of paths. `fingerprint` covers every path.
    """

    saved: dict[str, str]
    unreviewed: dict[str, str]
    fingerprint: str
    ref: str | None = None
    hints: bool = True


class Table:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._matcher = Matcher(self._value)
        self.sources = Sources(*self._value("sources"))

    def __del__(self) -> None:
        self._database.close()

    def _problem(self, rank: int) -> Summary:
        return Summary(*self._value(f"problem {rank}"))

    def unresolved(self) -> list[Summary]:
        """The costliest unresolved problems. What one session saw and nobody has saved is not among them."""
        return [self._problem(rank) for rank in self._value("unresolved")]

    def for_failure(self, command: str, output: str, *, failed: bool | None = True) -> list[Summary]:
        """The problems that a failure is, best first."""
        matches = self._matcher.failure(command, output, failed=failed)
        problems = self._problems(match for match in matches if match.coverage >= _DESCRIBES_ERROR)
        return [problem for problem in problems if not _is_applied(problem.remedy or "", command)]

    def for_command(self, command: str) -> list[Summary]:
        return self._problems(self._matcher.command(command))

    def for_text(self, text: str) -> list[Summary]:
        """The problems that a question asks about, or that a note tells of, best first."""
        from retro_ledger.matching.likeness import subjects

        matches, telling = self._matcher.text(text), subjects(text)
        if not telling:
            problems = self._problems(sorted(matches))
            return problems if text.rstrip().endswith("?") and len(problems) <= _FEW else []

        def is_close(match: Match) -> bool:
            is_reworded = match.similarity >= _REWORDED and len(telling) >= _REWORDED_TERMS
            return match.coverage >= _ANSWERS or is_reworded

        def merit(match: Match) -> tuple[float, int]:
            prior = _PRIOR * log(self._problem(match.problem).times) if match.ground == Ground.WORDS else 0
            return -match.coverage - match.similarity - prior, match.problem

        return self._problems(sorted(filter(is_close, matches), key=merit))

    def problem(self, found: Summary) -> Summary:
        return found

    def serialized(self) -> bytes:
        return self._database.serialize()

    def _problems(self, matches: Iterable[Match]) -> list[Summary]:
        return list(map(self._problem, dict.fromkeys(match.problem for match in matches)))

    def _value(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM rows WHERE name = ?", (json.dumps(name),)).fetchone()
        return json.loads(row[0]) if row else None


def _is_applied(remedy: str, command: str) -> bool:
    """Whether the command already has what the remedy would add to it, and so failed for another reason."""
    lead, _, rest = remedy.partition(" `")
    return lead in ("Run it through", "Add", "Set") and rest.partition("`")[0] in command


def _origin(root: Path) -> list[object]:
    """A table that was copied or committed, or that another release made, is not to be believed."""
    return [str(root), root.stat().st_ino, stamp(__file__)]


def load(root: Path) -> Table | None:
    """The stored table, unless it is missing, damaged or from somewhere else."""
    if not (root / PATH).is_file():
        return None
    try:
        table = Table(
            sqlite3.connect(f"{(root / PATH).as_uri()}?immutable=1", uri=True, check_same_thread=False)
        )
        return table if table._value("origin") == _origin(root) else None
    except DAMAGE:
        return None


def create(
    root: Path, sources: Sources, problems: Sequence[Summary], signatures: Sequence[Signature]
) -> Table:
    """A table in memory. Give the problems, and their signatures, costliest first."""
    listed = [rank for rank, it in enumerate(problems) if it.unresolved and it.recurs_or_saved]
    rows = indexed(signatures) | {"origin": _origin(root), "sources": sources, "unresolved": listed[:_LISTED]}
    rows |= {f"problem {rank}": problem for rank, problem in enumerate(problems)}
    database = sqlite3.connect(":memory:", check_same_thread=False)
    with database:
        database.execute("CREATE TABLE rows (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")
        encoded = sorted((json.dumps(name), json.dumps(value)) for name, value in rows.items())
        database.executemany("INSERT INTO rows VALUES (?, ?)", encoded)
    return Table(database)


def saved_paths(root: Path) -> Iterator[str]:
    for top in SAVED:
        for folder, _, names in os.walk(root / top):
            yield folder
            yield from (f"{folder}{os.sep}{name}" for name in names)


def stamp(path: str | Path) -> str:
    """Changes whenever the file does, or the list of a folder's files. Empty if there is no such path."""
    try:
        status = os.stat(path)  # noqa: PTH116 - making a Path would cost more than the call
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size} {status.st_ino}"
