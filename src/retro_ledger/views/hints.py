"""Hints, and how sessions fared with them, as text."""

from collections.abc import Sequence
from statistics import fmean

from retro_ledger.advice.looking_up import Hint
from retro_ledger.fixes.value import HintTally
from retro_ledger.text import counted, one_line


def render(hints: Sequence[Hint]) -> str:
    return "\n\n".join(map(_hint, hints))


def _hint(hint: Hint) -> str:
    seen = f" (seen {counted(hint.count, 'time')})" if hint.count else ""
    return f"{hint.problem}  {hint.title}{seen}\n{'What worked' if hint.proven else 'Advice'}: {hint.remedy}"


def tallies(found: Sequence[HintTally]) -> list[str]:
    """Three lines for each problem."""
    return [
        line
        for tally in found
        for line in (
            f"  {tally.problem}  {one_line(tally.title, 50)} · {counted(tally.given, 'hint')}",
            f"    with the hint: {_recoveries(tally.calls_with_hint, tally.stuck_with_hint)}",
            f"    without it:    {_recoveries(tally.calls_without_hint, tally.stuck_without_hint)}",
        )
    ]


def _recoveries(calls: Sequence[int], stuck: int) -> str:
    parts = []
    if calls:
        parts.append(f"{fmean(calls):.1f} calls to recover, over {counted(len(calls), 'session')}")
    if stuck:
        parts.append(f"no recovery seen in {counted(stuck, 'session')}")
    return "; ".join(parts) or "no session"
