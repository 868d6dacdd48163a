"""How alike the words of two texts are, judged without any other text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from math import hypot
from typing import TypeVar

from retro_ledger.matching.terms import LEXICON, STOCK_WEIGHT, fault_codes, plain_terms, terms

T = TypeVar("T")

#: The coverage at which one text is about what another is.
SAME = 0.6
#: The similarity of two texts that differ in a word or two.
NEAR_VERBATIM = 0.85
#: How many of the latest groups with one term a text is compared with, which keeps `clustered` linear.
_CANDIDATES_A_TERM = 50
#: A term with less weight is a stock word, or tells of what was done afterwards.
_TELLING = 1.0

_NAME = r"[a-z_](?:[\w.+-]{0,40}\w)?"
_KIND = rf"(?: (?:{LEXICON['kinds'].replace(' ', '|')})s?)?"
_LIST = rf"{_NAME}(?:(?:, and|, or|,| and| or| nor) {_NAME}){{0,8}}"
_SUBJECT = rf"({_LIST}){_KIND}(?: \(({_LIST})\))?{_KIND}"
_ABSENCES = [it.replace("SUBJECT", _SUBJECT) for it in LEXICON["absence"]["sentences"]]

_terms = lru_cache(maxsize=4096)(terms)


def similarity(one: str, other: str) -> float:
    """The cosine of the two texts' terms: 0 when they share none, 1 when they have the same."""
    if one == other:
        return 1.0
    ours, theirs = _terms(one), _terms(other)
    product = sum(ours[term] * theirs[term] for term in sorted(ours.keys() & theirs.keys()))
    return min(1.0, round(product / (hypot(*ours.values()) * hypot(*theirs.values()) or 1), 9))


def coverage(text: str, other: str) -> float:
    """How much of what `text` is about is also in `other`, from 0 to 1."""
    if text == other:
        return 1.0
    weights, there = _terms(text), _terms(other)
    covered = sum(weight**2 for term, weight in weights.items() if term in there)
    return covered / (sum(weight**2 for weight in weights.values()) or 1)


def subjects(text: str) -> set[str]:
    """The stems that say what a text is about: no grammar, stock word, path or number."""
    return {term for term, weight in plain_terms(text).items() if weight > STOCK_WEIGHT}


def alike(one: str, other: str) -> bool:
    """Whether each text covers most of the other."""
    shares = coverage(one, other), coverage(other, one)
    return min(shares) > 0.5 and sum(shares) >= 2 * SAME


def clustered(
    things: Iterable[T], text: Callable[[T], str], same: Callable[[T, T], bool] | None = None
) -> list[list[T]]:
    """Each thing joins the first group whose first member shares a term with it and is the `same`.

    Unless the caller has a test of its own, two things are the same when their texts are `alike`.
    """
    is_same = same or (lambda one, other: alike(text(one), text(other)))
    groups: list[list[T]] = []
    by_term: defaultdict[str, list[int]] = defaultdict(list)
    for thing in things:
        own = _terms(text(thing)) or [text(thing)]
        candidates = sorted({number for term in own for number in by_term[term][-_CANDIDATES_A_TERM:]})
        home = next((groups[number] for number in candidates if is_same(thing, groups[number][0])), None)
        if home:
            home.append(thing)
            continue
        for term in own:
            by_term[term].append(len(groups))
        groups.append([thing])
    return groups


def missing_names(description: str) -> set[str]:
    """What it calls missing, as a shell would name it: `rg` in "ripgrep is not installed, so I used grep"."""
    text = " ".join(description[:2000].replace("’", "'").lower().split())
    if not any(cue in text for cue in LEXICON["absence"]["giveaways"]):
        return set()
    text = re.sub(r"[`\"‘“”]|(?<!\w)'|'(?!\w)", "", text)
    lists = [it for pattern in _ABSENCES for found in re.findall(pattern, text) for it in found]
    names = set(re.findall(_NAME, " ".join(lists))) - {*LEXICON["kinds"].split(), "file", "path", "tools"}
    return {LEXICON["packages"].get(name, name) for name in names if plain_terms(name)}


def contradicts(text: str, texts: Sequence[str]) -> bool:
    """Whether a text that is like the others yet tells of another fault, or says that theirs is gone."""
    is_solved = bool(re.search(LEXICON["patterns"]["solved"], text))
    return is_solved or _has_another_code(text, texts) or _has_another_subject(text, texts)


def _has_another_code(text: str, texts: Sequence[str]) -> bool:
    """A 504 is not a 401, and port 3000 is not port 5432."""
    for numbers in (fault_codes, re.compile(LEXICON["patterns"]["port"]).findall):
        own, known = set(numbers(text)), {number for it in texts for number in numbers(it)}
        if own and known and own.isdisjoint(known):
            return True
    return False


def _has_another_subject(text: str, texts: Sequence[str]) -> bool:
    """Whether it is one of the texts with what that is about swapped: jq, not ripgrep, is missing."""
    own, known = terms(text), [terms(it) for it in texts]
    subjects = {term for term in known[0] if all(other.get(term, 0) >= _TELLING for other in known)}
    new = [term for term, weight in own.items() if weight >= _TELLING and all(term not in it for it in known)]
    for other_text, other in zip(texts, known, strict=True):
        swap = own.keys() ^ other.keys()
        if len(swap) != 2 or swap.isdisjoint(subjects) or swap.isdisjoint(new):
            continue
        # In a long text one word is a detail, unless the text opens with it or says that it is missing.
        central = next(iter(own)) in new or own.keys() >= terms("missing").keys()
        if central or similarity(text, other_text) < NEAR_VERBATIM:
            return True
    return False
