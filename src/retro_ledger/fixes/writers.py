"""Put a fix's text into a destination's file, in that file's format."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from retro_ledger.agents import skills
from retro_ledger.errors import InputError
from retro_ledger.fixes import checkpoints
from retro_ledger.fixes.places import Place
from retro_ledger.fixes.rules import inert, with_rule
from retro_ledger.store import lessons
from retro_ledger.system import files, yamlio
from retro_ledger.text import digest, one_line, slug, to_json

RECIPE = re.compile(r"(?m)^@?[\w-][^\n:]*:(?!=)[^\n]*\n[ \t]+\S")


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """A fix before it is a patch. `home` is the project's root, or the skill's folder, in `place`."""

    place: Place
    home: Path
    file: Path | None
    title: str
    symptom: str
    text: str
    run: tuple[str, ...]
    scopes: tuple[str, ...]
    refs: tuple[str, ...]
    skill: str | None
    evals: tuple[str, ...]
    today: date

    @property
    def slug(self) -> str:
        return slug(self.title, 40) or f"retro-{digest(self.title)[:6]}"

    def edit(self, default: str, change: Callable[[str | None], str]) -> dict[str, str]:
        name = self.place.name(self.file or self.home / default)
        return {name: change(self.place.read(name))}


def _rule(draft: Draft, default: str = "AGENTS.md") -> dict[str, str]:
    return draft.edit(default, lambda old: with_rule(old or "", inert(draft.title), draft.text))


def append(draft: Draft, default: str = "") -> dict[str, str]:
    if not (draft.file or default):
        raise InputError("name the file that owns this fact with --file, or use --changed or --patch")
    markdown = (draft.file.name if draft.file else default).lower().endswith((".md", "justfile"))
    return draft.edit(default, lambda old: files.appended(old or "", draft.text, gap=markdown))


def _recipe(draft: Draft) -> dict[str, str]:
    if draft.file or RECIPE.search(draft.text):
        return append(draft, files.justfile(draft.home))
    found = (
        it for it in sorted(draft.home.glob(".github/*")) if it.name.lower() == "pull_request_template.md"
    )
    template = f".github/{next((path.name for path in found), 'pull_request_template.md')}"
    question = draft.text if re.match(r"[-*#]", draft.text) else f"- [ ] {draft.text}"
    return draft.edit(template, lambda old: files.appended(old or "", question))


def _skill_rule(draft: Draft) -> dict[str, str]:
    return _rule(draft, "SKILL.md") | (_eval(draft) if draft.evals else {})


def _eval(draft: Draft) -> dict[str, str]:
    """A case that the skill should pass once it is updated: in its own list, or else in a file beside it."""
    case = {"prompt": draft.symptom, "expected_output": draft.text.strip()}
    name = next((name for name in draft.evals if name.endswith("/evals.json")), "")
    page = (name and draft.place.read(name)) or ""
    try:
        document = json.loads(files.plain(page))
        cases = document["evals"] if isinstance(document, dict) else document
        cases.append(
            {"id": max((it["id"] for it in cases if isinstance(it.get("id"), int)), default=0) + 1, **case}
        )
    except (ValueError, LookupError, AttributeError):
        name = f"{draft.evals[0].rpartition('/')[0]}/retro-{draft.slug}.json"
        return {name: to_json(case, 2) + "\n"}
    indent = re.search(r"\n( +)", page)
    return {
        name: (to_json(document, len(indent[1]) if indent else 2) + "\n").replace(
            "\n", files.newline_of(page)
        )
    }


def _new_skill(draft: Draft) -> dict[str, str]:
    name, page = slug(draft.skill or "") or draft.slug, draft.text
    if page.startswith("---"):
        header = yamlio.load(yamlio.front_matter(page)[0])
        if not (
            isinstance(header, dict)
            and header.get("description")
            and header.get("name") == slug(str(header.get("name")))
        ):
            raise InputError(
                "a skill's front matter needs a description, and a name in lowercase words and hyphens"
            )
        name = header["name"]
    else:
        header = {"name": name, "description": one_line(f"Use when this comes up: {draft.symptom}", 1024)}
        page = f"---\n{yamlio.dump(header)}---\n\n" + (
            page if page.startswith("#") else f"# {inert(draft.title)}\n\n{page}"
        )

    def create(old: str | None) -> str:
        if old is not None:
            raise InputError(f"the skill {name} exists; use --to skill-update, or another name with --skill")
        return files.appended("", page)

    return draft.edit(f"{skills.folder_for_new(draft.home)}/{name}/SKILL.md", create)


def _checkpoint(draft: Draft) -> dict[str, str]:
    item = checkpoints.item(draft.text, draft.run, draft.title)
    skill = draft.skill or (draft.file.parent if draft.file else draft.home).name
    return draft.edit("checkpoints.yaml", lambda old: checkpoints.with_item(old, skill, item))


def _lesson(draft: Draft) -> dict[str, str]:
    path, page = lessons.proposed(
        lessons.names(draft.home), draft.slug, draft.scopes, draft.refs, draft.text, draft.today
    )
    return draft.edit(path, lambda _: page)


#: The new text of each file, by its name in the draft's place.
WRITERS: dict[str, Callable[[Draft], dict[str, str]]] = {
    "append": append,
    "checkpoint": _checkpoint,
    "recipe": _recipe,
    "rule": _rule,
    "skill-rule": _skill_rule,
    "skill": _new_skill,
    "lesson": _lesson,
}
