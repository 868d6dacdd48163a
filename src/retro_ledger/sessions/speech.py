"""How people take issue with an agent, and how it speaks of its work. The words are in known/speech.toml."""

import re
from functools import lru_cache
from typing import Literal

from retro_ledger import known

#: `overrules` is a correction wherever it stands. `declines` opens with a no, which may only answer a
#: question. `objects` states a rule or a doubt, and is a correction once the agent has done something.
Tone = Literal["overrules", "declines", "objects", "swears"]
Claim = Literal["passing", "fixed"]

_NOT_WITHIN_A_WORD = r"(?!(?<=[a-z])[a-z])"
_QUOTED = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|「[^」\n]*」|(?m:^>[^\n]*)"
#: What an editor or a wrapper of the agent puts around a prompt.
_TAGGED = r"(?s)<([\w-]{3,40})>.*?</\1>"
#: Each claim, and the words without which its pattern cannot match.
_CLAIMS: dict[Claim, tuple[str, ...]] = {
    "passing": ("pass", "green", "succeed"),
    "fixed": ("fixed", "now works"),
}
#: For each list of phrases, a pattern for any one of them.
_ANY = {name: f"(?:{'|'.join(it)})" for name, it in known.load("speech").items() if isinstance(it, list)}
_FILLER = rf"(?:{_ANY['filler']}\W+){{0,3}}"
_NO_AND_PAUSE = rf"{_ANY['no']}(?: {_ANY['no']})* ?(?:[,.!:;—–]++|- ) *+"


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")


def says(name: str, text: str) -> re.Match[str] | None:
    """Where the text holds one of the phrases in the list of that name."""
    return re.search(_NOT_WITHIN_A_WORD + _ANY[name], _plain(text))


def _opens_with(pattern: str, text: str) -> bool:
    return bool(re.match(_FILLER + pattern, _plain(text)))


def typed(prompt: str) -> str:
    """The prompt without what a program wrapped around it."""
    untagged = re.sub(_TAGGED, "", prompt) if prompt.startswith("<") else prompt
    return untagged.replace("’", "'").strip()


@lru_cache(maxsize=256)
def _own_words(prompt: str) -> str:
    """The first paragraph. Quoted and pasted text is not the person's voice."""
    return re.sub(_QUOTED, "…", typed(prompt)[:600]).strip().partition("\n\n")[0][:300]


@lru_cache(maxsize=256)
def _stated(prompt: str) -> str:
    return re.sub(_ANY["supposed"], "…", _own_words(prompt).lower())


def tone(prompt: str) -> Tone | None:
    own, stated = _own_words(prompt), _stated(prompt)
    if _opens_with(_ANY["opens_against"], stated) or says("says_wrong", stated):
        return "overrules"
    if ("!!!" in own or _shouts(own)) and not says("pleased", stated):
        return "overrules"
    if _opens_with(rf"(?:{_NO_AND_PAUSE}(?!{_ANY['satisfied']})\S|{_ANY['declines']})", stated):
        return "declines"
    if _opens_with(_ANY["states_rule"], own) or says("doubts", stated):
        return "objects"
    return "swears" if says("swears", stated) else None


def objects(prompt: str) -> bool:
    """Whether the words take issue with the agent. Some people swear at everything."""
    return tone(prompt) not in (None, "swears")


def _shouts(text: str) -> bool:
    if "\n" in text or not re.search(_ANY["shouted"], text):
        return False
    words = re.findall(r"[^\W\d_]{2,}", text)
    return len(words) >= 2 and sum(map(str.isupper, words)) >= 0.8 * len(words)


def rule_in(prompt: str) -> str:
    """The sentence in which a correction says what to do from now on, if it has one."""
    paragraph = typed(prompt)[:600].partition("\n\n")[0]
    for sentence in re.split(r"(?<=[.!?]) +|\n", paragraph):
        rule = re.sub(f"(?i)^{_FILLER}(?:{_NO_AND_PAUSE})?", "", sentence).rstrip(".! ")
        if _opens_with(_ANY["states_rule"], rule) or re.match(r"(?i)(?:please )?use \S", rule):
            return rule[0].upper() + rule[1:]
    return ""


def forbids(rule: str) -> bool:
    """Whether a rule says what not to do. One that goes on with ", not X" says what to do."""
    return bool(says("forbids", rule.partition(",")[0]))


def is_only(name: str, prompt: str) -> bool:
    """Whether the prompt is one phrase of that list, and no more."""
    return len(prompt) < 20 and bool(re.fullmatch(rf"\W*+{_ANY[name]}\W*", prompt.lower()))


def reports_failure(prompt: str) -> bool:
    """Whether the person pastes a failure, or says that something does not work."""
    return bool(says("still_broken", _stated(prompt)) or re.search(_ANY["pasted_failure"], prompt))


def reports_ci_failure(prompt: str) -> bool:
    """Whether the person says that CI is red, or pastes a job of it."""
    return bool(says("ci_is_red", _stated(prompt)) or re.search(_ANY["pasted_ci"], prompt))


def claim(reply: str) -> tuple[Claim, str] | None:
    """What a reply states, and in which sentence. A plan, a condition or a question is no claim."""
    lowered = reply.lower()
    for kind, cues in _CLAIMS.items():
        if not any(cue in lowered for cue in cues):
            continue
        for sentence in re.split(r"(?<=[.!?]) |\n", reply):
            found = any(cue in sentence.lower() for cue in cues) and says(f"claims_{kind}", sentence)
            if found and "?" not in sentence and not says("hedges", sentence[: found.end()]):
                return kind, sentence
    return None


def concedes(reply: str) -> bool:
    opening = _plain(reply[:100])
    return bool(re.match(rf"\W*(?:[ao]h\W+)?(?:{_ANY['concedes']}|{_ANY['apologises']})", opening))


def says_is_missing(reply: str, program: str) -> bool:
    name = re.escape(program.lower())
    absent = r"(?:is ?n[o']t|not) (?:installed|available|on (?:the )?`?path)"
    return bool(re.search(rf"(?<![\w-]){name}`?(?: \w+){{0,2}} ?{absent}", _plain(reply)))
