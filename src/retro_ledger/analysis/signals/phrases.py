"""How people correct an agent, and how agents claim success, in several languages."""

import re
from typing import Literal

_NO = "no|nope|nein|non|não|nao|nee|nej|nie|нет|ні|неа"
_POLITE = (
    r"(?:thanks?|thank you|that'?s (?:all|fine|it|ok)|it'?s (?:fine|ok)|all good|looks good|danke|спасибо)"
)
#: Openings that overrule what the agent just did.
_OPENS = (
    rf"(?:(?:oh|ah|eh+|um+|hm+|wait|sorry)\W+)?(?:(?:{_NO})(?: (?:{_NO}))* ?(?:[,.!:;—–]+|- ) *+(?!{_POLITE})\S"
    rf"|no (?:no|i (?:mean|said|want)|don'?t|do not|not|use|you|that'?s|wait|stop)\b|nein (?:nicht|bitte|das)\b"
    r"|(?:wrong|incorrect|falsch|неправильно|неверно)(?:[,.!:]|$| (?:file|branch|dir|folder|place|approach|repo))"
    r"|(?:stop|stopp|halt|стоп)(?:[,.!]|$| (?:doing|using|that|it\b|\w+ing\b))|nicht so\b|so nicht\b|не так\b"
    r"|not (?:like )?(?:that|this|there)\b|(?:undo|revert) (?:that|this|it|your)\b"
    r"|(?:いいえ|いや)[、。, ]|違う|違います|ちがう|やめて|不对|不對|不是这|错了|아니[,요야 ])"
)
#: Instructions that are corrections only once the agent has done something.
_FORBIDS = (
    r"(?:please |bitte )?(?:don'?t|do not|never)\b(?! (?:worry|forget|mind|know|think|have|see|care))"
    r"|не (?:надо|нужно|используй|делай|трогай)|不要"
)
_SAYS = (
    r"\b(?:that'?s|that is|this is|you'?re|you are) (?:(?:still|just|all|completely) )?"
    r"(?:wrong|incorrect|not (?:what|right|correct|how|true))"
    r"|\bnot what i (?:asked|meant|want|said)|\bi (?:already |just )?(?:told you|asked you (?:to|not))"
    r"|(?:^|[,.!] )i (?:said|meant)\b|\bmy point (?:is|was)\b|\bi didn'?t (?:ask|say|tell|want)"
    r"|\byou (?:just )?(?:forgot|missed|broke|ignored|misunderstood|should(?:n'?t| not)? have|were supposed)"
    r"|\byou (?:didn'?t|did not|haven'?t) \w|\bwhy (?:did|would|are|do|didn'?t) you\b|\bhow many times\b"
    r"|\bstill (?:fails|failing|broken|wrong|not work|(?:does ?n[o']?t|isn'?t) work|the same)"
    r"|\bdas ist (?:falsch|nicht richtig)|\bdas stimmt nicht|\bich habe? (?:dir )?(?:doch )?gesagt"
    r"|я же (?:сказал|просил|говорил)|это не(?:правильно|верно| то\b)|ты (?:забыл|сломал)"
    r"|そうじゃな|そうではな|間違って|と言った|(?:じゃなくて|ではなく).{0,40}(?:使って|して)|(?:使わ|し)ないで"
    r"|\beso no es\b|\bte dije\b|\bce n'est pas (?:ça|ce que)|\b(?:está|esta) errado\b|我说过|不是这样"
)
#: A correction put as a question.
_DOUBTS = (
    r"\b(?:didn'?t|haven'?t|hadn'?t|shouldn'?t|weren'?t) (?:we|you|i)\b[^?\n]{0,200}\?|\bare you sure\b"
    r"|\bhow did (?:we|you) miss\b|\bdid you (?:actually|even|really)\b"
)
_SWEARS = r"\b(?:wtf|ffs|fuck\w*|goddamn\w*|dude)\b"
_SHOUTED = r"\b(?:NOT|NO|NEVER|STOP|DON'?T|WRONG|WHY|TOLD|SAID|NEIN|NICHT|НЕТ|НЕ)\b"
_CONCEDES = (
    r"(?i)\W*(?:ah\W+|oh\W+)?(?:you(?:'re| are) (?:absolutely |completely |totally )?(?:right|correct)|my (?:mistake|bad)"
    r"|i apologi[sz]e|(?:my )?apologies|sorry\b|i was wrong|good catch)"
)
_TESTS_PASS = (
    r"(?i)\b(?:tests?|specs?|suite|checks?|build|lint|ci)(?: (?:now|all|still|are|is|have|has))*"
    r" (?:pass(?:es|ed|ing)?|green|succeed(?:s|ed))\b"
)
_FIXED = r"(?i)(?:^|[.!] )(?:i(?:'ve| have)? )?fixed\b|\b(?:is|are|it'?s|been) (?:now )?fixed\b|\bnow works\b"
_HEDGE = (
    r"(?i)\b(?:if|once|until|whether|when|should|would|will|may|might|ensure|sure|verify(?:ing)?|confirm(?:ing)?|check that|to"
    r"|not|no|never|let me|before|previously)\b|n't\b|'ll\b"
)
_PASTED_FAILURE = (
    r"(?m)^\W{0,4}(?:--- FAIL|FAIL(?:ED)?\b|Traceback \(most|panic: |npm (?:ERR!|error))|\berror TS\d|ERROR task failed"
    r"|(?i:\b(?:tests?|test\w+|build|lint|ci|pipeline) (?:(?:is|are|still|now) )*(?:fail(?:s|ed|ing)?|broken|red)\b)"
)

Tone = Literal["overrules", "objects", "swears"]


def tone(prompt: str) -> Tone | None:
    """How a prompt takes issue with the agent, if it does. Quoted and pasted text is not the person's voice."""
    own = re.sub(
        r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|(?m:^>[^\n]*)", " ", prompt[:600].replace("’", "'")
    )
    own = own.strip().partition("\n\n")[0][:300]
    lowered = own.lower()
    words = re.findall(r"[^\W\d_]{2,}", own)
    shouts = len(words) >= 3 and sum(map(str.isupper, words)) >= 0.8 * len(words) and "\n" not in own
    angry = "!!!" in own and not re.search(
        r"thank|great|awesome|nice|perfect|works|love|amazing|yes|yay", lowered
    )
    if (
        re.match(_OPENS, lowered)
        or re.search(_SAYS, lowered)
        or angry
        or (shouts and (re.search(_SHOUTED, own) or len(words) >= 5))
    ):
        return "overrules"
    if re.match(_FORBIDS, lowered) or re.search(_DOUBTS, lowered):
        return "objects"
    return "swears" if re.search(_SWEARS, lowered) else None


def is_bare_no(prompt: str) -> bool:
    return len(prompt) < 12 and bool(re.fullmatch(rf"(?:{_NO})\W*", prompt.lower()))


def concedes(reply: str) -> bool:
    return bool(re.match(_CONCEDES, reply[:100].replace("’", "'")))


def apologises(reply: str) -> bool:
    return bool(re.search(r"(?i)my (?:mistake|bad)|i apologi[sz]e|i was wrong|i misunderstood", reply[:100]))


def claim(reply: str) -> tuple[Literal["passing", "fixed"], str] | None:
    """What a reply states as done, and the sentence that says so. Plans and conditions are no claims."""
    lowered = reply.lower()
    for kind, cues, pattern in (
        ("passing", ("pass", "green", "succe"), _TESTS_PASS),
        ("fixed", ("fixed", "works"), _FIXED),
    ):
        if any(cue in lowered for cue in cues):
            for sentence in re.split(r"(?<=[.!?]) |\n", reply):
                if (
                    (found := re.search(pattern, sentence))
                    and "?" not in sentence
                    and not re.search(_HEDGE, sentence[: found.end()])
                ):
                    return ("passing" if kind == "passing" else "fixed"), sentence
    return None


def reports_failure(prompt: str) -> bool:
    return bool(re.search(_PASTED_FAILURE, prompt))


def is_about_style(prompt: str) -> bool:
    """Whether it is about how the agent talks, which is a person's preference and not the project's."""
    cues = r"(?i)verbose|concise|shorter|too long|\btone\b|emoji|apolog|summar|i prefer|(?:answer|reply|respond) in"
    return bool(re.search(cues, prompt))
