"""Signals in what the person had to repeat, ask for or approve."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile

from retro_ledger.agents.run import Call, Mark, Prompt, Step
from retro_ledger.failures import programs
from retro_ledger.iterables import grouped
from retro_ledger.matching import likeness
from retro_ledger.model import NEW_SKILL, PERSONAL_RULE, PROJECT_RULE, SKILL_UPDATE
from retro_ledger.redact import quote
from retro_ledger.sessions import speech
from retro_ledger.sessions.findings import Finding
from retro_ledger.sessions.trace import STEPPING_IN, Trace, calls, times
from retro_ledger.text import digest

#: How many earlier requests a prompt is compared with.
_RECENT = 3
#: The similarity of two prompts that differ in a word or so.
_NEARLY_SAME = 0.85
_CHORE = r"(?i)(?:\w+\W+){0,3}(?:commit|push|continue)\b"


def repeated_prompts(trace: Trace) -> Iterator[Finding]:
    """Much the same request again within a few turns, after the agent had answered it."""
    chains: list[list[Prompt]] = []
    for prompt in trace.prompts:
        earlier = (
            chain for chain in chains[-_RECENT:] if likeness.alike(_request(prompt), _request(chain[0]))
        )
        chain = next(earlier, None)
        if not chain:
            chains.append([prompt])
        elif len(likeness.subjects(_request(prompt))) >= 3 and trace.worked_between(chain[-1], prompt):
            chain.append(prompt)
    for first, *again in chains:
        if not again:
            continue
        reworded = len(again) == 1 and likeness.similarity(_request(first), _request(again[0])) < _NEARLY_SAME
        # After a commit or a push the same words start a new round, such as the next review.
        delivered = any(
            first.line < act.call.line < again[-1].line and act.runs("git commit", "git push")
            for act in trace.shell
        )
        yield trace.finding(
            cause=f"asked-again {first.text}",
            description=f'The person had to ask {times(len(again) + 1)}: "{quote(_request(first), 140)}"',
            steps=[*again, first],
            cost=STEPPING_IN * len(again),
            destination=PROJECT_RULE,
            weak=reworded or delivered or bool(re.match(_CHORE, first.text)),
        )


def _request(prompt: Prompt) -> str:
    return speech.typed(prompt.text)[:400]


def prompt_sequences(trace: Trace) -> Iterator[Finding]:
    """Two to five prompts that keep coming in the same order."""
    prompts = [prompt for prompt in trace.prompts if not speech.is_only("resumes", prompt.text)]
    shapes = [" ".join(re.findall(r"[^\W\d_]+", prompt.text[:200].lower())[:8]) for prompt in prompts]
    for starts, length in islice(recurring(shapes, least=2), 3):
        order = " → ".join(
            f'"{quote(prompt.text, 40)}"' for prompt in prompts[starts[0] : starts[0] + length]
        )
        yield trace.finding(
            cause=f"prompt-sequence {digest(str(sorted(shapes[starts[0] : starts[0] + length])))[:8]}",
            description=f"The person typed the same steps {times(len(starts))}: {order}",
            steps=[prompts[start + offset] for offset in range(length) for start in starts],
            count=len(starts),
            cost=length * len(starts),
            destination=NEW_SKILL,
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


def missed_skills(trace: Trace) -> Iterator[Finding]:
    """A skill that the person called for, where the agent went on without loading it."""
    missed: list[tuple[str, Step]] = []
    for index, step in enumerate(trace.steps):
        name = _skill_called_for(trace, step)
        if not name:
            continue
        turn = list(
            takewhile(lambda later: not isinstance(later, Prompt), trace.steps[index + 1 : index + 30])
        )
        if turn and not any(map(_loads_skill, turn)):
            missed.append((name, step))
    for name, pairs in grouped(missed, lambda pair: pair[0]).items():
        yield trace.finding(
            cause=f"skill-not-invoked {name}",
            description=f"The skill `{name}` was called for {times(len(pairs))} but never loaded",
            steps=[step for _, step in pairs],
            cost=3 * len(pairs),
            destination=SKILL_UPDATE,
        )


def reapprovals(trace: Trace) -> Iterator[Finding]:
    """The same kind of call approved three times or more."""
    for name, acts in grouped((act for act in trace.acts if act.call.approved), lambda act: act.name).items():
        if len(acts) >= 3:
            yield trace.finding(
                cause=f"reapproval {name}",
                description=f"The person approved `{name}` {len(acts)} times; an allow rule would spare that",
                steps=calls(acts),
                cost=2 * len(acts),
                destination=PERSONAL_RULE,
            )


def _skill_called_for(trace: Trace, step: Step) -> str:
    if isinstance(step, Mark) and step.event == "command" and step.text not in programs.SLASH_COMMANDS:
        return step.text
    named = isinstance(step, Prompt) and re.search(r"(?i)\buse the [`/]?([\w:-]+)`? skill", step.text)
    return named[1] if named and named[1] in trace.run.skills else ""


def _loads_skill(step: Step) -> bool:
    if isinstance(step, Call):
        return step.kind == "skill" or step.text.endswith("SKILL.md")
    return isinstance(step, Mark) and step.event == "skill"
