"""Read many of a repository's objects through one git process, and never fetch one."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from retro_ledger.system import git

# Git before 2.39.4 does not know the first, and the second leaves it no way to reach a remote.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_FOLDER_MODE = b"40000"


class Objects:
    """Objects by their id. One that this clone lacks reads as None."""

    def __init__(self, top: Path, absent: set[str]) -> None:
        self._reader = git.ObjectReader(top, _OFFLINE)
        self._absent = absent

    def read(self, id: str) -> bytes | None:
        found = None if id in self._absent else self._reader.read(id)
        return found[1] if found else None

    def walk(self, tree: str) -> Iterator[tuple[str, dict[str, str] | None]]:
        """Each folder's path, with a final slash, and its files' ids by name. None for a missing folder."""
        waiting = [("", tree)]
        while waiting:
            path, id = waiting.pop()
            content = self.read(id)
            if content is None:
                yield path, None
                continue
            files = {}
            for mode, name, child in _entries(content, len(id) // 2):
                if mode == _FOLDER_MODE:
                    waiting.append((f"{path}{name}/", child))
                else:
                    files[name] = child
            yield path, files


def _entries(tree: bytes, id_bytes: int) -> Iterator[tuple[bytes, str, str]]:
    """A tree's entries. Each is stored as its mode, a space, its name, a NUL and its id in binary."""
    start = 0
    while start < len(tree):
        end = tree.index(b"\0", start)
        mode, _, name = tree[start:end].partition(b" ")
        start = end + 1 + id_bytes
        yield mode, name.decode("utf-8", "replace"), tree[end + 1 : start].hex()


def objects(top: Path, commits: Iterable[str]) -> Objects:
    """A reader for the files of these commits."""
    # Asking for an object that a partial clone left out would fetch it or, offline, end the process.
    listing = ("rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", "--stdin")
    listed = git.run(top, *listing, stdin="".join(f"{commit}\n" for commit in commits), env=_OFFLINE)
    absent = {line[1:] for line in listed.split() if line.startswith("?")}
    return Objects(top, absent)
