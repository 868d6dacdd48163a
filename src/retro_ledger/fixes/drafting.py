"""From what the caller asked for to a destination, and to a patch or a plan of one.

The best destination is the fact's owner, then a mechanical check, then a skill, then prose.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from retro_ledger import known, model
from retro_ledger.advice.lessons import objection_to
from retro_ledger.agents import skills
from retro_ledger.agents.catalog import AGENTS, BY_ALIAS, RULE_FILES
from retro_ledger.errors import AmbiguousError, FormatError, InputError
from retro_ledger.failures.causes import cause_of
from retro_ledger.fixes import places, rules, writers
from retro_ledger.fixes.places import Place, project
from retro_ledger.fixes.staging import Plan
from retro_ledger.matching.likeness import subjects
from retro_ledger.model import CHECKPOINT, DESTINATIONS, LESSON, PROJECT_RULE, Entry
from retro_ledger.problems import advice
from retro_ledger.problems.verdicts.relapse import cause
from retro_ledger.redact import redact, scrub
from retro_ledger.store import lessons
from retro_ledger.system import files, git, patches, yamlio
from retro_ledger.system.repository import Repository
from retro_ledger.text import one_line
from retro_ledger.workspace import Workspace

_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": yamlio.load,
    ".yml": yamlio.load,
}


class SeveralSkillsError(AmbiguousError):
    """The candidates are skills, and any of them can be given as `skill`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class EncodeOptions:
    """The arguments of `Ledger.encode`, with absolute paths."""

    to: str | None = None
    skill: str | None = None
    scopes: tuple[str, ...] = ()
    run: tuple[str, ...] = ()
    expect: tuple[str, ...] = ()
    text: str | None = None
    file: Path | None = None
    changed: tuple[Path, ...] = ()
    patch: Path | None = None


def ready_patch(workspace: Workspace, options: EncodeOptions, warnings: list[str]) -> str:
    """The patch of `--changed` or `--patch`."""
    here = project(workspace)
    nested = [here.name(path) for path in options.changed if here.in_submodule(path)]
    if options.patch is not None:
        patch = patches.from_text(here.folder, files.read_exact(options.patch).removeprefix(files.BOM))
    elif not Repository(here.folder).head:
        raise InputError(
            "--changed compares with the last commit, and there is none here; use --text or --patch"
        )
    elif nested:
        raise InputError(
            f"{nested[0]} belongs to a submodule; commit it there, then use `retro mark encoded`"
        )
    else:
        patch = patches.from_work_tree(here.folder, [here.name(path) for path in options.changed])
    if not patch:
        raise InputError("there is no change to stage")
    try:
        patch.encode()
    except UnicodeEncodeError:
        raise InputError("the change is to text that is not UTF-8, which a fix record cannot hold") from None
    for name in patches.paths(patch):
        here.name(here.folder / name)
    if redact(patch) != patch:
        warnings.append(
            "the change seems to hold a secret, and its record has it too; look before you commit"
        )
    return patch


def own_words(entries: Sequence[Entry], remedy: str | None, destination: str) -> str:
    """A rule or lesson from a remedy and the entries' hint; empty when neither says what to do.

    A hint to install a tool or add a formatter's hook is work for a person, and would be no rule.
    Nor is any other wish, once the entries have said what they did instead.
    """
    hint = advice.best_encoding(entries)
    is_wish = hint and advice.is_wish(hint) and any(advice.is_concrete(it.workaround) for it in entries)
    if is_wish or not advice.is_concrete(hint) or mechanical_cure(entries):
        hint = None
    said = {"What worked": remedy, "Suggested": hint}
    lines = [f"{label}: {rules.inert(scrub(it))}" for label, it in said.items() if it]
    if not lines:
        return ""
    symptom = rules.inert(one_line(scrub(entries[0].description), 240))
    if destination != LESSON:
        return "\n\n".join([*lines, f"Why: {symptom}"])
    sentences = (line if line.endswith((*".!?…。",)) else f"{line}." for line in (symptom, *lines))
    return one_line(" ".join(sentences), lessons.MAX_BODY)


def planned(
    workspace: Workspace,
    options: EncodeOptions,
    destination: str,
    title: str,
    remedy: str | None,
    entries: Sequence[Entry],
    warnings: list[str],
) -> Plan | None:
    """What puts `--text`, or else the remedy, at the destination. None if there is nothing to write."""
    kind, text = DESTINATIONS[destination], options.text or ""
    failure = next((entry.failure for entry in entries if entry.failure), None)
    if not text and remedy and failure and destination == PROJECT_RULE:
        with suppress(rules.UnfitRuleError):
            rule = rules.worded(remedy, title, cause_of(failure))
            team = list({it.agent: BY_ALIAS[it.agent] for it in entries if it.agent in BY_ALIAS}.values())
            rewrite = rules.adding(workspace.root, rule, team, team)
            return Plan(title=title, destination=destination, place=project(workspace), rewrite=rewrite)
    if not text and kind.takes_remedy:
        text = own_words(entries, remedy, destination)
    if not text and not (destination == CHECKPOINT and options.run):
        return None
    draft = writers.Draft(
        place=project(workspace),
        home=workspace.root,
        file=options.file,
        title=title,
        entries=entries,
        text=text,
        run=options.run,
        scopes=tuple(map(lessons.scope, options.scopes)),
        skill=options.skill and Path(options.skill).name,
        today=workspace.now().date(),
    )
    draft = _at_owner(workspace, draft, options, kind.owner, warnings)
    place = draft.place
    # A file with no destination named gets the text as it is.
    write = writers.WRITERS["append" if options.file and not options.to else kind.writer]
    for name, page in write(draft).items():
        _require_valid(name, place.read(name), page)
        if destination == LESSON:
            warnings += _lesson_warnings(name, page)
    return Plan(
        title=title, destination=destination, place=place, rewrite=lambda it: write(draft._replace(place=it))
    )


def _at_owner(
    workspace: Workspace, draft: writers.Draft, options: EncodeOptions, owner: str, warnings: list[str]
) -> writers.Draft:
    """The draft, moved from the project to the tree that owns its file, if that is another."""
    if draft.file and not _has_another_owner(draft.place, draft.file, options.to):
        return draft
    if draft.file or owner == "person":
        file = draft.file or _personal_rules()
        return draft._replace(place=places.around(file), home=file.parent, file=file)
    if owner != "skill":
        return draft
    skill = _skill(workspace, options.skill, draft.entries)
    sources = [workspace.root / Path(it).expanduser() for it in workspace.settings.skills.sources]
    place, home = places.of_skill(skill, sources, warnings)
    evals = (place.name(home / os.path.relpath(path, skill.path)) for path in skill.evals)
    return draft._replace(place=place, home=home, evals=tuple(evals))


def _personal_rules() -> Path:
    """A person's instructions for every project: a file that they have, or else the first that they could."""
    known = [agent.home() / agent.personal_rules for agent in AGENTS.values() if agent.personal_rules]
    return next((file for file in known if file.is_file()), known[0])


def _has_another_owner(here: Place, path: Path, to: str | None) -> bool:
    """Whether the file is in a submodule, or in another repository that this destination may patch."""
    if Path(os.path.normpath(path)).is_relative_to(here.folder):
        return here.in_submodule(path)
    return bool(to and DESTINATIONS[to].may_be_elsewhere and git.top_level(path.resolve().parent))


def _skill(workspace: Workspace, name: str | None, entries: Sequence[Entry]) -> skills.Skill:
    installed = skills.discover(workspace.root)
    if name:
        path = (workspace.start / name).expanduser().resolve()
        found = [it for it in installed if name.lower() in (it.name.lower(), it.path.name.lower())]
        found = found or [it for it in installed if it.path == path]
    else:
        found = fitting_skills(entries, installed)
    if len(found) > 1:
        clash = len({skill.name for skill in found}) < len(found)
        names = [str(it.path) if clash else it.name for it in found]
        raise SeveralSkillsError("several skills fit; choose one with --skill:", names)
    if not found:
        known = ", ".join(sorted({skill.name for skill in installed})) or "none"
        cause = f"is called {name!r}" if name else "matches these entries"
        raise InputError(
            f"no installed skill {cause}; name one with --skill (installed: {known}), or use --to new-skill"
        )
    return found[0]


def _lesson_warnings(name: str, page: str) -> list[str]:
    try:
        why = objection_to(lessons.parse(files.plain(page), name))
    except FormatError as error:
        raise InputError(error.reason) from None
    way_out = "a reviewer who disagrees can add `guard_overruled: REASON` to it"
    return [f"this lesson will never be served, because it {why}; {way_out}"] if why else []


def _require_valid(name: str, old: str | None, new: str) -> None:
    """Refuse to break a file that parsed before."""
    recipes = [re.findall(r"(?m)^@?([\w-]++)[^\n:]*:(?!=)", text or "") for text in (old, new)]
    twice = set(recipes[0]) & set(recipes[1][len(recipes[0]) :])
    if name.lower().endswith("justfile") and twice:
        raise InputError(f"{name} has a recipe {min(twice)} already; edit it and use --changed")
    flaw = _flaw(name, new)
    if flaw and not (old and _flaw(name, old)):
        raise InputError(
            f"with this text, {name} would no longer be valid ({flaw}); edit it and use --changed"
        )


def _flaw(name: str, text: str) -> str | None:
    try:
        _PARSERS.get(Path(name).suffix.lower(), str)(files.plain(text))
    except (ValueError, RecursionError, FormatError) as error:
        return str(error)
    return None


_RULE_FILE_NAMES = "|".join(re.escape(name.rpartition("/")[2].lower()) for name in RULE_FILES)
_WORDS = known.load("destinations")


def destination_of_paths(names: Sequence[str]) -> tuple[str, str]:
    """The destination that a ready change belongs to, and why."""
    for destination, pattern in _WORDS["by_path"].items():
        if all(re.search(pattern.replace("RULE_FILES", _RULE_FILE_NAMES), name.lower()) for name in names):
            return destination, f"the change is to {names[0]}"
    return model.CANONICAL_SOURCE, f"the change is to {names[0]}, which owns the fact"


def suited_destinations(
    entries: Sequence[Entry], root: Path, *, needs_check: bool
) -> Iterator[tuple[str, str]]:
    """Destinations that suit the entries, best first, each with its reason. The last is always prose."""
    typical = entries[:5]
    hints = " ".join(entry.suggested_encoding or "" for entry in typical)
    words = " ".join([hints, *(entry.description for entry in typical)])
    # An entry about a missing tool names a file only in passing, so the cure comes first.
    if cure := mechanical_cure(entries):
        yield model.HARNESS_ARTEFACT, cure
    for name in re.findall(r"(?<![\w./-])\w[\w-]*(?:/[\w.-]+)*\.\w{1,8}\b", words)[:50]:
        is_file = len(name) < 200 and ".." not in name and (root / name).is_file()
        if is_file and destination_of_paths([name])[0] == model.CANONICAL_SOURCE:
            yield model.CANONICAL_SOURCE, f"the entries name {name}, which owns the fact"
    if needs_check:
        yield model.HARNESS_ARTEFACT, "it came back after a written rule, so it needs a mechanical check"
    if check := re.search(_WORDS["mechanical"], hints):
        yield model.HARNESS_ARTEFACT, f"the entries ask for something a machine enforces ({check[0]})"
    named = typical[0].suggested_encoding
    if named and named in DESTINATIONS and named != model.ISSUE:
        yield named, "the entries suggest it"
    if "skill" in words.lower() or any((entry.target or "").lower() == "skill" for entry in typical):
        if fitting_skills(entries, skills.discover(root)):
            yield model.SKILL_UPDATE, "an installed skill covers this ground"
        else:
            yield model.NEW_SKILL, "the entries are about a skill, and no installed one matches"
    if re.search(_WORDS["personal"], words):
        yield model.PERSONAL_RULE, "it reads as one person's preference in every project"
    yield model.PROJECT_RULE, "it is prose about this project, and every agent reads AGENTS.md"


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


def fitting_skills(entries: Sequence[Entry], installed: Sequence[skills.Skill]) -> list[skills.Skill]:
    """Skills that the entries name or, failing that, whose description shares most words with them."""
    text = " ".join(
        f"{it.description} {it.suggested_encoding or ''} {it.target or ''}" for it in entries[:5]
    ).lower()
    others = [skill for skill in installed if skill.name != "retro"]
    named = [it for it in others if re.search(rf"(?<![\w-]){re.escape(it.name.lower())}(?![\w-])", text)]
    if named:
        return named
    about = subjects(text) - subjects("skill")
    shared = [len(about & subjects(f"{skill.name} {skill.description}")) for skill in others]
    return [skill for skill, count in zip(others, shared, strict=True) if count >= max(2, max(shared) - 1)]
