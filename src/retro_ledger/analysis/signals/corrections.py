"""Times that the person overruled the agent, refused a call or cut one short."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from retro_ledger.analysis.signals import phrases
from retro_ledger.analysis.signals.trace import STEPPING_IN, Hit, Trace, quote
from retro_ledger.redact import redact
from retro_ledger.run import Call, Mark, Prompt, Reply, Step


@dataclass(slots=True)
class _Objection:
    """One time that the person stepped in. `words` are theirs, and `stopped` is a call they refused."""

    steps: list[Step] = field(default_factory=list)
    words: str = ""
    stopped: Call | None = None
    weak: bool = False
    #: False when the objection is inferred, not spelt out.
    plain: bool = True


def corrections(trace: Trace) -> Iterator[Hit]:
    """Prompts that overrule the agent, and calls that the person refused or cut short."""
    groups: list[tuple[set[str], list[_Objection]]] = []
    for objection in _objections(trace):
        spoken = phrases.stems(redact(objection.words))
        same = next((group for words, group in groups[-20:] if phrases.overlap(spoken, words, 0.5)), None)
        if same:
            same.append(objection)
        else:
            groups.append((spoken, [objection]))
    for spoken, group in groups:
        first = group[0]
        what = "corrected the agent"
        if call := first.stopped:
            target = call.text.rpartition("/")[2] if call.kind in ("edit", "read") else call.text
            what = f"stopped {call.tool}" + (f" `{quote(target, 50)}`" if target else "")
        said = f'{", then said" if call and not call.output else ""}: "{quote(first.words, 140)}"'
        yield Hit(
            cause=f"correction {' '.join(sorted(spoken)) or first.words or what}",
            anchor=f"correction at {min(step.line for step in first.steps)}",
            description=f"The person {what}{said if first.words else ''}",
            steps=[*(each.steps[0] for each in group), *(step for each in group for step in each.steps[1:])],
            count=len(group),
            cost=sum(STEPPING_IN if each.plain else STEPPING_IN // 2 for each in group),
            destination="personal-rule" if phrases.is_about_style(first.words) else "project-rule",
            weak=len(group) == 1 and first.weak,
            topic=first.words,
        )


def _objections(trace: Trace) -> Iterator[_Objection]:
    waiting: _Objection | None = None
    previous: Step | None = None
    last_prompt = ""
    for step in trace.steps:
        if waiting and isinstance(step, Call) and waiting.stopped and step.batch != waiting.stopped.batch:
            yield waiting
            waiting = None
        if isinstance(step, Call) and _refused(step):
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
            waiting = _Objection([step], "", cut, weak=True)
        elif isinstance(step, Prompt):
            if objection := _in_prompt(trace, step, previous, waiting, repeats=step.text == last_prompt):
                yield objection
            waiting, last_prompt = None, step.text
        previous = step
    if waiting and waiting.stopped:
        yield waiting


def _refused(call: Call) -> bool:
    """Old versions of Claude Code give a refusal as an error that holds only the person's words."""
    if call.outcome == "failed" and len(call.output) < 200 and "\n" not in call.output:
        return phrases.tone(call.output) in ("overrules", "objects")
    return call.outcome == "refused"


def _in_prompt(
    trace: Trace, prompt: Prompt, previous: Step | None, stop: _Objection | None, *, repeats: bool
) -> _Objection | None:
    tone = phrases.tone(prompt.text)
    answer = next((reply.text for reply in trace.replies_after(prompt, 1)), "")
    # Some people swear at everything, and some agents agree with everything. Either alone says little.
    hints = (tone == "swears") + phrases.concedes(answer) + phrases.apologises(answer)
    clear = tone in ("overrules", "objects")
    if stop:
        if repeats or phrases.only_resumes(prompt.text):
            return None
        cut_short = stop.stopped and stop.stopped.kind != "ask"
        weak = stop.weak and not (clear or hints or cut_short)
        return _Objection(
            [prompt, *stop.steps], prompt.text, stop.stopped, weak, plain=clear or not stop.weak
        )
    asked = isinstance(previous, Reply) and "?" in previous.text[-200:]
    if previous is None:
        return _Objection([prompt], prompt.text) if tone == "overrules" and len(prompt.text) < 80 else None
    if clear or (phrases.is_bare_no(prompt.text) and not asked):
        return _Objection([prompt], prompt.text)
    return _Objection([prompt], prompt.text, weak=hints < 2, plain=False) if hints else None
