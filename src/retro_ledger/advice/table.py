"""The table of a ledger's problems: an ignored SQLite file that holds the matcher's index.

The failure hook reads it after every failed call, so this module imports little, and a look-up reads a
few rows whatever the size of the ledger. The file is only ever replaced whole.
"""

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from math import log
from pathlib import Path
from typing import Any, Literal, NamedTuple

from retro_ledger.failures.problems import TeamProblems
from retro_ledger.matching.matcher import Ground, Match, Matcher, Signature, indexed
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.text import one_line

FOLDER = f"{layout.BUFFERS}/recall"
PATH = f"{FOLDER}/table.sqlite"
#: What reading a damaged table may raise.
DAMAGE = (sqlite3.Error, ValueError, TypeError, LookupError)
#: The folders of saved entries, and of the titles and remedies that people gave.
SAVED = (f"{layout.HARNESS}/problems", layout.MINIH_LOGS, *layout.RETRO_FOLDERS)
#: How many of their files and folders a hook checks for changes.
WATCHED = 250
REMEDY_WIDTH = 1000
#: A `<` that starts a tag. Those of `sort < a`, `</dev/null` and `<<EOF` do not.
_TAG = r"<(?=\s*/(?!\w+/)|\s+[\w:-]+>|[^\W\d](?!OF\b)|[!?|])"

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

RemedySource = Literal["worked", "record", "general"]


def inert(text: str, width: int) -> str:
    """Other people's text as one line for an agent, in which no tag opens or closes."""
    return re.sub(_TAG, "‹", one_line(text, width))


class Summary(NamedTuple):
    """A problem as an agent is told of it. `retros` is 0 while it is only on this machine.

    Its remedy is from someone who met the problem, from a `record` that recognises it, or `general`
    knowledge of its message.
    """

    id: str
    title: str
    remedy: str | None
    source: RemedySource
    times: int = 0
    retros: int = 0
    sessions: int = 0
    unresolved: bool = False

    @property
    def recurs_or_saved(self) -> bool:
        return self.retros > 0 or self.sessions > 1

    @property
    def label(self) -> str:
        return "What worked" if self.source == "worked" else "Advice"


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
        self._matcher = Matcher(self._value, TeamProblems(self._value("team")))
        self.sources = Sources(*self._value("sources"))

    def __del__(self) -> None:
        self._database.close()

    def unresolved(self) -> list[Summary]:
        """The costliest problems that go on. What one session saw and nobody has saved is not among them."""
        return [self._problem(rank) for rank in self._value("unresolved")]

    def skipped(self) -> list[str]:
        """Which of the ledger's files could not be read, and why."""
        return list(self._value("skipped"))

    def for_failure(self, command: str, output: str, *, failed: bool | None = True) -> list[Summary]:
        """The problems that a failure is, best first."""
        matches = self._matcher.failure(command, output, failed=failed)
        # A record that no entry has met says itself what it matches. Its title serves only for questions.
        sure = (it for it in matches if it.ground == Ground.KEY or self._problem(it.problem).times)
        problems = self._problems(match for match in sure if match.coverage >= _DESCRIBES_ERROR)
        return [it for it in problems if not (command and _is_applied(it.remedy or "", command))]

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
            prior = _PRIOR * log(self._problem(match.problem).times or 1)
            return -match.coverage - match.similarity - prior, match.problem

        return self._problems(sorted(filter(is_close, matches), key=merit))

    def serialized(self) -> bytes:
        return self._database.serialize()

    def _problems(self, matches: Iterable[Match]) -> list[Summary]:
        found: dict[int, Summary] = {}
        for match in matches:
            problem = self._problem(match.problem)
            # What retro knows of a message depends on the command, and so may differ within one problem.
            if problem.source == "general" and problem.remedy and match.cause and match.cause.remedy:
                problem = problem._replace(remedy=inert(match.cause.remedy, REMEDY_WIDTH))
            found.setdefault(match.problem, problem)
        return list(found.values())

    def _problem(self, rank: int) -> Summary:
        return Summary(*self._value(f"problem {rank}"))

    def _value(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM rows WHERE name = ?", (json.dumps(name),)).fetchone()
        return json.loads(row[0]) if row else None


def _is_applied(remedy: str, command: str) -> bool:
    """Whether the command already follows the remedy, and so failed for another reason."""
    lead, _, rest = remedy.partition(" `")
    is_there = rest.partition("`")[0] in command
    return not is_there if lead == "Run it without" else is_there and lead in ("Run it through", "Add", "Set")


def _origin(root: Path) -> list[object]:
    """A table that was copied or committed, or that another release made, is not to be believed."""
    return [str(root), root.stat().st_ino, stamp(__file__)]


def load(root: Path) -> Table | None:
    """The stored table, unless it is missing, damaged or from somewhere else."""
    if not (root / PATH).is_file():
        return None
    try:
        database = sqlite3.connect(f"{(root / PATH).as_uri()}?immutable=1", uri=True, check_same_thread=False)
        table = Table(database)
        return table if table._value("origin") == _origin(root) else None
    except DAMAGE:
        return None


def create(
    root: Path, problems: Sequence[Summary], signatures: Sequence[Signature], **facts: object
) -> Table:
    """A table in memory. Give the problems costliest first, and as `facts` the other rows that it reads."""
    rows = indexed(signatures) | facts | {"origin": _origin(root)}
    rows |= {f"problem {rank}": problem for rank, problem in enumerate(problems)}
    database = sqlite3.connect(":memory:", check_same_thread=False)
    with database:
        database.execute("CREATE TABLE rows (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")
        encoded = sorted((json.dumps(name), json.dumps(value)) for name, value in rows.items())
        database.executemany("INSERT INTO rows VALUES (?, ?)", encoded)
    return Table(database)


def make_folder(root: Path) -> Path:
    files.make_ignored(layout.writable(root, layout.BUFFERS))
    folder = layout.writable(root, FOLDER)
    folder.mkdir(exist_ok=True)
    return folder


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
