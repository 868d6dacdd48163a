"""What kind of line a tool printed, what in it stays the same, and which few lines are worth keeping."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import islice

from retro_ledger import known
from retro_ledger.failures import shell
from retro_ledger.known.cues import Cues, has_cues

TROUBLE: list[str] = known.load("lines")["words"]["trouble"]
PLAIN_REASONS: list[str] = known.load("lines")["words"]["plain_reasons"]
#: For each kind of line, its patterns, each after its rarest cue and its other cues. See `known.cues`.
_PATTERNS: dict[str, list[tuple[str, Cues, str]]] = known.load("lines")["line_kinds"]
_MASKS = {name: "|".join(patterns) for name, patterns in known.load("lines")["masks"].items()}
PLACE = r"\.\w{1,4}(?::\d+:|\(\d+,\d+\))"
_OWN_TEXT = r"(?s)<(retro-briefing|retro-packet|retro-hint)>.*?(?:</\1>|\Z)"
#: How much is read at each end of the output of a call that failed, and of one that passed.
_FAILED_WINDOW = 40_000
_PASSED_WINDOW = 3000
_MOST_LINES = 24
_LINE_WIDTH = 300
_CUES: list[str] = known.load("lines")["words"]["despite_success"]
#: How a shell signs a complaint.
_SHELLS = ("sh:", "(eval):")
#: How many lines with one word are looked at, from each end of a failure's output.
_MOST_MATCHES = 15


def starts(kind: str, line: str) -> re.Match[str] | None:
    """The match, if the line starts as those of a kind in known/lines.toml do."""
    return _first(re.match, kind, line)


def holds(kind: str, text: str) -> re.Match[str] | None:
    """The match, if the text has one of that kind's patterns anywhere."""
    return _first(re.search, kind, text)


def _first(find: Callable[[str, str], re.Match[str] | None], kind: str, text: str) -> re.Match[str] | None:
    folded = text.casefold()
    for word, others, pattern in _PATTERNS[kind]:
        if word in folded and has_cues(folded, others) and (found := find(pattern, text)):
            return found
    return None


def bare(line: str) -> str:
    """The line as the program wrote it."""
    line = line.strip(" \r")
    prefix = starts("prefix", line)
    return line[prefix.end() if prefix else 0 :].strip(" ").removesuffix("</tool_use_error>")


def all_bare(output: str) -> list[str]:
    return [bare(line) for line in output.split("\n")]


def is_quoted(line: str) -> bool:
    return bool(starts("quoted", line.lstrip()))


def is_boilerplate(line: str) -> bool:
    return bool(starts("boilerplate", re.sub(r"^\W+", "", line.lower())))


def tells_of_trouble(line: str) -> bool:
    lowered = line.lower()
    return any(word in lowered for word in TROUBLE)


def is_error(line: str) -> bool:
    """Whether it starts as errors do, with `error` or with the name of the program that speaks."""
    return bool(starts("error", line))


def is_work(line: str, *, runs_code: bool = True) -> bool:
    """What a client such as `gh` "expected" is about its arguments, not about the code."""
    kinds = ("state_of_work", "wrong_code") if runs_code else ("state_of_work",)
    return any(holds(kind, line) for kind in kinds)


def is_sentence(line: str) -> bool:
    """Whether it says something, in any language. A version, a banner or a row of data does not."""
    if re.search(r"\d\.\d|[{}=\t]|   ", line):
        return False
    words = re.findall(r"[^\W\d_]+", line)
    return sum(map(str.islower, words)) >= 2 or not all(map(str.isascii, words))


def failed_test(line: str) -> str:
    """The name of the test that the line reports as failed, if it does."""
    found = starts("failed_test", line)
    return next(filter(None, found.groups())).strip() if found else ""


def masked(line: str) -> str:
    """The line without what differs each time: addresses, folders, hashes, durations and long quotations."""
    return re.sub(_MASKS["variable"], "…", line)


def without_names(line: str) -> str:
    """The line as it would read of any file, branch or package."""
    return re.sub(_MASKS["names"], "…", line[:400])


@lru_cache(maxsize=4096)
def signature(line: str) -> str:
    """The line's first steady words. Of numbers, only HTTP statuses stay."""
    return " ".join(re.findall(r"[^\W\d]\w*|(?<![\w:.#])[45]\d\d(?![\w:.])", masked(line[:400]))[:14]).lower()


def clip(text: str, most: int) -> str:
    """The start and end of long text. Words at the cut go whole, so no half of a secret is left."""
    if len(text) <= most:
        return text
    head, tail = text[: most * 2 // 3], text[-most // 3 :]
    if "PRIVATE KEY" in text:
        return _redacted(head)
    return f"{head.rpartition(' ')[0] or head[:-100]} … {tail.partition(' ')[2]}"


def without_own(text: str) -> str:
    """The text without retro's own briefing or packet, which quote old friction."""
    return re.sub(_OWN_TEXT, "", text) if "<retro-" in text else text


def telling_lines(text: str, *, failed: bool) -> str:
    """The lines of a command's output that may tell of trouble. A failure also keeps both ends."""
    text = _plain(text, _FAILED_WINDOW if failed else _PASSED_WINDOW)
    kept = _reasons(text) if failed else _lines_at(text, _starts(_lowered(text), _CUES, 2))[:_MOST_LINES]
    return "\n".join(clip(line, _LINE_WIDTH) for line in kept)


def passed_lines(command: str, text: str) -> str:
    """The `telling_lines` of a shell command that passed.

    Most such commands only print files, in which any word may stand. Then only a signed complaint counts.
    """
    commands = shell.commands(command)
    if not any(each.prints for each in commands) or not all(each.only_looks for each in commands):
        return telling_lines(text, failed=False)
    text = _plain(text, _PASSED_WINDOW)
    speakers = {*_SHELLS, *(f"{each.program}: " for each in commands)}
    return "\n".join(clip(line, _LINE_WIDTH) for line in _lines_at(text, _starts(text, speakers, 2)))


def _plain(text: str, window: int) -> str:
    text = without_own(text)
    if "PRIVATE KEY" in text:
        text = _redacted(text)
    if len(text) > 2 * window:
        head, tail = text[:window], text[-window:]
        text = head.rpartition(" ")[0] + "\n" + re.sub(r"^\S*", "", tail)
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;?]{0,20}[A-Za-z]", "", text)
    return text


def _redacted(text: str) -> str:
    from retro_ledger.redact import redact  # Late, since the failure hook seldom needs it.

    return redact(text)


def _reasons(text: str) -> list[str]:
    """Both ends, and between them a few lines of each kind, so that many loud ones hide no other."""
    text = text.replace("\r", "\n")
    every = list(dict.fromkeys(line.strip(" ") for line in text.split("\n") if line.strip()))
    if len(every) <= _MOST_LINES // 2:
        return every
    text = "\n".join(every)
    lowered = _lowered(text)
    plain = _starts(lowered, PLAIN_REASONS, 2)
    places = {text.rfind("\n", 0, found.start()) + 1 for found in islice(re.finditer(PLACE, text), 6)}
    last = len(text) - len(every[-1])
    kinds: Counter[str] = Counter()
    reasons: list[int] = []
    others: list[int] = []
    for start in sorted(_starts(lowered, TROUBLE, _MOST_MATCHES) | plain | places):
        line = bare(_line_at(text, start))
        kind = " ".join(re.findall(r"[A-Za-z]+", line[:80])[:2])
        if kinds[kind] >= 2 or is_quoted(line):
            continue
        kinds[kind] += 1
        if starts("heading", line) and start != last:
            reasons.append(text.index("\n", start) + 1)
        telling = start in plain or is_error(line) or failed_test(line)
        (reasons if telling and not is_boilerplate(line) else others).append(start)
    ends = [0, len(every[0]) + 1, last - len(every[-2]) - 1, last]
    wanted = dict.fromkeys([*ends, *reasons[:8], *reasons[-4:], *others[:4], *others[-4:], *reasons, *others])
    return [_line_at(text, start) for start in sorted(list(wanted)[:_MOST_LINES])]


def _lines_at(text: str, starts: set[int]) -> list[str]:
    """In order, and each once. Most calls pass, so this never splits the text."""
    return list(dict.fromkeys(_line_at(text, start).strip() for start in sorted(starts)))


def _starts(lowered: str, words: Iterable[str], most: int) -> set[int]:
    """Where the first and the last `most` lines with each word start."""
    starts = set()
    for word in words:
        head, tail = 0, len(lowered)
        for _ in range(most):
            first = lowered.find(word, head, tail)
            if first < 0:
                break
            head = lowered.find("\n", first) + 1 or len(lowered)
            tail = lowered.rfind("\n", 0, lowered.rfind(word, first, tail)) + 1
            starts.add(lowered.rfind("\n", 0, first) + 1)
            starts.add(tail)
    return starts


def _line_at(text: str, start: int) -> str:
    return text[start : start + 2 * _LINE_WIDTH].partition("\n")[0]


def _lowered(text: str) -> str:
    """In lower case and of the same length: `İ` is the one letter that would grow."""
    return text.replace("İ", "I").lower()
