"""What past sessions say of each fix. They show how often its command ran, which retros cannot."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from retro_ledger.agents.history.sessions import past_sessions
from retro_ledger.agents.run import Call, Run
from retro_ledger.failures import shell
from retro_ledger.failures.causes import Cause
from retro_ledger.fixes.value import Fix, SessionTally, Value, too_early
from retro_ledger.model import Entry
from retro_ledger.problems.reading import Progress, Reading
from retro_ledger.problems.verdicts import matching
from retro_ledger.problems.verdicts.landings import Landed, Landings
from retro_ledger.sessions.trace import causes_of

_NO_SESSIONS = "no past session of this repository is in the agents' folders or in Entire's checkpoints"


@dataclass(slots=True)
class _Session:
    """The names of the commands that a session and its sub-agents ran, and of those that each cause hit."""

    started: datetime
    commit: str
    ran: set[str] = field(default_factory=set)
    hit: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def with_sessions(read: Reading, found: Value, progress: Progress | None) -> tuple[Value, list[Run]]:
    """The same verdicts, each with its count of sessions, and the sessions that were read."""
    fixes, warnings = list(found.fixes), list(found.warnings)
    every_run: list[Run] = []
    for repo, workspace in read.workspaces.items():
        reading = partial(progress, "Reading sessions") if progress else None
        runs, said = past_sessions(workspace.top or workspace.root, progress=reading)
        every_run += runs
        warnings += said if runs else [*said, _NO_SESSIONS]
        sessions, causes = _summaries(runs)
        entries = [entry for entry in read.entries if entry.repo == repo]
        encoded = {entry.ref: entry for entry in entries if entry.status == "encoded"}
        landings = Landings(workspace, entries, also=[session.commit for session in sessions])
        for index, fix in enumerate(fixes):
            own = [encoded[ref] for ref in fix.entries if ref in encoded]
            if fix.repo == repo and own and sessions:
                fixes[index] = _counted(fix, _tally(landings, landings.landed(own), sessions, causes))
    return replace(found, fixes=tuple(fixes), warnings=tuple(warnings)), every_run


def _summaries(runs: Sequence[Run]) -> tuple[list[_Session], list[Cause]]:
    causes: dict[str, Cause] = {}
    sessions = [_summary(run, run.started, causes) for run in runs if run.started]
    return sessions, list(causes.values())


def _summary(run: Run, started: datetime, causes: dict[str, Cause]) -> _Session:
    session = _Session(started, run.commit)
    for call in (step for member in run.family() for step in member.steps if isinstance(step, Call)):
        names = [it.name for it in shell.commands(call.text)] if call.kind == "shell" else [call.tool]
        session.ran.update(names)
        for cause in causes_of(call):
            causes.setdefault(cause.key, cause)
            session.hit[cause.key].update([cause.command.name] if cause.command else names[:1])
    return session


def _tally(
    landings: Landings, fix: Landed, sessions: Sequence[_Session], causes: Sequence[Cause]
) -> SessionTally | None:
    """A session that was under way when the fix landed is before it. A later one without it is left out."""
    keys, commands = _failures(fix.entries, causes)
    commands.update(name for session in sessions for key in keys for name in session.hit.get(key, ()))
    if not commands:
        return None
    before, after = [], []
    for session in sessions:
        hit = not keys.isdisjoint(session.hit)
        if not hit and commands.isdisjoint(session.ran):
            continue
        if session.started < fix.at:
            before.append(hit)
        elif landings.had_at(fix, session.commit, session.started) is not False:
            after.append(hit)
    return SessionTally(
        commands=tuple(sorted(commands)),
        ran_before=len(before),
        hit_before=sum(before),
        ran_after=len(after),
        hit_after=sum(after),
    )


def _failures(entries: Sequence[Entry], seen: Sequence[Cause]) -> tuple[set[str], set[str]]:
    """The keys of the causes that the entries carry or tell of, and the commands that they blame."""
    own = [cause for cause in map(matching.cause, entries) if cause]
    told = [cause for cause in seen if any(matching.tells_of(entry, cause) for entry in entries)]
    return {cause.key for cause in (*own, *told)}, {cause.command.name for cause in own if cause.command}


def _counted(fix: Fix, tally: SessionTally | None) -> Fix:
    if tally is None or fix.state not in ("landed", "holding"):
        return replace(fix, sessions=tally)
    expected = tally.ran_after * tally.hit_before / (tally.ran_before or 1)
    return replace(
        fix,
        sessions=tally,
        possibly_regressed=fix.possibly_regressed or tally.hit_after > 0,
        too_early=fix.too_early and (tally.hit_after > 0 or too_early(expected, tally.ran_after)),
    )
