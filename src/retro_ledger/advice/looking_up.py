"""`recall`: what worked before, for an error or a question."""

from collections.abc import Callable
from dataclasses import dataclass

from retro_ledger.advice import building, matching, prose, table
from retro_ledger.advice.table import Known, Table
from retro_ledger.workspace import Workspace

MOST = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Hint:
    """A known problem's remedy. `problem` is its id, and `count` the number of its entries."""

    problem: str
    title: str
    remedy: str
    count: int


def recall(workspace: Workspace, text: str, command: str) -> list[Hint]:
    """Best first, from the ledger as it is now."""
    # An error that was copied from a web page has no-break spaces.
    spaced = text.replace("\N{NO-BREAK SPACE}", " ")
    problems = _ask(workspace, lambda known: _look_up(known, spaced, command))
    found = [
        Hint(problem=it.id, title=it.title, remedy=it.remedy, count=it.times) for it in problems if it.remedy
    ]
    return found[:MOST]


def unresolved(workspace: Workspace) -> list[Known]:
    """The costliest problems, as an agent may be told of them."""
    return _ask(workspace, Table.unresolved)


def _ask(workspace: Workspace, question: Callable[[Table], list[Known]]) -> list[Known]:
    workspace.require_enabled()
    try:
        return question(building.current(workspace))
    except table.DAMAGE:
        return question(building.current(workspace, trust_stored=False))


def _look_up(known: Table, text: str, command: str) -> list[Known]:
    if not text.strip():
        ranks = matching.by_command(known, command)
    else:
        ranks = matching.by_failure(known, command, text)
        if not ranks and not command and prose.is_question(text):
            ranks = prose.about(known, text)
    return [known.problem(rank) for rank in ranks]
