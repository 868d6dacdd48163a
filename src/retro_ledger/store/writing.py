"""Writing new retros, and changing entries in those that exist.

Any entry is made valid under schema 1.0 without losing a word of it. Whatever the schema has no room for
is kept, as it was typed, under `system.retro.original`.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from retro_ledger.errors import FormatError, InputError, in_file
from retro_ledger.iterables import grouped
from retro_ledger.model import KINDS, LENGTHS, SEVERITIES, SOURCES, STATUSES, Entry, choice, word
from retro_ledger.redact import redact, scrub
from retro_ledger.redact.values import MASK
from retro_ledger.store import layout, minih, retros
from retro_ledger.store.retros import Fields, bad_time, table, text_of
from retro_ledger.system import files, yamlio, yamlout
from retro_ledger.text import counted, markdown
from retro_ledger.times import parse_time, stamp

_REF = r"[^:]+:[A-Z]+-[0-9]{3,}"
#: Every entry has much the same keys.
_redacted_name = lru_cache(maxsize=256)(redact)
#: New values by their namespace under an entry's `system`, or under `TOP` for its own fields.
#: None removes a field from a namespace.
Change = Mapping[str, Mapping[str, str | None]]
TOP = ""


def _one_of(allowed: tuple[str, ...]) -> Callable[[str], str | None]:
    return lambda typed: word(typed) if word(typed) in allowed else None


def _time(typed: str) -> str | None:
    time = parse_time(typed)
    if not time:
        return None
    return stamp(time, "milliseconds" if time.microsecond else "seconds")


#: Each lifecycle field, and what gives its valid form, or None.
_LIFECYCLE: dict[str, Callable[[str], object]] = {
    "status": _one_of(STATUSES),
    "source": _one_of(SOURCES),
    "first_seen_at": _time,
    "last_harvested_at": _time,
    "resolved_by": str,
    "harvest_count": lambda typed: int(typed) if re.fullmatch(r"[0-9]{1,9}", typed) else None,
}


def valid_entry(typed: Fields, now: datetime, doubts: list[str]) -> Fields:
    """A valid, redacted entry, or a FormatError if it has no description or an unknown kind.

    Its id is settled by `new_retro`. Values that could not be understood are named in `doubts`.
    """
    rest: Fields = {key: value for key, value in _redacted(typed).items() if value is not None}
    if not text_of(rest, "description"):
        raise FormatError("the entry has no description")
    made: Fields = {"id": str(rest.pop("id", "")).strip(), "kind": _kind(rest)}
    for key, (shortest, longest) in LENGTHS.items():
        text = text_of(rest, key)
        if text:
            made[key] = _fitted(text, shortest, longest)
            if made[key] == text:
                del rest[key]
    severity = word(str(rest.get("severity", "none")))
    if severity in (*SEVERITIES, "none"):
        rest.pop("severity", None)
        made |= {"severity": severity} if severity in SEVERITIES else {}
    else:
        doubts.append(f"severity {severity[:40]!r} is none of {', '.join(SEVERITIES)}")
    listed = rest.get("references")
    if isinstance(listed, list) and all(isinstance(it, str) and re.fullmatch(_REF, it) for it in listed):
        made["references"] = rest.pop("references")
    made["system"] = _system(rest, now, doubts)
    return made


def _kind(rest: Fields) -> str:
    if word(text_of(rest, "kind") or "") == "win":
        return "gift"
    try:
        return choice("kind", str(rest.pop("kind", "difficulty")), KINDS)
    except InputError as error:
        raise FormatError(str(error)) from None


def _fitted(text: str, shortest: int, longest: int) -> str:
    if len(text) < shortest:
        return f"{text} (as typed)"
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _system(rest: Fields, now: datetime, doubts: list[str]) -> Fields:
    system = dict(rest.pop("system")) if isinstance(rest.get("system"), dict) else {}
    rest |= {
        f"system.{key}": system.pop(key) for key in [*system] if not isinstance(system[key], dict | None)
    }
    compound: Fields = {"status": "open", "source": "agent-self", "first_seen_at": stamp(now, "milliseconds")}
    beside = {
        key: rest.pop(key) for key in _LIFECYCLE if key in rest and key not in table(system, "compound")
    }
    for key, value in (beside | table(system, "compound")).items():
        valid = _LIFECYCLE[key](value) if key in _LIFECYCLE and isinstance(value, str) else None
        if valid is not None:
            compound[key] = valid
        elif value is not None:
            rest[f"system.compound.{key}"] = value
            if key in _LIFECYCLE:
                doubts.append(
                    bad_time(key, value) if key.endswith("_at") else f"{key} {str(value)[:40]!r} is not valid"
                )
    own = table(system, "retro")
    if rest:
        own = own | {"original": table(own, "original") | rest}
    others = {key: value for key, value in system.items() if value and key not in ("compound", "retro")}
    return {"compound": compound, **others, **({"retro": own} if own else {})}


def _redacted(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {_redacted_name(name): _redacted(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, key) for item in value]
    if not isinstance(value, str):
        return value
    return MASK if _names_a_secret(key) else redact(value)


@lru_cache(maxsize=256)
def _names_a_secret(key: str) -> bool:
    """A key such as `password` says what its value is."""
    return redact(f'{key}="value"') != f'{key}="value"'


def _numbered(entries: list[Fields]) -> list[Fields]:
    """The entries with valid ids that differ. The first to hold an id keeps it."""
    taken = {fields["id"].upper() for fields in entries}
    used: set[str] = set()
    counters = Counter[str]()
    numbered = []
    for fields in entries:
        wanted = fields["id"].upper()
        if wanted in used or not re.fullmatch(r"[A-Z]+-[0-9]{3,}", wanted):
            prefix = KINDS[fields["kind"]]
            while not counters[prefix] or f"{prefix}-{counters[prefix]:03}" in taken:
                counters[prefix] += 1
            wanted = f"{prefix}-{counters[prefix]:03}"
            taken.add(wanted)
            if fields["id"]:
                own = table(fields["system"], "retro")
                own = own | {"original": table(own, "original") | {"id": fields["id"]}}
                fields = fields | {"system": fields["system"] | {"retro": own}}
        used.add(wanted)
        numbered.append(fields | {"id": wanted})
    return numbered


def new_retro(
    agent: str, times: Sequence[datetime], summary: str, entries: list[Fields], name: str = "", **more: object
) -> Fields:
    """The fields of a retro that spans these times. Its id ends in `name`, or else at random."""
    return {
        "schema_version": "1.0",
        "retro_id": f"{stamp(min(times))}-{agent}-{name or os.urandom(4).hex()}",
        "agent": agent,
        **more,
        "started_at": stamp(min(times)),
        "ended_at": stamp(max(times)),
        "summary": summary,
        "entries": _numbered(entries),
    }


def path_for(document: Fields) -> str:
    started_at = parse_time(document["started_at"])
    assert started_at
    name = f"T{started_at:%H-%M-%S}Z-{retros.short_hash(document['retro_id'])}.retro.md"
    return f"{layout.RETROS}/{document['agent']}/{started_at.date().isoformat()}/{name}"


def render(document: Fields) -> str:
    """The file for a new retro, whose entries `valid_entry` has made.

    It is not checked against the schema again: loading jsonschema takes a quarter of a hook's time.
    """
    kinds = Counter(entry["kind"] for entry in document["entries"])
    title = f"# Retro: {document['agent']}, {document['started_at'][:10]}"
    tally = ", ".join(f"{number} {kind}" for kind, number in kinds.items())
    body = [title, "", f"{counted(kinds.total(), 'entry')}: {tally}.", ""]
    for entry in document["entries"][:20]:
        body.append(f"- **{entry['id']}** {markdown(entry['description'], 160)}")
    if kinds.total() > 20:
        body.append(f"- and {kinds.total() - 20} more")
    text = f"---\n{yamlout.block(document)}---\n\n" + "\n".join(body) + "\n"
    _require_readable(text, path_for(document))
    return text


def _require_readable(text: str, path: str) -> None:
    if len(text.encode()) > files.MAX_BYTES:
        reason = f"it would be over the limit of {files.MAX_BYTES >> 20} MiB; take fewer entries at a time"
        raise FormatError(reason, path=path)


def stored_fields(root: Path, entry: Entry) -> Fields:
    """An entry's fields as its file has them, foreign ones included."""
    document = _minih_run(root, entry) if minih.holds(entry.path) else retros.load(root, entry.path)
    fields: Fields = document["entries"][_finder(document)(entry)]
    return fields


def change_entries(
    root: Path, changes: Mapping[Entry, Change], before_writing: Callable[[], None]
) -> list[str]:
    """Apply changes under the ledger's lock, and give the files changed.

    Every file is edited in memory first, so one that cannot be edited stops them all.
    """
    by_retro = grouped(changes, lambda entry: (entry.path, entry.retro_id))
    with files.locked(layout.writable(root, layout.BUFFERS)):
        edited = dict(_edit(root, group, changes) for group in by_retro.values())
        targets = {name: layout.writable(root, name) for name in edited}
        before_writing()
        for name, text in edited.items():
            files.remove_leftovers(targets[name])
            files.write(targets[name], text)
    return sorted(edited)


def _edit(root: Path, of_one_retro: list[Entry], changes: Mapping[Entry, Change]) -> tuple[str, str]:
    def change(old: Fields) -> Fields:
        entries, index_of = list(old["entries"]), _finder(old)
        for entry in of_one_retro:
            entries[index_of(entry)] = _changed(entries[index_of(entry)], changes[entry])
        return old | {"entries": entries}

    path = of_one_retro[0].path
    # A log has no place for a status. Its run becomes a retro with the same id, which then wins.
    adopted = _adopted(_minih_run(root, of_one_retro[0])) if minih.holds(path) else None
    path = path_for(adopted) if adopted else path
    with in_file(path):
        text = render(adopted) if adopted and not (root / path).exists() else files.read_exact(root / path)
        text = yamlio.with_header(text, change, retros.DIALECT)
    _require_readable(text, path)
    return path, text


def _changed(fields: Fields, change: Change) -> Fields:
    system = dict(table(fields, "system"))
    for namespace in sorted(change.keys() - {TOP}):
        values = change[namespace]
        merged = table(system, namespace) | dict(values)
        merged = {key: value for key, value in merged.items() if value is not None or key not in values}
        if merged:
            system[namespace] = merged
        elif system.get(namespace):
            del system[namespace]
    status = change.get("compound", {}).get("status")
    # Some writers put the status beside the description, and the two must not disagree.
    beside = {"status": status} if status and "status" in fields else {}
    return fields | beside | dict(change.get(TOP, {})) | {"system": system}


def _finder(document: Fields) -> Callable[[Entry], int]:
    """Finds an entry's place in the file as it is now. A repeated id is told apart by its text."""
    listed = document["entries"]
    places = grouped(range(len(listed)), lambda index: listed[index]["id"].strip())

    def index_of(entry: Entry) -> int:
        found = places.get(entry.id, [])
        if len(found) > 1:
            found = [index for index in found if listed[index]["description"] == entry.description]
        if len(found) != 1:
            raise FormatError(
                f"{entry.id} is not in the file exactly once; run `retro check`", path=entry.path
            )
        return found[0]

    return index_of


def _minih_run(root: Path, entry: Entry) -> Fields:
    for run in minih.runs(root, entry.path, []):
        if run["retro_id"] == entry.retro_id:
            return run
    raise FormatError(f"the run of {entry.ref} is no longer in this log", path=entry.path)


def _adopted(run: Fields) -> Fields:
    started_at = parse_time(run["started_at"])
    assert started_at
    entries = [valid_entry(fields, started_at, []) for fields in run["entries"]]
    return run | {"summary": scrub(run["summary"])[:2000], "entries": entries}
