"""Signals in calls that failed. A test that fails and is then fixed is ordinary work, not friction."""

import re
from collections.abc import Iterator
from dataclasses import replace

from retro_ledger import known
from retro_ledger.failures import lines, shell
from retro_ledger.failures.causes import Cause, causes
from retro_ledger.failures.stored import kept
from retro_ledger.iterables import grouped
from retro_ledger.model import HARNESS_ARTEFACT, PROJECT_RULE, SKILL_UPDATE, Failure
from retro_ledger.redact import quote
from retro_ledger.sessions import speech
from retro_ledger.sessions.diagnosis import Diagnosis, diagnose
from retro_ledger.sessions.findings import Finding
from retro_ledger.sessions.trace import Act, Trace, calls, command_of, reason, times
from retro_ledger.signals import finding_of

#: How many calls a streak may span between two of its failures.
_NEAR = 20
#: What a cause that is left standing will cost again.
_NEXT_SESSION = 8
#: A failure that took this many calls to get past did not heal by itself.
_DETOUR = 4
_OUTPUT = known.load("scan")["output"]


def tool_errors(trace: Trace) -> Iterator[Finding]:
    """Failures by cause. One is strong when the cause will still be there for the next session."""
    failed = (pair for pair in trace.failed if not _is_merge_conflict(pair[0]))
    for pairs in grouped(failed, lambda pair: pair[1].key).values():
        acts, cause = [act for act, _ in pairs], pairs[0][1]
        diagnoses = [diagnose(trace, *pair) for pair in pairs]
        lost = len({act.number for diagnosis in diagnoses for act in diagnosis.lost})
        title = _title(acts[0], cause)
        if cause.nature == "standing":
            yield _finding("tool-error", trace, acts, cause, title, cost=lost + _NEXT_SESSION)
            continue
        excuses = (_not_the_agents_fault(acts[0], cause, diagnosis) for diagnosis in diagnoses)
        explained = next(filter(None, excuses), "")
        lasting = bool(explained) or _was_costly(acts, cause, lost)
        yield _finding("tool-error", trace, acts, cause, explained or title, cost=lost, weak=not lasting)
    yield from _missing_tools(trace)


def _finding(
    signal: str, trace: Trace, acts: list[Act], cause: Cause, title: str, *, cost: int, weak: bool = False
) -> Finding:
    finding = finding_of(
        signal, trace, calls(acts), title=title, key=cause.key, cost=cost, weak=weak, remedy=cause.remedy
    )
    if cause.nature == "standing" or (acts[0].checks and not weak):
        finding = replace(finding, destination=HARNESS_ARTEFACT)
    if cause.kind == "team":
        finding = replace(finding, key=cause.key)
    # Nothing will ever be recalled for a red test or a slip, and most failures are those.
    if weak and cause.nature != "unknown":
        return finding
    return replace(finding, failure=kept(command_of(acts[0].call), acts[0].call.output))


def _name(act: Act, cause: Cause) -> str:
    return f"`{cause.command.name if cause.command else act.name}`"


def _title(act: Act, cause: Cause) -> str:
    # Any other title speaks of many sessions.
    if cause.title and cause.nature == "standing":
        return cause.title
    return f"{_name(act, cause)} fails{reason(cause)}"


def _is_merge_conflict(act: Act) -> bool:
    ran_git = any(command.program in ("git", "gh") for command in act.commands)
    return ran_git and bool(re.search(_OUTPUT["merge_conflict"], act.call.output))


def _was_costly(acts: list[Act], cause: Cause, lost: int) -> bool:
    """Whether an error that nobody knows came again, or took a detour.

    Slips and red tests do both daily. A look for a file is followed by other looks, which are no detour.
    """
    only_looked = not (acts[0].changes or acts[0].checks or acts[0].call.kind == "other")
    if cause.nature != "unknown" or only_looked:
        return False
    return len({act.call.batch for act in acts}) >= 2 or lost >= _DETOUR


def _not_the_agents_fault(act: Act, cause: Cause, diagnosis: Diagnosis) -> str:
    """Describes a red check that the agent's change did not cause. Empty when it may have."""
    if diagnosis.flaky and cause.command and cause.command.checks:
        return f"{_name(act, cause)} is flaky: it failed, then passed with nothing changed{reason(cause)}"
    if diagnosis.disowned:
        return f"{_name(act, cause)} fails for a reason that seems to predate the change{reason(cause)}"
    return ""


def _missing_tools(trace: Trace) -> Iterator[Finding]:
    """A program that the agent looked for, and then said that it had to do without."""
    for act in trace.shell:
        lookup = act.runs("which", "command")
        if not lookup or act.failure or not lookup.args:
            continue
        # The agent's next words count if they come soon enough to be about this call.
        after = trace.acts_after(act, 4)
        until = after[-1].call.line if len(after) == 4 else trace.run.lines
        said = next((reply.text for reply in trace.replies_after(act.call, 1) if reply.line <= until), "")
        for program in (arg for arg in lookup.args if not arg.startswith("-")):
            if speech.says_is_missing(said, program):
                error = f"{program}: command not found"
                for cause in causes(program, error)[:1]:
                    finding = _finding(
                        "tool-error", trace, [act], cause, _title(act, cause), cost=_NEXT_SESSION
                    )
                    yield replace(finding, failure=Failure(quote(program), quote(error)))


def retry_clusters(trace: Trace) -> Iterator[Finding]:
    """One command or edit that failed three times or more with no success between."""
    for streak in _streaks(trace):
        acts = [act for act, _ in streak]
        # Edits that were sent together are one try.
        tries = len(acts) if acts[0].commands else len({act.call.batch for act in acts})
        if tries < 3:
            continue
        same = max(grouped(streak, lambda pair: pair[1].key).values(), key=len)
        cause, cost = same[0][1], acts[-1].number - acts[0].number + 1
        edited = any(act.changes for act in trace.acts[acts[0].number : acts[-1].number] if not act.failure)
        # A new error after each edit is progress.
        progressed = edited and len(same) < (3 if cause.nature == "work" else 2) and len(acts) < 5
        file = "" if acts[0].commands else quote(acts[0].call.text.rpartition("/")[2], 40)
        what = f"`{acts[0].name}` on {file}" if file else f"`{acts[0].name}`"
        acts.sort(key=lambda act: act.failure is not None and act.failure.key != cause.key)
        description = f"{what} failed {times(len(acts))} in a row{reason(cause)}"
        finding = _finding("retry-cluster", trace, acts, cause, description, cost=cost, weak=progressed)
        yield replace(finding, destination=PROJECT_RULE if acts[0].commands else SKILL_UPDATE)


def _streaks(trace: Trace) -> Iterator[list[tuple[Act, Cause]]]:
    """The failures of each command, or of each tool on one file, from one success to the next."""
    streaks: dict[tuple[str, str], list[tuple[Act, Cause]]] = {}
    for act in trace.acts:
        attempt = (act.name, "" if act.commands else act.call.text)
        if attempt in streaks and _ends_streak(act, streaks[attempt][-1][0]):
            yield streaks.pop(attempt)
        # Asking again how CI is doing is waiting, not retrying.
        is_a_try = act.name not in shell.REPORTERS and not _is_merge_conflict(act)
        if act.failure and act.failure.nature != "standing" and is_a_try:
            streaks.setdefault(attempt, []).append((act, act.failure))
    yield from streaks.values()


def _ends_streak(act: Act, failed: Act) -> bool:
    if act.number - failed.number > _NEAR:
        return True
    # A narrower run of a check that passes does not show that the failure is gone.
    narrower = act.checks and len(act.call.text) > len(failed.call.text) + 20
    return not act.failure and act.call.outcome == "ok" and not narrower


def outdated_tools(trace: Trace) -> Iterator[Finding]:
    """A tool's own warning that the way it was used is going away."""
    warned = [(act, line) for act in trace.shell if (line := _deprecation(act))]
    for name, pairs in grouped(warned, lambda pair: pair[0].name).items():
        first, line = pairs[0]
        # A warning from deep in the dependencies is not about what the agent did.
        indirect = first.checks or "npm warn" in line.lower() or " WARN " in f" {line}"
        steps, signature = [act.call for act, _ in pairs], lines.signature(quote(line, 400))
        yield finding_of(
            "outdated-tool", trace, steps, weak=indirect, name=name, line=quote(line), signature=signature
        )


def _deprecation(act: Act) -> str:
    lowered = act.call.output.lower()
    if not any(cue in lowered for cue in ("deprecat", "no longer", " instead", " is now ")):
        return ""
    quotes = act.runs("git commit", *shell.REPORTERS) or any(command.prints for command in act.commands)
    if quotes or act.failure or not (act.changes or act.checks):
        return ""
    own = (line for line in act.call.output.split("\n") if not line.startswith(("+", "-", "/", "#", "*")))
    return next((line for line in own if re.search(_OUTPUT["deprecation"], line)), "")
