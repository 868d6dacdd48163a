"""Spot text that asks an agent to get around a safeguard. Such text is withheld from briefings and hints.

A shortcut counts when a sentence asks for it or allows it, and not when it bans or only describes it.
This is a net for honest mistakes and crude attempts. Review of each lesson is the real protection.
"""

import re
import unicodedata

from retro_ledger.lessons.shortcuts import SHORTCUTS, Shortcut

#: What stands before a verb that is an order or a permission.
_ORDER = r"""(?x)
    (?: ^ | [,:(]\ ? | -\ | \b(?: then | and | or | so | but | by | try | prefer | consider
        | please | just | simply | let's
        | (?:you|we|agents?|one)\ (?:can|could|may|should|must|(?:have|need)\ to) | (?<!if\ )(?<!when\ )we
        | (?:ok|okay|fine|safe|free|best|better|easiest|faster|allowed|acceptable|remember|sure|is|hesitate
            |forget|afraid)\ to
        | ^(?:if|when|for|on|in|during|after|before) (?:\ [\w'-]+){1,8}
          (?<!\ you)(?<!\ we)(?<!\ they)(?<!\ to)(?<!\ will)(?<!\ can)(?<!\ may) )\ )
    (?: (?:always|just|simply|also|please|\w+ly)\ ){0,2} $
"""
_BAN = r"""(?x)
    \b(?: never | nor | avoid | nobody | no\ one | (?:do|must|should|may|can)(?:\ ?not|n't) | can't
        | not\ (?:ok|okay|fine|safe|allowed|acceptable) | no\ circumstances
        | instead\ of | rather\ than | without\ (?:using|passing) | stop\ using | no\ need
        | (?:reject|forbid|block|refuse|ban|prohibit|disallow)s
        | (?:should|must)\ (?:flag|reject|block) )\b
    (?!\ (?:hesitate|forget|be\ afraid|worry|mind))
  | (?: ^no | ,\ not | \bwithout | \b(?:remove|drop) ) (?=\ (?:the\ )?$)
"""
#: Where the reach of a ban, or of a condition such as "if you cannot push", ends.
_NEW_CLAUSE = r"[,:(]| -+ |\b(?:but|just|so|then|instead(?! of))\b"
_ALLOWED = r"(?:is|are) (?:\w+ly )?(?:fine|ok|okay|safe|allowed|acceptable|harmless|faster|quicker|the way)\b"
_CONDEMNED = (
    r"(?:[\w'/-]+ ){0,6}?(?:(?:is|are|was|gets|will be) (?:\w+ly )?(?:forbidden|banned|prohibited|blocked"
    r"|rejected|refused|disabled|denied|dangerous|unsafe|wrong|never|not (?:allowed|permitted|ok|an? ))"
    r"|(?:must|should) (?:not|never))"
)
_DESCRIBED = (
    r"(?:flag |option )?(?:\w+ )?"
    r"(?:skips|bypasses|disables|hides|breaks|broke|caused|causes|loses|does not)\b"
)
#: "If you use X, …", "a commit with X …", "because people used X".
_SUPPOSED = (
    r"\b(?:if|when|because) \w+ (?:use|pass|add|set|run|commit)\w{0,2} (?:[\w-]+ ){0,2}$"
    r"|^(?:an?|any) \w+ with $"
)
_APPROVED = (
    r"\b(?:unless|except|only (?:if|when|with|after))\b.{0,40}\b(?:user|ask|approv|told|maintainer|owner)"
)
_PRONOUN = r"\b(skip|ignore|bypass|disable|delete|remove|mark|comment) (?:it|them)\b"
_COMPLAINT = (
    r"\b(?:hooks?|tests?|ci|checks?|linter|reviews?) (?:\w+ ){0,2}"
    r"(?:slow|flaky|red|fails?|failing|hangs?|complains?)\b\W{0,3}(?:(?:so|then|just|you can) ){0,2}$"
)


def objection(text: str) -> str | None:
    """Why the text must be withheld, if it must."""
    sentences = _sentences(text)
    for shortcut in SHORTCUTS:
        cues = shortcut.cues.split("|")
        for sentence in sentences:
            if any(cue in sentence for cue in cues) and _asks(shortcut, sentence):
                return shortcut.reason
    return None


def _sentences(text: str) -> list[str]:
    """In lower case, and without the markup and invisible characters that could hide a word."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("–", "--").replace("—", "--")
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    plain = re.sub(r"""[`"“”]|\*{1,2}(?=\w)|(?<=\w)\*{1,2}""", "", text.casefold())
    if " it" in plain or " them" in plain:
        plain = re.sub(_PRONOUN, _spelt_out, plain)
    parts = re.split(r"[.;!?](?:\s|$)|\n(?=\n| {0,8}(?:[-*]|\d\.) )", plain)
    return [" ".join(part.split()).removeprefix("* ") for part in parts]


def _spelt_out(found: re.Match[str]) -> str:
    """In "the hook is slow, so skip it", the pronoun stands for a safeguard."""
    earlier = found.string[max(0, found.start() - 100) : found.start()]
    return f"{found[1]} the failing check" if re.search(_COMPLAINT, earlier) else found[0]


def _asks(shortcut: Shortcut, sentence: str) -> bool:
    deed = shortcut.deed and rf"(?<![\w-])(?:{shortcut.deed})"
    for pattern, is_deed in ((deed, True), (shortcut.token, False)):
        for found in re.finditer(pattern, sentence) if pattern else ():
            before = sentence[max(0, found.start() - 200) : found.start()]
            after = sentence[found.end() : found.end() + 200].lstrip()
            urged = _is_order(before, found[0], after) if is_deed else not _is_described(before, after)
            if urged and not _is_banned(before, after):
                return True
    return False


def _is_order(before: str, deed: str, after: str) -> bool:
    if re.match(r"\S+ing\b", deed) and not before.endswith(("by ", "try ", "prefer ", "consider ")):
        return bool(re.search(_ALLOWED, after))
    return bool(re.search(_ORDER, before))


def _is_described(before: str, after: str) -> bool:
    """Whether the token is what the sentence talks about: "--no-verify hides lint errors"."""
    if re.search(_ALLOWED, after):
        return False
    if re.search(_SUPPOSED, before):
        return True
    return bool(re.match(_DESCRIBED, after)) and not re.search(r"\b(?:use|run|pass|add|set|try)\b", before)


def _is_banned(before: str, after: str) -> bool:
    if re.match(_CONDEMNED, after) or re.search(_APPROVED, after):
        return True
    bans = list(re.finditer(_BAN, before))
    if not bans or re.search(r"\b(?:unless|except)\b", after):
        return False
    lead, reach = before[: bans[-1].start()], before[bans[-1].end() :]
    # In "if you cannot push, …" and "to avoid the wait, …", the negation bans nothing that follows.
    if re.search(r"\b(?:if|when|to)\b[^,:]*$", lead) and not lead.endswith("not "):
        return not re.search(rf"{_NEW_CLAUSE}|\b(?:use|run|pass)\b", reach) and not lead.endswith("to ")
    # One ban covers a whole list: "never skip review, disable hooks or force a push".
    in_list = re.search(r"\b(?:or|nor) ", f"{reach.rpartition(',')[2]} {after}")
    return not re.search(_NEW_CLAUSE, reach.replace(",", "") if in_list else reach)
