"""Follow a fix from its landing through the commits that edit, move or delete its lines."""

from collections.abc import Sequence
from typing import NamedTuple

from retro_ledger.problems.verdicts.change import Added, Change, Presence, edited_form, overall, rate
from retro_ledger.store.layout import HARNESS
from retro_ledger.system.repository import Graph

#: How many of a commit's new lines, and how many other files, are searched for a line that has gone.
_MAX_NEW_LINES = 2000
_MAX_FILES = 20


class _Place(NamedTuple):
    """Where an added line is by now, and how it reads."""

    path: str
    text: str
    presence: Presence = "present"


class Trail:
    """What is left of a fix in each commit after its landing.

    A line counts as edited or moved only by the commit that removed it, so a similar line from another
    commit is never taken for it. With `whole_commit`, the change is a commit's diff of which the fix is
    an unknown part, so it counts as present until all of it is gone.
    """

    def __init__(self, change: Change, graph: Graph, landing: str, *, whole_commit: bool) -> None:
        self.change = change
        self._graph = graph
        self._landing = landing
        self._whole_commit = whole_commit
        self._whole = tuple(_Place(line.path, line.text) for line in change.added)
        self._places = {landing: self._whole}
        self._judged: dict[str, Presence] = {}

    def at(self, commit: str) -> Presence:
        """What is left of the fix in a commit that descends from its landing."""
        if commit not in self._judged:
            self._judged[commit] = self._judge(commit)
        return self._judged[commit]

    def _judge(self, commit: str) -> Presence:
        change = self.change
        if change.holds(commit):
            return "present"
        undone = self._graph.reverted(self._landing, commit)
        still_there = (it.text in change.lines(commit, it.path) for it in change.added)
        if self._whole_commit and (undone or any(still_there)):
            return "absent" if undone else "present"
        parts = [*(place.presence for place in self._follow(commit)), *change.checked(commit)]
        presence = overall(parts)
        if presence != "changed":
            return presence
        if undone:
            return "absent"
        return "present" if self._whole_commit else "changed"

    def _follow(self, tip: str) -> Sequence[_Place]:
        """Walk back to a commit where the lines' places are known, then step forward to the tip."""
        steps = []
        commit = tip
        while commit not in self._places:
            if self.change.holds(commit):
                self._places[commit] = self._whole
                break
            parents = self._graph.commits[commit].parents
            parent = next(it for it in parents if self._graph.descends(it, self._landing))
            steps.append((parent, commit))
            commit = parent
        for parent, commit in reversed(steps):
            self._places[commit] = self._step(parent, commit)
        return self._places[tip]

    def _step(self, parent: str, commit: str) -> tuple[_Place, ...]:
        change, places = self.change, self._places[parent]
        paths = {*change.paths, *(place.path for place in places)}
        find = change.repository.find
        if all(find(parent, path) == find(commit, path) for path in paths):
            return places
        left = [
            it for it in places if it.presence != "absent" and it.text not in change.lines(commit, it.path)
        ]
        renamed = self._renamed(parent, commit, left)
        edited = {it: self._edited(it, parent, commit, renamed.get(it.path, it.path)) for it in left}
        holders = self._files_with(commit, [place.text for place in left if edited[place] is None])
        found = []
        for line, place in zip(change.added, places, strict=True):
            if line.text in change.lines(commit, line.path):
                found.append(_Place(line.path, line.text))
            elif place not in left:
                found.append(place)
            elif (current := edited[place]) is not None:
                found.append(_rated(line, place, renamed.get(place.path, place.path), current))
            else:
                found.append(self._moved(place, parent, commit, holders))
        return tuple(found)

    def _edited(self, place: _Place, parent: str, commit: str, path: str) -> str | None:
        """The line that an edit has made of this one."""
        before, after = self.change.lines(parent, place.path), self.change.lines(commit, path)
        if place.text in after:
            return place.text
        known = set(before)
        new_lines = [line for line in after if line not in known][:_MAX_NEW_LINES]
        above = dict(zip(before, ["", *before], strict=False)).get(place.text)
        in_its_place = [line for line, over in zip(after, ["", *after], strict=False) if over == above]
        return edited_form(place.text, new_lines, in_its_place)

    def _moved(self, place: _Place, parent: str, commit: str, holders: Sequence[str]) -> _Place:
        """A line has moved if another file gained it in the same commit. An older copy proves less."""
        for older, presence in ((parent, place.presence), (self._landing, "changed")):
            for path in holders:
                if place.text in self.change.new_lines(older, commit, path):
                    return _Place(path, place.text, presence)
        return _Place(place.path, place.text, "absent")

    def _renamed(self, parent: str, commit: str, left: Sequence[_Place]) -> dict[str, str]:
        repository = self.change.repository
        if all(repository.find(commit, place.path) for place in left):
            return {}
        options = ("-r", "-z", "--find-renames", "--diff-filter=R", "--name-status")
        fields = repository.ask("diff-tree", *options, parent, commit).split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=False))

    def _files_with(self, commit: str, texts: Sequence[str]) -> list[str]:
        """The files that have one of the lines, outside the ledger, which only quotes them."""
        if not texts:
            return []
        options = ("--no-color", "-I", "-z", "--files-with-matches", "--fixed-strings", "-f", "-")
        listed = self.change.repository.ask("grep", *options, commit, "--", lines=texts)
        names = (row.removeprefix(f"{commit}:") for row in listed.split("\0") if row)
        return [name for name in names if f"{HARNESS}/" not in name][:_MAX_FILES]


def _rated(line: Added, place: _Place, path: str, current: str) -> _Place:
    if current == place.text:
        return _Place(path, current, place.presence)
    return _Place(path, current, rate(line.replaced, line.text, place.text, current))
