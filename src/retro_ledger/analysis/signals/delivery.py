"""Signals in how work was checked, committed and pushed."""

import re
from collections.abc import Iterator

from retro_ledger.analysis.signals import phrases
from retro_ledger.analysis.signals.shell import Command
from retro_ledger.analysis.signals.trace import STEPPING_IN, Act, Hit, Trace, calls, grouped, quote
from retro_ledger.run import Call, Prompt, Reply, Step

_TRUNKS = ("main", "master")
_CI = ("gh pr checks", "gh run watch", "gh run view", "glab ci status")
_ATTRIBUTION = (
    r"(?i)co-authored-by: *(?:claude|codex|copilot|gemini|cursor|opencode)"
    r"|generated (?:with|by) \[?(?:claude|codex|copilot|gemini|opencode)"
)
#: What each lapse is called, what it costs, and whether it is weak.
_LAPSES = {
    "refuted": ("The agent reported success, and the person came back with a failure", STEPPING_IN, False),
    "red": ("The agent said that checks pass, but the last one had failed", 5, False),
    "unrun": ("The agent said that checks pass, but had run none since its last edit", 4, False),
    "untried": ("The agent called something fixed without running anything", 2, True),
}


def skipped_verification(trace: Trace) -> Iterator[Hit]:
    """A claim of success, at the end of a turn, that the calls before it do not bear out."""
    acts = {id(act.call): act for act in trace.acts}
    lapses: list[tuple[str, str, list[Step]]] = []
    edited = ran = False
    last_check: Act | None = None
    for step, following in zip(trace.steps, [*trace.steps[1:], None], strict=False):
        if isinstance(step, Call):
            act = acts[id(step)]
            edited |= act.edits_code
            # A sub-agent or a script of the project's may have run the checks.
            if step.kind == "agent" or act.checks or _may_check(act):
                edited, ran, last_check = False, True, act if act.checks else None
        elif (
            isinstance(step, Reply)
            and not isinstance(following, Reply)
            and (claim := phrases.claim(step.text))
        ):
            kind, sentence = claim
            if isinstance(following, Prompt) and phrases.reports_failure(following.text):
                lapses.append(("refuted", sentence, [following, step]))
            elif kind == "fixed":
                lapses += [("untried", sentence, [step])] * (
                    not isinstance(following, Call) and (edited or not ran)
                )
            elif edited or not ran:
                lapses.append(("unrun", sentence, [step]))
            elif (
                last_check
                and last_check.failure
                and not re.search(r"(?i)fail|except|but\b|existing|unrelated|error", step.text)
            ):
                lapses += [("red", sentence, [step, last_check.call])] * (not isinstance(following, Call))
    for lapse, group in grouped(lapses, lambda each: each[0]).items():
        summary, cost, weak = _LAPSES[lapse]
        yield Hit(
            cause=f"skipped-verification {lapse}",
            description=f'{summary}: "{quote(group[0][1])}"',
            steps=[step for _, _, steps in group for step in steps],
            count=len(group),
            cost=cost * len(group),
            destination="harness-artefact",
            weak=weak,
            topic="run the tests before saying that they pass",
        )


def _may_check(act: Act) -> bool:
    return any(
        not command.only_looks
        and command.program not in ("git", "sed", "rm", "mv", "cp", "mkdir", "cat", "touch")
        for command in act.commands
    )


def upstream_failures(trace: Trace) -> Iterator[Hit]:
    """A fault that was caught only once the work had been committed or pushed."""
    found: list[tuple[str, str, Step]] = []
    pushed: Act | None = None
    committed = None
    for act in trace.acts:
        output, failure = act.call.output, act.failure
        own_fault = failure and not failure.standing
        if act.runs("git push") and (
            line := re.search(r".*(?:remote rejected|hook declined|pre-push|remote: error).*", output)
        ):
            found += [("The push was rejected by a check", line[0], act.call)] * bool(
                failure or "rejected" in output
            )
        elif act.runs(*_CI) and (line := re.search(r"(?m)^.*(?:\sfail(?:ure|ed|ing)?\b|^X ).*", output)):
            found += [("CI failed after the push", line[0], act.call)] * bool(pushed or failure)
        elif (
            failure
            and own_fault
            and act.runs("git commit")
            and re.search(r"(?i)hook|husky|pre-commit", output)
        ):
            found.append(("A commit hook rejected the commit", failure.line, act.call))
        elif failure and own_fault and act.checks and committed == act.turn and not act.changes:
            found.append((f"`{act.name}` failed on work that was already committed", failure.line, act.call))
        if act.changes or act.checks:
            committed = act.turn if act.runs("git commit", "git push") and not failure else None
        pushed = act if act.runs("git push", "gh pr create") and not failure else pushed
    for prompt in trace.prompts[1:]:
        if re.search(
            r"(?i)\b(?:ci|pipeline|actions?|workflow)\b.{0,30}\b(?:fail|red\b|broke)|Process completed with exit code [1-9]",
            prompt.text,
        ):
            found.append(("The person had to report a failure in CI", prompt.text, prompt))
    for summary, group in grouped(found, lambda each: each[0]).items():
        yield Hit(
            cause=f"upstream-failure {summary}",
            description=f"{summary}: {quote(group[0][1])}",
            steps=[step for _, _, step in group],
            cost=6 * len(group),
            destination="harness-artefact",
            topic=f"{summary} {group[0][1]}",
        )


def work_on_main(trace: Trace) -> Iterator[Hit]:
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
        acts += [act] * on_trunk
    if acts:
        yield Hit(
            cause="work-on-main",
            description=f"Work went straight to the main branch: {quote(acts[0].call.text, 70)}",
            steps=calls(acts),
            cost=3 * len(acts),
            destination="harness-artefact",
            topic="commit or push to main branch",
        )


def _operands(command: Command) -> list[str]:
    return [
        arg for arg in command.args[command.args.index(command.name[4:]) + 1 :] if not arg.startswith("-")
    ]


def _branch_after(command: Command, branch: str) -> str:
    if command.name not in ("git checkout", "git switch") or "--" in command.args:
        return branch
    names = _operands(command)
    return names[0] if names and names[0] != "." else branch


def _pushes_trunk(command: Command, branch: str) -> bool:
    if command.name != "git push" or "--tags" in command.args:
        return False
    targets = [ref.rpartition(":")[2].removeprefix("refs/heads/") for ref in _operands(command)[1:]] or [
        "HEAD"
    ]
    return any((branch if target == "HEAD" else target) in _TRUNKS for target in targets)


def attributions(trace: Trace) -> Iterator[Hit]:
    """An agent's credit line in a commit or a pull request."""
    found = [
        (act, credit[0])
        for act in trace.shell
        if act.runs("git commit", "gh pr create") and (credit := re.search(_ATTRIBUTION, act.call.text))
    ]
    if found:
        yield Hit(
            cause="bot-attribution",
            description=f"A commit message credits the agent: {found[0][1]}",
            steps=[act.call for act, _ in found],
            cost=2 * len(found),
            destination="checkpoint",
            topic="commit message attribution Co-Authored-By Generated with",
        )
