"""From the paths that a person names to runs, each with its sub-agents."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from retro_ledger.agents import formats
from retro_ledger.agents.readers import run_folder
from retro_ledger.agents.readers.source import WHOLE, Extent
from retro_ledger.agents.run import Run
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.text import counted

_NEVER = datetime.max.replace(tzinfo=UTC)


def load(paths: Sequence[Path], extent: Extent = WHOLE) -> tuple[list[Run], list[str]]:
    """The runs, and warnings. A named file must be readable; one that was only found is passed over."""
    runs: dict[str, Run] = {}
    warnings: list[str] = []

    def add(path: Path, *, named: bool) -> bool:
        if (real := os.path.realpath(path)) in runs:
            return True
        try:
            runs[real] = run = run_folder.read(path) if path.is_dir() else formats.read(path, extent)
        except FormatError as error:
            if named:
                raise
            warnings.append(f"skipped {error.path}: {error.reason.removesuffix('; ' + formats.KNOWN)}")
            return False
        if bad := run.bad_lines:
            where = run.bad_file or path
            warnings.append(f"{where}: passed over {counted(len(bad), 'bad line')}, first at line {bad[0]}")
        for child in formats.child_files(run):
            # A resumed session's file may open under an older id than the one that its sub-agents name.
            if run.complete and add(child, named=False) and (found := runs[os.path.realpath(child)]).parent:
                found.parent = run.id
        return True

    for path in paths:
        if not path.is_dir() or run_folder.recognises(path):
            add(path, named=True)
        elif not sum(add(found, named=False) for found in _candidates(path)):
            raise RetroError(f"{path} holds no run; {formats.KNOWN}")
    _drop_copied_history(list(runs.values()))
    return _nested(list(runs.values())), warnings


def _candidates(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - {".git", "node_modules", "tool-results"})
        if run_folder.recognises(Path(parent)):
            folders.clear()
            yield Path(parent)
            continue
        for name in sorted(names):
            if name.endswith((".jsonl", ".json")) and not name.endswith(".meta.json"):
                yield Path(parent, name)


def _drop_copied_history(runs: list[Run]) -> None:
    """A forked session starts with a copy of its parent's records. They count for the earlier file."""
    if len(runs) < 2:
        return
    seen: set[object] = set()
    for run in sorted(runs, key=lambda run: (run.forkable, run.ended or _NEVER)):
        steps, requests = run.steps, run.requests
        copied_step = steps and (steps[0].key, steps[0].text) in seen
        copied_usage = not steps and requests and (requests[0].key, requests[0].tokens) in seen
        if run.forkable and (copied_step or copied_usage):
            run.steps = [step for step in steps if (step.key, step.text) not in seen]
            run.requests = [request for request in requests if (request.key, request.tokens) not in seen]
            run.started = next((step.time for step in run.steps if step.time), run.ended)
        seen.update((step.key, step.text) for step in steps if step.key)
        seen.update((request.key, request.tokens) for request in requests if request.key)


def _nested(runs: list[Run]) -> list[Run]:
    """The runs that have no parent among them, with the others as their children."""
    by_id = {(run.agent, run.id): run for run in reversed(runs)}
    tops = []
    for run in runs:
        parent = by_id.get((run.agent, run.parent or ""))
        if parent and all(parent is not member for member in run.family()):
            parent.children.append(run)
        else:
            tops.append(run)
    return tops
