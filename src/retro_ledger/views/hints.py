"""Hints as text."""

from collections.abc import Sequence

from retro_ledger.recall.looking_up import Hint
from retro_ledger.text import counted


def render(hints: Sequence[Hint]) -> str:
    return "\n\n".join(
        f"{hint.problem}  {hint.title} (seen {counted(hint.count, 'time')})\nWhat worked: {hint.remedy}"
        for hint in hints
    )
