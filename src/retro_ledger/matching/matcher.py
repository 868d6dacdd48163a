"""Is it the same problem? A match gives its ground and its strength, and each caller decides what is enough.

The failure hook imports this, so whatever compares words is imported only when a failure needs it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from math import log
from typing import TYPE_CHECKING, Any, NamedTuple

from retro_ledger.failures import lines, shell
from retro_ledger.failures.causes import Cause, cause_of, causes, hidden_causes, team_causes
from retro_ledger.failures.lines import clip, telling_lines, without_own
from retro_ledger.failures.problems import NO_TEAM, TeamProblems

if TYPE_CHECKING:
    from retro_ledger.model import Entry

#: Kinds of cause whose subject is a program or a library.
_INSTALLABLE = ("missing-command", "missing-binary", "missing-module", "missing-package")
_LONGEST_COMMAND = 10_000
_LONGEST_OUTPUT = 80_000
#: A look-up reads this many signatures for each term, and compares the words of this many.
_POSTINGS = 60
_CANDIDATES = 12

#: Which shell speaks, and from which line.
_SHELL = r"^\S{0,40}(?:sh|\(eval\))(?::\d+|: \d+|: line \d+)?: "
_TOKEN = r"""(?<!\w)(?:'[^'\n]{1,300}'|"[^"\n]{1,300}"|`[^`\n]{1,300}`)|[^\s()\[\]{},;]+"""
#: A place in a file, a count or a temporary name. An HTTP status is none of these.
_ACCIDENTAL = r"\.\w+[:(]\d|^(?![45]\d\d$)[\W\d]*(?:\d[a-z]{1,2})?$|\d{5}|^tmp\.\w+$"


class Ground(IntEnum):
    """Why something is taken for a problem, surest first."""

    #: Both were given the same key, or the record of that key recognises the failure.
    KEY = 1
    CAUSE = 2
    #: A line of the error, whatever its folders, numbers and hashes.
    LINE = 3
    #: A description quotes the error, or calls the same thing missing.
    NAMED = 4
    #: No reason was printed, and a task runner names the same failed part.
    VERDICT = 5
    #: The same known message about another subject, where the problem has had several.
    KIND = 6
    COMMAND = 7
    WORDS = 8


class Signature(NamedTuple):
    """One way to recognise a problem, which is given by its number.

    `context` holds the other terms of the failure or the problem. A signature that names a `program`
    holds only where that was run.
    """

    problem: int
    ground: int
    terms: dict[str, float]
    context: Sequence[str] = ()
    program: str = ""


class Match(NamedTuple):
    """`similarity` is how alike the two are in all else, and `coverage` the share of the words that agree.

    `cause` is the one of the failure's causes that matched.
    """

    problem: int
    ground: Ground
    similarity: float = 0.0
    coverage: float = 1.0
    cause: Cause | None = None


class Line(NamedTuple):
    """The words that a program always prints, and the details that it fills in, in lower case."""

    wording: frozenset[str]
    details: frozenset[str]

    @property
    def words(self) -> frozenset[str]:
        return self.wording | self.details


def split(line: str) -> Line:
    """Details are what is quoted, paths' last parts, and names from code."""
    wording: set[str] = set()
    details: set[str] = set()
    plain = re.sub(_SHELL, "", line).lower().replace("‘", "'").replace("’", "'")
    for token in re.findall(_TOKEN, plain):
        if _is_plain(word := token.strip("<>:!?*").rstrip(".")):
            wording.add(word)
        else:
            parts = (part.strip("'\"`<>:!?*…").rstrip(".") for part in lines.masked(token).split())
            details.update(part for part in parts if not re.search(_ACCIDENTAL, part))
    return Line(frozenset(wording), frozenset(details))


def _is_plain(word: str) -> bool:
    """A word of a sentence, or a code such as TS2307 that names the message."""
    letters = word.replace("-", "", 1).replace("'", "")
    return (letters.isalpha() and word[0].isalpha()) or bool(re.fullmatch(r"(?:e|ts|cs)\d{4}|err_\w+", word))


def verdict(output: Iterable[str]) -> frozenset[str]:
    """The names of what failed, such as a package's test task, from a task runner's last lines."""
    last_words = [line for line in output if lines.is_boilerplate(line) and lines.tells_of_trouble(line)]
    return frozenset(name for line in last_words for name in split(line).details)


def diagnosed(
    command: str, output: str, failed: bool | None, team: TeamProblems = NO_TEAM
) -> tuple[str, tuple[Cause, ...] | None]:
    """A call's telling lines and its causes, which are None if it passed and hid no failure."""
    error = telling_lines(output, failed=failed is not False)
    command = command[:_LONGEST_COMMAND]
    if failed is False:
        return error, hidden_causes(command, error, team)
    # A record may name any line of the output, and not only one that looks like trouble.
    is_cut = team and output.strip().count("\n") > error.count("\n")
    elsewhere = team_causes(command, clip(without_own(output), _LONGEST_OUTPUT), team) if is_cut else ()
    return error, causes(command, error, team) + elsewhere


def identity(cause: Cause) -> str:
    """One key may cover two faults, as zsh's does: a URL that lacks quotes, and a glob that found no file."""
    return cause.key if cause.subject else f"{cause.key} {re.sub('`[^`]*`', '', cause.title)}"


def kind_of(cause: Cause) -> str:
    """What stays when only the subject changes: the program that complains, or a path's first folder."""
    if not (cause.subject and cause.command) or cause.left_broken:
        return ""
    if cause.kind == "missing-path":
        typed = next((word for word in cause.command.words if cause.subject in word), "")
        folder = re.match(r"(?:\./)?([\w.@-]+)/", typed)
        return f"{cause.kind} {folder[1]}" if folder else ""
    return cause.kind if cause.command.program == cause.subject else f"{cause.kind} {cause.command.program}"


def indexed(signatures: Sequence[Signature]) -> dict[str, Any]:
    """The rows that a `Matcher` reads. They are plain values, so they can be stored as JSON."""
    uses = Counter(term for it in signatures if it.ground == Ground.LINE for term in it.terms)
    rows: dict[str, Any] = {}
    spread: defaultdict[str, set[int]] = defaultdict(set)
    for number, signature in enumerate(signatures):
        rows[f"signature {number}"] = signature
        terms = set(signature.terms)
        if signature.ground == Ground.LINE:
            # A line must be there whole, so its rarest word is enough to find it.
            terms = {min(signature.terms, key=lambda word: (uses[word], -len(word)))}
        elif signature.ground == Ground.WORDS:
            terms.update(signature.context)
            for term in terms:
                spread[term].add(signature.problem)
        for term in terms:
            rows.setdefault(f"{signature.ground} {term}", []).append(number)
    return rows | {f"spread {term}": len(problems) for term, problems in spread.items()}


class Matcher:
    """Looks things up among some problems' signatures. `row` gives a row of `indexed`, or None."""

    def __init__(self, row: Callable[[str], Any], team: TeamProblems = NO_TEAM) -> None:
        self._row = row
        self._team = team

    def failure(self, command: str, output: str, *, failed: bool | None = True) -> list[Match]:
        """Surest first, then those whose failure was most like this. A call that passed may hide one."""
        command = command[:_LONGEST_COMMAND]
        error, found = diagnosed(command, output, failed, self._team)
        if found is None:
            return []
        commands = shell.commands(command)
        # What a viewer or a search printed is the content of a file, unless it is a cause.
        only_looked = commands and all(each.only_looks for each in commands)
        texts = [cause.line for cause in found] if only_looked else list(map(lines.bare, error.split("\n")))
        printed = [split(line).words for line in texts if not lines.is_quoted(line)]
        words = split(command).words.union(*printed)

        def match(signature: Signature, cause: Cause | None = None) -> Match:
            shared = len(words.intersection(signature.context)) / (len(words.union(signature.context)) or 1)
            return Match(signature.problem, Ground(signature.ground), shared, cause=cause)

        matches = [match(signature, cause) for cause in found for signature in self._with_cause(cause)]
        matches += map(match, self._with_line(printed, {each.program for each in commands}))
        if matches:
            return sorted(matches, key=lambda it: (it.ground, -it.similarity))
        if not found:
            names = verdict(texts)
            return _matches(it for it in self._sharing(names, Ground.VERDICT) if it.terms.keys() == names)
        # Words alone cannot tell one red test, or one missing thing, from another.
        is_vague = found[0].nature == "work" or found[0].is_missing
        return [] if is_vague else self._describing(found[0].line)

    def cause(self, cause: Cause) -> list[Match]:
        """The problems that have had this cause, that name it, or that have the words of its title."""
        is_vague = cause.nature != "standing" or cause.is_missing
        meaning = [] if is_vague else self._describing(cause.title.partition(",")[0])
        return _matches(self._with_cause(cause)) + meaning

    def command(self, command: str) -> list[Match]:
        """The problems that this very command has had."""
        return _matches(self._having(" ".join(command.split()), Ground.COMMAND))

    def text(self, text: str) -> list[Match]:
        """The problems that a question asks about, or that a note tells of, in no order."""
        from retro_ledger.matching.likeness import missing_names, subjects
        from retro_ledger.matching.terms import dot, plain_terms, unit

        missing = missing_names(text)
        named = _matches(it for name in sorted(missing) for it in self._having(name, Ground.NAMED))
        if named:
            return named
        terms, telling = plain_terms(text), subjects(text)
        # A word that few problems use says most, and one that none uses shows that this is something else.
        weights = {term: terms[term] ** 2 / log(2 + (self._row(f"spread {term}") or 0)) for term in terms}
        required = plain_terms(" ".join(missing)).keys()
        matches = []
        for signature in self._sharing(terms, Ground.WORDS):
            described = signature.terms.keys() | signature.context
            # "How do I run the tests?" has only stock words, so one description must have them all.
            is_about_it = telling & described if telling else terms.keys() <= signature.terms.keys()
            if is_about_it and required <= described:
                similarity = dot(unit(terms), unit(signature.terms))
                matches.append(Match(signature.problem, Ground.WORDS, similarity, _share(weights, described)))
        return matches

    def entry(self, entry: "Entry") -> list[Match]:
        """By its key, its failure and its description."""
        matches = _matches(self._having(entry.problem, Ground.KEY)) if entry.problem else []
        cause = cause_of(entry.failure) if entry.failure else None
        if entry.failure and cause:
            matches += self.failure(entry.failure.command, entry.failure.error) + self.cause(cause)
        return matches + self.text(entry.description)

    def _with_cause(self, cause: Cause) -> Iterator[Signature]:
        if cause.kind == "team":
            yield from self._having(cause.key, Ground.KEY)
        yield from self._having(identity(cause), Ground.CAUSE)
        yield from self._having(cause.key, Ground.NAMED)
        if cause.kind in _INSTALLABLE:
            yield from self._having(cause.subject.lower(), Ground.NAMED)
        if cause.subject:
            yield from self._having(f"{cause.kind} {cause.subject.lower()}", Ground.NAMED)
            yield from self._having(kind_of(cause), Ground.KIND)

    def _with_line(self, printed: list[frozenset[str]], programs: set[str]) -> Iterator[Signature]:
        for words in printed:
            for signature in (it for word in sorted(words) for it in self._having(word, Ground.LINE)):
                ran_it = not programs or not signature.program or signature.program in programs
                if ran_it and words.issuperset(signature.terms):
                    yield signature

    def _describing(self, line: str) -> list[Match]:
        """The problems with a description that has two or more of the line's telling words."""
        from retro_ledger.matching.likeness import subjects
        from retro_ledger.matching.terms import plain_terms

        terms, telling = plain_terms(line), subjects(line)
        return sorted(
            Match(signature.problem, Ground.WORDS, coverage=_share(terms, signature.terms))
            for signature in self._sharing(telling, Ground.WORDS)
            if len(telling & signature.terms.keys()) > 1
        )

    def _having(self, term: str, ground: Ground) -> list[Signature]:
        return list(map(self._signature, self._postings(term, ground)))

    def _sharing(self, terms: Iterable[str], ground: Ground) -> list[Signature]:
        """The signatures that share most with these terms, a rare term counting for more."""
        votes: Counter[int] = Counter()
        for term in sorted(terms):
            postings = self._postings(term, ground)
            for number in postings:
                votes[number] += _POSTINGS // len(postings)
        return [self._signature(number) for number, _ in votes.most_common(_CANDIDATES)]

    def _postings(self, term: str, ground: Ground) -> list[int]:
        return (self._row(f"{ground} {term}") or [])[:_POSTINGS]

    def _signature(self, number: int) -> Signature:
        return Signature(*self._row(f"signature {number}"))


def _matches(signatures: Iterable[Signature]) -> list[Match]:
    return [Match(signature.problem, Ground(signature.ground)) for signature in signatures]


def _share(weights: Mapping[str, float], present: Container[str]) -> float:
    return sum(weight for term, weight in weights.items() if term in present) / (sum(weights.values()) or 1)
