"""Put a fix's text into a destination's file, in that file's format."""

import json
import re
import textwrap
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from retro_ledger.agents import skills
from retro_ledger.errors import FormatError, InputError
from retro_ledger.fixes.places import Place
from retro_ledger.fixes.rules import inert, with_rule
from retro_ledger.model import Entry, choice
from retro_ledger.store import lessons
from retro_ledger.system import files, yamlio
from retro_ledger.text import digest, one_line, slug, to_json

RECIPE = re.compile(r"(?m)^@?[\w-][^\n:]*:(?!=)[^\n]*\n[ \t]+\S")
#: The fields that each type of checkpoint needs.
_CHECKPOINT_TYPES = {"regex": ("target", "pattern"), "file_exists": ("target",), "command": ("pattern",)}


class Draft(NamedTuple):
    """A fix before it is a patch. `home` is the project's root, or the skill's folder, in `place`."""

    place: Place
    home: Path
    file: Path | None
    title: str
    entries: Sequence[Entry]
    text: str
    run: tuple[str, ...]
    scopes: tuple[str, ...]
    skill: str | None
    today: date
    evals: tuple[str, ...] = ()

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
    usual = "pull_request_template.md"
    found = (path.name for path in sorted(draft.home.glob(".github/*")) if path.name.lower() == usual)
    template = f".github/{next(found, usual)}"
    question = draft.text if re.match(r"[-*#]", draft.text) else f"- [ ] {draft.text}"
    return draft.edit(template, lambda old: files.appended(old or "", question))


def _eval(draft: Draft) -> dict[str, str]:
    """A case that the skill should pass once it is updated: in its own list, or else in a file beside it."""
    case = {"prompt": one_line(draft.entries[0].description), "expected_output": draft.text.strip()}
    name = next((name for name in draft.evals if name.endswith("/evals.json")), "")
    page = (name and draft.place.read(name)) or ""
    try:
        document = json.loads(files.plain(page))
        cases = document["evals"] if isinstance(document, dict) else document
        last = max((it["id"] for it in cases if isinstance(it.get("id"), int)), default=0)
        cases.append({"id": last + 1, **case})
    except (ValueError, LookupError, AttributeError):
        name = f"{draft.evals[0].rpartition('/')[0]}/retro-{draft.slug}.json"
        return {name: to_json(case, 2) + "\n"}
    indent = re.search(r"\n( +)", page)
    written = to_json(document, len(indent[1]) if indent else 2) + "\n"
    return {name: written.replace("\n", files.newline_of(page))}


def _new_skill(draft: Draft) -> dict[str, str]:
    name, page = slug(draft.skill or "") or draft.slug, draft.text
    if page.startswith("---"):
        header = yamlio.load(yamlio.front_matter(page)[0])
        is_described = isinstance(header, dict) and header.get("description")
        if not is_described or header.get("name") != slug(str(header.get("name"))):
            raise InputError(
                "a skill's front matter needs a description, and a name in lowercase words and hyphens"
            )
        name = header["name"]
    else:
        occasion = one_line(f"Use when this comes up: {draft.entries[0].description}", 1024)
        header = {"name": name, "description": occasion}
        body = page if page.startswith("#") else f"# {inert(draft.title)}\n\n{page}"
        page = f"---\n{yamlio.dump(header)}---\n\n{body}"

    def create(old: str | None) -> str:
        if old is not None:
            raise InputError(f"the skill {name} exists; use --to skill-update, or another name with --skill")
        return files.appended("", page)

    return draft.edit(f"{skills.folder_for_new(draft.home)}/{name}/SKILL.md", create)


def _checkpoint(draft: Draft) -> dict[str, str]:
    item = _checkpoint_fields(draft.text, draft.run, draft.title)
    skill = draft.skill or (draft.file.parent if draft.file else draft.home).name
    return draft.edit("checkpoints.yaml", lambda old: _with_checkpoint(old, skill, item))


def _checkpoint_fields(text: str | None, run: Sequence[str], title: str) -> dict[str, Any]:
    """A checkpoint from its fields as YAML, or else one that runs the fix's commands."""
    typed = None
    with suppress(FormatError):
        typed = yamlio.load(textwrap.dedent(text or ""))
    typed = typed[0] if isinstance(typed, list) and len(typed) == 1 else typed
    if not (isinstance(typed, dict) and "type" in typed):
        if not run:
            raise InputError(
                "a checkpoint needs --run CMD, or --text with its type, target and pattern as YAML"
            )
        description = one_line(text or title)
        typed = {"type": "command", "target": ".", "pattern": " && ".join(run), "desc": description}
    needs = _CHECKPOINT_TYPES.get(str(typed["type"]))
    if needs is None or not all(typed.get(key) for key in needs):
        wanted = "; ".join(f"{name} with {' and '.join(keys)}" for name, keys in _CHECKPOINT_TYPES.items())
        raise InputError(f"a checkpoint's type is one of: {wanted}")
    severity = choice("severity", str(typed.get("severity", "warning")), ("error", "warning", "info"))
    return {**typed, "severity": severity, "desc": typed.get("desc") or title}


def _with_checkpoint(page: str | None, skill: str, fields: dict[str, Any]) -> str:
    """The file with the checkpoint at the end of `mechanical`, under the next id."""
    page = page or yamlio.dump({"version": 1, "skill_id": skill})
    bom = files.BOM if page.startswith(files.BOM) else ""
    page = files.appended(page.removeprefix(bom), "", gap=False).removesuffix(files.newline_of(page))
    document = yamlio.load(page)
    listed = (document.get("mechanical") or []) if isinstance(document, dict) else None
    if not isinstance(listed, list):
        raise FormatError("it must be a mapping whose `mechanical` is a list")
    ids = re.findall(r"\bid: *[\"']?([A-Za-z][\w-]*)-(\d+)\b", page)
    prefix = ids[0][0] if ids else "".join(word[0] for word in slug(skill).split("-") if word).upper() or "CP"
    numbers = [number for name, number in ids if name == prefix] or ["00"]
    number = str(max(map(int, numbers)) + 1).zfill(len(numbers[0]))
    fields = {"id": f"{prefix}-{number}", **{key: value for key, value in fields.items() if key != "id"}}
    block = yamlio.dump([fields])
    span = yamlio.locate(page).children.get("mechanical")
    if span is None:
        head, tail = files.appended(page, "mechanical:", gap=False), ""
    elif not listed:
        head, tail = page[: span.start].rstrip(" "), page[page.index("\n", span.end) + 1 :]
    else:
        dash = page.rindex("-", 0, span.children[0].start) if span.style == "block" else 0
        block = textwrap.indent(textwrap.dedent(block), " " * (dash - page.rfind("\n", 0, dash) - 1))
        at = page.index("\n", span.end - 1) + 1
        head, tail = page[:at], page[at:]
    edited = files.appended(head, block, gap=False) + tail
    if (span and span.style == "flow" and listed) or yamlio.load(edited)["mechanical"] != [*listed, fields]:
        raise FormatError("its `mechanical` list is laid out so that no item can be added; use --changed")
    return bom + edited


def _lesson(draft: Draft) -> dict[str, str]:
    taken, refs = lessons.names(draft.home), [entry.ref for entry in draft.entries]
    path, page = lessons.proposed(taken, draft.slug, draft.scopes, refs, draft.text, draft.today)
    return draft.edit(path, lambda _: page)


#: The new text of each file, by its name in the draft's place.
WRITERS: dict[str, Callable[[Draft], dict[str, str]]] = {
    "append": append,
    "checkpoint": _checkpoint,
    "recipe": _recipe,
    "rule": _rule,
    "skill-rule": lambda draft: _rule(draft, "SKILL.md") | (_eval(draft) if draft.evals else {}),
    "skill": _new_skill,
    "lesson": _lesson,
}
