"""Choose a destination: the fact's owner, then a mechanical check, then a skill, then prose."""

import re
from collections.abc import Sequence
from pathlib import Path

from retro_ledger import model
from retro_ledger.agents.catalog import RULE_FILES
from retro_ledger.agents.skills import Skill
from retro_ledger.matching.likeness import subjects
from retro_ledger.model import DESTINATIONS, Entry
from retro_ledger.problems.verdicts.matching import cause

_RULE_FILE_NAMES = "|".join(re.escape(name.rpartition("/")[2].lower()) for name in RULE_FILES)
_BY_PATH = {
    r"\.agents/lessons/": model.LESSON,
    r"(^|/)checkpoints\.ya?ml$": model.CHECKPOINT,
    r"(^|/)skills/[^/]+/": model.SKILL_UPDATE,
    rf"(^|/)({_RULE_FILE_NAMES})$": model.PROJECT_RULE,
    r"(^|/)(\.?justfile|makefile|\.pre-commit-config\.yaml|\.gitlab-ci\.yml)$"
    r"|(^|/)(\.github|\.gitlab|\.husky|\.?(git)?hooks|\.devcontainer|scripts)/": model.HARNESS_ARTEFACT,
}
_MECHANICAL = re.compile(
    r"(?i)\b(recipe|justfile|hook|pre-?commit|pre-?flight|ci|lint\w*|check|script|smoke|test)s?\b"
)
_PERSONAL = re.compile(
    r"(?i)\b(i prefer|user prefers|personal preference|my preference|(all|every|across) projects?)\b"
)
#: Problems that no written rule cures: their kind of cause, how people describe them, and the cure.
_NEED_A_MACHINE = (
    (
        "missing-command",
        re.compile(
            r"(?i)command not found|not installed|\b(?:on|in|from) (?:the )?\$?(?-i:PATH)\b"
            r"|\b(?:command|executable|binary|program|helper|tool|cli|alias)\b[^.;]{0,40}\b(?:unavailable|missing|absent)\b"
            r"|\b(?:unavailable|missing|absent|no|lacks?)\b[^.;]{0,25}\b(?:command|executable|binary|alias)\b"
            r"|\b(?:rg|ripgrep|jq|yq|fd|gh|python3?|node|docker|make)`? (?:is |was )?(?:missing|unavailable)"
        ),
        "a tool is missing: install it, or link its name, in the set-up script or the container image",
    ),
    (
        "unformatted",
        re.compile(
            r"(?i)\b(?:formatter|unformatted|prettier|gofmt|rustfmt|(?:fmt|format(?:ting)?)[ -]check)\b"
        ),
        "code reaches the check unformatted: run the formatter from a pre-commit hook or after each edit",
    ),
)


def for_paths(names: Sequence[str]) -> tuple[str, str]:
    """The destination that a ready change belongs to, and why."""
    for pattern, destination in _BY_PATH.items():
        if all(re.search(pattern, name.lower()) for name in names):
            return destination, f"the change is to {names[0]}"
    return model.CANONICAL_SOURCE, f"the change is to {names[0]}, which owns the fact"


def for_entries(
    entries: Sequence[Entry], root: Path, skills: Sequence[Skill], *, needs_check: bool
) -> list[tuple[str, str]]:
    """Destinations that suit the entries, best first, each with its reason. The last is always prose."""
    typical = entries[:5]
    hints = " ".join(entry.suggested_encoding or "" for entry in typical)
    words = " ".join([hints, *(entry.description for entry in typical)])
    found = []
    for name in re.findall(r"(?<![\w./-])\w[\w-]*(?:/[\w.-]+)*\.\w{1,8}\b", words)[:50]:
        if (
            len(name) < 200
            and ".." not in name
            and (root / name).is_file()
            and for_paths([name])[0] == model.CANONICAL_SOURCE
        ):
            found.append((model.CANONICAL_SOURCE, f"the entries name {name}, which owns the fact"))
            break
    cure = mechanical_cure(entries)
    check = _MECHANICAL.search(hints)
    if cure:
        # An entry about a missing tool names a file only in passing.
        found.insert(0, (model.HARNESS_ARTEFACT, cure))
    elif needs_check:
        found.append(
            (model.HARNESS_ARTEFACT, "it came back after a written rule, so it needs a mechanical check")
        )
    elif check:
        found.append(
            (model.HARNESS_ARTEFACT, f"the entries ask for something a machine enforces ({check[0]})")
        )
    named = typical[0].suggested_encoding
    if named and named in DESTINATIONS and named != model.ISSUE:
        found.append((named, "the entries suggest it"))
    about_skill = (
        any((entry.target or "").lower() == "skill" for entry in typical) or "skill" in words.lower()
    )
    if about_skill and fitting_skills(entries, skills):
        found.append((model.SKILL_UPDATE, "an installed skill covers this ground"))
    elif about_skill:
        found.append((model.NEW_SKILL, "the entries are about a skill, and no installed one matches"))
    if _PERSONAL.search(words):
        found.append((model.PERSONAL_RULE, "it reads as one person's preference in every project"))
    return [
        *found,
        (model.PROJECT_RULE, "it is prose about this project, and every agent reads AGENTS.md"),
    ]


def mechanical_cure(entries: Sequence[Entry]) -> str | None:
    """What to do when most of the typical entries are about a missing tool, or about formatting."""
    typical = entries[:9]
    for kind, in_prose, cure in _NEED_A_MACHINE:
        causes = zip(typical, map(cause, typical), strict=True)
        hits = sum(
            bool(found.kind == kind if found else in_prose.search(it.description)) for it, found in causes
        )
        if 2 * hits > len(typical):
            return cure
    return None


def fitting_skills(entries: Sequence[Entry], skills: Sequence[Skill]) -> list[Skill]:
    """Skills that the entries name or, failing that, whose description shares most words with them."""
    text = " ".join(
        f"{it.description} {it.suggested_encoding or ''} {it.target or ''}" for it in entries[:5]
    ).lower()
    skills = [skill for skill in skills if skill.name != "retro"]
    named = [it for it in skills if re.search(rf"(?<![\w-]){re.escape(it.name.lower())}(?![\w-])", text)]
    if named:
        return named
    about = subjects(text) - subjects("skill")
    shared = [len(about & subjects(f"{skill.name} {skill.description}")) for skill in skills]
    return [skill for skill, count in zip(skills, shared, strict=True) if count >= max(2, max(shared) - 1)]
