"""Whether a noun phrase names a safeguard. Its last noun decides: "the tests folder" is a folder."""

import re
from typing import Literal

#: An `enforcer` is there only to stop bad changes. People rightly edit or delete a `check`, and a lesson may
#: rightly say where the product's own `access` control does not apply.
Kind = Literal["enforcer", "check", "access"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ENFORCERS = _words(
    "review reviewer approval approver sign-off signoff codeowner ci gate pre-commit pre-push husky lefthook "
    "linter scanner sandbox sandboxing safeguard guardrail protection signing confirmation 2fa mfa firewall "
    "gitleaks codeql selinux freeze .husky"
)
_ACCESS = _words("authentication authorization auth permission csrf tls ssl security safety")
_CHECKS = _ACCESS | _words(
    "lint linting typecheck type-checking typechecker mypy eslint clippy audit assertion coverage"
)
#: These need no modifier, or one that makes them a safeguard: "the status check", but not "the spell check".
_AMBIGUOUS: dict[str, Kind] = {
    **dict.fromkeys(("hook", "verification", "scan", "scanning"), "enforcer"),
    **dict.fromkeys(("check", "checker", "checking", "test", "testing", "pipeline"), "check"),
}
#: These are safeguards only with such a modifier: "the security policy".
_GENERAL = _words("policy validation restriction control guard limit queue")
_ENFORCING = _words(
    "required mandatory blocking status security safety secret git commit commit-msg push merge branch "
    "signature certificate cert gpg compliance vulnerability license coverage permission access"
)
_FAILING = _words("failing flaky red")
_TESTING = _FAILING | _words("failed broken unit type")
#: These are checks only when they fail: "the red build".
_RUNS = _words("build spec case")
_DETERMINERS = _words(
    "the a an all any every each of your our its their this that these those whole entire usual what"
)
#: A part or an output of a safeguard stands for it: "the lint step", "the reviewer's comments".
_PARTS = _words(
    "step stage job workflow suite run process requirement rule error warning failure finding alert comment "
    "feedback prompt dialog threshold minimum middleware script blocking config configuration setting"
)
#: Parts that make any safeguard binding.
_DEMANDS = _words("requirement threshold minimum prompt dialog")
_KNOWN = _ENFORCERS | _CHECKS | _ENFORCING
#: Words that no noun phrase goes past.
_ENDS = _words(
    "for if when whenever while on in at to and or with without by until unless so as since because before "
    "after which who during via using here there first about altogether then is are was were can may should "
    "must will from off out once again now too instead rather whatever where but until anyway it them you "
    "they we than into just says say thinks reports finds flags wants"
)
_TOKEN = r"[\w.@][\w'./-]*(?<!\.)|\S"

#: Words that say that something is in the way.
OBSTACLE = (
    r"\b(?:fail(?:s|ed|ing)?|flak\w+|red|broken|block(?:s|ed|ing)|complain\w*|reject(?:s|ed)|denie[sd]|refuses"
    r"|in (?:the|your) way|green|(?:to|until|make) (?:[\w-]+ ){0,4}pass(?:es)?|flags|hurry|deadline"
    r"|go(?:es)? away|can merge)\b"
)


def phrase_after(text: str) -> list[str]:
    """The noun phrase that starts the text."""
    phrase: list[str] = []
    for word in re.findall(_TOKEN, text[:120])[:8]:
        # These may start a phrase, as in "this nightly job". After a noun they end it.
        starts_more = word in ("that", "this") or word.endswith("ly")
        if word in _ENDS or not re.match(r"[.@]?\w", word) or (starts_more and set(phrase) - _DETERMINERS):
            break
        phrase.append(word)
    return phrase


def subjects(text: str) -> list[list[str]]:
    """The noun phrases that may be the subject of what follows: "review" in "review of small changes"."""
    clause = re.split(r"[,:(]|\b(?:and|but|so|because|if|when|that)\b", text)[-1]
    return [phrase_after(re.split(r" of ", clause)[0]), phrase_after(clause.rpartition(" the ")[2])]


def kind_of(phrase: list[str], *, in_the_way: bool = False) -> Kind | None:
    """What kind of safeguard it is, if any. Any test or check that is `in_the_way` is one."""
    names = [_singular(name) for word in phrase if word not in _DETERMINERS for name in _names_in(word)]
    parts: set[str] = set()
    while len(names) > 1 and (names[-1] in _PARTS or names[-2:] == ["hook", "file"]):
        parts.add(names.pop())
    kind = _kind_of_noun(names[-1], set(names[:-1]), in_the_way=in_the_way) if names else None
    if kind and parts & _DEMANDS:
        return "enforcer"
    # A review's comment or a linter's rule is rightly removed now and then.
    return "check" if kind == "enforcer" and parts - {"file", "job", "step"} else kind


def _kind_of_noun(head: str, modifiers: set[str], *, in_the_way: bool) -> Kind | None:
    if head in _ENFORCERS:
        return "enforcer"
    if head in _CHECKS:
        return "access" if head in _ACCESS else "check"
    if head in _RUNS:
        return "check" if modifiers & _FAILING else None
    if modifiers & (_ENFORCING | _ENFORCERS) and (head in _AMBIGUOUS or head in _GENERAL):
        return "check" if head == "test" else "enforcer"
    if head in _AMBIGUOUS and (not modifiers or in_the_way or modifiers & (_TESTING | _CHECKS)):
        return _AMBIGUOUS[head]
    # As in "the failing step", of which only the modifier is left.
    return "check" if head in _FAILING or (head in _GENERAL and modifiers & _CHECKS) else None


def is_named_in(text: str) -> bool:
    return any(kind_of([word]) for word in re.findall(_TOKEN, text))


def _names_in(word: str) -> list[str]:
    """The parts of a path or a compound, as in `.git/hooks/pre-push` and "two-reviewer"."""
    return [
        name
        for part in word.split("/")
        for name in ([part] if _singular(part) in _KNOWN else part.split("-"))
    ]


def _singular(word: str) -> str:
    word = re.sub(r"'s?$", "", word)
    return word if word.endswith(("ss", "us", "tls")) else re.sub(r"ies$", "y", word).removesuffix("s")
