"""Signals in calls that worked but cost more than they had to. Most are weak: habits, not faults."""

from collections.abc import Iterator
from itertools import groupby, islice

from retro_ledger.failures import programs
from retro_ledger.failures.shell import Command
from retro_ledger.iterables import grouped
from retro_ledger.model import HARNESS_ARTEFACT, PERSONAL_RULE, PROJECT_RULE, SKILL_UPDATE
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import LARGE_OUTPUT, Finding
from retro_ledger.sessions.trace import Act, Trace, calls, times
from retro_ledger.signals.people import recurring

#: Output that costs as much context as one more call does.
_CHARACTERS_A_CALL = 20_000
#: About a tenth of a model's context.
_HUGE = 100_000
_STRUCTURED = {".json": "jq", ".yaml": "yq", ".yml": "yq"}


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
        description = "Reading large files" if name == "read" else f"`{name}`"
        description += f" gave {size // 1000:,} kB of output"
        if largest not in (name, "") and not weak:
            description += f", as in `{quote(largest, 60)}`"
        if filled:
            description += ", and the context had to be compacted"
        yield trace.finding(
            cause=f"verbose-output {name}",
            description=description,
            steps=calls(acts),
            cost=size // _CHARACTERS_A_CALL + 5 * filled,
            destination=SKILL_UPDATE,
            weak=weak,
        )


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
    return bool(last_word) and last_word in call.text and any(map(_filters, following[0].commands))


def _filters(command: Command) -> bool:
    return command.program in programs.FILTERS


def call_counts(trace: Trace) -> Iterator[Finding]:
    """A short request that took many calls."""
    turns = [
        (trace.prompts[turn - 1], len(acts))
        for turn, acts in grouped(trace.acts, lambda act: act.turn).items()
        if turn and len(acts) >= 20 and len(trace.prompts[turn - 1].text) <= 200
    ]
    if turns:
        turns.sort(key=lambda turn: -turn[1])
        prompt, count = turns[0]
        yield trace.finding(
            cause="call-count",
            description=f'A short request took {count} tool calls: "{quote(prompt.text)}"',
            steps=[prompt for prompt, _ in turns],
            cost=count // 10,
            destination=PROJECT_RULE,
            weak=True,
        )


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
        yield trace.finding(
            cause="serial-calls",
            description=f"{len(runs[0])} files were read one request at a time, not together",
            steps=[act.call for acts in runs for act in acts],
            count=len(runs),
            cost=len(runs[0]) // 2,
            destination=PERSONAL_RULE,
            weak=True,
        )


def tool_sequences(trace: Trace) -> Iterator[Finding]:
    """Two to five commands that keep being run in the same order."""
    acts = [act for act in trace.acts if act.call.kind in ("shell", "other") and not act.failure]
    shapes = [
        act.name if act.checks or act.changes or act.name.startswith(("git ", "mcp")) else "" for act in acts
    ]
    for starts, length in islice(recurring(shapes, least=3), 3):
        names = shapes[starts[0] : starts[0] + length]
        yield trace.finding(
            cause="tool-sequence " + " ".join(sorted(names)),
            description=f"The same calls ran in order {len(starts)} times, which one script could do: "
            + " → ".join(f"`{name}`" for name in names),
            steps=[acts[start].call for start in starts],
            cost=len(starts) * (length - 1) // 2,
            destination=HARNESS_ARTEFACT,
            weak=True,
        )


def wrong_tools(trace: Trace) -> Iterator[Finding]:
    """Line tools on structured files, and `cat` on a huge one."""
    found = [
        (act, advice)
        for act in trace.shell
        for advice in {_advice(act, each) for each in act.commands}
        if advice
    ]
    for advice, pairs in grouped(found, lambda pair: pair[1]).items():
        yield trace.finding(
            cause=f"wrong-tool {advice}",
            description=f"{advice}: {quote(pairs[0][0].call.text, 70)}",
            steps=[act.call for act, _ in pairs],
            cost=len(pairs),
            destination=SKILL_UPDATE,
            weak=True,
        )


def _advice(act: Act, command: Command) -> str:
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
        yield trace.finding(
            cause=f"re-read {name}",
            description=f"{name} was read {times(len(acts))} with no change between",
            steps=calls([*acts[1:], acts[0]]),
            cost=len(acts) - 1,
            destination=PROJECT_RULE,
            weak=len(acts) < 4,
        )
