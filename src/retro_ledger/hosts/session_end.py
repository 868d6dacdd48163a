"""Record a finished session: keep its strongest findings, remember what it ran, and save its notes.

The session is queued before any work, and each step can be repeated without effect. So a hook that
is killed or runs out of time leaves the rest to the next one, and two hooks for one session act once.
"""

import dataclasses
import time
from pathlib import Path

from msgspec.structs import replace

from retro_ledger.agents.run import Run
from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.errors import FormatError
from retro_ledger.hosts.hook_state import Ended, HookState
from retro_ledger.workspace import Workspace

MOST_FINDINGS = 5
#: A transcript is read from its start each time, so one that twice did not fit never will.
MOST_TRIES = 2
#: The shares of the time that is left which reading a transcript, and waiting for a lock, may take.
_READING = 0.4
_WAITING = 0.25


def end(workspace: Workspace, payload: Payload, deadline: float) -> None:
    """`deadline` is a value of `time.monotonic()`."""
    state = HookState(workspace.root)
    transcript = str(workspace.start / payload.transcript) if payload.transcript else None
    ended = Ended(payload.session or transcript or payload.agent, payload.agent, transcript)
    earlier = [it for it in state.queued() if it.session != ended.session]
    for each in (ended, *earlier):
        _record(workspace, state, each, deadline)
    with state.logging(workspace.now(), "preparing hints"):
        from retro_ledger.advice import upkeep

        upkeep.build_ahead(workspace)


def catch_up(workspace: Workspace, deadline: float) -> list[str]:
    """Finish what earlier hooks left. Gives the transcripts that no hook will manage, each once."""
    state = HookState(workspace.root)
    for ended in state.queued():
        _record(workspace, state, ended, deadline)
    given_up = [it for it in state.queued() if it.tries >= MOST_TRIES][:3]
    for ended in given_up:
        state.unqueue(ended)
    return [it.transcript for it in given_up if it.transcript and Path(it.transcript).is_file()]


def _record(workspace: Workspace, state: HookState, ended: Ended, deadline: float) -> None:
    if ended.tries >= MOST_TRIES:
        return
    state.queue(replace(ended, tries=ended.tries + 1))
    scanned = False
    with state.logging(workspace.now(), f"{ended.agent}: scanning a session"):
        scanned = _scan(workspace, state, ended, deadline)
    with state.logging(workspace.now(), f"{ended.agent}: draining"):
        from retro_ledger.capture.drain import drain
        from retro_ledger.capture.pending import pending

        seen = pending(workspace, ended.agent, ending=ended.id)
        action = "all" if _saves_findings(workspace) else None
        patience = _share(deadline, _WAITING)
        drained = drain(workspace, ended.agent, action=action, seen=seen, lock_timeout=patience)
        if drained.retros:
            state.owe_nudge(ended.session, sum(not entry.finding for entry in seen.entries))
        if scanned:
            state.unqueue(ended)
        if drained.malformed:
            state.log(workspace.now(), f"malformed entries were moved to {', '.join(drained.set_aside)}")


def _scan(workspace: Workspace, state: HookState, ended: Ended, deadline: float) -> bool:
    """Whether nothing is left to read."""
    # A session in which nothing was said has no transcript.
    path = Path(ended.transcript or "")
    if not (path.is_file() and path.stat().st_size):
        return True
    from retro_ledger.capture.findings import keep_session
    from retro_ledger.problems.verdicts import summaries
    from retro_ledger.scan.scanning import read_session

    runs: list[Run] = []

    def amend(run: Run) -> None:
        state.add_results(ended.session, run)
        runs.append(run)

    try:
        stop_at = time.monotonic() + _share(deadline, _READING)
        found, complete = read_session(workspace, path, deadline=stop_at, amend=amend)
    except FormatError as error:
        if error.path != str(path):
            raise
        state.log(workspace.now(), f"{ended.agent}: scanning a session: {error}")
        return True
    summaries.remember(workspace, ended.session, runs)
    # The hook's names for the agent and the session are those that the agent's own notes have.
    every = [
        dataclasses.replace(finding, agent=ended.agent, session=ended.id or finding.session)
        for finding in (*found.strong, *found.weak)
    ]
    strongest = every[: min(len(found.strong), MOST_FINDINGS)]
    kept = keep_session(workspace, ended.session, strongest, every, lock_timeout=_share(deadline, _WAITING))
    state.owe_nudge(ended.session, kept)
    return complete


def _saves_findings(workspace: Workspace) -> bool:
    try:
        return workspace.settings.hooks.save_findings
    except FormatError:
        return False  # Observed entries are saved all the same, and `check` names the mistake.


def _share(deadline: float, part: float) -> float:
    """That part of the seconds that are left."""
    return round(max(0.0, deadline - time.monotonic()) * part, 2)
