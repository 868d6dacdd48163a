"""One screen: how mature the harness is, what still hurts, and which fixes hold."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.text import Text

from retro_ledger.fixes.value import Fix, Value
from retro_ledger.text import counted, one_line
from retro_ledger.views import parts
from retro_ledger.views.parts import clipped, columns, heading

_LISTED = 8


def render(found: Value) -> RenderableType:
    harvest = found.harvest
    view: list[RenderableType] = [Text(parts.totals(harvest), style="bold"), Text(parts.maturity(harvest))]
    if harvest.problems:
        rows = [(f"{it.count:>3}×", it.id, clipped(it.title)) for it in harvest.problems]
        view += [heading("Top friction"), columns(rows, first_right=True)]
    if not found.fixes:
        return Group(*view, Text("\nNo fixes yet. `retro encode REF` stages one."))
    states = ", ".join(
        f"{count} {state}" for state, count in Counter(fix.state for fix in found.fixes).items()
    )
    view += [heading(f"Fixes: {states}"), columns([_fix(fix) for fix in found.fixes[:_LISTED]])]
    if rest := found.fixes[_LISTED:]:
        view.append(Text(f"  and {len(rest)} more, in `retro value --json`", style="dim"))
    if any(fix.state == "reverted" for fix in found.fixes):
        view.append(Text("\nThe entries of a reverted fix stay closed until `retro mark open REF`."))
    if harvest.landed:
        view.append(Text("\n" + parts.LANDED.format(counted(harvest.landed, "staged fix"))))
    return Group(*view)


def _fix(fix: Fix) -> tuple[RenderableType, RenderableType]:
    facts = [parts.evidence(fix), parts.proof(fix) if fix.id else None, fix.commit and fix.commit[:8]]
    facts.append(one_line(fix.entries[0]) if fix.state not in ("holding", "landed") else None)
    state = Text(f"  {fix.state}", style=parts.STATE_STYLES[fix.state])
    return state, Group(clipped(fix.title), Text(" · ".join(filter(None, facts)), style="dim"))
