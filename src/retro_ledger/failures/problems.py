"""Known problems, and the one matcher that finds them in a call's output.

docs/reference/known-problems.md describes the fields. The failure hook imports this, so it does without
dataclasses.
"""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from retro_ledger import known
from retro_ledger.failures import lines, shell
from retro_ledger.known.cues import Cues, cues, has_cues, parse, rarest_cues

#: `standing` outlives the session. What is `unknown` is a problem only if it keeps coming back.
#: A `slip` is the model's own mistake, and `work` is a red test or a compile error.
Nature = Literal["standing", "unknown", "slip", "work"]

#: The files of known/problems that speak of each sort of call, the most specific first.
SHELL_FAMILIES = (
    *("policies", "git", "github", "shells", "windows", "programs"),
    *("node", "python", "builds", "checks", "machine", "paths"),
)
TOOL_FAMILIES = ("policies", "tools", "machine")

_LONGEST_PATTERN = 1000
#: The processor time that one search may take. An ordinary one takes a thousandth of it.
_MOST_SECONDS = 0.1
_MOST_COPIES = 10_000
#: The patterns that ran out of time in this process, and so are not tried again.
_too_slow: set[str] = set()


class Problem(NamedTuple):
    """In a shipped problem, `key`, `title` and `remedy` are templates."""

    key: str
    title: str
    match: Sequence[Mapping[str, str]]
    #: For each item of `match`, the words without which it cannot match. See `known.cues`.
    cues: Sequence[Cues]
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
    #: The commands to blame first, in a line that runs several.
    printed_by: Sequence[str] = ()


class Hit(NamedTuple):
    """`subject` is what the pattern captured, and `suspects` are the commands that may have failed."""

    problem: Problem
    line: str
    subject: str
    suspects: Sequence[shell.Command]
    #: How many characters of the command and its output the patterns spell out.
    exactness: int


class Problems:
    """Known problems, in the order in which they are tried. Each record has the fields of a `Problem`."""

    def __init__(self, records: Iterable[Mapping[str, Any]]) -> None:
        self.records = list(records)
        self._rarest_cues = [
            (word, (number, item))
            for number, record in enumerate(self.records)
            for item, needed in enumerate(record["cues"])
            for word in rarest_cues(needed)
        ]

    def __len__(self) -> int:
        return len(self.records)

    def hits(self, command: str, output: str) -> Iterator[Hit]:
        """Each line of the output that shows a problem. Its line is empty if only the command counts."""
        folded = output.casefold()
        for number, item in sorted({place for word, place in self._rarest_cues if word in folded}):
            problem = Problem(**self.records[number])
            if has_cues(folded, problem.cues[item]):
                yield from self._hits_of(problem, item, command, output)

    def _hits_of(self, problem: Problem, item: int, command: str, output: str) -> Iterator[Hit]:
        error, wanted = problem.match[item].get("error"), problem.match[item].get("command")
        suspects = self._suspects(wanted, command) if wanted else shell.called(command)
        if suspects is None:
            return
        exactness = len(wanted or "") + sum(min(map(len, words)) for words in problem.cues[item])
        if not error:
            yield Hit(problem, "", "", suspects, exactness)
            return
        for found in self._in_output(error, output):
            yield Hit(problem, _line_of(found), next(filter(None, found.groups()), ""), suspects, exactness)

    def _suspects(self, pattern: str, command: str) -> Sequence[shell.Command] | None:
        """The parts of the command that the pattern speaks of. None if it does not match the command."""
        path = command.partition(":")[2].strip() if shell.is_tool_call(command) else ""
        if not self._search(pattern, command) and not (path and self._search(pattern, path)):
            return None
        called = shell.called(command)
        return [each for each in called if self._search(pattern, " ".join(each.words))] or called

    def _in_output(self, pattern: str, output: str) -> list[re.Match[str]]:
        return self._search(pattern, output)

    def _search(self, pattern: str, text: str) -> list[re.Match[str]]:
        return list(re.finditer(pattern, text, re.MULTILINE))


class TeamProblems(Problems):
    """A team's own, from records with `key`, `title`, `remedy` and `match`. What has a fault is left out.

    `records` can be stored as JSON. Given back, they are neither checked nor parsed again.
    """

    def __init__(self, records: Iterable[Mapping[str, Any]] = ()) -> None:
        ready = (record if "cues" in record else _prepared(record) for record in records)
        super().__init__(record for record in ready if record["match"])

    def _in_output(self, pattern: str, output: str) -> list[re.Match[str]]:
        # Whoever wrote `^error` did not think of the prefix that a task runner puts before it.
        return self._search(pattern, output) or self._search(pattern, "\n".join(lines.all_bare(output)))

    def _search(self, pattern: str, text: str) -> list[re.Match[str]]:
        """Only the first match, and none once time has run out: a team's pattern must not hang a hook.

        `re` cannot be stopped, and holds up all threads. `regex` takes the same syntax and a time limit.
        """
        if pattern in _too_slow:
            return []
        # Imported late: it takes as long as the rest of a hook, which seldom gets this far.
        import regex

        # To `regex`, `{id}` asks for a fuzzy match. To `re` it is text.
        exact = re.sub(r"(\\N?.|\{\d*,?\d*\})|\{", lambda found: found[1] or r"\{", pattern)
        try:
            found: Any = regex.search(exact, text, regex.MULTILINE, timeout=_MOST_SECONDS)
        except (TimeoutError, MemoryError, RecursionError, regex.error):
            _too_slow.add(pattern)
            return []
        # An error that was pasted as it was printed has brackets that are meant as text.
        if not found and pattern in text:
            found = re.search(re.escape(pattern), text)
        return [found] if found else []


NO_TEAM = TeamProblems()


def _prepared(record: Mapping[str, Any]) -> dict[str, Any]:
    match = [dict(item) for item in record.get("match") or () if not item_fault(item)[1]]
    return {
        "key": record["key"],
        "title": record.get("title") or record["key"],
        "remedy": record.get("remedy") or "",
        "match": match,
        "cues": [cues(item.get("error") or "") for item in match],
    }


def match_fault(match: object) -> str:
    """Why a record's `match` cannot be used whole. Empty if it can."""
    if not isinstance(match, list | tuple) or not match:
        return "match must be a list, with an `error` pattern in each item"
    return next((reason for _, reason in map(item_fault, match) if reason), "")


def item_fault(item: object) -> tuple[str, str]:
    """The field at fault in one item of `match`, and why. Both are empty if the item can be used."""
    if not isinstance(item, Mapping) or not any(item.values()):
        return "", "each item of match must give a pattern, as in `- error: no library targets`"
    for name, pattern in item.items():
        if name not in ("error", "command"):
            return name, f"an item of match has only `error` and `command`, not `{str(name)[:40]}`"
        if not isinstance(pattern, str | None):
            return name, f"the {name} pattern must be text; quote it"
        if pattern and (why := _pattern_fault(pattern)):
            return name, f"the {name} pattern {why}"
    name = "error" if item.get("error") else "command"
    if parse(item[name]).getwidth()[0] == 0 and "(?=" not in item[name]:
        return name, f"the {name} pattern matches empty text, and so any call; give words that it must have"
    return "", ""


def _pattern_fault(pattern: str) -> str:
    """Why the pattern cannot be used, as in `does not compile: …`. Empty if it can."""
    if len(pattern) > _LONGEST_PATTERN:
        return f"is longer than {_LONGEST_PATTERN} characters; split it into several items"
    if "\b" in pattern:
        return "holds a backspace; write `\\b` in single quotes, or as `\\\\b` in double quotes"
    try:
        # `re` only warns of `[[:alpha:]]`, which it does not read as its writer meant.
        with warnings.catch_warnings(action="error"):
            parsed = parse(pattern)
        re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError, ValueError) as error:
        return f"does not compile: {error}; put a backslash before a bracket or `*` that is meant as text"
    if _copies(parsed) > _MOST_COPIES:
        return "repeats too much; take out a repeat that is inside another"
    if pattern in _too_slow:
        return "takes too long to run; take out a repeat that is inside another"
    return ""


def _copies(part: Any) -> int:
    """How large the part is once each repeat is written out, as compiling does. That has no time limit."""
    if isinstance(part, tuple) and getattr(part[0], "name", "").endswith("REPEAT"):
        least, _, repeated = part[1]
        return int(least + 1) * _copies(repeated)
    if part is None or isinstance(part, int):
        return 0
    return 1 + sum(map(_copies, part))


def _line_of(found: re.Match[str]) -> str:
    """The line in which the match has its first word."""
    first = found.end() - len(found[0].lstrip() or found[0])
    return found.string[found.string.rfind("\n", 0, first) + 1 :].partition("\n")[0]


@cache
def shipped(families: tuple[str, ...]) -> Problems:
    return Problems(record for name in families for record in known.load(f"problems/{name}")["problem"])
