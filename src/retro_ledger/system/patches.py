"""Patches. Git makes and checks every one, because a miscounted hunk applies and silently loses lines."""

import io
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from retro_ledger.errors import InputError
from retro_ledger.system import files, git

_DIFF = (
    "-c",
    "diff.suppressBlankEmpty=false",
    "diff",
    "--cached",
    "--binary",
    "--unified=3",
    *git.PLAIN_DIFF,
)
_APPLY = ("apply", "--whitespace=nowarn")
# The user's own settings, such as line-end conversion, must not touch the copies that we compare.
_SEALED = {"GIT_CONFIG_NOSYSTEM": "1"} | dict.fromkeys(
    ("GIT_CONFIG_GLOBAL", "HOME", "XDG_CONFIG_HOME"), os.devnull
)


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
        _snapshot(folder)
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
    import unidiff

    start = re.search(r"(?m)^(diff --git |--- \S)", typed)
    if not start:
        raise InputError("the patch holds no diff; make one with `git diff`")
    # A staged diff ends in its footer, and a mailed one in a signature.
    patch = re.split(r"(?m)^(?:\r?\n)?## Validation\r?$|^-- \n(?=\d)", typed[start.start() :])[0]
    try:
        parsed = unidiff.PatchSet(io.StringIO(patch, newline="\n"))
    except unidiff.UnidiffParseError as error:
        raise InputError(f"the patch is malformed, or a hunk is miscounted: {str(error).strip()}") from None
    in_hunks = parsed.added + parsed.removed + 2 * sum(1 for file in parsed if len(file))
    if len(re.findall(r"(?m)^[-+]", patch)) != in_hunks:
        raise InputError("a hunk is miscounted: lines lie past its end, and git would drop them silently")
    # Made with diff.noprefix, it has no a/ and b/ for git to strip.
    bare = re.search(r"(?m)^diff --git (.+) \1$|^--- ([^\t\n]+)(?:\t.*)?\n\+\+\+ \2(?:\t|$)", patch)
    strip = ("-p0",) if bare else ()
    with _sandbox() as folder:
        for name in paths(patch, *strip):
            source = files.inside(top, name)
            if source.is_file():
                files.inside(folder, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, folder / name)
                if "\r\n" not in patch:
                    text = source.read_bytes().decode("utf-8", "surrogateescape")
                    files.write(folder / name, as_stored(top, name, text).encode("utf-8", "surrogateescape"))
        before = _snapshot(folder)
        try:
            git.run(folder, *_APPLY, *strip, stdin=patch, env=_SEALED)
        except git.GitError:
            if git.ask(folder, *_APPLY, *strip, "-R", "--check", stdin=patch, env=_SEALED) is None:
                raise
            raise InputError("the patch is applied already; stage those edits with --changed PATH") from None
        _snapshot(folder)
        return git.run(folder, *_DIFF, before, env=_SEALED)


def paths(patch: str, *options: str) -> list[str]:
    """Every path that a patch reads or writes."""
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
    return (
        text
        if converted == raw or committed.startswith(("i/crlf", "i/mixed"))
        else text.replace("\r\n", "\n")
    )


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
