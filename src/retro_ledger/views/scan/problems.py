"""The problems that many sessions share, on one screen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from retro_ledger.scan.cost import Cost
from retro_ledger.scan.problems import RecurringProblem
from retro_ledger.scan.scanning import Scan, Session
from retro_ledger.text import counted, one_line
from retro_ledger.views.scan.lines import duration, short, wrapped

if TYPE_CHECKING:
    from rich.text import Text

ONE_SCREEN = 10
_MOST_PLACES = 3
_INDENT = " " * 4


def heading(sessions: Sequence[Session], problems: Sequence[RecurringProblem]) -> list[str]:
    agents = ", ".join(agent for agent, _ in Counter(each.agent for each in sessions).most_common())
    days = sorted(each.started_at.date() for each in sessions if each.started_at)
    period = f", {days[0]} to {days[-1]}" if days and days[0] != days[-1] else ""
    read = f"{counted(len(sessions), 'session')} ({agents}){period}"
    if not problems:
        return [*wrapped(read), "No problem comes back in several of them."]
    lost = sum(each.cost.calls or 0 for each in problems)
    price = f", which cost {counted(lost, 'call')}" if lost else ""
    quiet = sum(each.quiet for each in problems)
    stopped = f"; {quiet} {'has' if quiet == 1 else 'have'} gone quiet" if quiet else ""
    return [*wrapped(read), f"{counted(len(problems), 'recurring problem')}{price}{stopped}"]


def listing(scan: Scan, start: Path, *, everything: bool) -> Iterator[str]:
    """The costliest problems or, with `everything`, all of them with their latest occurrences."""
    dated = [(session, session.started_at.date()) for session in scan.sessions if session.started_at]
    days = {path: day for session, day in dated for path in (session.path, *session.sub_agents)}
    for number, problem in enumerate(scan.problems if everything else scan.problems[:ONE_SCREEN], 1):
        yield from wrapped(problem.title + " (quiet)" * problem.quiet, f"{number:>2}. ")
        if problem.remedy:
            yield from wrapped(problem.remedy, f"{_INDENT}→ ")
        if problem.example and (everything or not problem.remedy):
            lead = "" if problem.remedy else "No remedy yet. "
            yield from wrapped(f"{lead}For example: {problem.example}", _INDENT)
        yield from wrapped(origin(problem), _INDENT)
        seen = [days[place.path] for place in problem.evidence if place.path in days]
        last = [f"last on {max(seen)}"] if seen else []
        yield _INDENT + " · ".join([counted(problem.sessions, "session"), *figures(problem.cost), *last])
        if not problem.quiet:
            yield f"{_INDENT}key: {one_line(problem.key)}"
        for place in problem.evidence[-_MOST_PLACES:] if everything else ():
            yield _INDENT + short(place.path, start) + (f":{place.line}" if place.line else "")


def origin(problem: RecurringProblem) -> str:
    """What the repository's instructions have to do with the problem. Empty if nothing is known."""
    source = problem.source
    if not source:
        return problem.note
    added = f", added in {source.commit[:8]}" if source.commit else ""
    return f"Comes from {source.path}:{source.line}{added}. {problem.note}".rstrip()


def next_step(scan: Scan) -> str:
    """Empty if no problem goes on."""
    if all(problem.quiet for problem in scan.problems):
        return ""
    return "Next: `retro fix` stages one diff for the costliest. `--only KEY` picks one."


def styled(text: str) -> "Text":
    """For a terminal: titles stand out, and figures step back."""
    from rich.text import Text

    rich = Text(text, no_wrap=True, overflow="ignore")
    rich.highlight_regex(r"(?m)^ ?\d+\. .*", "bold")
    rich.highlight_regex(r"(?m)^ {4}→ .*(?:\n {6}.*)*", "green")
    rich.highlight_regex(r"(?m)^ {4}(?:\S.* · |key: ).*", "dim")
    return rich


def figures(cost: Cost) -> Iterator[str]:
    yield "a person had to step in" if cost.calls is None else counted(cost.calls, "call")
    if cost.tokens:
        yield f"{_rounded(cost.tokens)} tokens"
    if cost.seconds:
        yield duration(cost.seconds)


def _rounded(number: int) -> str:
    if number >= 1_000_000:
        return f"{number / 1_000_000:.1f}M"
    return f"{number // 1000}k" if number >= 1000 else str(number)
