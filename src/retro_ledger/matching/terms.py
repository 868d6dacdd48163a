"""What a text is about, as weighted terms."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import chain
from math import hypot

from retro_ledger.matching.words import LEXICON, words

#: The schema's longest description. What follows in a longer text is a pasted log.
_READ = 2000
STOCK_WEIGHT = 0.35
#: "Missing" and its synonyms count for less than the name of the thing that is missing.
_ABSENCE = 0.6
#: "The edit failed (1) because python is missing (1.5), so I used node (0.6)."
_CAUSE = 1.5
_AFTERMATH = 0.6
_OPENERS = dict.fromkeys(LEXICON["cause"].split(), _CAUSE)
_OPENERS |= dict.fromkeys(LEXICON["aftermath"].split(), _AFTERMATH)
_CLAUSE_END = re.compile(r"(?:;|(?<![./])(?<!\b\w\.\w)\.)\Z")
_PATTERNS = LEXICON["patterns"]
_NUMBER = re.compile(_PATTERNS["code"])
#: Stands for a number that may be a fault's code among the terms, until the words around it have been read.
_MAYBE_CODE = "#"

Vector = dict[str, float]


def terms(text: str) -> Mapping[str, float]:
    """The text's normalised terms, each weighted by how much it says about the fault.

    Paths, hashes, the order of flags and numbers other than fault codes leave no trace.
    """
    found: Vector = {}
    clause = 1.0
    for term, weight in _stream(text):
        if not term:
            clause = weight if found else 1.0
        elif term in found:
            found[term] = hypot(weight * clause, found[term])
        else:
            found[term] = weight * clause
    if found.pop(_MAYBE_CODE, None):
        found |= dict.fromkeys(fault_codes(text), _CAUSE)
    return found


def fault_codes(text: str) -> tuple[str, ...]:
    """The numbers that name a fault, such as the 504 of "status 504" and TS2345."""
    found = _NUMBER.finditer(text, 0, _READ)
    return tuple(sorted({number[0] for number in found if _is_a_code(number)}))


def codes_among(described: Iterable[str]) -> tuple[str, ...]:
    """The fault codes among a text's terms. No other term starts with a digit or a capital."""
    return tuple([term for term in described if "0" <= term < "["])


def _is_a_code(number: re.Match[str]) -> bool:
    before, after = number.string[max(0, number.start() - 30) : number.start()], number.string[number.end() :]
    if not number[0].isdigit() or re.match(_PATTERNS["after_a_code"], after):
        return True
    is_announced = bool(re.search(_PATTERNS["before_a_code"], before))
    return is_announced and not re.match(_PATTERNS["after_an_amount"], after)


def plain_terms(text: str) -> Vector:
    """The same terms with no regard to where they stand, for text that tells of no cause."""
    found = dict(_stream(text))
    found.pop("", None)
    found.pop(_MAYBE_CODE, None)
    return found


def spellings(text: str) -> dict[str, str]:
    """The way each of the text's terms was first written."""
    return dict(chain.from_iterable(map(_spell, reversed(text[:_READ].split()))))


def unit(weights: Mapping[str, float]) -> Vector:
    """The same terms, scaled to length 1."""
    length = hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


def summed(vectors: Iterable[Vector]) -> Vector:
    total: Vector = {}
    for vector in vectors:
        for term, weight in vector.items():
            total[term] = total.get(term, 0.0) + weight
    return total


def dot(a: Vector, b: Vector) -> float:
    """The inner product, summed in an order that no hash seed changes."""
    if len(a) > len(b):
        a, b = b, a
    total = 0.0
    for term in a:
        if term in b:
            total += a[term] * b[term]
    return total


def _stream(text: str) -> Iterator[tuple[str, float]]:
    text = text[:_READ]
    if "not " in text or "n't " in text or "o such" in text:
        text = re.sub(_PATTERNS["missing"], " missing", text)
    return chain.from_iterable(map(_read if text.isascii() else _read_unspaced, text.split()))


def _read_unspaced(chunk: str) -> tuple[tuple[str, float], ...]:
    """Without spaces a chunk is a whole sentence, which will not come again and is not worth remembering."""
    return (_read if len(chunk) < 16 else _read.__wrapped__)(chunk)


@lru_cache(maxsize=1 << 14)
def _read(chunk: str) -> tuple[tuple[str, float], ...]:
    """The chunk's weighted terms. An empty term opens a clause, and carries the clause's weight."""
    opener = _OPENERS.get(chunk.lower())
    if opener:
        return (("", opener),)
    synonyms, weights = _lexicon_terms(chunk.isascii())
    pairs = [(synonyms.get(term, term), share * weights.get(term, 1.0)) for term, _, share in words(chunk)]
    if not chunk.isalpha() and _NUMBER.search(chunk):
        pairs.append((_MAYBE_CODE, 1.0))
    if chunk[-1] in ".;" and _CLAUSE_END.search(chunk[-5:]):
        pairs.append(("", _AFTERMATH))
    return tuple(pairs)


@lru_cache(maxsize=1 << 13)
def _spell(chunk: str) -> tuple[tuple[str, str], ...]:
    synonyms, _ = _lexicon_terms(chunk.isascii())
    return tuple([(synonyms.get(term, term), written) for term, written, _ in words(chunk)])


@cache
def _lexicon_terms(is_ascii: bool) -> tuple[dict[str, str], Vector]:
    """The term that each synonym counts as, and the weights that are not 1."""
    lines = [[term for chunk in line.split() for term, _, _ in words(chunk)] for line in LEXICON["synonyms"]]
    # Other scripts need other stemmers, which take longer to load than a hook can spare.
    stock = [chunk for chunk in LEXICON["stock"].split() if chunk.isascii() or not is_ascii]
    weights = {term: STOCK_WEIGHT for chunk in stock for term, _, _ in words(chunk)}
    weights |= dict.fromkeys(lines[0], _ABSENCE)
    return {term: line[0] for line in lines for term in line}, weights
