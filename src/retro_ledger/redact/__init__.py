"""Take secrets and people's names out of text before it is written or sent anywhere.

A secret is known by its format or its place in a command (its shape), by the name that it is given,
or by looking random. This runs inside an agent's time limit, so a pattern is compiled only when a cue
word for it occurs, and every pattern takes linear time.
"""

import re
from functools import lru_cache

from retro_ledger import known
from retro_ledger.redact import people
from retro_ledger.redact.values import MASK, is_stand_in, mask_named, mask_random, with_parts
from retro_ledger.text import one_line

__all__ = ["MASK", "quote", "redact", "scrub"]

_LONGEST_CACHED = 2000
_KNOWN = known.load("secrets")
#: One flat pass over the cues takes half the time of one pass a shape.
_BY_CUE = [(cue, shape["pattern"]) for shape in _KNOWN["shapes"] for cue in shape["cues"]]
_FLAG_OF = {name: flag for names, flag in _KNOWN["password_flags"].items() for name in names.split()}
#: The rest of one command, up to a flag.
_REST = r"(?: [^\n|;&]{0,300}?)? "


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`."""
    return _cached(text) if len(text) <= _LONGEST_CACHED else _redacted(text)


def _redacted(text: str) -> str:
    return mask_random(mask_named(_mask_shapes(text)))


#: A scan meets the same commands, titles and error lines in session after session.
_cached = lru_cache(maxsize=8192)(_redacted)


def scrub(text: str) -> str:
    """The text as it may be committed: with no secret, home folder, e-mail address or public IP address."""
    return people.mask(redact(text))


def quote(text: str, width: int = 100) -> str:
    """Other people's text, fit to stand in a finding."""
    return one_line(scrub(text), width)


def _mask_shapes(text: str) -> str:
    lowered = text.lower()
    patterns = list(dict.fromkeys([pattern for cue, pattern in _BY_CUE if cue in lowered]))
    for program in sorted(_FLAG_OF.keys() & re.findall(r"[\w-]+", text)):
        patterns.append(rf"(?<![\w.-]){program}{_REST}{_FLAG_OF[program]}{{argument}}")
    for pattern in patterns:
        text = re.sub(with_parts(pattern), _masked, text)
    return text


def _masked(found: re.Match[str]) -> str:
    if "pairs" in found.re.groupindex:
        return re.sub(_KNOWN["looks"]["pair"], _masked, found[0])
    if "secret" not in found.re.groupindex:
        return MASK
    if is_stand_in(found["secret"]):
        return found[0]
    start, end = found.span("secret")
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]
