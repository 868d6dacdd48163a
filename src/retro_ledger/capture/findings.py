"""Put a scan's findings in the buffers as they happened, each once."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from retro_ledger.agents import names
from retro_ledger.capture import known
from retro_ledger.capture.observe import add_origin, as_fields
from retro_ledger.failures.causes import cause_of
from retro_ledger.iterables import grouped
from retro_ledger.model import Observation
from retro_ledger.redact import scrub
from retro_ledger.store import layout
from retro_ledger.store.retros import failure_of, table, text_of
from retro_ledger.store.unsaved import buffers, unreviewed
from retro_ledger.store.unsaved.unreviewed import Unsaved
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.workspace import Workspace

_MOST_REFLOG_ENTRIES = 500


@dataclass(frozen=True, slots=True, kw_only=True)
class NewFinding:
    """A finding with the time, commit and branch of its own session.

    Each piece of the observation's evidence is a place, which `: ` and an excerpt may follow.
    """

    fingerprint: str
    observation: Observation
    agent: str
    time: datetime
    session: str | None = None
    commit: str | None = None
    branch: str | None = None


def keep_findings(workspace: Workspace, findings: Sequence[NewFinding], *, lock_timeout: float = 30) -> int:
    """Buffer the findings that the ledger does not know yet, and say how many there were."""
    workspace.require_enabled()
    unsaved = [_unsaved(workspace, finding) for finding in findings]
    known.update_remedies(workspace, unsaved, lock_timeout)
    return _keep(workspace, unsaved, lock_timeout)


def keep_session(
    workspace: Workspace,
    session: str,
    findings: Sequence[NewFinding],
    failures: Sequence[NewFinding],
    *,
    lock_timeout: float = 30,
) -> int:
    """Keep the `findings` of a session that ran here, and remember its `failures`. Says how many were new.

    A failure that another remembered session had too becomes a finding of both.
    """
    workspace.require_enabled()
    if any(not finding.commit for finding in (*findings, *failures)):
        with suppress(git.UnusableError):
            reflog = Repository(workspace.root).head_moves(_MOST_REFLOG_ENTRIES)
            findings = [_with_commit(finding, reflog) for finding in findings]
            failures = [_with_commit(failure, reflog) for failure in failures]
    causes: dict[str, Unsaved] = {}
    for failure in failures[: unreviewed.MOST_FAILURES]:
        unsaved = _unsaved(workspace, failure)
        key = _problem_or_cause(unsaved)
        if key:
            causes.setdefault(key, unsaved)
    others = unreviewed.exchange(workspace.root, workspace.top, session, causes) if causes else []
    kept = [_unsaved(workspace, finding) for finding in findings]
    for other in reversed(others):
        for key in sorted(other.keys() & causes.keys()):
            kept += [other[key], causes[key]]
    return _keep(workspace, kept, lock_timeout)


def _with_commit(finding: NewFinding, reflog: list[tuple[datetime, str]]) -> NewFinding:
    """Some transcripts name no commit. The session ran in this checkout, so it had the one of that time."""
    then = next((commit for time, commit in reflog if time <= finding.time), None)
    return replace(finding, commit=finding.commit or then)


def _problem_or_cause(unsaved: Unsaved) -> str | None:
    own = table(unsaved.fields["system"], "retro")
    failure = failure_of(own)
    cause = failure and cause_of(failure)
    return text_of(own, "problem") or (cause.key if cause else None)


def _keep(workspace: Workspace, findings: list[Unsaved], lock_timeout: float) -> int:
    if not findings:
        return 0
    # A lock apart from the buffers' own, so that two scans of one session cannot both find it new.
    with files.locked(layout.writable(workspace.root, f"{layout.BUFFERS}/findings"), lock_timeout):
        new = known.new_only(workspace, findings)
        workspace.require_enabled()
        for agent, own in grouped(new, lambda finding: finding.agent).items():
            entries = [finding.fields for finding in own]
            buffers.append(workspace.root, workspace.top, agent, entries, lock_timeout)
    return len(new)


def _unsaved(workspace: Workspace, finding: NewFinding) -> Unsaved:
    evidence = (_portable(workspace, finding, place) for place in finding.observation.evidence)
    observation = replace(finding.observation, evidence=tuple(dict.fromkeys(evidence)))
    fields = as_fields(observation, finding.time, clip=True)
    add_origin(
        fields,
        commit=finding.commit,
        branch=finding.branch,
        session=finding.session,
        finding=finding.fingerprint,
    )
    return Unsaved(names.spelled(finding.agent), fields)


def _portable(workspace: Workspace, finding: NewFinding, evidence: str) -> str:
    """Evidence that can be committed: it names no home folder, and no file that is about to be deleted."""
    place, separator, excerpt = evidence.partition(": ")
    path = Path(place)
    if path.parent.name.startswith("retro-") and path.parent.parent == Path(tempfile.gettempdir()):
        # An agent that keeps its sessions in a database exported this one for the hook.
        place = f"{finding.agent} session {finding.session or path.stem}"
    elif path.is_relative_to(workspace.root):
        place = path.relative_to(workspace.root).as_posix()
    return scrub(place + separator + excerpt)
