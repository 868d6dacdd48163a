"""Name a problem."""

from collections.abc import Sequence

from retro_ledger.text import one_line


def title(texts: Sequence[str]) -> str:
    """A short title from the members' texts, most typical first."""
    return one_line(texts[0], 72)
