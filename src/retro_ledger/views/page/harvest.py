"""A harvest as one page that needs no network.

The template shows the start of each list, and the script pages and filters the whole of it from
compressed data, so the document stays small however long the ledger is.
"""

import gzip
from base64 import b64encode
from dataclasses import dataclass

import msgspec

from retro_ledger.fixes.value import Value
from retro_ledger.problems.harvest import Harvest
from retro_ledger.problems.trends import STEPS
from retro_ledger.text import counted, one_line
from retro_ledger.views import page, parts
from retro_ledger.views.page import isolated
from retro_ledger.views.page.rows import FIELDS, Row, Rows


@dataclass(frozen=True, slots=True)
class _Figure:
    """A headline number, and the address that shows what it counts."""

    term: str
    number: str
    remark: str
    address: str
    tone: str = ""


def render(found: Value) -> str:
    harvest, lists = found.harvest, Rows(found).lists()
    data = msgspec.json.encode({"fields": FIELDS, "lists": lists})
    return page.filled(
        "harvest.html",
        script=page.source("page.js"),
        command="harvest",
        names=[one_line(name, 100) for name in harvest.ledgers],
        now=harvest.generated_at,
        harvest=harvest,
        scope=_scope(harvest),
        warnings=parts.warnings(found),
        figures=_figures(found),
        blocking=[row for row in lists["problems"] if "blocking" in row.labels],
        reminders=parts.reminders(found),
        no_retros=parts.no_retros(harvest, isolated),
        no_fixes=_no_fixes(found),
        lists=lists,
        fields=FIELDS,
        steps=range(STEPS),
        zip=zip,
        blank=Row({}),
        data=b64encode(gzip.compress(data, 6, mtime=0)).decode(),
    )


def _scope(harvest: Harvest) -> list[str]:
    """What the page covers, a line for each aspect."""
    if not harvest.retros:
        return []
    period = parts.period(harvest, isolated)
    held = counted(sum(harvest.ledgers.values()), "retro")
    lines = (
        parts.totals(harvest),
        f"{period} · {parts.maturity(harvest, isolated)}" if harvest.harness.maturity else period,
        f"Filtered by {isolated(parts.filters(harvest))}, from {held} in all." if harvest.filters else "",
        parts.repositories(harvest, isolated),
    )
    return [line for line in lines if line]


def _no_fixes(found: Value) -> str:
    if not found.fix_count:
        return "No fixes yet. `retro encode REF` stages one."
    return f"{isolated(parts.filters(found.harvest))} leaves out {counted(found.fix_count, 'fix')}."


def _figures(found: Value) -> list[_Figure]:
    harvest = found.harvest
    shown = [problem for problem in harvest.problems if not problem.decision]
    total = harvest.problem_count - harvest.decided
    cut = len(shown) < total
    recurring = f"the top {len(shown):,} shown" if cut else f"{sum(it.count > 1 for it in shown):,} recurring"
    problems = _Figure("Open problems", f"{total:,}", recurring, "problems")
    regressed = sum(problem.state == "regressed" for problem in shown)
    possibly = sum(problem.possibly_regressed for problem in shown)
    regressions = _Figure(
        "Regressions",
        f"{regressed:,}" + ("+" if cut and regressed == len(shown) else ""),
        f"and {possibly:,} possible" if possibly else "came back after a fix",
        "regressions" if regressed else "problems",
        "alarm" if regressed else "",
    )
    holding = sum(fix.verdict == "holding" for fix in found.fixes)
    early = sum(fix.verdict == "landed" and fix.too_early for fix in found.fixes)
    of_fixes = f"of {counted(len(found.fixes), 'fix')}"
    if len(found.fixes) < found.fix_count:
        of_fixes += f" shown, {found.fix_count:,} in all"
    if early:
        of_fixes += f"; too early to tell for {early:,}"
    blocking = sum(problem.severity == "blocking" for problem in shown) + harvest.blocking_count
    return [
        regressions,
        problems,
        _Figure(
            "Blocking", f"{blocking:,}", "stopped the work", "label=blocking" if blocking else "problems"
        ),
        _Figure("Fixes holding", f"{holding:,}", of_fixes, "fixes"),
    ]
