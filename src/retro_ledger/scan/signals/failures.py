"""Signals in calls that failed. A test that fails and is then fixed is ordinary work, not friction."""

import re
from collections.abc import Iterator
from itertools import takewhile

from retro_ledger.iterables import grouped
from retro_ledger.redact import quote
from retro_ledger.scan.signals.causes import Failure, signature
from retro_ledger.scan.signals.trace import Act, Hit, Trace, calls, times

#: How many calls an episode may span between two of its failures.
_NEAR = 20
#: What a cause that is left standing will cost again.
_NEXT_SESSION = 8
_NOT_MINE = (
    r"pre-?existing|unrelated to (?:my|our|the|th[ie]se?)\b|not (?:related to|caused by) (?:my|our|th)"
    r"|(?:also|already) fail(?:s|ing|ed)? (?:on|before|without)|flaky"
    r"|\ban existing\b.{0,40}(?:fail|timeout|error)|outside (?:of )?(?:my|th[ie]se?) change"
)
_WORKED_AROUND = (
    r"(?:not|n't) (?:available|installed|supported)|unavailable|work(?:ing)? ?around|fall(?:ing)? back to"
    r"|(?:the|by) sandbox|(?:in|by) (?:this|the local|my) environment|environment(?:al)? (?:issue|problem)"
)
_DEPRECATION = (
    r"(?i)(?:is|are|been|was) deprecated|deprecat\w+ ?(?:warning|notice|:)|warn\w*\W{1,3}deprecated"
    r"|no longer supported|(?:warn|note|notice).{0,120}\buse .{1,60} instead|[`'\"] is now [`'\"]"
)


def tool_errors(trace: Trace) -> Iterator[Hit]:
    """Failures by cause. One is strong when the cause will still be there for the next session."""
    for cause, failed in grouped(trace.failed, lambda pair: pair[1].cause).items():
        acts, (first, failure) = [act for act, _ in failed], failed[0]
        if "CONFLICT" in first.call.output or "could not apply" in first.call.output:
            continue
        cost = _calls_lost(trace, acts)
        said = f": {quote(failure.line)}" if failure.line else ""
        if failure.summary:
            description = f"{failure.summary}{said}"
            strong = failure.standing or len(acts) >= 3 or (len(acts) == 2 and cost >= 5)
        else:
            remark = (_remark(trace, acts) if first.checks else "") or _detour(trace, acts, cost)
            description = f"`{first.name}` failed {times(len(acts))}{remark}{said}"
            strong = bool(remark) or len(acts) >= 3
        yield Hit(
            cause=cause,
            description=description,
            steps=calls(acts),
            cost=cost + _NEXT_SESSION * failure.standing,
            destination="harness-artefact" if strong and first.checks else failure.destination,
            weak=not strong,
            topic=failure.summary or f"{first.name} {failure.line}",
        )


def retry_clusters(trace: Trace) -> Iterator[Hit]:
    """One command or edit that failed three times or more with no success between."""
    streaks: dict[tuple[str, str], list[tuple[Act, Failure]]] = {}
    ended = []
    for act in trace.acts:
        attempt = (act.name, "" if act.commands else act.call.text)
        streak = streaks.get(attempt)
        if streak and (act.number - streak[-1][0].number > _NEAR or _passed_again(act, streak[-1][0])):
            ended.append(streaks.pop(attempt))
        if act.failure and not act.failure.standing:
            streaks.setdefault(attempt, []).append((act, act.failure))
    for streak in (*ended, *streaks.values()):
        acts, first = [act for act, _ in streak], streak[0][1]
        tries = len({act.call.batch for act in acts}) if acts[0].call.kind != "shell" else len(acts)
        same = max(grouped(streak, lambda pair: pair[1].cause).values(), key=len)
        # New errors after each edit are progress.
        edited = any(act.changes for act in trace.acts[acts[0].number : acts[-1].number] if not act.failure)
        if tries >= 3 and "CONFLICT" not in acts[0].call.output:
            cost = acts[-1].number - acts[0].number + 1
            subject = "" if acts[0].commands else quote(acts[0].call.text.rpartition("/")[2], 40)
            target, said = subject and f" on {subject}", quote(same[0][1].line or acts[0].call.text)
            yield Hit(
                cause=same[0][1].cause,
                description=f"`{acts[0].name}`{target} failed {len(acts)} times in a row: {said}",
                steps=calls(acts),
                cost=cost,
                destination="project-rule" if acts[0].commands else "skill-update",
                weak=edited and len(same) == 1 and len(acts) < 5 and cost < _NEAR,
                topic=f"{acts[0].name} {first.line}",
            )


def outdated_tools(trace: Trace) -> Iterator[Hit]:
    """A tool's own warning that the way it was used is going away."""
    warned = [
        (act, line)
        for act in trace.shell
        if act.call.output
        and (act.changes or act.checks)
        and not act.runs("git commit", "gh pr view", "gh api")
        for line in act.call.output.split("\n")
        if any(cue in line.lower() for cue in ("deprecat", "no longer", " instead", " is now "))
        and re.search(_DEPRECATION, line)
        and not line.startswith(("+", "-", "/", "#", "*"))
    ]
    for pairs in grouped(warned, lambda pair: pair[0].name).values():
        acts, line = list({act.number: act for act, _ in pairs}.values()), pairs[0][1]
        # A warning from deep in the dependencies is not about what the agent did.
        indirect = acts[0].checks or "npm warn" in line.lower() or " WARN " in f" {line}"
        yield Hit(
            cause=f"outdated {acts[0].name} {signature(line)}",
            description=f"`{acts[0].name}` warned of something outdated: {quote(line)}",
            steps=calls(acts),
            cost=len(acts),
            destination="skill-update",
            weak=indirect,
            topic=line,
        )


def _passed_again(act: Act, failed: Act) -> bool:
    """A narrower run of a check that passes does not show that the failure is gone."""
    return (
        not act.failure
        and act.call.outcome == "ok"
        and (not act.checks or len(act.call.text) <= len(failed.call.text) + 20)
    )


def _calls_lost(trace: Trace, acts: list[Act]) -> int:
    """The calls from each failure until the same tool next worked, or one where it was not tried again."""
    lost: set[int] = set()
    for act in acts:
        later = (other for other in trace.acts_after(act, 10) if other.name == act.name and not other.failure)
        healed = next((other.number for other in later if other.turn == act.turn), act.number + 1)
        lost.update(range(act.number, healed))
    return len(lost)


def _remark(trace: Trace, acts: list[Act]) -> str:
    """What shows that a failing check was not simply the agent's change at work."""
    for act in acts[:5]:
        after = [other for other in trace.acts_after(act, 8) if other.turn == act.turn]
        untouched = list(takewhile(lambda other: other.call.kind != "edit", after))
        # What the agent says after its next edit is about how that turned out.
        until = after[len(untouched)].call.line if after[len(untouched) :] else trace.run.lines
        said = [reply.text.lower() for reply in trace.replies_after(act.call, 2) if reply.line <= until]
        blamed = any(re.search(_NOT_MINE, text) for text in said)
        if blamed or any(other.checks and other.runs("git stash") for other in untouched):
            return ", for a reason that seems to predate the agent's change"
        for other in untouched:
            if other.changes:
                break
            if other.checks and not other.failure and other.call.outcome == "ok" and _same_checks(act, other):
                return ", then passed with nothing changed"
    if len(acts) == 2 and acts[1].number - acts[0].number <= _NEAR:
        between = trace.acts[acts[0].number + 1 : acts[1].number]
        if any(act.changes for act in between):
            return ", the same way after a fix"
    return ""


def _detour(trace: Trace, acts: list[Act], lost: int) -> str:
    """What shows that a failure did not heal at the next try."""
    first, after = acts[0], trace.acts_after(acts[0], 3)
    # Only what the agent says at once is about this failure.
    soon = after[-1].call.line if after[2:] else trace.run.lines
    for reply in trace.replies_after(first.call, 1):
        if reply.line <= soon and re.search(_WORKED_AROUND, reply.text[:300].lower()):
            return ", and the agent had to do without it or work around it"
    if first.checks or not first.changes:
        return ""
    if lost >= 5:
        return f", which cost {lost} calls"
    again = next((other for other in after if other.name == first.name), None)
    return ", as did the next try" if again and again.failure and again is not acts[-1] else ""


def _same_checks(one: Act, other: Act) -> bool:
    """Whether both ran the same checks, and the second's verdict could not have been filtered away."""
    ran = [[command[:3] for command in act.commands if command.checks] for act in (one, other)]
    return ran[0] == ran[1] and not any(
        command.program in ("grep", "rg", "head") for command in other.commands
    )
