"""A harvest as GitHub Flavored Markdown, for a job summary or a pull request comment."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from retro_ledger.fixes.value import Fix, Value
from retro_ledger.iterables import grouped
from retro_ledger.problems.problems import Problem
from retro_ledger.text import counted, markdown
from retro_ledger.views import parts

#: GitHub takes 65,536 characters in a comment. Bytes are never fewer, and the rest is room for a preface.
_LIMIT = 64_000
_PROBLEM_COLUMNS = (
    "| Rank | Problem | Entries | Retros | Share of retros | Severity |\n|--:|---|--:|--:|---|---|"
)
_FIX_COLUMNS = "| State | Fix | Evidence | Proof |\n|---|---|---|---|"


class _Table(NamedTuple):
    heading: str
    noun: str
    columns: str
    rows: Sequence[str]

    def blocks(self, most: int) -> Iterator[str]:
        if self.rows:
            yield f"### {self.heading}"
            yield "\n".join([self.columns, *self.rows[:most]])
        if len(self.rows) > most:
            rest = counted(len(self.rows) - most, f"more {self.noun}")
            yield f"Left out to fit a comment: {rest}. `retro harvest --format html` has every one."


def render(found: Value) -> str:
    """The whole report. When it would not fit a comment, its longest tables are cut, and say so."""
    opening, tables, closing = [*_opening(found)], _tables(found), [*_closing(found)]

    def report(most: int) -> str:
        blocks = (block for table in tables for block in table.blocks(most))
        return "\n\n".join([*opening, *blocks, *closing]) + "\n"

    lengths = range(1, max(len(table.rows) for table in tables) + 1)
    return report(bisect_left(lengths, True, key=lambda most: len(report(most).encode()) > _LIMIT))


def _opening(found: Value) -> Iterator[str]:
    harvest = found.harvest
    yield "## Retro harvest"
    yield from (f"> {warning}" for warning in parts.warnings(found))
    if not harvest.retros:
        yield parts.no_retros(harvest, _span)
        return
    yield f"{parts.totals(harvest)}<br>{_span(parts.period(harvest))}"
    if harvest.filters:
        yield f"Filtered by {_span(parts.filters(harvest))}."
    if len(harvest.ledgers) > 1:
        yield parts.repositories(harvest, _span)
    if not harvest.problems:
        yield "No open problems."
    elif len(harvest.problems) < harvest.problem_count:
        yield f"These are the top {len(harvest.problems):,} of {counted(harvest.problem_count, 'problem')}."


def _tables(found: Value) -> list[_Table]:
    rows = grouped(enumerate(found.harvest.problems, 1), lambda ranked: parts.section(ranked[1]))

    def problems(section: str) -> list[str]:
        return [_problem(str(rank), problem) for rank, problem in rows.get(section, ())]

    blocking = [_problem("", problem) for problem in found.harvest.blocking]
    wins = [_row(_span(it.title), f"{it.count:,}") for it in found.harvest.wins]
    return [
        _Table("Regressions", "regression", _PROBLEM_COLUMNS, problems("regressions")),
        _Table("Problems", "problem", _PROBLEM_COLUMNS, problems("problems")),
        _Table("Also blocking", "blocking problem", _PROBLEM_COLUMNS, blocking),
        _Table("Decided, and reported again", "decided problem", _PROBLEM_COLUMNS, problems("decided")),
        _Table("Fixes", "fix", _FIX_COLUMNS, [_fix(fix) for fix in found.fixes]),
        _Table("What works", "win", "| Win | Entries |\n|---|--:|", wins),
    ]


def _closing(found: Value) -> Iterator[str]:
    harvest = found.harvest
    if harvest.harness.maturity:
        yield _span(parts.maturity(harvest))
    if notes := parts.reminders(found):
        yield "\n".join(f"- {note}" for note in notes)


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
