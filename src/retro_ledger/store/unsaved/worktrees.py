"""Retros that outlive a linked worktree.

`git worktree remove --force` deletes a retro that was never committed. So a linked worktree keeps a
copy of each in git's common folder, and a drain elsewhere brings back those that went with it.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from retro_ledger.store import layout
from retro_ledger.store.unsaved import buffers
from retro_ledger.system import files, git

#: In a worktree's own git folder, it names the folder of copies. A path would not do: it can be used again.
_NAME_FILE = "retro-copies"


def keep_copies(root: Path, top: Path | None, retros: Mapping[str, str]) -> None:
    """Copy new retros (path to text), if this is a linked worktree."""
    if not (retros and top and git.common_folder(top)):
        return
    # A sandbox may forbid writing to git's folder.
    with suppress(OSError):
        marker = git.own_folder(top) / _NAME_FILE
        if not marker.exists():
            files.write(marker, os.urandom(8).hex())
        folder = _folder(root, top) / marker.read_text(encoding="ascii")
        for name, text in retros.items():
            files.write(folder / name, text)


def copies(root: Path, top: Path | None) -> list[Path]:
    """Every copy, whether or not its worktree is still there."""
    return sorted(_folder(root, top).rglob("*.retro.md")) if top else []


def rescue(root: Path, top: Path | None, lock_timeout: float) -> list[str]:
    """Put in this checkout each retro whose worktree is gone and that no branch has, and give their paths."""
    # A sandbox may forbid writing to git's folder. The copies then wait for a drain outside it.
    if not (top and _stranded(root, top) and os.access(_folder(root, top), os.W_OK)):
        return []
    rescued = []
    with files.locked(buffers.shared_folder(root, top), lock_timeout):
        for copy, name in _stranded(root, top).items():
            path = layout.writable(root, name)
            if not (path.exists() or git.ask(root, "rev-list", "--all", "--full-history", "-1", "--", name)):
                text = files.read_exact(copy)
                keep_copies(root, top, {name: text})
                files.write(path, text)
                rescued.append(name)
            copy.unlink()
            with suppress(OSError):
                os.removedirs(copy.parent)
    return rescued


def _stranded(root: Path, top: Path) -> dict[Path, str]:
    """Each copy whose worktree is gone, with the path of its retro."""
    found = copies(root, top)
    if not found:
        return {}
    folder = _folder(root, top)
    living = _living(git.common_folder(top) or git.own_folder(top))
    parts = {copy: copy.relative_to(folder).as_posix().partition("/") for copy in found}
    return {copy: name for copy, (owner, _, name) in parts.items() if owner not in living}


def _folder(root: Path, top: Path) -> Path:
    return buffers.shared_folder(root, top) / "copies"


def _living(common: Path) -> set[str]:
    """A worktree that was deleted by hand stays listed until it is pruned. A locked one may be unmounted."""
    names = set()
    for marker in common.glob(f"worktrees/*/{_NAME_FILE}"):
        with suppress(OSError):
            checkout = marker.parent / os.fsdecode(marker.with_name("gitdir").read_bytes().strip())
            if checkout.exists() or marker.with_name("locked").exists():
                names.add(marker.read_text(encoding="ascii"))
    return names
