"""How `init --local` keeps its files out of `git status`: lines in the clone's own `info/exclude`."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from retro_ledger.errors import RetroError
from retro_ledger.hosts.edits import FileChange
from retro_ledger.store import layout
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.workspace import Workspace

#: Before each of our patterns, so that none of a person's is ever taken out.
_MARK = "# retro init --local"
_PLAIN_PATHS = {"GIT_LITERAL_PATHSPECS": "0"}


class Excludes:
    """Names are relative to the ledger's root. Outside a repository, nothing is tracked or hidden."""

    def __init__(self, root: Path, top: Path | None) -> None:
        self._root = root
        self._prefix = "/" if top in (None, root) else f"/{root.relative_to(top or root).as_posix()}/"
        self._path = top and (git.common_folder(top) or git.own_folder(top)) / "info/exclude"
        self._before = None
        if self._path and self._path.exists():
            # Its lines are file names, which are bytes to git.
            self._before = os.fsdecode(files.read_bytes(self._path))
        self._text = self._before or ""

    def tracks(self, name: str) -> bool:
        """Whether git tracks the file, or any below the folder."""
        return bool(self._path and Repository(self._root).tracked(name))

    def ignored(self, names: Iterable[str]) -> list[str]:
        """The untracked ones among the files that a rule other than our own keeps out of git."""
        asked = "".join(f"{name}\0" for name in names)
        # Its exit code is 1 when it has nothing to list. A path given as a literal is refused here.
        listed = self._path and git.ask(
            self._root, "check-ignore", "-z", "--stdin", stdin=asked, env=_PLAIN_PATHS
        )
        return [name for name in (listed or "").split("\0") if name and not self._hid(name)]

    def _hid(self, name: str) -> bool:
        names = [name, *(f"{folder}/" for folder in PurePosixPath(name).parents)]
        return any(self._lines(each) in (self._before or "") for each in names)

    def hides(self, name: str) -> bool:
        return self._lines(name) in self._text

    def hide(self, names: Iterable[str]) -> None:
        for name in names:
            if not self.hides(name):
                self._text = files.appended(self._text, self._lines(name), gap=False)

    def show(self, names: Iterable[str]) -> None:
        for name in names:
            self._text = self._text.replace(self._lines(name), "")

    def changes(self) -> list[FileChange]:
        if self._path is None or self._text == (self._before or ""):
            return []
        return [
            FileChange(Path(os.path.relpath(self._path, self._root)).as_posix(), self._before, self._text)
        ]

    def apply(self) -> None:
        if self._path and self.changes():
            files.write(self._path.resolve(), os.fsencode(self._text))

    def _lines(self, name: str) -> str:
        pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", self._prefix + name)
        return f"{_MARK}\n{pattern}\n".replace("\n", files.newline_of(self._text))


def outgrown_trial(workspace: Workspace) -> tuple[str, ...]:
    """A warning if this clone still hides a ledger that the team has since committed."""
    with suppress(RetroError):
        excludes = Excludes(workspace.root, workspace.top)
        if excludes.hides(f"{layout.HARNESS}/") and excludes.tracks(layout.HARNESS):
            return (
                f"your team now commits {layout.HARNESS}, but `retro init --local` still hides this clone's "
                "new retros from git; run `retro init` to share them",
            )
    return ()
