"""Take secrets and people's names out of text before it is written or sent anywhere.

A secret is known by its format or its place in a command (its shape), by the name that it is given,
or by looking random. This runs inside an agent's time limit, so a pattern is compiled only when a cue
word for it occurs, and every pattern takes linear time.
"""

import os
import re
from functools import lru_cache

from retro_ledger import known
from retro_ledger.redact.values import MASK, is_stand_in, mask_named, mask_random, with_parts
from retro_ledger.text import one_line

_LONGEST_CACHED = 2000
_KNOWN = known.load("secrets")
#: One flat pass over the cues takes half the time of one pass a shape.
_BY_CUE = [(cue, shape["pattern"]) for shape in _KNOWN["shapes"] for cue in shape["cues"]]
_FLAG_OF = {name: flag for names, flag in _KNOWN["password_flags"].items() for name in names.split()}
#: The rest of one command, up to a flag.
_REST = r"(?: [^\n|;&]{0,300}?)? "
_WORDS = {name: words.split() for name, words in known.load("secrets")["people"].items()}
_PEOPLE = {name: with_parts(pattern) for name, pattern in known.load("secrets")["people_patterns"].items()}


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`."""
    return _cached(text) if len(text) <= _LONGEST_CACHED else _redacted(text)


def _redacted(text: str) -> str:
    return mask_random(mask_named(_mask_shapes(text)))


#: A scan meets the same commands, titles and error lines in session after session.
_cached = lru_cache(maxsize=8192)(_redacted)


def scrub(text: str) -> str:
    """The text as it may be committed: with no secret, home folder, e-mail address or public IP address."""
    return mask_people(redact(text))


def quote(text: str, width: int = 100) -> str:
    """Other people's text, fit to stand in a finding."""
    return one_line(scrub(text), width)


def _mask_shapes(text: str) -> str:
    lowered = text.lower()
    patterns = list(dict.fromkeys([pattern for cue, pattern in _BY_CUE if cue in lowered]))
    for program in sorted(_FLAG_OF.keys() & re.findall(r"[\w-]+", text)):
        patterns.append(rf"(?<![\w.-]){program}{_REST}{_FLAG_OF[program]}{{argument}}")
    for pattern in patterns:
        text = re.sub(with_parts(pattern), _masked, text)
    return text


def _masked(found: re.Match[str]) -> str:
    if "pairs" in found.re.groupindex:
        return re.sub(_KNOWN["looks"]["pair"], _masked, found[0])
    if "secret" not in found.re.groupindex:
        return MASK
    if is_stand_in(found["secret"]):
        return found[0]
    start, end = found.span("secret")
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]


def mask_people(text: str) -> str:
    """Put `~` for a home folder, and `[EMAIL]` or `[IP]` for an address."""
    own = os.environ.get("HOME", "").rstrip("/")
    # This person's home may be anywhere. `/root` names nobody.
    if own.count("/") > 1:
        dashed = own.replace("/", "-")
        if own in text:
            text = re.sub(rf"(?<![\w.-]){re.escape(own)}(?![\w-]|\.\w)", "~", text)
        if dashed in text:
            text = re.sub(rf"(?<![\w-])-?{re.escape(dashed)}\b[\w.-]*", "*", text)
    if re.search(_PEOPLE["home_cue"], text):
        text = re.sub(_PEOPLE["home"], _home, text)
        text = re.sub(_PEOPLE["dashed_home"], _dashed_home, text)
        text = re.sub(_PEOPLE["mangled_home"], "~", text)
    if any(cue in text for cue in ("pytest-of-", "/run/media/", "hsperfdata_", "/_bazel_")):
        text = re.sub(_PEOPLE["account"], "*", text)
    if "@" in text or "%40" in text:
        text = re.sub(_PEOPLE["email"], _email, text)
    if re.search(r"\.\d+\.\d+\.\d", text):
        text = re.sub(_PEOPLE["ipv4"], _ipv4, text)
    return re.sub(_PEOPLE["ipv6"], "[IP]", text) if "::" in text or text.count(":") >= 7 else text


def _around(found: re.Match[str]) -> tuple[str, str]:
    """The nearest text before and after a match, on its own line."""
    before = found.string[max(0, found.start() - 80) : found.start()]
    return before.rpartition("\n")[2], found.string[found.end() : found.end() + 80].partition("\n")[0]


def _home(found: re.Match[str]) -> str:
    name = found["windows"] or found["name"]
    if name in _WORDS["nobody"]:
        return found[0]
    before, after = _around(found)
    rest = re.split(r"[^\w/.-]", after)[0].rstrip(".")
    is_requested = re.search(_PEOPLE["before_route"], before)
    is_on_web = is_requested or re.match(_PEOPLE["after_route"], after[len(rest) :])
    # A development server also serves files by their paths, and those have a dot.
    is_route = name.partition(".")[0] in _WORDS["pages"] or name.isdigit() or (is_on_web and "." not in rest)
    return found[0] if is_route and found[0].startswith(("/home/", "/Users/")) else "~"


def _dashed_home(found: re.Match[str]) -> str:
    """A name may hold dashes, so the whole folder goes. A shell still finds it through the `*`."""
    is_option = found[0].startswith("--home-") and not found["more"] and not found[0].endswith("--")
    return found[0] if is_option else f"*{found['more'] or ''}"


def _email(found: re.Match[str]) -> str:
    before, after = _around(found)
    is_remote = before.endswith("://") or re.match(r":[\w~/.-]*\.git\b", after)
    is_version = re.match(r"v?\d+(?:\.\d|\.x|x\.)", found["domain"])
    is_file = found["domain"].rpartition(".")[2] in _WORDS["file_endings"]
    is_nobodys = found[0].startswith(("git@", "noreply@")) or found["domain"] in ("openssh.com", "libssh.org")
    return found[0] if is_remote or is_version or is_file or is_nobodys else "[EMAIL]"


def _ipv4(found: re.Match[str]) -> str:
    before, after = _around(found)
    if re.search(_PEOPLE["before_version"], before):
        return found[0]
    on_network = re.search(_PEOPLE["network"], f"{before[-40:]}0{after[:20]}")
    return found[0] if re.match(_PEOPLE["like_version"], found[0]) and not on_network else "[IP]"
