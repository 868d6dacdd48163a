"""Every failed call of many sessions, collapsed by error, with what followed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from retro_ledger.failures import lines, shell
from retro_ledger.iterables import grouped
from retro_ledger.redact import scrub
from retro_ledger.scan.occurrences import Occurrence, failures, spread
from retro_ledger.sessions.trace import Act, Trace, command_of
from retro_ledger.signals.survey import Surveyed
from retro_ledger.text import counted, one_line, printable

_MOST_EXAMPLES = 4
#: Examples are picked among this many of an error's latest calls.
_LATEST = 30
#: Rules may be wrong about what is ordinary, so that is shown too, but is the first to be cut.
_WORTH = {"standing": 1.0, "unknown": 1.0, "work": 0.3, "slip": 0.1}


#: The calls that failed with one error.
Error = list[Occurrence]


def errors(surveyed: Sequence[Surveyed]) -> list[Error]:
    """The commonest first. Among equals, alike errors stand together."""
    return sorted(
        grouped(failures(each.traces for each in surveyed), _sort_of).values(),
        key=lambda error: (-spread(error), -_WORTH[error[0].apparent.nature], error[0].apparent.key),
    )


def passages(found: Sequence[Error], listed: Mapping[int, int]) -> Iterator[tuple[tuple[int, ...], str]]:
    """Each example, and what followed it, with its place in the digest. What says most comes first.

    `listed` gives the number of the listed problem that a call is part of, by the id of its act.
    """
    places = [
        (index, example, sequel)
        for index, error in enumerate(found)
        for example in range(min(len(error), _MOST_EXAMPLES))
        for sequel in (0, 1)
    ]
    worth = [(spread(error) + len(error) / 10) * _WORTH[error[0].apparent.nature] for error in found]
    # An error's second example is worth a quarter of its first, and what followed a call half of the call.
    places.sort(key=lambda place: -worth[place[0]] / (place[1] + 1) ** 2 / (place[2] + 1))
    examples: dict[int, Error] = {}
    for index, example, sequel in places:
        heading = [] if index in examples else [_heading(found[index], listed)]
        if heading:
            examples[index] = _examples(found[index])
        for failed in examples[index][example : example + 1]:
            text = [*heading, *(_sequel(failed) if sequel else _failure(failed))]
            if text:
                yield (index, example, sequel), "\n".join(text)


def left_out(missing: Sequence[Error]) -> str:
    if not missing:
        return "No error was left out."
    names = Counter(each.act.name for error in missing for each in error)
    commonest = ", ".join(f"{one_line(scrub(name), 24)} {count}" for name, count in names.most_common(4))
    return (
        f"Left out for room: {counted(len(missing), 'error')} of {counted(names.total(), 'call')} "
        f"({commonest}), none in more than {counted(max(map(spread, missing)), 'session')}."
    )


def usual_commands(surveyed: Sequence[Surveyed]) -> Iterator[str]:
    """What passed in the most sessions, which shows how this team runs things."""
    sessions = Counter[str]()
    for each in surveyed:
        passed = (act for trace in each.traces for act in trace.shell if not act.causes)
        commands = (command for act in passed for command in act.commands if not command.only_looks)
        sessions.update({" ".join(it.words): 1 for it in commands if it.args and it.program != "git"})
    for command, count in sessions.most_common(20):
        if count > 1:
            yield f"{count} sessions: {one_line(scrub(command), 90)}"


def _sort_of(failed: Occurrence) -> str:
    """Reports of CI's state all differ in their words, and are one sort of failure."""
    is_report = failed.apparent.nature == "work" and failed.act.name in shell.REPORTERS
    return failed.act.name if is_report else failed.apparent.key


def _heading(error: Error, listed: Mapping[int, int]) -> str:
    numbers = sorted({listed[id(each.act)] for each in error if id(each.act) in listed})
    where = f", listed as {' and '.join(map(str, numbers))}" if numbers else ""
    often = f"{counted(spread(error), 'session')}, {len(error)} calls" if error[1:] else "once"
    return f"\n# {often}{where}"


def _examples(error: Error) -> Error:
    """Calls that differ from each other. Those that were cured come first, and then the shortest."""

    def traits(failed: Occurrence) -> tuple[object, ...]:
        return id(failed.session), failed.act.name, failed.apparent.line

    distinct = {(each.act.call.text, each.apparent.line): each for each in error[-_LATEST:]}.values()
    left = sorted(distinct, key=lambda each: (each.diagnosis.worked is None, len(each.act.call.text)))
    chosen: Error = []
    while left and len(chosen) < _MOST_EXAMPLES:
        seen = {trait for failed in chosen for trait in traits(failed)}
        chosen.append(min(left, key=lambda each: len(seen.intersection(traits(each)))))
        left.remove(chosen[-1])
    return chosen


def _failure(failed: Occurrence) -> Iterator[str]:
    """The call, the line that rules blame, and the next most telling ones, in the order printed."""
    yield f"$ {_call(failed.trace, failed.act, 170)}"
    output = list(dict.fromkeys(line.strip() for line in failed.act.call.output.split("\n") if line.strip()))

    def rank(line: str) -> tuple[bool, ...]:
        bare = lines.bare(line)
        is_noise = lines.is_boilerplate(bare) or lines.is_quoted(bare)
        return bare != failed.apparent.line, is_noise, not lines.tells_of_trouble(bare)

    is_understood = failed.apparent.title and failed.apparent.nature != "work"
    telling = [line for line in output if not line.startswith("Exit code ")]
    shown = sorted(telling, key=rank)[: 2 if is_understood else 3]
    for line in sorted(shown, key=output.index):
        # Runs of spaces stay, since a pattern is copied from this.
        yield f"> {lines.clip(printable(_local(failed.trace, line)), 240 if line == shown[0] else 140)}"


def _sequel(failed: Occurrence) -> Iterator[str]:
    trace, act, worked = failed.trace, failed.act, failed.diagnosis.worked
    later = [each for each in trace.acts_after(act, 6) if each.turn == act.turn]
    later = [each for each in later if each.call.batch != act.call.batch]
    for reply in trace.replies_after(act.call, 1):
        if not later[1:] or reply.line < later[1].call.line:
            yield f"agent: {one_line(_local(trace, reply.text), 170)}"
    # After the very same call has worked, nothing more can have been the cure.
    repeated = worked and _call(trace, worked, 2000) == _call(trace, act, 2000)
    others = [each for each in later if each.number < worked.number] if worked and repeated else later
    # Reading and searching seldom cure a command. After a wrong path, they show the right one.
    deeds = [each for each in others if each.commands and (each.changes or each.checks)]
    looks = [] if worked else others[: 1 if act.commands else 2]
    for each in (deeds if deeds and act.commands else looks)[:2]:
        if each is not worked:
            yield f"next{' (failed)' * bool(each.causes)}: {_call(trace, each, 140)}"
    if worked:
        edited = any(each.call.kind == "edit" for each in failed.diagnosis.lost[1:])
        # Of another tool's arguments, only the path or the pattern is known.
        same = "the same command" if act.commands else "the same tool"
        how = same if repeated else _call(trace, worked, 170)
        yield f"worked{' after an edit' * edited}: {how}"


def _call(trace: Trace, act: Act, width: int) -> str:
    folder = act.call.folder.removeprefix(trace.run.project)
    where = f" [in .{one_line(scrub(folder), 50)}]" if folder and folder != act.call.folder else ""
    escalated = " [with escalated permissions]" * act.call.escalated
    return one_line(lines.clip(_local(trace, command_of(act.call)), width)) + where + escalated


def _local(trace: Trace, text: str) -> str:
    """Scrubbed, and without the checkout's own path, which differs from one session to the next."""
    return scrub(text.replace(trace.run.project, "…") if len(trace.run.project) > 3 else text)
