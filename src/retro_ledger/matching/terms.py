"""What a text in any script is about, as weighted terms. What differs from report to report is left out."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import chain, groupby, pairwise
from math import hypot
from sys import intern
from threading import get_ident

from retro_ledger import known

LEXICON = known.load("words")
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

#: Scripts that do not set words apart, or (Korean) glue particles to them, by their Unicode names.
_UNSPACED = frozenset({"CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"})
_LANGUAGES = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_GRAMMAR = frozenset(LEXICON["grammar"].split())
#: How much of a word each kind of fragment stands for.
_PART_OF_A_NAME = 0.6
_PAIR = 0.8
_IDEOGRAPH = 0.5

# Patterns are compiled on first use, since a hook may read only a few plain words.
_SHAPES = LEXICON["shapes"]

#: A term, the way it was written, and how much of a whole word it stands for.
_Word = tuple[str, str, float]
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
    pairs = [(synonyms.get(term, term), share * weights.get(term, 1.0)) for term, _, share in _words(chunk)]
    if not chunk.isalpha() and _NUMBER.search(chunk):
        pairs.append((_MAYBE_CODE, 1.0))
    if chunk[-1] in ".;" and _CLAUSE_END.search(chunk[-5:]):
        pairs.append(("", _AFTERMATH))
    return tuple(pairs)


@lru_cache(maxsize=1 << 13)
def _spell(chunk: str) -> tuple[tuple[str, str], ...]:
    synonyms, _ = _lexicon_terms(chunk.isascii())
    return tuple([(synonyms.get(term, term), written) for term, written, _ in _words(chunk)])


@cache
def _lexicon_terms(is_ascii: bool) -> tuple[dict[str, str], Vector]:
    """The term that each synonym counts as, and the weights that are not 1."""
    lines = [[term for chunk in line.split() for term, _, _ in _words(chunk)] for line in LEXICON["synonyms"]]
    # Other scripts need other stemmers, which take longer to load than a hook can spare.
    stock = [chunk for chunk in LEXICON["stock"].split() if chunk.isascii() or not is_ascii]
    weights = {term: STOCK_WEIGHT for chunk in stock for term, _, _ in _words(chunk)}
    weights |= dict.fromkeys(lines[0], _ABSENCE)
    return {term: line[0] for line in lines for term in line}, weights


def _words(chunk: str) -> list[_Word]:
    """The words in a stretch of text without spaces. Grammar, paths, hashes and numbers give none."""
    if not chunk.isascii():
        return list(_any_script(chunk))
    bare = chunk.rstrip(".,;:")
    if bare.isalpha():
        return _plain(bare)
    return [] if re.fullmatch(_SHAPES["noise"], bare) else list(_latin(chunk))


def _any_script(chunk: str) -> Iterator[_Word]:
    plain = unicodedata.normalize("NFKC", chunk).replace("’", "'")
    may_be_a_path = "/" in plain and _UNSPACED.isdisjoint(map(_script, plain))
    if may_be_a_path and re.search(_SHAPES["path"], plain):
        return
    for script, letters in groupby(plain, _script):
        run = "".join(letters)
        if script == "LATIN":
            yield from _latin(run)
        elif script in _UNSPACED:
            yield from _unspaced(run, script)
        elif script and len(run) > 1 and (word := run.casefold()) not in _GRAMMAR:
            yield _stem(word, _LANGUAGES.get(script, "english")), run, 1.0


def _latin(chunk: str) -> Iterator[_Word]:
    for run in re.findall(_SHAPES["run"], chunk):
        if run[0] == "-" and re.fullmatch(_SHAPES["short_flags"], flags := run.rstrip(".:")):
            yield "-" + "".join(sorted(flags[1:])), flags, 1.0
        elif not re.search(_SHAPES["path"], run):
            for name in re.findall(_SHAPES["name"], re.sub(_SHAPES["hash"], " ", run)):
                yield from _name(name.removesuffix("'s"))


def _name(name: str) -> list[_Word]:
    """A compound such as `type-check` counts as itself and, for less, as each of its parts."""
    pieces = re.findall(_SHAPES["part"], name.replace("'", ""))
    parts = [piece for piece in pieces if re.fullmatch(_SHAPES["word"], piece)]
    found = [word for part in parts for word in _plain(part)]
    if len(parts) < 2:
        return found
    whole = _stem(_unaccented("".join(parts).casefold()), "english")
    return [(whole, name, 1.0), *((term, written, _PART_OF_A_NAME) for term, written, _ in found)]


def _plain(written: str) -> list[_Word]:
    word = written.casefold()
    is_hash = len(word) > 6 and not word.strip("abcdef")
    if word in _GRAMMAR or len(word) < 2 or is_hash:
        return []
    return [(_stem(_unaccented(word), "english"), written, 1.0)]


def _unspaced(run: str, script: str) -> Iterator[_Word]:
    """Pairs of neighbouring letters stand in for words, which only a dictionary could find."""
    if script == "HIRAGANA":  # particles and endings
        return
    if script == "KATAKANA":  # a borrowed word, set apart by its script
        yield run.rstrip("ー") or run, run, 1.0
        return
    if script == "HANGUL":
        run = re.sub(_PATTERNS["korean_ending"], "", run)
    for first, second in pairwise(run):
        yield intern(first + second), run if len(run) <= 4 else first + second, _PAIR
    if script == "CJK":
        for letter in run:
            yield intern(letter), letter, _IDEOGRAPH


@cache
def _script(letter: str) -> str:
    """The first word of the letter's Unicode name; empty for punctuation and symbols beyond ASCII."""
    if letter.isascii():
        return "LATIN"
    if unicodedata.category(letter)[0] not in "LM":
        return ""
    return unicodedata.name(letter, "CJK").split()[0].partition("-")[0]


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


def _stem(word: str, language: str) -> str:
    # Interned, so that comparing two terms never has to read them.
    return intern(_stemmer(language, get_ident())(word))


@lru_cache(maxsize=32)
def _stemmer(language: str, thread: int) -> Callable[[str], str]:
    """One a thread, since a stemmer must not be shared."""
    import snowballstemmer  # Late, so that a hook which compares no words does not load it.

    stemmer = snowballstemmer.stemmer(language)
    # Callers remember whole chunks, so the stemmer's own cache would only slow it down.
    stemmer.maxCacheSize = 0
    stem: Callable[[str], str] = stemmer.stemWord
    return stem
