"""Record a patch as a staged fix, find it again, or take it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from retro_ledger.errors import InputError, RetroError
from retro_ledger.fixes.places import Place, project
from retro_ledger.iterables import grouped
from retro_ledger.model import CANONICAL_SOURCE, Entry
from retro_ledger.problems import mark
from retro_ledger.problems.refs import Refs
from retro_ledger.store import fixes, layout
from retro_ledger.store.fixes import Outside, Record
from retro_ledger.system import files, git, patches
from retro_ledger.system.repository import Repository
from retro_ledger.text import one_line, slug
from retro_ledger.workspace import Workspace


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


@dataclass(frozen=True, slots=True, kw_only=True)
class NewFix:
    """A patch against `place`, and the commands and outcomes that show it to work."""

    title: str
    destination: str
    place: Place
    patch: str
    run: tuple[str, ...] = ()
    expect: tuple[str, ...] = ()


def stage(workspace: Workspace, fix: NewFix, entries: Sequence[Entry]) -> Record:
    """Write the fix's record and diff, and mark its entries suggested: all of that, or none."""
    root, first = workspace.root, entries[0]
    inside = fix.place.folder == project(workspace).folder
    targets = tuple(patches.paths(fix.patch))
    usual = "each command exits 0" if fix.run else f"{one_line(targets[0])} holds the change"
    names = (first.ref[:8], slug(first.id, 24).upper(), slug(first.target or "", 24) or fix.destination)
    workspace.require_enabled()
    with files.locked(layout.writable(root, layout.BUFFERS)):
        record = Record(
            id=fixes.free_id(root, "-".join(filter(None, names))),
            title=fix.title,
            destination=fix.destination,
            entries=tuple(entry.ref for entry in entries),
            staged_at=workspace.now(),
            targets=targets,
            base=Repository(root).head if inside else None,
            outside=None if inside else _outside(fix.place),
            run=fix.run,
            expect=fix.expect or (usual,),
            patch=fix.patch if inside else None,
        )
        layout.writable(root, fixes.diff_path(record.id))
        fixes.write(root, record)
        fixes.write_diff(root, record.id, fix.patch, record.run, record.expect, fixes.lifecycle([record]))
    try:
        mark.set_status(workspace, entries, "suggested", fixes.diff_path(record.id), record.id)
    except RetroError:
        for name in (fixes.record_path(record.id), fixes.diff_path(record.id)):
            (root / name).unlink()
        raise
    return record


def _outside(place: Place) -> Outside:
    """A record is shared, so it names no home folder and holds no password."""
    home = Path.home().resolve()
    folder = (
        f"~/{place.folder.relative_to(home).as_posix()}"
        if place.folder.is_relative_to(home)
        else str(place.folder)
    )
    return Outside(None if place.copy else folder, place.repository and git.without_login(place.repository))


def fix_id_in(name: str) -> str:
    """A fix's id, from the id itself or from the path of its record or diff."""
    return Path(name).name.removeprefix("encode-").removesuffix(".diff").removesuffix(".yaml")


def records_for(refs: Refs, names: Sequence[str]) -> list[Record]:
    """The fixes meant by their ids, their files, or refs of their entries."""
    records = refs.problems.landings.records
    found: dict[str, Record] = {}
    for name in names:
        own = fix_id_in(name)
        ids = {own} if own in records else {entry.fix for entry in refs.entries([name]) if entry.fix}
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
    landed |= {fix_id for fix_id, _ in landings.unrecorded().values()}
    for fix_id in ids:
        if fix_id in landed:
            raise InputError(
                f"{fix_id} has landed, so it cannot be discarded; revert it with git, "
                f"then run `retro mark open {fix_id}`"
            )
    kept = [record for record in landings.records.values() if record.id not in {*ids, *landed}]
    covered = {name: record.id for record in kept for name in record.entries}
    freed = [entry for entry in entries if entry.status == "suggested" and entry.fix in ids]
    paths = [
        layout.writable(workspace.root, at(it)) for it in ids for at in (fixes.record_path, fixes.diff_path)
    ]
    for other, some in grouped(freed, lambda entry: covered.get(entry.ref)).items():
        if other:
            mark.set_status(workspace, some, "suggested", fixes.diff_path(other), other)
        else:
            mark.set_status(workspace, some, "open")
    for path in paths:
        path.unlink(missing_ok=True)
    record = landings.records.get(ids[0])
    return Encoded(
        destination=record.destination if record else CANONICAL_SOURCE,
        reason=None,
        entries=tuple(entry.ref for entry in freed if entry.ref not in covered),
        discarded=tuple(ids),
    )


def _staged_for(refs: Refs, ref: str) -> list[str]:
    records = refs.problems.landings.records
    if fix_id_in(ref) in records:
        return [fix_id_in(ref)]
    entries = refs.entries([ref])
    staged = [entry for entry in entries if entry.status == "suggested" and entry.fix]
    if not staged:
        raise InputError(_nothing_staged(ref, entries[0]))
    names = {entry.ref for entry in staged}
    closed = {entry.fix for entry in refs.reading.entries if entry.status == "encoded"}
    earlier = (it.id for it in records.values() if it.id not in closed and names >= set(it.entries))
    return sorted({*earlier, *(fix_id_in(entry.fix or "") for entry in staged)})


def _nothing_staged(ref: str, entry: Entry) -> str:
    way_out = (
        "" if entry.status == "open" else f"; it is {entry.status}, which `retro mark open {ref}` undoes"
    )
    return f"{ref} has no staged fix to discard{way_out}"
