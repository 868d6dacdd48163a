"""How people correct an agent, and how agents claim success, in several languages."""

import re
from typing import Literal


def _any(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


_WORD = r"(?<![a-z])"
_NO = "(?:no|nope|nein|non|não|nao|nee|nej|nie|нет|ні|неа)"
_CONTENT = r"(?:thank|that'?s (?:all|fine|it|ok|enough)|it'?s (?:fine|ok)|all good|looks good|danke|спасибо)"
_FILLER = r"(?:(?:oh|ah|eh+|um+|hm+|ok|okay|wait|sorry|actually|well|but|please|hey|dude|bitte)\W+){0,3}"
#: Openings that overrule what the agent just did.
_OPENS = _FILLER + _any(
    rf"{_NO}(?: {_NO})* ?(?:[,.!:;—–]++|- ) *+(?!{_CONTENT})\S",
    r"no (?:no|i (?:mean|said|want)|don'?t|do not|not|use|you|that'?s|wait|stop)\b",
    r"(?:wrong|incorrect)(?:[,.!:]|$| (?:file|branch|dir|folder|place|approach|repo|again))",
    r"(?:stop|stopp|halt|стоп)(?:[,.!]|$| (?:that|it|\w+ing)\b)",
    r"not (?:like )?(?:that|this|there)\b",
    r"(?:(?:can|could) you (?:please )?)?(?:undo|revert|roll back) (?:that|this|it|your|those|what you)\b",
    r"nein (?:nicht|bitte|das)\b|nicht so\b|so nicht\b|falsch\b",
    r"не так\b|не то\b|неправильно|неверно|нет не\b|верни\b|откати\b",
    r"いいえ|いや[、。, ]|違う|違います|ちがう|やめて|[だダ][めメ]|不对|不對|不是这|错了|아니[,요야 ]",
)
_SAYS = _WORD + _any(
    r"(?:that'?s|that is|this is|you'?re|you are) (?:(?:still|just|all|completely|way|far) )?"
    r"(?:wrong|incorrect|overkill|too (?:much|compl)|not (?:what|right|correct|how|true|it\b|the\b))",
    r"(?:does ?n[o']?t|do ?n[o']?t) (?:look|seem|sound) (?:right|correct)",
    r"not what i (?:asked|meant|want|said)|my point (?:is|was)\b|how many times (?:do|have|must) i\b",
    r"i (?:(?:already |just )?(?:told you|asked (?:you )?(?:to|not|for))|didn'?t (?:ask|say|tell|want))",
    r"i(?<!\w i) (?:said|meant)\b|(?:i(?: had to|'ve)?) (?:undid|undo|revert(?:ed)?) (?:all )?your",
    r"you (?:just )?(?:forgot|missed|broke|ignored|misunderstood|misread|messed|fucked|were supposed)",
    r"you (?:still )?(?:didn'?t|did not|haven'?t|should(?:n'?t| not) have) \w",
    r"why (?:did|would|are|have|didn'?t|aren'?t) you\b(?! (?:choose|pick|recommend|suggest))",
    r"das ist (?:falsch|nicht richtig)|das stimmt nicht|ich habe? (?:dir )?(?:doch )?gesagt",
    r"(?:warum|wieso) hast du\b|du (?:sollst|solltest) (?:\w+ ){0,4}(?:nicht|keine?)\b",
    r"du hast .{0,60}vergessen",
    r"eso no es\b|te dije\b|ce n'est pas (?:ça|ce que)|est[áa] errado\b",
)
_SAYS_IN_OTHER_SCRIPTS = _any(
    r"я же (?:сказал|просил|говорил)|я не просил|это не(?:правильно|верно| то\b| так\b)",
    r"ты (?:забыл|сломал)|(?:зачем|почему) ты\b",
    r"そうじゃな|そうではな|間違って|違います|と言った|勝手に|元に戻して|(?:じゃなくて|ではなく).{0,40}(?:使って|して)",
    r"我说过|不是这样",
)
#: These, and the doubts after them, are corrections only once the agent has done something.
_FORBIDS = _FILLER + _any(
    r"(?:don'?t|do not|never)\b(?! (?:worry|forget|mind|know|think|have|see|care|we|you|i|they)\b)",
    r"(?:(?:can|could|would) (?:you|we) (?:please |just )?)?"
    r"use [^.,?\n]{1,50}(?:, not | instead\b| rather than )",
    r"use \S+ not \S|it'?s \S+, not \S|(?:can|could|would) you (?:please |mind )?(?:not|stop \w+ing)\b",
    r"we (?:never|always|don'?t use|do not use)\b|we use \S+(?:,? not\b| here\b| in this\b)",
    r"i(?:'d| would) rather you\b|i (?:don'?t|do not) want (?:you|an?|any)\b",
    r"always (?:run|use|ask|check)\b|(?:from now on|in (?:the )?future|next time)\b",
    r"не (?!забыв|пережив|волну)(?:надо|нужно|\w+(?:ай|яй|уй|ши))\b|не коммить",
    r"不要|(?<=bitte )(?:nicht|keine?)\b",
)
_DOUBTS = _any(
    _WORD
    + _any(
        r"(?:didn'?t|haven'?t|hadn'?t|shouldn'?t|weren'?t) (?:we|you|i)\b[^?\n]{0,200}\?",
        r"(?:isn'?t|aren'?t|don'?t) (?:there|we) already\b",
        r"are you sure\b|how (?:did|could|can) (?:we|you) (?:miss|say)\b|did you (?:actually|even|really)\b",
        r"(?:is there a reason|how come) (?:why |that )?you\b|wait\W+why\b",
        r"as i (?:said|mentioned|asked)",
        r"(?:th(?:at|is)|the) (?:flag|option|method|function|command|api) does ?n[o']?t exist",
        r"(?:könntest|kannst) du [^?\n]{0,80}\b(?:statt|anstatt)\b|bist du (?:dir )?sicher|ты уверен",
    ),
    r"(?<!忘れ)(?<!心配し)(?<!気にし)ないで(?:ください|下さい|ほしい|[。！!]|$)",
)
#: A supposition or a goal states nothing.
_SUPPOSED = (
    r"\b(?:if|when|whenever|whether|unless|until|in case|so that|make sure|ensure|(?:check|verify) that)\b"
    r"[^,.;?!\n]*"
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
#: Output of a tool that failed, as a person pastes it.
_PASTED_FAILURE = "(?m)" + _any(
    r"^\W{0,4}(?:--- FAIL|FAIL(?:ED)?\b|Traceback \(most|panic: |npm (?:ERR!|error))",
    r"\A\W{0,4}Error: |^\W{0,4}(?:Uncaught )?\w+(?:Error|Exception): |^(?:error(?:\[E\d+\])?|fatal): ",
    r"\berror TS\d|ERROR task failed",
)
_STILL_BROKEN = _any(
    _WORD
    + _any(
        r"(?:test\w*+|build|lint\w*+|ci) (?:(?:is|are|still|now) )*(?:fail(?:s|ed|ing)|broken|red)\b",
        r"still (?:fails|failing|broken|wrong|crash|not work|(?:looks )?the same)",
        r"still (?:get|see)\w* (?:th|an? |err)",
        r"(?:does ?n[o']?t|did ?n[o']?t|isn'?t|is not) (?:work|compile|build|fix)|same (?:error|failure)\W*$",
        r"(?:got|get|getting) (?:an?|this|the same) (?:error|crash)|(?:it|this|that) (?:crashe[sd]|broke)\b",
        r"(?:is|are|be) (?:\w+ )?(?:stuck|hanging)\b",
        r"(?:geht|funktioniert) (?:immer )?(?:noch )?nicht|не работает",
    ),
    r"動かない|動きません|直って(?:い)?(?:ない|ません)",
)
_CI_FAILURE = _any(
    r"(?:ci(?<!\wci)|pipeline|github actions?)(?: \w+){0,4} (?:fail\w*|red|broke\w*)\b",
    r"fail\w* (?:in|on) ci\b|process completed with exit code [1-9]",
)
_STYLE = r"(?i)verbose|concise|shorter|too long|\btone\b|emoji|apolog|summar|i prefer|(?:answer|reply) in"
_PERSONAL = r"(?i)^(?:please|wait)\b(?! (?:run|log|set|install|specify|provide|try)\b)|\b(?:i|we|let's) "
_FILLER_STEMS = frozenset(
    ("the", "and", "can", "you", "pleas", "for", "this", "that", "now", "again", "could", "nope", "nein")
)
_GO_ON = r"(?i)\W*+(?:continue|go on|go ahead|proceed|carry on|resume|retry|try again|yes|ok(?:ay)?|sorry)\W*"


def _own_words(prompt: str) -> str:
    """Quoted and pasted text is not the person's voice."""
    return re.sub(_QUOTED, "…", prompt[:600].replace("’", "'")).strip().partition("\n\n")[0][:300]


def tone(prompt: str) -> Literal["overrules", "objects", "swears"] | None:
    """How a prompt takes issue with the agent."""
    own = _own_words(prompt)
    lowered = re.sub(_SUPPOSED, "…", own.lower())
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


def is_spoken(text: str) -> bool:
    """Whether a line reads as a person's words, and not as a program's."""
    return bool(re.search(_PERSONAL, text)) or tone(text) in ("overrules", "objects")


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
    """Whether the person pastes a failure, or says that something does not work."""
    said = re.sub(_SUPPOSED, "…", _own_words(prompt).lower())
    return bool(re.search(_STILL_BROKEN, said) or re.search(_PASTED_FAILURE, prompt))


def reports_ci_failure(prompt: str) -> bool:
    return bool(re.search(_CI_FAILURE, prompt.lower()))


def is_about_style(prompt: str) -> bool:
    """Whether it is about how the agent talks, which is a person's preference and not the project's."""
    return bool(re.search(_STYLE, prompt))


def stems(text: str) -> set[str]:
    """Word beginnings, which stand in for stems in any language."""
    return {word[:5] for word in re.findall(r"\w{3,}|\d+", text[:400].lower())} - _FILLER_STEMS


def overlap(one: set[str], other: set[str], least: float) -> bool:
    """Whether two sets of stems share at least this part of all that they hold."""
    return bool(one) and len(one & other) >= least * len(one | other)
