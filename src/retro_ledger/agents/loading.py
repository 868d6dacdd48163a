"""From the paths that a person names to runs, each with its sub-agents."""

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from retro_ledger.agents.catalog import FORMATS, has_shape, transcripts_of
from retro_ledger.agents.readers import run_logs
from retro_ledger.agents.readers.source import WHOLE, Blob as Blob, Extent, Source
from retro_ledger.agents.run import Call, Reply, Request, Run
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.iterables import Progress
from retro_ledger.system import second_core
from retro_ledger.text import counted

T = TypeVar("T")

#: What another process should have to read for it to be worth starting.
_BYTES_A_PROCESS = 8_000_000
_TITLES = sorted(form.title for form in FORMATS.values())
_READABLE = (
    f"retro reads transcripts of {', '.join(_TITLES[:-1])} and {_TITLES[-1]}, "
    "swe-team run folders, and exported run notes"
)
_LINES_SNIFFED = 50
_NEVER = datetime.max.replace(tzinfo=UTC)
#: Providers' ids are long and random. A short one comes from a gateway that counts anew in each session.
_UNIQUE_ID_LENGTH = 20


class Reading(NamedTuple, Generic[T]):
    """`size` is in bytes."""

    read: Callable[[], T]
    size: int = 0


class _UnknownFormatError(FormatError):
    """The file could be read, and no reader knows it."""


def load(
    paths: Sequence[Path], extent: Extent = WHOLE, progress: Progress | None = None
) -> tuple[list[Run], list[str]]:
    """The runs, and warnings. A named file must be readable; one that was only found is passed over."""
    runs: dict[str, Run] = {}
    warnings: list[str] = []
    inside = {
        path: list(_candidates(path)) for path in paths if path.is_dir() and not run_logs.is_run_folder(path)
    }
    listed = [file for path in paths for file in inside.get(path, [path])]
    results = read_each([Reading(partial(read, path, extent), _size(path)) for path in listed], progress)
    ready = dict(zip(listed, results, strict=True))

    def add(path: Path, *, named: bool) -> bool:
        real = os.path.realpath(path)
        if real in runs:
            return True
        run = ready.get(path) or _attempt(partial(read, path, extent))
        if isinstance(run, FormatError):
            if named and isinstance(run, _UnknownFormatError):
                raise FormatError(f"{run.reason}; {_READABLE}", run.line, run.path)
            if named:
                raise run
            warnings.append(f"skipped {run.path}: {run.reason}")
            return False
        runs[real] = run
        warnings.extend(_warnings(run))
        for child in _child_files(run) if run.complete else ():
            if add(child, named=False):
                _adopt(run, runs[os.path.realpath(child)])
        return True

    for path in paths:
        if path not in inside:
            add(path, named=True)
        elif not sum(add(found, named=False) for found in inside[path]):
            raise RetroError(f"{path} holds no run; {_READABLE}")
    return joined(list(runs.values())), warnings


def read_each(readings: Sequence[Reading[T]], progress: Progress | None) -> Iterator[T | FormatError]:
    """What each reading gives, or why it failed, in order. Large ones are shared among the cores."""
    results = second_core.mapped(
        lambda it: _attempt(it.read), readings, worth_it_from=_BYTES_A_PROCESS, size=lambda it: it.size
    )
    for number, result in enumerate(results, 1):
        if progress:
            progress("Reading sessions", number, len(readings))
        yield result


def _attempt(read: Callable[[], T]) -> T | FormatError:
    try:
        return read()
    except FormatError as error:
        return error


def _size(path: Path) -> int:
    return path.stat().st_size if os.path.isfile(path) else 0  # noqa: PTH113 - it never raises


def read_family(path: Path | Blob, extent: Extent = WHOLE) -> list[Run]:
    """The run in a file, then those of its sub-agents that can be read, ready to be `joined`."""
    runs = [read(path, extent)]
    for child in _child_files(runs[0]) if isinstance(path, Path) else ():
        with suppress(FormatError):
            runs.append(read(child, extent))
            _adopt(runs[0], runs[-1])
    return runs


def joined(runs: Sequence[Run]) -> list[Run]:
    """The runs that have no parent among them, with the others as their children and no replays."""
    _drop_replays(runs)
    by_id = {(run.agent, run.id): run for run in reversed(runs)}
    tops = []
    for run in runs:
        parent = by_id.get((run.agent, run.parent or ""))
        if parent and all(parent is not member for member in run.family()):
            parent.children.append(run)
        else:
            tops.append(run)
    return tops


def _losses(run: Run) -> list[str]:
    """A warning if the reader missed much of this run's file. A stray bad line is not that."""
    if not run.losses:
        return []
    return [
        f"{run.path}: {'; '.join(run.losses)}. Results are incomplete: "
        "the file is damaged, or its format is newer than this version of retro."
    ]


def misread(path: Path) -> list[str]:
    """What a reader misses of a transcript, or why it cannot be read at all."""
    try:
        return _losses(read(path))
    except FormatError as error:
        return [f"{path}: {error.reason}"]


def _warnings(run: Run) -> Iterator[str]:
    if run.bad_lines:
        passed = counted(len(run.bad_lines), "bad line")
        yield f"{run.bad_file or run.path}: passed over {passed}, first at line {run.bad_lines[0]}"
    yield from _losses(run)


def _adopt(run: Run, child: Run) -> None:
    """A resumed session's file may open under an older id than the one that its sub-agents name."""
    if child.parent:
        child.parent = run.id


def _candidates(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - {".git", "node_modules", "tool-results"})
        if run_logs.is_run_folder(Path(parent)):
            folders.clear()
            yield Path(parent)
            continue
        # While a transcript is being packed or unpacked, both forms are there.
        for name in sorted(set(names) - {f"{name}.zst" for name in names}):
            if name.endswith((".jsonl", ".jsonl.zst", ".json")) and not name.endswith(".meta.json"):
                yield Path(parent, name)


def read(file: Path | Blob, extent: Extent = WHOLE) -> Run:
    """The run in one file or run folder, without its sub-agents."""
    if isinstance(file, Blob):
        run = _read(Path(file.name), extent, file.read())
        run.path, run.id = file.name, run.id or file.name
        return run
    if run_logs.is_run_folder(file):
        return run_logs.read_folder(file)
    if not file.is_file():
        raise FormatError("not a regular file" if file.exists() else "no such file or folder", path=str(file))
    run = _read(file, extent, None)
    run.id = run.id or str(file.resolve())
    return run


def _read(path: Path, extent: Extent, data: bytes | None) -> Run:
    read: Callable[[Source], Run] = _reader(Source(path, Extent(lines=_LINES_SNIFFED), data))
    return read(Source(path, extent, data))


def _child_files(run: Run) -> list[Path]:
    """The files of a session's sub-agents, where its reader knows a place for them."""
    reader = transcripts_of(run.agent).reader
    find = getattr(_module(reader), "child_files", None) if reader and run.parent is None else None
    return find(Path(run.path), run) if find else []


def _reader(source: Source) -> Any:
    """The function that reads this format. Only its module is imported."""
    formats = FORMATS.values()
    for _, record in source.records(dict[str, Any]):
        for each in formats:
            if any(has_shape(record, shape) for shape in each.line_shapes):
                return _module(each.reader).read
    problem = "not a known format" if source.lines else "the file is empty"
    line = 1
    try:
        keys = set(source.document(dict[str, msgspec.Raw]))
    except FormatError as error:
        keys, line = set(), error.line
        problem += f" ({error.reason})" if source.lines else ""
    for each in formats:
        if each.document_keys and keys.issuperset(each.document_keys):
            return _module(each.reader).read_document
    if "items" in keys:
        return run_logs.read_notes
    raise _UnknownFormatError(problem, line, str(source.path))


def _module(name: str) -> ModuleType:
    return import_module(f"retro_ledger.agents.readers.{name}")


def _drop_replays(runs: Sequence[Run]) -> None:
    """Count once what several files hold: a fork, a side question or a later snapshot replays its session.

    Each step and request stays in the earliest file that has it. A session comes before its sub-agents.
    """
    if len(runs) < 2:
        return
    seen: set[Hashable] = set()
    sessions: set[tuple[str, str]] = set()
    for run in sorted(runs, key=lambda run: (run.parent is not None, run.forkable, run.ended or _NEVER)):
        steps, requests = run.steps, run.requests
        if run.forkable or (run.agent, run.id) in sessions:
            _drop_copied_records(run, seen)
            _drop_repeated_requests(run, seen)
        if len(run.steps) < len(steps):
            run.started = next((step.time for step in run.steps if step.time), run.ended)
        sessions.add((run.agent, run.id))
        seen.update((step.key, step.text) for step in steps if step.key)
        seen.update((request.key, request.tokens) for request in requests if request.key)
        seen.update(_identity(run, request) for request in requests if request.id)


def _drop_copied_records(run: Run, seen: set[Hashable]) -> None:
    """Where the file opens with an exact copy."""
    steps, requests = run.steps, run.requests
    copied_step = steps and (steps[0].key, steps[0].text) in seen
    copied_usage = not steps and requests and (requests[0].key, requests[0].tokens) in seen
    if copied_step or copied_usage:
        run.steps = [step for step in steps if (step.key, step.text) not in seen]
        run.requests = [request for request in requests if (request.key, request.tokens) not in seen]


def _drop_repeated_requests(run: Run, seen: set[Hashable]) -> None:
    """Where the copy has new record ids or times, and only the provider's id gives it away."""
    own = [request for request in run.requests if not request.id or _identity(run, request) not in seen]
    if run.requests and run.requests[:1] != own[:1]:
        end = own[0].line if own else run.lines + 1
        # The replay ends with the agent's last step before its first new request. A prompt after that is new.
        replayed = (at for at, it in enumerate(run.steps) if it.line < end and isinstance(it, Call | Reply))
        run.steps = run.steps[max(replayed, default=-1) + 1 :]
    run.requests = own


def _identity(run: Run, request: Request) -> Hashable:
    if len(request.id) >= _UNIQUE_ID_LENGTH:
        return request.id
    return run.parent or run.id, request.id, request.tokens
