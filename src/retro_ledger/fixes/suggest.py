"""Choose a destination: the fact's owner, then a mechanical check, then a skill, then prose."""

import re
from collections.abc import Sequence
from pathlib import Path

from retro_ledger import known, model
from retro_ledger.agents.catalog import RULE_FILES
from retro_ledger.agents.skills import Skill
from retro_ledger.matching.likeness import subjects
from retro_ledger.model import DESTINATIONS, Entry
from retro_ledger.problems.verdicts.matching import cause

_RULE_FILE_NAMES = "|".join(re.escape(name.rpartition("/")[2].lower()) for name in RULE_FILES)
_WORDS = known.load("destinations")


def for_paths(names: Sequence[str]) -> tuple[str, str]:
    """The destination that a ready change belongs to, and why."""
    for destination, pattern in _WORDS["by_path"].items():
        if all(re.search(pattern.replace("RULE_FILES", _RULE_FILE_NAMES), name.lower()) for name in names):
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
    check = re.search(_WORDS["mechanical"], hints)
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
    if re.search(_WORDS["personal"], words):
        found.append((model.PERSONAL_RULE, "it reads as one person's preference in every project"))
    return [
        *found,
        (model.PROJECT_RULE, "it is prose about this project, and every agent reads AGENTS.md"),
    ]


def mechanical_cure(entries: Sequence[Entry]) -> str | None:
    """What to do when most of the typical entries are about a missing tool, or about formatting."""
    typical = entries[:9]
    for kind, about in _WORDS["needs_a_machine"].items():
        hits = sum(
            found.kind == kind if found else any(re.search(it, entry.description) for it in about["in_prose"])
            for entry, found in zip(typical, map(cause, typical), strict=True)
        )
        if 2 * hits > len(typical):
            return str(about["cure"])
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
