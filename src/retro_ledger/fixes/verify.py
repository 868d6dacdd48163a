"""Prove a fix: its commands must fail without the patch and pass with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from retro_ledger.errors import RetroError
from retro_ledger.fixes.staging import records_for
from retro_ledger.problems.problems import Refs
from retro_ledger.problems.verdicts.landings import Landings
from retro_ledger.redact import redact
from retro_ledger.store import fixes, layout
from retro_ledger.store.fixes import Proof, Record, Result
from retro_ledger.system import files, git, patches, process
from retro_ledger.system.repository import Repository
from retro_ledger.workspace import Workspace

_FITS_NOWHERE = (
    "its patch applies to no commit here; if it builds on your uncommitted edits, "
    "commit both and run `retro verify --landed`, or else stage it again"
)
_NO_HISTORY = (
    "it is broken or has not landed, and without the history this checkout cannot tell which; "
    "run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
)


@dataclass(frozen=True, slots=True)
class Outcome:
    """One command's run. `exit_code` is None when its time ran out; `output` is how its output ends."""

    command: str
    exit_code: int | None
    output: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Verification:
    """`result` is proved, proves-nothing or failed; passed or failed for a landed fix; planned in a
    dry run; or skipped, for a `reason`. A run stops at its first failing command."""

    fix: str
    title: str
    commands: tuple[str, ...]
    result: str
    reason: str | None = None
    before: tuple[Outcome, ...] = ()
    after: tuple[Outcome, ...] = ()


def verify(
    workspace: Workspace, names: Sequence[str], *, landed: bool, dry_run: bool
) -> tuple[Verification, ...]:
    git.require_usable(workspace.root)
    refs = Refs(workspace)
    landings = refs.problems.landings
    unread = [*landings.skipped, *fixes.missing(workspace.root, refs.reading.entries)]
    if unread and not names:
        raise RetroError(f"a fix cannot be read, so it cannot be verified: {unread[0]}")
    in_force = _in_force(workspace, refs) if landed else {}
    wanted = in_force if landed else {it.fix for it in refs.reading.entries if it.status == "suggested"}
    every = [record for record in landings.records.values() if record.id in wanted]
    results = []
    for record in records_for(refs, names) if names else every:
        planned = Verification(fix=record.id, title=record.title, commands=record.run, result="planned")
        reason = _obstacle(workspace, record, landed=landed)
        if not reason and landed and record.id not in in_force:
            reason = "it has not landed"
        if reason:
            results.append(replace(planned, result="skipped", reason=reason))
        elif dry_run:
            results.append(planned)
        elif landed:
            results.append(_rerun(workspace, record, planned, sure=in_force[record.id]))
        else:
            results.append(_prove(workspace, landings, record, planned))
    return tuple(results)


def _in_force(workspace: Workspace, refs: Refs) -> dict[str, bool]:
    """The fixes that have landed or, as far as this clone can tell, may have; and whether that is sure.

    A fix counts even when its entries do not say so yet, or have been pruned.
    """
    landings, entries = refs.problems.landings, refs.reading.entries
    found = {entry.fix: True for entry in entries if entry.fix and entry.status == "encoded"}
    given_up = {entry.ref for entry in entries if entry.status not in ("suggested", "encoded")}
    for record in landings.records.values():
        if record.id in found or record.outside or not record.run or given_up >= set(record.entries):
            continue
        if landings.find(record) or landings.in_head(record):
            found[record.id] = True
        elif not workspace.top or (landings.repository.shallow and not landings.base(record)):
            found[record.id] = False
    return found


def _obstacle(workspace: Workspace, record: Record, *, landed: bool) -> str | None:
    if record.outside:
        return "it is outside this repository; close it with `retro mark encoded`"
    if not record.run:
        way_on = "review and commit its patch, or encode it again with --run CMD"
        return "it has no command to run" if landed else f"it has no command to run; {way_on}"
    return None if workspace.top or landed else "this is not a git repository"


def _rerun(workspace: Workspace, record: Record, planned: Verification, *, sure: bool) -> Verification:
    after = _run(workspace, record, workspace.root)
    if _passed(after):
        return replace(planned, result="passed", after=after)
    return replace(planned, result="failed", reason=None if sure else _NO_HISTORY, after=after)


def _prove(workspace: Workspace, landings: Landings, record: Record, planned: Verification) -> Verification:
    top, patch = workspace.top, record.patch or ""
    assert top
    # On today's code where the patch fits, else where it was staged, else just before it landed.
    head = None if landings.in_head(record) else Repository(top).head
    landing = landings.find(record)
    commits = filter(None, [head, landings.base(record), landing and f"{landing}^"])
    commit = next((commit for commit in commits if patches.fits(top, commit, patch, record.targets)), None)
    if commit is None:
        return replace(planned, result="failed", reason=_FITS_NOWHERE)
    runs = []
    for patched in (False, True):
        with patches.worktree(top, commit) as folder:
            if patched:
                patches.apply(folder, patch, "--index")
            start = folder / workspace.root.relative_to(top)
            start.mkdir(parents=True, exist_ok=True)
            runs.append(_run(workspace, record, start))
    before, after = runs
    result: Result = "failed"
    if _passed(after):
        result = "proves-nothing" if _passed(before) else "proved"
    workspace.require_enabled()
    with files.locked(layout.writable(workspace.root, layout.BUFFERS)):
        proof = Proof(result, git.run(top, "rev-parse", commit).strip(), workspace.now())
        fixes.write_proof(workspace.root, record.id, proof)
    return replace(planned, result=result, before=before, after=after)


def _run(workspace: Workspace, record: Record, folder: Path) -> tuple[Outcome, ...]:
    outcomes = []
    for command in record.run:
        done = process.run(command, cwd=folder, timeout=workspace.settings.verify.timeout_seconds)
        outcomes.append(Outcome(command, done.exit_code, redact((done.stdout + done.stderr)[-8000:])[-2000:]))
        if done.exit_code != 0:
            break
    return tuple(outcomes)


def _passed(outcomes: Sequence[Outcome]) -> bool:
    return all(outcome.exit_code == 0 for outcome in outcomes)
