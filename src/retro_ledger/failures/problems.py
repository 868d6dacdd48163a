"""Known problems, and the one matcher that finds them in a call's output.

docs/reference/known-problems.md describes the fields. The failure hook imports this, so it does without
dataclasses.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from retro_ledger import known
from retro_ledger.failures.shell import Command

#: `standing` outlives the session. What is `unknown` is a problem only if it keeps coming back.
#: A `slip` is the model's own mistake, and `work` is a red test or a compile error.
Nature = Literal["standing", "unknown", "slip", "work"]

#: The files of known/problems that speak of each sort of call, the most specific first.
SHELL_FAMILIES = (
    *("policies", "git", "github", "shells", "node", "python", "builds", "checks", "machine", "paths"),
)
TOOL_FAMILIES = ("policies", "tools", "machine")


class Problem(NamedTuple):
    """In a shipped problem, `key`, `title` and `remedy` are templates."""

    key: str
    title: str
    match: Sequence[Mapping[str, str]]
    #: For each item of `match`, the words without which it cannot match. See `known.cues`.
    cues: Sequence[Sequence[Sequence[str]]]
    remedy: str = ""
    #: The remedy for some subjects, such as what to run in place of a missing program.
    remedy_for: Mapping[str, str] = {}
    nature: Nature = "standing"
    #: Its nature when the command only asked whether a path exists.
    probed: Nature | None = None
    #: Each project cures it in its own way, so what its sessions did comes before `remedy`.
    local: bool = False
    #: It is also what a command says when run from the wrong folder.
    misplaced: bool = False
    printed_by: Sequence[str] = ()


class Hit(NamedTuple):
    """`subject` is what the pattern captured, and `suspects` are the commands that may have failed."""

    problem: Problem
    line: str
    subject: str
    suspects: Sequence[Command]


class Problems:
    """Known problems, in the order in which they are tried."""

    def __init__(self, records: Iterable[Mapping[str, Any]]) -> None:
        self.records = list(records)
        self._first_cues = [
            (word, (number, item))
            for number, record in enumerate(self.records)
            for item, cues in enumerate(record["cues"])
            for word in (cues[0] if cues else [""])
        ]

    def hits(self, command: str, commands: Sequence[Command], output: str) -> Iterator[Hit]:
        """Each line of the output that shows a problem, by problem. `commands` are the parts of `command`."""
        folded = output.casefold()
        for number, item in sorted({place for word, place in self._first_cues if word in folded}):
            problem = Problem(**self.records[number])
            if not all(any(word in folded for word in words) for words in problem.cues[item]):
                continue
            match = problem.match[item]
            suspects = self._suspects(match.get("command"), command, commands)
            if suspects is None:
                continue
            for found in self._search(match["error"], output):
                yield Hit(problem, _line_of(found), next(filter(None, found.groups()), ""), suspects)

    def _suspects(
        self, pattern: str | None, command: str, commands: Sequence[Command]
    ) -> Sequence[Command] | None:
        """The commands that the pattern names, or all if it matches only the whole line. Otherwise None."""
        if not pattern:
            return commands
        named = [each for each in commands if self._search(pattern, each.name)]
        return named or (commands if self._search(pattern, command) else None)

    def _search(self, pattern: str, text: str) -> list[re.Match[str]]:
        return list(re.finditer(pattern, text, re.MULTILINE))


def _line_of(found: re.Match[str]) -> str:
    start = found.string.rfind("\n", 0, found.start()) + 1
    return found.string[start:].partition("\n")[0]


@cache
def shipped(families: tuple[str, ...]) -> Problems:
    return Problems(record for name in families for record in known.load(f"problems/{name}")["problem"])
