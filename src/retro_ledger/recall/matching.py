"""Which known problems a failure, a question or a note is about. docs/hints.md gives the rules."""

from collections.abc import Iterable, Iterator, Sequence
from math import log
from typing import NamedTuple

from retro_ledger.failures import lines, shell
from retro_ledger.failures.causes import Cause, causes
from retro_ledger.failures.excerpts import telling_lines
from retro_ledger.failures.hidden import hidden_causes
from retro_ledger.grouping.likeness import subjects
from retro_ledger.grouping.terms import Vector, dot, plain_terms, unit
from retro_ledger.recall.lines import split
from retro_ledger.recall.table import Signature, Table

#: The share of an error's line, or of a question, that a description must hold.
_DESCRIBES_ERROR = 0.75
_ANSWERS = 0.6
#: The cosine at which two descriptions tell of the same thing.
_SAME_STORY = 0.6
#: Kinds of cause whose subject is a program or a library.
_INSTALLABLE = ("missing-command", "missing-binary", "missing-module", "missing-package")
_LONGEST_COMMAND = 10_000
_SAME_CAUSE, _SAME_LINE, _IN_PROSE = range(3)


class Match(NamedTuple):
    """Matches sort best first."""

    doubt: int
    distance: float
    problem: int


def by_failure(table: Table, command: str, output: str, *, failed: bool | None = True) -> list[int]:
    """The ranks of the problems that this failure is, best first. A call that passed may hide a failure."""
    command = command[:_LONGEST_COMMAND]
    error = telling_lines(output, failed=failed is not False)
    found = hidden_causes(command, error) if failed is False else causes(command, error)
    if found is None:
        return []
    commands = shell.commands(command)
    # What a viewer or a search printed is the content of a file, unless it is a cause.
    only_looked = commands and all(each.only_looks for each in commands)
    texts = [cause.line for cause in found] if only_looked else map(lines.bare, error.split("\n"))
    said = [split(line).words for line in texts if not lines.is_quoted(line)]
    signs = [*_by_cause(table, found), *_by_line(table, said, {each.program for each in commands})]
    seen = split(command).words.union(*said)
    matches = []
    for doubt, signature in signs or _by_description(table, found):
        likeness = len(seen.intersection(signature.context)) / len(seen.union(signature.context) or [""])
        matches.append(Match(doubt, -likeness, signature.problem))
    return _ranks(matches)


def _by_cause(table: Table, found: Sequence[Cause]) -> Iterator[tuple[int, Signature]]:
    for cause in found:
        for signature in table.candidates([cause.key], "cause"):
            yield _SAME_CAUSE if signature.context else _IN_PROSE, signature
        kind, _, subject = cause.key.partition(" ")
        if kind in _INSTALLABLE:
            yield from ((_IN_PROSE, it) for it in table.candidates([subject.lower()], "absent"))


def _by_line(table: Table, said: list[frozenset[str]], programs: set[str]) -> Iterator[tuple[int, Signature]]:
    for words in said:
        for signature in table.candidates(words, "line"):
            same_program = not programs or not signature.program or signature.program in programs
            if same_program and words.issuperset(signature.terms):
                yield _SAME_LINE, signature


def _by_description(table: Table, found: Sequence[Cause]) -> Iterator[tuple[int, Signature]]:
    """An entry with only prose matches if it has most of the words of the line that says why."""
    if not found or found[0].nature == "work" or found[0].key.startswith("missing-"):
        return
    terms, telling = plain_terms(found[0].line), subjects(found[0].line)
    for signature in table.candidates(telling, "prose"):
        if len(telling & signature.terms.keys()) > 1 and _share(terms, signature.terms) >= _DESCRIBES_ERROR:
            yield _IN_PROSE, signature


def by_command(table: Table, command: str) -> list[int]:
    """The problems that this very command has had."""
    return [signature.problem for signature in table.candidates([" ".join(command.split())], "command")]


def reads_as_words(text: str) -> bool:
    """Whether it is a question or a few words, and not a program's output."""
    line = text.strip()
    if "\n" in line or len(line) > 500:
        return False
    return line.endswith(("?", "？")) or not (lines.is_error(line) or lines.is_boilerplate(line))


def by_words(table: Table, text: str) -> list[int]:
    """The problems that a question asks about, or that a note tells of."""
    from retro_ledger.recall.absence import missing_names

    terms = plain_terms(text)
    # A word that few problems use says most, and one that none uses shows that this is something else.
    weights = {term: weight**2 / log(2 + table.problems_with(term)) for term, weight in terms.items()}
    missing = missing_names(text)
    matches = [Match(0, 0, it.problem) for name in missing for it in table.candidates([name], "absent")]
    for signature in [] if matches else table.candidates(terms, "prose"):
        said = signature.terms.keys() | signature.context
        likeness = dot(unit(terms), unit(signature.terms))
        covered = _share(weights, said)
        named = all(plain_terms(name).keys() <= said for name in missing)
        if subjects(text) & said and named and (covered >= _ANSWERS or likeness >= _SAME_STORY):
            matches.append(Match(_IN_PROSE, -covered - likeness, signature.problem))
    return _ranks(matches)


def _share(weights: Vector, present: Iterable[str]) -> float:
    there = set(present)
    return sum(weight for term, weight in weights.items() if term in there) / (sum(weights.values()) or 1)


def _ranks(matches: list[Match]) -> list[int]:
    return list(dict.fromkeys(match.problem for match in sorted(matches)))
