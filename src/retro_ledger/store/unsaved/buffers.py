"""Where buffers live, and adding to them.

`git worktree remove` deletes ignored and uncommitted files without a word. So a linked worktree keeps its
buffers, and a copy of each new retro, in git's common folder. A drain elsewhere brings them back.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from retro_ledger.agents import catalog
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.model import KINDS
from retro_ledger.store import layout
from retro_ledger.system import files, git, yamlout
from retro_ledger.system.repository import Repository
from retro_ledger.text import digest

ENDING = ".session-buffer.md"
#: In a worktree's own git folder, it names the folder of copies. A path would not do: it can be used again.
_NAME_FILE = "retro-copies"


class Buffer:
    """One agent's file of entries that wait for a drain. An orphan's worktree is gone."""

    def __init__(self, path: Path, agent: str, *, orphan: bool = False) -> None:
        self.path = path
        self.agent = agent
        self.orphan = orphan
        #: Keeps the bytes of entries that were dismissed or could not be read.
        self.aside = path.with_name(f"{agent}.set-aside.md")
        #: Exists only while a drain is taking entries out.
        self.claim = path.with_name(f"{path.name}.claim")

    def content(self) -> bytes:
        return files.read_bytes(self.path) if self.path.exists() else b""

    def refuse_links(self) -> None:
        for path in (self.path, self.aside, self.claim):
            if path.is_symlink():
                raise RetroError(
                    f"{path} is a symlink, which could lead a write outside the ledger; remove it"
                )


def _owner(top: Path) -> str:
    return digest(str(top.resolve()))[:12]


def append(
    root: Path, top: Path | None, agent: str, entries: Sequence[Mapping[str, Any]], timeout: float
) -> None:
    """Give each entry the next id of its kind and add it to the agent's buffer: all of them, or none."""
    if top and git.common_folder(top):
        # A sandbox may forbid writing to git's folder. The work tree is the next best place.
        with suppress(OSError):
            path = shared_folder(root, top) / f"{agent}.{_owner(top)}{ENDING}"
            return _append(Buffer(path, agent), entries, timeout)
    path = layout.writable(root, layout.BUFFERS) / f"{agent}{ENDING}"
    return _append(Buffer(path, agent), entries, timeout)


def _append(buffer: Buffer, entries: Sequence[Mapping[str, Any]], timeout: float) -> None:
    with files.locked(buffer.path.parent, timeout):
        buffer.refuse_links()
        content = buffer.content()
        last: dict[str, int] = {}
        blocks = []
        for entry in entries:
            prefix = KINDS[entry["kind"]]
            if prefix not in last:
                taken = re.findall(rb"- id: *[\"']?%b-(\d{1,9})" % prefix.encode(), content)
                last[prefix] = max(map(int, taken), default=0)
            last[prefix] += 1
            # The leading newline keeps this block whole after a writer that was killed in mid-line.
            blocks.append("\n" + yamlout.block([{"id": f"{prefix}-{last[prefix]:03}", **_filled(entry)}]))
        added = "".join(blocks).encode()
        if len(content) + len(added) > files.MAX_BYTES:
            reason = f"it would grow past the limit of {files.MAX_BYTES >> 20} MiB; run `retro drain` first"
            raise FormatError(reason, path=str(buffer.path))
        files.append(buffer.path, added)


def _filled(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Without the fields that are empty, at any depth."""
    inner = ((key, _filled(value) if isinstance(value, dict) else value) for key, value in fields.items())
    return {key: value for key, value in inner if value}


def find(root: Path, top: Path | None, agent: str | None = None) -> list[Buffer]:
    """This checkout's buffers and those whose worktree is gone, for one agent or for all."""
    found = [
        Buffer(path, catalog.spelled(path.name[: -len(ENDING)]))
        for path in _listed(root / layout.BUFFERS, ENDING)
    ]
    # Where the tool that writes `.harness/records` keeps its own.
    found += [
        Buffer(path, catalog.spelled(path.parent.name))
        for path in root.glob(".harness/temp/*/session-buffer.md")
    ]
    shared = _listed(shared_folder(root, top), ENDING) if top else []
    if top and shared:
        others = _other_owners(top)
        for path in shared:
            name, owner, *_ = path.name.split(".")
            orphan = owner != _owner(top)
            if not orphan or (others is not None and owner not in others):
                found.append(Buffer(path, catalog.spelled(name), orphan=orphan))
    wanted = [it for it in found if agent is None or catalog.canonical(it.agent) == catalog.canonical(agent)]
    return sorted(wanted, key=lambda buffer: (buffer.agent, buffer.path))


def _other_owners(top: Path) -> set[str] | None:
    """The checkouts that are still there, or None if git cannot say."""
    with suppress(git.UnusableError):
        if trees := Repository(top).worktrees():
            return {_owner(tree) for tree in trees if (tree / ".git").exists()}
    return None


def shared_folder(root: Path, top: Path) -> Path:
    """A folder in git's own that every worktree shares. A repository may hold several ledgers."""
    common = git.common_folder(top) or git.own_folder(top)
    return common / "retro" / digest(root.relative_to(top).as_posix())[:8]


def memorise(root: Path, top: Path | None, kind: str, name: str, content: str) -> None:
    """Write a file that stays on this machine, in one step: in git's folder, so that worktrees share it."""
    if top:
        # A sandbox may forbid writing to git's folder.
        with suppress(OSError):
            files.write(shared_folder(root, top) / kind / name, content)
            return
    files.make_ignored(layout.writable(root, layout.BUFFERS))
    files.write(layout.writable(root, f"{layout.BUFFERS}/{kind}") / name, content)


def memory_files(root: Path, top: Path | None, kind: str) -> list[Path]:
    """What `memorise` has written, newest first."""
    found = (path for folder in folders(root, top) for path in _listed(folder / kind, ".json"))
    return files.newest_first(found)


def folders(root: Path, top: Path | None) -> list[Path]:
    return [root / layout.BUFFERS, *([shared_folder(root, top)] if top else [])]


def _listed(folder: Path, ending: str) -> list[Path]:
    return [folder / name for name in files.names_in(folder) if name.lower().endswith(ending)]


def every_file(root: Path, top: Path | None) -> list[Path]:
    """Whatever holds entries outside retros: buffers of any checkout, and what was set aside."""
    return [path for folder in folders(root, top) for path in _listed(folder, ".md")]


def keep_copies(root: Path, top: Path | None, retros: Mapping[str, str]) -> None:
    """Copy new retros (path to text), if this is a linked worktree."""
    if not (retros and top and git.common_folder(top)):
        return
    # A sandbox may forbid writing to git's folder.
    with suppress(OSError):
        marker = git.own_folder(top) / _NAME_FILE
        if not marker.exists():
            files.write(marker, os.urandom(8).hex())
        folder = _copies_folder(root, top) / marker.read_text(encoding="ascii")
        for name, text in retros.items():
            files.write(folder / name, text)


def copies(root: Path, top: Path | None) -> list[Path]:
    """Every copy, whether or not its worktree is still there."""
    return sorted(_copies_folder(root, top).rglob("*.retro.md")) if top else []


def rescue(root: Path, top: Path | None, lock_timeout: float) -> list[str]:
    """Put in this checkout each retro whose worktree is gone and that no branch has, and give their paths."""
    # A sandbox may forbid writing to git's folder. The copies then wait for a drain outside it.
    if not (top and _stranded(root, top) and os.access(_copies_folder(root, top), os.W_OK)):
        return []
    rescued = []
    with files.locked(shared_folder(root, top), lock_timeout):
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
    folder = _copies_folder(root, top)
    living = _living(git.common_folder(top) or git.own_folder(top))
    parts = {copy: copy.relative_to(folder).as_posix().partition("/") for copy in found}
    return {copy: name for copy, (owner, _, name) in parts.items() if owner not in living}


def _copies_folder(root: Path, top: Path) -> Path:
    return shared_folder(root, top) / "copies"


def _living(common: Path) -> set[str]:
    """A worktree that was deleted by hand stays listed until it is pruned. A locked one may be unmounted."""
    names = set()
    for marker in common.glob(f"worktrees/*/{_NAME_FILE}"):
        with suppress(OSError):
            checkout = marker.parent / os.fsdecode(marker.with_name("gitdir").read_bytes().strip())
            if checkout.exists() or marker.with_name("locked").exists():
                names.add(marker.read_text(encoding="ascii"))
    return names
