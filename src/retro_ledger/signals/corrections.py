"""Times that the person overruled the agent or stopped a call, and what they say in session after session."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from retro_ledger import known
from retro_ledger.agents.catalog import transcripts_of
from retro_ledger.agents.run import Call, Mark, Prompt, Reply, Run, Step
from retro_ledger.matching import likeness
from retro_ledger.model import HARNESS_ARTEFACT, PERSONAL_RULE, PROJECT_RULE
from retro_ledger.redact import quote, scrub
from retro_ledger.sessions import speech
from retro_ledger.sessions.findings import Finding
from retro_ledger.sessions.trace import STEPPING_IN, Trace, times
from retro_ledger.signals import finding_of

#: What the person did, in words that claim no more than the transcript shows.
Deed = Literal[
    "corrected the agent",
    "interrupted the agent",
    "came back with a failure",
    "had to point something out",
    "sounded annoyed",
]
#: How many of the latest findings a correction is compared with.
_CANDIDATE_LIMIT = 20
#: Past its first sentences a prompt goes on to the next task.
_OPENING = 200
_UNFINISHED = ("cancelled", "pending")


@dataclass(slots=True)
class Objection:
    """One time that the person stepped in. `words` are theirs, and `stopped` is a call they refused."""

    steps: list[Step]
    words: str = ""
    stopped: Call | None = None
    weak: bool = False
    #: False when the objection is inferred, not spelt out.
    explicit: bool = True
    deed: Deed = "corrected the agent"


def corrections(trace: Trace) -> Iterator[Finding]:
    """Prompts that overrule the agent, and calls that the person refused or cut short."""
    for same in _alike(trace):
        first, title = same[0], _description(same)
        found = finding_of(
            "user-correction",
            trace,
            [*(each.steps[0] for each in same), *(step for each in same for step in each.steps[1:])],
            title=title,
            key=cause(first.words or title),
            count=len(same),
            cost=sum(STEPPING_IN if each.explicit else STEPPING_IN // 2 for each in same),
            destination=_destination(first),
            weak=len(same) == 1 and first.weak,
            remedy=speech.rule_in(first.words),
        )
        yield replace(found, anchor=f"{trace.run.id} correction at {min(step.line for step in first.steps)}")


def cause(words: str) -> str:
    """Names a correction however it is punctuated or inflected."""
    said = scrub(words[:400])
    return f"correction {' '.join(sorted(likeness.subjects(speech.rule_in(said) or said))) or said}"


def _destination(objection: Objection) -> str:
    if objection.deed == "came back with a failure":
        return HARNESS_ARTEFACT
    return PERSONAL_RULE if speech.says("about_style", objection.words) else PROJECT_RULE


def _alike(trace: Trace) -> list[list[Objection]]:
    """The objections that say the same. Reports of failure in a row are one fault that was not fixed."""
    turns = {id(prompt): turn for turn, prompt in enumerate(trace.prompts)}
    groups: list[list[Objection]] = []
    reported_in: dict[int, list[Objection]] = {}
    for objection in _objections(trace):
        spoken = (group for group in groups[-_CANDIDATE_LIMIT:] if objection.words and group[0].words)
        same = next((it for it in spoken if likeness.alike(objection.words[:400], it[0].words[:400])), [])
        if objection.deed == "came back with a failure":
            turn = turns[id(objection.steps[0])]
            same = reported_in[turn] = same or reported_in.get(turn - 1) or reported_in.get(turn - 2) or []
        if not same:
            groups.append(same)
        same.append(objection)
    return groups


def _description(same: list[Objection]) -> str:
    first, call = same[0], same[0].stopped
    what: str = f"{first.deed} {times(len(same))}" if len(same) > 1 else first.deed
    if call:
        target = call.text.rpartition("/")[2] if call.kind in ("edit", "read") else call.text
        target = quote(re.sub(r"^cd \S+ && ", "", target), 50)
        what = f"stopped {call.tool} `{target}`" if target else f"stopped {call.tool}"
    if not first.words:
        return f"The person {what}"
    if len(first.steps) > 1:
        what += ", then said"
    return f'The person {what}: "{quote(first.words, 140)}"'


def _objections(trace: Trace) -> Iterator[Objection]:
    """Each time that the person stepped in. A stop and the prompt that follows it are one time."""
    stop: Objection | None = None
    previous: Step | None = None
    last_prompt = ""
    for step in trace.steps:
        if isinstance(step, Call):
            if stop and stop.stopped and step.batch != stop.stopped.batch:
                yield stop
                stop = None
            if step.outcome != "ok" and _is_refusal(trace, step):
                if step.output:
                    yield Objection([step], step.output, step)
                elif not stop:
                    # Closing a plan or a question is how a person asks to talk, or to start afresh.
                    stop = Objection([step], "", step, weak=step.kind == "ask")
        elif isinstance(step, Mark) and step.event == "interrupt" and not stop:
            cut_off = previous if isinstance(previous, Call) and previous.outcome in _UNFINISHED else None
            stop = Objection([step], "", cut_off, weak=True, deed="interrupted the agent")
        elif isinstance(step, Prompt):
            resumes = step.text == last_prompt or speech.is_only("resumes", step.text)
            if not stop:
                yield from _in_prompt(trace, step, previous)
            elif not resumes:
                yield _after_stop(trace, step, stop)
            stop, last_prompt = None, step.text
        previous = step
    if stop and stop.stopped:
        yield stop


def _is_refusal(trace: Trace, call: Call) -> bool:
    """Some agents store a refusal as an error that holds only the person's words."""
    if call.outcome == "failed" and transcripts_of(trace.run.agent).refusals_as_errors:
        from_a_program = "\n" in call.output or re.match(r"\S+:|\S+ \S+:", call.output)
        return not from_a_program and bool(
            speech.says("personal", call.output) or speech.objects(call.output)
        )
    return call.outcome == "refused"


def _answer(trace: Trace, prompt: Prompt) -> str:
    return next((reply.text for reply in trace.replies_after(prompt, 1)), "")


def _after_stop(trace: Trace, prompt: Prompt, stop: Objection) -> Objection:
    """People also interrupt to add a thought, so an interrupt alone is weak."""
    objects = speech.objects(prompt.text)
    cut_work_short = stop.stopped is not None and stop.stopped.kind != "ask"
    strong = not stop.weak or objects or cut_work_short or speech.concedes(_answer(trace, prompt))
    return Objection(
        steps=[prompt, *stop.steps],
        words=speech.typed(prompt.text),
        stopped=stop.stopped,
        weak=not strong,
        explicit=objects or not stop.weak,
        deed=stop.deed,
    )


def _in_prompt(trace: Trace, prompt: Prompt, previous: Step | None) -> Iterator[Objection]:
    words, tone = speech.typed(prompt.text), speech.tone(prompt.text)
    if previous is None:
        # A transcript may start in the middle, but a long first prompt is a task.
        if tone in ("overrules", "declines") and len(words) < 80:
            yield Objection([prompt], words)
        return
    was_asked = isinstance(previous, Reply) and previous.text.rstrip("*_ ").endswith(("?", "？"))
    if tone in ("overrules", "objects"):
        yield Objection([prompt], words)
    elif tone == "declines":
        yield Objection([prompt], words, weak=was_asked and not speech.rule_in(words))
    elif speech.is_only("no", words) and not was_asked:
        yield Objection([prompt], words)
    elif speech.reports_failure(words) and (trace.changed_before(prompt) or "still" in words[:80].lower()):
        # A failure is a new task, unless the agent has just changed something or has already tried.
        yield Objection([prompt], words, deed="came back with a failure")
    else:
        # Some people swear at everything, and some agents agree with everything. Either alone says little.
        answer = _answer(trace, prompt)
        conceded = speech.concedes(answer)
        signs = sum((tone == "swears", conceded, bool(speech.says("apologises", answer[:100]))))
        if signs:
            deed: Deed = "had to point something out" if conceded else "sounded annoyed"
            yield Objection([prompt], words, weak=signs < 2, explicit=False, deed=deed)


class Remark(NamedTuple):
    """A correction that names its `subjects`. `rule` is its sentence that says what to do, if it has one."""

    run: Run
    step: Step
    words: str
    rule: str
    subjects: frozenset[str]


def repeated(sessions: Sequence[Trace]) -> list[list[Remark]]:
    """What people had to say in two sessions or more."""
    remarks = [remark for trace in sessions for remark in _remarks(trace)] if len(sessions) > 1 else []
    groups = likeness.clustered(remarks, lambda it: " ".join(sorted(it.subjects)), _agree)
    return [same for same in groups if len({id(remark.run) for remark in same}) > 1]


def _remarks(trace: Trace) -> Iterator[Remark]:
    """The corrections that are spelt out and name their subject. "No, undo that" could be about anything."""
    objecting = likeness.subjects(known.load("speech")["objecting"])
    for objection in _objections(trace):
        if objection.weak or not objection.explicit or objection.deed == "came back with a failure":
            continue
        rule = speech.rule_in(objection.words)
        # What follows a refused call is often just the next task.
        if not rule and not speech.objects(objection.words):
            continue
        stems = likeness.subjects(rule or objection.words[:_OPENING]) - objecting
        # The stemmer leaves the plural of an acronym, such as PRs.
        subjects = {stem.removesuffix("s") for stem in stems}
        if subjects:
            yield Remark(trace.run, objection.steps[0], objection.words, rule, frozenset(subjects))


def _agree(one: Remark, other: Remark) -> bool:
    """The fewer subjects two corrections share, the less else they may hold."""
    shared = len(one.subjects & other.subjects)
    fewer, more = sorted((len(one.subjects), len(other.subjects)))
    if shared == 1:
        # "Use pnpm" and "Use pnpm, not npm". Outside a rule, one word says too little.
        if not (one.rule and other.rule) or speech.forbids(one.rule) != speech.forbids(other.rule):
            return False
        return fewer == 1 and likeness.similarity(one.rule, other.rule) >= likeness.SAME
    if shared == 2:
        return fewer == 2 and more <= 5
    return shared >= 0.5 * fewer and shared >= 0.35 * more
