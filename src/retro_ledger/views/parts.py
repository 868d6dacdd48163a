"""Phrases that several views share, and the pieces of a terminal view."""

import math
import shlex
from collections.abc import Callable, Sequence
from datetime import datetime

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from retro_ledger.fixes.value import Fix, Value, counts
from retro_ledger.problems.advice import says_something
from retro_ledger.problems.harvest import Harvest
from retro_ledger.problems.problems import Problem
from retro_ledger.text import counted, markdown, one_line

#: Sets off other people's text within a phrase, in the way that a format needs.
Quoted = Callable[[str], str]
EDITED = "edited since it landed, so its text cannot tell"

NEEDS_CHECK = "A written rule did not stop it. Add a mechanical check."
STALE = "Stale (open for 4 weeks, or suggested for 2)"
_NO_RETROS = (
    "No retros found. `retro scan --history` finds the problems in your past sessions. "
    "Or note friction with `retro observe`, then run `retro drain`."
)
STATE_STYLES = {
    "regressed": "bold red",
    "reverted": "red",
    "staged": "yellow",
    "holding": "green",
    "landed": "cyan",
}


def totals(found: Harvest) -> str:
    statuses = ", ".join(
        f"{count:,} {status}" for status, count in found.counts.items() if count and status != "total"
    )
    entries = counted(found.counts["total"], "entry")
    return f"{counted(len(found.retros), 'retro')}, {entries}" + (f" ({statuses})" if statuses else "")


def period(found: Harvest, quoted: Quoted = str) -> str:
    """The days and agents of a harvest that has retros."""
    span = days(found.retros[0].started_at, found.retros[-1].started_at)
    return f"{span}, {agents(sorted({it.agent for it in found.retros}), quoted)}"


def days(first: datetime, last: datetime) -> str:
    return f"{first.date()} to {last.date()}" if first.date() != last.date() else str(first.date())


def agents(names: Sequence[str], quoted: Quoted = str) -> str:
    return ", ".join(map(quoted, names)) if len(", ".join(names)) <= 24 else counted(len(names), "agent")


def filters(found: Harvest) -> str:
    """The filters in force, as they were typed."""
    typed = (f"--{name.replace('_', '-')} {shlex.quote(value)}" for name, value in found.filters.items())
    return one_line(" ".join(typed))


def no_retros(found: Harvest, quoted: Quoted = str) -> str:
    """Why a harvest has no retros."""
    held = sum(found.ledgers.values())
    if not held:
        return _NO_RETROS
    where = ", ".join(quoted(one_line(name)) for name in found.ledgers)
    unfiltered = f"Without them: {counted(held, 'retro')} in {where}."
    return f"No retro matches these filters: {quoted(filters(found))}. {unfiltered}"


def repositories(found: Harvest, quoted: Quoted = str) -> str:
    """For several repositories, how many problems they share and which have no retros."""
    if len(found.ledgers) < 2:
        return ""
    shared = counted(sum(len(problem.repos) > 1 for problem in found.problems), "problem")
    among = " among those shown" if len(found.problems) < found.problem_count else ""
    empty = ", ".join(quoted(one_line(name)) for name, retros in found.ledgers.items() if not retros)
    unused = f" No retros in {empty}." if empty else ""
    return f"{len(found.ledgers)} repositories share {shared}{among}.{unused}"


def spark(problem: Problem) -> str:
    """The share of retros that hit a problem, step by step. A dot is a step with no retros."""
    shares = [period.hit / period.retros if period.retros else None for period in problem.history]
    if len(shares) - shares.count(None) < 2:
        return ""
    highest = max(filter(None, shares), default=1)
    return "".join("·" if it is None else "▁▂▃▄▅▆▇█"[math.ceil(7 * (it / highest))] for it in shares)


def suggestion(text: str | None) -> str | None:
    """A suggested encoding, if it is advice. The name of a destination, such as skill-update, is not."""
    return text if says_something(text and text.strip()) else None


def failed_fix(problem: Problem, quoted: Quoted = str) -> str:
    """Which fix did not stop a problem, and what it had closed."""
    fix = problem.failed_fix
    if not fix:
        return ""
    name = (
        " ".join(filter(None, (fix.id and quoted(fix.id), fix.commit and f"({fix.commit[:8]})")))
        or "marked by hand"
    )
    return f"{name}, landed {fix.landed_at.date()}, closed {counted(len(fix.entries), 'entry')}"


def labels(problem: Problem) -> list[str]:
    """What sets a problem apart from a plain open one, most urgent first."""
    flags = {
        problem.state: problem.state != "open",
        problem.decision or "": bool(problem.decision),
        "possibly regressed": problem.possibly_regressed,
        f"shared by {len(problem.repos)} repositories": len(problem.repos) > 1,
        "proof gap": problem.proof_gap,
    }
    return [label for label, applies in flags.items() if applies]


def section(problem: Problem) -> str:
    """The list of a report that a problem belongs in."""
    if problem.decision:
        return "decided"
    return "regressions" if problem.state == "regressed" else "problems"


def next_command(problem: Problem) -> str:
    if problem.decision and problem.state != "closed":
        return f"retro mark {problem.decision} {problem.id}"
    if problem.needs_check:
        return f"retro encode {problem.id} --to harness-artefact"
    if problem.state == "staged":
        has_record = any(entry.fix for entry in problem.entries)
        return f"retro {'verify' if has_record else 'show'} {problem.id}"
    return f"retro {'mark open' if problem.state == 'closed' else 'encode'} {problem.id}"


def proof(fix: Fix) -> str:
    return {True: "proved", False: "not proved", None: "not verified"}[fix.proved]


def maturity(found: Harvest, quoted: Quoted = str) -> str:
    harness = found.harness
    facts = [
        quoted(harness.maturity) if harness.maturity else "not stated",
        harness.verdict and quoted(harness.verdict),
        harness.last_validation and f"last validated {quoted(harness.last_validation)}",
        f"boots in {harness.boot_ms / 1000:g} s" if harness.boot_ms else None,
    ]
    return "Harness maturity: " + ", ".join(filter(None, facts))


def warnings(found: Value) -> list[str]:
    """Why a report's verdicts may be wrong."""
    return [f"Warning: {warning}." for warning in found.warnings]


def reminders(found: Value) -> list[str]:
    """What waits for a person, and what a report could not see. None of it is an entry's text."""
    harvest = found.harvest
    notes = (
        (len(harvest.stale), "entry", STALE + ": {}."),
        (len(harvest.proposed_lessons), "lesson", "Awaiting approval: {}."),
        (len(harvest.skipped), "file", "Skipped, and so not counted: {}. `retro check --strict` says why."),
    )
    return [note.format(counted(count, noun)) for count, noun, note in notes if count]


def heading(text: str) -> Text:
    return Text(f"\n{text}", style="bold")


def clipped(text: str, style: str = "") -> Text:
    """Other people's text on one line, cut to the width that there is."""
    return Text(one_line(text, 400), style=style, no_wrap=True, overflow="ellipsis")


def columns(rows: Sequence[Sequence[RenderableType]], *, first_right: bool = False) -> Table:
    """Rows whose last cell takes the remaining width."""
    table = Table.grid(padding=(0, 1), expand=True)
    for index in range(len(rows[0]) - 1 if rows else 0):
        table.add_column(no_wrap=True, justify="right" if first_right and not index else "left")
    table.add_column(ratio=1, overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def hits_before(fix: Fix) -> str:
    before, _, noun = counts(fix)
    return f"hit {before.hit:,} of {counted(before.retros, noun)}"


def hits_since(fix: Fix) -> str:
    """As in "0 of 3 since; 1.2 expected; too early to tell"."""
    tally = fix.sessions
    hit, chances = (tally.hit_after, tally.ran_after) if tally else (fix.after.hit, fix.after.retros)
    facts = [f"no session here has used {_either(tally.commands)} since" if tally else "no evidence yet"]
    if chances:
        which = f" that used {_either(tally.commands)}" if tally else ""
        how = "" if fix.commit else " (by time alone)"
        alike = f", and {fix.alike:,} like it" if fix.alike and not tally else ""
        facts = [f"{hit:,} of {chances:,}{which} since{how}{alike}", f"{fix.expected:,.1f} expected"]
    if tally and fix.after.hit > hit:
        facts = [f"reported again in {counted(fix.after.hit, 'retro')}", *(facts if chances else ())]
    if fix.possibly_regressed:
        facts.append("possibly regressed")
    elif fix.too_early and chances:
        facts.append("too early to tell")
    return "; ".join(facts)


def evidence(fix: Fix) -> str:
    """What is known of a fix on one line, claiming no more than the evidence shows."""
    if fix.state == "staged":
        return hits_before(fix)
    doubt = f"; {EDITED}: run retro verify --landed" if fix.edited else ""
    return f"{hits_before(fix)} before; {hits_since(fix)}{doubt}"


def _either(commands: tuple[str, ...]) -> str:
    first, *others = (markdown(name, 30) for name in commands)
    return " or ".join([first, f"{len(others)} related commands"] if others[1:] else [first, *others])
