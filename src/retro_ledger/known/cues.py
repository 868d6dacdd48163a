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
    return _rarest(parse(pattern))[:3]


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
        elif operator.name == "BRANCH":
            branches = [_rarest(branch) for branch in argument[1]]
            if all(branches):
                yield [word for branch in branches for word in branch[0]]
    if word:
        yield [word]


def with_cues(family: dict[str, Any]) -> dict[str, Any]:
    """A file of shipped problems as it is used: with cues, and without the examples, which are for tests."""
    for problem in family["problem"]:
        for match in problem["match"]:
            match["error"] = match["error"].replace("{NAME}", _NAME)
        problem["cues"] = [cues(match["error"]) for match in problem["match"]]
        problem["printed_by"] = family.get("printed_by", ())
        problem.pop("examples", None)
        problem.pop("near_misses", None)
    return family
