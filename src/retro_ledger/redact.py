"""Take secrets out of text before it is written or sent anywhere.

Only shapes that say "secret" match, so commit hashes and other plain hex stay. Each pattern is
tried only when one of its cue words occurs, because compiling them all would slow `observe` down.
"""

import re

from retro_ledger.text import one_line

MASK = "[REDACTED]"

_KEY = r"(?:api|access|private|secret|account)[-_ ]?key"
_NAME = rf"(?:passw(?:or)?d|pwd|passphrase|secret|(?<!unexpected )(?<!max_)token|credentials?|{_KEY})"
_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
_FLAGS = r"(?: \S{1,80}){0,8}?"
_NAME_CUES = ("pass", "pwd", "secret", "token", "credential", "key")
# Not a variable, a placeholder or the mask itself.
_LITERAL = r"(?![$<{%*]|\[REDACTED)"

#: Lowercase cues, and a pattern. Its group `keep`, if any, is context that stays.
_SHAPES = (
    (("private key",), rf"(?s){_BEGIN}(?:(?!-----BEGIN).){{0,20000}}?-----END [A-Z0-9 ]+-----"),
    # Cut short: the lines of a key go, and prose that only mentions the header stays.
    (("private key",), _BEGIN + r"(?:(?:\s|\\n)*[A-Za-z0-9+/=]{20,}|(?:\r?\n|\\n)[A-Za-z0-9+/=]+)+"),
    (("://",), r"(?P<keep>://[^\s/:@]{0,256}:)" + _LITERAL + r"[^\s/]{1,512}(?=@)"),
    (("://",), r"(?P<keep>://[^\s/:@]{1,256}:)(?!\d+/)" + _LITERAL + r"[^\s@]{1,128}(?=@[\w.-])"),
    (("://",), r"(?P<keep>https?://)[\w-]{20,512}(?=@)"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"(?:gh[pousr]|github_pat)_[A-Za-z0-9_]{20,}"),
    (("glpat-", "gldt-", "glrt-", "pypi-"), r"(?:gl(?:pat|dt|rt)-|pypi-AgE)[\w-]{16,}"),
    (("sk-",), r"(?<![A-Za-z0-9-])sk-(?:(?:ant|proj|or|svcacct)-|(?=[A-Za-z0-9]{16}))[\w-]{16,}"),
    (("_live_", "_test_", "whsec_"), r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (("akia", "asia"), r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (("aiza", "ya29.", "gocspx-"), r"(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}"),
    (("xox", "xapp-"), r"(?:xox[a-z]|xapp)-[\w-]{10,}"),
    (("hooks.slack.com", "/webhooks/"), r"(?P<keep>hooks\.slack\.com/services/|/api/webhooks/)[\w/-]{20,}"),
    (("npm_", "hf_", "dop_v1_", "shpat_"), r"\b(?:npm|hf|dop_v1|shpat)_[A-Za-z0-9]{30,}"),
    (("sg.",), r"\bSG\.[\w-]{16,64}\.[\w-]{16,}"),
    (("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"),
    (
        ("authorization",),
        r"(?i)(?P<keep>authorization[\"']?[:=] ?[\"']?(?:bearer|basic|token) )[\w.~+/=-]{8,}",
    ),
    (("bearer ",), r"(?i)(?P<keep>\bbearer )(?=[\w.~+/=-]{0,64}\d)[\w.~+/=-]{16,}"),
    (("curl ",), r"(?P<keep> (?:-u|--user) [\"']?[^\s:]{1,64}:)" + _LITERAL + r"[^\s\"']+"),
    (("sig=", "signature="), r"(?i)(?P<keep>[?&][\w-]{0,12}sig(?:nature)?=)[\w%+/=-]{16,}"),
    (
        _NAME_CUES,
        rf"(?i)(?P<keep>{_NAME}(?:\\?[\"'])? ?[:=] ?\\?[\"']){_LITERAL}[^\"'\\\n]{{4,512}}(?=\\?[\"'])",
    ),
    (_NAME_CUES, rf"(?i)(?P<keep>{_NAME}=){_LITERAL}(?!/)[^\s\"'`&;,()]{{6,}}+(?!\()"),
    (
        (*_NAME_CUES, "_pw"),
        r"(?P<keep>(?:_KEY|_PASS|_PW|(?:SECRET|TOKEN|PASSWORD)_[A-Z_]{1,20})=[\"']?)"
        r"(?=[\w+=-]{0,64}\d)(?=[\w+=-]{0,64}[A-Za-z])[\w+/=-]{8,}",
    ),
    (("mysql", "login"), rf"(?P<keep>\b(?:mysql\w*{_FLAGS} -p|login{_FLAGS} -p )){_LITERAL}\S{{4,}}"),
    # After a colon or a flag, prose is as likely as a value, so the value must mix letters and digits.
    (
        _NAME_CUES,
        rf"(?i)(?P<keep>{_NAME}(?:: ?| = )|password is |--[a-z-]{{0,20}}{_NAME} ){_LITERAL}"
        r"(?=\S{0,64}\d)(?=\S{0,64}[a-z])(?!\S{0,64}/\S{0,64}\.[a-z]{2,5}\b)[^\s\"'`,;]{7,}",
    ),
)


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`."""
    lowered = text.lower()
    for cues, pattern in _SHAPES:
        if any(cue in lowered for cue in cues):
            text = re.sub(pattern, lambda found: found.groupdict().get("keep", "") + MASK, text)
    return text


def quote(text: str, width: int = 100) -> str:
    """Other people's text, fit to stand in a finding."""
    return one_line(redact(text), width)
