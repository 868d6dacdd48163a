"""What worked before: the answers that `recall` and `observe` give."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from retro_ledger.advice import table, upkeep
from retro_ledger.errors import RetroError
from retro_ledger.failures import lines
from retro_ledger.model import GOOD_NEWS, Observation, word
from retro_ledger.text import counted, one_line
from retro_ledger.workspace import Workspace

T = TypeVar("T")

MOST = 3
_LONGEST_QUESTION = 500
_ANSWER_WIDTH = 300


@dataclass(frozen=True, slots=True, kw_only=True)
class Hint:
    """A known problem's remedy. `problem` is its id, and `count` the number of its entries.

    A remedy is `proven` if someone who met the problem says that it worked. Otherwise it is advice.
    """

    problem: str
    title: str
    remedy: str
    count: int
    proven: bool = True


def render(hints: list[Hint]) -> str:
    paragraphs = []
    for hint in hints:
        seen = f" (seen {counted(hint.count, 'time')})" if hint.count else ""
        label = "What worked" if hint.proven else "Advice"
        paragraphs.append(f"{hint.problem}  {hint.title}{seen}\n{label}: {hint.remedy}")
    return "\n\n".join(paragraphs)


def look_up(workspace: Workspace, text: str, command: str) -> tuple[list[Hint], list[str]]:
    """The hints, best first, and a warning for each of the ledger's files that could not be read."""
    # An error that was copied from a web page has no-break spaces.
    spaced = text.replace("\N{NO-BREAK SPACE}", " ")
    problems, skipped = ask(workspace, lambda stored: (_matching(stored, spaced, command), stored.skipped()))
    hints = [
        Hint(problem=it.id, title=it.title, remedy=it.remedy, count=it.times, proven=it.source == "worked")
        for it in problems
        if it.remedy
    ]
    return hints[:MOST], [f"skipped {notice}" for notice in skipped]


def answer(workspace: Workspace, observation: Observation) -> str:
    """One line, or nothing. The entry is safe by now, so no trouble with the table is an error."""
    has_retros = any(path.endswith(".md") for path in table.saved_paths(workspace.root))
    if word(observation.kind) in GOOD_NEWS or not has_retros:
        return ""

    def saved_problem(stored: table.Table) -> table.Summary | None:
        """By the failure, and only then by the words, which cost more to load."""
        found = stored.for_failure(observation.command or "", observation.error) if observation.error else []
        if not any(problem.retros for problem in found):
            found = stored.for_text(observation.description)
        return next((problem for problem in found if problem.retros), None)

    problem = None
    with suppress(OSError, RetroError):
        if (workspace.root / table.PATH).exists():
            problem = upkeep.consult(workspace, saved_problem, unreviewed=False)
        else:
            # Once in a clone. No host is counting the seconds here, as it does for a hook.
            problem = ask(workspace, saved_problem)
    if not problem:
        return ""
    seen = f"Seen in {counted(problem.retros, 'retro')} ({problem.id})."
    if problem.remedy:
        return f"{seen} {problem.label}: {one_line(problem.remedy, _ANSWER_WIDTH)}"
    if observation.workaround:
        return seen
    return f"{seen} No remedy is recorded; give --workaround if you find one."


def ask(workspace: Workspace, question: Callable[[table.Table], T]) -> T:
    """Put a question to a table of the ledger as it is now."""
    from retro_ledger.advice import building  # Late, since `observe` seldom needs it.

    workspace.require_enabled()
    try:
        return question(building.current(workspace))
    except table.DAMAGE:
        return question(building.current(workspace, trust_stored=False))


def _matching(stored: table.Table, text: str, command: str) -> list[table.Summary]:
    if not text.strip():
        return stored.for_command(command)
    found = stored.for_failure(command, text)
    return found if found or command or not _is_question(text) else stored.for_text(text)


def _is_question(text: str) -> bool:
    """Whether it is a question or a few words, and not a program's output."""
    line = text.strip()
    if "\n" in line or len(line) > _LONGEST_QUESTION:
        return False
    return line.endswith(("?", "？")) or not (lines.is_error(line) or lines.is_boilerplate(line))
