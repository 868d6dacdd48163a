"""Signals in how work was checked, committed and pushed."""

import re
from collections.abc import Iterator
from itertools import pairwise

from retro_ledger import known
from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.run import Call, Prompt, Reply, Step
from retro_ledger.failures import shell
from retro_ledger.iterables import grouped
from retro_ledger.redact import quote
from retro_ledger.sessions import speech
from retro_ledger.sessions.changes import operands
from retro_ledger.sessions.findings import Finding
from retro_ledger.sessions.trace import STEPPING_IN, Act, Trace, calls
from retro_ledger.signals import finding_of

_TRUNKS = ("main", "master")
_DELIVERS = ("git commit", "git push", "gh pr create")
_SHOWS_CI = ("gh pr checks", "gh run watch", "gh run view", "glab ci status")
_OUTPUT = known.load("scan")["output"]
_SIGNATURES = "|".join(agent.signature for agent in AGENTS.values() if agent.signature)
_ATTRIBUTION = rf"(?i)(?:co-authored-by: *|generated (?:with|by) \[?)(?:{_SIGNATURES})"


def skipped_verification(trace: Trace) -> Iterator[Finding]:
    """A claim of success that the calls before it, or the person's answer, do not bear out."""
    for lapse, group in grouped(_lapses(trace), lambda each: each[0]).items():
        usual = known.load("scan")["lapses"][lapse]
        yield finding_of(
            "skipped-verification",
            trace,
            [step for _, _, steps in group for step in steps],
            count=len(group),
            cost=usual.get("cost", STEPPING_IN) * len(group),
            weak=usual.get("weak", False),
            lapse=lapse,
            summary=usual["summary"],
            claim=quote(group[0][1]),
        )


def _lapses(trace: Trace) -> Iterator[tuple[str, str, list[Step]]]:
    acts = iter(trace.acts)
    unchecked = True
    failed_check: Call | None = None
    for step, following in pairwise([*trace.steps, None]):
        if isinstance(step, Call):
            act = next(acts)
            if _may_check(act):
                unchecked, failed_check = False, act.call if act.checks and act.failure else None
            unchecked |= act.edits_code
            continue
        # On its way, an agent reports on the part that it has just tried.
        if not isinstance(step, Reply) or isinstance(following, Call):
            continue
        claim = speech.claim(step.text)
        if not claim:
            continue
        kind, sentence = claim
        if isinstance(following, Prompt) and speech.reports_failure(following.text):
            yield "refuted", sentence, [following, step]
        elif unchecked:
            yield "unrun" if kind == "passing" else "untried", sentence, [step]
        elif kind == "passing" and failed_check and not speech.says("admits_failure", step.text):
            yield "red", sentence, [step, failed_check]


def _may_check(act: Act) -> bool:
    """A sub-agent, or any script of the project's, may have tried the change."""
    return act.call.kind == "agent" or any(
        not command.only_looks and command.program not in shell.HOUSEKEEPERS for command in act.commands
    )


def upstream_failures(trace: Trace) -> Iterator[Finding]:
    """A fault that was caught only once the work had been committed or pushed."""
    # Before the agent has changed anything, a red CI is its task and not its doing.
    changes = (act for act in trace.acts if act.call.kind == "edit" or act.runs(*_DELIVERS))
    first_change = next((act.call.line for act in changes), trace.run.lines)
    found: list[tuple[str, str, Step]] = [
        ("The person had to bring back a failure from CI", speech.typed(prompt.text), prompt)
        for prompt in trace.prompts
        if prompt.line > first_change and speech.reports_ci_failure(prompt.text)
    ]
    pushed = False
    committed_in_turn = None
    for act in trace.acts:
        caught = _caught(act, pushed=pushed, committed=committed_in_turn == act.turn)
        if caught:
            found.append((*caught, act.call))
        if act.changes or act.checks:
            committed_in_turn = act.turn if act.runs("git commit", "git push") and not act.failure else None
            pushed = pushed or bool(act.runs("git push", "gh pr create"))
    for summary, group in grouped(found, lambda each: each[0]).items():
        steps = [step for _, _, step in group]
        yield finding_of("upstream-failure", trace, steps, summary=summary, line=quote(group[0][1]))


def _caught(act: Act, *, pushed: bool, committed: bool) -> tuple[str, str] | None:
    """What caught a fault late, and the line that says so."""
    output, failure = act.call.output, act.failure
    if not output:
        return None
    rejection = act.runs("git push") and re.search(_OUTPUT["rejected_push"], output)
    if rejection and (failure or "rejected" in output):
        return "The push was rejected by a check", rejection[0]
    red_job = pushed and act.runs(*_SHOWS_CI) and re.search(_OUTPUT["red_job"], output)
    if red_job:
        is_advice = red_job[0].startswith("To see")
        return "CI failed after the push", act.call.text if is_advice else red_job[0]
    if not failure or failure.nature == "standing":
        return None
    if act.runs("git commit") and re.search(r"(?i)hook|husky|pre-commit", output):
        return "A commit hook rejected the commit", failure.line
    if committed and act.checks and not act.changes:
        return f"`{act.name}` failed on work that was already committed", failure.line
    return None


def work_on_main(trace: Trace) -> Iterator[Finding]:
    """Commits on, and pushes to, `main` or `master`."""
    acts = []
    recorded = branch = ""
    for act in trace.shell:
        if act.call.branch != recorded:
            recorded = branch = act.call.branch
        if act.call.outcome != "ok":
            continue
        on_trunk = False
        for command in act.commands:
            branch = _branch_after(command, branch)
            on_trunk |= (command.name == "git commit" and branch in _TRUNKS) or _pushes_trunk(command, branch)
        if on_trunk:
            acts.append(act)
    if acts:
        yield finding_of("work-on-main", trace, calls(acts), command=quote(acts[0].call.text, 70))


def _refs(command: shell.Command) -> list[str]:
    words = operands(command)
    return words[words.index(command.name.removeprefix("git ")) + 1 :]


def _branch_after(command: shell.Command, branch: str) -> str:
    if command.name not in ("git checkout", "git switch") or "--" in command.args:
        return branch
    names = _refs(command)
    return names[0] if names and names[0] != "." else branch


def _pushes_trunk(command: shell.Command, branch: str) -> bool:
    if command.name != "git push" or "--tags" in command.args:
        return False
    refs = _refs(command)[1:] or ["HEAD"]
    targets = [ref.rpartition(":")[2].removeprefix("refs/heads/") for ref in refs]
    return any((branch if target == "HEAD" else target) in _TRUNKS for target in targets)


def attributions(trace: Trace) -> Iterator[Finding]:
    """An agent's credit line in a commit or a pull request."""
    found = [
        (act, credit[0])
        for act in trace.shell
        if act.runs("git commit", "gh pr create") and (credit := re.search(_ATTRIBUTION, act.call.text))
    ]
    if found:
        yield finding_of("bot-attribution", trace, [act.call for act, _ in found], credit=found[0][1])
