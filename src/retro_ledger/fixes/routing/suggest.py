"""Choose a destination: the fact's owner, then a mechanical check, then a skill, then prose."""

import re
from collections.abc import Sequence
from pathlib import Path

from retro_ledger.fixes.routing.skills import Skill
from retro_ledger.model import DESTINATIONS, Entry

_BY_PATH = {
    r"\.agents/lessons/": "lesson",
    r"(^|/)checkpoints\.ya?ml$": "checkpoint",
    r"(^|/)skills/[^/]+/": "skill-update",
    r"(^|/)(agents|claude|gemini|copilot-instructions)\.md$": "project-rule",
    r"(^|/)(\.?justfile|makefile|\.pre-commit-config\.yaml|\.gitlab-ci\.yml)$"
    r"|(^|/)(\.github|\.gitlab|\.husky|\.?(git)?hooks|\.devcontainer|scripts)/": "harness-artefact",
}
_MECHANICAL = re.compile(
    r"(?i)\b(recipe|justfile|hook|pre-?commit|pre-?flight|ci|lint\w*|check|script|smoke|test)s?\b"
)
_PERSONAL = re.compile(
    r"(?i)\b(i prefer|user prefers|personal preference|my preference|(all|every|across) projects?)\b"
)


def for_paths(names: Sequence[str]) -> tuple[str, str]:
    """The destination that a ready change belongs to, and why."""
    for pattern, destination in _BY_PATH.items():
        if all(re.search(pattern, name.lower()) for name in names):
            return destination, f"the change is to {names[0]}"
    return "canonical-source", f"the change is to {names[0]}, which owns the fact"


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
            and for_paths([name])[0] == "canonical-source"
        ):
            found.append(("canonical-source", f"the entries name {name}, which owns the fact"))
            break
    if needs_check:
        found.append(
            ("harness-artefact", "it came back after a written rule, so it needs a mechanical check")
        )
    elif check := _MECHANICAL.search(hints):
        found.append(("harness-artefact", f"the entries ask for something a machine enforces ({check[0]})"))
    if (named := typical[0].suggested_encoding) in DESTINATIONS and named != "issue":
        found.append((str(named), "the entries suggest it"))
    about_skill = (
        any((entry.target or "").lower() == "skill" for entry in typical) or "skill" in words.lower()
    )
    if about_skill and matching(entries, skills):
        found.append(("skill-update", "an installed skill covers this ground"))
    elif about_skill:
        found.append(("new-skill", "the entries are about a skill, and no installed one matches"))
    if _PERSONAL.search(words):
        found.append(("personal-rule", "it reads as one person's preference in every project"))
    return [
        *found,
        ("project-rule", "it is prose about this project, and every agent reads AGENTS.md"),
    ]


def matching(entries: Sequence[Entry], skills: Sequence[Skill]) -> list[Skill]:
    """Skills that the entries name or, failing that, whose description shares most words with them."""
    text = " ".join(
        f"{it.description} {it.suggested_encoding or ''} {it.target or ''}" for it in entries[:5]
    ).lower()
    skills = [skill for skill in skills if skill.name != "retro"]
    if named := [it for it in skills if re.search(rf"(?<![\w-]){re.escape(it.name.lower())}(?![\w-])", text)]:
        return named
    words = _words(text)
    shared = [len(words & _words(f"{skill.name} {skill.description}")) for skill in skills]
    return [skill for skill, count in zip(skills, shared, strict=True) if count >= max(2, max(shared) - 1)]


def _words(text: str) -> set[str]:
    common = {"skill", "when", "with", "that", "this", "from", "have", "should", "into", "their", "about"}
    return {word[:6] for word in re.findall(r"\w{4,}", text.lower()) if word.removesuffix("s") not in common}
