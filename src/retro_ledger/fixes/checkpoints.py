"""A skill's `checkpoints.yaml`: checks that a machine can run."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from retro_ledger.errors import FormatError, InputError
from retro_ledger.model import choice
from retro_ledger.system import files, yamledit, yamlio
from retro_ledger.text import one_line, slug

#: The fields that each type of checkpoint needs.
_TYPES = {"regex": ("target", "pattern"), "file_exists": ("target",), "command": ("pattern",)}


def item(text: str | None, run: Sequence[str], title: str) -> dict[str, Any]:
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
        typed = {
            "type": "command",
            "target": ".",
            "pattern": " && ".join(run),
            "desc": one_line(text or title),
        }
    needs = _TYPES.get(str(typed["type"]))
    if needs is None or not all(typed.get(key) for key in needs):
        wanted = "; ".join(f"{name} with {' and '.join(keys)}" for name, keys in _TYPES.items())
        raise InputError(f"a checkpoint's type is one of: {wanted}")
    severity = choice("severity", str(typed.get("severity", "warning")), ("error", "warning", "info"))
    return {**typed, "severity": severity, "desc": typed.get("desc") or title}


def with_item(page: str | None, skill: str, fields: dict[str, Any]) -> str:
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
    span = yamledit.locate(page).children.get("mechanical")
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
