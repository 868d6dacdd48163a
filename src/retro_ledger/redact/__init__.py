"""Take secrets out of text before it is written or sent anywhere.

A secret is known by its format or its place in a command (`shapes`), by the name that it is given
(`named`), or by looking random (`look`). This runs inside an agent's time limit, so a pattern is
compiled only when a cue word for it occurs, and every pattern takes linear time.
"""

from functools import lru_cache

from retro_ledger.redact import look, named, shapes
from retro_ledger.redact.look import MASK
from retro_ledger.text import one_line

__all__ = ["MASK", "quote", "redact"]

_SHORT = 2000


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`."""
    return _masked_again(text) if len(text) <= _SHORT else _masked(text)


def _masked(text: str) -> str:
    return look.mask(named.mask(shapes.mask(text)))


#: A scan meets the same commands, titles and error lines in session after session.
_masked_again = lru_cache(maxsize=8192)(_masked)


def quote(text: str, width: int = 100) -> str:
    """Other people's text, fit to stand in a finding."""
    return one_line(redact(text), width)
