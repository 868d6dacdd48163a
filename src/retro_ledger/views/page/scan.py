"""A scan as one page to send round: the terminal's list, with examples."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePath

from retro_ledger.scan.problems import RecurringProblem
from retro_ledger.scan.scanning import Scan
from retro_ledger.sessions.findings import Evidence
from retro_ledger.text import counted, one_line
from retro_ledger.views import page
from retro_ledger.views.scan import figures, heading, next_step, origin

_MOST_EXAMPLES = 5
_MOST_PROJECTS = 3


def render(scan: Scan, now: datetime) -> str:
    projects = sorted({one_line(session.project, 100) for session in scan.sessions} - {""})
    return page.filled(
        "scan.html",
        command="scan",
        names=projects if len(projects) <= _MOST_PROJECTS else [counted(len(projects), "project")],
        now=now,
        scope=map(one_line, heading(scan.sessions, scan.problems)),
        next_step=one_line(next_step(scan)),
        rows=[_row(problem) for problem in scan.problems],
    )


def _row(problem: RecurringProblem) -> dict[str, object]:
    examples = list(_examples(problem))
    of_all = f" of {len(problem.evidence):,}" if len(examples) < len(problem.evidence) else ""
    return {
        "title": one_line(problem.title),
        "quiet": problem.quiet,
        "sessions": problem.sessions,
        "facts": " · ".join(figures(problem.cost)),
        "remedy_term": "What worked" if problem.proven else "Try",
        "remedy": one_line(problem.remedy or ""),
        "origin": one_line(origin(problem)),
        "command": f"retro fix --only {problem.key}" if problem.remedy and not problem.quiet else "",
        "examples_term": counted(len(examples), "example") + of_all,
        "examples": examples,
    }


def _examples(problem: RecurringProblem) -> Iterator[dict[str, str]]:
    """The last occurrence in each of the latest transcripts."""
    latest = {place.path: place for place in problem.evidence}
    for place in reversed(list(latest.values())[-_MOST_EXAMPLES:]):
        yield {"excerpt": one_line(place.excerpt), "error": one_line(place.error), "place": _place(place)}


def _place(place: Evidence) -> str:
    """The folders above a transcript are named after its owner's home, and mean nothing to a reader."""
    name = one_line(PurePath(place.path).name)
    return f"{name}:{place.line}" if place.line else f"{name}, message {place.message}"
