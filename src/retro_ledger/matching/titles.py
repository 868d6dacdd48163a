"""Name a problem with the clause that says most of what its entries have in common."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from retro_ledger.matching.terms import LEXICON, spellings, terms
from retro_ledger.text import one_line

WIDTH = 72
#: Only the most typical texts are read, and only their openings, so a title costs the same for any group.
_TEXTS = 12
_OPENING = 300
_LONGEST = 2000
#: Shorter clauses, such as "rg failed", name no problem alone.
_SHORTEST = 20
_TERMS_SHOWN = 5
_BREAK = re.compile(LEXICON["clauses"]["break"])
_HEADLESS = re.compile(LEXICON["clauses"]["headless"])


def title(texts: Sequence[str]) -> str:
    """A printable line of at most `WIDTH` characters, from the members' texts, most typical first."""
    return one_line(whole_title(texts), WIDTH)


def whole_title(texts: Sequence[str]) -> str:
    """The same line, which ends with its clause however long that is."""
    lines = [one_line(text[:_LONGEST]) for text in texts[:_TEXTS]]
    if len(set(lines)) < 2:
        return _headline(lines[0]) if lines else ""
    shared = _shared([line[:_OPENING] for line in lines])
    clauses = [clause for line in lines for clause in _clauses(line)]
    return max(clauses, key=lambda clause: _fit(clause, shared)) if clauses else _headline(lines[0])


def shared_terms(texts: Sequence[str]) -> tuple[str, ...]:
    """A few words of the first text that others have too, as it spells them. None is part of another."""
    if len(texts) < 2:
        return ()
    weights, written = _shared(texts[:_TEXTS]), spellings(texts[0])
    shown: list[str] = []
    for term in sorted(weights, key=weights.__getitem__, reverse=True):
        if term in written and weights[term] and not any(written[term] in word for word in shown):
            shown.append(written[term])
    return tuple(shown[:_TERMS_SHOWN])


def _shared(texts: Sequence[str]) -> dict[str, float]:
    """How much each term is common ground. One that a single text has is circumstance, and counts 0."""
    uses: defaultdict[str, list[float]] = defaultdict(list)
    for text in texts:
        for term, weight in terms(text).items():
            uses[term].append(weight)
    return {term: sum(weights) * (len(weights) - 1) for term, weights in uses.items()}


def _headline(line: str) -> str:
    """The longest opening that ends with a clause and fits, or else the shortest that does not fit."""
    ends = [found.start() for found in _BREAK.finditer(line) if found.start() >= WIDTH / 2] + [len(line)]
    fitting = [end for end in ends if end <= WIDTH]
    return _tidy(line[: fitting[-1] if fitting else ends[0]])


def _clauses(line: str) -> Iterator[str]:
    """Each run of one or two clauses within a sentence, in the line's opening."""
    starts = [0]
    for found in _BREAK.finditer(line + ". "):
        for start in starts[-2:]:
            clause = line[start : found.start()]
            if len(clause.encode()) >= _SHORTEST and not _HEADLESS.match(clause):
                yield _tidy(clause)
        if found.end() > _OPENING:
            return
        starts = [found.end()] if found[1] else [*starts, found.end()]


def _fit(clause: str, shared: Mapping[str, float]) -> float:
    """How much of the clause is shared, and how much of what is shared it holds. One that fits is better."""
    own = terms(one_line(clause, WIDTH))
    score = sum(shared.get(term, 0.0) for term in own) / math.pow(len(own) + 2, 0.4)
    return score if len(clause) <= WIDTH else 0.7 * score * math.sqrt(WIDTH / len(clause))


def _tidy(clause: str) -> str:
    aside = clause.rfind(" (")
    if aside >= _SHORTEST and ")" not in clause[aside:]:
        clause = clause[:aside]
    # Any other first word may be a command, whose case matters.
    if clause.startswith(("the ", "a ", "an ", "no ", "this ", "it ")):
        clause = clause[0].upper() + clause[1:]
    return re.sub(LEXICON["clauses"]["full_stop"], "", clause)
