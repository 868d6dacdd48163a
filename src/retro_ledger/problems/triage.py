"""Put a backlog in order: name, merge and split problems, close them in bulk, and prune old retros."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import NamedTuple

from retro_ledger.errors import InputError
from retro_ledger.iterables import grouped
from retro_ledger.matching.grouping import profile, vectors
from retro_ledger.matching.terms import dot, summed, terms
from retro_ledger.model import Entry, problem_key
from retro_ledger.problems import mark, reading
from retro_ledger.problems.groups import Group, distinct
from retro_ledger.problems.harvest import Filters, matches
from retro_ledger.problems.mark import Marked, apply, typed_text
from retro_ledger.problems.problems import Problem, Refs, current
from retro_ledger.redact import redact
from retro_ledger.store import layout, minih, namings
from retro_ledger.store.namings import Naming
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.text import digest, one_line
from retro_ledger.workspace import Workspace

MAX_TITLE = 200
MAX_REMEDY = 1000
#: Closing a problem of so many entries with a filter that does not name it is probably a mistake.
_NOT_RARE = 10
_WARNED_OF = 3
#: How many of its most typical entries speak for a problem.
_SAMPLE = 12
#: A third of the likeness at which grouping would have merged them by itself.
_WORTH_ASKING = 0.08


def group(
    workspace: Workspace, key: str, refs: Sequence[str], title: str | None, remedy: str | None
) -> Marked:
    key = redact(problem_key(key))
    if re.fullmatch(r"(?i:P-[0-9a-f]{6,})|[0-9a-f]{8}:[A-Z]+-\d+", key):
        example = " ".join(["retro group no-python", key, *refs])
        raise InputError(f"{key} is a ref; give a name first, as in `{example}`")
    found = Refs(workspace)
    wanted = _naming(workspace, found, key, title, remedy)
    if not refs and not any(entry.problem == key for entry in found.reading.entries):
        raise InputError(f"no problem has the key {key!r} yet; name its entries or its id after the key")
    entries = found.entries(refs, whole=True)
    moving = set(entries)
    touched = dict.fromkeys(map(found.problems.group_of, entries))
    taken_whole = [it for it in touched if moving.issuperset(it.members)]
    records = [_inheriting(wanted, found, taken_whole)]
    # Scans and agents go on writing a key that was replaced, and their entries must follow the others.
    records += [
        Naming(it.key, wanted.named_at, merged_into=key) for it in taken_whole if it.key and it.key != key
    ]
    return _save(workspace, found, dict.fromkeys(entries, key), records)


def split(workspace: Workspace, refs: Sequence[str], title: str | None, remedy: str | None) -> Marked:
    found = Refs(workspace)
    for ref in refs:
        if isinstance(found.one(ref), Group):
            raise InputError(f"{ref} is a whole problem; name the entries to take out (`retro show {ref}`)")
    keys: dict[Entry, str] = {}
    records = []
    for home, entries in grouped(found.entries(refs), found.problems.group_of).items():
        if len(entries) == len(home.members):
            raise InputError(f"that is every entry of {home.id}, so there is nothing to split them from")
        key = "split-" + digest(" ".join(sorted(entry.ref for entry in entries)))[:6]
        keys |= dict.fromkeys(entries, key)
        records.append(replace(_naming(workspace, found, key, title, remedy), split=True))
    if len(records) > 1 and (title or remedy):
        raise InputError("these entries are from different problems; to name them, split one at a time")
    return _save(workspace, found, keys, records)


def _naming(workspace: Workspace, found: Refs, key: str, title: str | None, remedy: str | None) -> Naming:
    """A record that is newer than all others, even if a teammate's clock runs ahead."""
    latest = (it.named_at + timedelta(milliseconds=1) for it in found.reading.namings.values())
    earlier = found.reading.namings.get(key)
    return Naming(
        key,
        max([workspace.now(), *latest]),
        title=title and one_line(typed_text("title", title, MAX_TITLE)),
        remedy=remedy and typed_text("remedy", remedy, MAX_REMEDY),
        merged_into="" if earlier and earlier.merged_into else None,
    )


def _inheriting(wanted: Naming, found: Refs, taken_whole: Sequence[Group]) -> Naming:
    """The record, with what the problems that it takes in were given and it lacks."""
    own = found.reading.namings.get(wanted.key) or Naming(wanted.key, wanted.named_at)
    theirs = [it.naming for it in taken_whole if it.naming]
    if wanted.title is None and not own.title:
        wanted = replace(wanted, title=next((it.title for it in theirs if it.title), None))
    if wanted.remedy is None and not own.remedy:
        wanted = replace(wanted, remedy=next((it.remedy for it in theirs if it.remedy), None))
    in_use = any(entry.problem == wanted.key for entry in found.reading.entries)
    if not all(it.naming and it.naming.split for it in taken_whole):
        return replace(wanted, split=False if own.split else None)
    return replace(wanted, split=True) if taken_whole and not in_use else wanted


def _save(workspace: Workspace, found: Refs, keys: dict[Entry, str], records: Sequence[Naming]) -> Marked:
    changes = {it: {} if it.problem == key else {"retro": {"problem": key}} for it, key in keys.items()}
    marked = apply(workspace, changes)
    news = [it for it in records if namings.changes_anything(it, found.reading.namings.get(it.key))]
    overruled = [it for new in records for it in namings.overruled(new, found.reading.namings.get(new.key))]
    written = [namings.write(workspace.root, record) for record in news]
    problems = Refs(workspace).problems
    named = {record.key for record in records}
    made = [problems.describe(it, current(it.members)) for it in problems.groups if it.key in named]
    return replace(
        marked, files=(*marked.files, *written), problems=tuple(made), warnings=tuple(map(str, overruled))
    )


class Criteria(NamedTuple):
    """`older_than` is how long a problem has not been seen. An `unnamed` one has no hand-made key."""

    search: str | None = None
    max_count: int | None = None
    older_than: timedelta | None = None
    unnamed: bool = False

    def accept(self, group: Group, entries: list[Entry], now: datetime) -> bool:
        if self.max_count is not None and len(distinct(entries)) > self.max_count:
            return False
        last_seen = max(entry.first_seen_at for entry in entries)
        if self.older_than is not None and now - last_seen <= self.older_than:
            return False
        if self.unnamed and group.named:
            return False
        return not self.search or matches(group, self.search)


def mark_matching(
    workspace: Workspace, status: str, criteria: Criteria, reason: str | None, *, dry_run: bool
) -> Marked:
    """A problem that is staged, regressed or already decided is left as it is."""
    status = mark.status_of(status)
    if criteria._replace(search=(criteria.search or "").strip() or None) == Criteria():
        raise InputError("give at least one filter; with none, every problem would be marked")
    problems, now = Refs(workspace).problems, workspace.now()
    accepted = (problems.describe(*found) for found in problems.ranked() if criteria.accept(*found, now))
    chosen = tuple(problem for problem in accepted if problem.state == "open" and not problem.decision)
    entries = [entry for problem in chosen for entry in problem.entries]
    if dry_run:
        paths = sorted({entry.path for entry in entries})
        marked = Marked(tuple(entry.ref for entry in entries), (), tuple(paths))
    else:
        marked = mark.set_status(workspace, entries, status, reason=reason)
    large = [it for it in chosen if it.count >= _NOT_RARE and not (criteria.search or criteria.max_count)]
    warnings = [
        f"{it.id} has {it.count:,} entries and is among them. `--max-count 2` chooses only rare problems, "
        f"and `retro mark open {it.id}` reopens it"
        for it in large[:_WARNED_OF]
    ]
    return replace(marked, problems=chosen, warnings=tuple(warnings))


def most_alike(problems: Sequence[Problem], index: int) -> list[int]:
    """The indexes of the problems like this one, by the terms that are rare among them. Likeliest first."""
    profiles = []
    for problem in problems:
        described = summed(dict(terms(entry.description)) for entry in problem.entries[:_SAMPLE])
        profiles.append(profile(described, problem.remedy or "", problem.suggested_encoding or "", ""))
    weighted = vectors(profiles)
    likeness = [dot(weighted[index], other) for other in weighted]
    close = [other for other, value in enumerate(likeness) if value >= _WORTH_ASKING and other != index]
    return sorted(close, key=lambda other: -likeness[other])


@dataclass(frozen=True, slots=True)
class Pruned:
    """The retros that go, how many open or suggested entries go with them, and the old ones that stay.

    `uncommitted` stay because git could not bring them back.
    """

    retros: tuple[str, ...]
    open_entries: int
    uncommitted: tuple[str, ...]
    applied: bool


def prune(
    workspace: Workspace, older_than: timedelta, filters: Filters, *, apply: bool, force: bool
) -> Pruned:
    root, now = workspace.root, workspace.now()
    read = reading.read(workspace)
    # Logs are never edited. Deleting a retro made from one of their runs would bring the run back, open.
    unread = {notice.path for notice in read.skipped}
    runs = {
        run["retro_id"] for log in minih.paths(root) if log not in unread for run in minih.runs(root, log, [])
    }
    old = [it for it in filters.retros(read.retros) if now - it.started_at > older_than and it.id not in runs]
    safe = _committed(workspace)
    going = [retro for retro in old if force or retro.path in safe]
    if apply and going:
        with files.locked(layout.writable(root, layout.BUFFERS)):
            # The folder is resolved and the name is not, so a symlink goes and its target stays.
            names = (PurePosixPath(retro.path) for retro in going)
            doomed = [layout.writable(root, str(name.parent)) / name.name for name in names]
            workspace.require_enabled()
            for path in doomed:
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    path.parent.rmdir()
    return Pruned(
        tuple(retro.path for retro in going),
        sum(entry.unresolved for retro in going for entry in retro.entries),
        tuple(retro.path for retro in old if not force and retro.path not in safe),
        apply,
    )


def _committed(workspace: Workspace) -> set[str]:
    """Retro files whose content is exactly what HEAD has."""
    repository = Repository(workspace.root)
    folders = layout.RETRO_FOLDERS
    in_head = repository.files("HEAD", *folders)
    if not in_head:
        return set()
    changed = git.run(
        workspace.root, "diff", "--relative", "--no-renames", "-z", "--name-only", "HEAD", "--", *folders
    )
    return in_head.keys() - changed.split("\0")
