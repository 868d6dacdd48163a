"""Take back a fix that is staged and has not landed."""

from retro_ledger.errors import InputError
from retro_ledger.fixes.encode import Encoded, EncodeOptions
from retro_ledger.fixes.verify import fix_id_in
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry
from retro_ledger.problems import mark
from retro_ledger.problems.refs import Refs
from retro_ledger.store import fixes, layout
from retro_ledger.workspace import Workspace


def discard_fix(workspace: Workspace, ref: str, options: EncodeOptions) -> Encoded:
    """Delete the records and diffs of a fix, or of an entry's or problem's fixes, and reopen their entries.

    An entry that another staged fix covers goes back to that one.
    """
    if options != EncodeOptions():
        raise InputError("--discard takes only a REF; discard first, then encode again")
    refs = Refs(workspace)
    history, entries = refs.problems.history, refs.reading.entries
    ids = _meant(refs, ref)
    landed = {it.fix for it in entries if it.status == "encoded"}
    landed |= {fix_id for fix_id, _ in history.unrecorded().values()}
    for fix_id in ids:
        if fix_id in landed:
            raise InputError(
                f"{fix_id} has landed, so it cannot be discarded; revert it with git, "
                f"then run `retro mark open {fix_id}`"
            )
    kept = [record for record in history.records.values() if record.id not in {*ids, *landed}]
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
    record = history.records.get(ids[0])
    return Encoded(
        destination=record.destination if record else "canonical-source",
        reason=None,
        entries=tuple(entry.ref for entry in freed if entry.ref not in covered),
        discarded=tuple(ids),
    )


def _meant(refs: Refs, ref: str) -> list[str]:
    records = refs.problems.history.records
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
