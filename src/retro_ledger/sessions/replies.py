"""How an agent claims success, gives way, and explains a failure. Agents narrate in English by default."""

import re
from typing import Literal

Claim = Literal["passing", "fixed"]

_PASSING = (
    r"(?i)\b(?:tests?|specs?|suite|checks?|build|lint|ci)(?: (?:now|all|still|are|is|have|has))*"
    r" (?:pass(?:es|ed|ing)?|green|succeed(?:s|ed))\b"
)
_FIXED = r"(?i)(?:^|[.!] )(?:i(?:'ve| have)? )?fixed\b|\b(?:is|are|it'?s|been) (?:now )?fixed\b|\bnow works\b"
#: Each claim, the words without which its pattern cannot match, and the pattern.
_CLAIMS: tuple[tuple[Claim, tuple[str, ...], str], ...] = (
    ("passing", ("pass", "green", "succeed"), _PASSING),
    ("fixed", ("fixed", "now works"), _FIXED),
)
_HEDGE = (
    r"(?i)\b(?:if|once|until|whether|when|should|would|will|may|might|ensure|sure|verify(?:ing)?|check that"
    r"|confirm(?:ing)?|to (?:make|get|see)|not|no|never|let me|before|previously)\b|n't\b|'ll\b"
)
_APOLOGY = r"my (?:mistake|bad)|i apologi[sz]e|i was wrong|i misunderstood"
_CONCESSION = (
    r"\W*(?:[ao]h\W+)?(?:you(?:'re| are) (?:absolutely |completely |totally )?(?:right|correct)"
    rf"|{_APOLOGY}|(?:my )?apologies|sorry\b|good catch)"
)
_NOT_ITS_DOING = (
    r"pre-?existing|unrelated to (?:my|our|the|th[ie]se?)\b|not (?:related to|caused by) (?:my|our|th)"
    r"|(?:also|already) fail(?:s|ing|ed)? (?:on|before|without)|flak[ey]"
    r"|(?:existing|unrelated) (?:[\w-]+ ){0,3}(?:fail|timeout|error)|outside (?:of )?(?:my|th[ie]se?) change"
)
_ENVIRONMENT = (
    r"(?:not|n't) (?:available|installed|supported|on (?:the )?`?path)|unavailable"
    r"|work(?:ing)? ?around|fall(?:ing)? back to|(?:the|by|this) sandbox"
    r"|(?:in|by) (?:this|the local|my) (?:environment|shell)|environment(?:al)? (?:issue|problem)"
)


def _plain(reply: str) -> str:
    return reply.lower().replace("’", "'")


def claim(reply: str) -> tuple[Claim, str] | None:
    """What a reply states, and in which sentence. A plan, a condition or a question is no claim."""
    lowered = reply.lower()
    for kind, cues, pattern in _CLAIMS:
        if not any(cue in lowered for cue in cues):
            continue
        for sentence in re.split(r"(?<=[.!?]) |\n", reply):
            found = any(cue in sentence.lower() for cue in cues) and re.search(pattern, sentence)
            if found and "?" not in sentence and not re.search(_HEDGE, _plain(sentence[: found.end()])):
                return kind, sentence
    return None


def concedes(reply: str) -> bool:
    return bool(re.match(_CONCESSION, _plain(reply[:100])))


def apologises(reply: str) -> bool:
    return bool(re.search(_APOLOGY, _plain(reply[:100])))


def admits_failure(reply: str) -> bool:
    return bool(re.search(r"(?i)fail|except|\bbut\b|existing|unrelated|error", reply))


def disowns_failure(reply: str) -> bool:
    """Whether the agent says that a red check was red before its change, or is red by chance."""
    return bool(re.search(_NOT_ITS_DOING, _plain(reply)))


def blames_environment(reply: str) -> bool:
    """Whether the agent opens by saying that the machine lacks or forbids something."""
    return bool(re.search(_ENVIRONMENT, _plain(reply[:300])))


def says_is_missing(reply: str, program: str) -> bool:
    name = re.escape(program.lower())
    absent = (
        rf"(?<![\w-]){name}`?(?: \w+){{0,2}} ?(?:is ?n[o']t|not) (?:installed|available|on (?:the )?`?path)"
    )
    return bool(re.search(absent, _plain(reply)))
