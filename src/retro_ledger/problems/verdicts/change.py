"""Whether a commit has a patch, and what later edits made of the lines that the patch added."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from retro_ledger.problems.verdicts import lines
from retro_ledger.problems.verdicts.lines import Presence
from retro_ledger.system import files
from retro_ledger.system.patches import Edit, FilePatch
from retro_ledger.system.repository import Blob, Repository

#: Of a large patch, only so many files and so many lines of each are checked.
_MAX_LINES = 40
_MAX_FILES = 20

#: Takes the change and a commit. A bound method would make a cycle, which keeps git's process alive.
_Check = Callable[["Change", str], Presence]


@dataclass(frozen=True, slots=True)
class Added:
    """A line that its file did not have before the fix. `replaced` is the line that it is an edit of.

    The first line of an edit has `neighbours`: the unchanged lines above and below the edit.
    """

    path: str
    text: str
    replaced: str | None
    neighbours: tuple[str, ...]


class Change:
    """A patch, taken apart into what can be looked for in any commit.

    Most of it is `added` lines. Each other part has a check: a deletion, a mode, a binary file, or a line
    that the file already had elsewhere.

    `before` is a commit without the patch, and `landing` the one that brought it in.
    """

    def __init__(
        self, repository: Repository, patches: Sequence[FilePatch], before: str, landing: str = ""
    ) -> None:
        self.repository = repository
        self._before = before
        self._landing = landing
        self._lines: dict[tuple[str, Blob | None], list[str]] = {}
        self._ratings: dict[object, list[Presence]] = {}
        self._held: dict[object, bool] = {}
        patches = patches[:_MAX_FILES]
        self.paths = [patch.path for patch in patches]
        # Indentation counts only where it is all that the fix changed, as with a Makefile's tabs.
        self._only_respaced = {patch.path for patch in patches if _only_spacing(patch)}
        self.added: list[Added] = []
        self._checks: list[_Check] = []
        for patch in patches:
            self._take_apart(patch)

    def holds(self, commit: str) -> bool:
        """Whether a commit has all of the fix, word for word."""
        version = self.version(commit)
        if version not in self._held:
            there = (line.text in self.lines(commit, line.path) for line in self.added)
            checked = all(rating == "present" for rating in self.checked(commit))
            self._held[version] = bool(self.added or self._checks) and all(there) and checked
        return self._held[version]

    def holds_in_place(self, commit: str) -> bool:
        """Whether it also has each line in the right block, such as the recipe that the patch changed."""
        return self.holds(commit) and all(
            lines.is_beside(line.text, line.neighbours, self._raw_lines(commit, line.path))
            for line in self.added
        )

    def checked(self, commit: str) -> list[Presence]:
        version = self.version(commit)
        if version not in self._ratings:
            self._ratings[version] = [check(self, commit) for check in self._checks]
        return self._ratings[version]

    def version(self, commit: str) -> tuple[Blob | None, ...]:
        """Equal for two commits in which the fix's files are the same."""
        return tuple(self.repository.find(commit, path) for path in self.paths)

    def lines(self, commit: str, path: str) -> list[str]:
        """A file's lines that are not blank, and have not been put in a block comment since the landing."""
        blob = self.repository.find(commit, path)
        if (path, blob) not in self._lines:
            text = self.repository.text(blob)
            found = self._tidy(path, text.split("\n"))
            edited = self._landing and blob != self.repository.find(self._landing, path)
            if edited and re.search(r"<!--|/\*", text):
                landed = self.lines(self._landing, path)
                spared = {landed[index] for index in lines.in_block_comments(landed)}
                hidden = lines.in_block_comments(found)
                found = [line for index, line in enumerate(found) if index not in hidden or line in spared]
            self._lines[path, blob] = found
        return self._lines[path, blob]

    def new_lines(self, older: str, newer: str, path: str) -> list[str]:
        """The lines that a file has in one commit, and had not in an older one."""
        known = set(self.lines(older, path))
        return [line for line in self.lines(newer, path) if line not in known]

    def _raw_lines(self, commit: str, path: str) -> list[str]:
        return self.repository.text(self.repository.find(commit, path)).split("\n")

    def _tidy(self, path: str, raw: Iterable[str]) -> list[str]:
        ends = "\r" if path in self._only_respaced else None
        tidied = (line.removeprefix(files.BOM).strip(ends) for line in raw)
        return [line for line in tidied if line.strip()]

    def _take_apart(self, patch: FilePatch) -> None:
        path = patch.path
        known = set() if patch.created else set(self.lines(self._before, path))
        edits = [
            Edit(*(tuple(self._tidy(path, part)) for part in (it.above, it.removed, it.added, it.below)))
            for it in patch.edits
        ]
        every_added = {line for edit in edits for line in edit.added}
        significant = _significant(every_added - known if _has_code(every_added - known) else every_added)
        added: list[Added] = []
        checks: list[_Check] = []
        for edit in () if patch.deleted else edits[:_MAX_LINES]:
            new = [line for line in edit.added if line in significant and line not in known][:_MAX_LINES]
            gone = [line for line in edit.removed if line not in every_added][:_MAX_LINES]
            neighbours = {edit.added[0]: (*edit.above[-1:], *edit.below[:1])} if new else {}
            if _comments_out(new, gone):
                checks.append(partial(Change._is_removed, path=path, removed=gone))
            elif new:
                added += [
                    Added(path, line, lines.edited_form(line, gone, gone), neighbours.get(line, ()))
                    for line in new
                ]
            elif significant & set(edit.added):
                checks.append(partial(Change._has_repeated_lines, path=path, edit=edit))
            elif gone:
                checks.append(partial(Change._is_removed, path=path, removed=gone))
        if patch.mode:
            checks.append(partial(Change._has_mode, path=path, mode=patch.mode))
        if patch.ids and not (added or checks):
            checks.append(partial(Change._has_id, path=path, old=patch.ids[0], new=patch.ids[1]))
        self.added += added[:_MAX_LINES]
        self._checks += checks

    def _has_repeated_lines(self, commit: str, path: str, edit: Edit) -> Presence:
        """Added lines that the file also has elsewhere are recognised by the lines around them."""
        now, before = self.lines(commit, path), self.lines(self._before, path)
        above, below = edit.above[-1:], edit.below[:1]
        for run in ((*above, *edit.added, *below), (*above, *edit.added), (*edit.added, *below)):
            if len(run) > len(edit.added) and _occurrences(run, now) > _occurrences(run, before):
                return "present"
        return "changed" if _occurrences(edit.added, now) > _occurrences(edit.added, before) else "absent"

    def _is_removed(self, commit: str, path: str, removed: Sequence[str]) -> Presence:
        now, before = self.lines(commit, path), self.lines(self._before, path)
        back = {now.count(line) >= max(1, before.count(line)) for line in _significant(set(removed))}
        return lines.overall(["absent" if it else "present" for it in back])

    def _has_mode(self, commit: str, path: str, mode: str) -> Presence:
        blob = self.repository.find(commit, path)
        if blob is None:
            return "changed"
        return "present" if blob.mode == mode else "absent"

    def _has_id(self, commit: str, path: str, old: str, new: str) -> Presence:
        """A patch gives a file that does not exist an id of zeros."""
        blob = self.repository.find(commit, path)
        found = blob.id if blob else "0" * 64
        if found.startswith(new):
            return "present"
        return "absent" if found.startswith(old) else "changed"


def _significant(found: set[str]) -> set[str]:
    """Comments, headings and lone brackets count only when there is nothing else."""
    return {line for line in found if _has_code([line])} or found


def _has_code(found: Iterable[str]) -> bool:
    return any(re.search(r"\w", line) and not lines.comment_mark(line) for line in found)


def _comments_out(new: Sequence[str], gone: Sequence[str]) -> bool:
    """Whether an edit only comments lines out. It counts as a deletion, so the comment may go too."""
    return _has_code(gone) and not _has_code(new) and all(line in "\n".join(new) for line in gone)


def _only_spacing(patch: FilePatch) -> bool:
    return all(" ".join(it.removed).split() == " ".join(it.added).split() for it in patch.edits)


def _occurrences(run: Sequence[str], found: Sequence[str]) -> int:
    return "".join(f"\n{line}\n" for line in found).count("".join(f"\n{line}\n" for line in run))
