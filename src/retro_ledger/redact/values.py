"""Secrets that have no known shape, and are told by their name or by looking random.

A name is given as `NAME=value`, `--name value` or "the name is value". The surer the name and the way of
joining, the less the value has to look like a secret.
"""

import re
from enum import Enum, auto

from retro_ledger import known

MASK = "[REDACTED]"

_LOOKS: dict[str, str] = known.load("secrets")["looks"]
#: Shorter text looks random by chance too often to be masked with no context.
_SHORTEST_BARE = 24
_RUN = rf"[A-Za-z0-9+/_-]{{{_SHORTEST_BARE},}}+={{0,2}}"


class _Name(Enum):
    """How surely a name says that its value is a secret."""

    ORDINARY = auto()
    #: `key`, `auth`: words with many other uses.
    HINT = auto()
    #: `STRIPE_KEY`, `token`
    LIKELY = auto()
    #: `password`, `GITHUB_TOKEN`, `api_key`
    CERTAIN = auto()


class _Joining(Enum):
    """What can stand after the name."""

    #: Only a value: `name=x`, `name: "x"`
    ASSIGNED = auto()
    #: A value, or the rest of a message: `name: x`, `password x`
    LABELLED = auto()
    #: Any word: `token x`
    PROSE = auto()


_WORDS = {name: tuple(words.split()) for name, words in known.load("secrets")["words"].items()}
_PASSWORDS, _SECRETS = _WORDS["passwords"], _WORDS["secrets"]

_UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_LOWER = str.maketrans(_UPPER, _UPPER.lower())
_NAME_CHARACTERS = f"{_UPPER}{_UPPER.lower()}0123456789_-"

#: A cue and the rest of its name.
_NAME_END = rf"(?:{'|'.join(_WORDS['cues'])})[\w-]{{0,40}}+(?![\w-])"


def with_parts(pattern: str) -> str:
    """A pattern of `known/secrets.toml`, with each `{part}` of it spelled out."""
    for name, part in known.load("secrets")["parts"].items():
        pattern = pattern.replace(f"{{{name}}}", part)
    return pattern


def mask_named(text: str) -> str:
    """Mask each value that its name shows to be a secret."""
    pieces, done = [], 0
    # Folding only ASCII keeps every offset, and a search that ignores case is several times slower.
    for found in re.finditer(_NAME_END, text.translate(_LOWER)):
        lead = text[max(0, found.start() - 80) : found.start()]
        start = found.start() - (len(lead) - len(lead.rstrip(_NAME_CHARACTERS)))
        span = _secret_after(text, start, text[start : found.end()]) if start >= done else None
        if span:
            pieces += [text[done : span[0]], MASK]
            done = span[1]
    return "".join(pieces) + text[done:]


def _secret_after(text: str, start: int, name: str) -> tuple[int, int] | None:
    """Where the secret stands that this name introduces, if it does."""
    before, end = text[max(0, start - 20) : start], start + len(name)
    rating = _rating(name, before)
    # Test runners print `PASS: name`.
    if rating is _Name.ORDINARY or text.startswith("PASS:", start):
        return None
    # The window keeps the time linear. What a secret has beyond it is masked if it looks random.
    found = re.compile(_LOOKS["link"]).match(text, end, end + 1024)
    if not found or (found["quote"] == "`" and found["link"] == "="):
        return None
    group = "quoted" if found["quoted"] else "bare"
    value = found[group] if found["quoted"] else _trimmed(found[group], in_url=before.endswith(("?", "&")))
    span = found.start(group), found.start(group) + len(value)
    if is_stand_in(value) or _is_reference(value, name, quoted=bool(found["quoted"])):
        return None
    joining = _joining(found, name, ends_line=text[span[1] : span[1] + 1] in ("", "\n", "\r"))
    return span if _is_secret(value, name, rating, joining) else None


def _rating(name: str, before: str) -> _Name:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    while len(words) > 1 and words[-1] in _WORDS["suffixes"]:
        words.pop()
    if not words or name.lower() in ("1password", "oldpwd"):
        return _Name.ORDINARY
    last, compound, in_query = words[-1], len(words) > 1, before.endswith(("?", "&"))
    # What sort of key or token it is: `api_key`, or "cache key".
    kind = words[-2] if compound else re.split(r"[^a-z]", before[:-1].lower())[-1]
    if last.endswith(_PASSWORDS) or name in _WORDS["whole_names"]:
        return _Name.CERTAIN
    if last in _WORDS["short_passwords"]:
        return _Name.CERTAIN if compound or name.startswith("--") else _Name.LIKELY
    if kind in {"key": _WORDS["public_keys"], "token": _WORDS["public_tokens"]}.get(last, ()):
        return _Name.ORDINARY
    if last.endswith("key") and (last.removesuffix("key") or kind) in _WORDS["secret_keys"]:
        return _Name.CERTAIN if name.lower() != "key" else _Name.LIKELY
    if last.endswith(_SECRETS):
        return _Name.CERTAIN if name.lower().lstrip("-") not in _SECRETS else _Name.LIKELY
    is_variable = compound and name.isupper()
    if last in _WORDS["hints"]:
        return _Name.LIKELY if in_query or is_variable else _Name.HINT
    # As in `TOKEN_GITHUB`.
    if last not in _WORDS["about"] and {*_PASSWORDS, *_SECRETS}.intersection(words) and is_variable:
        return _Name.LIKELY
    return _Name.HINT if in_query and last in _WORDS["in_query"] else _Name.ORDINARY


def _trimmed(value: str, *, in_url: bool) -> str:
    """A bare value without what the text around it put there."""
    value = value.partition("&")[0] if in_url or re.search(r"&(?:&|\w+=)", value) else value
    return value if value.endswith(("...", "]")) else value.rstrip(".:)}")


def _is_reference(value: str, name: str, *, quoted: bool) -> bool:
    """Whether it only says where the secret is: a path, a URL, a variable or other code."""
    if re.match(_LOOKS["place"], value) or re.fullmatch(r"[A-Z]+(?:_[A-Z]+\d{0,3})+", value):
        return True
    if quoted:
        return False
    if re.match(_LOOKS["environment_lookup"] if name.isupper() else _LOOKS["expression"], value):
        return True
    # As in `Client(token=access_token)`.
    return not name.isupper() and bool(re.fullmatch(rf"(?:[a-z_]*_)?{name}|[a-z]+{name.title()}", value))


def _joining(found: re.Match[str], name: str, *, ends_line: bool) -> _Joining:
    link = found["link"].strip(" \t(*")
    is_password = name.lower().endswith((*_PASSWORDS, "--pass"))
    if found["link"] in ("=", ">") or (is_password and name.startswith("--") and not link):
        return _Joining.ASSIGNED
    if link == ",":
        # As in `define('DB_PASSWORD', 'x')`. In a list of names, the next one is no value.
        is_call = found.string.endswith(("('", '("'), 0, found.start() - len(name))
        return _Joining.LABELLED if is_call else _Joining.PROSE
    if link.endswith((":", "=", ">", "\n")):
        is_setting = ends_line and (is_password or name.isupper())
        return _Joining.ASSIGNED if found["quoted"] or is_setting else _Joining.LABELLED
    if is_password and found["quoted"] and found["quote"] != "`":
        return _Joining.ASSIGNED
    if is_password or name.startswith(("-", "cred")) or (link and name.isupper()):
        return _Joining.LABELLED
    return _Joining.PROSE


def _is_secret(value: str, name: str, rating: _Name, joining: _Joining) -> bool:
    if rating is _Name.HINT:
        # "auth 3f78…" is a commit, "RSA key 3F78…" a fingerprint, and "key: build-3f78…" a cache's key.
        is_digest = joining is _Joining.PROSE and re.fullmatch(r"[0-9a-fA-F]{40}|[0-9A-F]{16}", value)
        is_named_digest = re.fullmatch(r"(?:[A-Za-z][\w.]{0,20}-){1,5}(?:[0-9a-f]{40}|[0-9a-f]{64})", value)
        return _is_generated(value) and not (is_digest or is_named_digest)
    if _is_generated(value):
        return True
    if joining is _Joining.PROSE:
        return _is_password_like(value) and len(value) >= 12 and value.isalnum() and not value.islower()
    if joining is _Joining.ASSIGNED and (rating is _Name.CERTAIN or name.lower().lstrip("-") in _SECRETS):
        return len(value) >= 4 and value.lower() not in _WORDS["not_values"]
    if joining is _Joining.ASSIGNED and name.lower() in _WORDS["short_passwords"]:
        return len(value) >= 6 and not value.isdigit()
    is_phrase = (
        rating is _Name.CERTAIN and name.isupper() and re.fullmatch(r"[a-z]+(?:[-_][a-z]+){2,}", value)
    )
    return bool(is_phrase) or _is_password_like(value)


def _is_password_like(value: str) -> bool:
    """Letters with digits or symbols, which a word of prose does not have."""
    if len(value) < 7 or re.match(_LOOKS["jargon"], value) or not re.search(r"[A-Za-z]", value):
        return False
    is_file_or_issue = re.search(r"\.[a-z]{2,4}(?::\d+)*$|#\d+$", value)
    return bool(re.search(r"\d|\w[!@#$%^&*]\w", value)) and not is_file_or_issue


def is_stand_in(value: str) -> bool:
    """Whether it is a variable, a placeholder or a word for no value at all."""
    return bool(re.match(_LOOKS["stand_in"], value[:200]))


def _is_random(value: str, most_words: float = 0.5) -> bool:
    """Whether only a small share of it is words and numbers. A name is nearly all words, in any case."""
    pieces = re.findall(_LOOKS["piece"], value[:200])
    legible = sum(len(piece) for piece in pieces if _is_legible(piece))
    return legible < most_words * sum(map(len, pieces))


def _is_legible(piece: str) -> bool:
    if piece.isdigit():
        return len(piece) >= 6
    shortest = 5 if piece.isupper() else 3
    return len(piece) >= shortest and not re.search(_LOOKS["unpronounceable"], piece)


def _is_generated(value: str) -> bool:
    """Whether it is long hex, a UUID or other random text. Only its context can say that it is a secret."""
    value = value[:200]
    if len(value) < 16 or not re.fullmatch(r"[\w+/=.~%:|-]+", value):
        return False
    if re.fullmatch(r"(?i)(?:0x)?[0-9a-f-]+", value):
        return not value.replace("-", "").isdigit()
    # Text in one letter case makes words by chance, but a name does not keep switching to digits and back.
    return _is_random(value) or any(
        len(re.findall(r"\d+", it)) >= 3 for it in re.findall(r"[^\W_]{16,}", value)
    )


def mask_random(text: str) -> str:
    """Mask random text in mixed case, as keys are and commit hashes are not, unless it is plainly public."""
    return re.sub(_RUN, _masked_run, text)


def _masked_run(found: re.Match[str]) -> str:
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
    if announced and _has_mixed_case(announced["key"]) and _is_random(announced["key"], most_words=0.6):
        return True
    if len(run) < _SHORTEST_BARE or re.match(_LOOKS["public_start"], run):
        return False
    if not _has_mixed_case(run):
        # In one letter case it may be a hash, unless it has a vendor's prefix and is not hex.
        tail = re.fullmatch(r"[a-z]{2,8}[_-]([a-z0-9]{32,})", run)
        return bool(tail and re.search(r"[g-z]", tail[1]) and _is_generated(tail[1]))
    # A name with a short random suffix, such as a temporary folder's, has no long unbroken stretch.
    stretches = re.findall(r"[A-Za-z0-9+]{12,}", run)
    return sum(map(len, stretches)) >= 18 and _is_random("-".join(stretches))
