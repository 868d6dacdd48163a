"""What people have called a problem, and the remedy that they gave it.

Each `retro group` writes a new small file and never edits one, so branches always merge. For each key,
the newest file that has a field wins.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from retro_ledger.errors import FormatError
from retro_ledger.model import Notice
from retro_ledger.store import layout, retros
from retro_ledger.system import files, yamlio
from retro_ledger.text import digest, slug
from retro_ledger.times import parse_time, stamp

FOLDER = f"{layout.HARNESS}/problems"
_TEXTS = ("key", "title", "remedy", "merged_into")
#: What a record may set for its key.
_SETTINGS = ("title", "remedy", "merged_into", "split")
_KEYS = frozenset((*_TEXTS, "schema_version", "named_at", "split"))
_DIALECT = yamlio.Dialect(_KEYS, frozenset(_TEXTS))


@dataclass(frozen=True, slots=True)
class Naming:
    """A field that is None is left as it was, and an empty one is withdrawn.

    A key that is `merged_into` another stands for that one. The entries of a `split` key were taken out
    of another problem, at `split_at`.
    """

    key: str
    named_at: datetime
    title: str | None = None
    remedy: str | None = None
    merged_into: str | None = None
    split: bool | None = None
    split_at: datetime | None = None


def changes_anything(record: Naming, standing: Naming | None) -> bool:
    return any((value or None) != (getattr(standing, name, None) or None) for name, value in _set(record))


def _set(record: Naming) -> list[tuple[str, Any]]:
    return [(name, getattr(record, name)) for name in _SETTINGS if getattr(record, name) is not None]


def final_keys(namings: Mapping[str, Naming]) -> dict[str, str]:
    """For each key that was merged into another, the one that it has ended up in."""
    final: dict[str, str] = {}
    for record in sorted(namings.values(), key=lambda naming: naming.named_at):
        # Two branches may each merge the other's key into their own. The later one then adds nothing.
        if record.merged_into and final.get(record.merged_into, record.merged_into) != record.key:
            home = final.get(record.merged_into, record.merged_into)
            final = {old: home if new == record.key else new for old, new in final.items()}
            final[record.key] = home
    return final


def paths(root: Path) -> list[str]:
    folder = root / FOLDER
    names = [path.name for path in folder.iterdir()] if folder.is_dir() else []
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
        split_at = newer.named_at if newer.split else older.split_at
        standing[newer.key] = replace(older, **dict(_set(newer)), named_at=newer.named_at, split_at=split_at)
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
    texts = {name: fields[name].strip() for name in _TEXTS if fields.get(name) is not None}
    split = str(fields["split"]).lower() in ("true", "yes") if fields.get("split") else None
    return Naming(named_at=named_at, split=split, **texts)


def write(root: Path, naming: Naming) -> str:
    """Add a record, and give its path."""
    header = {"schema_version": "1.0", "key": naming.key, "named_at": stamp(naming.named_at, "milliseconds")}
    text = yamlio.dump(header | dict(_set(naming)))
    path = f"{FOLDER}/{slug(naming.key, 48) or 'problem'}-{digest(text)[:8]}.yaml"
    files.write(layout.writable(root, path), text)
    return path
