"""What points to a person or to their machine: home folders, e-mail addresses and public IP addresses."""

import os
import re

from retro_ledger import known

_WORDS = {name: words.split() for name, words in known.load("secrets")["people"].items()}

#: Where a path starts, if only after a flag or an escape. `src/pages/home/a.tsx` is nobody's home.
_START = r"(?:(?<![\w.~@*)\]}-])|(?<=\s-[A-Za-z])|(?<=\\[nt])|(?<=\[\dm)|(?<=\[\d\dm)|(?<=:-)|(?<=[= ]@))"
#: A separator, as it is typed, escaped or written in a URL.
_SLASH = r"(?:\\{0,2}/|\\{1,4}|%2F|%5C)"
_NAME = r"\w(?:[\w.@-]|'(?=[A-Z])|\\[ ]|%20|%[89A-F][0-9A-F]){0,64}(?<![.-])"
_MOUNT = rf"(?:/(?:mnt|cygdrive|host_mnt|Volumes)/[\w.-]{{1,40}}|/[a-z]|/(?:{'|'.join(_WORDS['mounts'])}))"
_HOME_CUE = r"[-/\\:FC](?:home|[Uu]sers|USERS|Documents and)"
#: On Windows, a name may hold spaces.
_SURNAME = r"(?: (?:de|del|da|van|von|der)\b| [A-ZÀ-Þ][\w.'-]*\w){1,3}| \w+(?=\\)"
_DRIVE = r"(?:/?[A-Za-z](?::|%3A)|(?:/mnt|/cygdrive)?/[a-z])"
_ABOVE_HOMES = rf"(?:{_MOUNT}|(?:\.\./){{0,9}}\.\.(?=/Users/[a-z])|\\\\wsl[\w.$]{{1,12}}\\[\w.-]{{1,40}})"
_HOME = (
    rf"{_START}(?:{_DRIVE}{_SLASH}(?i:Users|Documents and Settings){_SLASH}"
    rf"(?P<windows>{_NAME})(?:{_SURNAME})?"
    rf"|{_ABOVE_HOMES}?{_SLASH}(?:home\d?|Users){_SLASH}(?P<name>{_NAME}))"
)
#: Where bash has eaten the backslashes of a Windows path, nothing shows where the name ends.
_MANGLED_HOME = r"\b[A-Z]:Users[\w.-]+"
#: Agents name a project's folder after its path, as in `-home-ann-shop`. Cursor leaves the first dash out.
_DASHED_HOME = (
    r"(?:(?<![\w-])(?:--?|[A-Za-z]--)(?:var-|mnt-[a-z]-)?|(?<=\.cursor[/\\]projects[/\\])(?:[a-z]-)?)"
    r"(?:home|Users)-[\w.-]+(?P<more>[/\\])?"
)
#: Other places where a tool puts the account's name.
_ACCOUNT = r"(?:(?<=pytest-of-)|(?<=/run/media/)|(?<=hsperfdata_)|(?<=/_bazel_))[\w.-]+"
_BEFORE_ROUTE = (
    r"(?:\b(?:GET|POST|PUT|PATCH|DELETE)|(?i:\b(?:route|url|page|endpoint|href|visit\w*|goto)\b"
    r"|(?:redirect|navigat|link)\w* to))\W{1,3}\Z"
)
_AFTER_ROUTE = r"\?\w+=|\W{1,2}(?:route|page|endpoint|(?:\w+ ){0,2}[345]\d\d)\b"

_DOMAIN = r"(?:[^\W_][\w-]{0,62}\.){1,6}(?:[a-z]{2,24}|[A-Z]{2,24})"
_EMAIL = rf"(?<![\w.+%-])[\w.+-]{{1,64}}(?:@|%40)(?P<domain>{_DOMAIN})\b"
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_NOT_PUBLIC = r"(?:0|10|127|169\.254|172\.(?:1[6-9]|2\d|3[01])|192\.168|22[4-9]|2[3-5]\d)\."
_IPV4 = rf"(?<![\w.-])(?!{_NOT_PUBLIC})(?:{_BYTE}\.){{3}}{_BYTE}(?![.-]?\w)"
_GROUP = r"(?::[0-9a-f]{1,4})"
_IPV6 = rf"(?i)(?<![\w:])[23][0-9a-f]{{3}}(?:{_GROUP}{{7}}|{_GROUP}{{1,6}}:(?:{_GROUP}{{1,6}}|:))"
#: A version may have four parts too, but its first two are small.
_LIKE_VERSION = r"1?\d\.[12]?\d\.|.*\.0\.0$"
_BEFORE_VERSION = r"(?i)(?:version\W{1,2}|[=<>~]= ?|\b(?:chrome|edg)/)\Z"
_NETWORK = rf"(?i)://|\d:\d{{2,5}}\b|\b(?:{'|'.join(_WORDS['network'])})\b"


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
    if re.search(_HOME_CUE, text):
        text = re.sub(_MANGLED_HOME, "~", re.sub(_DASHED_HOME, _dashed_home, re.sub(_HOME, _home, text)))
    if any(cue in text for cue in ("pytest-of-", "/run/media/", "hsperfdata_", "/_bazel_")):
        text = re.sub(_ACCOUNT, "*", text)
    if "@" in text or "%40" in text:
        text = re.sub(_EMAIL, _email, text)
    if re.search(r"\.\d+\.\d+\.\d", text):
        text = re.sub(_IPV4, _ipv4, text)
    return re.sub(_IPV6, "[IP]", text) if "::" in text or text.count(":") >= 7 else text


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
    is_on_web = re.search(_BEFORE_ROUTE, before) or re.match(_AFTER_ROUTE, after[len(rest) :])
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
    is_version = re.search(_BEFORE_VERSION, before) or (
        re.match(_LIKE_VERSION, found[0]) and not re.search(_NETWORK, f"{before[-40:]}0{after[:20]}")
    )
    return found[0] if is_version else "[IP]"
