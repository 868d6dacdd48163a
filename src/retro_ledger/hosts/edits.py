"""Edits to a project's files, made in memory so that one which fails stops them all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from retro_ledger.agents.wiring.parts import Part
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.hosts import originals
from retro_ledger.system import files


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
        with _blaming(part.path):
            name = self._open(part.path)
            text = self._after[name]
            self._after[name] = added = part.added(text)
            if not part.is_in(text or ""):
                self._added.setdefault(name, []).append(part)
            self.remarks.append(part.remark(added))

    def remove(self, part: Part) -> None:
        with _blaming(part.path):
            name = self._open(part.path)
            text = self._after[name]
            if text is None:
                return
            left = part.removed(text)
            if left != text:
                self._after[name] = originals.restored(self._root, name, left)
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
                originals.forget(self._root, change.path)

    def _remember(self, change: FileChange) -> None:
        stripped = change.after
        for part in reversed(self._added.get(change.path, [])):
            stripped = stripped and part.removed(stripped)
        if stripped != change.after:
            originals.remember(self._root, change.path, change.before, stripped)

    def _open(self, path: str) -> str:
        name = self.real_name(path)
        if name not in self._before:
            file = self._root / name
            for folder in file.parents:
                if folder.is_file():
                    raise RetroError(f"{folder} is a file, so {name} cannot be written; move it away")
            self._before[name] = self._after[name] = files.read_exact(file) if file.exists() else None
        return name


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise FormatError(f"{error.reason}; nothing was written", error.line, name) from None
