"""The ignore rules and the recipe that a project starts with."""

import os
import re
from pathlib import Path

from retro_ledger.agents.wiring.parts import peek
from retro_ledger.store import layout
from retro_ledger.system import files

_HEADING = "# Which fixes hold, and what still hurts\ncompound-value:\n"
_RECIPE = f"{_HEADING}    @retro value\n"
#: A recipe with a shebang runs whatever the justfile's shell is, but on Windows it needs Cygwin's tools.
_SHEBANG_RECIPE = f"{_HEADING}    #!/usr/bin/env sh\n    retro value\n"
#: Shells in which `retro value` is a command.
_COMMAND_SHELLS = ("sh", "bash", "dash", "ksh", "zsh", "fish", "nu", "pwsh", "powershell", "cmd")


def edits(root: Path) -> dict[str, str]:
    """The new text of each file that needs one. What a person wrote is only ever added to."""
    planned = {}
    ignore = _text(root / ".gitignore")
    present = {line.strip().strip("/") for line in files.plain(ignore).split("\n")}
    rules = "".join(f"/{folder}/\n" for folder in (layout.BUFFERS, layout.SCRATCH) if folder not in present)
    if rules:
        planned[".gitignore"] = files.appended(
            ignore, f"# retro: undrained entries and staged diffs\n{rules}"
        )
    justfile = _justfile(root)
    if justfile.parent == root:
        planned[justfile.name] = _with_recipe(justfile)
    return planned


def notes(root: Path) -> list[str]:
    justfile = _justfile(root)
    if justfile.parent == root or _has_recipe(_with_imports(justfile)):
        return []
    return [f"No recipe was added, because a justfile here would hide {justfile}. Use `retro value`."]


def _justfile(root: Path) -> Path:
    """The one that `just` would find from the root, or else a new one there."""
    for folder in (root, *root.parents):
        if os.access(folder, os.R_OK) and (folder / files.justfile(folder)).exists():
            return folder / files.justfile(folder)
    return root / "justfile"


def _with_recipe(justfile: Path) -> str:
    text, whole = _text(justfile), _with_imports(justfile)
    recipe = _RECIPE if _runs_commands(whole) else _SHEBANG_RECIPE
    if not _has_recipe(whole):
        return files.appended(text, recipe)
    # Our own recipe, unless someone has added lines to it.
    newline = files.newline_of(text)
    ours = re.escape(_RECIPE.replace("\n", newline)) + r"(?![\r\n]*[ \t])"
    return re.sub(ours, recipe.replace("\n", newline), text)


def _has_recipe(recipes: str) -> bool:
    return re.search(r"(?m)^(@|alias +)?compound-value(?![\w-])", recipes) is not None


def _runs_commands(recipes: str) -> bool:
    """Whether a recipe's lines go to a shell, and not to Python, Node or a container."""
    if re.search(r"(?m)^set +default-script\b", recipes):
        return False
    programs = re.findall(r"(?m)^set +(?:windows-)?shell *:= *\[\s*([^,\]]*)", recipes)
    return all(Path(program.strip("'\" \n")).stem in _COMMAND_SHELLS for program in programs)


def _with_imports(justfile: Path) -> str:
    """The text of a justfile and of those that it imports, which share its recipes and settings."""
    texts: dict[str, str] = {}
    waiting = [justfile]
    while waiting:
        path = os.path.realpath(waiting.pop())
        if path not in texts:
            texts[path] = files.plain(peek(Path(path)))
            imported = re.findall(r"""(?m)^import\?? +['"]([^'"\n\0]+)""", texts[path])
            waiting += [Path(path).parent / name for name in imported]
    return "\n".join(texts.values())


def _text(path: Path) -> str:
    return files.read_exact(path) if path.exists() else ""
