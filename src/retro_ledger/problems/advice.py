"""What entries themselves say about how to fix them."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice

from retro_ledger.failures.causes import cause_of
from retro_ledger.matching.terms import LEXICON, Vector, dot, plain_terms, summed, unit
from retro_ledger.model import DESTINATIONS, GOOD_NEWS, Entry

_SAMPLE = 100
_WORDS = LEXICON["remedies"]
_EMPTY_WORDS = frozenset(_WORDS["empty"].split())
_CODE = re.compile(_WORDS["typed"])
_CODE_BONUS = 1.25


def hint(kind: str, target: str | None, suggested_encoding: str | None) -> str:
    """One line on how an entry could be encoded."""
    if suggested_encoding:
        return suggested_encoding
    if kind in GOOD_NEWS:
        return "no encoding needed"
    usual: dict[str, str] = LEXICON["encodings"].get(kind, {})
    return usual.get((target or "").lower()) or usual.get("*", "(no encoding hint — review manually)")


def says_something(text: str | None) -> bool:
    """Whether a hint or workaround could stand as a rule. `justfile recipe` and `TODO` could not."""
    if not text or text in DESTINATIONS or re.fullmatch(r"\s*(<[^>]*>|(?i:todo|tbd)\b.*)\s*", text, re.S):
        return False
    return not _EMPTY_WORDS.issuperset(re.findall(r"\b[^\W\d_]\w*", text.lower()))


def is_concrete(remedy: str | None) -> bool:
    """Whether a remedy says what to do. "Used grep" does; "Used the available tools" does not."""
    if not remedy or not says_something(remedy):
        return False
    return bool(_CODE.search(remedy) or _substance(remedy))


def is_wish(hint: str) -> bool:
    """Whether a suggestion is work for a person, and so no rule."""
    return bool(re.match(_WORDS["wish"], hint))


def is_one_repair(remedy: str) -> bool:
    """Whether it tells how one failure was mended, and has nothing to type the next time."""
    return bool(re.match(_WORDS["one_repair"], remedy)) and not _CODE.search(remedy)


def best_remedy(entries: Iterable[Entry]) -> str | None:
    """The one workaround to pass on: concrete, and typical of the others. None if none is concrete."""
    newest_first = sorted(filter(_was_tried, entries), key=lambda entry: entry.first_seen_at, reverse=True)
    return _typical(filter(is_concrete, (entry.workaround for entry in newest_first)))


def _was_tried(entry: Entry) -> bool:
    """Scans by 0.2.0 stored as a workaround what a tool had only printed, and general advice."""
    if not entry.workaround or entry.status == "dismissed":
        return False
    if not (entry.finding and entry.failure):
        return True
    cause = cause_of(entry.failure)
    was_printed = entry.workaround.replace("`", "") in entry.failure.error.replace("`", "")
    return not was_printed and not (cause and cause.remedy == entry.workaround)


def best_encoding(entries: Iterable[Entry]) -> str | None:
    """The most typical suggested encoding, preferring any that says something."""
    given = [entry.suggested_encoding for entry in entries]
    return _typical(filter(says_something, given)) or _typical(given)


def _typical(texts: Iterable[str | None]) -> str | None:
    """The text that shares most with the rest. Of equals, one that shows a command, then the first."""
    given = list(islice((text.strip() for text in texts if text and text.strip()), _SAMPLE))
    if len(set(given)) < 2:
        return given[0] if given else None
    vectors = [unit(_substance(text)) for text in given]
    total = summed(vectors)

    def merit(index: int) -> float:
        bonus = _CODE_BONUS if _CODE.search(given[index]) else 1.0
        return round(bonus * dot(vectors[index], total), 9)

    return given[max(range(len(given)), key=merit)]


def _substance(text: str) -> Vector:
    """The terms of a remedy, less those that any remedy could use."""
    found = plain_terms(re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text))
    return {term: weight for term, weight in found.items() if term not in _vague_terms()}


@cache
def _vague_terms() -> frozenset[str]:
    return frozenset(plain_terms(_WORDS["vague"]))
