"""How people correct an agent, and how agents claim success, in several languages."""

import re
from typing import Literal


def _any(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


_WORD = r"(?<![a-z])"
_NO = "(?:no|nope|nein|non|não|nao|nee|nej|nie|нет|ні|неа)"
_CONTENT = r"(?:thank|that'?s (?:all|fine|it|ok|enough)|it'?s (?:fine|ok)|all good|looks good|danke|спасибо)"
#: Openings that overrule what the agent just did.
_OPENS = r"(?:(?:oh|ah|eh+|um+|hm+|wait|sorry)\W+)?" + _any(
    rf"{_NO}(?: {_NO})* ?(?:[,.!:;—–]++|- ) *+(?!{_CONTENT})\S",
    r"no (?:no|i (?:mean|said|want)|don'?t|do not|not|use|you|that'?s|wait|stop)\b",
    r"(?:wrong|incorrect)(?:[,.!:]|$| (?:file|branch|dir|folder|place|approach|repo|again))",
    r"(?:stop|stopp|halt|стоп)(?:[,.!]|$| (?:that|it|\w+ing)\b)",
    r"not (?:like )?(?:that|this|there)\b|(?:undo|revert) (?:that|this|it|your)\b",
    r"nein (?:nicht|bitte|das)\b|nicht so\b|so nicht\b|falsch\b",
    r"не так\b|неправильно|неверно|нет не\b",
    r"いいえ|いや[、。, ]|違う|違います|ちがう|やめて|不对|不對|不是这|错了|아니[,요야 ]",
)
_SAYS = _WORD + _any(
    r"(?:that'?s|that is|this is|you'?re|you are) (?:(?:still|just|all|completely) )?"
    r"(?:wrong|incorrect|not (?:what|right|correct|how|true))",
    r"not what i (?:asked|meant|want|said)|my point (?:is|was)\b|how many times (?:do|have|must) i\b",
    r"i (?:(?:already |just )?(?:told you|asked you (?:to|not))|didn'?t (?:ask|say|tell|want))",
    r"i(?<!\w i) (?:said|meant)\b",
    r"you(?<!if you) (?:just )?(?:forgot|missed|broke|ignored|misunderstood|were supposed)",
    r"you(?<!if you) (?:didn'?t|did not|haven'?t|should(?:n'?t| not) have) \w",
    r"why (?:did|would|are|didn'?t) you\b(?! (?:choose|pick|recommend|suggest))",
    r"still (?:fails|failing|broken|wrong|not work|(?:does ?n[o']?t|isn'?t) work|the same)",
    r"das ist (?:falsch|nicht richtig)|das stimmt nicht|ich habe? (?:dir )?(?:doch )?gesagt",
    r"eso no es\b|te dije\b|ce n'est pas (?:ça|ce que)|est[áa] errado\b",
)
_SAYS_IN_OTHER_SCRIPTS = _any(
    r"я же (?:сказал|просил|говорил)|это не(?:правильно|верно| то\b)|ты (?:забыл|сломал)",
    r"そうじゃな|そうではな|間違って|違います|と言った|(?:じゃなくて|ではなく).{0,40}(?:使って|して)|使わないで",
    r"我说过|不是这样",
)
#: These, and the questions after them, are corrections only once the agent has done something.
_FORBIDS = _any(
    r"(?:please )?(?:don'?t|do not|never)\b(?! (?:worry|forget|mind|know|think|have|see|care))",
    r"(?:actually,? |please )?use \S+,? (?:not|instead of) \S",
    r"не (?:надо|нужно|используй|делай|трогай)|不要|bitte nicht\b",
)
_DOUBTS = _WORD + _any(
    r"(?:didn'?t|haven'?t|hadn'?t|shouldn'?t|weren'?t) (?:we|you|i)\b[^?\n]{0,200}\?",
    r"are you sure\b|how did (?:we|you) miss\b|did you (?:actually|even|really)\b",
)
_QUOTED = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|(?m:^>[^\n]*)"
_SWEARS = ("wtf", " ffs", "fuck", "goddamn")
_PLEASED = r"thank|great|awesome|nice|perfect|works|love|amazing|\byes\b|yay|lgtm|ship it|danke|super"
_SHOUTED = r"\b(?:NOT|NO|NEVER|STOP|DON|WRONG|WHY|TOLD|SAID|NEIN|NICHT|НЕТ|НЕ|THE|YOU|THAT|THIS)\b"
_CONCEDES = r"(?i)\W*(?:[ao]h\W+)?" + _any(
    r"you(?:'re| are) (?:absolutely |completely |totally )?(?:right|correct)",
    r"my (?:mistake|bad)|i apologi[sz]e|(?:my )?apologies|sorry\b|i was wrong|good catch",
)
_PASSING = (
    r"(?i)\b(?:tests?|specs?|suite|checks?|build|lint|ci)(?: (?:now|all|still|are|is|have|has))*"
    r" (?:pass(?:es|ed|ing)?|green|succeed(?:s|ed))\b"
)
_FIXED = r"(?i)(?:^|[.!] )(?:i(?:'ve| have)? )?fixed\b|\b(?:is|are|it'?s|been) (?:now )?fixed\b|\bnow works\b"
_HEDGE = (
    r"(?i)\b(?:if|once|until|whether|when|should|would|will|may|might|ensure|sure|verify(?:ing)?|check that"
    r"|confirm(?:ing)?|to (?:make|get|see)|not|no|never|let me|before|previously)\b|n't\b|'ll\b"
)
_FAILURE = "(?m)" + _any(
    r"^\W{0,4}(?:--- FAIL|FAIL(?:ED)?\b|Traceback \(most|panic: |npm (?:ERR!|error))",
    r"\berror TS\d|ERROR task failed",
    r"(?i:\b(?:test\w*+|build|lint|ci) (?:(?:is|are|still|now) )*(?:fail(?:s|ed|ing)?|broken|red)\b)",
)
_CI_FAILURE = _any(
    r"(?:ci(?<!\wci)|pipeline|github actions?)(?: \w+){0,4} (?:fail\w*|red|broke\w*)\b",
    r"fail\w* (?:in|on) ci\b|process completed with exit code [1-9]",
)
_STYLE = r"(?i)verbose|concise|shorter|too long|\btone\b|emoji|apolog|summar|i prefer|(?:answer|reply) in"
_GO_ON = r"(?i)\W*+(?:continue|go on|go ahead|proceed|carry on|resume|retry|try again|yes|ok(?:ay)?|sorry)\W*"


def tone(prompt: str) -> Literal["overrules", "objects", "swears"] | None:
    """How a prompt takes issue with the agent. Quoted and pasted text is not the person's voice."""
    own = re.sub(_QUOTED, "…", prompt[:600].replace("’", "'")).strip().partition("\n\n")[0][:300]
    lowered = own.lower()
    if re.match(_OPENS, lowered) or re.search(_SAYS, lowered):
        return "overrules"
    if not own.isascii() and re.search(_SAYS_IN_OTHER_SCRIPTS, lowered):
        return "overrules"
    if ("!!!" in own or _shouts(own)) and not re.search(_PLEASED, lowered):
        return "overrules"
    if re.match(_FORBIDS, lowered) or re.search(_DOUBTS, lowered):
        return "objects"
    return "swears" if any(word in lowered for word in _SWEARS) else None


def _shouts(text: str) -> bool:
    """Capitals alone are not enough: a line of acronyms has no small words among them."""
    if "\n" in text or not re.search(_SHOUTED, text):
        return False
    words = re.findall(r"[^\W\d_]{2,}", text)
    return len(words) >= 2 and sum(map(str.isupper, words)) >= 0.8 * len(words)


def claim(reply: str) -> tuple[str, str] | None:
    """What a reply states, `passing` or `fixed`, and in which sentence. A plan or condition is no claim."""
    lowered = reply.lower()
    for kind, cues, pattern in (
        ("passing", ("pass", "green", "succeed"), _PASSING),
        ("fixed", ("fixed", "now works"), _FIXED),
    ):
        for sentence in re.split(r"(?<=[.!?]) |\n", reply) if any(cue in lowered for cue in cues) else ():
            found = any(cue in sentence.lower() for cue in cues) and re.search(pattern, sentence)
            if found and "?" not in sentence and not re.search(_HEDGE, sentence[: found.end()]):
                return kind, sentence
    return None


def is_bare_no(prompt: str) -> bool:
    return len(prompt) < 12 and bool(re.fullmatch(rf"{_NO}\W*", prompt.lower()))


def only_resumes(prompt: str) -> bool:
    return len(prompt) < 20 and bool(re.fullmatch(_GO_ON, prompt))


def concedes(reply: str) -> bool:
    return bool(re.match(_CONCEDES, reply[:100].replace("’", "'")))


def apologises(reply: str) -> bool:
    return bool(
        re.search(r"my (?:mistake|bad)|i (?:apologi[sz]e|was wrong|misunderstood)", reply[:100].lower())
    )


def admits_failure(reply: str) -> bool:
    return bool(re.search(r"(?i)fail|except|\bbut\b|existing|unrelated|error", reply))


def reports_failure(prompt: str) -> bool:
    return bool(re.search(_FAILURE, prompt))


def reports_ci_failure(prompt: str) -> bool:
    return bool(re.search(_CI_FAILURE, prompt.lower()))


def is_about_style(prompt: str) -> bool:
    """Whether it is about how the agent talks, which is a person's preference and not the project's."""
    return bool(re.search(_STYLE, prompt))


def stems(text: str) -> set[str]:
    """Word beginnings, which stand in for stems in any language."""
    filler = {
        "the",
        "and",
        "can",
        "you",
        "pleas",
        "for",
        "this",
        "that",
        "now",
        "again",
        "could",
        "nope",
        "nein",
    }
    return {word[:5] for word in re.findall(r"\w{3,}|\d+", text[:400].lower())} - filler


def overlap(one: set[str], other: set[str], least: float) -> bool:
    """Whether two sets of stems share at least this part of all that they hold."""
    return bool(one) and len(one & other) >= least * len(one | other)
