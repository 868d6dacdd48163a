"""The little of a transcript's text that is worth holding in memory."""

import re
from itertools import islice

from retro_ledger.redact import redact

_OWN_TEXT = r"(?s)<(retro-briefing|retro-packet)>.*?(?:</\1>|\Z)"
_WINDOW = 6000
_MOST_LINES = 18
#: The most specific first, so that their lines are kept when there are too many.
_CUES = (
    *("not found", "denied", "permitted", "refused", "reject", "timed out", "could not", "cannot", "fatal"),
    *(
        "deprecat",
        " instead",
        " is now ",
        "no longer",
        " option",
        "unknown ",
        "no matches",
        "no module",
        "panic",
    ),
    *("fail", "err"),
)
_PLACE = re.compile(r"\.\w{1,4}:\d+:")


def clip(text: str, most: int) -> str:
    """The start and end of long text. Words at the cut go whole, so no half of a secret is left."""
    if len(text) <= most:
        return text
    head, tail = text[: most * 2 // 3], text[-most // 3 :]
    if "PRIVATE KEY" in text:
        return redact(head)
    return f"{head.rpartition(' ')[0] or head[:-100]} … {tail.partition(' ')[2]}"


def without_own(text: str) -> str:
    """The text without retro's own briefing or packet, which quote old friction."""
    return re.sub(_OWN_TEXT, "", text) if "<retro-" in text else text


def telling_lines(text: str, *, failed: bool) -> str:
    """The lines of a command's output that may tell of trouble. A failure also keeps both ends."""
    text = without_own(text)
    if "PRIVATE KEY" in text:
        text = redact(text)
    if len(text) > 2 * _WINDOW:
        text = text[:_WINDOW] + "\n" + text[-_WINDOW:].partition("\n")[2]
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;?]{0,20}[A-Za-z]", "", text)
    lowered = text.lower()
    cues = [cue for cue in _CUES if cue in lowered]
    if not cues and not failed:
        return ""
    lines, lowered_lines = text.strip().split("\n"), lowered.strip().split("\n")
    wanted = [0, 1, len(lines) - 2, len(lines) - 1] if failed else []
    for cue in cues:
        found = [index for index, line in enumerate(lowered_lines) if cue in line]
        wanted += found[:2] + found[-1:]
        if cue == "fail":
            # A test runner names the test on one line and says why on the next.
            wanted += [*(index + 1 for index in found[:1]), *found[2:4], *found[-3:]]
            failed = True
    if failed:
        wanted += islice((index for index, line in enumerate(lines) if _PLACE.search(line)), 2)
    kept = [index for index in dict.fromkeys(wanted) if 0 <= index < len(lines)][:_MOST_LINES]
    return "\n".join(filter(None, (clip(lines[index].strip(), 300) for index in sorted(kept))))
