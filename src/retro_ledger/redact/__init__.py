"""Take secrets and people's names out of text before it is written or sent anywhere.

A secret is known by its format or its place in a command (`shapes`), by the name that it is given
(`named`), or by looking random (`look`). This runs inside an agent's time limit, so a pattern is
compiled only when a cue word for it occurs, and every pattern takes linear time.
"""

from functools import lru_cache

from retro_ledger.redact import look, named, people, shapes
from retro_ledger.redact.look import MASK
from retro_ledger.text import one_line

__all__ = ["MASK", "quote", "redact", "scrub"]

_LONGEST_CACHED = 2000


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`."""
    return _cached(text) if len(text) <= _LONGEST_CACHED else _redacted(text)


def _redacted(text: str) -> str:
    return look.mask(named.mask(shapes.mask(text)))


#: A scan meets the same commands, titles and error lines in session after session.
_cached = lru_cache(maxsize=8192)(_redacted)


def scrub(text: str) -> str:
    """The text as it may be committed: with no secret, home folder, e-mail address or public IP address."""
    return people.mask(redact(text))


def quote(text: str, width: int = 100) -> str:
    """Other people's text, fit to stand in a finding."""
    return one_line(scrub(text), width)
