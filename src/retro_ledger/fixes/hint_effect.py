"""Whether hints help: what transcripts show of each problem, with its hint and without."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from retro_ledger.advice import building
from retro_ledger.advice.table import Table
from retro_ledger.agents.history.sessions import past_sessions
from retro_ledger.agents.run import Run
from retro_ledger.fixes.value import HintTally, Value
from retro_ledger.iterables import Progress, grouped
from retro_ledger.sessions.diagnosis import diagnose
from retro_ledger.sessions.trace import Trace
from retro_ledger.workspace import Workspace

_NO_SESSIONS = "no past session of this repository is in the agents' folders or in Entire's checkpoints"
#: A hint that gives a remedy, as against one that asks for it.
_GIVEN = re.compile(r"\((P-[0-9a-f]+)\b[^)]*\)\. (?:What worked|Advice)")


class _Encounter(NamedTuple):
    """The first time that one session met a problem. `calls` is None if it was not seen to recover."""

    problem: str
    title: str
    hinted: bool
    calls: int | None


def with_hints(workspace: Workspace, found: Value, progress: Progress | None) -> Value:
    runs, warnings = past_sessions(workspace.top or workspace.root, progress=progress)
    every = dict.fromkeys([*found.warnings, *warnings, *([] if runs else [_NO_SESSIONS])])
    return replace(found, hints=_tallies(workspace, runs), warnings=tuple(every))


def _tallies(workspace: Workspace, runs: Sequence[Run]) -> tuple[HintTally, ...]:
    """One for each problem that has had a hint in this repository's past sessions, most hints first."""
    members = [member for run in runs for member in run.family()]
    if not any(call.hint for run in members for call in run.calls):
        return ()
    table = building.current(workspace)
    encounters = [encounter for run in members for encounter in _encounters(table, run)]
    tallies = map(_tally, grouped(encounters, lambda it: it.problem).values())
    return tuple(sorted((it for it in tallies if it.given), key=lambda it: (-it.given, it.problem)))


def _encounters(table: Table, run: Run) -> Iterator[_Encounter]:
    """A hint comes once a session, so later failures of the same problem belong to neither side."""
    trace, met = Trace(run), set()
    for act in trace.shell:
        given = _GIVEN.search(act.call.hint)
        # The id in a hint may since have changed, or gone, so the one that the failure has today comes first.
        known = table.for_failure(act.call.text, act.call.output) if act.causes or given else []
        problem = known[0].id if known else given and given[1]
        if problem and problem not in met:
            met.add(problem)
            line = act.failure.line if act.failure else ""
            found = diagnose(trace, act, act.failure) if act.failure else None
            calls = len(found.lost) if found and found.worked else None
            yield _Encounter(problem, known[0].title if known else line, bool(given), calls)


def _tally(encounters: Sequence[_Encounter]) -> HintTally:
    hinted = [it.calls for it in encounters if it.hinted]
    unhinted = [it.calls for it in encounters if not it.hinted]
    return HintTally(
        problem=encounters[0].problem,
        title=encounters[0].title,
        given=len(hinted),
        calls_with_hint=tuple(sorted(calls for calls in hinted if calls is not None)),
        calls_without_hint=tuple(sorted(calls for calls in unhinted if calls is not None)),
        stuck_with_hint=hinted.count(None),
        stuck_without_hint=unhinted.count(None),
    )
