"""Ask git where a fix landed, and whether it was taken out again."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from retro_ledger.store.fixes import Record
from retro_ledger.store.layout import HARNESS
from retro_ledger.system import git, patches

#: How far back to look, in commits that touch a fix's files, when the commit it was staged on is gone.
_MAX_COMMITS = 200
#: Their files are named for the fix, and a reviewer is expected to edit them before they land.
_OWN_FILES = ("lesson", "new-skill")
_LINES_FOLLOWED = 20


def holds(top: Path, record: Record, commit: str) -> bool:
    """Whether the files of a commit contain the fix."""
    if not record.patch:
        return False
    if record.destination in _OWN_FILES and "\n--- a/" not in record.patch:
        return bool(git.ask(top, "ls-tree", commit, "--", *record.targets))
    return patches.contained(top, commit, record.patch, record.targets)


def find(top: Path, record: Record) -> str | None:
    """The commit behind HEAD that brought the fix in, however it was merged.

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
        if not (holds(top, record, commit) or (named and not _absent(top, record, commit, f"{commit}^"))):
            continue
        if not any(holds(top, record, parent) for parent in parents):
            return commit
    return None


def reverted(top: Path, commit: str, record: Record | None, tip: str = "HEAD") -> bool:
    """Whether `tip` has lost a fix that landed in `commit`. One that was reworded or moved is not lost."""
    if not git.is_ancestor(top, commit, tip):
        return False
    if record and record.patch:
        if not git.ask(top, "diff", "--name-only", commit, tip, "--", *record.targets) or holds(
            top, record, tip
        ):
            return False
        if holds(top, record, commit):
            return not _survives(top, record, tip, f"{commit}^")
    return _undone(top, commit, tip)


def _absent(top: Path, record: Record, commit: str, before: str) -> bool:
    """Whether the patch is still to be applied, with nothing like it in its place."""
    untouched = patches.fits(top, commit, record.patch or "", record.targets)
    return untouched and not _survives(top, record, commit, before)


def _survives(top: Path, record: Record, commit: str, before: str) -> bool:
    """Whether most lines that the fix adds have their like among those added since `before`."""
    wanted = _added(record.patch or "")[:_LINES_FOLLOWED]
    if not wanted:
        return not patches.fits(top, commit, record.patch or "", record.targets)
    diff = ("diff", "--no-color", "--no-ext-diff", "--no-renames", "--unified=0", before, commit)
    gone = set(record.targets) - set(
        (git.ask(top, "ls-tree", "-z", "--name-only", commit, "--", *record.targets) or "").split("\0")
    )
    # A file that is gone may have been renamed, so then the lines are looked for in any new file.
    new_files = git.ask(top, *diff, "--diff-filter=A", "--name-only", "-z") if gone else ""
    places = [name for name in (new_files or "").split("\0") if name and f"{HARNESS}/" not in name][:200]
    present = _added(git.ask(top, *diff, "--", *record.targets, *places) or "")
    exact = set(present)
    alike = sum(line in exact or bool(get_close_matches(line, present[:2000], 1, 0.7)) for line in wanted)
    return 2 * alike >= len(wanted)


def _added(patch: str) -> list[str]:
    return [
        line.strip()[:200] for line in re.findall(r"(?m)^\+(?!\+\+ )(.*)", patch) if re.search(r"\w", line)
    ]


def _undone(top: Path, commit: str, tip: str) -> bool:
    reverts = _log(top, "--fixed-strings", f"--grep=This reverts commit {commit[:7]}", f"{commit}..{tip}")
    return any(not _undone(top, revert, tip) for revert, _, _ in reverts)


def _log(top: Path, *args: str) -> list[tuple[str, Sequence[str], str]]:
    """Commits, oldest first, with their parents and messages."""
    options = ("--no-follow", "--topo-order", "--reverse", "-z", "--format=%H %P%n%B")
    listed = git.ask(top, "log", *git.PLAIN_LOG, *options, *args) or ""
    rows = (row.partition("\n") for row in listed.split("\0") if row)
    return [(ids.split()[0], ids.split()[1:], message) for ids, _, message in rows]
