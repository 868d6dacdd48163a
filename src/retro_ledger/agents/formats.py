"""Tell a file's format from its content, and read it. Only the reader that is needed gets imported."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec

from retro_ledger.agents.catalog import AGENTS, transcripts_of
from retro_ledger.agents.readers.source import WHOLE, Blob, Extent, Source
from retro_ledger.agents.run import Run
from retro_ledger.errors import FormatError

_TITLES = sorted(agent.title for agent in AGENTS.values())
KNOWN = (
    f"retro reads transcripts of {', '.join(_TITLES[:-1])} and {_TITLES[-1]}, "
    "swe-team run folders, and exported run notes"
)
_LINES_SNIFFED = 50


def read(file: Path | Blob, extent: Extent = WHOLE) -> Run:
    """The run in one file, without its sub-agents."""
    if isinstance(file, Blob):
        run = _read(Path(file.name), extent, file.read())
        run.path, run.id = file.name, run.id or file.name
        return run
    if not file.is_file():
        raise FormatError("not a regular file" if file.exists() else "no such file or folder", path=str(file))
    run = _read(file, extent, None)
    run.id = run.id or str(file.resolve())
    return run


def child_files(run: Run) -> list[Path]:
    """The files of a session's sub-agents, where its reader knows a place for them."""
    reader = transcripts_of(run.agent).reader
    find = getattr(_module(reader), "child_files", None) if reader and run.parent is None else None
    return find(Path(run.path), run) if find else []


def _read(path: Path, extent: Extent, data: bytes | None) -> Run:
    read: Callable[[Source], Run] = _reader(Source(path, Extent(lines=_LINES_SNIFFED), data))
    return read(Source(path, extent, data))


def _reader(source: Source) -> Any:
    formats = [agent.transcripts for agent in AGENTS.values()]
    for _, record in source.records(dict[str, Any]):
        for each in formats:
            if each.recognises and each.recognises(str(record.get("type") or ""), record):
                return _module(each.reader).read
    problem = "not a known format" if source.lines else "the file is empty"
    line = 1
    try:
        keys = set(source.document(dict[str, msgspec.Raw]))
    except FormatError as error:
        keys, line = set(), error.line
        problem += f" ({error.reason})" if source.lines else ""
    for each in formats:
        if each.document_keys and each.document_keys <= keys:
            return _module(each.reader).read_document
    if "items" in keys:
        return _module("run_notes").read_document
    raise FormatError(f"{problem}; {KNOWN}", line, str(source.path))


def _module(name: str) -> ModuleType:
    return import_module(f"retro_ledger.agents.readers.{name}")
