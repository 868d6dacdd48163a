"""From the paths that a person names to runs, each with its sub-agents."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from retro_ledger.agents import formats
from retro_ledger.agents.formats import read as read
from retro_ledger.agents.parallel import read_each
from retro_ledger.agents.readers import run_folder
from retro_ledger.agents.readers.source import WHOLE, Extent
from retro_ledger.agents.readers.source import Blob as Blob
from retro_ledger.agents.replays import drop_replays
from retro_ledger.agents.run import Run
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.text import counted


def load(paths: Sequence[Path], extent: Extent = WHOLE) -> tuple[list[Run], list[str]]:
    """The runs, and warnings. A named file must be readable; one that was only found is passed over."""
    runs: dict[str, Run] = {}
    warnings: list[str] = []
    inside = {path: list(_candidates(path)) for path in paths if _holds_runs(path)}
    listed = [file for path in paths for file in inside.get(path, [path])]
    read_one = partial(_read_any, extent)
    ready = dict(zip(listed, read_each(read_one, listed), strict=True))

    def add(path: Path, *, named: bool) -> bool:
        real = os.path.realpath(path)
        if real in runs:
            return True
        run = ready.get(path) or next(read_each(read_one, [path]))
        if isinstance(run, FormatError):
            if named:
                raise run
            warnings.append(f"skipped {run.path}: {run.reason.removesuffix('; ' + formats.KNOWN)}")
            return False
        runs[real] = run
        warnings.extend(_warnings(run))
        for child in formats.child_files(run) if run.complete else ():
            if add(child, named=False):
                _adopt(run, runs[os.path.realpath(child)])
        return True

    for path in paths:
        if path not in inside:
            add(path, named=True)
        elif not sum(add(found, named=False) for found in inside[path]):
            raise RetroError(f"{path} holds no run; {formats.KNOWN}")
    return joined(list(runs.values())), warnings


def _holds_runs(path: Path) -> bool:
    return path.is_dir() and not run_folder.recognises(path)


def _read_any(extent: Extent, path: Path) -> Run:
    return run_folder.read(path) if path.is_dir() else read(path, extent)


def read_family(path: Path, extent: Extent = WHOLE) -> list[Run]:
    """The run in a file, then those of its sub-agents that can be read, ready to be `joined`."""
    runs = [read(path, extent)]
    for child in formats.child_files(runs[0]):
        with suppress(FormatError):
            runs.append(read(child, extent))
            _adopt(runs[0], runs[-1])
    return runs


def joined(runs: Sequence[Run]) -> list[Run]:
    """The runs that have no parent among them, with the others as their children and no replays."""
    drop_replays(runs)
    by_id = {(run.agent, run.id): run for run in reversed(runs)}
    tops = []
    for run in runs:
        parent = by_id.get((run.agent, run.parent or ""))
        if parent and all(parent is not member for member in run.family()):
            parent.children.append(run)
        else:
            tops.append(run)
    return tops


def losses(run: Run) -> list[str]:
    """A warning if the reader missed much of this run's file. A stray bad line is not that."""
    if not run.losses:
        return []
    return [
        f"{run.path}: {'; '.join(run.losses)}. Results are incomplete: "
        "the file is damaged, or its format is newer than this version of retro."
    ]


def misread(path: Path) -> list[str]:
    """The `losses` of a transcript, or why it cannot be read at all."""
    try:
        return losses(read(path))
    except FormatError as error:
        return [f"{path}: {error.reason.removesuffix('; ' + formats.KNOWN)}"]


def _warnings(run: Run) -> Iterator[str]:
    if run.bad_lines:
        passed = counted(len(run.bad_lines), "bad line")
        yield f"{run.bad_file or run.path}: passed over {passed}, first at line {run.bad_lines[0]}"
    yield from losses(run)


def _adopt(run: Run, child: Run) -> None:
    """A resumed session's file may open under an older id than the one that its sub-agents name."""
    if child.parent:
        child.parent = run.id


def _candidates(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - {".git", "node_modules", "tool-results"})
        if run_folder.recognises(Path(parent)):
            folders.clear()
            yield Path(parent)
            continue
        # While a transcript is being packed or unpacked, both forms are there.
        for name in sorted(set(names) - {f"{name}.zst" for name in names}):
            if name.endswith((".jsonl", ".jsonl.zst", ".json")) and not name.endswith(".meta.json"):
                yield Path(parent, name)
