"""Signals in effort that could have been spared: the person's, then the agent's. Many are mere habits."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice, takewhile

from retro_ledger.agents.run import Call, Mark, Prompt, Step
from retro_ledger.failures import shell
from retro_ledger.iterables import grouped
from retro_ledger.matching import likeness
from retro_ledger.redact import quote
from retro_ledger.sessions import speech
from retro_ledger.sessions.findings import LARGE_OUTPUT, Finding
from retro_ledger.sessions.trace import STEPPING_IN, Act, Trace, calls
from retro_ledger.signals import finding_of
from retro_ledger.text import digest

#: How many earlier requests a prompt is compared with.
_RECENT = 3
#: The similarity of two prompts that differ in a word or so.
_NEARLY_SAME = 0.85
_CHORE = r"(?i)(?:\w+\W+){0,3}(?:commit|push|continue)\b"
#: Output that costs as much context as one more call does.
_CHARACTERS_A_CALL = 20_000
#: About a tenth of a model's context.
_HUGE = 100_000
_STRUCTURED = {".json": "jq", ".yaml": "yq", ".yml": "yq"}


def repeated_prompts(trace: Trace) -> Iterator[Finding]:
    """Much the same request again within a few turns, after the agent had answered it."""
    chains: list[list[Prompt]] = []
    for prompt in trace.prompts:
        request = _request(prompt)
        chain = next((each for each in chains[-_RECENT:] if likeness.alike(request, _request(each[0]))), None)
        if not chain:
            chains.append([prompt])
        elif len(likeness.subjects(request)) >= 3 and trace.worked_between(chain[-1], prompt):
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
        yield finding_of(
            "prompt-repetition",
            trace,
            [*again, first],
            cost=STEPPING_IN * len(again),
            weak=reworded or delivered or bool(re.match(_CHORE, first.text)),
            prompt=first.text,
            request=quote(_request(first), 140),
        )


def _request(prompt: Prompt) -> str:
    return speech.typed(prompt.text)[:400]


def prompt_sequences(trace: Trace) -> Iterator[Finding]:
    """Two to five prompts that keep coming in the same order."""
    prompts = [prompt for prompt in trace.prompts if not speech.is_only("resumes", prompt.text)]
    shapes = [" ".join(re.findall(r"[^\W\d_]+", prompt.text[:200].lower())[:8]) for prompt in prompts]
    for starts, length in islice(_recurring(shapes, least=2), 3):
        first = slice(starts[0], starts[0] + length)
        yield finding_of(
            "prompt-sequence",
            trace,
            [prompts[start + offset] for offset in range(length) for start in starts],
            count=len(starts),
            cost=length * len(starts),
            weak=len(starts) < 3,
            order=" → ".join(f'"{quote(prompt.text, 40)}"' for prompt in prompts[first]),
            digest=digest(str(sorted(shapes[first])))[:8],
        )


def _recurring(shapes: list[str], least: int) -> Iterator[tuple[list[int], int]]:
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
    missed: dict[str, list[Step]] = {}
    for index, step in enumerate(trace.steps):
        name = _skill_called_for(trace, step)
        if not name:
            continue
        following = trace.steps[index + 1 : index + 30]
        turn = list(takewhile(lambda later: not isinstance(later, Prompt), following))
        if turn and not any(map(_loads_skill, turn)):
            missed.setdefault(name, []).append(step)
    for name, steps in missed.items():
        yield finding_of("skill-not-invoked", trace, steps, name=name)


def reapprovals(trace: Trace) -> Iterator[Finding]:
    """The same kind of call approved three times or more."""
    for name, acts in grouped((act for act in trace.acts if act.call.approved), lambda act: act.name).items():
        if len(acts) >= 3:
            yield finding_of("permission-reapproval", trace, calls(acts), name=name)


def _skill_called_for(trace: Trace, step: Step) -> str:
    if isinstance(step, Mark) and step.event == "command" and step.text not in shell.SLASH_COMMANDS:
        return step.text
    named = isinstance(step, Prompt) and re.search(r"(?i)\buse the [`/]?([\w:-]+)`? skill", step.text)
    return named[1] if named and named[1] in trace.run.skills else ""


def _loads_skill(step: Step) -> bool:
    if isinstance(step, Call):
        return step.kind == "skill" or step.text.endswith("SKILL.md")
    return isinstance(step, Mark) and step.event == "skill"


def verbose_output(trace: Trace) -> Iterator[Finding]:
    """Large results, by the command that gave them."""
    large = [
        act
        for act in trace.acts
        if (act.call.size >= LARGE_OUTPUT or act.call.overflowed)
        and act.call.kind in ("shell", "read", "search", "other")
        and not _filtered_next(trace, act)
    ]
    squeezed = _before_compaction(trace)
    for name, acts in grouped(large, lambda act: "read" if act.call.kind == "read" else act.name).items():
        size = sum(act.call.size for act in acts)
        filled = any(act.number in squeezed for act in acts)
        acts.sort(key=lambda act: (act.number not in squeezed, -act.call.size))
        weak = not (filled or _floods(acts))
        largest = acts[0].call.text.rpartition("/")[2] if name == "read" else acts[0].call.text
        title = "Reading large files" if name == "read" else f"`{name}`"
        title += f" gave {size // 1000:,} kB of output"
        if largest not in (name, "") and not weak:
            title += f", as in `{quote(largest, 60)}`"
        if filled:
            title += ", and the context had to be compacted"
        cost = size // _CHARACTERS_A_CALL + 5 * filled
        yield finding_of("verbose-output", trace, calls(acts), cost=cost, weak=weak, title=title, name=name)


def _before_compaction(trace: Trace) -> set[int]:
    """The numbers of the calls whose output did most to bring on a compaction."""
    numbers: set[int] = set()
    for mark in trace.marks:
        acts = trace.acts_before(mark, 12) if mark.event == "compaction" else []
        if sum(act.call.size for act in acts) >= 4 * LARGE_OUTPUT:
            numbers.add(max(acts, key=lambda act: act.call.size).number)
    return numbers


def _floods(acts: list[Act]) -> bool:
    """Whether a command's output is worth a change. A check that overflows does so in every session."""
    overflowed = [act for act in acts if act.call.overflowed]
    if len(overflowed) >= 3 or any(act.checks for act in overflowed):
        return True
    sizes = [act.call.size for act in acts]
    return max(sizes) >= _HUGE or sum(sizes) >= max(1.5 * _HUGE, 2 * LARGE_OUTPUT * len(sizes))


def _filtered_next(trace: Trace, act: Act) -> bool:
    """Whether the agent went on to filter the same command's output, or to search the same file."""
    following = trace.acts_after(act, 1)
    if act.call.overflowed or not following or following[0].call.batch == act.call.batch:
        return False
    call, last_word = following[0].call, act.call.text.rpartition(" ")[2]
    if call.kind == "search":
        return act.call.kind != "search" and act.call.size < _HUGE
    filters = any(command.program in shell.FILTERS for command in following[0].commands)
    return bool(last_word) and last_word in call.text and filters


def call_counts(trace: Trace) -> Iterator[Finding]:
    """A short request that took many calls."""
    turns = [
        (trace.prompts[turn - 1], len(acts))
        for turn, acts in grouped(trace.acts, lambda act: act.turn).items()
        if turn and len(acts) >= 20 and len(trace.prompts[turn - 1].text) <= 200
    ]
    if turns:
        prompts, counts = zip(*sorted(turns, key=lambda turn: -turn[1]), strict=True)
        most, request = counts[0], quote(prompts[0].text)
        yield finding_of("call-count", trace, prompts, cost=most // 10, calls=most, request=request)


def serial_calls(trace: Trace) -> Iterator[Finding]:
    """Different files read one request at a time, with nothing done between."""
    runs = []
    for (reads, _), group in groupby(trace.acts, lambda act: (bool(act.reads), act.turn)):
        acts = list(group) if reads else []
        batches, files = {act.call.batch for act in acts}, {act.reads[0] for act in acts if act.reads}
        if len(batches) == len(files) == len(acts) >= 3:
            runs.append(acts)
    if runs:
        runs.sort(key=len, reverse=True)
        steps, longest = [act.call for acts in runs for act in acts], len(runs[0])
        yield finding_of("serial-calls", trace, steps, count=len(runs), cost=longest // 2, files=longest)


def tool_sequences(trace: Trace) -> Iterator[Finding]:
    """Two to five commands that keep being run in the same order."""
    acts = [act for act in trace.acts if act.call.kind in ("shell", "other") and not act.failure]
    shapes = [
        act.name if act.checks or act.changes or act.name.startswith(("git ", "mcp")) else "" for act in acts
    ]
    for starts, length in islice(_recurring(shapes, least=3), 3):
        names = shapes[starts[0] : starts[0] + length]
        order = " → ".join(f"`{name}`" for name in names)
        steps, cost = [acts[start].call for start in starts], len(starts) * (length - 1) // 2
        yield finding_of("tool-sequence", trace, steps, cost=cost, order=order, names=" ".join(sorted(names)))


def wrong_tools(trace: Trace) -> Iterator[Finding]:
    """Line tools on structured files, and `cat` on a huge one."""
    found: dict[str, list[Call]] = {}
    for act in trace.shell:
        for advice in filter(None, {_advice(act, each) for each in act.commands}):
            found.setdefault(advice, []).append(act.call)
    for advice, steps in found.items():
        yield finding_of("wrong-tool", trace, steps, advice=advice, command=quote(steps[0].text, 70))


def _advice(act: Act, command: shell.Command) -> str:
    if command.program == "cat":
        huge = len(act.commands) <= 2 and (act.call.size >= LARGE_OUTPUT or act.call.overflowed)
        return "`cat` printed a huge file where a range would do" if huge and not command.filtered else ""
    if command.program not in ("grep", "sed", "awk") or command.reads_pipe:
        return ""
    plain = [arg for arg in command.args if not arg.startswith("-")]
    suffixes = {f".{arg.rpartition('.')[2]}" for arg in plain[1:]}
    prints_lines = command.program == "sed" and "-n" in command.args
    better = _STRUCTURED.get(suffixes.pop()) if len(suffixes) == 1 else None
    if better and not prints_lines:
        return f"`{command.program}` was used on a structured file where `{better}` fits"
    return ""


def re_reads(trace: Trace) -> Iterator[Finding]:
    """The same part of a file read again, when nothing could have changed it or pushed it out of context."""
    compactions = [mark.line for mark in reversed(trace.marks) if mark.event == "compaction"]
    seen: dict[str, dict[tuple[str, str], Act]] = {}
    again: dict[str, list[Act]] = {}
    for act in trace.acts:
        call = act.call
        while compactions and compactions[-1] <= call.line:
            compactions.pop()
            seen.clear()
        # A patch may change more files than the first that it names.
        if call.kind == "edit" and "patch" not in call.tool:
            seen.pop(call.text.rpartition("/")[2], None)
        elif act.changes:
            seen.clear()
        elif call.outcome == "ok" and call.text and (part := act.reads):
            first = seen.setdefault(part[0].rpartition("/")[2], {}).setdefault(part, act)
            if first is not act:
                again.setdefault(part[0], [first]).append(act)
    for path, acts in again.items():
        name = quote(path.rpartition("/")[2], 60)
        steps = calls([*acts[1:], acts[0]])
        yield finding_of("re-read", trace, steps, cost=len(acts) - 1, weak=len(acts) < 4, name=name)
