"""A line of an error as terms that stay the same from one time to the next."""

import re

from retro_ledger.grouping.terms import STOCK_WEIGHT, Vector, plain_terms

#: Marks a term that is part of a path. In an error, unlike in prose, a path is often the very subject.
PATH_MARK = "/"


def line_terms(line: str) -> Vector:
    """A line's words and the ends of its paths. A path with a line number is only a place."""
    words, paths = [], []
    for chunk in line.split():
        bare = chunk.strip("\"'`‘’()[]<>,.:;")
        if re.search(r"\.\w+[:(]\d|sh:\d", bare):
            continue
        if "/" in bare or "\\" in bare:
            parts = re.split(r"[/\\]", bare)[-2:]
            paths += [part for part in parts if re.search(r"[^\W\d]", part) and not re.search(r"\d{3}", part)]
        else:
            words.append(chunk)
    return plain_terms(" ".join(words)) | {PATH_MARK + part.lower(): 1.0 for part in paths}


def telling(terms: Vector) -> set[str]:
    """All but the stock words of any error, such as "failed"."""
    return {term for term, weight in terms.items() if weight > STOCK_WEIGHT}
