"""Cut text in any script into words, leaving out what differs from one report to the next."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import groupby, pairwise
from sys import intern
from threading import get_ident

from retro_ledger import known

#: Scripts that do not set words apart, or (Korean) glue particles to them, by their Unicode names.
_UNSPACED = frozenset({"CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"})
_LANGUAGES = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
LEXICON = known.load("words")
_GRAMMAR = frozenset(LEXICON["grammar"].split())
#: How much of a word each kind of fragment stands for.
_PART_OF_A_NAME = 0.6
_PAIR = 0.8
_IDEOGRAPH = 0.5

# Patterns are compiled on first use, since a hook may read only a few plain words.
_RUN = r"[^\s\"`()\[\]{}<>,;=|*]+"
#: Anything with a slash, except a pair of plain words such as read/write.
_PATH = (
    r"^[~.'$]*/\w|^\.\w+/|/[^/]*(?:[/\d]|\.\w)|/[.:']*$|\w\\\w|^(?:src|lib|apps?|docs|tests?|packages|tmp)/"
)
_HASH = r"(?i)\b(?:0x[\da-f]+|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=[a-f]*\d)[\da-f]{6,})\b"
#: A whole chunk that is a number, a hash or the path of a file: the commonest cases, settled at once.
_NOISE = r"\d+\)?|[\da-f]{7,}|[\w./-]*/[\w-]+\.[\w.:]+"
_SHORT_FLAGS = r"-[A-Za-z]+"
_NAME = r"\w+(?:[-.']\w+)*"
_PART = r"[^\W_]+"
#: Letters, perhaps with a version such as python3 or sha256. A count, an id or a measure does not match.
_WORD = r"[^\W\d]{2,}\d{0,4}"

#: A term, the way it was written, and how much of a whole word it stands for.
Word = tuple[str, str, float]


def words(chunk: str) -> list[Word]:
    """The words in a stretch of text without spaces. Grammar, paths, hashes and numbers give none."""
    if not chunk.isascii():
        return list(_any_script(chunk))
    bare = chunk.rstrip(".,;:")
    if bare.isalpha():
        return _plain(bare)
    return [] if re.fullmatch(_NOISE, bare) else list(_latin(chunk))


def _any_script(chunk: str) -> Iterator[Word]:
    plain = unicodedata.normalize("NFKC", chunk).replace("’", "'")
    if "/" in plain and not any(_script(letter) in _UNSPACED for letter in plain) and re.search(_PATH, plain):
        return
    for script, letters in groupby(plain, _script):
        run = "".join(letters)
        if script == "LATIN":
            yield from _latin(run)
        elif script in _UNSPACED:
            yield from _unspaced(run, script)
        elif script and len(run) > 1 and (word := run.casefold()) not in _GRAMMAR:
            yield _stem(word, _LANGUAGES.get(script, "english")), run, 1.0


def _latin(chunk: str) -> Iterator[Word]:
    for run in re.findall(_RUN, chunk):
        if run[0] == "-" and re.fullmatch(_SHORT_FLAGS, flags := run.rstrip(".:")):
            yield "-" + "".join(sorted(flags[1:])), flags, 1.0
        elif not re.search(_PATH, run):
            for name in re.findall(_NAME, re.sub(_HASH, " ", run)):
                yield from _name(name.removesuffix("'s"))


def _name(name: str) -> list[Word]:
    """A compound such as `type-check` counts as itself and, for less, as each of its parts."""
    parts = [part for part in re.findall(_PART, name.replace("'", "")) if re.fullmatch(_WORD, part)]
    found = [word for part in parts for word in _plain(part)]
    if len(parts) < 2:
        return found
    whole = _stem(_unaccented("".join(parts).casefold()), "english")
    return [(whole, name, 1.0), *((term, written, _PART_OF_A_NAME) for term, written, _ in found)]


def _plain(written: str) -> list[Word]:
    word = written.casefold()
    is_hash = len(word) > 6 and not word.strip("abcdef")
    if word in _GRAMMAR or len(word) < 2 or is_hash:
        return []
    return [(_stem(_unaccented(word), "english"), written, 1.0)]


def _unspaced(run: str, script: str) -> Iterator[Word]:
    """Pairs of neighbouring letters stand in for words, which only a dictionary could find."""
    if script == "HIRAGANA":  # particles and endings
        return
    if script == "KATAKANA":  # a borrowed word, set apart by its script
        yield run.rstrip("ー") or run, run, 1.0
        return
    if script == "HANGUL":
        run = re.sub(LEXICON["patterns"]["korean_ending"], "", run)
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
