"""Whether a commit has a patch, and what later edits made of the lines that the patch added."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from retro_ledger.system import files
from retro_ledger.system.patches import Edit, FilePatch
from retro_ledger.system.repository import Blob, Repository

#: `changed` is a fix that has been edited, so that its text cannot tell whether it still works.
Presence = Literal["present", "changed", "absent"]

_COMMENT = re.compile(r"#(?![!\[])|//|/\*|<!--|;|--\s|%|::|~~|(?i:rem)\s")
_BLOCKS = {"<!--": "-->", "/*": "*/"}
_NUMBER = re.compile(r"\d{1,18}(?:\.\d{1,18})*")
_WORD = re.compile(r"\w+(?:[-.]\w+)*")
#: The share of their words that two lines have in common when one is an edit of the other.
_ALIKE = 0.5
#: Of a large patch, only so many files and so many lines of each are checked.
_MAX_LINES = 40
_MAX_FILES = 20

#: Takes the change and a commit. A bound method would make a cycle, which keeps git's process alive.
_Check = Callable[["Change", str], Presence]


def comment_mark(line: str) -> str:
    """What makes the line a comment in some language, or a heading in Markdown; else empty."""
    found = _COMMENT.match(line.lstrip())
    return found[0] if found else ""


def in_block_comments(lines: Iterable[str]) -> set[int]:
    """The indexes of the lines that stand between the marks of a block comment."""
    inside = set()
    closer = ""
    for index, line in enumerate(lines):
        if closer:
            inside.add(index)
        closer = closer or _BLOCKS.get(comment_mark(line), "")
        if closer in line:
            closer = ""
    return inside


def is_beside(line: str, neighbours: Collection[str], text: Sequence[str]) -> bool:
    """Whether a line shares its indented block with one of its neighbours, if the text still has any."""
    stripped = [it.strip() for it in text]
    if line not in stripped or not any(it in stripped for it in neighbours):
        return True
    at = stripped.index(line)
    depths = [len(it) - len(it.lstrip()) for it in text]
    edges = [index for index, it in enumerate(stripped) if it and depths[index] < depths[at]]
    start = max((index for index in edges if index < at), default=0)
    end = min((index for index in edges if index > at), default=len(text))
    return any(it in stripped[start : end + 1] for it in neighbours)


def edited_form(line: str, new_lines: Iterable[str], in_its_place: Collection[str] = ()) -> str | None:
    """Of a commit's new lines, the one that is an edit of `line`. Commenting it out is no edit."""
    best, most = None, 0.0
    for other in new_lines:
        shared = overlap(line, other) if comment_mark(other) == comment_mark(line) else 0.0
        if shared > most and (shared >= _ALIKE or other in in_its_place):
            best, most = other, shared
    return best


def overlap(one: str, other: str) -> float:
    """The share of words that two lines have in common, whatever their numbers."""
    first, second = (_words(_NUMBER.sub("0", line)) for line in (one, other))
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def rate(old: str | None, new: str, previous: str, current: str) -> Presence:
    """Whether `current` keeps what a fix did in turning `old` into `new`. `previous` is its last form."""
    if current == old:
        return "absent"
    if current.startswith(new) and comment_mark(current.removeprefix(new)):
        return "present"
    if _NUMBER.sub("0", current) == _NUMBER.sub("0", new):
        return _rate_numbers(old, new, current)
    if old is None:
        return "changed"
    if keeps_words(old, new, current):
        return "present"
    gained = _words(new) - _words(old)
    taken_back = gained and not gained & _words(current) and _words(current) <= _words(previous) | _words(old)
    return "absent" if taken_back else "changed"


def keeps_words(old: str, new: str, current: str) -> bool:
    """Whether `current` has the words that the fix put into a line, and none that it took out."""
    gained, lost = _words(new) - _words(old), _words(old) - _words(new)
    return bool(gained or lost) and gained <= _words(current) and not lost & _words(current)


def _rate_numbers(old: str | None, new: str, current: str) -> Presence:
    """A version or a limit that has gone further in the fix's direction keeps the fix."""
    wanted, now = _numbers(new), _numbers(current)
    before = _numbers(old or "")
    if len(before) != len(wanted):
        newer = all(it == was or (len(it) > 1 and it > was) for was, it in zip(wanted, now, strict=True))
        return "present" if newer else "changed"
    verdicts: set[Presence] = set()
    for start, goal, reached in zip(before, wanted, now, strict=True):
        if start < goal <= reached or reached <= goal < start:
            verdicts.add("present")
        elif reached <= start < goal or goal < start <= reached:
            verdicts.add("absent")
        elif start != goal:
            verdicts.add("changed")
    return overall(verdicts)


def overall(parts: Collection[Presence]) -> Presence:
    """A fix is present, or absent, only if all of it is."""
    return next(iter(parts)) if len(set(parts)) == 1 else "changed"


def _numbers(line: str) -> Sequence[tuple[int, ...]]:
    return [tuple(map(int, number.split("."))) for number in _NUMBER.findall(line)]


def _words(line: str) -> set[str]:
    return set(_WORD.findall(line.casefold()))


class Added(NamedTuple):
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
        self._only_respaced = {it.path for it in patches if all(edit.only_respaces for edit in it.edits)}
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
            is_beside(line.text, line.neighbours, self._raw_lines(commit, line.path)) for line in self.added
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
                spared = {landed[index] for index in in_block_comments(landed)}
                hidden = in_block_comments(found)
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
                    Added(path, line, edited_form(line, gone, gone), neighbours.get(line, ())) for line in new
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
        return overall(["absent" if it else "present" for it in back])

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
    return any(re.search(r"\w", line) and not comment_mark(line) for line in found)


def _comments_out(new: Sequence[str], gone: Sequence[str]) -> bool:
    """Whether an edit only comments lines out. It counts as a deletion, so the comment may go too."""
    return _has_code(gone) and not _has_code(new) and all(line in "\n".join(new) for line in gone)


def _occurrences(run: Sequence[str], found: Sequence[str]) -> int:
    return "".join(f"\n{line}\n" for line in found).count("".join(f"\n{line}\n" for line in run))
