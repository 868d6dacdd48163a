"""Read a git repository: its refs, its commits and their files. Nothing here changes it."""

import os
import re
import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retro_ledger.system import git

if TYPE_CHECKING:
    from subprocess import Popen

# Git before 2.39.4 does not know the first, and the second leaves it no way to reach a remote.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_FOLDER = "40000"
_SUBMODULE = "160000"
_TRUNK_NAMES = ("main", "master", "trunk", "develop")


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    time: datetime
    message: str


class Blob(NamedTuple):
    """A file as one commit has it."""

    mode: str
    id: str

    @property
    def is_regular(self) -> bool:
        """Neither a symlink nor a submodule."""
        return self.mode.startswith("100")


class Repository:
    """Git runs in `folder`. Outside a repository, and before the first commit, every answer is empty.

    Answers about `head` and about files are remembered, so make a new one after a commit. One that
    is `offline` never fetches what a partial clone left out.
    """

    def __init__(self, folder: Path, *, offline: bool = False) -> None:
        self.folder = folder
        self._env = _OFFLINE if offline else None
        self._absent: set[str] = set()
        self._trees: dict[str, tuple[str, bytes]] = {}
        self._rows: dict[tuple[str, str], Blob | None] = {}
        self._files: dict[tuple[str, str], Blob | None] = {}

    def ask(self, *args: str, lines: Iterable[str] = ()) -> str:
        """Git's trimmed answer, or nothing if it has none. `lines` are its standard input."""
        stdin = "".join(f"{line}\n" for line in lines)
        return git.ask(self.folder, *args, stdin=stdin, env=self._env) or ""

    def resolve(self, revision: str) -> str | None:
        """The id of the commit that a branch, tag or other revision names."""
        options = ("--verify", "--quiet", "--end-of-options")
        return self.ask("rev-parse", *options, f"{revision}^{{commit}}") or None

    @cached_property
    def head(self) -> str | None:
        return self.resolve("HEAD")

    @cached_property
    def shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def known_commits(self, names: Iterable[str]) -> dict[str, str]:
        """The full id of each name that is a commit here. Names come from files, so only hex counts."""
        asked = {f"{name}^{{commit}}": name for name in names if re.fullmatch(r"[0-9a-fA-F]{7,64}", name)}
        return {asked[name]: commit for name, commit in self.ids(asked).items()}

    def ids(self, names: Collection[str]) -> dict[str, str]:
        """The id of each object that exists, by a name such as `main:docs`."""
        answers = self.ask("cat-file", "--batch-check=%(objectname)", lines=names) if names else ""
        return {name: id for name, id in zip(names, answers.splitlines(), strict=False) if " " not in id}

    def trunks(self) -> list[str]:
        """The refs that work is merged into: each remote's default branch first, then the usual names."""
        usual = [f"refs/{place}/{name}" for place in ("remotes/*", "heads") for name in _TRUNK_NAMES]
        listed = self.ask("for-each-ref", "--format=%(refname) %(symref)", "refs/remotes/*/HEAD", *usual)
        rows = sorted((line.split() for line in listed.splitlines()), key=len, reverse=True)
        return list(dict.fromkeys(row[-1] for row in rows))

    def worktrees(self) -> list[Path]:
        """Every checkout that git knows of, the main one first. Some may have been deleted."""
        return list(map(Path, re.findall(r"(?m)^worktree (.+)", self.ask("worktree", "list", "--porcelain"))))

    def remote_url(self) -> str | None:
        return self.ask("remote", "get-url", "origin") or None

    def log(self, *args: str, revisions: Iterable[str] = ()) -> list[Commit]:
        """The commits that `git log` lists, in its order. `revisions` may be too many for arguments."""
        options = (*git.PLAIN_LOG, "--no-follow", "-z", "--format=%ct %H %P%n%B", "--stdin")
        commits = []
        for row in filter(None, self.ask("log", *options, *args, lines=revisions).split("\0")):
            header, _, message = row.partition("\n")
            seconds, commit, *parents = header.split()
            commits.append(Commit(commit, tuple(parents), _time(seconds), message))
        return commits

    def head_moves(self, most: int) -> list[tuple[datetime, str]]:
        """When this checkout came to each of its latest commits, newest first."""
        options = ("--walk-reflogs", "--date=unix", "--format=%gd %H", f"--max-count={most}")
        log = self.ask("log", *git.PLAIN_LOG, *options, "HEAD", "--")
        return [(_time(seconds), commit) for seconds, commit in re.findall(r"@\{(\d+)\} (\w+)", log)]

    def blame(self, path: str) -> dict[int, tuple[str, datetime]]:
        """By line number, the commit and author's time of each committed line of a work tree's file."""
        printed = self.ask("blame", "--line-porcelain", "--", path)
        rows = re.findall(r"(?m)^(\w{40,}) \d+ (\d+).*\n.*\n.*\nauthor-time (\d+)", printed)
        return {int(line): (commit, _time(seconds)) for commit, line, seconds in rows if commit.strip("0")}

    def tracked(self, *paths: str) -> list[str]:
        """The files in the index, below `paths` if any are given. Paths start at `folder`."""
        return list(filter(None, self.ask("ls-files", "-z", "--", *paths).split("\0")))

    def ignored(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths that git would not add. They need not exist."""
        asked, patterns = "".join(f"{path}\0" for path in paths), {"GIT_LITERAL_PATHSPECS": "0"}
        listed = git.ask(self.folder, "check-ignore", "-z", "--stdin", stdin=asked, env=patterns) or ""
        return list(filter(None, listed.split("\0")))

    def files(self, commit: str, *paths: str) -> dict[str, Blob]:
        """A commit's files, below `paths` if any are given. Paths start at `folder`."""
        listed = self.ask("ls-tree", "-r", "-z", commit, "--", *paths)
        rows = re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)", listed)
        return {path: Blob(mode, id) for mode, id, path in rows}

    def find(self, commit: str, path: str) -> Blob | None:
        """One file of a commit, by its path from the top. Many such questions cost one process."""
        if (commit, path) not in self._files:
            found: Blob | None = Blob(_FOLDER, f"{commit}^{{tree}}")
            for name in path.split("/"):
                found = self._row(found.id, name) if found and found.mode == _FOLDER else None
            self._files[commit, path] = found if found and found.mode != _FOLDER else None
        return self._files[commit, path]

    def text(self, blob: Blob | None) -> str:
        """The text that a diff would show. Bytes that are not UTF-8 survive a round trip through git."""
        if blob is None:
            return ""
        if blob.mode == _SUBMODULE:
            return f"Subproject commit {blob.id}\n"
        return (self.read(blob.id) or b"").decode("utf-8", "surrogateescape")

    def read(self, name: str) -> bytes | None:
        """An object's content, or None if this clone has no such object."""
        found = self._object(name)
        return found[1] if found else None

    def note_absent(self, commits: Iterable[str]) -> None:
        """Learn which of these commits' objects a partial clone lacks: offline, asking for one ends git."""
        listing = ("rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", "--stdin")
        self._absent.update(line[1:] for line in self.ask(*listing, lines=commits).split() if line[0] == "?")

    def walk(self, tree: str) -> Iterator[tuple[str, dict[str, str] | None]]:
        """Each folder's path, with a final slash, and its files' ids by name. None for a missing folder."""
        waiting = [("", tree)]
        while waiting:
            path, id = waiting.pop()
            content = self.read(id)
            if content is None:
                yield path, None
                continue
            rows = [(os.fsdecode(name), blob) for name, blob in _rows(id, content, rb"[^\0]+")]
            waiting += [(f"{path}{name}/", blob.id) for name, blob in rows if blob.mode == _FOLDER]
            yield path, {name: blob.id for name, blob in rows if blob.mode != _FOLDER}

    def _row(self, tree: str, name: str) -> Blob | None:
        if tree not in self._trees:
            self._trees[tree] = self._object(tree) or ("", b"")
        id, content = self._trees[tree]
        if (id, name) not in self._rows:
            _, blob = next(_rows(id, content, re.escape(os.fsencode(name))), (b"", None))
            self._rows[id, name] = blob
        return self._rows[id, name]

    @cached_property
    def _reader(self) -> "Popen[bytes]":
        child = git.start(self.folder, "cat-file", "--batch", env=self._env)
        weakref.finalize(self, _stop, child)
        return child

    def _object(self, name: str) -> tuple[str, bytes] | None:
        """An object's id and content."""
        if name in self._absent:
            return None
        questions, answers = self._reader.stdin, self._reader.stdout
        assert questions and answers
        with suppress(BrokenPipeError):
            questions.write(f"{name}\n".encode())
            questions.flush()
        header = answers.readline().split()
        if header and not header[-1].isdigit():
            return None
        content = answers.read(int(header[-1])) if header else b""
        if answers.read(1) != b"\n":
            git.require_usable(self.folder)
            raise git.GitError(f"git cannot read the object {name}; `git fsck` says why")
        return header[0].decode(), content


def _rows(id: str, tree: bytes, name: bytes) -> Iterator[tuple[bytes, Blob]]:
    """A tree's rows whose names match a pattern. Each is a mode, a space, a name, a NUL and a binary id."""
    size = len(id) // 2
    next_row = re.compile(rb"(?s)(?:[^\0]+\0.{%d})*?(\d+) (%b)\0(.{%d})" % (size, name, size))
    position = 0
    while row := next_row.match(tree, position):
        yield row[2], Blob(row[1].decode(), row[3].hex())
        position = row.end()


def _time(seconds: str) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def _stop(child: "Popen[bytes]") -> None:
    with suppress(BrokenPipeError), child:
        child.kill()


class Graph:
    """The history that leads from some commits, the `roots`, up to `tips`."""

    def __init__(self, repository: Repository, roots: Collection[str], tips: Collection[str]) -> None:
        shared = repository.ask("merge-base", "--octopus", *roots)
        #: For `git log`: leaves out what is older than all the roots.
        self.limit = [f"^{shared}^@"] if shared else []
        revisions = [*roots, *tips, *self.limit]
        self.commits = {it.id: it for it in repository.log("--topo-order", "--reverse", revisions=revisions)}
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
