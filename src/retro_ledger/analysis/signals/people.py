"""Signals in what the person typed, refused or had to approve."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from retro_ledger.analysis.signals import phrases, programs
from retro_ledger.analysis.signals.trace import STEPPING_IN, Hit, Trace, calls, grouped, quote, times
from retro_ledger.run import Call, Mark, Prompt, Reply, Step
from retro_ledger.text import digest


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
        spoken = _words(objection.words)
        same = next((group for words, group in groups[-20:] if _alike(spoken, words, 0.5)), None)
        if same:
            same.append(objection)
        else:
            groups.append((spoken, [objection]))
    for _, group in groups:
        first = group[0]
        what = "corrected the agent"
        if call := first.stopped:
            target = call.text.rpartition("/")[2] if call.kind in ("edit", "read") else call.text
            what = f"stopped {call.tool}" + (f" `{quote(target, 50)}`" if target else "")
        said = f'{", then said" if call and not call.output else ""}: "{quote(first.words, 140)}"'
        yield Hit(
            cause=f"correction {first.words or what}",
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
        if isinstance(step, Call) and step.outcome == "refused":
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


def repeated_prompts(trace: Trace) -> Iterator[Hit]:
    """Much the same request again within a few turns, after the agent had answered it."""
    recent: deque[tuple[set[str], list[Prompt]]] = deque(maxlen=3)
    chains: list[list[Prompt]] = []
    for prompt in trace.prompts:
        words = _words(prompt.text)
        chain = next((prompts for known, prompts in recent if _alike(words, known, 0.6)), None)
        if not chain:
            chains.append([prompt])
            recent.append((words, chains[-1]))
        elif len(words) >= 3 and trace.worked_between(chain[-1], prompt):
            chain.append(prompt)
    for prompts in chains:
        if len(prompts) > 1:
            reworded = len(prompts) == 2 and not _alike(
                _words(prompts[0].text), _words(prompts[1].text), 0.75
            )
            routine = re.match(r"(?i)(?:\w+\W+){0,3}(?:commit|push|continue)\b", prompts[0].text)
            yield Hit(
                cause=f"asked-again {prompts[0].text}",
                description=f'The person had to ask {times(len(prompts))}: "{quote(prompts[0].text, 140)}"',
                steps=[*prompts[1:], prompts[0]],
                cost=STEPPING_IN * (len(prompts) - 1),
                destination="project-rule",
                weak=bool(routine) or reworded,
                topic=prompts[0].text,
            )


def prompt_sequences(trace: Trace) -> Iterator[Hit]:
    """Two to five prompts that keep coming in the same order."""
    prompts = [prompt for prompt in trace.prompts if not phrases.only_resumes(prompt.text)]
    shapes = [" ".join(re.findall(r"[^\W\d_]+", prompt.text[:200].lower())[:8]) for prompt in prompts]
    for starts, length in islice(recurring(shapes, least=2), 3):
        order = " → ".join(
            f'"{quote(prompt.text, 40)}"' for prompt in prompts[starts[0] : starts[0] + length]
        )
        yield Hit(
            cause=f"prompt-sequence {digest(str(sorted(shapes[starts[0] : starts[0] + length])))[:8]}",
            description=f"The person typed the same steps {times(len(starts))}: {order}",
            steps=[prompts[start + offset] for offset in range(length) for start in starts],
            count=len(starts),
            cost=length * len(starts),
            destination="new-skill",
            weak=len(starts) < 3,
        )


def recurring(shapes: list[str], least: int) -> Iterator[tuple[list[int], int]]:
    """Where two to five different shapes recur in order, and how many. The widest cover comes first."""
    found = []
    for length in range(2, 6):
        counts = Counter(zip(*(shapes[offset:] for offset in range(length)), strict=False))
        found += [
            (count * length, gram)
            for gram, count in counts.items()
            if count >= least and len(set(gram)) == length and "" not in gram
        ]
    taken: set[str] = set()
    for _, gram in sorted(found, key=lambda each: -each[0]):
        if taken.isdisjoint(gram):
            taken.update(gram)
            places = (start for start, shape in enumerate(shapes) if shape == gram[0])
            yield [start for start in places if tuple(shapes[start : start + len(gram)]) == gram], len(gram)


def missed_skills(trace: Trace) -> Iterator[Hit]:
    """A skill that the person called for, where the agent went on without loading it."""
    missed: list[tuple[str, Step]] = []
    for index, step in enumerate(trace.steps):
        if isinstance(step, Mark) and step.event == "command" and step.text not in programs.SLASH_COMMANDS:
            name = step.text
        elif isinstance(step, Prompt) and (
            named := re.search(r"(?i)\buse the [`/]?([\w:-]+)`? skill", step.text)
        ):
            name = named[1] if named[1] in trace.run.skills else ""
        else:
            continue
        after = trace.steps[index + 1 : index + 30]
        turn = after[: next((n for n, later in enumerate(after) if isinstance(later, Prompt)), len(after))]
        if name and turn and not any(map(_loads_skill, turn)):
            missed.append((name, step))
    for name, pairs in grouped(missed, lambda pair: pair[0]).items():
        yield Hit(
            cause=f"skill-not-invoked {name}",
            description=f"The skill `{name}` was called for {times(len(pairs))} but never loaded",
            steps=[step for _, step in pairs],
            cost=3 * len(pairs),
            destination="skill-update",
        )


def reapprovals(trace: Trace) -> Iterator[Hit]:
    """The same kind of call approved three times or more."""
    for name, acts in grouped((act for act in trace.acts if act.call.approved), lambda act: act.name).items():
        if len(acts) >= 3:
            yield Hit(
                cause=f"reapproval {name}",
                description=f"The person approved `{name}` {len(acts)} times; an allow rule would spare that",
                steps=calls(acts),
                cost=2 * len(acts),
                destination="personal-rule",
            )


def _loads_skill(step: Step) -> bool:
    if isinstance(step, Call):
        return step.kind == "skill" or step.text.endswith("SKILL.md")
    return isinstance(step, Mark) and step.event == "skill"


def _words(text: str) -> set[str]:
    """Word beginnings, which stand in for stems in any language."""
    filler = {"the", "and", "can", "you", "pleas", "for", "this", "that", "now", "again", "could"}
    return {word[:5] for word in re.findall(r"\w{3,}|\d+", text[:400].lower())} - filler


def _alike(one: set[str], other: set[str], least: float) -> bool:
    return bool(one) and len(one & other) >= least * len(one | other)
