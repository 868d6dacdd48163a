"""A team's records of its problems: the title, the remedy, and how to recognise the failure.

Retro writes a new small file each time and never edits one, so branches always merge. For each key, the
newest file that has a field wins, unless a person typed that field in a file with no `named_at`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from retro_ledger.errors import FormatError
from retro_ledger.failures.problems import TeamProblems, item_fault
from retro_ledger.model import Notice
from retro_ledger.store import layout, retros
from retro_ledger.system import files, yamlio
from retro_ledger.text import digest, is_slip, slug
from retro_ledger.times import parse_time, stamp

FOLDER = f"{layout.HARNESS}/problems"
_TEXTS = ("key", "title", "remedy", "merged_into")
_LISTS = ("match", "examples")
#: What a record may set for its key.
_SETTINGS = ("title", "remedy", "merged_into", "split", *_LISTS)
_KEYS = frozenset((*_TEXTS, *_LISTS, "schema_version", "named_at", "split", "error", "command"))
_DIALECT = yamlio.Dialect(_KEYS, frozenset((*_TEXTS, "error", "command")))
#: The `named_at` of a record that has none.
_UNDATED = datetime.fromtimestamp(0, UTC)

#: The items of `match` or `examples`, each with an `error`, a `command` or both.
Items = tuple[Mapping[str, str], ...]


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
    match: Items | None = field(default=None, hash=False)
    examples: Items | None = field(default=None, hash=False)
    #: For each field that a person typed in a record with no `named_at`, that file.
    typed_in: Mapping[str, str] = field(default_factory=dict, hash=False)


def changes_anything(record: Naming, standing: Naming | None) -> bool:
    return any((value or None) != (getattr(standing, name, None) or None) for name, value in _given(record))


def overruled(record: Naming, standing: Naming | None) -> Iterator[Notice]:
    """A notice for each field of a new record that will have no effect, because a typed one wins."""
    for name, value in _given(record):
        if standing and name in standing.typed_in and value != getattr(standing, name):
            reason = f"the {name} that is typed in this file wins over the new one; edit it here"
            yield Notice(standing.typed_in[name], 1, reason)


def team_problems(namings: Mapping[str, Naming]) -> TeamProblems:
    """The records that say how to recognise their failure. A merged one speaks for the key that it is in."""
    final = final_keys(namings)
    records = []
    for own in namings.values():
        key = final.get(own.key, own.key)
        home = namings.get(key, own)
        title, remedy = home.title or own.title, home.remedy or own.remedy
        records.append({"key": key, "title": title, "remedy": remedy, "match": own.match})
    return TeamProblems(records)


def _given(record: Naming) -> list[tuple[str, Any]]:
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


def read_all(root: Path, skipped: list[Notice]) -> dict[str, Naming]:
    """What stands for each key."""
    found = read_each(root, skipped).values()
    standing: dict[str, Naming] = {}
    for newer in sorted(found, key=lambda naming: (naming.named_at == _UNDATED, naming.named_at)):
        older = standing.get(newer.key, newer)
        standing[newer.key] = replace(
            older,
            **dict(_given(newer)),
            named_at=max(older.named_at, newer.named_at),
            split_at=newer.named_at if newer.split else older.split_at,
            typed_in={**older.typed_in, **newer.typed_in},
        )
    return standing


def read_each(root: Path, skipped: list[Notice]) -> dict[str, Naming]:
    """The record in each file. A bad pattern or example is left out, and the rest of its record stays."""
    found = {}
    for name in files.names_in(root / FOLDER):
        if not name.endswith((".yaml", ".yml")):
            continue
        path = f"{FOLDER}/{name}"
        flaws: list[retros.Flaw] = []
        try:
            text = files.read_text(root / path)
            found[path] = _parse(text, path, flaws)
        except FormatError as error:
            is_unquoted = any(sign in error.reason for sign in ("escape", "mapping values", "expected"))
            way_out = "; try single quotes round the text" if is_unquoted else ""
            skipped.append(Notice(path, error.line, error.reason + way_out))
        else:
            skipped += retros.notices(path, text, flaws)
    return found


def _parse(text: str, path: str, flaws: list[retros.Flaw]) -> Naming:
    fields = yamlio.load(text, _DIALECT)
    if not isinstance(fields, dict) or str(fields.get("schema_version", 1)).partition(".")[0] != "1":
        raise FormatError("not a problem record of version 1.x")
    for name in _TEXTS:
        if not isinstance(fields.get(name), str | None):
            raise FormatError(f"{name} must be text; quote it")
    if not (fields.get("key") or "").strip():
        raise FormatError("the required field key is missing")
    named_at = parse_time(str(fields["named_at"])) if fields.get("named_at") else _UNDATED
    if not named_at:
        raise FormatError(retros.bad_time("named_at", fields["named_at"]))
    flaws += _misplaced(fields)
    given: dict[str, Any] = {name: fields[name].strip() for name in _TEXTS if fields.get(name) is not None}
    given |= {name: _items(name, fields[name], flaws) for name in _LISTS if fields.get(name) is not None}
    if fields.get("split"):
        given["split"] = str(fields["split"]).lower() in ("true", "yes")
    typed_in = dict.fromkeys(given, path) if named_at == _UNDATED else {}
    return Naming(named_at=named_at, typed_in=typed_in, **given)


def _misplaced(fields: dict[str, Any]) -> Iterator[retros.Flaw]:
    for key in fields.keys() & {"error", "command"}:
        yield (key,), f"{key} is not read here; it belongs in an item of match"
    for key in fields.keys() - _KEYS:
        for meant in _SETTINGS:
            if is_slip(key, meant) or key == f"{meant}es":
                yield (key,), f"{key} is not read; did you mean {meant}?"


def _items(name: str, typed: Any, flaws: list[retros.Flaw]) -> Items:
    sound = []
    # One item may be given without its dash.
    for at, item in enumerate(typed if isinstance(typed, list) else [typed]):
        at_fault, reason = item_fault(item) if name == "match" else _example_fault(item)
        if reason:
            flaws.append(((name, at, at_fault), reason))
        else:
            sound.append({key: text.strip("\n") for key, text in item.items() if text})
    return tuple(sound)


def _example_fault(item: Any) -> tuple[str, str]:
    is_sound = isinstance(item, dict) and all(
        key in ("error", "command") and isinstance(text, str | None) for key, text in item.items()
    )
    return "", "" if is_sound else "an example has only `command` and `error`, both as text"


def write(root: Path, naming: Naming) -> str:
    """Add a record, and give its path."""
    header = {"schema_version": "1.0", "key": naming.key, "named_at": stamp(naming.named_at, "milliseconds")}
    text = yamlio.dump(header | dict(_given(naming)))
    path = f"{FOLDER}/{slug(naming.key, 48) or 'problem'}-{digest(text)[:8]}.yaml"
    files.write(layout.writable(root, path), text)
    return path
