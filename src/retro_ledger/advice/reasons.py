"""Which lines of a recorded failure show its problem.

An error often complains of several things, and only some are the problem. The problem's prose tells which.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from retro_ledger.advice.wording import split, verdict
from retro_ledger.failures import lines, shell
from retro_ledger.failures.causes import Cause, causes, main_command
from retro_ledger.matching.likeness import subjects
from retro_ledger.model import Failure

#: How many words a line must share with the prose to be the line that it describes.
_DESCRIBED = 2
_MOST_CONTEXT = 80
#: A test's complaint has the same words whichever test makes it.
_ASSERTION = re.compile(r"(?i)assert|\bexpect|\breceived\b|\bwant\b")


class Prose:
    """What is written of a problem: its descriptions and its remedy."""

    def __init__(self, text: str) -> None:
        self._subjects = subjects(text)
        self.words = split(text).words | split(text.replace("/", " ")).words

    def support(self, line: str, command: str) -> int:
        """How many of a line's words it has, other than the command's, and one more if it names a detail."""
        shared = self._subjects & subjects(line) - subjects(command)
        return len(shared) + bool(self.words & split(line).details)


class Reason(NamedTuple):
    """`lines` are those that are no well-known message. `verdict` is set only if nothing says why."""

    causes: list[Cause]
    lines: list[str]
    verdict: frozenset[str]
    program: str
    context: list[str]


def reasons(failures: Sequence[Failure], prose: Prose) -> list[Reason]:
    found = [_reason(failure, prose) for failure in failures]
    keys = [cause.key for reason in found for cause in reason.causes]

    def is_stray(cause: Cause) -> bool:
        """A general message that the problem gave once among others, and that its prose passes over."""
        rare = " " not in cause.key and keys.count(cause.key) == 1 and len(keys) > 2
        return rare and not prose.support(f"{cause.title} {cause.line}", "")

    return [
        reason._replace(
            causes=[cause for cause in reason.causes if not is_stray(cause)],
            lines=reason.lines + [cause.line for cause in reason.causes if is_stray(cause)],
        )
        for reason in found
    ]


def _reason(failure: Failure, prose: Prose) -> Reason:
    found = causes(failure.command, failure.error)
    said = list(map(lines.bare, failure.error.split("\n")))
    complaints = list(filter(_may_say_why, said))
    support = {
        line: prose.support(line, failure.command) for line in (*complaints, *(it.line for it in found))
    }
    chosen = _best_described(found, support)
    unknown = [cause.line for cause in chosen if not cause.title]
    to_beat = max([_DESCRIBED - 1, *(support[cause.line] for cause in chosen)])
    described = max(complaints, key=lambda line: support[line], default=None)
    if described and support[described] > to_beat:
        chosen, unknown = [cause for cause in chosen if cause.nature == "standing"], [described]
    blamed = found[0].command if found else main_command(shell.commands(failure.command))
    context = sorted(split(failure.command).words.union(*(split(line).words for line in complaints)))
    names = frozenset() if found or unknown else verdict(said)
    # A runner's line that only repeats the task's name is the same whatever went wrong.
    names_a_part = len(names - split(failure.command).words) > 1
    return Reason(
        causes=chosen,
        lines=unknown,
        verdict=names if names_a_part else frozenset(),
        program=blamed.program if blamed else "",
        context=context[:_MOST_CONTEXT],
    )


def _best_described(found: Sequence[Cause], support: dict[str, int]) -> list[Cause]:
    """The causes that the prose describes best or, if it describes none, the likeliest."""
    usable = [
        it for it in found if it.title or support[it.line] >= _DESCRIBED or not _ASSERTION.search(it.line)
    ]
    usable = [cause for cause in usable if cause.nature == "standing"] or usable
    best = max((support[cause.line] for cause in usable), default=0)
    return [cause for cause in usable if support[cause.line] == best] if best else usable[:1]


def _may_say_why(line: str) -> bool:
    return lines.tells_of_trouble(line) and not lines.is_boilerplate(line) and not lines.is_quoted(line)
