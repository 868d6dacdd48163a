"""What a value looks like by itself: random, or a stand-in for a secret."""

import re

from retro_ledger import known

MASK = "[REDACTED]"

_LOOKS: dict[str, str] = known.load("secrets")["looks"]
#: Shorter text looks random by chance too often to be masked with no context.
_SHORTEST_BARE = 24
_RUN = rf"[A-Za-z0-9+/_-]{{{_SHORTEST_BARE},}}+={{0,2}}"
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
_UNPRONOUNCEABLE = r"(?i)^[^aeiouy]*$|[^aeiouy]{5}|q[^ul]|[jvxz][^aeiouyptc]|[^aeiouybdn]j"


def is_stand_in(value: str) -> bool:
    """Whether it is a variable, a placeholder or a word for no value at all."""
    return bool(re.match(_LOOKS["stand_in"], value[:200]))


def is_random(value: str, most_words: float = 0.5) -> bool:
    """Whether only a small share of it is words and numbers. A name is nearly all words, in any case."""
    pieces = re.findall(_PIECE, value[:200])
    legible = sum(len(piece) for piece in pieces if _is_legible(piece))
    return legible < most_words * sum(map(len, pieces))


def _is_legible(piece: str) -> bool:
    if piece.isdigit():
        return len(piece) >= 6
    shortest = 5 if piece.isupper() else 3
    return len(piece) >= shortest and not re.search(_UNPRONOUNCEABLE, piece)


def is_generated(value: str) -> bool:
    """Whether it is long hex, a UUID or other random text. Only its context can say that it is a secret."""
    value = value[:200]
    if len(value) < 16 or not re.fullmatch(r"[\w+/=.~%:|-]+", value):
        return False
    if re.fullmatch(r"(?i)(?:0x)?[0-9a-f-]+", value):
        return not value.replace("-", "").isdigit()
    # Text in one letter case makes words by chance, but a name does not keep switching to digits and back.
    return is_random(value) or any(
        len(re.findall(r"\d+", it)) >= 3 for it in re.findall(r"[^\W_]{16,}", value)
    )


def mask(text: str) -> str:
    """Mask random text in mixed case, as keys are and commit hashes are not, unless it is plainly public."""
    return re.sub(_RUN, _masked, text)


def _masked(found: re.Match[str]) -> str:
    run, start = found[0], found.start()
    if not re.search(r"[A-Z][^A-Z/]{0,3}[A-Z]|[a-z0-9]{32}", run):
        return run
    before = found.string[max(0, start - 100) : start]
    if re.search(r"://[^\s?#\"']*\Z", before + run[:2]):
        folder, slash, last = run.rstrip("/").rpartition("/")
        url = before.rpartition("://")[2] + folder + slash
        holds_secret = _is_key(last) and re.search(_LOOKS["secret_path"], url)
        return folder + slash + MASK if holds_secret else run
    is_file = re.match(r"\.[A-Za-z]\w{0,4}\b", found.string[found.end() : found.end() + 7])
    is_path = before.endswith(("~", "\\")) or re.match(r"/?[a-z_-]{3,}/", run)
    if is_file or is_path or not _is_key(run) or re.search(_LOOKS["public_label"], before[-24:]):
        return run
    return MASK


def _has_mixed_case(run: str) -> bool:
    upper, lower = sum(map(str.isupper, run)), sum(map(str.islower, run))
    return min(upper, lower) >= 4 and 6 * min(upper, lower) >= upper + lower


def _is_key(run: str) -> bool:
    # Base64 for URLs has `-` and `_`, which cut a key into pieces that are too short to judge one by one.
    announced = re.match(_LOOKS["says_secret"], run)
    if announced and _has_mixed_case(announced["key"]) and is_random(announced["key"], most_words=0.6):
        return True
    if len(run) < _SHORTEST_BARE or re.match(_LOOKS["public_start"], run):
        return False
    if not _has_mixed_case(run):
        # In one letter case it may be a hash, unless it has a vendor's prefix and is not hex.
        tail = re.fullmatch(r"[a-z]{2,8}[_-]([a-z0-9]{32,})", run)
        return bool(tail and re.search(r"[g-z]", tail[1]) and is_generated(tail[1]))
    # A name with a short random suffix, such as a temporary folder's, has no long unbroken stretch.
    stretches = re.findall(r"[A-Za-z0-9+]{12,}", run)
    return sum(map(len, stretches)) >= 18 and is_random("-".join(stretches))
