"""The table of known problems: an ignored SQLite file with an inverted index, derived from the ledger.

The failure hook reads it after every failed call, so this module imports little, and a look-up reads a
bounded number of rows whatever the size of the ledger. The file is only ever replaced whole.
"""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from retro_ledger.advice.watching import stamp
from retro_ledger.store import layout

FOLDER = f"{layout.BUFFERS}/recall"
PATH = f"{FOLDER}/table.sqlite"
#: What reading a damaged table may raise.
DAMAGE = (sqlite3.Error, ValueError, TypeError, LookupError)
#: A term leads to at most this many signatures, those of the costliest problems.
_POSTINGS = 60
_CANDIDATES = 12
_LISTED = 50


class Known(NamedTuple):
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


class Signature(NamedTuple):
    """One way to recognise a problem, which is given by its rank.

    Its `kind` is "cause" for a failure's key, "family" for a kind of key, "line" for the words of a line
    of an error, "verdict" for the names in a task runner's last lines, and "command" for a command. From a
    description come "prose" for its terms, "quoted" for the key of an error in it, and "absent" for a name
    that it calls missing. `context` holds the other terms of the failure or the problem. A signature that
    names a `program` holds only where that was run.
    """

    problem: int
    kind: str
    terms: dict[str, float]
    context: Sequence[str] = ()
    program: str = ""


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
        self.sources = Sources(*self._value("sources"))

    def __del__(self) -> None:
        self._database.close()

    def problem(self, rank: int) -> Known:
        return Known(*self._value(f"problem {rank}"))

    def unresolved(self) -> list[Known]:
        """The costliest unresolved problems. What one session saw and nobody has saved is not among them."""
        return [self.problem(rank) for rank in self._value("unresolved")]

    def candidates(self, terms: Iterable[str], kind: str) -> list[Signature]:
        """The signatures that share most with these terms, a rare term counting for more."""
        votes: defaultdict[int, int] = defaultdict(int)
        for term in sorted(terms):
            postings = self._value(f"{kind} {term}") or ()
            for number in postings:
                votes[number] += _POSTINGS // len(postings)
        return list(map(self._signature, sorted(votes, key=lambda number: -votes[number])[:_CANDIDATES]))

    def contained_in(self, words: frozenset[str], kind: str) -> list[Signature]:
        """The signatures that have no term but these."""
        numbers = sorted({number for word in words for number in self._value(f"{kind} {word}") or ()})
        return [it for it in map(self._signature, numbers) if words.issuperset(it.terms)]

    def problems_with(self, term: str) -> int:
        """How many problems are described with this term, as far as the index tells."""
        return int(self._value(f"spread {term}") or 0)

    def serialized(self) -> bytes:
        return self._database.serialize()

    def _signature(self, number: int) -> Signature:
        return Signature(*self._value(f"signature {number}"))

    def _value(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM rows WHERE name = ?", (json.dumps(name),)).fetchone()
        return json.loads(row[0]) if row else None


def _origin(root: Path) -> list[object]:
    """A table that was copied or committed, or that another release made, is not to be believed."""
    return [str(root), root.stat().st_ino, stamp(__file__)]


def _indexed_by(signature: Signature, uses: Counter[str]) -> Iterable[str]:
    """A line must be there whole, so its rarest word is enough to find it."""
    if signature.kind == "line":
        return [min(signature.terms, key=lambda word: (uses[word], -len(word)))]
    return signature.terms.keys() | (signature.context if signature.kind == "prose" else ())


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


def create(root: Path, sources: Sources, problems: Sequence[Known], signatures: Sequence[Signature]) -> Table:
    """A table in memory. Give the problems, and their signatures, costliest first."""
    listed = [rank for rank, it in enumerate(problems) if it.unresolved and it.recurs_or_saved]
    rows: dict[str, object] = {"origin": _origin(root), "sources": sources, "unresolved": listed[:_LISTED]}
    rows |= {f"problem {rank}": problem for rank, problem in enumerate(problems)}
    uses = Counter(term for signature in signatures if signature.kind == "line" for term in signature.terms)
    postings: defaultdict[str, list[int]] = defaultdict(list)
    spread: defaultdict[str, set[int]] = defaultdict(set)
    for number, signature in enumerate(signatures):
        rows[f"signature {number}"] = signature
        for term in _indexed_by(signature, uses):
            postings[f"{signature.kind} {term}"].append(number)
            if signature.kind == "prose":
                spread[term].add(signature.problem)
    rows |= {name: numbers[:_POSTINGS] for name, numbers in postings.items()}
    rows |= {f"spread {term}": len(ranks) for term, ranks in spread.items()}
    database = sqlite3.connect(":memory:", check_same_thread=False)
    with database:
        database.execute("CREATE TABLE rows (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")
        encoded = sorted((json.dumps(name), json.dumps(value)) for name, value in rows.items())
        database.executemany("INSERT INTO rows VALUES (?, ?)", encoded)
    return Table(database)
