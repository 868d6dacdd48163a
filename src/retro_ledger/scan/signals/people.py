"""Signals in what the person had to repeat, ask for or approve."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from retro_ledger.agents.run import Call, Mark, Prompt, Step
from retro_ledger.failures import programs
from retro_ledger.iterables import grouped
from retro_ledger.redact import quote
from retro_ledger.scan.signals import phrases
from retro_ledger.scan.signals.trace import STEPPING_IN, Hit, Trace, calls, times
from retro_ledger.text import digest


def repeated_prompts(trace: Trace) -> Iterator[Hit]:
    """Much the same request again within a few turns, after the agent had answered it."""
    recent: deque[tuple[set[str], list[Prompt]]] = deque(maxlen=3)
    chains: list[list[Prompt]] = []
    for prompt in trace.prompts:
        words = phrases.stems(prompt.text)
        chain = next((prompts for known, prompts in recent if phrases.overlap(words, known, 0.6)), None)
        if not chain:
            chains.append([prompt])
            recent.append((words, chains[-1]))
        elif len(words) >= 3 and trace.worked_between(chain[-1], prompt):
            chain.append(prompt)
    for prompts in chains:
        if len(prompts) > 1:
            reworded = len(prompts) == 2 and not phrases.overlap(
                phrases.stems(prompts[0].text), phrases.stems(prompts[1].text), 0.75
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
