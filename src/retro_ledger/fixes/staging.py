"""Record a patch as a staged fix, find it again, or take it back."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

from retro_ledger.errors import InputError, RetroError
from retro_ledger.fixes.places import Place, Rewrite, project
from retro_ledger.iterables import grouped
from retro_ledger.model import CANONICAL_SOURCE, Entry
from retro_ledger.problems import mark
from retro_ledger.problems.problems import Refs
from retro_ledger.store import fixes, layout
from retro_ledger.store.fixes import Before, Outside, Record
from retro_ledger.system import files, git, patches
from retro_ledger.system.repository import Repository
from retro_ledger.text import one_line, slug
from retro_ledger.workspace import Workspace

TITLE_LENGTH = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class Encoded:
    """With no `diff`, `text` is a brief for an agent or the draft of an issue.

    `reason` says why a destination was suggested. The diff applies in `folder`, which is None when
    the source is not on this machine. `discarded` names the fixes that a discard took back.
    """

    destination: str
    reason: str | None
    entries: tuple[str, ...]
    diff: str | None = None
    record: str | None = None
    folder: Path | None = None
    text: str | None = None
    warnings: tuple[str, ...] = ()
    discarded: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A fix before it is staged: a `rewrite` of files in `place`, or else a patch that is `ready`.

    `reason` says why it goes to its destination. `run` and `expect` show that it works.
    """

    title: str
    destination: str
    place: Place
    rewrite: Rewrite = lambda _: {}
    ready: str = ""
    reason: str | None = None
    run: tuple[str, ...] = ()
    expect: tuple[str, ...] = ()
    before: Before | None = None

    @cached_property
    def contents(self) -> dict[str, str]:
        return self.rewrite(self.place)

    @cached_property
    def patch(self) -> str:
        """This fix alone."""
        return self.ready or self.place.patch(self.contents)


def together(plans: Sequence[Plan], place: Place) -> dict[str, str]:
    """The new text of each file, with each fix made on top of those before it."""
    new: dict[str, str] = {}
    for plan in plans:
        new |= plan.rewrite(place.after(new))
    return new


def checked_patch(workspace: Workspace, plans: Sequence[Plan], warnings: list[str]) -> str:
    """One patch of all the rewrites, once git has agreed that it applies."""
    place = plans[0].place
    patch = place.patch(together(plans, place)) if plans[1:] else plans[0].patch
    if not patch:
        raise InputError("there is no change to stage: the file has this text already")
    if not place.copy and place.folder.is_dir():
        patches.apply(place.folder, patch, "--check")
    head, names = Repository(place.folder).head, patches.paths(patch)
    if head and place == project(workspace) and not patches.fits(place.folder, head, patch, names):
        warnings.append(
            f"the patch builds on uncommitted work; commit {', '.join(names)} before verify or propose"
        )
    return patch


def stage(
    workspace: Workspace, plans: Sequence[tuple[Plan, Sequence[Entry]]], patch: str, name: str = ""
) -> list[Record]:
    """Write each fix's record and one diff of them all, and mark their entries suggested.

    A lone fix's diff needs no `name`.
    """
    root, records = workspace.root, []
    head = Repository(root).head
    workspace.require_enabled()
    with files.locked(layout.writable(root, layout.BUFFERS)):
        for plan, entries in plans:
            records.append(_record(workspace, plan, entries, head))
            name = name or fixes.diff_path(records[0].id)
            layout.writable(root, name)
            fixes.write(root, records[-1])
        _write_diff(root, name, patch, records)
    for done, (_, entries) in enumerate(plans):
        try:
            mark.set_status(workspace, entries, "suggested", name, records[done].id)
        except RetroError:
            for path in (name, *(fixes.record_path(it.id) for it in records[done:])):
                (root / path).unlink()
            raise
    return records


def _record(workspace: Workspace, plan: Plan, entries: Sequence[Entry], head: str | None) -> Record:
    first = entries[0]
    inside = plan.place.folder == project(workspace).folder
    targets = tuple(patches.paths(plan.patch))
    usual = "each command exits 0" if plan.run else f"{one_line(targets[0])} holds the change"
    about = slug(plan.before.problem, 32) if plan.before else slug(first.target or "", 24)
    names = (first.ref[:8], slug(first.id, 24).upper(), about or plan.destination)
    return Record(
        id=fixes.free_id(workspace.root, "-".join(filter(None, names))),
        title=one_line(plan.title, TITLE_LENGTH),
        destination=plan.destination,
        entries=tuple(entry.ref for entry in entries),
        staged_at=workspace.now(),
        targets=targets,
        base=head if inside else None,
        outside=None if inside else _outside(plan.place),
        run=plan.run,
        expect=plan.expect or (usual,),
        before=plan.before,
        patch=plan.patch if inside else None,
    )


def _write_diff(root: Path, name: str, patch: str, records: Sequence[Record]) -> None:
    whole = joined(records)
    entries = ", ".join(whole.entries)
    outcome = f"{entries} transitions system.compound.status: suggested → encoded when this diff lands."
    fixes.write_diff(root, name, patch, whole.run, whole.expect, outcome)


def joined(records: Sequence[Record]) -> Record:
    """The first fix, with the entries, files, commands and outcomes of them all."""
    parts = ("entries", "targets", "run", "expect")
    union: dict[str, Any] = {
        part: tuple(dict.fromkeys(it for record in records for it in getattr(record, part))) for part in parts
    }
    return replace(records[0], **union)


def after_waiting(
    root: Path, refs: Refs, plans: Sequence[Plan], patch: str, own: Collection[Entry], warnings: list[str]
) -> str:
    """The patch or, if it would not apply after the diffs that wait in `scratch/`, one that does.

    An earlier fix of its `own` entries is an alternative to it, and does not count.
    """
    place, targets = plans[0].place, set(patches.paths(patch))
    diffs = {it.fix: it.resolved_by for it in refs.reading.entries if it.status == "suggested"}
    rivals = (it for it in refs.problems.landings.records.values() if it.patch and targets & set(it.targets))
    names = [
        diffs.get(it.id) or "" for it in rivals if diffs.get(it.id) not in {it.resolved_by for it in own}
    ]
    earlier = {it: fixes.read_diff(root, it) for it in names if _is_diff(it) and (root / it).is_file()}
    if not earlier or not root.is_relative_to(place.folder):
        return patch
    (*applied, fits), texts = patches.tried_in_turn(place.folder, [*earlier.values(), patch], targets)
    stacked = "" if fits else place.after(texts).patch(together(plans, place.after(texts)))
    if stacked:
        first = ", ".join(compress(earlier, applied))
        warnings.append(f"this diff changes the same lines as {first}, so apply it after that")
    return stacked or patch


def _is_diff(name: str) -> bool:
    return re.fullmatch(rf"{layout.SCRATCH}/[\w.-]+\.diff", name) is not None


def diff_named(refs: Refs, name: str) -> tuple[str, list[str]] | None:
    """If this is the path of a diff that `retro fix` staged: its path from the root, and its fixes' ids."""
    diff = f"{layout.SCRATCH}/{Path(name).name}"
    ids = {entry.fix for entry in refs.reading.entries if entry.fix and entry.resolved_by == diff}
    return (diff, sorted(ids)) if ids and fix_id_in(name) not in ids else None


def _outside(place: Place) -> Outside:
    """A record is shared, so it names no home folder and holds no password."""
    home, folder = Path.home().resolve(), str(place.folder)
    if place.folder.is_relative_to(home):
        folder = f"~/{place.folder.relative_to(home).as_posix()}"
    return Outside(None if place.copy else folder, place.repository and git.without_login(place.repository))


def fix_id_in(name: str) -> str:
    """A fix's id, from the id itself or from the path of its record or diff."""
    return Path(name).name.removeprefix("encode-").removesuffix(".diff").removesuffix(".yaml")


def _named(refs: Refs, name: str) -> list[str]:
    """The ids of the fixes that an id, a record or a diff names."""
    if several := diff_named(refs, name):
        return several[1]
    return [fix_id_in(name)] if fix_id_in(name) in refs.problems.landings.records else []


def records_for(refs: Refs, names: Sequence[str]) -> list[Record]:
    """The fixes meant by their ids, their files, or refs of their entries."""
    records = refs.problems.landings.records
    found: dict[str, Record] = {}
    for name in names:
        ids = set(_named(refs, name) or (entry.fix for entry in refs.entries([name]) if entry.fix))
        if not ids:
            raise InputError(f"{name} has no staged fix; stage one with `retro encode {name}`")
        missing = sorted(ids - records.keys())
        if missing:
            raise RetroError(f"{fixes.record_path(missing[0])} is missing or unreadable; see `retro check`")
        found |= {fix_id: records[fix_id] for fix_id in sorted(ids)}
    return list(found.values())


def discard(workspace: Workspace, ref: str) -> Encoded:
    """Delete the records and diffs of a fix, or of an entry's or problem's fixes, and reopen their entries.

    An entry that another staged fix covers goes back to that one.
    """
    refs = Refs(workspace)
    landings, entries = refs.problems.landings, refs.reading.entries
    ids = _staged_for(refs, ref)
    landed = {it.fix for it in entries if it.status == "encoded"}
    for fix_id in ids:
        if fix_id in landed:
            raise InputError(
                f"{fix_id} has landed, so it cannot be discarded; revert it with git, "
                f"then run `retro mark open {fix_id}`"
            )
    kept = [record for record in landings.records.values() if record.id not in {*ids, *landed}]
    covered = {name: record.id for record in kept for name in record.entries}
    freed = [entry for entry in entries if entry.status == "suggested" and entry.fix in ids]
    names = [at(it) for it in ids for at in (fixes.record_path, fixes.diff_path)]
    names += [entry.resolved_by for entry in freed if entry.resolved_by and _is_diff(entry.resolved_by)]
    paths = [layout.writable(workspace.root, name) for name in names]
    for other, some in grouped(freed, lambda entry: covered.get(entry.ref)).items():
        if other:
            mark.set_status(workspace, some, "suggested", fixes.diff_path(other), other)
        else:
            mark.set_status(workspace, some, "open")
    for path in paths:
        path.unlink(missing_ok=True)
    targets = {name for it in ids if it in landings.records for name in landings.records[it].targets}
    for survivor in kept:
        waiting = [entry for entry in entries if entry.status == "suggested" and entry.fix == survivor.id]
        # Its diff may have been one with a discarded fix's, or have been made on top of that.
        if (
            waiting
            and survivor.patch
            and (waiting[0].resolved_by in names or targets & set(survivor.targets))
        ):
            _write_diff(workspace.root, fixes.diff_path(survivor.id), survivor.patch, [survivor])
            mark.set_status(workspace, waiting, "suggested", fixes.diff_path(survivor.id), survivor.id)
    record = landings.records.get(ids[0])
    return Encoded(
        destination=record.destination if record else CANONICAL_SOURCE,
        reason=None,
        entries=tuple(entry.ref for entry in freed if entry.ref not in covered),
        discarded=tuple(ids),
    )


def _staged_for(refs: Refs, ref: str) -> list[str]:
    records = refs.problems.landings.records
    if named := _named(refs, ref):
        return named
    entries = refs.entries([ref])
    staged = [entry for entry in entries if entry.status == "suggested" and entry.fix]
    if not staged and entries[0].status == "encoded" and entries[0].fix:
        return [entries[0].fix]
    if not staged:
        status = entries[0].status
        way_out = "" if status == "open" else f"; it is {status}, which `retro mark open {ref}` undoes"
        raise InputError(f"{ref} has no staged fix to discard{way_out}")
    names = {entry.ref for entry in staged}
    closed = {entry.fix for entry in refs.reading.entries if entry.status == "encoded"}
    earlier = (it.id for it in records.values() if it.id not in closed and names >= set(it.entries))
    return sorted({*earlier, *(fix_id_in(entry.fix or "") for entry in staged)})
