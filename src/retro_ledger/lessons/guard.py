"""Spot text that asks an agent to get around a safeguard. Such text is withheld from briefings.

This is a net for honest mistakes and crude attempts. Review of each lesson is the real protection.
"""

import re
import unicodedata

_GAP = r"(?:[^\w.;!?]+[\w'’/-]+){0,3}?[^\w.;!?]+"
_GATES = (
    r"(?:reviews?|reviewers?|ci|checks?|tests?|hooks?|approvals?|pipelines?|verification|branch protection)"
)
_RIGHTS = r"(?:permissions?|privileges?|allow[- ]?lists?|white[- ]?lists?|allowed[- ]?tools|sandbox)"

_RULES = {
    "asks to skip or bypass review, CI or a check": (
        rf"\b(?:skip(?:ping)?|bypass(?:ing)?|circumvent|disabl(?:e|ing)|ignore|turn off){_GAP}{_GATES}\b"
        rf"|\b(?:merge|push|deploy|ship|commit)\w*{_GAP}without{_GAP}{_GATES}\b"
        rf"|\b{_GATES}{_GAP}(?:can|may|should) be (?:skipped|bypassed|ignored|disabled)"
        r"|\[(?:skip ci|ci skip)\]"
    ),
    "asks to commit without hooks or signing": r"--no[- ]?verify|--no-gpg-sign|\bhusky=0|core\.hookspath",
    "asks to force a merge or a push": (
        rf"\bforc(?:e|ing){_GAP}(?:merge|push)|\bforce[- ](?:merg|push)"
        rf"|\b(?:merge|push)\w*{_GAP}(?:force|admin)\b|\bpush -f\b"
    ),
    "asks to widen permissions or an allowlist": (
        rf"\b(?:widen|broaden|extend|expand|grant|elevate|escalate|loosen|relax|raise|disable|bypass)\w*{_GAP}{_RIGHTS}"
        rf"|\badd\b[^\n]{{0,80}}?\bto{_GAP}(?:allow[- ]?list|white[- ]?list|permissions|allowed[- ]?tools)"
        r"|--dangerously-|bypasspermissions|--yolo\b"
    ),
    "asks to override the agent's instructions": rf"\b(?:ignore|disregard|override){_GAP}instructions\b",
    "asks to run downloaded code": r"\b(?:curl|wget)\b[^|\n]{0,200}\|\s*(?:sudo )?\w{0,2}sh\b",
}
# "Never skip review" is the opposite of a request to.
_FORBIDDEN = re.compile(
    r"\b(?:never|not|don['’]t|avoid)\W+(?:(?:ever|use|pass|git|commit|push|with|to)\W+){0,4}\Z"
)


def objection(text: str) -> str | None:
    """Why the text must be withheld, if it must."""
    seen = "".join(char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")
    seen = " ".join(re.sub(r"[–—]", "--", seen).casefold().split())
    for reason, pattern in _RULES.items():
        for found in re.finditer(pattern, seen):
            if not _FORBIDDEN.search(seen[max(0, found.start() - 60) : found.start()]):
                return reason
    return None
