"""Put a scan's findings in the buffers, unless one was kept before on any branch, or the agent noted it."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from retro_ledger.agents import catalog
from retro_ledger.capture.observe import add_origin, as_fields
from retro_ledger.errors import FormatError
from retro_ledger.failures.causes import cause_of
from retro_ledger.iterables import grouped
from retro_ledger.model import GOOD_NEWS, Entry, Observation
from retro_ledger.redact import scrub
from retro_ledger.store import layout, retros, writing
from retro_ledger.store.unsaved import blocks, buffers, claims, unreviewed
from retro_ledger.store.unsaved.unreviewed import Unsaved
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.workspace import Workspace

_MOST_REFLOG_ENTRIES = 500
#: How long after an incident a note of it may be, when the note does not name its session.
NEAR = timedelta(hours=2)
#: The share of a finding's words that a note in other words must have.
SAME_WORDS = 0.5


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
    update_remedies(workspace, unsaved, lock_timeout)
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
    own = retros.table(unsaved.fields["system"], "retro")
    failure = retros.failure_of(own)
    cause = failure and cause_of(failure)
    return retros.text_of(own, "problem") or (cause.key if cause else None)


def _keep(workspace: Workspace, findings: list[Unsaved], lock_timeout: float) -> int:
    if not findings:
        return 0
    # A lock apart from the buffers' own, so that two scans of one session cannot both find it new.
    with files.locked(layout.writable(workspace.root, f"{layout.BUFFERS}/findings"), lock_timeout):
        new = new_only(workspace, findings)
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
    return Unsaved(catalog.spelled(finding.agent), fields)


def _portable(workspace: Workspace, finding: NewFinding, evidence: str) -> str:
    """Evidence that can be committed: it names no home folder, and no file that is about to be deleted."""
    place, separator, excerpt = evidence.partition(": ")
    path = Path(place)
    if path.parent.name.startswith("retro-") and path.parent.parent == Path(tempfile.gettempdir()):
        # An agent that keeps its sessions in a database exported this one for the hook.
        place = f"{finding.agent} session {finding.session or path.stem}"
    elif path.is_relative_to(workspace.root):
        place = files.shown(path, workspace.root)
    return scrub(place + separator + excerpt)


def new_only(workspace: Workspace, findings: Sequence[Unsaved]) -> list[Unsaved]:
    """The findings that would tell the ledger something new, in their order."""
    root, top, now = workspace.root, workspace.top, workspace.now()
    new = {finding.fields["system"]["retro"]["finding"]: finding for finding in findings}
    incidents = [unreviewed.as_entry(finding, 1, now) for finding in new.values()]
    # Buffers first: an entry that a drain moves meanwhile is then seen at least once.
    unsaved = [*buffers.every_file(root, top), *buffers.copies(root, top)]
    kept = {mark for path in unsaved for mark in unreviewed.fingerprints(files.peek(path))}
    notes = [unreviewed.as_entry(it, 1, now) for it in unreviewed.buffered(root, top, now, findings=False)]
    sessions = {(it.session or "").encode() for it in incidents}
    days = {(it.first_seen_at + shift).date().isoformat() for it in incidents for shift in (-NEAR, NEAR)}
    with_notes = []
    for path in retros.paths(root):
        content = files.peek(root / path)
        marks = unreviewed.fingerprints(content)
        kept |= marks
        if content.count(b"description:") > len(marks) and (
            path.split("/")[-2] in days or sessions.intersection(re.findall(rb'session: "(.+)"', content))
        ):
            with_notes.append(path)
    if top and new.keys() - kept:
        # The drain says so if git cannot be used.
        with suppress(git.UnusableError):
            kept |= _on_other_branches(root)
    if new.keys() - kept:
        kept |= noted(incidents, [*notes, *_saved_notes(root, with_notes)])
    return [finding for fingerprint, finding in new.items() if fingerprint not in kept]


def _on_other_branches(root: Path) -> set[str]:
    """Each retro that differs from HEAD's is read once, however many branches have it."""
    repository = Repository(root, offline=True)
    tips = repository.ask("rev-parse", "--branches", "--remotes", "--glob=refs/stas[h]").split()
    folders = repository.ids({f"{tip}:./{layout.RETROS}" for tip in ("HEAD", *tips)})
    here = folders.get(f"HEAD:./{layout.RETROS}")
    elsewhere = set(folders.values()) - {here}
    if not elsewhere:
        return set()
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")
    objects = repository.ask(*listing, lines=[*elsewhere, *([f"^{here}"] if here else [])]).split()
    return unreviewed.fingerprints(
        repository.ask("cat-file", "--batch", lines=objects).encode(errors="replace")
    )


def _saved_notes(root: Path, paths: list[str]) -> Iterator[Entry]:
    for path in paths:
        with suppress(FormatError):
            yield from (entry for entry in retros.read(root, path, []).entries if not entry.finding)


def noted(incidents: list[Entry], notes: list[Entry]) -> set[str]:
    """The fingerprints of the incidents that a note tells of. One note stands for one session's."""
    found = set()
    latest = max(incidents, key=lambda it: it.first_seen_at).session
    for note in notes:
        near = [it for it in incidents if note.kind not in GOOD_NEWS and _same_session(note, it, latest)]
        same = _told_of(note, near) if near else []
        if same:
            nearest = min(same, key=lambda it: abs(it.first_seen_at - note.first_seen_at))
            found |= {it.finding or "" for it in same if it.session == nearest.session}
    return found


def _told_of(note: Entry, incidents: list[Entry]) -> list[Entry]:
    # Imported late: most sessions have no note, and their end hook has little time.
    from retro_ledger.matching.matcher import Ground
    from retro_ledger.matching.signatures import matcher_of

    matcher = matcher_of([[note]])

    def is_same(incident: Entry) -> bool:
        # Where both carry a failure, their words cannot make two failures one.
        weakest = Ground.LINE if note.failure and note.failure.error and incident.failure else Ground.WORDS
        return any(it.ground <= weakest and it.coverage >= SAME_WORDS for it in matcher.entry(incident))

    return list(filter(is_same, incidents))


def _same_session(note: Entry, incident: Entry, latest: str | None) -> bool:
    if note.session and incident.session:
        return note.session == incident.session
    if catalog.canonical(note.agent) not in (catalog.canonical(incident.agent), catalog.UNKNOWN):
        return False
    # A note that still waits with no session goes to the next one to end.
    if note.path == layout.BUFFERS and incident.session == latest:
        return True
    # An earlier note tells of an earlier incident, and this one may show that its fix has failed.
    return timedelta(0) <= note.first_seen_at - incident.first_seen_at <= NEAR


def update_remedies(workspace: Workspace, findings: Sequence[Unsaved], lock_timeout: float) -> None:
    """Give the remedies of `findings` to their copies that were kept before those were known.

    The end hook sees one session, and many a remedy only shows across several. Call this just before
    `findings` are kept, because an outdated copy leaves the buffer, to be kept again.
    """
    learnt = {it.fields["system"]["retro"]["finding"]: it.fields["workaround"] for it in findings}
    remedies = {fingerprint: remedy for fingerprint, remedy in learnt.items() if remedy}
    if not remedies:
        return
    root = workspace.root
    for buffer in buffers.find(root, workspace.top):
        # What cannot be read is for a drain to report.
        with suppress(FormatError), claims.exclusive(root, buffer, lock_timeout):
            if outdated := [block for block in claims.unclaimed(buffer) if _is_outdated(block, remedies)]:
                claims.take(root, buffer, outdated, (), {})
    for path in retros.paths(root):
        if not remedies.keys().isdisjoint(unreviewed.fingerprints(files.peek(root / path))):
            with suppress(FormatError):
                _fill_in(workspace, retros.read(root, path, []).entries, remedies)


def _is_outdated(block: blocks.Block, remedies: Mapping[str, str]) -> bool:
    with suppress(FormatError):
        for fingerprint in unreviewed.fingerprints(block.raw) & remedies.keys():
            return blocks.parse(block).get("workaround") != remedies[fingerprint]
    return False


def _fill_in(workspace: Workspace, saved: Sequence[Entry], remedies: Mapping[str, str]) -> None:
    """A saved workaround has been reviewed, so only a missing one is added."""
    changes = {
        entry: {writing.TOP: {"workaround": remedies[entry.finding]}}
        for entry in saved
        if entry.finding and entry.finding in remedies and entry.unresolved and not entry.workaround
    }
    if changes:
        writing.change_entries(workspace.root, changes, workspace.require_enabled)
