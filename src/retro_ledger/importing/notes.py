"""What any log says before it is an entry, and how a note is known again after its log was edited."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.errors import FormatError
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry, word
from retro_ledger.redact import scrub
from retro_ledger.store import retros
from retro_ledger.system import files


@dataclass(slots=True, kw_only=True)
class Note:
    """`id` is the other tool's own. `extra` holds the text that an entry has no field for, by its label."""

    line: int
    text: str
    time: datetime | None = None
    undated: bool = False
    id: str | None = None
    kind: str = "difficulty"
    remedy: str = ""
    severity: str | None = None
    target: str = ""
    problem: str = ""
    command: str = ""
    error: str = ""
    agent: str = ""
    by_user: bool = False
    status: str = "open"
    resolution: str = ""
    resolved_at: datetime | None = None
    extra: dict[str, str] = field(default_factory=dict)

    @property
    def when(self) -> datetime:
        assert self.time, "an import first dates every note"
        return self.time


@dataclass(slots=True)
class Log:
    """One file. `left_out` has the line and the reason for each part that did not become a note."""

    tool: str
    notes: list[Note] = field(default_factory=list)
    left_out: list[tuple[int, str]] = field(default_factory=list)


def severity_of(typed: str) -> str | None:
    severities = known.load("logs")["severities"]
    return next((ours for ours, theirs in severities.items() if word(typed) in theirs), None)


#: An edited note still has this share of its old words.
SAME_WORDS = 0.85
#: How many of a log's vanished notes a new one is compared with, which keeps an import linear.
CANDIDATE_LIMIT = 200


class Stored(NamedTuple):
    entry: Entry
    was_open: bool
    log: str


def words(text: str) -> list[str]:
    """The same however the text is wrapped or punctuated."""
    return re.findall(r"\w+", scrub(text).lower())


class Earlier:
    """What earlier imports brought in."""

    def __init__(self, root: Path) -> None:
        self._by_id = dict(_stored(root))
        self._by_log = grouped(self._by_id, lambda name: self._by_id[name].log)

    def matched(self, log: str, notes: Sequence[Note]) -> Iterator[tuple[Note, Stored | None]]:
        """Each note with its stored entry: that of its id, or one of its day whose text it has grown from."""
        ids = {note.id for note in notes}
        vanished = [self._by_id[name] for name in self._by_log.get(log, ()) if name not in ids]
        candidates = [(it, set(words(it.entry.description))) for it in vanished[-CANDIDATE_LIMIT:]]
        for note in notes:
            found = self._by_id.get(note.id or "")
            if not found and candidates:
                now = set(words(note.text))
                for index, (stored, then) in enumerate(candidates):
                    is_same_day = note.undated or note.when.date() == stored.entry.first_seen_at.date()
                    if is_same_day and len(then & now) >= SAME_WORDS * len(then):
                        found = candidates.pop(index)[0]
                        break
            yield note, found


def _stored(root: Path) -> Iterator[tuple[str, Stored]]:
    for path in retros.paths(root):
        if b"imported:" not in files.peek(root / path):
            continue
        with suppress(FormatError):
            document = retros.load(root, path)
            entries = retros.read(root, path, [], document).entries
            for entry, fields in zip(entries, document.get("entries") or [], strict=True):
                own = retros.table(retros.table(fields, "system"), "retro")
                name = retros.text_of(own, "imported")
                if name:
                    log = entry.evidence[0].rpartition(":")[0] if entry.evidence else ""
                    yield name, Stored(entry, retros.text_of(own, "imported_as") == "open", log)
