"""The little of a transcript's text that is worth holding in memory."""

import re
from collections import Counter

from retro_ledger.failures import lines
from retro_ledger.redact import redact

_OWN_TEXT = r"(?s)<(retro-briefing|retro-packet|retro-hint)>.*?(?:</\1>|\Z)"
#: How much is read at each end of the output of a call that failed, and of one that passed.
_FAILED_WINDOW = 40_000
_PASSED_WINDOW = 3000
_MOST_LINES = 24
_LINE_WIDTH = 300
#: Where output that ended with exit code 0 may tell of trouble all the same.
_CUES = (
    "not found",
    "no such",
    "no match",
    "error",
    "fail",
    "fatal",
    "denied",
    "deprecat",
    " instead",
    "no longer",
    "unknown ",
    "diff in ",
)
#: Lines that say why, and yet have none of the usual words.
_PLAIN_REASONS = (
    r"^Diff in |(?i:would reformat|code style issues|still in progress|not trusted|are ignored by)"
)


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
    text = _plain(without_own(text), _FAILED_WINDOW if failed else _PASSED_WINDOW)
    kept = _reasons(text) if failed else _cued(text)
    return "\n".join(clip(line, _LINE_WIDTH) for line in kept)


def _plain(text: str, window: int) -> str:
    if "PRIVATE KEY" in text:
        text = redact(text)
    if len(text) > 2 * window:
        head, tail = text[:window], text[-window:]
        text = head.rpartition(" ")[0] + "\n" + re.sub(r"^\S*", "", tail)
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;?]{0,20}[A-Za-z]", "", text)
    return text


def _reasons(text: str) -> list[str]:
    """Both ends, and between them a few lines of each kind, so that many loud ones hide no other."""
    every = list(dict.fromkeys(filter(str.strip, (line.strip(" ") for line in re.split(r"[\r\n]+", text)))))
    if len(every) <= _MOST_LINES // 2:
        return every
    kinds: Counter[str] = Counter()
    reasons: list[int] = []
    others: list[int] = []
    for index, line in enumerate(every):
        short = line[: 2 * _LINE_WIDTH]
        if not (lines.tells_of_trouble(short) or re.search(_PLAIN_REASONS, short) or lines.has_place(short)):
            continue
        said = lines.bare(short)
        kind = " ".join(lines.signature(said).split()[:2])
        if lines.is_quoted(said) or kinds[kind] >= 2:
            continue
        kinds[kind] += 1
        telling = lines.is_error(said) or lines.failed_test(said) or re.search(_PLAIN_REASONS, said)
        (reasons if telling and not lines.is_boilerplate(said) else others).append(index)
    ends = [0, 1, len(every) - 2, len(every) - 1]
    wanted = dict.fromkeys([*ends, *reasons[:8], *reasons[-4:], *others[:4], *others[-4:], *reasons, *others])
    return [every[index] for index in sorted(list(wanted)[:_MOST_LINES])]


def _cued(text: str) -> list[str]:
    """The first two lines and the last that hold each cue. Most calls pass, so this never splits the text."""
    lowered = text.lower()
    if len(lowered) != len(text):
        lowered = text.replace("İ", "I").lower()  # The one letter that grows in lower case.
    starts: set[int] = set()
    for cue in _CUES:
        first = lowered.find(cue)
        if first >= 0:
            second = lowered.find(cue, lowered.find("\n", first))
            starts.update(
                text.rfind("\n", 0, at) + 1 for at in (first, second, lowered.rfind(cue)) if at >= 0
            )
    found = (text[start : start + 2 * _LINE_WIDTH].partition("\n")[0].strip() for start in sorted(starts))
    return list(dict.fromkeys(found))[:_MOST_LINES]
