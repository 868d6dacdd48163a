"""One document that asks a model for what no rule can see, within a budget of tokens.

For several sessions it shows their failures, and asks for claims. For one it quotes the session, and asks
for findings.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from retro_ledger import known, schema
from retro_ledger.agents import skills
from retro_ledger.agents.run import Call, Mark, Prompt, Reply, Step
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.failures import lines, shell
from retro_ledger.iterables import grouped
from retro_ledger.matching.likeness import coverage
from retro_ledger.problems import reading
from retro_ledger.problems.problems import Problems
from retro_ledger.redact import quote, scrub
from retro_ledger.scan.occurrences import Occurrence, failures, spread
from retro_ledger.scan.problems import Candidate, Reviewed
from retro_ledger.sessions.findings import MOST_FINDINGS, Finding, ranked
from retro_ledger.sessions.trace import Act, Trace, command_of
from retro_ledger.signals.survey import RELATED, Surveyed, concerns
from retro_ledger.store import namings
from retro_ledger.system import files
from retro_ledger.text import counted, one_line, printable
from retro_ledger.workspace import Workspace

#: Paths and code take more tokens than prose does, so this is below the usual four.
_BYTES_A_TOKEN = 3.5
#: Room for a line or two of what is to be judged, and for saying what was left out.
_LEAST_BYTES = 600
_FOLDER = Path(__file__).parent
_END = "\n\n</retro-packet>"
#: About two screens of problems, which leaves a model some to merge and reject.
_MOST_PROBLEMS = 25
_MOST_EXAMPLES = 4
#: Examples are picked among this many of an error's latest calls.
_LATEST = 30
#: Rules may be wrong about what is ordinary, so that is shown too, but is the first to be cut.
_WORTH = {"standing": 1.0, "unknown": 1.0, "work": 0.3, "slip": 0.1}


#: The calls that failed with one error.
_Error = list[Occurrence]


class _Line(NamedTuple):
    """The lines that fit are printed in the order of their `place`, under their `heading`."""

    heading: str
    text: str
    place: tuple[int, ...] = ()


class Packet:
    """The `text`, and the `schema` of the answer that it asks for."""

    def __init__(self, task: str, wanted: str, tokens: int) -> None:
        fields = schema.load("judge")["properties"]
        asked = {name: fields[name] for name in (wanted, "false_alarms")}
        self.schema = json.dumps(
            {"type": "object", "required": [wanted], "properties": asked}, separators=(",", ":")
        )
        self._text = f"<retro-packet>\n{task}\n## Schema of the answer\n{self.schema}"
        self._room = int(tokens * _BYTES_A_TOKEN) - len(self.text.encode())
        if self._room < _LEAST_BYTES:
            least = tokens + int((_LEAST_BYTES - self._room) / _BYTES_A_TOKEN) + 1
            raise RetroError(
                f"a packet needs at least {least} tokens; raise scan.packet_tokens in the settings"
            )

    @property
    def text(self) -> str:
        return self._text + _END

    def add(self, heading: str, texts: Iterable[str], share: float = 1) -> None:
        self.fill((_Line(heading, text) for text in texts), share)

    def fill(self, lines: Iterable[_Line], share: float = 1, *, spare: int = 0) -> list[_Line]:
        """Add lines, the most important first, until they have taken that share of the room. Give those."""
        limit = self._room * (1 - share) + spare
        kept, headings = [], set[str]()
        for line in lines:
            size = len(_quoted([line], with_heading=line.heading not in headings).encode())
            if self._room - size < limit:
                break
            self._room -= size
            kept.append(line)
            headings.add(line.heading)
        kept.sort(key=lambda line: line.place)
        self._text += "".join(map(_quoted, grouped(kept, lambda line: line.heading).values()))
        return kept


def _quoted(lines: Sequence[_Line], *, with_heading: bool = True) -> str:
    """Text that cannot close the packet."""
    heading = f"\n\n## {lines[0].heading}" if with_heading else ""
    return re.sub(r"(?i)<(?=/?retro-)", "‹", heading + "".join(f"\n{line.text}" for line in lines))


def build(workspace: Workspace, found: Reviewed, focus: str | None) -> Packet:
    if is_of_history(found.surveyed, found.candidates):
        return _of_history(workspace, found.surveyed, listed_problems(found.candidates), focus)
    return _of_session(workspace, found.surveyed, focus)


def is_of_history(surveyed: Sequence[Surveyed], candidates: Sequence[Candidate]) -> bool:
    """Whether the packet numbers problems. If not, it numbers findings."""
    has_failures = any(trace.failed for each in surveyed for trace in each.traces)
    return len(surveyed) > 1 and (has_failures or any(each.recurs for each in candidates))


def listed_problems(candidates: Sequence[Candidate]) -> dict[int, Candidate]:
    """By their numbers in a packet. The `candidates` are ranked."""
    return dict(enumerate([each for each in candidates if each.recurs][:_MOST_PROBLEMS], 1))


def listed_findings(surveyed: Sequence[Surveyed]) -> dict[int, Finding]:
    """By their numbers in a packet."""
    strong = (finding for each in surveyed for finding in each.findings if not finding.weak)
    return dict(enumerate(ranked(strong)[: 2 * MOST_FINDINGS], 1))


def _of_history(
    workspace: Workspace, surveyed: Sequence[Surveyed], listed: dict[int, Candidate], focus: str | None
) -> Packet:
    packet = Packet(
        files.read_text(_FOLDER / "history.md"), "problems", workspace.settings.scan.packet_tokens
    )
    packet.add("Focus: judge only this", [quote(focus, 1200)] if focus else [], 0.2)
    packet.add("What the team already knows", _team_records(workspace), 0.2)
    packet.add("Listed problems", (_problem(number, each) for number, each in listed.items()), 0.25)
    packet.add("Commands that often pass", _usual_commands(surveyed), 0.04)
    errors = _errors(surveyed)
    if focus:
        errors = [
            it for it in errors if concerns(focus, f"{it[0].act.call.text[:300]} {it[0].apparent.line}")
        ]
    numbers = {id(it.act): number for number, each in listed.items() for it in each.occurrences}
    heading = f"The failed calls of {len(surveyed)} sessions, by error"
    lines = (_Line(heading, text, place) for place, text in _passages(errors, numbers))
    shown = {line.place[0] for line in packet.fill(lines, spare=_LEAST_BYTES // 2)}
    packet.add("Left out", [_left_out([it for index, it in enumerate(errors) if index not in shown])])
    return packet


def _team_records(workspace: Workspace) -> Iterator[str]:
    for record in namings.read_all(workspace.root, []).values():
        if record.remedy or record.match:
            fields = {name: getattr(record, name) for name in ("key", "title", "remedy", "match")}
            yield scrub(json.dumps({name: it for name, it in fields.items() if it}, ensure_ascii=False))


def _problem(number: int, candidate: Candidate) -> str:
    problem = candidate.problem
    lines = [f"{number}. {problem.title} ({problem.sessions} sessions; key {problem.key})"]
    lines += [f"remedy: {problem.remedy}"] if problem.remedy else []
    lines += [f"person: {quote(step.text, 200)}" for _, step in candidate.corrections[:3]]
    return "\n   ".join(lines)


def _of_session(workspace: Workspace, surveyed: Sequence[Surveyed], focus: str | None) -> Packet:
    signals = "".join(f"- {name}: {signal['example']}\n" for name, signal in known.load("judged").items())
    task = f"{files.read_text(_FOLDER / 'session.md')}\n## Signals, each with an example\n{signals}"
    packet = Packet(task, "findings", workspace.settings.scan.packet_tokens)
    findings = listed_findings(surveyed)
    traces = [trace for each in surveyed for trace in each.traces]
    topics = [focus or "", *(finding.description for finding in findings.values())]
    topics += [prompt.text for trace in traces for prompt in trace.prompts[:20]]

    def relevance(skill: skills.Skill) -> float:
        return max(coverage(f"{skill.name} {skill.description}", text) for text in topics[:60])

    installed = sorted(skills.discover(workspace.root), key=relevance, reverse=True)
    packet.add("Focus: report only on this", [quote(focus, 1200)] if focus else [], 0.3)
    packet.add("Findings", (_finding(number, each) for number, each in findings.items()), 0.3)
    packet.add("Open problems", (f"- {line}" for line in _open_problems(workspace)[:10]), 0.12)
    packet.add("Installed skills and their evals", map(_skill, installed), 0.25)
    packet.fill(_excerpts(traces, findings.values()))
    return packet


def _finding(number: int, finding: Finding) -> str:
    places = ", ".join(map(str, finding.evidence[:2]))
    return quote(f"{number}. [{finding.signal}] {finding.description} ({places})", 1200)


def _open_problems(workspace: Workspace) -> list[str]:
    problems = Problems(reading.read(workspace))
    found = problems.describe_all(problems.ranked())
    return [f"{each.id} ({each.state}, {each.count}x): {quote(each.title, 160)}" for each in found]


def _skill(skill: skills.Skill) -> str:
    evals = []
    for path in skill.evals[:3]:
        with suppress(FormatError):
            evals.append(f"{path.name}: {quote(files.read_text(path)[:4000], 200)}")
    return quote(f"- {skill.name}: {quote(skill.description, 200)} Evals: {'; '.join(evals) or 'none'}", 1200)


def related_to(workspace: Workspace, focus: str) -> list[str]:
    """The open problems and installed skills that speak of the same thing."""
    found = []
    named = [f"skill {each.name}: {each.description}" for each in skills.discover(workspace.root)]
    for texts in (_open_problems(workspace), named):
        close = [line for line in texts if coverage(focus, line) >= RELATED]
        found += [quote(line, 160) for line in sorted(close, key=lambda line: -coverage(focus, line))[:3]]
    return found


def _excerpts(traces: Sequence[Trace], findings: Iterable[Finding]) -> Iterator[_Line]:
    """The steps, those that say most first."""
    cited = {(place.path, place.line) for each in findings for place in each.evidence[:3]}
    places = [(number, index) for number, trace in enumerate(traces) for index in range(len(trace.steps))]
    for number, index in sorted(places, key=lambda place: _rank(traces[place[0]], place[1], cited)):
        trace = traces[number]
        yield _Line(
            f"Excerpts of {quote(trace.run.path, 1200)}", _excerpt(trace.steps[index]), (number, index)
        )


def _rank(trace: Trace, index: int, cited: set[tuple[str, int | None]]) -> int:
    step, following = trace.steps[index], trace.steps[index + 1 : index + 2]
    lines = (step.line, step.result_line) if isinstance(step, Call) else (step.line,)
    if any((trace.run.path, line) in cited for line in lines):
        return 0
    if isinstance(step, Prompt):
        return 1
    if isinstance(step, Reply):
        return 2 if not following or isinstance(following[0], Prompt) else 5
    return 4 if isinstance(step, Call) and step.outcome == "ok" and step.kind != "skill" else 3


def _excerpt(step: Step) -> str:
    if isinstance(step, Call):
        said = f": {quote(step.output, 240)}" if step.output and step.outcome != "ok" else ""
        return f"{step.line} {quote(step.tool, 40)} {quote(step.text, 120)} -> {step.outcome}{said}"
    if isinstance(step, Mark):
        return f"{step.line} ({step.event}) {quote(step.text)}".rstrip()
    speaker = "person" if isinstance(step, Prompt) else "agent"
    return f"{step.line} {speaker}: {quote(step.text, 360)}"


def _errors(surveyed: Sequence[Surveyed]) -> list[_Error]:
    """The commonest first. Among equals, alike errors stand together."""
    return sorted(
        grouped(failures(each.traces for each in surveyed), _sort_of).values(),
        key=lambda error: (-spread(error), -_WORTH[error[0].apparent.nature], error[0].apparent.key),
    )


def _passages(found: Sequence[_Error], listed: Mapping[int, int]) -> Iterator[tuple[tuple[int, ...], str]]:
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
    examples: dict[int, _Error] = {}
    for index, example, sequel in places:
        heading = [] if index in examples else [_heading(found[index], listed)]
        if heading:
            examples[index] = _examples(found[index])
        for failed in examples[index][example : example + 1]:
            text = [*heading, *(_sequel(failed) if sequel else _failure(failed))]
            if text:
                yield (index, example, sequel), "\n".join(text)


def _left_out(missing: Sequence[_Error]) -> str:
    if not missing:
        return "No error was left out."
    names = Counter(each.act.name for error in missing for each in error)
    commonest = ", ".join(f"{one_line(scrub(name), 24)} {count}" for name, count in names.most_common(4))
    return (
        f"Left out for room: {counted(len(missing), 'error')} of {counted(names.total(), 'call')} "
        f"({commonest}), none in more than {counted(max(map(spread, missing)), 'session')}."
    )


def _usual_commands(surveyed: Sequence[Surveyed]) -> Iterator[str]:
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


def _heading(error: _Error, listed: Mapping[int, int]) -> str:
    numbers = sorted({listed[id(each.act)] for each in error if id(each.act) in listed})
    where = f", listed as {' and '.join(map(str, numbers))}" if numbers else ""
    often = f"{counted(spread(error), 'session')}, {len(error)} calls" if error[1:] else "once"
    return f"\n# {often}{where}"


def _examples(error: _Error) -> _Error:
    """Calls that differ from each other. Those that were cured come first, and then the shortest."""

    def traits(failed: Occurrence) -> tuple[object, ...]:
        return id(failed.session), failed.act.name, failed.apparent.line

    distinct = {(each.act.call.text, each.apparent.line): each for each in error[-_LATEST:]}.values()
    left = sorted(distinct, key=lambda each: (each.diagnosis.worked is None, len(each.act.call.text)))
    chosen: _Error = []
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
