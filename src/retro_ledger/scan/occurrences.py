"""Each failed call that may be a problem, under the cause that the most sessions share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from retro_ledger.agents.run import Run
from retro_ledger.failures.causes import Cause
from retro_ledger.sessions.diagnosis import Diagnosis, diagnose, folder_of
from retro_ledger.sessions.trace import Act, Trace

WRONG_FOLDER = "wrong-folder"


@dataclass(frozen=True, slots=True)
class Occurrence:
    """One failed call. `trace` is that of the session itself, or of one of its sub-agents."""

    session: Run
    trace: Trace
    act: Act
    cause: Cause
    diagnosis: Diagnosis

    @property
    def recovery(self) -> Diagnosis:
        return self.diagnosis


def occurrences(sessions: Sequence[Sequence[Trace]]) -> list[Occurrence]:
    """Each session is given as its own trace and then those of its sub-agents."""
    failed = [
        (traces[0].run, trace, act, suspects)
        for traces in sessions
        for trace in traces
        for act, _ in trace.failed
        if (suspects := _suspects(act))
    ]
    reach = Counter(key for _, key in {(id(run), each.key) for run, _, _, some in failed for each in some})
    found = []
    for session, trace, act, suspects in failed:
        cause = max(suspects, key=lambda each: reach[each.key])
        diagnosis = diagnose(trace, act, cause)
        if _in_wrong_folder(trace, act, cause, diagnosis):
            cause = _wrong_folder(trace, diagnosis, cause)
        found.append(Occurrence(session, trace, act, cause, diagnosis))
    return found


def spread(found: Iterable[Occurrence]) -> int:
    """In how many sessions they are."""
    return len({id(each.session) for each in found})


def _suspects(act: Act) -> list[Cause]:
    """The causes of the likeliest nature. Of ordinary work, only a named test or error can be a problem."""
    nature = act.causes[0].nature
    if nature == "work":
        return [cause for cause in act.causes if cause.left_broken]
    return [cause for cause in act.causes if cause.nature == nature != "slip"]


def _in_wrong_folder(trace: Trace, act: Act, cause: Cause, diagnosis: Diagnosis) -> bool:
    if not act.commands or not cause.command or not (cause.misplaced or not cause.title):
        return False
    if cause.kind == "no-project-file" or any(each.kind == "folder" for each in diagnosis.changes):
        return cause.misplaced or diagnosis.direct
    if cause.kind not in ("missing-path", "missing-task"):
        return False
    missing = cause.subject
    if cause.command.program == "cd":
        return any(folder.rstrip("/").endswith(missing) for folder in _folders_used(trace))
    # The shell was left in a subfolder, and the command was written for the top.
    subfolder = act.call.folder.removeprefix(trace.run.project).strip("/")
    drifted = bool(subfolder) and subfolder != act.call.folder.strip("/")
    relative = cause.kind == "missing-task" or f" /{missing.partition('/')[0]}" not in cause.line
    return drifted and relative and not folder_of(act, cause.command).startswith("/")


def _wrong_folder(trace: Trace, diagnosis: Diagnosis, cause: Cause) -> Cause:
    """Its subject is where the command then worked, from the project's top. Empty for the top itself."""
    moved_to = next((each.text for each in diagnosis.changes if each.kind == "folder"), "")
    inside = moved_to.removeprefix(trace.run.project) if trace.run.project else moved_to
    folder = "" if inside == moved_to and moved_to.startswith(("/", "~", "$")) else inside.strip("./")
    which = f"for {cause.subject}" if cause.kind == "no-project-file" and not moved_to else folder
    return cause._replace(
        key=f"{WRONG_FOLDER} {which}".strip(),
        title="Commands are run from the wrong folder",
        remedy="",
        nature="standing",
        kind=WRONG_FOLDER,
        subject=folder,
    )


def _folders_used(trace: Trace) -> Iterator[str]:
    for act in trace.shell:
        yield act.call.folder
        if not act.causes:
            yield from (each.args[-1] for each in act.commands if each.program == "cd" and each.args)
