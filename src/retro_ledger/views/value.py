"""One screen: what still hurts, and which fixes hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from rich.console import Group, RenderableType
from rich.text import Text

from retro_ledger.fixes.value import Fix, HintTally, Value
from retro_ledger.text import counted, one_line
from retro_ledger.views import parts

_LISTED = 8
_ALARMS = ("regressed", "reverted")


def render(found: Value, *, everything: bool = False) -> RenderableType:
    harvest = found.harvest
    view: list[RenderableType] = [Text(parts.totals(harvest), style="bold")]
    if harvest.harness.maturity:
        view.append(Text(parts.maturity(harvest)))
    if harvest.problems:
        rows = [(f"{it.count:>3}×", it.id, parts.clipped(it.title)) for it in harvest.problems]
        view += [parts.heading("Top friction"), parts.columns(rows, first_right=True)]
    if found.hints is not None:
        lines = [line for tally in found.hints for line in _hint(tally)]
        view += [parts.heading("Hints"), *map(Text, lines or ["  No past session was given one."])]
    if not found.fixes:
        return Group(*view, Text("\nNo fixes yet. `retro fix` or `retro encode REF` stages one."))
    states = ", ".join(
        f"{count} {state}" for state, count in Counter(fix.verdict for fix in found.fixes).items()
    )
    alarms = [fix for fix in found.fixes if fix.state in _ALARMS]
    others = sorted((fix for fix in found.fixes if fix.state not in _ALARMS), key=_want_of_evidence)
    listed = [*alarms, *others] if everything else [*alarms[:_LISTED], *others[:_LISTED]]
    view += [parts.heading(f"Fixes: {states}"), parts.columns([_fix(fix) for fix in listed])]
    if len(listed) < len(found.fixes):
        view.append(Text(f"  and {len(found.fixes) - len(listed)} more: `retro value --all`", style="dim"))
    return Group(*view, *(Text(f"\n{step}") for step in _next_steps(found)))


def _hint(tally: HintTally) -> Iterator[str]:
    yield f"  {tally.problem}  {one_line(tally.title, 50)} · {counted(tally.given, 'hint')}"
    yield f"    with the hint: {_recoveries(tally.calls_with_hint, tally.stuck_with_hint)}"
    yield f"    without it:    {_recoveries(tally.calls_without_hint, tally.stuck_without_hint)}"


def _recoveries(calls: Sequence[int], stuck: int) -> str:
    facts = []
    if calls:
        facts.append(f"{fmean(calls):.1f} calls to recover, over {counted(len(calls), 'session')}")
    if stuck:
        facts.append(f"no recovery seen in {counted(stuck, 'session')}")
    return "; ".join(facts) or "no session"


def _want_of_evidence(fix: Fix) -> tuple[bool, ...]:
    return fix.verdict != "holding", not fix.proved, not fix.commit, not fix.id


def _fix(fix: Fix) -> tuple[RenderableType, RenderableType]:
    facts = [
        parts.hits_before(fix) + ("" if fix.state == "staged" else " before"),
        parts.proof(fix) if fix.id else None,
        fix.commit and fix.commit[:8],
    ]
    lines = [
        " · ".join(filter(None, facts)),
        None if fix.state == "staged" else parts.hits_since(fix),
        parts.EDITED if fix.edited else None,
        _command(fix),
    ]
    state = Text(f"  {fix.verdict}", style=parts.STATE_STYLES[fix.verdict])
    return state, Group(parts.clipped(fix.title), *(Text(line, style="dim") for line in lines if line))


def _command(fix: Fix) -> str | None:
    """What a person would run next for a fix that needs attention."""
    if fix.state == "reverted":
        return f"to reopen its entries: retro mark open {one_line(fix.id or ' '.join(fix.entries))}"
    # A return that only a session shows is in no entry yet.
    wanted = fix.state == "staged" or fix.after.hit or (fix.alike and fix.possibly_regressed)
    return f"retro show {one_line(fix.problem or fix.entries[0])}" if wanted else None


def _next_steps(found: Value) -> Iterator[str]:
    if any(fix.edited for fix in found.fixes):
        yield "To learn whether an edited fix still works, run `retro verify --landed`."
    if any(fix.sessions and fix.sessions.hit_after for fix in found.fixes):
        yield (
            "A session hit a fixed failure again. `retro scan --history` shows where. "
            "`harvest` counts it after `retro scan --history --keep` and `retro drain --action all`."
        )
