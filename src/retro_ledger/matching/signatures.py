"""How to recognise a problem again, learnt from its entries.

An error often complains of several things, and only some are the problem. The problem's prose tells which.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from retro_ledger.failures import lines, shell
from retro_ledger.failures.causes import Cause, causes, main_command
from retro_ledger.iterables import grouped
from retro_ledger.matching import matcher
from retro_ledger.matching.likeness import missing_names, subjects
from retro_ledger.matching.matcher import Ground, Matcher, Signature, identity, split
from retro_ledger.matching.terms import LEXICON, plain_terms
from retro_ledger.model import Entry, Failure

T = TypeVar("T")

_MOST_FAILURES = 40
_MOST_DESCRIPTIONS = 8
#: A line needs this many words to be recognised, and this many to be so whichever program printed it.
_SHORTEST = 3
_SELF_EVIDENT = 6
#: A wording this long is the same message whatever it quotes, unless the prose names that too.
_ANY_DETAILS = 4
#: How many words a line must share with the prose to be the line that it describes.
_DESCRIBED = 2
_MOST_CONTEXT = 80
_ABOUT_A_THING = re.compile(LEXICON["patterns"]["about_a_thing"])
_ASSERTION = re.compile(LEXICON["patterns"]["assertion"])


class _Prose:
    """What is written of a problem: its descriptions and its remedy."""

    def __init__(self, descriptions: Sequence[str], remedy: str) -> None:
        text = " ".join([remedy, *descriptions])
        self.names = sorted(set(re.findall(r"[\w@./-]*\w", " ".join(descriptions[:2]).lower())))
        self._subjects = subjects(text)
        self.words = split(re.sub(r"[/`'\"]", " ", text)).words

    def support(self, line: str, command: str) -> int:
        """How many of a line's words it has, other than the command's, and one more if it names a detail."""
        shared = self._subjects & subjects(line) - subjects(command)
        return len(shared) + bool(self.words & split(line).details)


class _Reason(NamedTuple):
    """`lines` are those that are no well-known message. `verdict` is set only if nothing says why."""

    causes: list[Cause]
    lines: list[str]
    verdict: frozenset[str]
    program: str
    context: list[str]


def matcher_of(problems: Iterable[Sequence[Entry]]) -> Matcher:
    """A matcher in memory, for problems that are given as their entries and numbered from 0."""
    found = [it for problem, entries in enumerate(problems) for it in signatures(problem, entries)]
    return Matcher(matcher.indexed(found).get)


def signatures(
    problem: int, entries: Sequence[Entry], title: str = "", remedy: str = "", key: str | None = None
) -> list[Signature]:
    """Give the most typical entries first."""
    descriptions = _first(_MOST_DESCRIPTIONS, filter(None, (title, *(it.description for it in entries))))
    failures = _first(_MOST_FAILURES, (entry.failure for entry in entries if entry.failure))
    keys = filter(None, {key, *(entry.problem for entry in entries)})
    found = [Signature(problem, Ground.KEY, {key: 1}) for key in sorted(keys)]
    if failures:
        found += _of_failures(problem, failures, _Prose(descriptions, remedy))
    remedy_and_commands = " ".join([remedy, *(failure.command for failure in failures[:3])])
    context = sorted(_typical_terms(entries[:_MOST_FAILURES]).union(plain_terms(remedy_and_commands)))
    for text in descriptions:
        found.append(Signature(problem, Ground.WORDS, plain_terms(text), context))
        named = [*sorted(missing_names(text)), *(cause.key for cause in _quoted_causes(text))]
        found += [Signature(problem, Ground.NAMED, {name: 1}) for name in named]
    distinct: dict[object, Signature] = {}
    for signature in found:
        distinct.setdefault((signature.ground, signature.program, *sorted(signature.terms)), signature)
    return list(distinct.values())


def _of_failures(problem: int, failures: list[Failure], prose: _Prose) -> Iterator[Signature]:
    shown = [_reason(failure, prose) for failure in failures]
    times = Counter(identity(cause) for reason in shown for cause in reason.causes)
    for reason in shown:
        for cause in reason.causes:
            # A general message that came once among others, and that the prose passes over, was chance.
            is_rare = cause.key == cause.kind and times[identity(cause)] == 1 and times.total() > 2
            if not is_rare or prose.support(f"{cause.title} {cause.line}", ""):
                yield Signature(problem, Ground.CAUSE, {identity(cause): 1}, reason.context)
        if reason.verdict:
            yield Signature(problem, Ground.VERDICT, dict.fromkeys(sorted(reason.verdict), 1))
    yield from _of_other_subjects(problem, shown, prose)
    yield from _line_signatures(problem, shown, prose)
    for failure in failures:
        if failure.command:
            yield Signature(problem, Ground.COMMAND, {" ".join(failure.command.split()): 1})


def _of_other_subjects(problem: int, shown: list[_Reason], prose: _Prose) -> Iterator[Signature]:
    """A known message stands for each subject that the prose names, and for any once it has had two."""
    first_causes = [cause for reason in shown for cause in reason.causes[:1] if cause.subject]
    for kind, alike in grouped(first_causes, matcher.kind_of).items():
        if kind and len({cause.subject for cause in alike}) > 1:
            yield Signature(problem, Ground.KIND, {kind: 1})
    for kind in sorted({cause.kind for cause in first_causes if not cause.left_broken}):
        yield Signature(problem, Ground.NAMED, {f"{kind} {name}": 1 for name in prose.names})


def _typical_terms(entries: Sequence[Entry]) -> set[str]:
    """Those that several of the descriptions have, and a fifth of them at least."""
    if len(entries) < 2:
        return set()
    uses = Counter(term for entry in entries for term in plain_terms(entry.description))
    return {term for term, count in uses.items() if count >= max(2, len(entries) / 5)}


def _first(most: int, things: Iterable[T]) -> list[T]:
    return list(islice(dict.fromkeys(things), most))


def _quoted_causes(description: str) -> list[Cause]:
    """The well-known messages that a description quotes."""
    parts = "\n".join(re.split(r"`+", description[:2000]))
    return [cause for cause in causes("", parts) if cause.nature == "standing"]


def _reason(failure: Failure, prose: _Prose) -> _Reason:
    found = causes(failure.command, failure.error)
    output = list(map(lines.bare, failure.error.split("\n")))
    complaints = list(filter(_may_say_why, output))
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
    names = frozenset() if found or unknown else matcher.verdict(output)
    # A runner's line that only repeats the task's name is the same whatever went wrong.
    names_a_part = len(names - split(failure.command).words) > 1 or any("#" in name for name in names)
    return _Reason(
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


def _line_signatures(problem: int, shown: list[_Reason], prose: _Prose) -> Iterator[Signature]:
    """Each line with the details that matter, and what the lines of one wording have in common."""
    seen = [(line, split(line), reason) for reason in shown for line in reason.lines]
    for wording, forms in grouped(seen, lambda it: it[1].wording).items():
        common = frozenset.intersection(*(parts.details for _, parts, _ in forms))
        varies = len({parts.details for _, parts, _ in forms}) > 1
        has_one_program = len({reason.program for _, _, reason in forms}) == 1
        for line, parts, reason in forms:
            is_subject = bool(_ABOUT_A_THING.search(line)) or lines.is_work(line)
            needed = [parts.details]
            if varies and (common or not is_subject):
                needed.append(common)
            elif len(wording) >= _ANY_DETAILS and not is_subject:
                needed.append(parts.details & prose.words)
            for words in (wording | details for details in needed):
                if len(words) >= _SHORTEST and subjects(" ".join(words)):
                    program = reason.program if has_one_program and len(words) < _SELF_EVIDENT else ""
                    terms = dict.fromkeys(sorted(words), 1.0)
                    yield Signature(problem, Ground.LINE, terms, reason.context, program)
