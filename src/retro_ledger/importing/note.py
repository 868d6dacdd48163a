"""What any log says, before it is an entry."""

from dataclasses import dataclass, field
from datetime import datetime

from retro_ledger.model import word

_SEVERITIES = {
    "blocking": ("blocking", "blocker", "critical"),
    "degrading": ("degrading", "major", "high", "medium", "moderate"),
    "annoying": ("annoying", "minor", "low", "trivial"),
}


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


@dataclass(slots=True)
class Log:
    """One file. `left_out` has the line and the reason for each part that did not become a note."""

    tool: str
    notes: list[Note] = field(default_factory=list)
    left_out: list[tuple[int, str]] = field(default_factory=list)


def severity_of(typed: str) -> str | None:
    return next((ours for ours, theirs in _SEVERITIES.items() if word(typed) in theirs), None)
