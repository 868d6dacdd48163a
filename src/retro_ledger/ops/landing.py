"""Ask git where a fix landed, and whether it was taken out again."""

from collections.abc import Sequence
from pathlib import Path

from retro_ledger import git, patches
from retro_ledger.store.fixes import Record

#: How far back to look, in commits that touch a fix's files, when the commit it was staged on is gone.
_MAX_COMMITS = 200
#: Their files are named for the fix, and a reviewer is expected to edit them before they land.
_OWN_FILES = ("lesson", "new-skill")


def holds(top: Path, record: Record, commit: str) -> bool:
    """Whether the files of a commit contain the fix."""
    if not record.patch:
        return False
    if record.destination in _OWN_FILES and "\n--- a/" not in record.patch:
        return bool(git.ask(top, "ls-tree", commit, "--", *record.targets))
    return patches.fits(top, commit, record.patch, record.targets, reverse=True)


def find(top: Path, record: Record) -> str | None:
    """The first commit behind HEAD that brought the fix in, however it was merged.

    Patch ids and trailers do not survive a squash, but the content does. A fix that was edited on
    the way is known by a message that names it or one of its entries.
    """
    if not record.patch:
        return None
    since = [f"^{commit}" for commit in git.known_commits(top, [record.base or ""]).values()]
    limit = [] if since else [f"--max-count={_MAX_COMMITS}"]
    shallow = git.is_shallow(top)
    for commit, parents, message in _log(top, *limit, "HEAD", *since, "--", *record.targets):
        # The edge of a shallow clone looks as if it had added every file.
        if (shallow and not parents) or "This reverts commit" in message:
            continue
        named = any(name in message for name in (record.id, *record.entries))
        if (named or holds(top, record, commit)) and not any(
            holds(top, record, parent) for parent in parents
        ):
            return commit
    return None


def reverted(top: Path, commit: str, record: Record | None) -> bool:
    """Whether HEAD has lost a fix that landed in `commit`. A fix that was reworded is not lost."""
    if not git.is_ancestor(top, commit, "HEAD"):
        return False
    if record and record.patch:
        if holds(top, record, "HEAD"):
            return False
        if holds(top, record, commit) and patches.fits(top, "HEAD", record.patch, record.targets):
            return True
    return _undone(top, commit)


def _undone(top: Path, commit: str) -> bool:
    reverts = _log(top, "--fixed-strings", f"--grep=This reverts commit {commit[:7]}", f"{commit}..HEAD")
    return any(not _undone(top, revert) for revert, _, _ in reverts)


def _log(top: Path, *args: str) -> list[tuple[str, Sequence[str], str]]:
    """Commits, oldest first, with their parents and messages."""
    options = ("--no-show-signature", "--no-follow", "--topo-order", "--reverse", "-z", "--format=%H %P%n%B")
    rows = (row.partition("\n") for row in (git.ask(top, "log", *options, *args) or "").split("\0") if row)
    return [(ids.split()[0], ids.split()[1:], message) for ids, _, message in rows]
