"""A scan as one page to send round: the terminal's list, with examples."""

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
        problems=scan.problems,
        examples_of=_examples,
        figures=figures,
        origin=origin,
    )


def _examples(problem: RecurringProblem) -> list[tuple[str, Evidence]]:
    """The last occurrence in each of the latest transcripts, with the file's name.

    The folders above a transcript are named after its owner's home, and mean nothing to a reader.
    """
    latest = {place.path: place for place in problem.evidence}.values()
    return [(PurePath(place.path).name, place) for place in reversed(latest)][:_MOST_EXAMPLES]
