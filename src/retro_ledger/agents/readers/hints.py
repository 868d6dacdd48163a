"""Find the hint that retro's failure hook gave an agent, in whatever text the agent stored it."""

import re

#: It starts a line, or follows a host's own label, so source code that names the tag is not taken for one.
_HINT = re.compile(r"(?m)(?:^|(?<=: )|(?<=>))<retro-hint>((?s:.){1,1000}?)</retro-hint>")
#: A host adds the hint at the end, where only what other hooks said can follow it.
_TAIL = 12_000


def split(text: str) -> tuple[str, str]:
    """The text without its hint, and the hint."""
    start = text.rfind("<retro-hint>", -_TAIL)
    found = _HINT.match(text, start) if start >= 0 else None
    if not found:
        return text, ""
    return (text[:start].rstrip() + text[found.end() :]).rstrip(), found[1].strip()
