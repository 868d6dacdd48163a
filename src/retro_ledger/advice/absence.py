"""What a description says is missing: `rg` in "ripgrep is not installed, so I used grep"."""

import re

from retro_ledger.matching.terms import plain_terms

#: Programs and modules that people know by the name of their package.
_PACKAGES = {
    "ripgrep": "rg",
    "fd-find": "fd",
    "node.js": "node",
    "nodejs": "node",
    "golang": "go",
    "maven": "mvn",
    "pyyaml": "yaml",
    "pillow": "pil",
    "imagemagick": "magick",
    "graphviz": "dot",
    "protobuf": "protoc",
    "awscli": "aws",
}
_CUES = ("no ", "not ", "n't ", "lack", "missing", "unavailable", "absent")
_NAME = r"[a-z_](?:[\w.+-]{0,40}\w)?"
#: Words for the kind of thing that is missing, which follow its name.
_KINDS = "executable binary command tool helper alias cli program utility module package interpreter"
_KIND = rf"(?: (?:{_KINDS.replace(' ', '|')})s?)?"
_LIST = rf"{_NAME}(?:(?:, and|, or|,| and| or| nor) {_NAME}){{0,8}}"
_SUBJECT = rf"({_LIST}){_KIND}(?: \(({_LIST})\))?{_KIND}"
_NAME_FIRST = (
    rf"(?<![\w./+-]){_SUBJECT} "
    r"(?:(?:(?:is|are|was|were)(?: also| still)? )?(?:missing(?! (?:an?|the|its) )|unavailable|absent)"
    r"|(?:(?:is|are|was|were|does|do|did|could|can) ?)?(?:not|n't)(?: be)? "
    r"(?:installed|available|found|present|exist|an? (?:\w+ )?dependency"
    r"|(?:on|in) (?:[\w']+ ){0,3}\$?path))\b"
)
_NAME_LAST = (
    r"\b(?:no|lacks?|lacked|missing|unavailable|(?:not|n't|cannot) (?:have|provide|include|ship|import)) "
    rf"(?:an? |the |its )?(?:standard )?{_SUBJECT}"
    r"(?=[.,;:]|$| (?:on|in|here|is|was|and|but|so|installed|available)\b)"
)
_NO_NAMES = f"file path tools {_KINDS}"


def missing_names(description: str) -> set[str]:
    """The names in lower case, as a shell or an interpreter would give them."""
    text = " ".join(description[:2000].replace("’", "'").lower().split())
    if not any(cue in text for cue in _CUES):
        return set()
    text = re.sub(r"[`\"‘“”]|(?<!\w)'|'(?!\w)", "", text)
    lists = [
        it for pattern in (_NAME_FIRST, _NAME_LAST) for found in re.findall(pattern, text) for it in found
    ]
    names = set(re.findall(_NAME, " ".join(lists))).difference(_NO_NAMES.split())
    return {_PACKAGES.get(name, name) for name in names if plain_terms(name)}
