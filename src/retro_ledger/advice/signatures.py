"""How to recognise a problem again, learnt from its entries."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from retro_ledger.advice.absence import missing_names
from retro_ledger.advice.matching import family
from retro_ledger.advice.reasons import Prose, Reason, reasons
from retro_ledger.advice.table import Signature
from retro_ledger.advice.wording import Line, split
from retro_ledger.failures import lines
from retro_ledger.failures.causes import Cause, causes
from retro_ledger.iterables import grouped
from retro_ledger.matching.likeness import subjects
from retro_ledger.matching.terms import plain_terms
from retro_ledger.model import Entry, Failure

T = TypeVar("T")

_MOST_FAILURES = 40
_MOST_DESCRIPTIONS = 8
#: This many missing things under one key stand for any other.
_SEVERAL = 3
#: A line needs this many words to be recognised, and this many to be so whichever program printed it.
_SHORTEST = 3
_SELF_EVIDENT = 6
#: Where a line says that something is missing or has exited, which thing is the whole point.
_ABOUT_A_THING = re.compile(
    r"(?i)no such|not found|(?:not|n't|unable to) (?:find|exist|resolve|locate|load)|missing|\bexited\b"
)


def signatures(rank: int, entries: Sequence[Entry], title: str, remedy: str) -> list[Signature]:
    """Give the most typical entries first."""
    descriptions = _first(_MOST_DESCRIPTIONS, (title, *(entry.description for entry in entries)))
    failures = _first(_MOST_FAILURES, (entry.failure for entry in entries if entry.failure))
    found: list[Signature] = []
    if failures:
        has_key = all(entry.problem for entry in entries if entry.failure)
        found += _of_failures(rank, failures, Prose(" ".join([remedy, *descriptions])), has_key=has_key)
    remedy_and_commands = " ".join([remedy, *(failure.command for failure in failures[:3])])
    context = sorted(_typical_terms(entries[:_MOST_FAILURES]).union(plain_terms(remedy_and_commands)))
    for text in descriptions:
        found.append(Signature(rank, "prose", plain_terms(text), context))
        found += [Signature(rank, "absent", {name: 1}) for name in sorted(missing_names(text))]
        found += [Signature(rank, "quoted", {cause.key: 1}) for cause in _quoted_causes(text)]
    distinct: dict[object, Signature] = {}
    for signature in found:
        distinct.setdefault((signature.kind, signature.program, *sorted(signature.terms)), signature)
    return list(distinct.values())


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


def _of_failures(rank: int, failures: list[Failure], prose: Prose, *, has_key: bool) -> Iterator[Signature]:
    shown = reasons(failures, prose)
    for reason in shown:
        yield from (Signature(rank, "cause", {cause.key: 1}, reason.context) for cause in reason.causes)
        if reason.verdict:
            yield Signature(rank, "verdict", dict.fromkeys(sorted(reason.verdict), 1), reason.context)
    yield from _line_signatures(rank, shown, prose)
    if has_key:
        yield from _of_any_subject(rank, shown)
    for failure in failures:
        if failure.command:
            yield Signature(rank, "command", {" ".join(failure.command.split()): 1})


def _of_any_subject(rank: int, shown: list[Reason]) -> Iterator[Signature]:
    """Several missing things that were put under one key are one wrong PATH or environment."""
    missing = [cause for reason in shown for cause in reason.causes if family(cause)]
    for name, alike in grouped(missing, family).items():
        if len({cause.key for cause in alike}) >= _SEVERAL:
            yield Signature(rank, "family", {name: 1})


def _line_signatures(rank: int, shown: list[Reason], prose: Prose) -> Iterator[Signature]:
    """Each line with the details that matter, and what the lines of one wording have in common."""
    seen = [(line, split(line), reason) for reason in shown for line in reason.lines]
    for forms in grouped(seen, lambda it: it[1].wording).values():
        common = frozenset.intersection(*(parts.details for _, parts, _ in forms))
        varies = len({parts.details for _, parts, _ in forms}) > 1
        for line, parts, reason in forms:
            is_subject = bool(_ABOUT_A_THING.search(line)) or lines.is_work(line)
            needed = [parts.details]
            if varies and (common or not is_subject):
                needed.append(common)
            elif len(parts.wording) >= _SELF_EVIDENT and not is_subject:
                needed.append(parts.details & prose.words)
            for details in needed:
                yield from _line_signature(rank, Line(parts.wording, details), reason)


def _line_signature(rank: int, line: Line, reason: Reason) -> Iterator[Signature]:
    if len(line.words) >= _SHORTEST and subjects(" ".join(line.words)):
        program = reason.program if len(line.words) < _SELF_EVIDENT else ""
        yield Signature(rank, "line", dict.fromkeys(sorted(line.words), 1), reason.context, program)
