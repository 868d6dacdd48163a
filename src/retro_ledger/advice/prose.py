"""Which known problems some words are about: an error's line, a question or a note."""

from collections.abc import Container
from math import log

from retro_ledger.advice.absence import missing_names
from retro_ledger.advice.table import Table
from retro_ledger.failures import lines
from retro_ledger.matching.likeness import subjects
from retro_ledger.matching.terms import Vector, dot, plain_terms, unit

#: The share of an error's line, or of a question, that a description must hold.
_DESCRIBES_ERROR = 0.75
_ANSWERS = 0.6
#: The cosine at which two descriptions tell of the same thing, and how many telling terms that takes.
#: Of fewer, the one that differs may be the very subject.
_SAME_STORY = 0.45
_STORY_TERMS = 6
_LONGEST_QUESTION = 500
_FEW = 2
#: Of problems that answer about as well, the commoner is the likelier.
_PRIOR = 0.15


def describing(table: Table, line: str) -> list[int]:
    """The ranks of the problems whose descriptions have most of the words of an error's line."""
    terms, telling = plain_terms(line), subjects(line)
    found = {
        signature.problem
        for signature in table.candidates(telling, "prose")
        if len(telling & signature.terms.keys()) > 1 and _share(terms, signature.terms) >= _DESCRIBES_ERROR
    }
    return sorted(found)


def is_question(text: str) -> bool:
    """Whether it is a question or a few words, and not a program's output."""
    line = text.strip()
    if "\n" in line or len(line) > _LONGEST_QUESTION:
        return False
    return line.endswith(("?", "？")) or not (lines.is_error(line) or lines.is_boilerplate(line))


def about(table: Table, text: str) -> list[int]:
    """The ranks of the problems that a question asks about, or that a note tells of, best first."""
    missing = missing_names(text)
    same_absence = [it.problem for name in sorted(missing) for it in table.candidates([name], "absent")]
    if same_absence:
        return list(dict.fromkeys(same_absence))
    terms, telling = plain_terms(text), subjects(text)
    if not telling:
        return _with_every_term(table, terms) if text.rstrip().endswith("?") else []
    # A word that few problems use says most, and one that none uses shows that this is something else.
    weights = {term: weight**2 / log(2 + table.problems_with(term)) for term, weight in terms.items()}
    required = plain_terms(" ".join(missing)).keys()
    scored = []
    for signature in table.candidates(terms, "prose"):
        said = signature.terms.keys() | signature.context
        covered = _share(weights, said)
        likeness = dot(unit(terms), unit(signature.terms))
        same_story = likeness >= _SAME_STORY and len(telling) >= _STORY_TERMS
        if telling & said and required <= said and (covered >= _ANSWERS or same_story):
            prior = _PRIOR * log(table.problem(signature.problem).times)
            scored.append((-covered - likeness - prior, signature.problem))
    return list(dict.fromkeys(problem for _, problem in sorted(scored)))


def _with_every_term(table: Table, terms: Vector) -> list[int]:
    """A question such as "How do I run the tests?" has an answer if few problems have all of its words."""
    found = {it.problem for it in table.candidates(terms, "prose") if terms.keys() <= it.terms.keys()}
    return sorted(found) if len(terms) > 1 and len(found) <= _FEW else []


def _share(weights: Vector, present: Container[str]) -> float:
    return sum(weight for term, weight in weights.items() if term in present) / (sum(weights.values()) or 1)
