"""Edits to a project's files and to `info/exclude`, made in memory so that one which fails stops all."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from retro_ledger.agents.wiring.parts import Part
from retro_ledger.errors import RetroError, in_file
from retro_ledger.store import layout
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.text import digest, from_json
from retro_ledger.workspace import Workspace

#: Before each of our patterns, so that none of a person's is ever taken out.
_MARK = "# retro init --local"


@dataclass(frozen=True, slots=True)
class FileChange:
    """`path` is relative to the root. `before` is None for a new file, and `after` for a deleted one."""

    path: str
    before: str | None
    after: str | None


class Edits:
    """Files go by their real names, because teams link one agent's files to another's."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}
        #: The parts that are new to each file.
        self._added: dict[str, list[Part]] = {}
        self.remarks: list[str] = []

    def real_name(self, path: str) -> str:
        return files.inside(self._root, path).relative_to(self._root).as_posix()

    def put(self, path: str, text: str) -> None:
        self._after[self._open(path)] = text

    def add(self, part: Part) -> None:
        with in_file(part.path, "; nothing was written"):
            name = self._open(part.path)
            text = self._after[name]
            self._after[name] = added = part.added(text)
            if not part.is_in(text or ""):
                self._added.setdefault(name, []).append(part)
            self.remarks.append(part.remark(added))

    def remove(self, part: Part) -> None:
        with in_file(part.path, "; nothing was written"):
            name = self._open(part.path)
            text = self._after[name]
            if text is None:
                return
            left = part.removed(text)
            if left != text:
                self._after[name] = _restored(self._root, name, left)
            if left and part.is_in(left):
                self.remarks.append(part.remark(left))

    def changes(self) -> list[FileChange]:
        every = (FileChange(name, before, self._after[name]) for name, before in self._before.items())
        return [change for change in every if change.before != change.after]

    def apply(self, *, removing: bool) -> None:
        for change in self.changes():
            path = self._root / change.path
            if change.after is None:
                path.unlink()
                with suppress(OSError):
                    for folder in Path(change.path).parents[:-1]:
                        (self._root / folder).rmdir()
            else:
                self._remember(change)
                files.write(path, change.after)
            if removing and "retro" not in (change.after or ""):
                _original_path(self._root, change.path).unlink(missing_ok=True)

    def _remember(self, change: FileChange) -> None:
        stripped = change.after
        for part in reversed(self._added.get(change.path, [])):
            stripped = stripped and part.removed(stripped)
        if stripped != change.after:
            _remember_original(self._root, change.path, change.before, stripped)

    def _open(self, path: str) -> str:
        name = self.real_name(path)
        if name not in self._before:
            file = self._root / name
            for folder in file.parents:
                if folder.is_file():
                    raise RetroError(f"{folder} is a file, so {name} cannot be written; move it away")
            self._before[name] = self._after[name] = files.read_exact(file) if file.exists() else None
        return name


class _Difference(msgspec.Struct):
    """How a file differed, before `init`, from what `--remove` would leave: by an empty `hooks`, say.

    In the text with this digest, `middle` belongs between the first `head` and last `tail` characters.
    Settings may hold secrets, so only those characters are kept, in an ignored file.
    """

    digest: str
    head: int
    tail: int
    middle: str


def _remember_original(root: Path, name: str, original: str | None, stripped: str | None) -> None:
    """Note how to get from `stripped`, which a removal would leave, back to `original`."""
    if original is None or original == stripped:
        return _original_path(root, name).unlink(missing_ok=True)
    left = stripped or ""
    head = len(os.path.commonprefix([original, left]))
    tail = len(os.path.commonprefix([original[head:][::-1], left[head:][::-1]]))
    files.make_ignored(layout.writable(root, layout.BUFFERS))
    difference = _Difference(digest(left), head, tail, original[head : len(original) - tail])
    files.write(_original_path(root, name), msgspec.json.encode(difference))
    return None


def _restored(root: Path, name: str, stripped: str | None) -> str | None:
    """The original, if nothing else in the file has changed since; else `stripped`."""
    known, left = from_json(files.peek(_original_path(root, name)), _Difference), stripped or ""
    if not known or known.digest != digest(left):
        return stripped
    return left[: known.head] + known.middle + left[len(left) - known.tail :]


def _original_path(root: Path, name: str) -> Path:
    return layout.writable(root, f"{layout.BUFFERS}/originals/{digest(name)[:16]}.json")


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
        listed = Repository(self._root).ignored(names) if self._path else []
        return [name for name in listed if not self._hid(name)]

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
