"""Phrases that several views share, and the pieces of a terminal view."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from retro_ledger.text import counted, one_line

# The drain's prompt uses this module too, and has no need to load these.
if TYPE_CHECKING:
    from retro_ledger.fixes.value import Fix, Value
    from retro_ledger.problems.harvest import Harvest
    from retro_ledger.problems.problems import Problem

LANDED = "{} landed. Record that with `retro mark --landed`."
NEEDS_CHECK = "A written rule did not stop it. Add a mechanical check."
NO_RETROS = "No retros found. Note friction with `retro observe`, then run `retro drain`."
STATE_STYLES = {
    "regressed": "bold red",
    "reverted": "red",
    "staged": "yellow",
    "holding": "green",
    "landed": "cyan",
}


def totals(found: "Harvest") -> str:
    statuses = ", ".join(
        f"{count:,} {status}" for status, count in found.counts.items() if count and status != "total"
    )
    entries = counted(found.counts["total"], "entry")
    return f"{counted(len(found.retros), 'retro')}, {entries}" + (f" ({statuses})" if statuses else "")


def period(found: "Harvest") -> str:
    """The days and agents of a harvest that has retros."""
    first, last = found.retros[0].started_at.date(), found.retros[-1].started_at.date()
    return (
        (f"{first} to {last}" if first != last else str(first))
        + ", "
        + agents(sorted({it.agent for it in found.retros}))
    )


def agents(names: Sequence[str]) -> str:
    return ", ".join(names) if len(", ".join(names)) <= 24 else counted(len(names), "agent")


def spark(trend: Sequence[int]) -> str:
    return "".join("▁▂▃▄▅▆▇█"[-(-7 * count // max(trend))] for count in trend)


def labels(problem: "Problem") -> list[str]:
    """What sets a problem apart from a plain open one, most urgent first."""
    flags = {
        problem.state: problem.state != "open",
        "possibly regressed": problem.possibly_regressed,
        f"shared by {len(problem.repos)} repositories": len(problem.repos) > 1,
        "proof gap": problem.proof_gap,
    }
    return [label for label, applies in flags.items() if applies]


def next_command(problem: "Problem") -> str:
    if problem.needs_check:
        return f"retro encode {problem.id} --to harness-artefact"
    if problem.state == "staged":
        return f"retro {'verify' if any(entry.fix for entry in problem.entries) else 'show'} {problem.id}"
    return f"retro {'mark open' if problem.state == 'closed' else 'encode'} {problem.id}"


def evidence(fix: "Fix") -> str:
    """The retros hit before and after a fix, claiming no more than they show."""
    before = f"hit {fix.before.hit:,} of {counted(fix.before.retros, 'retro')}"
    if fix.state == "staged":
        return before
    after = f"{fix.after.hit:,} of {fix.after.retros:,} after" if fix.after.retros else "no evidence yet"
    if fix.after.retros and not fix.commit:
        after += " (by time alone)"
    return f"{before} before, {after}" + ("; possibly regressed" if fix.possibly_regressed else "")


def proof(fix: "Fix") -> str:
    return {True: "proved", False: "not proved", None: "not verified"}[fix.proved]


def maturity(found: "Harvest") -> str:
    harness = found.harness
    facts = [
        harness.maturity or "not stated",
        harness.verdict,
        harness.last_validation and f"last validated {harness.last_validation}",
        f"boots in {harness.boot_ms / 1000:g} s" if harness.boot_ms else None,
    ]
    return "Harness maturity: " + ", ".join(filter(None, facts))


def reminders(found: "Value") -> list[str]:
    """What waits for a person, and what a report could not see. None of it is an entry's text."""
    harvest = found.harvest
    notes = (
        (len(harvest.stale), "entry", "Stale (open for 4 weeks, or suggested for 2): {}."),
        (harvest.landed, "staged fix", LANDED),
        (len(harvest.proposed_lessons), "lesson", "Awaiting approval: {}."),
        (len(harvest.skipped), "file", "Skipped, and so not counted: {}. `retro check --strict` says why."),
    )
    warnings = [f"Warning: {warning}." for warning in found.warnings]
    return warnings + [note.format(counted(count, noun)) for count, noun, note in notes if count]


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
