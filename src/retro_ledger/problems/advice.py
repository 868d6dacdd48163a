"""What entries themselves say about how to fix them."""

import re
from collections.abc import Iterable
from itertools import islice

from retro_ledger.model import DESTINATIONS, GOOD_NEWS, Entry

_SAMPLE = 100
_HINTS = {
    ("difficulty", "tooling"): "wrap in a justfile recipe",
    ("difficulty", "skill"): "edit the SKILL.md",
    ("magic-wand", None): "encode as the suggestion above",
    ("insight", None): "document in AGENTS.md or a docs/how article",
}
# Text made of only these names a kind of fix, or the lack of one. It does not say what to do.
_EMPTY_WORDS = re.compile(
    "a|add|agents|an|article|as|check|ci|claude|doc|docs|document|documentation|edit|fix|fixme|found|hook|how"
    "|in|it|just|justfile|known|later|lesson|md|n|na|needed|new|no|none|note|nothing|or|placeholder|plan"
    "|project|readme|recipe|rule|script|skill|tbd|test|the|this|to|todo|unknown|update|workaround|wrap|xxx|yet"
)


def hint(kind: str, target: str | None, suggested_encoding: str | None) -> str:
    """One line on how an entry could be encoded."""
    if suggested_encoding:
        return suggested_encoding
    if kind in GOOD_NEWS:
        return "no encoding needed"
    known = _HINTS.get((kind, (target or "").lower())) or _HINTS.get((kind, None))
    return known or "(no encoding hint — review manually)"


def says_something(text: str | None) -> bool:
    """Whether a hint or workaround could stand as a rule. `justfile recipe` and `TODO` could not."""
    if not text or text in DESTINATIONS or re.fullmatch(r"\s*(<[^>]*>|(?i:todo|tbd)\b.*)\s*", text, re.S):
        return False
    return not all(map(_EMPTY_WORDS.fullmatch, re.findall(r"\b[^\W\d_]\w*", text.lower())))


def _best(texts: Iterable[str | None]) -> str | None:
    """The one most like the others, preferring any that says something."""
    given = list(islice((text.strip() for text in texts if text and text.strip()), _SAMPLE))
    usable = [text for text in given if says_something(text)] or given
    if len(usable) < 3:
        return usable[0] if usable else None
    from retro_ledger.grouping.terms import dot, plain_terms, summed, unit

    vectors = [unit(plain_terms(text)) for text in usable]
    total = summed(vectors)
    return max(zip(usable, vectors, strict=True), key=lambda pair: round(dot(pair[1], total), 9))[0]


def best_encoding(entries: Iterable[Entry]) -> str | None:
    return _best(entry.suggested_encoding for entry in entries)


def best_workaround(entries: Iterable[Entry]) -> str | None:
    return _best(entry.workaround for entry in entries)
