"""What points to a person or to their machine: home folders, e-mail addresses and public IP addresses."""

import os
import re

from retro_ledger import known
from retro_ledger.redact.values import with_parts

_WORDS = {name: words.split() for name, words in known.load("secrets")["people"].items()}
_PATTERNS = {name: with_parts(pattern) for name, pattern in known.load("secrets")["people_patterns"].items()}


def mask(text: str) -> str:
    """Put `~` for a home folder, and `[EMAIL]` or `[IP]` for an address."""
    own = os.environ.get("HOME", "").rstrip("/")
    # This person's home may be anywhere. `/root` names nobody.
    if own.count("/") > 1:
        dashed = own.replace("/", "-")
        if own in text:
            text = re.sub(rf"(?<![\w.-]){re.escape(own)}(?![\w-]|\.\w)", "~", text)
        if dashed in text:
            text = re.sub(rf"(?<![\w-])-?{re.escape(dashed)}\b[\w.-]*", "*", text)
    if re.search(_PATTERNS["home_cue"], text):
        text = re.sub(_PATTERNS["home"], _home, text)
        text = re.sub(_PATTERNS["dashed_home"], _dashed_home, text)
        text = re.sub(_PATTERNS["mangled_home"], "~", text)
    if any(cue in text for cue in ("pytest-of-", "/run/media/", "hsperfdata_", "/_bazel_")):
        text = re.sub(_PATTERNS["account"], "*", text)
    if "@" in text or "%40" in text:
        text = re.sub(_PATTERNS["email"], _email, text)
    if re.search(r"\.\d+\.\d+\.\d", text):
        text = re.sub(_PATTERNS["ipv4"], _ipv4, text)
    return re.sub(_PATTERNS["ipv6"], "[IP]", text) if "::" in text or text.count(":") >= 7 else text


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
    is_requested = re.search(_PATTERNS["before_route"], before)
    is_on_web = is_requested or re.match(_PATTERNS["after_route"], after[len(rest) :])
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
    if re.search(_PATTERNS["before_version"], before):
        return found[0]
    on_network = re.search(_PATTERNS["network"], f"{before[-40:]}0{after[:20]}")
    return found[0] if re.match(_PATTERNS["like_version"], found[0]) and not on_network else "[IP]"
