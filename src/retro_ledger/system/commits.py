"""Commits and their files, read with a few git processes however many questions there are."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from retro_ledger.system import git

_TREE = "40000"
_SUBMODULE = "160000"


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    time: datetime
    message: str


class Blob(NamedTuple):
    """A file as one commit has it."""

    mode: str
    id: str


def log(top: Path, *args: str, stdin: str = "") -> list[Commit]:
    """Commits, each after its parents."""
    options = ("--no-follow", "--topo-order", "--reverse", "-z", "--format=%ct %H %P%n%B")
    commits = []
    for row in filter(None, git.run(top, "log", *git.PLAIN_LOG, *options, *args, stdin=stdin).split("\0")):
        header, _, message = row.partition("\n")
        seconds, commit, *parents = header.split()
        commits.append(Commit(commit, tuple(parents), datetime.fromtimestamp(int(seconds), UTC), message))
    return commits


class Graph:
    """The history that leads from some commits, the `roots`, up to `tips`."""

    def __init__(self, top: Path, roots: Collection[str], tips: Collection[str]) -> None:
        shared = git.ask(top, "merge-base", "--octopus", *roots)
        revisions = [*roots, *tips, *([f"^{shared}^@"] if shared else [])]
        self.commits = {it.id: it for it in log(top, "--stdin", stdin="\n".join([*revisions, ""]))}
        # A bit for each root, so that one pass finds which roots every commit descends from.
        self._bits = {root: 1 << index for index, root in enumerate(roots)}
        self._inherited: dict[str, int] = {}
        self._reverts: dict[str, list[str]] = {}
        for commit in self.commits.values():
            for reverted in re.findall(r"This reverts commit ([0-9a-f]{7})", commit.message):
                self._reverts.setdefault(reverted, []).append(commit.id)
                self._bits.setdefault(commit.id, 1 << len(self._bits))
            bits = self._bits.get(commit.id, 0)
            for parent in commit.parents:
                bits |= self._inherited.get(parent, 0)
            self._inherited[commit.id] = bits

    def descends(self, commit: str, root: str) -> bool:
        """A commit counts as descending from itself."""
        return bool(self._inherited.get(commit, 0) & self._bits[root])

    def reverted(self, root: str, tip: str) -> bool:
        """Whether `git revert` has undone the root behind `tip`, and was not itself undone."""
        reverts = (it for it in self._reverts.get(root[:7], ()) if it != root and self.descends(tip, it))
        return any(not self.reverted(revert, tip) for revert in reverts)


class Files:
    """The files of any commit."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self._objects = git.ObjectReader(top)
        self._trees: dict[str, tuple[str, bytes]] = {}
        self._files: dict[tuple[str, str], Blob | None] = {}
        self._rows: dict[tuple[str, str], Blob | None] = {}

    def find(self, commit: str, path: str) -> Blob | None:
        """None if there is no such file, or no such commit."""
        if (commit, path) not in self._files:
            found: Blob | None = Blob(_TREE, f"{commit}^{{tree}}")
            for name in path.split("/"):
                found = self._row(found.id, name) if found and found.mode == _TREE else None
            self._files[commit, path] = found if found and found.mode != _TREE else None
        return self._files[commit, path]

    def text(self, blob: Blob | None) -> str:
        """The text that a diff would show."""
        if blob is None:
            return ""
        if blob.mode == _SUBMODULE:
            return f"Subproject commit {blob.id}\n"
        _, content = self._objects.read(blob.id) or ("", b"")
        return content.decode("utf-8", "surrogateescape")

    def _row(self, tree: str, name: str) -> Blob | None:
        if tree not in self._trees:
            self._trees[tree] = self._objects.read(tree) or ("", b"")
        tree_id, rows = self._trees[tree]
        if (tree_id, name) not in self._rows:
            # A row is a mode, a space, a name, a NUL and the bytes of an id.
            size = len(tree_id) // 2
            pattern = rb"(?s)(?:[^\0]+\0.{%d})*?(\d+) %b\0(.{%d})" % (
                size,
                re.escape(os.fsencode(name)),
                size,
            )
            row = re.match(pattern, rows)
            self._rows[tree_id, name] = Blob(row[1].decode(), row[2].hex()) if row else None
        return self._rows[tree_id, name]
