"""How to recognise a problem again, learnt from its entries."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from retro_ledger.failures import lines
from retro_ledger.failures.causes import Cause, causes
from retro_ledger.grouping.terms import Vector, plain_terms
from retro_ledger.model import Entry, Failure
from retro_ledger.recall.absence import missing_names
from retro_ledger.recall.lines import PATH_MARK, line_terms, telling
from retro_ledger.recall.table import Signature

T = TypeVar("T")

_MOST_FAILURES = 40
_MOST_DESCRIPTIONS = 8
_MOST_CONTEXT = 80
#: A line with fewer telling terms than this could come from many programs.
_SELF_EVIDENT = 4
#: How many telling terms a line must share with a description to be the line that it describes.
_DESCRIBED = 2
#: A test's complaint has the same words whichever test makes it.
_ASSERTION = re.compile(r"(?i)assert|\bexpect|\breceived\b|\bwant\b")


def signatures(rank: int, entries: Sequence[Entry], title: str, remedy: str) -> list[Signature]:
    """Give the most typical entries first."""
    descriptions = _first(_MOST_DESCRIPTIONS, (title, *(entry.description for entry in entries)))
    failures = _first(_MOST_FAILURES, (entry.failure for entry in entries if entry.failure))
    prose = " ".join([remedy, *descriptions])
    found = [signature for failure in failures for signature in _of_failure(rank, failure, prose)]
    found += _templates([signature for signature in found if signature.kind == "line"])
    context = sorted(plain_terms(" ".join([remedy, *(it.command for it in failures[:3])])))
    for text in descriptions:
        found.append(Signature(rank, "prose", plain_terms(text), context))
        found += [Signature(rank, "absent", {name: 1.0}) for name in sorted(missing_names(text))]
        found += [Signature(rank, "cause", {cause.key: 1.0}) for cause in _quoted_causes(text)]
    distinct: dict[object, Signature] = {}
    for signature in found:
        distinct.setdefault((signature.kind, *sorted(signature.terms), *signature.commands), signature)
    return list(distinct.values())


def _first(most: int, things: Iterable[T]) -> list[T]:
    return list(islice(dict.fromkeys(things), most))


def _quoted_causes(description: str) -> list[Cause]:
    """The well-known messages that a description quotes."""
    parts = "\n".join(re.split(r"`+", description[:2000]))
    return [cause for cause in causes("", parts) if cause.nature == "standing"]


def _of_failure(rank: int, failure: Failure, prose: str) -> Iterator[Signature]:
    """An error often complains of several things, and only some are the problem. Its prose tells which."""
    if failure.command:
        yield Signature(rank, "command", {" ".join(failure.command.split()): 1.0})
    found = causes(failure.command, failure.error)
    said = [line for line in map(lines.bare, failure.error.split("\n")) if _may_say_why(line)]
    terms_of = {line: line_terms(line) for line in (*(cause.line for cause in found), *said)}
    described = telling(plain_terms(prose)) - plain_terms(failure.command).keys()
    support = {line: _support(terms, described, prose) for line, terms in terms_of.items()}
    context = sorted(plain_terms(failure.command).keys() | set().union(*terms_of.values()))[:_MOST_CONTEXT]
    chosen = _chosen(found, support)
    for cause in chosen:
        yield Signature(rank, "cause", {cause.key: 1.0}, context)
    if any(cause.nature == "standing" for cause in chosen):
        return
    commands = [cause.command.name for cause in found[:1] if cause.command]
    best = max(support.values(), default=0)
    described_lines = [line for line in said if support[line] == best >= _DESCRIBED]
    for line in (*(cause.line for cause in chosen if not cause.title), *described_lines[:1]):
        weight = len(telling(terms_of[line]))
        if weight > 1:
            yield Signature(rank, "line", terms_of[line], context, commands if weight < _SELF_EVIDENT else ())


def _may_say_why(line: str) -> bool:
    return lines.tells_of_trouble(line) and not lines.is_boilerplate(line) and not lines.is_quoted(line)


def _support(terms: Vector, described: set[str], prose: str) -> int:
    """How many of a line's words and paths the prose has."""
    paths = [term[1:] for term in terms if term.startswith(PATH_MARK)]
    return len(described & terms.keys()) + sum(path in prose for path in paths[-1:])


def _chosen(found: Sequence[Cause], support: dict[str, int]) -> list[Cause]:
    """The causes that the prose describes best or, if it describes none, the likeliest."""
    usable = [
        cause
        for cause in found
        if cause.title or support[cause.line] >= _DESCRIBED or not _ASSERTION.search(cause.line)
    ]
    standing = [cause for cause in usable if cause.nature == "standing"]
    best = max((support[cause.line] for cause in standing or usable), default=0)
    if not standing and best < max(support.values(), default=0) >= _DESCRIBED:
        return []
    chosen = [cause for cause in standing or usable if support[cause.line] == best]
    return chosen if best else chosen[:1]


def _templates(found: list[Signature]) -> list[Signature]:
    """Where one message came with different details, what its forms have in common."""
    templates = []
    for index, one in enumerate(found):
        for other in found[:index]:
            common = {term: weight for term, weight in one.terms.items() if term in other.terms}
            if common not in (one.terms, other.terms) and _is_message(common, one.terms):
                templates.append(one._replace(terms=common))
                break
    return templates


def _is_message(common: Vector, whole: Vector) -> bool:
    """That something is missing is no message without its name: two missing files are two problems."""
    if "miss" in common and not any(term.startswith(PATH_MARK) for term in common):
        return False
    return len(telling(common)) >= max(_SELF_EVIDENT - 1, len(telling(whole)) / 2)
