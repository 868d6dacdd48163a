"""Where each fix landed, and which checkouts had it. All of this is computed from git, and never stored."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from retro_ledger.model import Entry, Notice, destination
from retro_ledger.problems.verdicts.change import Change, Presence, edited_form, keeps_words
from retro_ledger.problems.verdicts.trail import Trail
from retro_ledger.store import fixes
from retro_ledger.store.fixes import Record
from retro_ledger.store.layout import HARNESS
from retro_ledger.system import git, patches
from retro_ledger.system.repository import Commit, Graph, Repository
from retro_ledger.workspace import Workspace

#: How far back to look, in commits that touch a fix's files, when the commit it was staged on is gone.
_MAX_COMMITS = 200
_OLDEST_FIRST = ("--topo-order", "--reverse")


class Landed(NamedTuple):
    """A fix whose entries are encoded. Without a commit, `at` is the best time that the entries give.

    `presence` is what HEAD has of it. `prose` says that it is only words, which nothing enforces.
    """

    entries: tuple[Entry, ...]
    record: Record | None
    commit: str | None
    at: datetime
    presence: Presence
    prose: bool

    @property
    def reverted(self) -> bool:
        return self.presence == "absent"

    @property
    def cutoff(self) -> datetime:
        """A commit's time is cut to the second, so it can seem to come before the fix was staged."""
        return max(self.at, self.record.staged_at) if self.record else self.at


class Landings:
    """The fixes of one repository's entries. Git is asked when first needed, and for all fixes at once.

    `also` names more commits that `had_at` may be given.
    """

    def __init__(self, workspace: Workspace, entries: Sequence[Entry], also: Iterable[str] = ()) -> None:
        self._workspace = workspace
        self.repository = Repository(workspace.top or workspace.root)
        self._entries = entries
        self._also = also
        self._found: dict[str, str | None] = {}
        self._trails: dict[tuple[str, str | None], Trail] = {}
        self.skipped: list[Notice] = []
        self.records = fixes.read_all(workspace.root, self.skipped)

    def including(self, names: Iterable[str]) -> "Landings":
        """The same, able to answer `had_at` for more commits."""
        new = set(filter(None, names)) - self._commits.keys()
        return Landings(self._workspace, self._entries, new) if new else self

    def find(self, record: Record) -> str | None:
        """The commit behind HEAD that brought a fix in, by its content: patch ids do not survive a squash."""
        if record.id not in self._found and self.repository.head and record.patch:
            base = self.base(record)
            candidates = self._candidates(record, base)
            self._found[record.id] = _landing_commit(self.repository, record, base, candidates)
        return self._found.get(record.id)

    def base(self, record: Record) -> str | None:
        """The commit that a fix was staged on, if this clone has it."""
        return self._commits.get(record.base or "")

    def in_head(self, record: Record) -> bool:
        """Whether HEAD has the fix word for word, which even a clone with no history can tell."""
        parsed = patches.parse(record.patch or "")
        head = self.repository.head
        return bool(head and Change(self.repository, parsed, self.base(record) or "").holds(head))

    def unrecorded(self) -> dict[Entry, tuple[str, str]]:
        """For each entry that does not name its landing, the fix that landed and its commit."""
        found: dict[Entry, tuple[str, str]] = {}
        for record, entries in self._waiting:
            commit = self.find(record)
            if commit and self._presence(commit, record) != "absent":
                found |= dict.fromkeys(entries, (record.id, commit))
        return found

    def as_landed(self) -> dict[Entry, Entry]:
        """Each suggested entry whose fix HEAD has, and what `mark --landed` would make of it."""
        staged = any(entry.status == "suggested" and entry.fix for entry in self._entries)
        landed = {}
        for entry, (fix, commit) in self.unrecorded().items() if staged else ():
            if entry.status == "suggested":
                at = self._graph.commits[commit].time
                landed[entry] = replace(entry, status="encoded", fix=fix, resolved_by=commit, encoded_at=at)
        return landed

    def stuck(self) -> Iterator[str]:
        """A sentence for each staged fix that can no longer land as it is, with the ways out."""
        top, head = self.repository.folder, self.repository.head
        for record, entries in self._waiting:
            staged = any(it.status == "suggested" and it.fix == record.id for it in entries)
            if not (staged and head and record.patch) or self.find(record):
                continue
            if not patches.fits(top, head, record.patch, record.targets):
                yield (
                    f"{record.id} has not landed, and its patch no longer applies. If it went in with edits, "
                    f"run `retro mark encoded {record.id} --resolved-by COMMIT`; "
                    f"if not, run `retro encode {record.id} --discard` and encode it again"
                )

    def landed(self, entries: Sequence[Entry]) -> Landed:
        """What is known of the one fix that resolved these encoded entries."""
        record = self.records.get(entries[0].fix or "")
        commit = self._landing(entries[0])
        prose = bool(record and destination(record.destination).is_prose)
        if not commit:
            at = max(it.encoded_at or it.first_seen_at for it in entries)
            return Landed(tuple(entries), record, None, at, "present", prose)
        targets = record.targets if record else [patch.path for patch in self._diffs.get(commit, ())]
        if targets and all(name.lower().endswith((".md", ".txt", ".rst")) for name in targets):
            prose = True
        at = self._graph.commits[commit].time
        return Landed(tuple(entries), record, commit, at, self._presence(commit, record), prose)

    def predates(self, fix: Landed) -> Callable[[Entry], bool]:
        """A test for entries that tell of the time before a fix, whatever commit they were written at.

        A session may make a fix first, and write down what it ran into afterwards.
        """
        retros = {entry.retro_id for entry in fix.entries}
        sessions = {entry.session for entry in fix.entries if entry.session}
        copies = {(entry.description, entry.first_seen_at) for entry in fix.entries}
        # The clock that stamps entries may be behind git's.
        made = min([fix.at, *(it.encoded_at for it in fix.entries if fix.commit and it.encoded_at)])
        return lambda entry: (
            entry.retro_id in retros
            or entry.session in sessions
            or (entry.description, entry.first_seen_at) in copies
            or self._session_starts.get(entry.session, entry.first_seen_at) < made
        )

    def had(self, fix: Landed, entry: Entry) -> bool | None:
        """Whether the entry's checkout had the fix. None when git cannot tell."""
        if entry.commit and entry.commit in self._commits:
            return self.had_at(fix, entry.commit, entry.first_seen_at)
        # A squashed branch's commits vanish from a fresh clone. Where it left the trunk is still known.
        answers = [self.had_at(fix, it, entry.first_seen_at) for it in entry.bases if it in self._commits]
        return any(answers) if fix.commit and answers else None

    def had_at(self, fix: Landed, name: str, time: datetime) -> bool | None:
        """Whether a checkout of that commit, at that time, had the fix. None when git cannot tell."""
        commit = self._commits.get(name)
        if not (fix.commit and commit):
            return None
        trail = self._trail(fix.commit, fix.record)
        if not self._graph.descends(commit, fix.commit):
            # The fix's own branch, or a cherry-pick, holds it without descending from its commit.
            return bool(fix.record and time > fix.record.staged_at and trail.change.holds(commit))
        return trail.at(commit) != "absent"

    def _candidates(self, record: Record, base: str | None) -> Iterator[Commit]:
        """Commits that touch a fix's files. Most land on top of their base, which one log shows for all."""
        if base and any(record is waiting for waiting, _ in self._waiting):
            graph, commits = self._since_bases
            yield from (it for it in commits if it.id != base and graph.descends(it.id, base))
        since = f"^{base}" if base else f"--max-count={_MAX_COMMITS}"
        yield from self.repository.log(*_OLDEST_FIRST, "HEAD", since, "--", *record.targets)

    @cached_property
    def _since_bases(self) -> tuple[Graph, list[Commit]]:
        """The history since the waiting fixes were staged, and the commits in it that touch their files."""
        bases = sorted(set(filter(None, (self.base(record) for record, _ in self._waiting))))
        targets = sorted({name for record, _ in self._waiting for name in record.targets})
        graph = Graph(self.repository, bases, ["HEAD"])
        return graph, self.repository.log(*_OLDEST_FIRST, "HEAD", *graph.limit, "--", *targets)

    @cached_property
    def _session_starts(self) -> dict[str | None, datetime]:
        newest_first = sorted(self._entries, key=lambda entry: entry.first_seen_at, reverse=True)
        return {entry.session: entry.first_seen_at for entry in newest_first if entry.session}

    @cached_property
    def _commits(self) -> dict[str, str]:
        """Every commit that an entry or a record names and this clone has."""
        names = [name for it in self._entries for name in (it.commit or "", *it.bases, *_commit_names(it))]
        names += [record.base or "" for record in self.records.values()]
        return self.repository.known_commits([*names, *self._also])

    @cached_property
    def _behind_head(self) -> set[str]:
        """Those of the commits that resolve entries which are in HEAD's history."""
        named = set(filter(None, (self._recorded(entry) for entry in self._entries if entry.fix)))
        if not (self.repository.head and named):
            return set()
        ahead = self.repository.ask("rev-list", "--stdin", lines=[f"^{self.repository.head}", *named])
        return named - set(ahead.split())

    @cached_property
    def _waiting(self) -> list[tuple[Record, list[Entry]]]:
        """Each fix that HEAD may have, with those of its entries that do not name a landing."""
        waiting = {
            it.ref: it
            for it in self._entries
            if it.fix and (it.status == "suggested" or self._was_squashed(it))
        }
        found = []
        for record in self.records.values():
            # An entry points at its newest fix, but one staged for it earlier may be the one to land.
            entries = [waiting[ref] for ref in record.entries if ref in waiting]
            entries = [it for it in entries if it.status == "suggested" or it.fix == record.id]
            if entries and self._files_changed(record):
                found.append((record, entries))
        return found

    @cached_property
    def _landing_commits(self) -> set[str]:
        recorded = (self._landing(entry) for entry in self._entries if entry.status == "encoded")
        return set(filter(None, (*recorded, *(self.find(record) for record, _ in self._waiting))))

    @cached_property
    def _graph(self) -> Graph:
        tips = {*self._commits.values(), *filter(None, [self.repository.head])}
        return Graph(self.repository, sorted(self._landing_commits), tips)

    @cached_property
    def _diffs(self) -> dict[str, list[patches.FilePatch]]:
        return _diffs_of(self.repository.folder, self._landing_commits)

    def _files_changed(self, record: Record) -> bool:
        """Whether a fix's files may differ from those that it was staged on. If not, it is not in HEAD."""
        base, head, find = self.base(record), self.repository.head, self.repository.find
        return not (base and head) or any(find(base, it) != find(head, it) for it in record.targets)

    def _recorded(self, entry: Entry) -> str | None:
        return next((self._commits[name] for name in _commit_names(entry) if name in self._commits), None)

    def _was_squashed(self, entry: Entry) -> bool:
        """Whether a landing was recorded on a branch whose commits a squash or rebase has since replaced."""
        recorded = entry.status == "encoded" and re.fullmatch(r"[0-9a-f]{40,64}", entry.resolved_by or "")
        return bool(recorded) and self._recorded(entry) not in self._behind_head

    def _landing(self, entry: Entry) -> str | None:
        record = self.records.get(entry.fix or "")
        commit = self._recorded(entry)
        if record and (not commit or self._was_squashed(entry)):
            return self.find(record) or commit
        return commit

    def _presence(self, commit: str, record: Record | None) -> Presence:
        """A fix on a branch that HEAD has not merged is not lost."""
        head = self.repository.head
        return (
            self._trail(commit, record).at(head) if head and self._graph.descends(head, commit) else "present"
        )

    def _trail(self, commit: str, record: Record | None) -> Trail:
        key = commit, record.id if record else None
        if key not in self._trails:
            self._trails[key] = self._new_trail(commit, record)
        return self._trails[key]

    def _new_trail(self, commit: str, record: Record | None) -> Trail:
        """The record's patch if it landed as it was staged, or else what the commit changed."""
        if record and record.patch:
            before = self.base(record) or f"{commit}^"
            change = Change(self.repository, patches.parse(record.patch), before, commit)
            if change.holds(commit):
                return Trail(change, self._graph, commit, whole_commit=False)
        # A commit without parents adds every file, which says nothing of a fix.
        changed = self._diffs.get(commit, []) if self._graph.commits[commit].parents else []
        if record:
            changed = [patch for patch in changed if patch.path in record.targets]
        return Trail(
            Change(self.repository, changed, f"{commit}^", commit), self._graph, commit, whole_commit=True
        )


def _commit_names(entry: Entry) -> list[str]:
    if not entry.resolved_by:
        return []
    # The name of a staged diff holds a retro's hash, which is no commit.
    return re.findall(r"\b[0-9a-f]{7,64}\b", re.sub(r"scratch/\S+", "", entry.resolved_by))


def _landing_commit(
    repository: Repository, record: Record, base: str | None, candidates: Iterable[Commit]
) -> str | None:
    """A fix that was edited on the way is known by a message that names it or one of its entries."""
    parsed = patches.parse(record.patch or "")
    for commit in candidates if parsed else ():
        # The edge of a shallow clone looks as if it had added every file.
        if (not commit.parents and repository.shallow) or "This reverts commit" in commit.message:
            continue
        change = Change(repository, parsed, base or f"{commit.id}^")
        if _brings_in(change, record, parsed, commit):
            return commit.id
    return None


def _brings_in(change: Change, record: Record, parsed: list[patches.FilePatch], commit: Commit) -> bool:
    if any(change.holds_in_place(parent) for parent in commit.parents):
        return False
    if change.holds_in_place(commit.id):
        return True
    before = f"{commit.id}^"
    if destination(record.destination).has_own_file and all(patch.created for patch in parsed):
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
        new_lines = change.new_lines(before, commit, line.path)
        edited = edited_form(line.text, new_lines, new_lines)
        merged = bool(edited and line.replaced and keeps_words(line.replaced, line.text, edited))
        yield merged or line.text in change.lines(commit, line.path), edited is not None


def _diffs_of(top: Path, landings: Collection[str]) -> dict[str, list[patches.FilePatch]]:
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
    return {commit: patches.parse(patch) for commit, patch in zip(parts[1::2], parts[2::2], strict=True)}
