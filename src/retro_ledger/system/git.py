"""The only caller of git."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from retro_ledger.errors import RetroError

# Set when git runs a hook, and they would point our calls at that hook's repository or index.
_INHERITED = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}


#: For `log` and `show`, whose output the user's settings would otherwise change.
PLAIN_LOG = ("--no-show-signature", "--encoding=UTF-8")


class GitError(RetroError):
    """A git command failed."""


def environment() -> dict[str, str]:
    """The environment for a child process that may call git."""
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


def run(folder: Path, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Git's exact output. Bytes that are not UTF-8 survive a round trip through `stdin`."""
    try:
        done = subprocess.run(
            ("git", *args),
            cwd=folder,
            input=stdin.encode("utf-8", "surrogateescape"),
            capture_output=True,
            env={**environment(), "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", **(env or {})},
            check=False,
        )
    except OSError as error:
        raise GitError(f"cannot run git in {folder}: {error.strerror}") from None
    if done.returncode:
        command = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
        said = (done.stderr or done.stdout).decode("utf-8", "replace").strip()
        raise GitError(f"git {command} failed: {said or f'exit code {done.returncode}'}")
    return done.stdout.decode("utf-8", "surrogateescape")


def ask(folder: Path, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str | None:
    """Git's trimmed answer to a question that may have none, such as HEAD outside a repository."""
    try:
        return run(folder, *args, stdin=stdin, env=env).strip()
    except GitError:
        return None


def top_level(start: Path) -> Path | None:
    """The top of the checkout that holds `start`."""
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


def own_folder(top: Path) -> Path:
    """The checkout's git folder, which is elsewhere when `.git` is a file."""
    return top / (((top / ".git").is_file() and ask(top, "rev-parse", "--git-dir")) or ".git")


def common_folder(top: Path) -> Path | None:
    """The git folder that a linked worktree shares with the others; None in a main checkout."""
    if not (top / ".git").is_file():
        return None
    own, _, common = (ask(top, "rev-parse", "--git-dir", "--git-common-dir") or "").partition("\n")
    return (top / common).resolve() if common and (top / own).resolve() != (top / common).resolve() else None


def head(folder: Path) -> tuple[str | None, str | None]:
    """The current commit and branch, as far as there are any."""
    commit, _, name = (ask(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD") or "").partition("\n")
    name = name or ask(folder, "symbolic-ref", "--quiet", "HEAD") or ""
    return commit or None, name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None


def known_commits(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """The full id of each name that is a commit here. Names come from files, so only hex is asked about."""
    asked = sorted({name for name in names if re.fullmatch(r"[0-9a-fA-F]{7,64}", name)})
    if not asked:
        return {}
    question = "".join(f"{name}^{{commit}}\n" for name in asked)
    answers = ask(folder, "cat-file", "--batch-check=%(objectname)", stdin=question) or ""
    return {
        name: answer for name, answer in zip(asked, answers.splitlines(), strict=False) if " " not in answer
    }


def is_ancestor(folder: Path, older: str, newer: str) -> bool:
    return ask(folder, "merge-base", "--is-ancestor", older, newer) is not None


def is_shallow(folder: Path) -> bool:
    return ask(folder, "rev-parse", "--is-shallow-repository") == "true"


def trunks(folder: Path) -> list[str]:
    """The refs that work is merged into: each remote's default branch first, then the usual names."""
    usual = [
        f"refs/{place}/{name}"
        for place in ("remotes/*", "heads")
        for name in ("main", "master", "trunk", "develop")
    ]
    listed = ask(folder, "for-each-ref", "--format=%(refname) %(symref)", "refs/remotes/*/HEAD", *usual) or ""
    rows = sorted((line.split() for line in listed.splitlines()), key=len, reverse=True)
    return list(dict.fromkeys(row[-1] for row in rows))


def without_login(url: str) -> str:
    """A remote's address, fit to show or store."""
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)
