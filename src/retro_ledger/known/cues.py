"""The plain words that a pattern cannot match without.

Looking for those first spares a hook from compiling hundreds of patterns, and a scan from running them.
"""

import re
from collections.abc import Iterator
from typing import Any

#: A text that matches holds one word of each list, once its case is folded.
Cues = list[list[str]]

#: `{NAME}` in a shipped pattern captures the name of a program, a module or a path.
_NAME = r"(?<![\w.+@/\\~-])((?>(?:[A-Za-z]:(?=[/\\]))?(?:[\w.+@/~-]|\\(?![rn]\b)){1,200}))"


def parse(pattern: str) -> Any:
    """The pattern as `re` reads it: a list of operators, each with its arguments."""
    return re._parser.parse(pattern)  # type: ignore[attr-defined]


def cues(pattern: str) -> Cues:
    """The rarest come first."""
    return _rarest(parse(pattern))[:4]


def _rarest(parsed: Any) -> Cues:
    return sorted(_required(parsed), key=lambda words: -min(map(len, words)))


def _required(parsed: Any) -> Iterator[list[str]]:
    word = ""
    for operator, argument in parsed:
        if operator.name == "LITERAL":
            word += chr(argument).casefold()
            continue
        if word:
            yield [word]
        word = ""
        if operator.name == "SUBPATTERN" or (operator.name.endswith("REPEAT") and argument[0] > 0):
            yield from _required(argument[-1])
        elif operator.name == "IN" and all(item.name == "LITERAL" for item, _ in argument):
            yield [chr(letter).casefold() for _, letter in argument]
        elif operator.name == "BRANCH":
            branches = [_rarest(branch) for branch in argument[1]]
            if all(branches):
                yield [word for branch in branches for word in branch[0]]
    if word:
        yield [word]


def rarest_cues(needed: Cues) -> list[str]:
    """One of these is in any text that matches."""
    return needed[0] if needed else [""]


def has_cues(folded: str, needed: Cues) -> bool:
    return all(any(word in folded for word in words) for words in needed)


def with_cues(data: dict[str, Any]) -> dict[str, Any]:
    """A file's problems and kinds of line as they are used. Only tests need the examples."""
    for kind, patterns in data.get("line_kinds", {}).items():
        data["line_kinds"][kind] = [
            (word, cues(each)[1:], each) for each in patterns for word in rarest_cues(cues(each))
        ]
    for problem in data.get("problem", ()):
        for match in problem["match"]:
            match["error"] = match["error"].replace("{NAME}", _NAME)
        problem["cues"] = [cues(match["error"]) for match in problem["match"]]
        problem.setdefault("printed_by", data.get("printed_by", ()))
        problem.pop("examples", None)
        problem.pop("near_misses", None)
    return data
