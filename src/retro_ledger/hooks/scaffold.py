"""The folders, ignore rules and recipe that a project starts with."""

import re
from pathlib import Path

from retro_ledger.store import layout
from retro_ledger.system import files

_RECIPE = "# Which fixes hold, and what still hurts\ncompound-value:\n    @retro value\n"


def edits(root: Path) -> dict[str, str]:
    """The new text of each file that needs one. What a file holds already is only ever added to."""
    planned = {}
    if not (root / layout.RETROS).is_dir():
        planned[f"{layout.RETROS}/.gitkeep"] = ""
    ignore = _text(root, ".gitignore")
    present = {line.strip().strip("/") for line in files.plain(ignore).split("\n")}
    if rules := [f"/{folder}/\n" for folder in (layout.BUFFERS, layout.SCRATCH) if folder not in present]:
        planned[".gitignore"] = files.appended(
            ignore, "# retro: undrained entries and staged diffs\n" + "".join(rules)
        )
    justfile = files.justfile(root)
    recipes = _text(root, justfile)
    if not re.search(r"(?m)^(@|alias +)?compound-value(?![\w-])", files.plain(recipes)):
        planned[justfile] = files.appended(recipes, _RECIPE)
    return planned


def _text(root: Path, name: str) -> str:
    return files.read_exact(root / name) if (root / name).exists() else ""
