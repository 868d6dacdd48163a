"""Find the commit that brought a fix in, and what that commit changed."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from retro_ledger.problems.verdicts import lines
from retro_ledger.problems.verdicts.change import Change
from retro_ledger.store.fixes import Record
from retro_ledger.store.layout import HARNESS
from retro_ledger.system import git, hunks
from retro_ledger.system.hunks import FilePatch
from retro_ledger.system.repository import Commit, Repository

#: How far back to look, in commits that touch a fix's files, when the commit it was staged on is gone.
_MAX_COMMITS = 200
#: Their files are named for the fix, and a reviewer is expected to edit them before they land.
_OWN_FILES = ("lesson", "new-skill")


def find(repository: Repository, record: Record, base: str | None) -> str | None:
    """The commit behind HEAD that brought the fix in, however it was merged.

    `base` is the commit that the fix was staged on, if this clone has it. Patch ids and trailers do not
    survive a squash, but the content does. A fix that was edited on the way is known by a message that
    names it or one of its entries.
    """
    patches = hunks.parse(record.patch or "")
    since = [f"^{base}"] if base else [f"--max-count={_MAX_COMMITS}"]
    oldest_first = ("--topo-order", "--reverse")
    for commit in repository.log(*oldest_first, "HEAD", *since, "--", *record.targets) if patches else ():
        # The edge of a shallow clone looks as if it had added every file.
        if (not commit.parents and repository.shallow) or "This reverts commit" in commit.message:
            continue
        change = Change(repository, patches, base or f"{commit.id}^")
        if _brings(change, record, patches, commit):
            return commit.id
    return None


def _brings(change: Change, record: Record, patches: list[FilePatch], commit: Commit) -> bool:
    if any(change.holds_in_place(parent) for parent in commit.parents):
        return False
    if change.holds_in_place(commit.id):
        return True
    before = f"{commit.id}^"
    if record.destination in _OWN_FILES and all(patch.created for patch in patches):
        return all(change.version(commit.id))
    edits = list(_edits(change, before, commit.id))
    if any(name in commit.message for name in (record.id, *record.entries)):
        return any(new for _, new in edits) or "changed" in change.checked(commit.id)
    # Two fixes of one line are merged by hand into a line that neither patch has.
    whole = bool(edits) and all(kept for kept, _ in edits) and not change.holds(commit.id)
    return whole and all(rating == "present" for rating in change.checked(commit.id))


def _edits(change: Change, before: str, commit: str) -> Iterator[tuple[bool, bool]]:
    """For each added line: whether the commit has its words, and whether it brings anything like it."""
    for line in change.added:
        arrivals = change.arrivals(before, commit, line.path)
        edited = lines.successor(line.text, arrivals, arrivals)
        merged = bool(edited and line.replaced and lines.keeps_words(line.replaced, line.text, edited))
        yield merged or line.text in change.lines(commit, line.path), edited is not None


def diffs(top: Path, landings: Collection[str]) -> dict[str, list[FilePatch]]:
    """What each commit changed against its first parent, outside the ledger."""
    options = (
        *("--no-walk", "--stdin", "--format=%x00%H", "--patch", "-m", "--first-parent", "--unified=1"),
        *("--full-history", "--no-follow", "--root", *git.PLAIN_DIFF),
    )
    printed = git.run(
        top,
        *("-c", "core.bigFileThreshold=1m", "log", *git.PLAIN_LOG, *options),
        *("--", ".", f":(exclude)*{HARNESS}/*"),
        stdin="".join(f"{commit}\n" for commit in landings),
        env={"GIT_LITERAL_PATHSPECS": "0"},
    )
    parts = re.split(r"(?m)^\0([0-9a-f]{40,64})$", printed)
    return {commit: hunks.parse(patch) for commit, patch in zip(parts[1::2], parts[2::2], strict=True)}
