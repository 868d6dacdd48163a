"""The hint that an agent gets beside the output of a failed call.

This runs after every such call and nearly always has nothing to say. Until it has, it imports little.
"""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from retro_ledger.advice import upkeep
from retro_ledger.advice.table import Summary, Table, inert
from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.failures import shell
from retro_ledger.matching.matcher import diagnosed
from retro_ledger.text import counted, one_line
from retro_ledger.workspace import Workspace

MAX_LENGTH = 300
_OPEN, _CLOSE = "<retro-hint>", "</retro-hint>"
#: Folders of other people's code, or of output. No command was meant to run in one.
_NOT_PROJECTS = ("node_modules", "vendor", "venv", "dist", "build", "target", "__pycache__")
#: How many folders are looked in for a missing path.
_MOST_FOLDERS = 200
_RELATIVE_PATH = r"(?<![\w./~:@-])(?:\./)?([\w@][\w@.-]{0,100}[./][\w@./-]{0,100}\w)"


def hint(workspace: Workspace, payload: Payload) -> str:
    """At most `MAX_LENGTH` characters with their tags. Empty when there is nothing new and sure to say."""
    if not payload.output.strip():
        return ""

    def look_up(table: Table) -> tuple[list[Summary], str | None] | None:
        found = table.for_failure(payload.command, payload.output, failed=payload.failed)
        return (found, table.sources.ref) if table.sources.hints else None

    consulted = upkeep.consult(workspace, look_up)
    if not consulted:
        return ""
    problems, ref = consulted
    best = next((it for it in problems if it.remedy), problems[0] if problems else None)
    # What the tree shows of this very call comes before any remedy but that of a record.
    folder = ""
    if not (best and best.source == "record"):
        with suppress(OSError):
            folder = _right_folder(workspace, payload, search=not best or best.source == "general")
    if not (folder or best) or not _is_allowed(workspace, ref):
        return ""
    from retro_ledger.hosts.hook_state import HookState

    state, today = HookState(workspace.root), workspace.now().date()
    if folder:
        return f"{_OPEN}{folder}{_CLOSE}" if state.first_hint(payload, folder, today) else ""
    assert best
    if best.remedy:
        return _remedy(best) if state.first_hint(payload, best.id, today) else ""
    worth_asking = best.unresolved and best.recurs_or_saved
    return _request(best) if worth_asking and state.claim("asked", best.id) else ""


def remember(workspace: Workspace, payload: Payload) -> None:
    """Keep the failure for the session's end, if the agent's transcripts hold no results."""
    if not AGENTS[payload.agent].transcripts.has_results:
        from retro_ledger.hosts.hook_state import HookState

        HookState(workspace.root).note_failure(payload)


def _is_allowed(workspace: Workspace, ref: str | None) -> bool:
    """A large ledger's table may be older than the settings."""
    from retro_ledger import settings

    now = settings.read(workspace.root)
    return now.settings.hooks.hints and now.settings.lessons.ref == ref and "lessons" not in now.damaged


def _right_folder(workspace: Workspace, payload: Payload, *, search: bool) -> str:
    """Says so if the path that a call missed is in the root or, with `search`, in just one other folder."""
    top, here = workspace.top or workspace.root, (payload.folder or workspace.start).resolve()
    for command in shell.commands(payload.command):
        if command.program == "cd" and command.args and (here / command.args[0]).is_dir():
            here = (here / command.args[0]).resolve()
    _, causes = diagnosed(payload.command, payload.output, payload.failed)
    complaints = " ".join(cause.line.replace(f"{here}/", "") for cause in causes or () if cause.misplaced)
    paths = re.findall(_RELATIVE_PATH, complaints) if complaints and here.is_relative_to(top) else []
    missed = next((path for path in paths if ".." not in path and not (here / path).exists()), None)
    if not missed:
        return ""
    folders = _folders(top) if search and not (top / missed).exists() else [top]
    homes = [folder for folder in folders if (folder / missed).exists()]
    if len(homes) != 1:
        return ""
    text = (
        f"This ran in {_named(here, top)}, but `{missed}` is in {_named(homes[0], top)}. Run it from there."
    )
    return inert(text, MAX_LENGTH - len(_OPEN + _CLOSE))


def _folders(top: Path) -> list[Path]:
    """Those one and two levels down, where a repository keeps its packages."""
    found = _subfolders(top)
    return [*found, *islice((inner for outer in found for inner in _subfolders(outer)), _MOST_FOLDERS)]


def _subfolders(folder: Path) -> list[Path]:
    _, names, _ = next(os.walk(folder), ("", [], []))
    return [folder / name for name in names[:_MOST_FOLDERS] if name[0] != "." and name not in _NOT_PROJECTS]


def _named(folder: Path, top: Path) -> str:
    return "the repository's root" if folder == top else f"`{folder.relative_to(top)}`"


def _remedy(problem: Summary) -> str:
    seen = f", seen {counted(problem.times, 'time')}" if problem.times else ""
    start = f'{_OPEN}This failure is known here ({problem.id}{seen}). {problem.label}: "'
    end = f'"{_CLOSE}'
    return start + one_line(problem.remedy or "", MAX_LENGTH - len(start) - len(end)) + end


def _request(problem: Summary) -> str:
    return (
        f"{_OPEN}This failure keeps coming back ({problem.id}) and has no remedy on record. "
        "Once one is found, this passes it on to later sessions: "
        f"retro observe 'WHAT FAILED' --command 'CMD' --error 'ERROR LINE' --workaround 'WHAT WORKED'{_CLOSE}"
    )
