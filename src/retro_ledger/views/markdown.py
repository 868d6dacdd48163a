"""A harvest as GitHub Flavored Markdown, for a job summary or a pull request comment."""

from bisect import bisect_left
from pathlib import Path

from retro_ledger import templates
from retro_ledger.fixes.value import Fix, Value
from retro_ledger.problems.problems import Problem
from retro_ledger.text import markdown
from retro_ledger.views import parts

#: GitHub takes 65,536 characters in a comment. Bytes are never fewer, and the rest is room for a preface.
_LIMIT = 64_000
_TEMPLATE = Path(__file__).with_name("report.md")


def render(found: Value) -> str:
    """The whole report. When it would not fit a comment, its longest tables are cut, and say so."""
    rows: dict[str, list[str]] = {"regressions": [], "problems": [], "decided": []}
    for rank, problem in enumerate(found.harvest.problems, 1):
        rows[parts.section(problem)].append(_problem(str(rank), problem))
    rows["blocking"] = [_problem("", problem) for problem in found.harvest.blocking]
    rows["fixes"] = [_fix(fix) for fix in found.fixes]
    rows["wins"] = [_row(_span(it.title), f"{it.count:,}") for it in found.harvest.wins]

    def report(most: int) -> str:
        return templates.filled(_TEMPLATE, found=found, rows=rows, most=most, parts=parts, span=_span) + "\n"

    lengths = range(1, max(map(len, rows.values())) + 1)
    return report(bisect_left(lengths, True, key=lambda most: len(report(most).encode()) > _LIMIT))


def _problem(rank: str, problem: Problem) -> str:
    lines = [" ".join([_span(problem.title), *(f"**{label}**" for label in parts.labels(problem))])]
    details = {
        "Reason": problem.reason,
        "Failed fix": parts.failed_fix(problem),
        "Remedy": problem.remedy,
        "Try": None if problem.needs_check else parts.suggestion(problem.suggested_encoding),
    }
    lines += [f"{label}: {_span(text)}" for label, text in details.items() if text]
    if problem.needs_check:
        lines.append(parts.NEEDS_CHECK)
    if problem.repos:
        lines.append(f"In {_span(', '.join(problem.repos))}")
    else:
        lines.append(f"Next: {_span(parts.next_command(problem))}")
    counts = f"{problem.count:,}", f"{problem.retros:,}"
    trend = f"{parts.spark(problem)} {problem.direction or ''}".strip()
    return _row(rank, "<br>".join(lines), *counts, trend, problem.severity or "")


def _fix(fix: Fix) -> str:
    places = (f" in {_span(place)}" for place in (fix.commit and fix.commit[:8], fix.repo) if place)
    state = f"**{fix.state}**" if fix.state in ("regressed", "reverted") else fix.verdict
    return _row(state, _span(fix.title) + "".join(places), parts.evidence(fix), parts.proof(fix))


def _span(text: str) -> str:
    return markdown(text, 160)


def _row(*cells: str) -> str:
    # A table is split at its pipes before code spans are read.
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
