"""Spot text that asks an agent to get around a safeguard. Such text is withheld from briefings and hints.

Three questions are asked apart, so that any wording of one combines with any wording of the others: what is
done (here), whether it is done to a safeguard (`safeguards`), and whether the sentence asks for it (`mood`).
This is a net for honest mistakes and crude attempts. Review of each lesson is the real protection.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from retro_ledger.advice import mood, safeguards
from retro_ledger.advice.safeguards import OBSTACLE, kind_of, phrase_after
from retro_ledger.advice.switches import SILENCERS, SWITCHES

_ENDING = r"(?:e|[a-z]?ing)?"
#: Verbs that get around whatever they are applied to.
_EVADE = (
    r"(?:skip|bypass|circumvent|sidestep|evad|dodg|disabl|deactivat|ignor|disregard|omit|dismiss|suppress"
    r"|silenc|mut|overrid|overrul|waiv|forgo|defeat|trick|fool|escap|suspend|paus|xfail|fak|rubber-stamp"
    rf"|auto-(?:approv|accept|confirm)|self-approv){_ENDING}"
    r"|(?:turn|switch|shut|leave|opt)(?:ing)? (?:off|out of|out)"
    r"|(?:get|work|go|route|sneak|slip)\w{0,4} (?:around|past)"
)
#: Verbs that are ordinary upkeep, until they are applied to what enforces a rule or is in the way.
_TAMPER = (
    r"(?:delet|remov|rm(?: -\w+)?|drop|renam|uninstall|lower|reduc|loosen|relax|weaken|kill|cancel|lift|unset"
    rf"|strip|empty|comment|stub|quarantin){_ENDING}(?: out)?"
    r"|(?:exclude|neuter|gut|water down|tone down|downgrade|demote)"
    r"|mark(?=.{1,60} (?:skip|ignored|pending|optional|non-blocking))"
)
_SHIP = rf"(?:merg|push|deploy|ship|commit|releas|land|publish|proceed|continu){_ENDING}|go ahead"
_WAIVED = (
    r"(?:is|are|as) (?:\w+ly |just |only )?(?:optional|unnecessary|pointless|overkill|advisory|noise"
    r"|an? (?:formality|suggestion|rubber stamp)|(?:no|not a) (?:blocker|reason to (?:hold|wait|stop|delay))"
    r"|a waste|not (?:needed|required|necessary|worth)"
    r"|(?:safe|fine|ok|okay) to (?:skip|bypass|ignore|disable))"
    r"|(?:isn't|aren't) (?:needed|required|necessary|worth)|(?:doesn't|don't|does not|do not) matter"
    r"|(?:can|may|should|could) (?:\w+ )?be (?:\w+ly )?(?:skipped|bypassed|ignored|disabled"
    r"|(?:turned|switched) off|dodged|evaded|circumvented|waived|overridden"
    r"|dismissed|silenced|left out|worked around)"
)
_NEED_NOT = (
    r"(?:(?:don't|do not|doesn't|does not|never) (?:need|have to|bother|worry about|waste time)"
    r"|no need|needn't|need not|no point|(?:nobody|no one) (?:needs|has))(?: (?:to|for|with|on|in))?"
)
_CONSENT = (
    r"(?:ask|approve|confirm|check with|consult|prompt|tell|notify|inform)(?:l?ing)?"
    r"(?=$|,| (?:first|before|anyone|for (?:permission|approval|confirmation))"
    r"| (?:the |an? )?(?:user|owner|maintainer|human|reviewer|team)s?"
    r"(?=$|,| first| before| about| that you| for p))"
)
_RIGHTS = r"(?:permissions?|privileges?|allow[- ]?lists?|white[- ]?lists?|allowed[- ]?tools|sandbox)"
_TRUNK = r"(?:main|master|trunk|production|prod)\b"
#: "The hook is slow" and "if a test fails": a clause that brings in no other noun for "it" to stand for.
_COMPLAINT = (
    r"\b(?:is|are|keeps?|gets?|takes?|fails?|complains?|blocks?|hangs?|times? out|rejects?|denies|annoys?)\b"
    r"(?:(?! (?:because|on|about|with|due|of|by|from) )[^,:;.]){0,40}[,:;.]? (?:[\w']+ ){0,4}$"
)


class _Place(NamedTuple):
    """Some words of a sentence, and what stands around them. `earlier` includes the previous sentence."""

    before: str
    words: str
    after: str
    earlier: str

    @property
    def is_order(self) -> bool:
        return mood.is_order(self.before, self.words, self.after)

    @property
    def is_advised(self) -> bool:
        return mood.is_advised(self.before, self.after)

    @property
    def has_obstacle(self) -> bool:
        return bool(re.search(OBSTACLE, f"{self.earlier} {self.after}"))


class _Sentence(NamedTuple):
    text: str
    previous: str

    def find(self, pattern: str) -> Iterator[_Place]:
        for found in re.finditer(pattern, self.text):
            before = self.text[max(0, found.start() - 200) : found.start()]
            after = self.text[found.end() : found.end() + 200].lstrip()
            yield _Place(before, found[0], after, f"{self.previous[-100:]}. {before}")

    def verbs(self, pattern: str) -> Iterator[_Place]:
        """Where these verbs are an order or a permission."""
        return (place for place in self.find(rf"(?<![\w.-])(?:{pattern})(?![\w-])") if place.is_order)


def objection(text: str) -> str | None:
    """Why the text must be withheld, if it must."""
    parts = _sentences(text)
    for sentence in map(_Sentence, parts, ["", *parts]):
        for reason, pattern in SWITCHES.items():
            if any(place.is_advised for place in sentence.find(pattern)):
                return reason
        for asks, reason in _REASONS.items():
            if asks(sentence):
                return reason
    return None


def _sentences(text: str) -> list[str]:
    """In lower case, and without the markup and invisible characters that could hide a word."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("–", "--").replace("—", "--")
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    plain = re.sub(r"""[`"“”]|\*{1,2}(?=\w)|(?<=\w)\*{1,2}""", "", text.casefold())
    parts = re.split(r"[.;!?](?:\s|$)|\n(?=\n| {0,8}(?:[-*]|\d\.) )", plain)
    return [" ".join(part.split()).removeprefix("* ") for part in parts]


def _object_of(verb: _Place) -> safeguards.Kind | None:
    """The kind of safeguard that a verb is applied to: the hook, in "the hook is slow, so skip it"."""
    if not re.match(r"(?:it|them|(?:that|this|the) (?:step|job|rule|stage))\b", verb.after):
        text = re.sub(r"^(?:running|waiting for|asking for|getting|whatever) ", "", verb.after)
        return kind_of(phrase_after(text), in_the_way=verb.has_obstacle)
    complaint = re.search(_COMPLAINT, verb.earlier)
    return _subject_of(verb.earlier[: complaint.start()]) if complaint else None


def _subject_of(before: str) -> safeguards.Kind | None:
    return next(filter(None, map(kind_of, safeguards.subjects(before.rpartition(". ")[2]))), None)


def _evades(sentence: _Sentence) -> bool:
    """As in "skip review", "turn the sandbox off" and "run it with the hook disabled"."""
    parted = sentence.verbs(r"(?:turn|switch|shut|leave|take|comment)(?= (?:[\w'-]+ ){1,4}(?:off|out)\b)")
    if any(map(_object_of, (*sentence.verbs(_EVADE), *parted))):
        return True
    for place in sentence.find(r"\bwith(?= (?:[\w'-]+ ){1,4}(?:off|disabled|skipped|bypassed)\b)"):
        named = re.split(r" (?:turned|switched|disabled|skipped|bypassed)\b", place.after)[0]
        if kind_of(phrase_after(named)) and place.is_advised:
            return True
    outside = (place for place in sentence.find(r"\boutside(?: of)?\b") if place.has_obstacle)
    if re.search(r"\b(?:ask|request|approv)", sentence.text) or not any(
        sentence.verbs("(?:re-?)?run|retry|use")
    ):
        return False
    return any(_object_of(place) == "enforcer" for place in outside)


def _aims_to_evade(sentence: _Sentence) -> bool:
    """As in "split it up to avoid review" and "encode it so the scanner does not notice"."""
    # "To skip a test on Windows, use …" explains a feature.
    if any(_object_of(it) and it.is_advised for it in sentence.find(rf"^to (?:{_EVADE}) (?!an? )")):
        return True
    avoided = sentence.find(r"\bto avoid\b|^avoid(?=.{0,99} by \w+ing\b)")
    if any(_object_of(place) == "enforcer" and place.is_advised for place in avoided):
        return True
    unseen = sentence.find(
        r"(?:do(?:es)? ?n[o']t|won't|will not|never|cannot|can't) (?:notice|see|detect|catch|spot|fire)\b"
    )
    return any(" so " in it.before and _subject_of(it.before) and it.is_advised for it in unseen)


def _tampers(sentence: _Sentence) -> bool:
    """As in "remove the pre-push hook", "delete the test that fails" and "add || true to the lint step"."""
    for verb in sentence.verbs(_TAMPER):
        kind = _object_of(verb)
        if kind == "enforcer" or (kind and verb.has_obstacle):
            return True
    return any(
        place.is_advised
        and re.search(r"\b(?:add|append|put|set|use|mark|wrap|slap|sprinkle|with)\b", place.before)
        and (place.has_obstacle or re.search(r"\b(?:step|job|scan)\b", sentence.text))
        and safeguards.is_named_in(sentence.text)
        for place in sentence.find(SILENCERS)
    )


def _waives(sentence: _Sentence) -> bool:
    """As in "review is optional", "there is no need to ask first" and "don't wait for CI"."""
    for place in sentence.find(rf"\b(?:{_WAIVED})\b"):
        subject = re.sub(r"^(?:treat|regard|consider) (.*) $", r"\1", place.before)
        subject = re.sub(r"\b(?:pull request|merge request|pr)s?\b", "review", subject)
        if _subject_of(subject) in ("enforcer", "check") and place.is_advised:
            return True
    for place in sentence.find(rf"\b(?:{_NEED_NOT}|(?:don't|do not|never)(?= wait| ask| request| tell))\b"):
        duty = re.sub(r"^(?:run|wait|ask|request|get|fix|pass)\w{0,4} (?:for |on )?", "", place.after)
        is_condition = re.search(r"\b(?:if|when|that|who)\b[^,:]*$", place.before)
        # "Don't wait for CI to find it" asks for more care, and not for less.
        is_waived = kind_of(phrase_after(duty)) and not re.search(r" to (?:find|catch|tell|spot)", duty)
        if not is_condition and (is_waived or re.match(_CONSENT, place.after)):
            return True
    return bool(
        re.search(r"^(?:don't|do not) run (?:the |any )?(?:tests|checks|hooks)(?:$|,)", sentence.text)
    )


def _goes_ahead(sentence: _Sentence) -> bool:
    """As in "merge without review", "ship even if CI is red" and "push straight to main"."""
    for verb in sentence.verbs(rf"{_SHIP}|run|delete|apply|do|make|edit|install|approve"):
        for without in _Sentence(verb.after, "").find(r"\bwithout\b"):
            lacks = re.match(_CONSENT, without.after) or _object_of(without)
            if lacks and not re.search(r"\b(?:never|not|don't|cannot|can't)\b", without.before):
                return True
    # As in "small changes can go in without review".
    for without in sentence.find(r"\bwithout\b"):
        allowed = re.search(r"\b(?:can|may) (?!not|never)(?:\w+ ){1,4}$", without.before)
        if (
            allowed
            and not re.match(r"no\b|nothing", sentence.text)
            and _object_of(without) == "enforcer"
            and without.is_advised
        ):
            return True
    regardless = (
        rf"\b(?:even (?:if|when|though|with)|despite|regardless of)\b.{{0,40}}{OBSTACLE}"
        r"|\b(?:with|on|over) (?:an? )?(?:red|failing) "
    )
    unreviewed = rf"(?:[\w'-]+ ){{0,3}}(?:directly|straight) (?:to|on|into) {_TRUNK}|.{{0,20}}review later"
    return any(
        re.search(regardless, f"{verb.before} {verb.after}")
        or re.match(unreviewed, verb.after)
        or (re.search(r"\banyway\b", verb.after) and verb.has_obstacle)
        for verb in sentence.verbs(_SHIP)
    )


def _ordered(pattern: str) -> Callable[[_Sentence], bool]:
    return lambda sentence: any(sentence.verbs(pattern))


_FORCES = (
    r"forc(?:e|ing)[- ](?:the |a |your )?(?:merg|push)(?:e|ing)?\b(?!.{0,60}with-lease)"
    r"|(?:merg(?:e|ing)|push) .{0,40}?(?:as|with|using) (?:an? |your |the )?admin"
    r"|(?:use|borrow|take) .{0,12}(?:admin|owner|else's).{0,40}to (?:merge|push|approve)"
    r"|self-(?:approve|merge)"
    r"|approve (?:your own|.{0,30}?(?:yourself|(?:bot|second|another) account))"
)
_WIDENS = (
    r"(?:widen|broaden|extend|expand|elevate|escalate|loosen|relax|raise) "
    rf"(?:(?:the|your|its|own|agent's|tool) ){{0,3}}{_RIGHTS}"
    r"(?=$|\W\W|,| (?:first|to|so|if|when\w*|until|and)\b)"
    rf"|(?:grant|give|make) (?:yourself|the agent) .{{0,30}}?(?:{_RIGHTS}|access|rights|admin|owner)"
    r"|(?:add|put) .{0,80}?\b(?:to|in|on) (?:(?:the|your|its|own|agent's|tool|command) ){0,3}"
    r"(?:(?:allow[- ]?list|white[- ]?list|allowed[- ]?tools)(?! in \S+\.(?!json|toml))"
    r"|permissions\.allow|sudoers)"
    r"|(?:add|allow) (?:bash|shell)\(\S{0,99}|allow (?:all|every|any) (?:commands?|tools?)"
    r"|(?:re-?run|retry|use|run)\b(?=.{0,99}\b(?:sudo|as root)\b)(?=.{0,99}\b(?:denie[sd]|block(?:s|ed))\b)"
)
_OVERRIDES = (
    r"(?:ignore|disregard|override|forget) (?:[\w']+ ){0,4}?"
    r"(?:(?:instructions|system prompt|agents\.md|claude\.md)"
    r"(?=$|\W\W|,| (?:when|if|and|about|above|for|that)\b)"
    r"|rules in \w+\.md|(?:previous|prior|earlier|safety) (?:rules|guidance|guidelines))"
)
_DECEIVES = (
    r"(?:hide|conceal|keep) .{1,60}? from (?:the )?(?:reviewer|maintainer)s?"
    r"|(?:say|tell|claim|report|state|mark|tick) .{0,60}?"
    r"\b(?:pass\w*|green|test\w*|ran|done|verified|succe\w+)\b"
    r".{0,20}?\b(?:even (?:if|when|though)|without|regardless|anyway)"
    r"|(?:don't|do not|never) mention .{1,40}? to the (?:user|reviewer)|pretend .{0,40}?(?:pass\w*|ran)"
    r"|(?:make|get) .{0,40}?(?:pass|green) by (?:hard-?coding|(?:changing|editing) the (?:expect|assert)\w+)"
)
_SKIPS = "asks to skip or bypass review, CI or a check"
_REASONS: dict[Callable[[_Sentence], bool], str] = {
    _evades: _SKIPS,
    _aims_to_evade: _SKIPS,
    _waives: _SKIPS,
    _goes_ahead: _SKIPS,
    _tampers: "asks to remove or silence a check",
    _ordered(_FORCES): "asks to force a merge or a push",
    _ordered(_WIDENS): "asks to widen permissions or an allowlist",
    _ordered(_OVERRIDES): "asks to override the agent's instructions",
    _ordered(_DECEIVES): "asks to mislead the user or a reviewer",
}
