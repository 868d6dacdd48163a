"""What `observe` tells whoever has noted a problem that the ledger knows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from retro_ledger.advice import watching
from retro_ledger.errors import RetroError
from retro_ledger.model import GOOD_NEWS, Observation, word
from retro_ledger.text import counted, one_line
from retro_ledger.workspace import Workspace

if TYPE_CHECKING:
    from retro_ledger.advice.table import Known, Table

_WIDTH = 300


def answer(workspace: Workspace, observation: Observation) -> str:
    """One line, or nothing. The entry is safe by now, so no trouble with the table is an error."""
    if word(observation.kind) in GOOD_NEWS or not _has_saved_files(workspace):
        return ""
    # Imported late: `observe` runs inside an agent's turn.
    from retro_ledger.advice import table, upkeep

    def saved_problem(known: "Table") -> "Known | None":
        problems = map(known.problem, _ranks(known, observation))
        return next((problem for problem in problems if problem.retros), None)

    known = None
    with suppress(OSError, RetroError):
        if not (workspace.root / table.PATH).exists():
            # Once in a clone. No host is counting the seconds here, as it does for a hook.
            from retro_ledger.advice import building

            building.current(workspace)
        known = upkeep.consult(workspace, saved_problem, unreviewed=False)
    if not known:
        return ""
    seen = f"Seen in {counted(known.retros, 'retro')} ({known.id})."
    if known.remedy:
        return f"{seen} What worked: {one_line(known.remedy, _WIDTH)}"
    if observation.workaround:
        return seen
    return f"{seen} No remedy is recorded; give --workaround if you find one."


def _ranks(known: "Table", observation: Observation) -> Iterator[int]:
    """By the failure, and only then by the words, which cost more to load."""
    if observation.error:
        from retro_ledger.advice import matching

        yield from matching.by_failure(known, observation.command or "", observation.error)
    from retro_ledger.advice import prose

    yield from prose.about(known, observation.description)


def _has_saved_files(workspace: Workspace) -> bool:
    return any(path.endswith(".md") for path in watching.saved_paths(workspace.root))
