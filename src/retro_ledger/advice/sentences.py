"""The guard's grammar: whether a sentence asks for something, bans it or only describes it."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from retro_ledger import known

_WORD = r"[\w.@][\w'./-]*(?<!\.)|\S"
_KNOWN = known.load("guard")
_MOOD: dict[str, str] = _KNOWN["mood"]
_GRAMMAR = {name: frozenset(words.split()) for name, words in _KNOWN["grammar"].items()}
#: In a code span these name folders, and not checks.
_FOLDER = r"`(tests?|specs?|hooks|coverage|auth|security|reviews?)`"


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
