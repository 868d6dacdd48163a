"""Each failed call that may be a problem, under the cause that the most sessions share."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from retro_ledger.agents.run import Run
from retro_ledger.failures import lines
from retro_ledger.failures.causes import LEFT_BROKEN, Cause, old_error
from retro_ledger.sessions import replies
from retro_ledger.sessions.recovery import Recovery, folder_of, recovery
from retro_ledger.sessions.trace import Act, Trace

WRONG_FOLDER = "wrong-folder"


@dataclass(frozen=True, slots=True)
class Occurrence:
    """One failed call. `trace` is that of the session itself, or of one of its sub-agents."""

    session: Run
    trace: Trace
    act: Act
    cause: Cause
    recovery: Recovery
    #: The agent said that the check was red before its change, or is red by chance.
    disowned: bool


def occurrences(sessions: Sequence[Sequence[Trace]]) -> list[Occurrence]:
    """Each session is given as its own trace and then those of its sub-agents."""
    noise = _Noise([trace for traces in sessions for trace in traces])
    failed = [
        (traces[0].run, trace, act, _not_work_after_all(trace, act) or _suspects(act, noise))
        for traces in sessions
        for trace in traces
        for act in trace.acts
        if act.causes
    ]
    reach = Counter(key for _, key in {(id(run), each.key) for run, _, _, some in failed for each in some})
    found = []
    for session, trace, act, suspects in failed:
        cause = max(suspects, key=lambda each: reach[each.key], default=None)
        disowned = _is_disowned(trace, act)
        if disowned and not (cause and reach[cause.key] > 1):
            cause = old_error(f"in {act.name}", act.causes[0].line, act.causes[0].command)
        if not cause:
            continue
        recovered = recovery(trace, act, cause)
        if _in_wrong_folder(trace, act, cause, recovered):
            title = "Commands are run from the wrong folder"
            key = f"{WRONG_FOLDER} {_right_folder(trace, recovered, cause)}".strip()
            cause = cause._replace(key=key, title=title, remedy="", nature="standing")
        found.append(Occurrence(session, trace, act, cause, recovered, disowned))
    return found


def spread(found: Iterable[Occurrence]) -> int:
    """In how many sessions they are."""
    return len({id(each.session) for each in found})


class _Noise:
    """The error lines that a command prints when it passes too, and which so explain nothing."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._outputs: dict[str, set[str]] = {}
        for act in (act for trace in traces for act in trace.shell):
            if act.call.output and act.call.outcome == "ok" and not act.causes:
                self._outputs.setdefault(act.name, set()).add(act.call.output)
        self._signatures: dict[str, set[str]] = {}

    def holds(self, act: Act, cause: Cause) -> bool:
        if act.name not in self._signatures:
            said = {line for output in self._outputs.get(act.name, ()) for line in output.split("\n")}
            self._signatures[act.name] = {lines.signature(lines.bare(line)) for line in said}
        return lines.signature(cause.line) in self._signatures[act.name]


def _suspects(act: Act, noise: _Noise) -> list[Cause]:
    """The causes of the likeliest nature. Of ordinary work, only a named test or error can be a problem."""
    nature = act.causes[0].nature
    if nature == "work":
        return [cause for cause in act.causes if cause.key.startswith(LEFT_BROKEN)]
    alike = [cause for cause in act.causes if cause.nature == nature != "slip"]
    return [cause for cause in alike if cause.title or not noise.holds(act, cause)]


def _not_work_after_all(trace: Trace, act: Act) -> list[Cause]:
    """A red check that passed with no edit, once it was run in another way."""
    cause = act.causes[0]
    if cause.nature == "work" and act.checks and recovery(trace, act, cause).needed_no_edit:
        return [cause._replace(key=f"{cause.key} in {act.name}", nature="unknown", title="", remedy="")]
    return []


def _is_disowned(trace: Trace, act: Act) -> bool:
    if not act.checks or act.causes[0].nature != "work":
        return False
    later = trace.acts_after(act, 3)
    until = next(
        (each.call.line for each in later if each.changes), later[-1].call.line if later else math.inf
    )
    said = trace.replies_after(act.call, 2)
    return any(reply.line <= until and replies.disowns_failure(reply.text) for reply in said)


def _in_wrong_folder(trace: Trace, act: Act, cause: Cause, recovered: Recovery) -> bool:
    if not act.commands or not cause.command or not (cause.misplaced or not cause.title):
        return False
    if cause.key.startswith("no-project-file") or any(each.kind == "folder" for each in recovered.changes):
        return cause.misplaced or recovered.direct
    if not cause.key.startswith(("missing-path", "missing-task")):
        return False
    missing = cause.key.partition(" ")[2]
    if cause.command.program == "cd":
        return any(folder.rstrip("/").endswith(missing) for folder in _folders_used(trace))
    # The shell was left in a subfolder, and the command was written for the top.
    subfolder = act.call.folder.removeprefix(trace.run.project).strip("/")
    drifted = bool(subfolder) and subfolder != act.call.folder.strip("/")
    relative = cause.key.startswith("missing-task") or f" /{missing.partition('/')[0]}" not in cause.line
    return drifted and relative and not folder_of(act, cause.command).startswith("/")


def _right_folder(trace: Trace, recovered: Recovery, cause: Cause) -> str:
    """Where the command then worked, from the project's top. Empty for the top itself."""
    moved_to = next((each.text for each in recovered.changes if each.kind == "folder"), None)
    if moved_to is None:
        return f"for {cause.key.partition(' ')[2]}" if cause.key.startswith("no-project-file") else ""
    inside = moved_to.removeprefix(trace.run.project) if trace.run.project else moved_to
    return "" if inside == moved_to and moved_to.startswith(("/", "~", "$")) else inside.strip("./")


def _folders_used(trace: Trace) -> Iterator[str]:
    for act in trace.shell:
        yield act.call.folder
        if not act.causes:
            yield from (each.args[-1] for each in act.commands if each.program == "cd" and each.args)
