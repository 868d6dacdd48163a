"""What kind of line a tool printed, and what in it stays the same from one time to the next."""

import re
from collections.abc import Callable
from functools import lru_cache

from retro_ledger import known

TROUBLE: list[str] = known.load("lines")["words"]["trouble"]
PLAIN_REASONS: list[str] = known.load("lines")["words"]["plain_reasons"]
#: For each kind of line, its patterns, each beside a word without which it cannot match.
_PATTERNS: dict[str, list[tuple[str, str]]] = known.load("lines")["line_kinds"]
#: A tool's own advice.
_ADVICE = (
    r"(?:^|[.:!] )((?:Please |You (?:must|need to|should) |Did you mean|Try |Use |Run |Install |Set |Pass )"
    r"(?!.{0,80}(?:help|more info|verbose|debug|--explain|BACKTRACE|for details|log)).{8,200})"
)
PLACE = r"\.\w{1,4}(?::\d+:|\(\d+,\d+\))"
_VARIABLE = (
    r"https?://\S+|(?<!\S)\S*[/\\]|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b[0-9a-f]{7,}\b|\b\d[\d.]{0,20}+ ?m?s\b"
    r"|\b\d{4}-\d\d-\d\dT[\d:.]+Z?|(['\"`])[^'\"`\n]{25,300}\1"
)
#: What a line is about: a quoted word, or one with a dot, a slash, an underscore or a digit inside.
_NAMES = r"""(?<!\w)(['"`])[^'"`]*\1|(?<!\S)\S*\w[./\\_\d]\w\S*"""


def _starts(kind: str, line: str) -> re.Match[str] | None:
    return _first(re.match, kind, line)


def _holds(kind: str, text: str) -> re.Match[str] | None:
    return _first(re.search, kind, text)


def _first(find: Callable[[str, str], re.Match[str] | None], kind: str, text: str) -> re.Match[str] | None:
    folded = text.casefold()
    for word, pattern in _PATTERNS[kind]:
        if word in folded and (found := find(pattern, text)):
            return found
    return None


def bare(line: str) -> str:
    """The line as the program wrote it."""
    line = line.strip(" \r")
    prefix = _starts("prefix", line)
    return line[prefix.end() if prefix else 0 :].strip(" ").removesuffix("</tool_use_error>")


def all_bare(output: str) -> list[str]:
    return [bare(line) for line in output.split("\n")]


def is_quoted(line: str) -> bool:
    return bool(_starts("quoted", line.lstrip()))


def is_boilerplate(line: str) -> bool:
    return bool(_starts("boilerplate", re.sub(r"^\W+", "", line.lower())))


def tells_of_trouble(line: str) -> bool:
    lowered = line.lower()
    return any(word in lowered for word in TROUBLE)


def is_error(line: str) -> bool:
    """Whether it starts as errors do, with `error` or with the name of the program that speaks."""
    return bool(_starts("error", line))


def has_place(line: str) -> bool:
    """Whether it points into a file, as a compiler does."""
    return bool(re.search(PLACE, line))


def is_work(line: str, *, runs_code: bool = True) -> bool:
    """What a client such as `gh` "expected" is about its arguments, not about the code."""
    kinds = ("state_of_work", "wrong_code") if runs_code else ("state_of_work",)
    return any(_holds(kind, line) for kind in kinds)


def is_assertion(line: str) -> bool:
    return bool(_holds("assertion", line))


def is_from_shell(line: str) -> bool:
    return bool(_starts("shell_speaks", line))


def is_refusal(line: str) -> bool:
    return bool(_starts("refusal", line))


def is_instruction(line: str) -> bool:
    return bool(_holds("instruction", line))


def is_from_gh(line: str) -> bool:
    return bool(_starts("gh_speaks", line))


def has_verdict(output: str) -> bool:
    """Whether a test runner or a compiler says that it failed."""
    return bool(_holds("verdict", output))


def is_heading(line: str) -> bool:
    """Whether it only announces the error on the next line, as `Caused by:` does."""
    return bool(re.fullmatch(r"Caused by:|\w*(?i:error)(?: in \S+)?:", line))


def is_sentence(line: str) -> bool:
    """Whether it says something, in any language. A version, a banner or a row of data does not."""
    if re.search(r"\d\.\d|[{}=\t]|   ", line):
        return False
    words = re.findall(r"[^\W\d_]+", line)
    return sum(map(str.islower, words)) >= 2 or not all(map(str.isascii, words))


def needs_an_edit(line: str) -> bool:
    """Whether it is a type error, or a linter's complaint that no formatter cures."""
    return bool(re.search(r" lint/\w+/\w+ +(?!FIXABLE)\S|error TS\d|^\d+:\d+ +error (?!.*prettier)", line))


def advice(line: str) -> str:
    found = re.search(_ADVICE, line)
    return found[1] if found else ""


def failed_test(line: str) -> str:
    """The name of the test that the line reports as failed, if it does."""
    found = _starts("failed_test", line)
    return next(filter(None, found.groups())).strip() if found else ""


def masked(line: str) -> str:
    """The line without what differs each time: addresses, folders, hashes, durations and long quotations."""
    return re.sub(_VARIABLE, "…", line)


def without_names(line: str) -> str:
    """The line as it would read of any file, branch or package."""
    return re.sub(_NAMES, "…", line[:400])


@lru_cache(maxsize=4096)
def signature(line: str) -> str:
    """The line's first steady words. Of numbers, only HTTP statuses stay."""
    return " ".join(re.findall(r"[^\W\d]\w*|(?<![\w:.#])[45]\d\d(?![\w:.])", masked(line[:400]))[:14]).lower()
