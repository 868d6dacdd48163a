"""How to recognise a problem again, learnt from its entries."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from retro_ledger.failures import lines
from retro_ledger.failures.causes import Cause, causes
from retro_ledger.grouping.likeness import subjects
from retro_ledger.grouping.terms import plain_terms
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry, Failure
from retro_ledger.recall.absence import missing_names
from retro_ledger.recall.matching import family
from retro_ledger.recall.table import Signature
from retro_ledger.recall.wording import Line, split

T = TypeVar("T")

_MOST_FAILURES = 40
_MOST_DESCRIPTIONS = 8
_MOST_CONTEXT = 80
_SEVERAL = 3
#: A line needs this many words to be recognised, and this many to be so whichever program printed it.
_SHORTEST = 3
_SELF_EVIDENT = 6
#: How many words a line must share with a problem's prose to be the line that it describes.
_DESCRIBED = 2
#: A test's complaint has the same words whichever test makes it.
_ASSERTION = re.compile(r"(?i)assert|\bexpect|\breceived\b|\bwant\b")
#: Where a line says that something is missing or has exited, which thing is the whole point.
_ABOUT_A_THING = re.compile(
    r"(?i)no such|not found|(?:not|n't|unable to) (?:find|exist|resolve|locate|load)|missing|\bexited\b"
)


class _Reason(NamedTuple):
    """What one failure shows of its problem: causes, and lines that are no well-known message."""

    causes: list[Cause]
    lines: list[str]
    program: str
    context: list[str]


def signatures(rank: int, entries: Sequence[Entry], title: str, remedy: str) -> list[Signature]:
    """Give the most typical entries first."""
    descriptions = _first(_MOST_DESCRIPTIONS, (title, *(entry.description for entry in entries)))
    failures = _first(_MOST_FAILURES, (entry.failure for entry in entries if entry.failure))
    prose = " ".join([remedy, *descriptions])
    reasons = [_reason(failure, prose) for failure in failures]
    found = [Signature(rank, "cause", {cause.key: 1}, it.context) for it in reasons for cause in it.causes]
    found += _line_signatures(rank, reasons, prose)
    if all(entry.problem for entry in entries if entry.failure):
        found += _of_any_subject(rank, reasons)
    found += [Signature(rank, "command", {" ".join(it.command.split()): 1}) for it in failures if it.command]
    context = sorted(plain_terms(" ".join([remedy, *(it.command for it in failures[:3])])))
    for text in descriptions:
        found.append(Signature(rank, "prose", plain_terms(text), context))
        found += [Signature(rank, "absent", {name: 1}) for name in sorted(missing_names(text))]
        found += [Signature(rank, "quoted", {cause.key: 1}) for cause in _quoted_causes(text)]
    distinct: dict[object, Signature] = {}
    for signature in found:
        distinct.setdefault((signature.kind, signature.program, *sorted(signature.terms)), signature)
    return list(distinct.values())


def _first(most: int, things: Iterable[T]) -> list[T]:
    return list(islice(dict.fromkeys(things), most))


def _quoted_causes(description: str) -> list[Cause]:
    """The well-known messages that a description quotes."""
    parts = "\n".join(re.split(r"`+", description[:2000]))
    return [cause for cause in causes("", parts) if cause.nature == "standing"]


def _reason(failure: Failure, prose: str) -> _Reason:
    """An error often complains of several things, and only some are the problem. Its prose tells which."""
    found = causes(failure.command, failure.error)
    described = subjects(prose) - plain_terms(failure.command).keys()
    written = _words(prose)

    def support(line: str) -> int:
        return len(described & subjects(line)) + bool(written & split(line).details)

    said = [line for line in map(lines.bare, failure.error.split("\n")) if _may_say_why(line)]
    best_line = max(said, key=support, default="")
    usable = [
        it for it in found if it.title or support(it.line) >= _DESCRIBED or not _ASSERTION.search(it.line)
    ]
    standing = [cause for cause in usable if cause.nature == "standing"]
    best = max((support(cause.line) for cause in standing or usable), default=0)
    chosen = [cause for cause in standing or usable if support(cause.line) == best][: None if best else 1]
    unknown = [cause.line for cause in chosen if not cause.title]
    if support(best_line) >= max(_DESCRIBED, best + 1) and all(best_line != it.line for it in standing):
        chosen, unknown = chosen if standing else [], [best_line]
    program = found[0].command.program if found and found[0].command else ""
    context = sorted(split(failure.command).words.union(*(split(line).words for line in said)))
    return _Reason(chosen, unknown, program, context[:_MOST_CONTEXT])


def _may_say_why(line: str) -> bool:
    return lines.tells_of_trouble(line) and not lines.is_boilerplate(line) and not lines.is_quoted(line)


def _words(prose: str) -> frozenset[str]:
    return split(prose).words | split(prose.replace("/", " ")).words


def _of_any_subject(rank: int, reasons: list[_Reason]) -> Iterator[Signature]:
    """Several missing things that were put under one key are one wrong PATH or environment."""
    missing = [cause for reason in reasons for cause in reason.causes if family(cause)]
    for name, alike in grouped(missing, family).items():
        if len({cause.key for cause in alike}) >= _SEVERAL:
            yield Signature(rank, "family", {name: 1})


def _line_signatures(rank: int, reasons: list[_Reason], prose: str) -> Iterator[Signature]:
    """Each line with the details that matter, and what the lines of one wording have in common."""
    written = _words(prose)
    seen = [(line, split(line), reason) for reason in reasons for line in reason.lines]
    for forms in grouped(seen, lambda it: it[1].wording).values():
        common = frozenset.intersection(*(parts.details for _, parts, _ in forms))
        varies = len({parts.details for _, parts, _ in forms}) > 1
        for line, parts, reason in forms:
            is_subject = bool(_ABOUT_A_THING.search(line)) or lines.is_work(line)
            needed = [parts.details]
            if varies and (common or not is_subject):
                needed.append(common)
            elif len(parts.wording) >= _SELF_EVIDENT and not is_subject:
                needed.append(parts.details & written)
            for details in needed:
                yield from _line_signature(rank, Line(parts.wording, details), reason)


def _line_signature(rank: int, line: Line, reason: _Reason) -> Iterator[Signature]:
    if len(line.words) >= _SHORTEST and subjects(" ".join(line.words)):
        program = reason.program if len(line.words) < _SELF_EVIDENT else ""
        yield Signature(rank, "line", dict.fromkeys(sorted(line.words), 1), reason.context, program)
