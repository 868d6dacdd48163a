"""What a value looks like by itself: random, or a stand-in for a secret."""

import re

MASK = "[REDACTED]"

#: Shorter text looks random by chance too often to be masked with no context.
_SHORTEST_BARE = 24
_RUN = rf"[A-Za-z0-9+/_-]{{{_SHORTEST_BARE},}}+={{0,2}}"
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
_UNPRONOUNCEABLE = r"(?i)^[^aeiouy]*$|[^aeiouy]{5}|q[^ul]|[jvxz][^aeiouyptc]|[^aeiouybdn]j"
#: Random, but public: the ids of API objects, content hashes, public keys, images and alphabets.
_PUBLIC_START = (
    r"(?:toolu|srvtoolu|call|msg|req|resp|run|ses|session|thread|file|user|org|proj|cus|sub|price|prod|pi|ch"
    r"|evt|acct|dpl|prj|team|prt|chatcmpl|pk_live|pk_test)[_-]"
    r"|sha\d+-|[A-Z]{1,6}_[kl][A-Za-z]D|MD[A-Za-z]{1,2}[0-9O]|Qm\w{44}$|12D3Koo|AAAA[BCE]|_+[ZR]N|iVBOR|/9j/"
    r"|.{0,62}(?i:abcdefghij)"
)
_PUBLIC_LABEL = (
    r"(?:(?:(?<![a-z])(?i:id|h1)|I[dD]|(?i:sha-?\d*|md5|hash|digest|checksum|integrity|etag|fingerprint|nonce"
    r"|cursor|address|public[ _-]?key|pubkey))[\\\"' ]{0,3}[:= ]|base64,)[\\\"' ]{0,3}\Z"
)
#: In a URL, only these places hold a secret as a part of the path.
_SECRET_PATH = r"(?i)hooks?\b|/v\d/\Z|/(?:token|key|secret|reset|invite)s?/\Z"
_SAYS_SECRET = (
    r"(?i:(?:[a-z0-9]{1,30}[_-]){0,3}?(?:secret|sk|key|apikey|token|pat|private)[_-])(?P<key>.{20,})"
)
_STAND_IN = r"""(?ix)
    \$[{(]|\$\w+$|%\w*[%s(]|\{[{\w}]|<|\[REDACTED|\*\*|\.\.\.|…|(?:\w{0,8}[-_])?x{3,}(?:[-_]|$)
  | (?:your|insert|replace|put)[-_ ] | .*[-_ ]here$ | [\w-]{0,12}(?:\.\.\.|…|\*{3,})$
  | (?:undefined|null|none|nil|true|false|yes|no|on|off|unset|empty|missing|required|optional|redacted|hidden
      |placeholder|string|str|bool|boolean|number|include|omit|same-origin|inherit|read|write)$
"""


def is_stand_in(value: str) -> bool:
    """Whether it is a variable, a placeholder or a word for no value at all."""
    return bool(re.match(_STAND_IN, value[:200]))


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
        holds_secret = _is_key(last) and re.search(_SECRET_PATH, url)
        return folder + slash + MASK if holds_secret else run
    is_file = re.match(r"\.[A-Za-z]\w{0,4}\b", found.string[found.end() : found.end() + 7])
    is_path = before.endswith(("~", "\\")) or re.match(r"/?[a-z_-]{3,}/", run)
    if is_file or is_path or not _is_key(run) or re.search(_PUBLIC_LABEL, before[-24:]):
        return run
    return MASK


def _has_mixed_case(run: str) -> bool:
    upper, lower = sum(map(str.isupper, run)), sum(map(str.islower, run))
    return min(upper, lower) >= 4 and 6 * min(upper, lower) >= upper + lower


def _is_key(run: str) -> bool:
    # Base64 for URLs has `-` and `_`, which cut a key into pieces that are too short to judge one by one.
    announced = re.match(_SAYS_SECRET, run)
    if announced and _has_mixed_case(announced["key"]) and is_random(announced["key"], most_words=0.6):
        return True
    if len(run) < _SHORTEST_BARE or re.match(_PUBLIC_START, run):
        return False
    if not _has_mixed_case(run):
        # In one letter case it may be a hash, unless it has a vendor's prefix and is not hex.
        tail = re.fullmatch(r"[a-z]{2,8}[_-]([a-z0-9]{32,})", run)
        return bool(tail and re.search(r"[g-z]", tail[1]) and is_generated(tail[1]))
    # A name with a short random suffix, such as a temporary folder's, has no long unbroken stretch.
    stretches = re.findall(r"[A-Za-z0-9+]{12,}", run)
    return sum(map(len, stretches)) >= 18 and is_random("-".join(stretches))
