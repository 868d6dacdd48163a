"""Where buffers live, and adding to them.

`git worktree remove` deletes ignored files without a word, so a linked worktree keeps its buffers
in git's common folder, each named for the worktree that owns it.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from retro_ledger.agents import names
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.model import KINDS
from retro_ledger.store import layout
from retro_ledger.system import files, git, yamlout
from retro_ledger.system.repository import Repository
from retro_ledger.text import digest

ENDING = ".session-buffer.md"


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
        Buffer(path, names.spelled(path.name[: -len(ENDING)]))
        for path in _listed(root / layout.BUFFERS, ENDING)
    ]
    # Where the tool that writes `.harness/records` keeps its own.
    found += [
        Buffer(path, names.spelled(path.parent.name))
        for path in root.glob(".harness/temp/*/session-buffer.md")
    ]
    shared = _listed(shared_folder(root, top), ENDING) if top else []
    if top and shared:
        others = _other_owners(top)
        for path in shared:
            name, owner, *_ = path.name.split(".")
            orphan = owner != _owner(top)
            if not orphan or (others is not None and owner not in others):
                found.append(Buffer(path, names.spelled(name), orphan=orphan))
    wanted = [it for it in found if agent is None or names.canonical(it.agent) == names.canonical(agent)]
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
    found = (path for folder in _folders(root, top) for path in _listed(folder / kind, ".json"))
    return files.newest_first(found)


def _folders(root: Path, top: Path | None) -> list[Path]:
    return [root / layout.BUFFERS, *([shared_folder(root, top)] if top else [])]


def _listed(folder: Path, ending: str) -> list[Path]:
    return [folder / name for name in files.names_in(folder) if name.lower().endswith(ending)]


def every_file(root: Path, top: Path | None) -> list[Path]:
    """Whatever holds entries outside retros: buffers of any checkout, and what was set aside."""
    return [path for folder in _folders(root, top) for path in _listed(folder, ".md")]
