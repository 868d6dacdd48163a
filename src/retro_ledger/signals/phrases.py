"""How a person takes issue with an agent, in several languages.

Each pattern is a form of speech that is addressed to the agent. None names a subject, because the same
words in a task ("make the job fail", "next time it runs") describe the product and correct nobody.
"""

import re
from functools import lru_cache
from typing import Literal

#: `overrules` is a correction wherever it stands. `declines` opens with a no, which may only answer a
#: question. `objects` states a rule or a doubt, and is a correction once the agent has done something.
Tone = Literal["overrules", "declines", "objects", "swears"]


def _any(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


_WORD_START = r"(?<![a-z])"
_NO = "(?:no|nope|nein|non|não|nao|nee|nej|nie|нет|ні|неа)"
_SATISFIED = (
    r"(?:thank|that'?s (?:all|fine|it|ok|enough)|it'?s (?:fine|ok)|all good|looks good|danke|спасибо)"
)
_FILLER = r"(?:(?:oh|ah|eh+|um+|hm+|ok|okay|wait|sorry|actually|well|but|please|hey|dude|bitte)\W+){0,3}"
_NO_WITH_PAUSE = rf"{_NO}(?: {_NO})* ?(?:[,.!:;—–]++|- ) *+"
_DECLINES = _FILLER + _any(
    rf"{_NO_WITH_PAUSE}(?!{_SATISFIED})\S",
    r"no (?:no|i (?:mean|said|want)|don'?t|do not|not|use|you|that'?s|wait|stop)\b",
    r"nein (?:nicht|bitte|das)\b|нет не\b|いいえ|いや[、。, ]|아니[,요야 ]",
)
_OPENS_AGAINST = _FILLER + _any(
    r"(?:wrong|incorrect)(?:[,.!:]|$| (?:file|branch|dir\w*|folder|place|approach|repo|again)(?:[,.!:]|$))",
    r"(?:stop|stopp|halt|стоп)(?:[,.!]|$| (?:that|it|doing)\b)",
    r"not (?:like )?(?:that|this|there)(?:[,.!:]|$| (?:one|way|file)\b)",
    r"(?:(?:can|could) you (?:please )?)?(?:undo|revert|roll back) (?:that|this|it|your|those|what you)\b",
    r"(?:nicht so|so nicht|falsch|не так|не то|неправильно|неверно)(?:[,.!:]|$)|(?:верни|откати)\b",
    r"(?:違う|違います|ちがう|[だダ][めメ](?:です|だ)?|不对|不對|错了)(?:[、。，！!,. よ]|$)|やめて|不是这",
)
_SAYS_WRONG = _WORD_START + _any(
    r"(?:that'?s|that is|this is|you'?re|you are) (?:(?:still|just|all|completely|way|far) )?"
    r"(?:wrong|incorrect|too (?:much|compl)|not (?:what|right|correct|how|true|it\b|the\b))",
    r"(?:does ?n[o']?t|do ?n[o']?t) (?:look|seem|sound) (?:right|correct)",
    r"not what i (?:asked|meant|want|said)|how many times (?:do|have|must) i\b",
    r"i (?:(?:already |just )?(?:told you|asked (?:you )?(?:to|not|for))|didn'?t (?:ask|say|tell|want))",
    r"i(?<!\w i) (?:said|meant)\b|i (?:had to )?(?:undid|undo|revert(?:ed)?) (?:all )?your",
    r"you (?:just )?(?:forgot|missed|broke|ignored|misunderstood|misread|messed|fucked|were supposed)",
    r"you (?:still )?(?:didn'?t|did not|haven'?t|should(?:n'?t| not) have|should have \w+ed)\b",
    r"why (?:did|would|are|have|didn'?t|aren'?t) you\b(?! (?:choose|pick|recommend|suggest))",
    r"das ist (?:falsch|nicht richtig)|das stimmt nicht|ich habe? (?:dir )?(?:doch )?gesagt",
    r"(?:warum|wieso) hast du\b|du (?:sollst|solltest) (?:\w+ ){0,4}(?:nicht|keine?)\b",
    r"du hast .{0,60}vergessen",
    r"eso no es\b|te dije\b|ce n'est pas (?:ça|ce que)|(?:isso|isto) est[áa] errado\b",
)
_SAYS_WRONG_IN_OTHER_SCRIPTS = _any(
    r"я же (?:сказал|просил|говорил)|я не просил|это не(?:правильно|верно| то\b| так\b)",
    r"ты (?:забыл|сломал)|(?:зачем|почему) ты\b",
    r"そうじゃな|そうではな|(?:それ|これ)は(?:間違って|違います)|と言った(?:の|はず|よ|で)|勝手に.{0,20}(?:しないで|するな)",
    r"元に戻して|我说过|不是这样",
)
#: How a rule goes on after "from now on" or "next time": with an order, and not with a story.
_ORDER = _any(
    r"please|always|never|don'?t|do not|just|only|you (?:should|must)",
    r"use|run|ask|check|remember|make sure",
)
_STATES_RULE = _FILLER + _any(
    r"(?:don'?t|do not|never)\b(?! (?:worry|forget|mind|know|think|have|see|care|we|you|i|they)\b)",
    r"(?:(?:can|could|would) (?:you|we) (?:please |just )?)?"
    r"use [^.,?\n]{1,50}(?:, not | instead\b| rather than )",
    r"use \S+ not \S|(?:can|could|would) you (?:please |mind )?(?:not|stop \w+ing)\b",
    r"we (?:never|always|only use|don'?t use|do not use)\b|we use \S+(?:,? not\b| here\b| in this\b)",
    r"i(?:'d| would) rather you\b|i (?:don'?t|do not) want you\b",
    r"you (?:need to|have to|must|should)(?: always)? (?:use|run)\b|you (?:must|should) (?:never|not)\b",
    rf"always (?:run|use|ask|check)\b|(?:from now on|in (?:the )?future|next time),? {_ORDER}\b",
    r"не (?!забыв|пережив|волну)(?:надо|нужно|\w+(?:ай|яй|уй|ши))\b|не коммить",
    # In Japanese the same two characters mean "unneeded", and kana follow.
    r"不要(?![ぁ-ヿ])|(?<=bitte )(?:nicht|keine?)\b",
)
_DOUBTS = _any(
    _WORD_START
    + _any(
        r"(?:didn'?t|haven'?t|hadn'?t|shouldn'?t|weren'?t) (?:we|you|i)\b[^?\n]{0,200}\?",
        r"(?:isn'?t|aren'?t|don'?t) (?:there|we) already\b|i thought (?:we|you|i)\b(?! (?:could|might|can))",
        r"are you sure\b|did you (?:actually|even|really)\b|i (?:don'?t|do not) like\b",
        r"why (?:not|is|are|was|were) [^?\n]{0,200}\b(?:instead|rather than)\b"
        r"|why not (?:just )?(?:use|keep)\b",
        r"(?:this|that|it) (?:won'?t|will not) work\b|(?:never|not) (?:happens?|repeats?) again",
        r"(?:is there a reason|how come) (?:why |that )?you\b|as i (?:said|mentioned|asked)",
        r"th(?:at|is) (?:flag|option|method|function|command|api) does ?n[o']?t exist",
        r"(?:könntest|kannst) du [^?\n]{0,80}\b(?:statt|anstatt)\b|bist du (?:dir )?sicher|ты уверен",
    ),
    r"(?<!忘れ)(?<!心配し)(?<!気にし)ないで(?:ください|下さい|ほしい|[。！!]|$)",
)
#: A condition or a goal states nothing, as far as the end of its clause.
_SUPPOSED = _any(
    r"\b"
    + _any(
        r"if|when(?! (?:i|trying|running)\b)|whenever|whether|unless|until|in case|so that",
        r"make|let(?!'| me)|ensure|(?:check|verify|test|assert) that",
        r"wenn|falls|damit|если|когда|чтобы|si|cuando|quand|quando|para que",
    )
    + r"\b[^,.;?!\n]*",
    # "A test that fails on CI" and "explain why it fails" describe.
    r"(?<=\w) (?:that|which) (?:\w+ )?fails?\b[^,.;?!\n]*|\b(?:document|describe) [^,.;?!\n]*",
    r"如果[^，。,.\n]*",
    # In Japanese the condition ends its clause, and governs the whole sentence.
    r"(?:^|(?<=[。\n]))[^。\n]*?(?:とき|時[はに]|場合|たら)[^。\n]*",
)
_QUOTED = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|「[^」\n]*」|(?m:^>[^\n]*)"
#: What an editor or a wrapper of the agent puts around a prompt.
_TAGGED = r"(?s)<([\w-]{3,40})>.*?</\1>"
_SWEARS = ("wtf", " ffs", "fuck", "goddamn")
_PLEASED = r"thank|great|awesome|nice|perfect|works|love|amazing|\byes\b|yay|lgtm|ship it|danke|super"
_SHOUTED = r"\b(?:NOT|NO|NEVER|STOP|DON|WRONG|WHY|TOLD|SAID|NEIN|NICHT|НЕТ|НЕ|THE|YOU|THAT|THIS)\b"
#: Output of a tool that failed, as a person pastes it.
_PASTED_FAILURE = "(?m)" + _any(
    r"^\W{0,4}(?:--- FAIL|FAIL(?:ED)?\b|Traceback \(most|panic: |npm (?:ERR!|error))",
    r"^\W{0,4}(?:Uncaught )?\w*(?:Error|Exception): |^(?:error(?:\[E\d+\])?|fatal|ERROR): |\berror TS\d",
)
_STILL_BROKEN = _any(
    _WORD_START
    + _any(
        r"(?:test\w*+|build|lint\w*+|ci) (?:(?:is|are|still|now) )*(?:fail(?:s|ed|ing)|broken|red)\b",
        r"still (?:fails|failing|broken|wrong|crash|not|does ?n[o']?t|(?:looks )?the same)",
        r"still (?:get|see)\w* (?:th|an? |err)|(?:is|are)(?: not|n'?t) \w+ing (?:\w+ ){0,3}any ?more",
        r"(?:does ?n[o']?t|did ?n[o']?t|isn'?t|is not) (?:work|compile|build|fix)",
        r"same (?:error|failure)\W*$",
        r"(?:got|get|getting) (?:an?|this|the same) (?:error|crash)",
        r"(?:it|this|that) (?:still |just )?(?:crashe[sd]|broke|failed)\b",
        r"(?:geht|funktioniert) (?:immer )?(?:noch )?nicht\b|не работает",
        r"no funciona|ne (?:marche|fonctionne) pas",
    ),
    r"(?:動かない|動きません|直って(?:い)?(?:ない|ません))(?!よう|なら)",
)
_CI = r"(?:\bci|pipeline|github actions?|(?:pr|ci) checks?)"
_CI_IS_RED = _any(
    rf"{_CI}(?: (?:job|run|build|check|test|step|workflow)s?)?"
    r"(?: (?:is|are|has|have|was|still|just|now|keeps))* (?:fail(?:s|ed|ing)|red|broke|broken)\b",
    rf"fail(?:s|ed|ing) (?:in|on) (?:the )?{_CI}\b",
    rf"\bfix (?:the |these |those )?(?:(?:failing|failed|broken|red) {_CI}|{_CI} (?:failure|error)s?)\b",
)
#: A link to a job of GitHub Actions or GitLab, or the last line of such a job's log.
_PASTED_CI = r"/actions/runs/\d+/job/\d|/-/jobs/\d|Process completed with exit code [1-9]"
_STYLE = r"(?i)verbose|concise|shorter|too long|\btone\b|emoji|apolog|summar|i prefer|(?:answer|reply) in"
_PERSONAL = r"(?i)^(?:please|wait)\b(?! (?:run|log|set|install|specify|provide|try)\b)|\b(?:i|we|let's) "
_GO_ON = r"(?i)\W*+(?:continue|go on|go ahead|proceed|carry on|resume|retry|try again|yes|ok(?:ay)?|sorry)\W*"


def typed(prompt: str) -> str:
    """The prompt without what a program wrapped around it."""
    untagged = re.sub(_TAGGED, "", prompt) if prompt.startswith("<") else prompt
    return untagged.replace("’", "'").strip()


@lru_cache(maxsize=256)
def _own_words(prompt: str) -> str:
    """The first paragraph. Quoted and pasted text is not the person's voice."""
    return re.sub(_QUOTED, "…", typed(prompt)[:600]).strip().partition("\n\n")[0][:300]


@lru_cache(maxsize=256)
def _stated(own_words: str) -> str:
    return re.sub(_SUPPOSED, "…", own_words.lower())


def tone(prompt: str) -> Tone | None:
    own = _own_words(prompt)
    stated = _stated(own)
    if re.match(_OPENS_AGAINST, stated) or re.search(_SAYS_WRONG, stated):
        return "overrules"
    if not own.isascii() and re.search(_SAYS_WRONG_IN_OTHER_SCRIPTS, stated):
        return "overrules"
    if ("!!!" in own or _shouts(own)) and not re.search(_PLEASED, stated):
        return "overrules"
    if re.match(_DECLINES, stated):
        return "declines"
    if re.match(_STATES_RULE, own.lower()) or re.search(_DOUBTS, stated):
        return "objects"
    return "swears" if any(word in stated for word in _SWEARS) else None


def _shouts(text: str) -> bool:
    """Capitals alone are not enough: a line of acronyms has no small words among them."""
    if "\n" in text or not re.search(_SHOUTED, text):
        return False
    words = re.findall(r"[^\W\d_]{2,}", text)
    return len(words) >= 2 and sum(map(str.isupper, words)) >= 0.8 * len(words)


def rule_in(prompt: str) -> str:
    """The sentence in which a correction says what to do from now on, if it has one."""
    paragraph = typed(prompt)[:600].partition("\n\n")[0]
    for sentence in re.split(r"(?<=[.!?]) +|\n", paragraph):
        rule = re.sub(f"(?i)^{_FILLER}(?:{_NO_WITH_PAUSE})?", "", sentence).rstrip(".! ")
        if re.match(_STATES_RULE, rule.lower()) or re.match(r"(?i)(?:please )?use \S", rule):
            return rule[0].upper() + rule[1:]
    return ""


def forbids(rule: str) -> bool:
    """Whether a rule says what not to do. One that goes on with ", not X" says what to do."""
    return bool(re.search(r"(?i)\b(?:don'?t|never|not|stop|не|nicht|keine?)\b|不要", rule.partition(",")[0]))


def is_spoken(text: str) -> bool:
    """Whether a line reads as a person's words, and not as a program's."""
    return bool(re.search(_PERSONAL, text)) or tone(text) not in (None, "swears")


def is_bare_no(prompt: str) -> bool:
    return len(prompt) < 12 and bool(re.fullmatch(rf"{_NO}\W*", prompt.lower()))


def only_resumes(prompt: str) -> bool:
    return len(prompt) < 20 and bool(re.fullmatch(_GO_ON, prompt))


def reports_failure(prompt: str) -> bool:
    """Whether the person pastes a failure, or says that something does not work."""
    return bool(re.search(_STILL_BROKEN, _stated(_own_words(prompt))) or re.search(_PASTED_FAILURE, prompt))


def reports_ci_failure(prompt: str) -> bool:
    """Whether the person says that CI is red, or pastes a job of it."""
    return bool(re.search(_PASTED_CI, prompt) or re.search(_CI_IS_RED, _stated(_own_words(prompt))))


def is_about_style(prompt: str) -> bool:
    """Whether it is about how the agent talks, which is a person's preference and not the project's."""
    return bool(re.search(_STYLE, prompt))
