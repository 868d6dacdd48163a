"""What kind of line a tool printed, and what in it stays the same from one time to the next."""

import re
from collections.abc import Callable
from functools import lru_cache

from retro_ledger import known
from retro_ledger.known.cues import Cues, has_cues

TROUBLE: list[str] = known.load("lines")["words"]["trouble"]
PLAIN_REASONS: list[str] = known.load("lines")["words"]["plain_reasons"]
#: For each kind of line, its patterns, each after its rarest cue and its other cues. See `known.cues`.
_PATTERNS: dict[str, list[tuple[str, Cues, str]]] = known.load("lines")["line_kinds"]
_MASKS = {name: "|".join(patterns) for name, patterns in known.load("lines")["masks"].items()}
PLACE = r"\.\w{1,4}(?::\d+:|\(\d+,\d+\))"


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
