"""The only caller of git."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from retro_ledger import known
from retro_ledger.errors import RetroError

if TYPE_CHECKING:
    from subprocess import Popen

#: The first whose `rev-parse` takes `--end-of-options`.
OLDEST_VERSION = (2, 30)

#: For `log` and `show`, whose output the user's settings would otherwise change.
PLAIN_LOG = ("--no-show-signature", "--encoding=UTF-8")
PLAIN_DIFF = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--no-renames"),
    *("--submodule=short", "--src-prefix=a/", "--dst-prefix=b/"),
)


class GitError(RetroError):
    """A git command failed."""


class UnusableError(GitError):
    """Git is too old, or it refuses the repository, as it does one that another user owns."""


def environment() -> dict[str, str]:
    """The environment for a child process that may call git."""
    inherited = known.load("programs")["git_variables"]["of_hooks"]
    return {name: value for name, value in os.environ.items() if name not in inherited}


def start(folder: Path, *args: str, env: Mapping[str, str] | None = None) -> "Popen[bytes]":
    """A running git, with a pipe for each of its streams."""
    import subprocess  # Late, because `observe` seldom runs git.

    preferences = known.load("programs")["git_variables"]["preferences"]
    kept = {name: value for name, value in environment().items() if name not in preferences}
    try:
        return subprocess.Popen(
            ("git", *args),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**kept, "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", **(env or {})},
        )
    except OSError as error:
        raise GitError(f"cannot run git in {folder}: {error.strerror}") from None


def _finish(child: "Popen[bytes]", stdin: str = "") -> tuple[str, str]:
    """What git printed, and its complaint, which is empty if it succeeded."""
    with child:
        try:
            out, err = child.communicate(stdin.encode("utf-8", "surrogateescape"))
        finally:
            child.kill()
    complaint = ""
    if child.returncode:
        complaint = (err or out).decode("utf-8", "replace").strip() or f"exit code {child.returncode}"
    return out.decode("utf-8", "surrogateescape"), complaint


def run(folder: Path, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Git's exact output. Bytes that are not UTF-8 survive a round trip through `stdin`."""
    child = start(folder, *args, env=env)
    output, complaint = _finish(child, stdin)
    if not complaint:
        return output
    # Git exits 1 to say "no". A higher code may mean that it never read the repository.
    if child.returncode != 1:
        require_usable(folder)
    command = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
    raise GitError(f"git {command} failed: {complaint}")


def ask(folder: Path, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str | None:
    """Git's trimmed answer to a question that may have none, such as HEAD outside a repository.

    A ledger can be read without git. One that refuses the repository still raises `UnusableError`.
    """
    try:
        return run(folder, *args, stdin=stdin, env=env).strip()
    except UnusableError:
        raise
    except GitError:
        return None


def require_usable(folder: Path) -> None:
    """Raise `UnusableError` if the folder is in a repository that git cannot or will not work in."""
    top = top_level(folder)
    # Sandboxes put an empty `.git` in a folder that has none, and that is no repository.
    if not (top and folder.is_dir() and ((top / ".git").is_file() or (top / ".git/HEAD").exists())):
        return
    import shutil  # Late, because `observe` would pay for it on every call.

    if not shutil.which("git"):
        raise UnusableError("git is not installed, or not on the PATH")
    found = re.search(r"(\d+)\.(\d+)", _finish(start(folder, "--version"))[0])
    if found and (int(found[1]), int(found[2])) < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        raise UnusableError(f"git {found[0]} is too old; install git {oldest} or later")
    _, complaint = _finish(start(folder, "rev-parse", "--git-dir"))
    if complaint:
        raise UnusableError(f"git cannot read this repository: {complaint.removeprefix('fatal: ')}")


def top_level(start: Path) -> Path | None:
    """The top of the checkout that holds `start`."""
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


def own_folder(top: Path) -> Path:
    """The checkout's git folder, which is elsewhere when `.git` is a file.

    Git is not asked, so that a buffer stays where it is when git refuses the repository.
    """
    if not (top / ".git").is_file():
        return top / ".git"
    named = top / os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir:").strip()
    return named if (named / "HEAD").is_file() else top / ".git"


def common_folder(top: Path) -> Path | None:
    """The git folder that a linked worktree shares with the others; None in a main checkout."""
    pointer = own_folder(top) / "commondir"
    if not pointer.is_file():
        return None
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).strip()).resolve()


def head_from_files(top: Path) -> tuple[str, str] | None:
    """What `head` gives, with no process. None unless HEAD is a branch that has a file of its own."""
    own = own_folder(top)
    with suppress(OSError, ValueError):
        branch = (own / "HEAD").read_text("utf-8").strip().partition("ref: refs/heads/")[2]
        commit = ((common_folder(top) or own) / "refs/heads" / branch).read_text("ascii").strip()
        if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
            return commit, branch
    return None


def head(folder: Path) -> tuple[str | None, str | None]:
    """The current commit and branch, as far as there are any."""
    commit, _, name = (ask(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD") or "").partition("\n")
    name = name or ask(folder, "symbolic-ref", "--quiet", "HEAD") or ""
    return commit or None, name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None


def without_login(url: str) -> str:
    """A remote's address, fit to show or store."""
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)
