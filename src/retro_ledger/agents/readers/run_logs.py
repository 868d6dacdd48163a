"""Runs that are no transcript: a swe-team run folder, and exported notes on work items."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from retro_ledger.agents.readers.builder import moment
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Item, Log, LogEvent, Run, Task
from retro_ledger.failures.lines import clip

T = TypeVar("T")


class _Header(msgspec.Struct):
    run_id: str = ""
    status: str = ""
    started_at: str | None = None


class _Tasks(msgspec.Struct):
    tasks: tuple[Task, ...] = ()


class _Budget(msgspec.Struct):
    """The format's description and its tool name these differently."""

    tokens_used: int | None = None
    usd_used: float | None = None
    total_tokens: int | None = None
    total_usd: float | None = None


class _Evidence(msgspec.Struct):
    reason: str = ""
    reasoning: str = ""
    acceptance_missing: list[str] = []
    test_exit: int = 0
    lint_exit: int = 0
    typecheck_exit: int = 0


class _Event(msgspec.Struct):
    kind: str
    run_id: str = ""
    ts: str | None = None
    task_id: str = ""
    phase: str = ""
    tier: str = ""
    verified: bool | None = None
    reason: str = ""
    pattern: str = ""
    evidence: _Evidence | None = None


def is_run_folder(folder: Path) -> bool:
    others = ("events.jsonl", "tasks.json", "verification.jsonl", "budget.json")
    return (folder / "run.json").is_file() and any((folder / name).is_file() for name in others)


def read_folder(folder: Path) -> Run:
    """From `run.json`, its tasks and budget, and the logs of events."""
    header = Source(folder / "run.json").document(_Header)
    run = Run(str(folder), "swe-team", header.run_id or folder.resolve().name)
    tasks = _optional(folder / "tasks.json", _Tasks).tasks
    budget = _optional(folder / "budget.json", _Budget)
    tokens = budget.total_tokens if budget.tokens_used is None else budget.tokens_used
    cost = budget.total_usd if budget.usd_used is None else budget.usd_used
    events = sorted(_events(folder, run), key=lambda event: event.time or datetime.max.replace(tzinfo=UTC))
    times = [event.time for event in events if event.time and event.kind != "retro_complete"]
    run.started, run.ended = moment(header.started_at) or min(times, default=None), max(times, default=None)
    run.log = Log(header.status.strip().lower(), tasks, tuple(events), tokens, cost)
    return run


def _optional(path: Path, shape: type[T]) -> T:
    return Source(path).document(shape) if path.exists() else shape()


def _events(folder: Path, run: Run) -> Iterator[LogEvent]:
    """Each event once, though a verification may be logged in several of the files."""
    seen: dict[bytes, Path] = {}
    for path in (
        folder / "verification.jsonl",
        folder / "events.jsonl",
        *sorted(folder.glob("build/*.jsonl")),
    ):
        if not path.is_file():
            continue
        source = Source(path)
        for line, event in source.records(_Event):
            another_runs_retro = event.kind == "retro_complete" and event.run_id not in ("", run.id)
            if seen.setdefault(msgspec.json.encode(event), path) == path and not another_runs_retro:
                facts = (event.task_id, event.phase.upper(), event.tier, event.verified)
                yield LogEvent(
                    str(path), line, event.kind, moment(event.ts), *facts, clip(_reason(event), 900)
                )
        if source.bad_lines and not run.bad_lines:
            run.bad_file = str(path)
        run.bad_lines += source.bad_lines


def _reason(event: _Event) -> str:
    evidence = event.evidence or _Evidence()
    exits = {"tests": evidence.test_exit, "lint": evidence.lint_exit, "type check": evidence.typecheck_exit}
    return (
        event.reason
        or evidence.reason
        or "; ".join(evidence.acceptance_missing)
        or evidence.reasoning
        or ", ".join(f"{check} failed" for check, code in exits.items() if code)
        or event.pattern.replace("_", " ")
    )


class _Note(msgspec.Struct):
    key: str
    body: str | None = None
    role: str | None = None


class _Item(msgspec.Struct):
    id: str | int
    notes: list[_Note] = []
    required: list[str] = msgspec.field(default_factory=lambda: ["session-tracking"])


class _Export(msgspec.Struct):
    items: list[_Item]


def read_notes(source: Source) -> Run:
    items = tuple(
        Item(
            str(item.id),
            {note.key: (note.body or "").strip() for note in item.notes},
            tuple(item.required),
            {note.key: note.role for note in item.notes if note.role},
        )
        for item in source.document(_Export).items
    )
    return Run(str(source.path), "run-notes", items[0].id if items else "", numbered=False, items=items)
