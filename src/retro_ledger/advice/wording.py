"""A line of an error, split into the wording that its program always prints and the details filled in."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from retro_ledger.failures import lines

#: Which shell speaks, and from which line.
_SHELL = r"^\S{0,40}(?:sh|\(eval\))(?::\d+|: \d+|: line \d+)?: "
_TOKEN = r"""(?<!\w)(?:'[^'\n]{1,300}'|"[^"\n]{1,300}"|`[^`\n]{1,300}`)|[^\s()\[\]{},;]+"""
#: A place in a file, a hash, a time or any other number that is new each time. An HTTP status is not.
_PASSING = r"\.\w+[:(]\d|^(?![45]\d\d$)[\W\d]*[a-z]{0,2}$|\d{5}|^(?=.*\d)[\da-f-]{7,}$|^tmp\.\w+$"


class Line(NamedTuple):
    """Both are in lower case. Details are what is quoted, paths' last parts, and names from code."""

    wording: frozenset[str]
    details: frozenset[str]

    @property
    def words(self) -> frozenset[str]:
        return self.wording | self.details


def split(line: str) -> Line:
    wording, details = set(), set()
    plain = re.sub(_SHELL, "", line).lower().replace("‘", "'").replace("’", "'")
    for token in re.findall(_TOKEN, plain):
        quoted = token[0] in "'\"`"
        for part in token.split() if quoted else [token]:
            word = part.strip("'\"`<>:!?*").rstrip(".")
            if not quoted and _is_plain(word):
                wording.add(word)
            elif not re.search(r"\.\w+[:(]\d", word):
                details.update(_path_end(word))
    return Line(frozenset(wording), frozenset(details))


def verdict(said: Iterable[str]) -> frozenset[str]:
    """The names of what failed, such as a package's test task, from a task runner's last lines."""
    last_words = [line for line in said if lines.is_boilerplate(line) and lines.tells_of_trouble(line)]
    return frozenset(name for line in last_words for name in split(line).details)


def _is_plain(word: str) -> bool:
    """A word of a sentence, or a code such as TS2307 that names the message."""
    letters = word.replace("-", "", 1).replace("'", "")
    return (letters.isalpha() and word[0] != "-") or bool(re.fullmatch(r"(?:e|ts|cs)\d{4}|err_\w+", word))


def _path_end(word: str) -> list[str]:
    """The folders above differ from one checkout to the next."""
    parts = re.split(r"[/\\]+", word)
    end = parts[-1:] if word.startswith(("/", "~")) or parts[0].endswith(":") else parts[-2:]
    return [
        part for part in end if re.search(r"\w", part) and (part.isalpha() or not re.search(_PASSING, part))
    ]
