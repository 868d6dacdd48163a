"""The ledger's vocabulary and plain types."""

import unicodedata
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.errors import ChoiceError, FormatError, InputError

#: Each kind that schema 1.0 knows, with the prefix of its entry ids.
KINDS = {
    "difficulty": "DL",
    "magic-wand": "MW",
    "gift": "GFT",
    "insight": "INS",
    "coordination": "COORD",
    "improvement-suggestion": "SUGG",
    "confusion": "CONF",
}
GOOD_NEWS = ("gift", "win")
#: Worst first.
SEVERITIES = ("blocking", "degrading", "annoying")
STATUSES = ("open", "suggested", "encoded", "wontfix", "dismissed", "escalated", "stale")
SOURCES = ("user", "agent-self")
#: The shortest and longest text that schema 1.0 allows in each free-text field of an entry.
LENGTHS = {
    "description": (10, 2000),
    "target": (0, 64),
    "workaround": (0, 1000),
    "suggested_encoding": (0, 200),
}
_RUN_TOGETHER = {name.replace("-", ""): name for name in (*KINDS, *STATUSES, *SOURCES)}


class Destination(NamedTuple):
    """A kind of fix. Its table in `known/destinations.toml` is all that the code knows about it."""

    #: As a person would say it.
    in_words: str
    #: What a brief asks an agent for, and the option of `encode` that takes the result.
    ask: str
    option: str = "--text TEXT"
    #: The key of `fixes.writers.WRITERS` that puts a text there. Empty if there is no patch.
    writer: str = ""
    #: Whose file it changes: the `project`'s, a `skill`'s or one `person`'s.
    owner: str = "project"
    #: Whether it only tells agents something, where the others are enforced.
    is_prose: bool = False
    #: Whether each fix is a new file, which a reviewer may reword.
    has_own_file: bool = False
    #: Whether a problem's remedy is enough to write it.
    takes_remedy: bool = False
    #: Whether `--file` may be in another repository.
    may_be_elsewhere: bool = False


CANONICAL_SOURCE = "canonical-source"
CHECKPOINT = "checkpoint"
HARNESS_ARTEFACT = "harness-artefact"
SKILL_UPDATE = "skill-update"
NEW_SKILL = "new-skill"
PROJECT_RULE = "project-rule"
PERSONAL_RULE = "personal-rule"
LESSON = "lesson"
ISSUE = "issue"
DESTINATIONS = {name: Destination(**row) for name, row in known.load("destinations")["kinds"].items()}


def destination(name: str) -> Destination:
    """A stored fix's kind. One that a newer release wrote counts as a correction."""
    return DESTINATIONS.get(name, DESTINATIONS[CANONICAL_SOURCE])


def word(typed: str) -> str:
    """A kind, severity, status or source as the schema spells it: `Magic Wand` is `magic-wand`."""
    folded = unicodedata.normalize("NFKC", typed).lower().strip().removesuffix(".")
    spelled = "-".join(folded.replace("_", " ").replace("-", " ").split())
    return _RUN_TOGETHER.get(spelled.replace("-", "").replace("'", "").replace("’", ""), spelled)


def choice(field: str, typed: str, allowed: Collection[str]) -> str:
    """The allowed word that was meant, or an error that lists them."""
    if word(typed) not in allowed:
        raise ChoiceError(f"{typed[:60]!r} is not a {field}; use one of: {', '.join(allowed)}")
    return word(typed)


def problem_key(typed: str) -> str:
    """A key that overrules the grouping, checked."""
    if not 0 < len(typed.strip()) <= 100 or not typed.isprintable():
        raise InputError("a problem key is one line of 1 to 100 characters, such as no-python-on-path")
    return typed.strip()


@dataclass(frozen=True, slots=True)
class Failure:
    """A failed tool call: its command and the lines that say why. Either may be empty."""

    command: str
    error: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """Something noticed, before it has an id.

    `problem` is a key that overrules the grouping. `evidence` holds pointers such as `path:line`.
    `command` and `error` are those of the call that failed; a long error is cut to its telling lines.
    """

    description: str
    kind: str = "difficulty"
    target: str | None = None
    severity: str | None = None
    workaround: str | None = None
    suggested_encoding: str | None = None
    source: str = "agent-self"
    problem: str | None = None
    evidence: tuple[str, ...] = ()
    command: str | None = None
    error: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One thing noticed, as a retro holds it.

    `commit` is where the observer's checkout stood, and `bases` are the trunk commits that it grew
    from, which outlive a squash. `fix` names a record in `docs/harness/fixes`. `repo` is set only in a
    harvest of several repositories. `finding` is the fingerprint of an entry that a scan wrote,
    `session` is the agent's id of the session, and `reason` says why a person set the status.
    `alone` means that it was closed while the rest of its problem was left open.
    """

    ref: str
    retro_id: str
    id: str
    path: str
    agent: str
    kind: str
    description: str
    first_seen_at: datetime
    status: str = "open"
    target: str | None = None
    severity: str | None = None
    workaround: str | None = None
    suggested_encoding: str | None = None
    resolved_by: str | None = None
    encoded_at: datetime | None = None
    problem: str | None = None
    commit: str | None = None
    bases: tuple[str, ...] = ()
    fix: str | None = None
    repo: str | None = None
    failure: Failure | None = None
    evidence: tuple[str, ...] = ()
    finding: str | None = None
    session: str | None = None
    reason: str | None = None
    alone: bool = False

    @property
    def unresolved(self) -> bool:
        """Whether it is open or suggested."""
        return self.status in ("open", "suggested")


@dataclass(frozen=True, slots=True, kw_only=True)
class Retro:
    """One drained session. `day` is the date of its folder, or else of its start."""

    id: str
    path: str
    agent: str
    plan_id: str | None
    started_at: datetime
    day: date
    entries: tuple[Entry, ...]
    repo: str | None = None


@dataclass(frozen=True, slots=True)
class Notice:
    """Something wrong at a line of a file."""

    path: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.reason}"


@contextmanager
def noting(notices: list[Notice], path: str) -> Iterator[None]:
    """Add a `FormatError` to the notices, so that one bad file stops no other from being read."""
    try:
        yield
    except FormatError as error:
        notices.append(Notice(path, error.line, error.reason))
