"""Name a problem with the clause that says most of what its entries have in common."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from retro_ledger.grouping.terms import terms
from retro_ledger.text import one_line

WIDTH = 72
#: Only the most typical texts are read, and only their openings, so a title costs the same for any group.
_TEXTS = 12
_OPENING = 300
#: Shorter clauses, such as "rg failed", name no problem alone.
_SHORTEST = 20

#: What stands between two clauses. A sentence's end is captured, as no title runs past one.
_BREAK = re.compile(
    r"((?<!\b\w\.\w)[.!?](?: |$)|[。！？])"
    r"|; | [—–] |[；，]"
    r"|,? (?:because|so that) |, (?:but|so|which|requiring|forcing|causing|leaving) "
)
#: A clause that starts with its verb has left its subject behind.
_HEADLESS = re.compile(r"(?:is|are|was|were|has|have|had|does|did|can|cannot|could|would) ")
_FULL_STOP = re.compile(r"(?<=[^ ./])[.。]$")


def title(texts: Sequence[str]) -> str:
    """A printable line of at most `WIDTH` characters, from the members' texts, most typical first."""
    lines = [one_line(text[: 2 * _OPENING], _OPENING) for text in texts[:_TEXTS]]
    if len(set(lines)) < 2:
        return _headline(lines[0]) if lines else ""
    uses: defaultdict[str, list[float]] = defaultdict(list)
    for line in lines:
        for term, weight in terms(line).items():
            uses[term].append(weight)
    # A term of one text alone is circumstance, and counts for nothing.
    shared = {term: sum(weights) * (len(weights) - 1) for term, weights in uses.items()}
    clauses = [clause for line in lines for clause in _clauses(line)]
    return max(clauses, key=lambda clause: _fit(clause, shared)) if clauses else _headline(lines[0])


def _headline(line: str) -> str:
    """The longest opening that ends with a clause and fits, or else as much as fits."""
    ends = [found.start() for found in _BREAK.finditer(line) if WIDTH / 2 <= found.start() <= WIDTH]
    return _tidy(line[: ends[-1]] if ends and len(line) > WIDTH else line)


def _clauses(line: str) -> Iterator[str]:
    """Each run of one or two clauses within a sentence."""
    starts = [0]
    for found in _BREAK.finditer(line + ". "):
        for start in starts[-2:]:
            clause = line[start : found.start()]
            if len(clause.encode()) >= _SHORTEST and not _HEADLESS.match(clause):
                yield _tidy(clause)
        starts = [found.end()] if found[1] else [*starts, found.end()]


def _fit(clause: str, shared: Mapping[str, float]) -> float:
    """How much of the clause is shared, and how much of what is shared it holds. A whole clause is better."""
    own = terms(clause)
    score = sum(shared.get(term, 0.0) for term in own) / math.pow(len(own) + 2, 0.4)
    return score * (0.7 if clause.endswith("…") else 1.0)


def _tidy(clause: str) -> str:
    if (aside := clause.rfind(" (")) >= _SHORTEST and ")" not in clause[aside:]:
        clause = clause[:aside]
    # Any other first word may be a command, whose case matters.
    if clause.startswith(("the ", "a ", "an ", "no ", "this ", "it ")):
        clause = clause[0].upper() + clause[1:]
    return one_line(_FULL_STOP.sub("", clause), WIDTH)
