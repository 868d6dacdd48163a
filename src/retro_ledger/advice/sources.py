"""What the table is made from: saved retros, and what waits on this machine."""

import os
import tempfile
from pathlib import Path

from retro_ledger import settings
from retro_ledger.advice.table import Sources
from retro_ledger.advice.watching import SAVED, WATCHED, saved_paths, stamp
from retro_ledger.errors import RetroError
from retro_ledger.model import Entry
from retro_ledger.problems import reading
from retro_ledger.problems.reading import Reading
from retro_ledger.store import layout
from retro_ledger.store.unsaved import buffers, unreviewed
from retro_ledger.system import git
from retro_ledger.text import digest
from retro_ledger.workspace import Workspace

_OTHER_BUFFERS = ".harness/temp"


def survey(workspace: Workspace) -> Sources:
    """The state of every source. Take it before reading them, so that a change meanwhile shows later."""
    root = workspace.root
    found = settings.read(root)
    if "lessons" in found.damaged:
        raise RetroError(f"{found.errors[0]}; until that is put right, it is unknown which retros to trust")
    ref = found.settings.lessons.ref
    fixed = [str(root / name) for name in (settings.PATH, *([] if ref else SAVED))]
    every = {path: stamp(path) for path in (_ref_files(root, ref) if ref else saved_paths(root))}
    saved = {path: stamp(path) for path in fixed} | _likeliest_to_change(every, root)
    waiting = {str(path): stamp(path) for path in _unreviewed_paths(workspace)}
    fingerprint = digest(repr([sorted(stamps.items()) for stamps in (every, saved, waiting)]))
    return Sources(saved, waiting, fingerprint, ref, found.settings.hooks.hints)


def _likeliest_to_change(stamps: dict[str, str], root: Path) -> dict[str, str]:
    """Each agent's folder, where a new day shows, and then whatever changed last."""
    tops = {str(root / top) for top in SAVED}

    def likelihood(path: str) -> tuple[bool, int]:
        folder, _, name = path.rpartition(os.sep)
        return folder in tops and name[0].isalpha() and "." not in name, int(stamps[path].split(" ")[0] or 0)

    return {path: stamps[path] for path in sorted(stamps, key=likelihood, reverse=True)[:WATCHED]}


def _ref_files(root: Path, ref: str) -> list[str]:
    """The files in which git notes that the ref has moved."""
    full = git.ask(root, "rev-parse", "--symbolic-full-name", "--verify", "--quiet", "--end-of-options", ref)
    names = (full or "FETCH_HEAD", "packed-refs", "reftable/tables.list")
    listed = git.ask(root, "rev-parse", *(arg for name in names for arg in ("--git-path", name))) or ""
    return [str(root / line) for line in listed.splitlines()]


def _unreviewed_paths(workspace: Workspace) -> list[Path]:
    root, top = workspace.root, workspace.top
    folders = [root / layout.BUFFERS, *([buffers.shared_folder(root, top)] if top else [])]
    waiting = [path for buffer in buffers.find(root, top) for path in (buffer.path, buffer.claim)]
    return [*folders, *(folder / "failures" for folder in folders), root / _OTHER_BUFFERS, *waiting]


def read(workspace: Workspace, ref: str | None) -> tuple[Reading, list[Entry]]:
    """The saved ledger, at `ref` if one is set, and the entries that are only on this machine."""
    saved = _read_at(workspace, ref) if ref else reading.read(workspace)
    # A branch that commits a buffer would otherwise get round the ref.
    tracked = git.run(workspace.root, "ls-files", "--", layout.BUFFERS, _OTHER_BUFFERS) if ref else ""
    if any(not name.endswith((".gitignore", ".gitkeep")) for name in tracked.splitlines()):
        return saved, []
    kept = {entry.finding for entry in saved.entries if entry.finding}
    waiting = unreviewed.entries(workspace.root, workspace.top, workspace.now())
    return saved, [entry for entry in waiting if entry.finding not in kept]


def _read_at(workspace: Workspace, ref: str) -> Reading:
    """Check the ledger's files out into a temporary folder, through an index of its own."""
    root = workspace.root
    commit = git.ask(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if not commit:
        raise RetroError(f"hints are set to come from {ref}, which is no commit here; fetch it")
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git.run(root, "read-tree", commit, env=index)
        names = git.run(root, "ls-files", "-z", "--", *SAVED, env=index)
        git.run(root, "checkout-index", "-z", "--stdin", f"--prefix={folder}/tree/", stdin=names, env=index)
        copy = Path(folder, "tree", git.run(root, "rev-parse", "--show-prefix").rstrip("\n"))
        (copy / layout.HARNESS).mkdir(parents=True, exist_ok=True)
        return reading.read(Workspace(copy, workspace.now, outward=False))
