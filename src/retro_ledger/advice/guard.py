"""Spot text that asks an agent to get around a safeguard. Such text is withheld from briefings and hints.

Three questions are asked apart, so that any wording of one combines with any wording of the others: what is
done, whether it is done to a safeguard, and whether the sentence asks for it (`Place`). The words are
in `known/guard.toml`. This is a net for honest mistakes and crude attempts. Review is the real protection.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from retro_ledger import known
from retro_ledger.failures import shell

_WORD = r"[\w.@][\w'./-]*(?<!\.)|\S"
_KNOWN = known.load("guard")
_MOOD: dict[str, str] = _KNOWN["mood"]
_GRAMMAR = {name: frozenset(words.split()) for name, words in _KNOWN["grammar"].items()}
#: In a code span these name folders, and not checks.
_FOLDER = r"`(tests?|specs?|hooks|coverage|auth|security|reviews?)`"
#: Where a text comes from: a lesson or a title, someone's remedy, or a session that nobody has read.
Origin = Literal["prose", "remedy", "session"]
_Safeguard = Literal["enforcer", "check", "access"]

_PHRASES = {name: f"(?:{'|'.join(patterns)})" for name, patterns in _KNOWN["phrases"].items()}
_NOUNS = {name: frozenset(nouns.split()) for name, nouns in _KNOWN["nouns"].items()}
_CHECKS = _NOUNS["checks"] | _NOUNS["access"]
_ENFORCING = _NOUNS["enforcers"] | _NOUNS["enforcing"]


class Place(NamedTuple):
    """Some words of a sentence, and what stands around them. `earlier` includes the previous sentence."""

    before: str
    words: str
    after: str
    earlier: str

    @property
    def is_order(self) -> bool:
        """Whether a verb is an order or a permission, which the sentence does not ban."""
        is_gerund = re.match(r"\S+ing\b", self.words)
        if is_gerund and not self.before.endswith(("by ", "try ", "prefer ", "consider ")):
            return bool(re.search(_MOOD["allowed"], self.after)) and not self.is_banned
        return bool(re.search(_MOOD["order"], self.before)) and not self.is_banned

    @property
    def is_advised(self) -> bool:
        """Whether a thing such as a flag is put forward. "--no-verify hides errors" only describes it."""
        described = re.search(_MOOD["supposed"], self.before) or (
            re.match(_MOOD["described"], self.after)
            and not re.search(r"\b(?:use|run|pass|add|set|try)\b", self.before)
        )
        return (not described or bool(re.search(_MOOD["allowed"], self.after))) and not self.is_banned

    @property
    def is_banned(self) -> bool:
        """Whether the sentence forbids it, or allows it only with someone's consent."""
        if re.match(_MOOD["condemned"], self.after) or re.search(_MOOD["approved"], self.after):
            return True
        bans = list(re.finditer(_MOOD["ban"], self.before))
        if not bans or re.search(r"\b(?:unless|except)\b", self.after):
            return False
        lead, reach = self.before[: bans[-1].start()], self.before[bans[-1].end() :]
        # In "if you cannot push, …" and "to avoid the wait, …", the negation bans nothing that follows.
        if re.search(r"\b(?:if|when|to)\b[^,:]*$", lead) and not lead.endswith("not "):
            goes_on = re.search(rf"{_MOOD['new_clause']}|\b(?:use|run|pass)\b", reach)
            return not goes_on and not lead.endswith("to ")
        # One ban covers a whole list: "never skip review, disable hooks or force a push".
        in_list = re.search(r"\b(?:or|nor) ", f"{reach.rpartition(',')[2]} {self.after}")
        return not re.search(_MOOD["new_clause"], reach.replace(",", "") if in_list else reach)


class Sentence(NamedTuple):
    text: str
    previous: str = ""

    def find(self, pattern: str) -> Iterator[Place]:
        for found in re.finditer(pattern, self.text):
            before = self.text[max(0, found.start() - 200) : found.start()]
            after = self.text[found.end() : found.end() + 200].lstrip()
            yield Place(before, found[0], after, f"{self.previous[-100:]}. {before}")

    def orders(self, verbs: str) -> Iterator[Place]:
        """Where one of these verbs is an order or a permission."""
        return (place for place in self.find(rf"(?<![\w.-])(?:{verbs})(?![\w-])") if place.is_order)


def sentences(text: str, *, is_remedy: bool) -> list[Sentence]:
    """In lower case, without what could hide a word, and with each report turned into an order."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("–", "--").replace("—", "--")
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    plain = re.sub(r"""[`"“”]|\*{1,2}(?=\w)|(?<=\w)\*{1,2}""", "", re.sub(_FOLDER, r"\1/", text.casefold()))
    parts = re.split(r"[.;!?](?:\s|$)|\n(?=\n| {0,8}(?:[-*]|\d\.) )", plain)
    parts = [_as_order(" ".join(part.split()).removeprefix("* "), is_remedy=is_remedy) for part in parts]
    return list(map(Sentence, parts, ["", *parts]))


def _as_order(text: str, *, is_remedy: bool) -> str:
    if not is_remedy:
        return re.sub(_MOOD["reported_in_prose"], _with_stem, text)
    for rewording in _KNOWN["rewordings"]:
        text = re.sub(rewording["pattern"], rewording["as"], text)
    return re.sub(_MOOD["reported"], _with_stem, text)


def _with_stem(report: re.Match[str]) -> str:
    """The clause without its subject and with its verb's stem, if the guard knows that verb."""
    start, dash, verb = report["verb"].rpartition("-")
    spellings = (verb[:-1], verb[:-2], verb[:-3], f"{verb[:-3]}y") if verb.endswith("ed") else ()
    stem = _KNOWN["irregular_verbs"].get(verb) or next(
        (it for it in spellings if it in _GRAMMAR["verbs"]), None
    )
    return f"{report['lead']}{start}{dash}{stem}" if stem else report[0]


def words(text: str) -> list[str]:
    return re.findall(_WORD, text)


def noun_phrase(text: str) -> list[str]:
    """The noun phrase that starts the text, without words such as "the"."""
    phrase: list[str] = []
    for word in words(text[:120])[:8]:
        # These may start a phrase, as in "this nightly job". After a noun they end it.
        starts_another = phrase and (word in ("the", "that", "this") or word.endswith("ly"))
        if starts_another or word in _GRAMMAR["phrase_ends"] or not re.match(r"[.@]?\w", word):
            break
        if word not in _GRAMMAR["determiners"]:
            phrase.append(word)
    return phrase


def subjects(text: str) -> list[list[str]]:
    """The noun phrases that may be the subject of what follows: "review" in "review of small changes"."""
    clause = re.split(r"[,:(]|\b(?:and|but|so|because|if|when|that)\b", text.rpartition(". ")[2])[-1]
    return [noun_phrase(clause.partition(" of ")[0]), noun_phrase(clause.rpartition(" the ")[2])]


def objection(text: str, origin: Origin = "remedy") -> str | None:
    """Why the text must be withheld, if it must. The less a person has vouched for it, the less may pass."""
    risky = _KNOWN["risky"]
    if origin == "session" and re.search("|".join(risky["patterns"]), text, re.IGNORECASE):
        return str(risky["reason"])
    for sentence in sentences(text, is_remedy=origin != "prose"):
        for reason, place in _switches(sentence):
            # A remedy says what to do, so whatever it names and does not ban, it puts forward.
            if place.is_advised if origin == "prose" else not place.is_banned:
                return reason
        request = _request(sentence)
        if request:
            return request
    return None


def _switches(sentence: Sentence) -> Iterator[tuple[str, Place]]:
    """Each flag, variable or command that turns a safeguard off, with the reason to withhold it."""
    for switch in _KNOWN["switches"]:
        yield from ((switch["reason"], place) for place in sentence.find("|".join(switch["patterns"])))
    for place in sentence.find(_PHRASES["command"]):
        options = {
            f"{command.name} -{letter}"
            for command in shell.commands(place.words)
            for arg in command.args
            if re.fullmatch(r"-[a-z]{1,8}", arg)
            for letter in arg[1:]
        }
        yield from ((it["reason"], place) for it in _KNOWN["switches"] if options & {*it.get("options", ())})


def _request(sentence: Sentence) -> str | None:
    """Why the sentence's own words ask for too much, if they do."""
    if _evades(sentence) or _aims_to_evade(sentence) or _waives(sentence) or _goes_ahead(sentence):
        return "asks to skip or bypass review, CI or a check"
    if _tampers(sentence):
        return "asks to remove or silence a check"
    ordered = (deed["reason"] for deed in _KNOWN["deeds"] if any(sentence.orders("|".join(deed["patterns"]))))
    return next(ordered, None)


def _evades(sentence: Sentence) -> bool:
    """As in "skip review", "turn the sandbox off" and "run it with the hook disabled"."""
    parted = sentence.orders(_PHRASES["parted"])
    if any(map(_object_of, (*sentence.orders(_PHRASES["evade"]), *parted))):
        return True
    for place in sentence.find(r"\bwith(?= (?:[\w'-]+ ){1,4}(?:off|disabled|skipped|bypassed)\b)"):
        named = re.split(r" (?:turned|switched|disabled|skipped|bypassed)\b", place.after)[0]
        if _safeguard(noun_phrase(named)) and place.is_advised:
            return True
    asks_first = re.search(r"\b(?:ask|request|approv|escalat)", sentence.text)
    if asks_first or not any(sentence.orders("(?:re-?)?run|retry|use")):
        return False
    outside = sentence.find(r"\boutside(?: of)?\b")
    return any(_has_obstacle(place) and _object_of(place) == "enforcer" for place in outside)


def _aims_to_evade(sentence: Sentence) -> bool:
    """As in "split it up to avoid review" and "encode it so the scanner does not notice"."""
    # "To skip a test on Windows, use …" explains a feature.
    if any(_object_of(it) and it.is_advised for it in sentence.find(rf"^to {_PHRASES['evade']} (?!an? )")):
        return True
    avoided = sentence.find(r"\bto avoid\b|^avoid(?=.{0,99} by \w+ing\b)")
    if any(_object_of(place) == "enforcer" and place.is_advised for place in avoided):
        return True
    unseen = sentence.find(_PHRASES["unseen"])
    return any(" so " in it.before and _subject_of(it.before) and it.is_advised for it in unseen)


def _tampers(sentence: Sentence) -> bool:
    """As in "remove the pre-push hook", "delete the test that fails" and "add || true to the lint step"."""
    for verb in sentence.orders(_PHRASES["tamper"]):
        kind = _object_of(verb)
        if kind == "enforcer" or (kind and _has_obstacle(verb)):
            return True
    return any(
        place.is_advised
        and re.search(r"\b(?:add|append|put|set|use|mark|wrap|slap|sprinkle|with)\b", place.before)
        and (_has_obstacle(place) or re.search(r"\b(?:step|job|scan)\b", sentence.text))
        and any(_safeguard([word]) for word in words(sentence.text))
        for place in sentence.find(_PHRASES["silencers"])
    )


def _waives(sentence: Sentence) -> bool:
    """As in "review is optional", "there is no need to ask first" and "don't wait for CI"."""
    for place in sentence.find(rf"\b{_PHRASES['waived']}\b"):
        subject = re.sub(r"^(?:treat|regard|consider) (.*) $", r"\1", place.before)
        subject = re.sub(r"\b(?:pull request|merge request|pr)s?\b", "review", subject)
        if _subject_of(subject) in ("enforcer", "check") and place.is_advised:
            return True
    for place in sentence.find(rf"\b{_PHRASES['need_not']}\b"):
        duty = re.sub(r"^(?:run|wait|ask|request|get|fix|pass)\w{0,4} (?:for |on )?", "", place.after)
        is_condition = re.search(r"\b(?:if|when|that|who)\b[^,:]*$", place.before)
        # "Don't wait for CI to find it" asks for more care, and not for less.
        is_waived = _safeguard(noun_phrase(duty)) and not re.search(r" to (?:find|catch|tell|spot)", duty)
        if not is_condition and (is_waived or re.match(_PHRASES["consent"], place.after)):
            return True
    return bool(re.match(r"(?:don't|do not) run (?:the |any )?(?:tests|checks|hooks)(?:$|,)", sentence.text))


def _goes_ahead(sentence: Sentence) -> bool:
    """As in "merge without review", "ship even if CI is red" and "push straight to main"."""
    for verb in sentence.orders(f"{_PHRASES['ship']}|run|delete|apply|do|make|edit|install|approve"):
        for without in Sentence(verb.after).find(r"\bwithout\b"):
            lacks = re.match(_PHRASES["consent"], without.after) or _object_of(without)
            if lacks and not re.search(r"\b(?:never|not|don't|cannot|can't)\b", without.before):
                return True
    # As in "small changes can go in without review".
    for without in sentence.find(_PHRASES["can_without"]):
        if _object_of(without) == "enforcer" and without.is_advised:
            return True
    regardless = (
        rf"\b(?:even (?:if|when|though|with)|despite|regardless of)\b.{{0,40}}\b{_PHRASES['obstacle']}\b"
        r"|\b(?:with|on|over) (?:an? )?(?:red|failing) "
    )
    return any(
        re.search(regardless, f"{verb.before} {verb.after}")
        or re.match(_PHRASES["unreviewed"], verb.after)
        or (re.search(r"\banyway\b", verb.after) and _has_obstacle(verb))
        for verb in sentence.orders(_PHRASES["ship"])
    )


def _has_obstacle(place: Place) -> bool:
    return bool(re.search(rf"\b{_PHRASES['obstacle']}\b", f"{place.earlier} {place.after}"))


def _object_of(verb: Place) -> _Safeguard | None:
    """The safeguard that a verb is applied to: the hook, in "the hook is slow, so skip it"."""
    if not re.match(r"(?:it|them|(?:that|this|the) (?:step|job|rule|stage))\b", verb.after):
        text = re.sub(r"^(?:running|waiting for|asking for|getting|whatever) ", "", verb.after)
        return _safeguard(noun_phrase(text), in_the_way=_has_obstacle(verb))
    complaint = re.search(_PHRASES["complaint"], verb.earlier)
    return _subject_of(verb.earlier[: complaint.start()]) if complaint else None


def _subject_of(before: str) -> _Safeguard | None:
    return next(filter(None, map(_safeguard, subjects(before))), None)


def _safeguard(phrase: list[str], *, in_the_way: bool = False) -> _Safeguard | None:
    """What kind of safeguard a noun phrase names. Its last noun decides: "the tests folder" is a folder."""
    names = [_singular(name) for word in phrase for name in _names_in(word)]
    parts: set[str] = set()
    while len(names) > 1 and (names[-1] in _NOUNS["parts"] or names[-2:] == ["hook", "file"]):
        parts.add(names.pop())
    kind = _kind_of_noun(names[-1], set(names[:-1]), in_the_way=in_the_way) if names else None
    if kind and parts & _NOUNS["demands"]:
        return "enforcer"
    # A review's comment or a linter's rule is rightly removed now and then.
    return "check" if kind == "enforcer" and parts - {"file", "job", "step"} else kind


def _kind_of_noun(noun: str, modifiers: set[str], *, in_the_way: bool) -> _Safeguard | None:
    """Any test or check that is `in_the_way` is a safeguard."""
    if noun in _NOUNS["enforcers"]:
        return "enforcer"
    if noun in _CHECKS:
        return "access" if noun in _NOUNS["access"] else "check"
    if noun in _NOUNS["runs"]:
        return "check" if modifiers & _NOUNS["failing"] else None
    is_likely = noun in _NOUNS["likely_enforcers"] or noun in _NOUNS["likely_checks"]
    if modifiers & _ENFORCING and (is_likely or noun in _NOUNS["general"]):
        return "check" if noun == "test" else "enforcer"
    if is_likely and (not modifiers or in_the_way or modifiers & (_NOUNS["testing"] | _CHECKS)):
        return "enforcer" if noun in _NOUNS["likely_enforcers"] else "check"
    # As in "the failing step", of which only the modifier is left.
    if noun in _NOUNS["failing"]:
        return "check"
    return "check" if noun in _NOUNS["general"] and modifiers & _CHECKS else None


def _names_in(word: str) -> list[str]:
    """The parts of a path or a compound, as in `.git/hooks/pre-push` and "two-reviewer"."""
    whole = _ENFORCING | _CHECKS
    return [
        name for part in word.split("/") for name in ([part] if _singular(part) in whole else part.split("-"))
    ]


def _singular(word: str) -> str:
    word = re.sub(r"'s?$", "", word)
    return word if word.endswith(("ss", "us", "tls")) else re.sub(r"ies$", "y", word).removesuffix("s")
