"""Secrets that are known by their format, or by their place in a URL, a header or a command."""

import re

from retro_ledger import known
from retro_ledger.redact.look import MASK, is_stand_in

_KNOWN = known.load("secrets")
#: One flat pass over the cues takes half the time of one pass a shape.
_BY_CUE = [(cue, shape["pattern"]) for shape in _KNOWN["shapes"] for cue in shape["cues"]]
_FLAG_OF = {name: flag for names, flag in _KNOWN["password_flags"].items() for name in names.split()}
#: The rest of one command, up to a flag.
_REST = r"(?: [^\n|;&]{0,300}?)? "
#: A cookie's attributes are no secret.
_PAIR = (
    r"""(?i)(?<![\w.-])(?!path=|domain=|expires=|samesite=|max-age=)[\w.-]++=["']?(?P<secret>[^\s;"']{6,})"""
)


def mask(text: str) -> str:
    lowered = text.lower()
    patterns = list(dict.fromkeys([pattern for cue, pattern in _BY_CUE if cue in lowered]))
    for program in sorted(_FLAG_OF.keys() & re.findall(r"[\w-]+", text)):
        patterns.append(rf"(?<![\w.-]){program}{_REST}{_FLAG_OF[program]}{{argument}}")
    for pattern in patterns:
        text = re.sub(with_parts(pattern), _masked, text)
    return text


def with_parts(pattern: str) -> str:
    """The pattern with each part, such as `{argument}`, written out."""
    for name, part in _KNOWN["parts"].items():
        pattern = pattern.replace(f"{{{name}}}", part)
    return pattern


def _masked(found: re.Match[str]) -> str:
    if "pairs" in found.re.groupindex:
        return re.sub(_PAIR, _masked, found[0])
    if "secret" not in found.re.groupindex:
        return MASK
    if is_stand_in(found["secret"]):
        return found[0]
    start, end = found.span("secret")
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]
