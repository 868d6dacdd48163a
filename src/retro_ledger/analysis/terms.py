"""What a text is about, as weighted terms."""

import re
from collections.abc import Mapping

import Stemmer

_STEMMER = Stemmer.Stemmer("english")


def terms(text: str) -> Mapping[str, float]:
    """The text's normalised terms and their weights."""
    return dict.fromkeys(_STEMMER.stemWords(re.findall(r"[^\W\d_]{2,}", text.casefold())), 1.0)


def similarity(a: str, b: str) -> float:
    """How alike two texts are, from 0 to 1."""
    left, right = terms(a).keys(), terms(b).keys()
    return len(left & right) / max(len(left), len(right), 1)
