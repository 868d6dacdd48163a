"""A fix on disk: its diff in `scratch/` for the author, and its record in the ledger for everyone."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from retro_ledger.errors import FormatError, in_file
from retro_ledger.model import Entry, Notice, noting
from retro_ledger.store import layout
from retro_ledger.system import files, yamlio
from retro_ledger.text import close_match, one_line

_VERSION = "1.0"
_FOOTER = "\n## Validation\n"
#: What people who write CI files would call `run`.
_LIKE_RUN = ("check", "checks", "cmd", "cmds", "command", "commands", "script", "steps", "test", "tests")

Result = Literal["proved", "proves-nothing", "failed"]
#: Starts the `resolved_by` of an entry that was imported as closed.
CLOSED_IN_LOG = "closed in its log"
#: The agent of the retro that `retro fix` writes. It is a review of many sessions, and not one of them.
REVIEWER = "retro-fix"


@dataclass(frozen=True, slots=True)
class Proof:
    result: Result
    commit: str
    verified_at: datetime


@dataclass(frozen=True, slots=True)
class Outside:
    """Where a fix outside this repository applies: a folder (with `~` for home), a repository, or both."""

    folder: str | None = None
    repository: str | None = None


@dataclass(frozen=True, slots=True)
class Before:
    """A problem as past sessions showed it: `ran` of them ran one of `commands`, and `hit` met a cause."""

    problem: str
    causes: tuple[str, ...]
    commands: tuple[str, ...]
    ran: int
    hit: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """`targets` are relative to the git top level, or to `outside`. `base` is HEAD at staging.

    Only a fix that was made from past sessions has `before`.
    """

    id: str
    title: str
    destination: str
    entries: tuple[str, ...]
    staged_at: datetime
    targets: tuple[str, ...]
    base: str | None = None
    outside: Outside | None = None
    run: tuple[str, ...] = ()
    expect: tuple[str, ...] = ()
    before: Before | None = None
    proof: Proof | None = None
    patch: str | None = None


def record_path(fix_id: str) -> str:
    return f"{layout.FIXES}/{fix_id}.yaml"


def diff_path(fix_id: str) -> str:
    return f"{layout.SCRATCH}/encode-{fix_id}.diff"


def free_id(root: Path, wanted: str) -> str:
    """An id that no record or diff has, so that nothing is ever overwritten."""
    ids = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(
        it for it in ids if not any(os.path.lexists(root / at(it)) for at in (record_path, diff_path))
    )


def read_all(root: Path, skipped: list[Notice]) -> dict[str, Record]:
    """Every readable record by its id, oldest first."""
    try:
        paths = sorted((root / layout.FIXES).iterdir())
    except FileNotFoundError:
        return {}
    except OSError as error:
        skipped.append(Notice(layout.FIXES, 1, f"cannot read this folder: {error.strerror}"))
        return {}
    records = []
    for path in paths:
        with noting(skipped, f"{layout.FIXES}/{path.name}"):
            if path.suffix == ".yaml":
                records.append(_parse(files.read_text(path), path.stem))
            elif path.suffix.lower() in (".yaml", ".yml"):
                raise FormatError("a fix record's name ends in .yaml; rename it")
    return {record.id: record for record in sorted(records, key=lambda record: record.staged_at)}


def is_fixed(entry: Entry) -> bool:
    """Whether a fix closed it. An imported log's word that a note is closed gives no fix to follow."""
    return entry.status == "encoded" and not (entry.resolved_by or "").startswith(CLOSED_IN_LOG)


def missing(root: Path, entries: Iterable[Entry]) -> list[Notice]:
    """A notice for each record that a suggested or encoded entry names, and that is not there."""
    named = {entry.fix: entry for entry in entries if entry.fix and entry.status in ("suggested", "encoded")}
    return [
        Notice(
            record_path(fix_id),
            1,
            f"this fix record is missing, though {entry.ref} names it; "
            f"restore it, or run `retro mark open {entry.ref}`",
        )
        for fix_id, entry in named.items()
        if not os.path.lexists(root / record_path(fix_id))
    ]


def _parse(text: str, fix_id: str) -> Record:
    given = yamlio.load(text)
    if not isinstance(given, dict) or str(given.get("schema_version")).partition(".")[0] != "1":
        raise FormatError("not a fix record of version 1.x")
    for key, reason in _typos(given):
        raise _fault(text, key, reason)
    try:
        record = msgspec.convert(given | {"id": fix_id}, Record, strict=False)
    except msgspec.ValidationError as error:
        place = re.search(r"`\$\.(\w+)", str(error))
        raise _fault(text, place[1] if place else "", f"not a valid fix record: {error}") from None
    if record.staged_at.tzinfo is None:
        raise _fault(text, "staged_at", "staged_at needs a time zone, as in 2026-05-18T15:30:00Z")
    for name in record.targets:
        if "\0" in name or {"", ".."} & set(name.split("/")):
            raise _fault(text, "targets", f"the target {name!r} is not a path inside the repository")
    if any("\0" in command or not command.strip() for command in record.run):
        raise _fault(text, "run", "a command in `run` is empty or holds a NUL character")
    return record


def _typos(given: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """An unknown field may be a newer release's. One that is nearly a field which is not set is a typo."""
    known = [field.name for field in fields(Record) if field.name != "id"]
    unset = [name for name in known if not given.get(name)]
    for key in (str(key) for key in given if key not in known):
        meant = close_match("run" if key.lower() in _LIKE_RUN else key, unset)
        if meant:
            yield key, f"a fix record has no field `{key}`; did you mean `{meant}`?"


def _fault(text: str, key: str, reason: str) -> FormatError:
    return FormatError(reason, yamlio.line_of(text, [key]))


def write(root: Path, record: Record) -> None:
    given = {key: value for key, value in msgspec.to_builtins(record).items() if value and key != "id"}
    text = yamlio.dump({"schema_version": _VERSION, **given}, blocks=frozenset({"patch"}))
    if len(text.encode()) > files.MAX_BYTES:
        raise FormatError(
            f"the patch is over the limit of {files.MAX_BYTES >> 20} MiB", path=record_path(record.id)
        )
    files.write(layout.writable(root, record_path(record.id)), text)


def write_proof(root: Path, fix_id: str, proof: Proof) -> None:
    """Set a record's proof. Its comments, its version and the fields that we do not know stay."""
    path = layout.writable(root, record_path(fix_id))
    with in_file(record_path(fix_id)):
        page = files.read_exact(path)
        text = page.removeprefix(files.BOM)
        bom = page.removesuffix(text)
        if not text.endswith("\n"):
            text += files.newline_of(text)
        old = yamlio.load(text)
        new = old | {"proof": (old.get("proof") or {}) | msgspec.to_builtins(proof)}
        files.write(path, bom + yamlio.rewrite(text, old, new))


def write_diff(
    root: Path, name: str, patch: str, run: Sequence[str], expect: Sequence[str], outcome: str
) -> None:
    """Stage a patch with its Validation footer, at a path in `scratch/` or as the diff of a fix's id.

    Git applies a diff header wherever it stands, so each item is one indented line.
    """
    lines = ["", "Run:", *(f"  {command}" for command in run or ["(manual review only)"])]
    lines += ["", "Expected:", *(f"  - {one_line(it)}" for it in expect)]
    lines += ["", "Compound lifecycle:", f"  {one_line(outcome)}", "  resolved_by: <commit-sha-after-land>"]
    path = layout.writable(root, name if name.startswith(f"{layout.SCRATCH}/") else diff_path(name))
    if not path.parent.exists():
        files.make_ignored(path.parent)
    files.write(path, patch + _FOOTER + "\n".join(lines) + "\n")


def read_diff(root: Path, name: str) -> str:
    """A staged diff without its footer."""
    return files.read_exact(root / name).rpartition(_FOOTER)[0]
