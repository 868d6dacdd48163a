"""Which checkouts had which fix. All of it is computed from git, and none of it is stored."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from retro_ledger.grouping.grouping import closely_matches
from retro_ledger.model import Entry, Notice
from retro_ledger.problems import landing
from retro_ledger.problems.families import Family, note
from retro_ledger.store import fixes
from retro_ledger.store.fixes import Record
from retro_ledger.system import git
from retro_ledger.workspace import Workspace

_PROSE = ("project-rule", "personal-rule", "skill-update", "new-skill", "lesson")


@dataclass(frozen=True, slots=True)
class Landed:
    """A fix whose entries are encoded. Without a commit, `at` is the best time that the entries give."""

    entries: tuple[Entry, ...]
    record: Record | None
    commit: str | None
    at: datetime
    reverted: bool
    prose: bool


@dataclass(frozen=True, slots=True)
class Recurrences:
    """Entries that may show a fixed problem again.

    `sure` ones match closely and had the fix. `by_time` ones match closely, but only their time says
    that they had it. `loose` ones had it, and are grouped with the problem without matching closely.
    """

    sure: list[Entry]
    by_time: list[Entry]
    loose: list[Entry]


def by_fix(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Entries by what resolves them: a record, else their `resolved_by`, else nothing."""
    grouped: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        grouped[entry.fix or entry.resolved_by or ""].append(entry)
    return grouped


class History:
    def __init__(self, workspace: Workspace, entries: Sequence[Entry]) -> None:
        self._top = workspace.top
        self._entries = entries
        self._descendants: dict[str, set[str]] = {}
        self.skipped: list[Notice] = []
        self.records = fixes.read_all(workspace.root, self.skipped)

    @cached_property
    def _commits(self) -> dict[str, str]:
        """Every commit that an entry names and this clone has."""
        names = (name for it in self._entries for name in (it.commit or "", *it.bases, *_hashes(it)))
        return git.known_commits(self._top, names) if self._top else {}

    @cached_property
    def _behind_head(self) -> set[str]:
        """Those of the commits that resolve entries which are in HEAD's history."""
        named = {commit for entry in self._entries if entry.fix and (commit := self._recorded(entry))}
        if not (self._top and named):
            return set()
        ahead = git.ask(self._top, "rev-list", "--stdin", stdin="\n".join(["^HEAD", *named, ""]))
        return named - set((ahead or "").split())

    def _recorded(self, entry: Entry) -> str | None:
        return next(filter(None, map(self._commits.get, _hashes(entry))), None)

    def _replaced(self, entry: Entry) -> bool:
        """Whether a landing was recorded on a branch whose commits a squash or rebase has since replaced."""
        recorded = entry.status == "encoded" and re.fullmatch(r"[0-9a-f]{40,64}", entry.resolved_by or "")
        return bool(recorded) and self._recorded(entry) not in self._behind_head

    def unrecorded(self) -> dict[Entry, tuple[str, str]]:
        """For each entry that does not name its landing, the fix that landed and its commit."""
        waiting = {
            it.ref: it for it in self._entries if it.fix and (it.status == "suggested" or self._replaced(it))
        }
        found: dict[Entry, tuple[str, str]] = {}
        for record in self.records.values():
            # An entry points at its newest fix, but one staged for it earlier may be the one to land.
            entries = [waiting[ref] for ref in record.entries if ref in waiting]
            entries = [it for it in entries if it.status == "suggested" or it.fix == record.id]
            commit = landing.find(self._top, record) if self._top and entries else None
            if self._top and commit and not landing.reverted(self._top, commit, record):
                found |= dict.fromkeys(entries, (record.id, commit))
        return found

    def landed(self, entries: Sequence[Entry]) -> Landed:
        """What is known of the one fix that resolved these encoded entries."""
        record = self.records.get(entries[0].fix or "")
        commit = self._recorded(entries[0])
        if self._top and record and (not commit or self._replaced(entries[0])):
            commit = landing.find(self._top, record) or commit
        prose = bool(record and record.destination in _PROSE)
        if not (self._top and commit):
            at = max(it.encoded_at or it.first_seen_at for it in entries)
            return Landed(tuple(entries), record, None, at, reverted=False, prose=prose)
        shown = git.run(self._top, "show", *git.PLAIN_LOG, "--format=%ct", "--name-only", "-z", commit)
        time, *changed = (name.strip() for name in shown.split("\0") if name.strip())
        targets = record.targets if record else changed
        if targets and all(name.lower().endswith((".md", ".txt", ".rst")) for name in targets):
            prose = True
        at = datetime.fromtimestamp(int(time), UTC)
        return Landed(tuple(entries), record, commit, at, landing.reverted(self._top, commit, record), prose)

    def had(self, fix: Landed, entry: Entry) -> bool | None:
        """Whether the entry's checkout grew from the fix's commit. None when git cannot tell."""
        # A squashed branch's commits vanish from a fresh clone. Where it left the trunk is still known.
        names = [entry.commit] if entry.commit in self._commits else entry.bases
        commits = [self._commits[name] for name in names if name in self._commits]
        if not (self._top and fix.commit and commits):
            return None
        if fix.commit not in self._descendants:
            tips = "".join(f"{commit}\n" for commit in (f"^{fix.commit}", *set(self._commits.values())))
            listed = git.run(self._top, "rev-list", "--ancestry-path", "--stdin", stdin=tips)
            self._descendants[fix.commit] = {fix.commit, *listed.split()}
        return any(commit in self._descendants[fix.commit] for commit in commits)

    def recurrences(self, fix: Landed, family: Family) -> Recurrences:
        own = set(fix.entries)
        fixed = [entry for entry in family.members if entry in own]
        notes = [note(entry) for entry in fixed]
        keys = {entry.problem for entry in fixed} - {None}
        seen = {(entry.description, entry.first_seen_at) for entry in fixed}
        holding: dict[str, bool] = {}
        found = Recurrences([], [], [])
        for entry in family.members if fixed else ():
            copy = (entry.description, entry.first_seen_at) in seen
            if copy or entry.status == "dismissed" or entry.repo != fixed[0].repo:
                continue
            had = self.had(fix, entry)
            if self._top and fix.commit and (commit := self._commits.get(entry.commit or "")):
                if commit not in holding and had:
                    holding[commit] = not landing.reverted(self._top, fix.commit, fix.record, commit)
                # The fix's own branch, or a cherry-pick, holds it without descending from its commit.
                elif commit not in holding and fix.record and entry.first_seen_at > fix.record.staged_at:
                    holding[commit] = landing.holds(self._top, fix.record, commit)
                had = holding.get(commit, False)
            later = had or (had is None and entry.first_seen_at > fix.at)
            if later and (entry.problem in keys or closely_matches(note(entry), notes)):
                (found.sure if had else found.by_time).append(entry)
            elif had:
                found.loose.append(entry)
        return found


def _hashes(entry: Entry) -> list[str]:
    if not entry.resolved_by:
        return []
    # The name of a staged diff holds a retro's hash, which is no commit.
    return re.findall(r"\b[0-9a-f]{7,64}\b", re.sub(r"scratch/\S+", "", entry.resolved_by))
