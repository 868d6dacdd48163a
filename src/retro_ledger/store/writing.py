"""Writing new retros, and changing entries in those that exist."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from retro_ledger.errors import FormatError, in_file
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry
from retro_ledger.redact import scrub
from retro_ledger.store import conform, layout, minih, retros
from retro_ledger.store.retros import Fields, table
from retro_ledger.system import files, yamlio, yamlout
from retro_ledger.text import counted, markdown
from retro_ledger.times import parse_time, stamp

#: New values by their namespace under an entry's `system`, or under `TOP` for its own fields.
#: None removes a field from a namespace.
Change = Mapping[str, Mapping[str, str | None]]
TOP = ""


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
        "entries": conform.number(entries),
    }


def path_for(document: Fields) -> str:
    started_at = parse_time(document["started_at"])
    assert started_at
    name = f"T{started_at:%H-%M-%S}Z-{retros.short_hash(document['retro_id'])}.retro.md"
    return f"{layout.RETROS}/{document['agent']}/{started_at.date().isoformat()}/{name}"


def render(document: Fields) -> str:
    """The file for a new retro, whose entries `conform` has made valid.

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
    entries = [conform.entry(fields, started_at, []) for fields in run["entries"]]
    return run | {"summary": scrub(run["summary"])[:2000], "entries": entries}
