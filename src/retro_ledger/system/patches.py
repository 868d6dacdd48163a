"""Patches. Git makes and checks every one, because a miscounted hunk applies and silently loses lines."""

import io
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retro_ledger.errors import InputError
from retro_ledger.system import files, git

if TYPE_CHECKING:
    from unidiff import Hunk, PatchSet

_DIFF = ("-c", "diff.suppressBlankEmpty=false", "diff", "--cached", "--binary", "-U3", *git.PLAIN_DIFF)
_APPLY = ("apply", "--whitespace=nowarn")
# The user's own settings, such as line-end conversion, must not touch the copies that we compare.
_SEALED = {"GIT_CONFIG_NOSYSTEM": "1"} | dict.fromkeys(
    ("GIT_CONFIG_GLOBAL", "HOME", "XDG_CONFIG_HOME"), os.devnull
)


class Edit(NamedTuple):
    """A run of changed lines, with the unchanged lines that the patch shows around it."""

    above: tuple[str, ...]
    removed: tuple[str, ...]
    added: tuple[str, ...]
    below: tuple[str, ...]

    @property
    def only_respaces(self) -> bool:
        return " ".join(self.removed).split() == " ".join(self.added).split()


class FilePatch(NamedTuple):
    """`mode` is set when the patch changes it. `ids` start the old and the new blob's id."""

    path: str
    edits: tuple[Edit, ...]
    created: bool
    deleted: bool
    mode: str | None
    ids: tuple[str, str] | None


def from_contents(old: Mapping[str, str | None], new: Mapping[str, str], modes_from: Path) -> str:
    """The patch that turns each file's old text (None: no such file) into its new text."""
    with _sandbox() as folder:
        for name, text in old.items():
            if text is not None:
                files.write(folder / name, text)
                if (modes_from / name).is_file():
                    shutil.copymode(modes_from / name, folder / name)
        before = _snapshot(folder)
        for name, text in new.items():
            files.write(folder / name, text)
        git.run(folder, "add", "--all", "--force", env=_SEALED)
        scripts = [name for name, text in new.items() if old[name] is None and text.startswith("#!")]
        if scripts:
            git.run(folder, "update-index", "--chmod=+x", "--", *scripts, env=_SEALED)
        return git.run(folder, *_DIFF, before, env=_SEALED)


def from_work_tree(top: Path, names: Sequence[str]) -> str:
    """What has changed in these paths since HEAD, new files included. The user's index is not touched."""
    with _index() as env:
        git.run(top, "read-tree", "HEAD", env=env)
        git.run(top, "add", "--all", "--", *names, env=env)
        return git.run(top, *_DIFF, "HEAD", env=env)


def from_text(top: Path, typed: str) -> str:
    """Someone's patch, checked strictly against the work tree and written again by git."""
    start = re.search(r"(?m)^(diff --git |--- \S)", typed)
    if not start:
        raise InputError("the patch holds no diff; make one with `git diff`")
    # A staged diff ends in its footer, and a mailed one in a signature.
    patch = re.split(r"(?m)^(?:\r?\n)?## Validation\r?$|^-- \n(?=\d)", typed[start.start() :])[0]
    parsed = _patch_set(patch)
    in_hunks = parsed.added + parsed.removed + 2 * sum(1 for file in parsed if len(file))
    if len(re.findall(r"(?m)^[-+]", patch)) != in_hunks:
        raise InputError("a hunk is miscounted: lines lie past its end, and git would drop them silently")
    # Made with diff.noprefix, it has no a/ and b/ for git to strip.
    bare = re.search(r"(?m)^diff --git (.+) \1$|^--- ([^\t\n]+)(?:\t.*)?\n\+\+\+ \2(?:\t|$)", patch)
    strip = ("-p0",) if bare else ()
    with _sandbox() as folder:
        _copy(top, folder, _foreign_paths(patch, *strip), exact="\r\n" in patch)
        before = _snapshot(folder)
        try:
            git.run(folder, *_APPLY, *strip, stdin=patch, env=_SEALED)
        except git.GitError:
            if git.ask(folder, *_APPLY, *strip, "-R", "--check", stdin=patch, env=_SEALED) is None:
                raise
            raise InputError("the patch is applied already; stage those edits with --changed PATH") from None
        git.run(folder, "add", "--all", "--force", env=_SEALED)
        return git.run(folder, *_DIFF, before, env=_SEALED)


def _copy(top: Path, folder: Path, names: Iterable[str], *, exact: bool = False) -> None:
    """Copy the files that exist, with the line ends that git would commit unless they must be `exact`."""
    for name in names:
        source = files.inside(top, name)
        if source.is_file():
            files.inside(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, folder / name)
            if not exact:
                text = source.read_bytes().decode("utf-8", "surrogateescape")
                files.write(folder / name, as_stored(top, name, text).encode("utf-8", "surrogateescape"))


def tried_in_turn(
    top: Path, patches: Sequence[str], names: Iterable[str]
) -> tuple[list[bool], dict[str, str]]:
    """Whether each patch applies after those before it, and then the named files' texts. Copies are used."""
    with _sandbox() as folder:
        _copy(top, folder, {name for patch in patches for name in paths(patch)})
        applied = [git.ask(folder, *_APPLY, stdin=patch, env=_SEALED) is not None for patch in patches]
        return applied, {name: files.read_exact(folder / name) for name in names if (folder / name).is_file()}


def parse(patch: str) -> list[FilePatch]:
    """What a patch does to each file. It must come from git, with no renames and with `a/` and `b/`."""
    found = []
    for section in re.split(r"(?m)^diff --git ", patch)[1:]:
        header, marker, body = section.partition("\n@@ ")
        names = header.partition("\n")[0]
        mode = re.search(r"(?m)^new mode (\d+)", header)
        ids = re.search(r"(?m)^index (\w+)\.\.(\w+)", header)
        hunks: list[Hunk] = []
        # unidiff misreads some file names, so it gets only the hunks. Miscounted ones say nothing.
        with suppress(InputError):
            hunks = _patch_set(f"--- a\n+++ b{marker}{body}\n")[0]
        found.append(
            FilePatch(
                path=_unquoted(names[: len(names) // 2]).removeprefix("a/"),
                edits=tuple(edit for hunk in hunks for edit in _edits(hunk)),
                created="\nnew file mode " in header,
                deleted="\ndeleted file mode " in header,
                mode=mode[1] if mode else None,
                ids=(ids[1], ids[2]) if ids else None,
            )
        )
    return found


def _patch_set(patch: str) -> "PatchSet":
    import unidiff  # Late, because a harvest with no fixes would pay for it.

    try:
        return unidiff.PatchSet(io.StringIO(patch, newline="\n"))
    except unidiff.UnidiffParseError as error:
        raise InputError(f"the patch is malformed, or a hunk is miscounted: {str(error).strip()}") from None


def _edits(hunk: "Hunk") -> list[Edit]:
    lines = [str(line).removesuffix("\n") for line in hunk if line.line_type in (" ", "-", "+")]
    runs = [[], *(list(run) for _, run in groupby(lines, lambda line: line[0] == " ")), []]
    return [
        Edit(_marked(above, " "), _marked(run, "-"), _marked(run, "+"), _marked(below, " "))
        for above, run, below in zip(runs, runs[1:], runs[2:], strict=False)
        if run[0][0] != " "
    ]


def _marked(lines: list[str], mark: str) -> tuple[str, ...]:
    return tuple(line[1:] for line in lines if line[0] == mark)


def _unquoted(name: str) -> str:
    """Git quotes an unusual name as C would, byte by byte."""
    if not name.startswith('"'):
        return name
    raw = name[1:-1].encode("utf-8", "surrogateescape").decode("unicode_escape").encode("latin-1")
    return raw.decode("utf-8", "surrogateescape")


def paths(patch: str) -> list[str]:
    """Every path in a patch that git made here."""
    return sorted({file.path for file in parse(patch)})


def _foreign_paths(patch: str, *options: str) -> list[str]:
    """Every path that someone's patch reads or writes."""
    # Outside any repository: in a subfolder of one, git passes over paths in silence.
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_CEILING_DIRECTORIES": str(Path(folder).parent)}
        listed = "".join(
            git.run(Path(folder), "apply", "--numstat", "-z", *options, *way, stdin=patch, env=env)
            for way in ((), ("-R",))
        )
    return sorted({row.split("\t", 2)[-1] for row in listed.split("\0") if row})


def apply(top: Path, patch: str, *options: str) -> None:
    git.run(top, *_APPLY, *options, stdin=patch)


def fits(top: Path, commit: str, patch: str, names: Sequence[str]) -> bool:
    """Whether the patch applies to a commit."""
    listed = git.ask(top, "ls-tree", "-r", "-z", commit, "--", *names)
    if listed is None:
        return False
    # Git only warns when a file's mode is not the one that a patch expects.
    expected = Counter(re.findall(r"(?m)^old mode (\d+)$", patch))
    if not expected <= Counter(row[:6] for row in listed.split("\0")):
        return False
    with _index() as env:
        git.run(top, "update-index", "-z", "--index-info", stdin=listed, env=env)
        return git.ask(top, *_APPLY, "--check", "--cached", stdin=patch, env=env) is not None


def as_stored(top: Path, name: str, text: str) -> str:
    """A file's text with the line ends that git would commit, which are the ones that a patch needs."""
    if "\r\n" not in text or not (top / ".git").exists():
        return text
    converted = git.ask(top, "hash-object", "--stdin", f"--path={name}", stdin=text)
    raw = git.ask(top, "hash-object", "--stdin", "--no-filters", stdin=text)
    committed = git.ask(top, "ls-files", "--eol", "--", name) or ""
    is_kept = converted == raw or committed.startswith(("i/crlf", "i/mixed"))
    return text if is_kept else text.replace("\r\n", "\n")


@contextmanager
def worktree(top: Path, commit: str, *options: str) -> Iterator[Path]:
    """A throwaway checkout of a commit, gone afterwards whatever happens."""
    with tempfile.TemporaryDirectory(prefix="retro-") as parent:
        folder = Path(parent).resolve() / (top.name or "checkout")
        try:
            quiet = ("-c", f"core.hooksPath={os.devnull}", "worktree", "add", "--quiet")
            git.run(top, *quiet, *(options or ("--detach",)), str(folder), commit)
            yield folder
        finally:
            # Git refuses to remove a worktree that a command has damaged, but forgets one that is gone.
            shutil.rmtree(folder, ignore_errors=True)
            git.ask(top, "worktree", "remove", "--force", "--force", str(folder))


@contextmanager
def _index() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        yield {"GIT_INDEX_FILE": str(Path(folder, "index"))}


@contextmanager
def _sandbox() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        git.run(Path(name), "init", "--quiet", "--template=", env=_SEALED)
        files.write(Path(name, ".git", "info", "attributes"), "* -text -filter -ident\n")
        yield Path(name)


def _snapshot(folder: Path) -> str:
    git.run(folder, "add", "--all", "--force", env=_SEALED)
    return git.run(folder, "write-tree", env=_SEALED).strip()
