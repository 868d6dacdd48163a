"""Retros that outlive a linked worktree.

`git worktree remove --force` deletes a retro that was never committed. So a linked worktree keeps a
copy of each in git's common folder, and a drain elsewhere brings back those that went with it.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from retro_ledger.store import buffers, layout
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


def stranded(root: Path, top: Path | None) -> Iterator[tuple[str, Path, bool]]:
    """Each copy whose worktree is gone: the retro's path, the copy, and whether it is the only one left."""
    found = copies(root, top)
    if not (top and found):
        return
    folder = _folder(root, top)
    living = _living(git.common_folder(top) or git.own_folder(top))
    for copy in found:
        owner, _, name = copy.relative_to(folder).as_posix().partition("/")
        if owner not in living and name.startswith(f"{layout.RETROS}/"):
            committed = git.ask(root, "rev-list", "--all", "--full-history", "-1", "--", name)
            yield name, copy, not (committed or (root / name).exists())


def forget(copy: Path) -> None:
    copy.unlink(missing_ok=True)
    with suppress(OSError):
        os.removedirs(copy.parent)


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
