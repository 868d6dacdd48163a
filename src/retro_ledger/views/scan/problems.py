"""The problems that many sessions share, on one screen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from retro_ledger.scan.history.cost import Cost
from retro_ledger.scan.history.problems import RecurringProblem
from retro_ledger.scan.scanning import Session
from retro_ledger.text import counted
from retro_ledger.views.scan.lines import short, wrapped

_INDENT = " " * 4


def heading(sessions: Sequence[Session], problems: Sequence[RecurringProblem]) -> list[str]:
    agents = ", ".join(agent for agent, _ in Counter(each.agent for each in sessions).most_common())
    days = sorted(each.started_at.date() for each in sessions if each.started_at)
    period = f", {days[0]} to {days[-1]}" if days and days[0] != days[-1] else ""
    read = f"{counted(len(sessions), 'session')} ({agents}){period}"
    if not problems:
        return wrapped(f"{read}: no problem comes back in several of them.")
    lost = sum(each.cost.calls or 0 for each in problems)
    price = f", which cost {counted(lost, 'call')}" if lost else ""
    return wrapped(f"{read}: {counted(len(problems), 'recurring problem')}{price}.")


def listing(problems: Sequence[RecurringProblem], start: Path) -> Iterator[str]:
    for number, problem in enumerate(problems, 1):
        yield from wrapped(problem.title, f"{number:>2}. ")
        if problem.remedy:
            yield from wrapped(problem.remedy, f"{_INDENT}→ ")
        elif problem.example:
            yield from wrapped(f"No remedy known yet. For example: {problem.example}", _INDENT)
        latest = problem.evidence[-1]
        where = short(latest.path, start) + (f":{latest.line}" if latest.line else "")
        figures = " · ".join([counted(problem.sessions, "session"), *_figures(problem.cost)])
        yield f"{_INDENT}{figures} · last at {where}"


def _figures(cost: Cost) -> Iterator[str]:
    if cost.calls is not None:
        yield counted(cost.calls, "call")
    if cost.tokens:
        yield f"{_rounded(cost.tokens)} tokens"
    if cost.seconds:
        yield f"{cost.seconds} s" if cost.seconds < 90 else f"{cost.seconds / 60:.0f} min"


def _rounded(number: int) -> str:
    if number >= 1_000_000:
        return f"{number / 1_000_000:.1f}M"
    return f"{number // 1000}k" if number >= 1000 else str(number)
