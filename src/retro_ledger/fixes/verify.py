"""Prove a fix: its commands must fail without the patch and pass with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from retro_ledger.errors import InputError, RetroError
from retro_ledger.problems import landing
from retro_ledger.problems.refs import Refs
from retro_ledger.redact import redact
from retro_ledger.store import fixes, layout
from retro_ledger.store.fixes import Proof, Record, Result
from retro_ledger.system import files, git, patches, process
from retro_ledger.workspace import Workspace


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


def records_for(refs: Refs, names: Sequence[str]) -> list[Record]:
    """The fixes meant by their ids, their files, or refs of their entries."""
    records = refs.problems.history.records
    found: dict[str, Record] = {}
    for name in names:
        own = Path(name).name.removeprefix("encode-").removesuffix(".diff").removesuffix(".yaml")
        ids = {own} if own in records else {entry.fix for entry in refs.entries([name]) if entry.fix}
        if not ids:
            raise InputError(f"{name} has no staged fix; stage one with `retro encode {name}`")
        if missing := sorted(ids - records.keys()):
            raise RetroError(f"{fixes.record_path(missing[0])} is missing or unreadable; see `retro check`")
        found |= {fix_id: records[fix_id] for fix_id in sorted(ids)}
    return list(found.values())


def verify(
    workspace: Workspace, names: Sequence[str], *, landed: bool, dry_run: bool
) -> tuple[Verification, ...]:
    refs = Refs(workspace)
    history = refs.problems.history
    if history.skipped and not names:
        raise RetroError(f"a fix record cannot be read, so it cannot be verified: {history.skipped[0]}")
    wanted = {
        entry.fix for entry in refs.reading.entries if entry.status == ("encoded" if landed else "suggested")
    }
    if landed and workspace.top:
        # A landed fix is checked even when its entries do not say so yet, or have been pruned.
        given_up = {it.ref for it in refs.reading.entries if it.status not in ("suggested", "encoded")}
        others = (
            it for it in history.records.values() if it.id not in wanted and not given_up >= {*it.entries}
        )
        wanted |= {it.id for it in others if it.run and landing.find(workspace.top, it)}
    records = (
        records_for(refs, names) if names else [it for it in history.records.values() if it.id in wanted]
    )
    results = []
    for record in records:
        planned = Verification(fix=record.id, title=record.title, commands=record.run, result="planned")
        if reason := _obstacle(workspace, record, landed and record.id not in wanted):
            results.append(replace(planned, result="skipped", reason=reason))
        elif dry_run:
            results.append(planned)
        elif landed:
            after = _run(workspace, record, workspace.root)
            results.append(replace(planned, result="passed" if _passed(after) else "failed", after=after))
        else:
            results.append(_prove(workspace, record, planned))
    return tuple(results)


def _obstacle(workspace: Workspace, record: Record, not_landed: bool) -> str | None:
    if not record.patch:
        return "it is outside this repository; close it with `retro mark encoded`"
    if not record.run:
        return "it has no command to run; stage it with `retro encode --run CMD`"
    if not_landed:
        return "it has not landed"
    return None if workspace.top else "this is not a git repository"


def _prove(workspace: Workspace, record: Record, planned: Verification) -> Verification:
    top, patch = workspace.top, record.patch
    assert top
    assert patch
    # On today's code where the patch fits, else where it was staged.
    head = git.head(top)[0] or ""
    commits = [*git.known_commits(top, [record.base or ""]).values()]
    if landing.holds(top, record, head):
        commits += [f"{commit}^" for commit in [landing.find(top, record)] if commit]
    else:
        commits.insert(0, head)
    commit = next((commit for commit in commits if patches.fits(top, commit, patch, record.targets)), None)
    if commit is None:
        reason = "its patch applies to no commit here; commit the files that it changes, or stage it again"
        return replace(planned, result="failed", reason=reason)
    runs = []
    for patched in (False, True):
        with patches.worktree(top, commit) as folder:
            if patched:
                patches.apply(folder, patch, "--index")
            (start := folder / workspace.root.relative_to(top)).mkdir(parents=True, exist_ok=True)
            runs.append(_run(workspace, record, start))
    before, after = runs
    result: Result = "failed" if not _passed(after) else "proves-nothing" if _passed(before) else "proved"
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
