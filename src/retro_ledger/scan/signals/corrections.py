"""Times that the person overruled the agent, refused a call or cut one short."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from retro_ledger.agents.run import Call, Mark, Prompt, Reply, Step
from retro_ledger.redact import quote, redact
from retro_ledger.scan.signals import phrases
from retro_ledger.scan.signals.trace import STEPPING_IN, Hit, Trace, times

_REPORTED = "came back with a failure"


@dataclass(slots=True)
class _Objection:
    """One time that the person stepped in. `words` are theirs, and `stopped` is a call they refused."""

    steps: list[Step]
    words: str = ""
    stopped: Call | None = None
    weak: bool = False
    #: False when the objection is inferred, not spelt out.
    plain: bool = True
    #: What the person did, in words that claim no more than the transcript shows.
    deed: str = "corrected the agent"


def corrections(trace: Trace) -> Iterator[Hit]:
    """Prompts that overrule the agent, and calls that the person refused or cut short."""
    groups: list[tuple[set[str], list[_Objection]]] = []
    turns = {id(prompt): turn for turn, prompt in enumerate(trace.prompts)}
    reports: dict[int, list[_Objection]] = {}
    for objection in _objections(trace):
        spoken = phrases.stems(redact(objection.words))
        same = next((group for words, group in groups[-20:] if phrases.overlap(spoken, words, 0.5)), None)
        turn = turns[id(objection.steps[0])] if objection.deed == _REPORTED else None
        if turn is not None:
            # Reports that follow one another are one fault that the agent could not fix.
            same = same or reports.get(turn - 1) or reports.get(turn - 2)
        if not same:
            groups.append((spoken, same := []))
        same.append(objection)
        if turn is not None:
            reports[turn] = same
    for spoken, group in groups:
        first = group[0]
        what = first.deed + (f" {times(len(group))}" if group[1:] else "")
        if call := first.stopped:
            target = call.text.rpartition("/")[2] if call.kind in ("edit", "read") else call.text
            target = re.sub(r"^cd \S+ && ", "", target)
            what = f"stopped {call.tool}" + (f" `{quote(target, 50)}`" if target else "")
        afterwards = first.steps[0] is not call and (call or len(first.steps) > 1)
        said = f'{", then said" if afterwards else ""}: "{quote(first.words, 140)}"'
        yield Hit(
            cause=f"correction {' '.join(sorted(spoken)) or first.words or what}",
            anchor=f"correction at {min(step.line for step in first.steps)}",
            description=f"The person {what}{said if first.words else ''}",
            steps=[*(each.steps[0] for each in group), *(step for each in group for step in each.steps[1:])],
            count=len(group),
            cost=sum(STEPPING_IN if each.plain else STEPPING_IN // 2 for each in group),
            destination=_destination(first),
            weak=len(group) == 1 and first.weak,
            topic=first.words,
        )


def _destination(objection: _Objection) -> str:
    if objection.deed == _REPORTED:
        return "harness-artefact"
    return "personal-rule" if phrases.is_about_style(objection.words) else "project-rule"


def _objections(trace: Trace) -> Iterator[_Objection]:
    waiting: _Objection | None = None
    previous: Step | None = None
    last_prompt = ""
    for step in trace.steps:
        if waiting and isinstance(step, Call) and waiting.stopped and step.batch != waiting.stopped.batch:
            yield waiting
            waiting = None
        if isinstance(step, Call) and _refused(trace, step):
            if step.output:
                yield _Objection([step], step.output, step)
            else:
                # Closing a plan or a question is how a person asks to talk, or to start afresh.
                waiting = waiting or _Objection([step], "", step, weak=step.kind == "ask")
        elif isinstance(step, Mark) and step.event == "interrupt" and not waiting:
            cut = (
                previous
                if isinstance(previous, Call) and previous.outcome in ("cancelled", "pending")
                else None
            )
            waiting = _Objection([step], "", cut, weak=True, deed="interrupted the agent")
        elif isinstance(step, Prompt):
            if objection := _in_prompt(trace, step, previous, waiting, repeats=step.text == last_prompt):
                yield objection
            waiting, last_prompt = None, step.text
        previous = step
    if waiting and waiting.stopped:
        yield waiting


def _refused(trace: Trace, call: Call) -> bool:
    """Old versions of Claude Code give a refusal as an error that holds only the person's words."""
    if call.outcome == "failed" and trace.run.agent == "claude-code" and "\n" not in call.output:
        return not re.match(r"\S+:|\S+ \S+:", call.output) and phrases.is_spoken(call.output)
    return call.outcome == "refused"


def _in_prompt(
    trace: Trace, prompt: Prompt, previous: Step | None, stop: _Objection | None, *, repeats: bool
) -> _Objection | None:
    words, tone = prompt.text, phrases.tone(prompt.text)
    clear = tone in ("overrules", "objects")
    answer = next((reply.text for reply in trace.replies_after(prompt, 1)), "")
    # Some people swear at everything, and some agents agree with everything. Either alone says little.
    conceded = phrases.concedes(answer)
    hints = (tone == "swears") + conceded + phrases.apologises(answer)
    if stop:
        if repeats or phrases.only_resumes(words):
            return None
        cut_short = stop.stopped and stop.stopped.kind != "ask"
        weak = stop.weak and not (clear or conceded or hints >= 2 or cut_short)
        return _Objection([prompt, *stop.steps], words, stop.stopped, weak, clear or not stop.weak, stop.deed)
    if previous is None:
        return _Objection([prompt], words) if tone == "overrules" and len(words) < 80 else None
    asked = isinstance(previous, Reply) and "?" in previous.text[-200:]
    if clear or (phrases.is_bare_no(words) and not asked):
        return _Objection([prompt], words)
    # A failure is a new task, unless the agent has just changed something or has already tried.
    if phrases.reports_failure(words) and (trace.changed_before(prompt) or "still" in words[:80].lower()):
        return _Objection([prompt], words, deed=_REPORTED)
    if not hints:
        return None
    deed = "had to point something out" if conceded else "sounded annoyed"
    return _Objection([prompt], words, weak=hints < 2, plain=False, deed=deed)
