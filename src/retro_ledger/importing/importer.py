"""Write the notes of other tools' logs as retros, one for each log and day, and each note once."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from retro_ledger import known
from retro_ledger.agents import catalog
from retro_ledger.errors import FormatError, InputError
from retro_ledger.failures.stored import kept
from retro_ledger.importing import records, written
from retro_ledger.importing.notes import Earlier, Log, Note, words
from retro_ledger.model import Entry, Notice, Retro
from retro_ledger.redact import scrub
from retro_ledger.store import fixes, layout, retros, writing
from retro_ledger.store.retros import Fields
from retro_ledger.system import files
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted, digest, one_line
from retro_ledger.times import stamp
from retro_ledger.workspace import Workspace

_SEARCH = known.load("logs")["search"]
MAX_DEPTH = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportedLog:
    """One file. Of its `entries`, the `new` ones were added, and `resolved` are closed in the file.

    `closed` counts those that were imported as open before, and have been resolved in the file since.
    """

    path: str
    tool: str
    entries: int
    new: int
    resolved: int
    closed: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Imported:
    """Nothing was taken from a file that is `refused`. `warnings` name what was left out of the others."""

    logs: tuple[ImportedLog, ...]
    retros: tuple[Retro, ...]
    refused: tuple[Notice, ...]
    warnings: tuple[Notice, ...]


def import_logs(workspace: Workspace, paths: Sequence[Path], *, dry_run: bool) -> Imported:
    workspace.require_enabled()
    read, refused, warnings = {}, [], []
    for path in _files(workspace, paths):
        name = scrub(files.shown(path.parent.resolve() / path.name, workspace.root, home=True))
        try:
            read[name] = read_log(path)
        except FormatError as error:
            refused.append(Notice(name, error.line, error.reason))
            continue
        warnings += [Notice(name, line, reason) for line, reason in sorted(read[name].left_out)]
        _name_and_date(read[name], path)
    if dry_run or not any(log.notes for log in read.values()):
        logs, documents, _ = _plan(workspace, read)
    else:
        with files.locked(layout.writable(workspace.root, f"{layout.BUFFERS}/import")):
            logs, documents, closing = _plan(workspace, read)
            _write(workspace, documents, closing)
    new = (retros.decode(document, writing.path_for(document), []) for document in documents)
    return Imported(logs=tuple(logs), retros=tuple(new), refused=tuple(refused), warnings=tuple(warnings))


def _files(workspace: Workspace, paths: Sequence[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in paths or [workspace.root]:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        logs = list(_logs_in(path.resolve())) if path.is_dir() else [path.absolute()]
        if paths and not logs:
            raise InputError(f"found no log in {path}; name the file itself")
        for log in logs:
            found.setdefault(log.resolve(), log)
    return list(found.values())


def _name_and_date(log: Log, path: Path) -> None:
    """Give each note an id that lasts. One with no date gets that of its line's commit, or of the file."""
    blamed = Repository(path.parent).blame(path.name) if any(not note.time for note in log.notes) else {}
    seen = Counter[str]()
    for note in log.notes:
        day = note.time.date() if note.time else ""
        name = note.id or f"{day} {' '.join(words(note.text))}"
        seen[name] += 1
        note.id = digest(f"{name} {seen[name]}")[:16]
        if not note.time:
            note.undated = True
            modified = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
            note.time = blamed[note.line][1] if note.line in blamed else modified


def _plan(
    workspace: Workspace, read: dict[str, Log]
) -> tuple[list[ImportedLog], list[Fields], dict[Entry, Note]]:
    """What each log gives, the new retros, and the stored entries that their log has closed since."""
    earlier = Earlier(workspace.root)
    logs: list[ImportedLog] = []
    closing: dict[Entry, Note] = {}
    new: set[str | None] = set()
    days: dict[tuple[str, str, date], list[tuple[str, Note]]] = defaultdict(list)
    for name, log in read.items():
        added, closed = len(new), len(closing)
        for note, before in earlier.matched(name, log.notes):
            if not before and note.id not in new:
                new.add(note.id)
                # Most logs do not say who wrote a note. The tool's name then stands in.
                is_signed = note.agent.lower() not in ("", catalog.UNKNOWN)
                agent = catalog.canonical(note.agent) if is_signed else log.tool
                days[log.tool, agent, note.when.date()].append((name, note))
            elif before and note.status != "open" and before.was_open and before.entry.unresolved:
                closing[before.entry] = note
        logs.append(
            ImportedLog(
                path=name,
                tool=log.tool,
                entries=len(log.notes),
                new=len(new) - added,
                resolved=sum(note.status != "open" for note in log.notes),
                closed=len(closing) - closed,
            )
        )
    documents = [_retro(tool, agent, notes) for (tool, agent, _), notes in days.items()]
    return logs, sorted(documents, key=lambda document: document["retro_id"]), closing


def _write(workspace: Workspace, documents: list[Fields], closing: dict[Entry, Note]) -> None:
    """Each retro is whole or absent, so an import that is killed is finished by running it again."""
    texts = {layout.writable(workspace.root, writing.path_for(it)): writing.render(it) for it in documents}
    workspace.require_enabled()
    for path, text in texts.items():
        if not path.exists():
            files.write(path, text)
    changes = {
        entry: {"compound": _closure(note), "retro": {"imported_as": note.status}}
        for entry, note in closing.items()
    }
    if changes:
        writing.change_entries(workspace.root, changes, workspace.require_enabled)


def _retro(tool: str, agent: str, notes: list[tuple[str, Note]]) -> Fields:
    """Nothing in it depends on today, so two people who import one log write the same file."""
    notes.sort(key=lambda pair: pair[1].when)
    times = [note.when for _, note in notes]
    name = digest(" ".join(note.id or "" for _, note in notes))[:8]
    summary = f"retro import: {counted(len(notes), 'entry')} from {tool}"
    return writing.new_retro(agent, times, summary, [_entry(*it) for it in notes], name)


def _entry(path: str, note: Note) -> Fields:
    failure = kept(_plain(note.command), _plain(note.error)) if note.error else None
    own = {
        "imported": note.id,
        "imported_as": note.status,
        "evidence": [f"{_plain(path)}:{note.line}"],
        "problem": one_line(note.problem, 100),
        "command": failure and failure.command,
        "error": failure and failure.error,
        "original": {_plain(label): _plain(text) for label, text in note.extra.items()},
    }
    lifecycle = {"source": "user" if note.by_user else "agent-self", "first_seen_at": stamp(note.when)}
    fields = {
        "kind": note.kind,
        "description": _plain(note.text),
        "target": _plain(note.target) or None,
        "severity": note.severity,
        "workaround": _plain(note.remedy) or None,
        "system": {
            "compound": lifecycle | _closure(note),
            "retro": {key: value for key, value in own.items() if value},
        },
    }
    return writing.valid_entry(fields, note.when, [])


def _closure(note: Note) -> dict[str, str]:
    if note.status == "open":
        return {}
    how = one_line(_plain(note.resolution), 300)
    return {
        "status": note.status,
        "resolved_by": f"{fixes.CLOSED_IN_LOG}: {how}" if how else fixes.CLOSED_IN_LOG,
        "last_harvested_at": stamp(max(note.resolved_at or note.when, note.when)),
    }


def _plain(text: str) -> str:
    """With no secret or person's name, and no half of a character that JSON let through."""
    return scrub(text.encode(errors="replace").decode())


def _logs_in(folder: Path) -> Iterator[Path]:
    """The logs in a folder and below it, but not those of other repositories."""
    for parent, folders, leaves in os.walk(folder):
        here = Path(parent)
        paths = (here / name for name in sorted(leaves))
        yield from (path for path in paths if re.search(_SEARCH["log"], path.as_posix()))
        deeper = len(here.relative_to(folder).parts) < MAX_DEPTH
        folders[:] = [name for name in sorted(folders) if deeper and _is_searched(here / name)]


def _is_searched(folder: Path) -> bool:
    if folder.name.startswith("."):
        return folder.name in _SEARCH["tool_folders"]
    return folder.name not in _SEARCH["foreign_folders"] and not os.path.lexists(folder / ".git")


def read_log(path: Path) -> Log:
    """A file's notes, or a FormatError if it cannot be split."""
    text = files.read_text(path)
    if not text.strip():
        return Log("papercuts")
    if path.suffix.lower() == ".jsonl" or text.lstrip().startswith('{"'):
        return records.read(text)
    return written.read(path, text)
