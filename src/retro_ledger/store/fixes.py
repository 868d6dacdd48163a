"""A fix on disk: its diff in `scratch/` for the author, and its record in the ledger for everyone."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from retro_ledger.errors import FormatError
from retro_ledger.model import Notice
from retro_ledger.store import layout
from retro_ledger.system import files, yamlio
from retro_ledger.text import one_line

_VERSION = "1.0"
_FOOTER = "\n## Validation\n"

Result = Literal["proved", "proves-nothing", "failed"]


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


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """`targets` are relative to the git top level, or to `outside`. `base` is HEAD at staging."""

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
    records = []
    for path in sorted((root / layout.FIXES).glob("*.yaml")):
        try:
            records.append(_read(path))
        except FormatError as error:
            skipped.append(Notice(record_path(path.stem), error.line, error.reason))
    return {record.id: record for record in sorted(records, key=lambda record: record.staged_at)}


def _read(path: Path) -> Record:
    fields = yamlio.load(files.read_text(path))
    if not isinstance(fields, dict) or str(fields.get("schema_version")).partition(".")[0] != "1":
        raise FormatError("not a fix record of version 1.x")
    try:
        record = msgspec.convert(fields | {"id": path.stem}, Record)
    except msgspec.ValidationError as error:
        raise FormatError(f"not a valid fix record: {error}") from None
    if record.staged_at.tzinfo is None:
        raise FormatError("staged_at needs a time zone, as in 2026-05-18T15:30:00Z")
    return record


def write(root: Path, record: Record) -> None:
    fields = {key: value for key, value in msgspec.to_builtins(record).items() if value and key != "id"}
    text = yamlio.dump({"schema_version": _VERSION, **fields}, blocks=frozenset({"patch"}))
    if len(text.encode()) > files.MAX_BYTES:
        raise FormatError(
            f"the patch is over the limit of {files.MAX_BYTES >> 20} MiB", path=record_path(record.id)
        )
    files.write(layout.writable(root, record_path(record.id)), text)


def write_diff(
    root: Path, fix_id: str, patch: str, run: Sequence[str], expect: Sequence[str], lifecycle: str
) -> None:
    """Stage a patch with its Validation footer.

    Git applies a diff header wherever it stands, so each item is one indented line.
    """
    lines = ["", "Run:", *(f"  {command}" for command in run or ["(manual review only)"])]
    lines += ["", "Expected:", *(f"  - {one_line(outcome)}" for outcome in expect)]
    lines += [
        "",
        "Compound lifecycle:",
        f"  {one_line(lifecycle)}",
        "  resolved_by: <commit-sha-after-land>",
        "",
    ]
    path = layout.writable(root, diff_path(fix_id))
    if not path.parent.exists():
        files.make_ignored(path.parent)
    files.write(path, patch + _FOOTER + "\n".join(lines))


def patch_of(root: Path, record: Record) -> str:
    """The record's patch or, for a fix outside this repository, the one staged on this machine."""
    return record.patch or files.read_exact(root / diff_path(record.id)).rpartition(_FOOTER)[0]
