"""What people have called a problem, and the remedy that they gave it.

Each `retro group` writes a new small file and never edits one, so branches always merge. For each key,
the newest file that has a field wins.
"""

import os
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from retro_ledger.errors import FormatError
from retro_ledger.model import Notice
from retro_ledger.store import layout, retros
from retro_ledger.system import files, yamlio
from retro_ledger.text import digest, slug
from retro_ledger.times import parse_time, stamp

FOLDER = f"{layout.HARNESS}/problems"
_TEXTS = ("key", "title", "remedy")
_KEYS = frozenset((*_TEXTS, "schema_version", "named_at", "split"))
_DIALECT = yamlio.Dialect(_KEYS, frozenset(_TEXTS))


@dataclass(frozen=True, slots=True)
class Naming:
    """A field that is None is left as it was, and an empty one is withdrawn.

    The entries of a `split` key were taken out of another problem, and must not draw its rest after them.
    """

    key: str
    named_at: datetime
    title: str | None = None
    remedy: str | None = None
    split: bool = False


def paths(root: Path) -> list[str]:
    folder = root / FOLDER
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 - a glob hides an unreadable folder
    return [f"{FOLDER}/{name}" for name in sorted(names) if name.endswith((".yaml", ".yml"))]


def read_all(root: Path, skipped: list[Notice]) -> dict[str, Naming]:
    """What stands for each key."""
    found = []
    for path in paths(root):
        try:
            found.append(_read(root / path))
        except FormatError as error:
            skipped.append(Notice(path, error.line, error.reason))
    standing: dict[str, Naming] = {}
    for newer in sorted(found, key=lambda naming: naming.named_at):
        older = standing.get(newer.key, newer)
        standing[newer.key] = replace(
            newer,
            title=older.title if newer.title is None else newer.title,
            remedy=older.remedy if newer.remedy is None else newer.remedy,
            split=older.split or newer.split,
        )
    return standing


def _read(path: Path) -> Naming:
    fields = yamlio.load(files.read_text(path), _DIALECT)
    if not isinstance(fields, dict) or str(fields.get("schema_version", 1)).partition(".")[0] != "1":
        raise FormatError("not a problem record of version 1.x")
    for name in _TEXTS:
        if not isinstance(fields.get(name), str | None):
            raise FormatError(f"{name} must be text; quote it")
    for name in ("key", "named_at"):
        if not fields.get(name):
            raise FormatError(f"the required field {name} is missing")
    named_at = parse_time(str(fields["named_at"]))
    if not named_at:
        raise FormatError(retros.bad_time("named_at", fields["named_at"]))
    title, remedy = (fields.get(name) and fields[name].strip() for name in ("title", "remedy"))
    split = str(fields.get("split")).lower() in ("true", "yes")
    return Naming(fields["key"].strip(), named_at, title, remedy, split)


def write(root: Path, naming: Naming) -> str:
    """Add a record, and give its path."""
    fields = {
        "schema_version": "1.0",
        "key": naming.key,
        "named_at": stamp(naming.named_at, "milliseconds"),
        "title": naming.title,
        "remedy": naming.remedy,
        "split": naming.split or None,
    }
    text = yamlio.dump({name: value for name, value in fields.items() if value is not None})
    path = f"{FOLDER}/{slug(naming.key, 48) or 'problem'}-{digest(text)[:8]}.yaml"
    files.write(layout.writable(root, path), text)
    return path
