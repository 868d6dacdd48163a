"""Ask a model of the user's about a scan, and take in its answer as far as the transcripts bear it out."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from retro_ledger import schema
from retro_ledger.advice.guard import objection
from retro_ledger.agents.catalog import JUDGES
from retro_ledger.errors import InputError, RetroError
from retro_ledger.model import DESTINATIONS
from retro_ledger.redact import quote
from retro_ledger.scan.cost import cost
from retro_ledger.scan.problems import Candidate
from retro_ledger.scan.review.packet import SIGNALS, Packet, build, listed_findings, listed_problems
from retro_ledger.sessions.findings import Evidence, Finding, key_of, ranked
from retro_ledger.signals.survey import Surveyed
from retro_ledger.system import process
from retro_ledger.text import counted
from retro_ledger.workspace import Workspace

#: Set for the judge, whose own hooks may call retro again.
GUARD = "RETRO_JUDGING"


class JudgedFinding(msgspec.Struct):
    description: str
    target: str
    evidence: list[str]
    severity: str = "degrading"
    suggested_encoding: str = ""


class JudgedProblem(msgspec.Struct):
    """The listed problems with these `numbers` are one. What is left empty stays as it was."""

    numbers: list[int]
    title: str = ""
    remedy: str | None = None


class Answer(msgspec.Struct):
    findings: list[JudgedFinding] = []
    problems: list[JudgedProblem] = []
    false_alarms: list[int] = []


def ask(workspace: Workspace, judge: str, packet: Packet) -> Answer:
    """The judge's answer, or a RetroError that gives the reason why there is none."""
    command: str | list[str] = judge
    if judge in JUDGES:
        command = [json.dumps(packet.schema) if word == "{schema}" else word for word in JUDGES[judge]]
    limit = workspace.settings.scan.judge_timeout_seconds
    done = process.run(command, cwd=workspace.start, timeout=limit, stdin=packet.text, env={GUARD: "1"})
    if done.exit_code is None:
        raise RetroError(f"the judge timed out after {limit} s{_reason(done)}")
    if done.exit_code:
        raise RetroError(f"the judge failed with exit code {done.exit_code}{_reason(done)}")
    answer = _object_in(done.stdout)
    if "structured_output" in answer or "result" in answer:
        # An agent may wrap the answer in a report of its own.
        answer = answer.get("structured_output") or _object_in(str(answer.get("result")))
    if not answer:
        raise RetroError(f"the judge did not answer with a JSON object{_reason(done)}")
    for where, message in schema.deviations(answer, "judge"):
        raise RetroError(f"the judge's answer is not valid at /{'/'.join(map(str, where))}: {message}")
    try:
        return msgspec.convert(answer, Answer)
    except msgspec.ValidationError as error:
        raise RetroError(f"the judge's answer is not valid: {error}") from None


def _reason(done: process.Finished) -> str:
    """What the judge said last. An agent that reports in JSON puts its error there, and not on stderr."""
    report = _object_in(done.stdout)
    reported = next((report[key] for key in ("result", "errors", "error", "subtype") if report.get(key)), "")
    said = str(reported) or done.stderr.strip() or done.stdout.strip()
    last_lines = [quote(line[:2000], 160) for line in said.split("\n") if line.strip()][-2:]
    return f": {' '.join(last_lines)}" if last_lines else ""


def _object_in(text: str) -> dict[str, Any]:
    """The JSON object in a model's reply, which may have a fence or a sentence around it."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text[text.find("{") : text.rfind("}") + 1], type=dict[str, Any])
    return {}


_COSTS = {"blocking": 15, "degrading": 8, "annoying": 4}


def consult(
    workspace: Workspace,
    surveyed: Sequence[Surveyed],
    candidates: list[Candidate],
    judge: str,
    focus: str | None,
) -> tuple[list[Candidate], list[str]]:
    """The candidates as the judge left them, and warnings. Its findings are added to the runs.

    If the judge fails, everything stays as it was.
    """
    if not judge.strip():
        raise InputError(f"--judge needs {', '.join(f'`{name}`' for name in sorted(JUDGES))} or a command")
    if os.environ.get(GUARD):
        return candidates, [
            f"the judge was not started: {GUARD} shows that this is already a judge's session"
        ]
    try:
        packet = build(workspace, surveyed, candidates, focus)
        answer = ask(workspace, judge, packet)
    except RetroError as error:
        return candidates, [f"{quote(str(error), 400)}; only mechanical findings are shown"]
    problems = dict(enumerate(listed_problems(candidates)[: packet.problems], 1))
    findings = dict(enumerate(listed_findings(surveyed)[: packet.findings], 1))
    doubted = {id(findings[number]) for number in answer.false_alarms if number in findings}
    rejected = [problems[number] for number in answer.false_alarms if number in problems]
    refuted = {place for candidate in rejected for place in candidate.problem.evidence}
    _weaken(surveyed, lambda finding: id(finding) in doubted or not refuted.isdisjoint(finding.evidence[:1]))
    dropped = sum(not _add(item, surveyed) for item in answer.findings)
    warnings = list(_withheld(answer))
    if dropped:
        warnings.append(f"dropped {counted(dropped, 'finding')} of the judge's that cited no real line")
    listed = set(map(id, problems.values()))
    return [*_settled(problems, answer), *(each for each in candidates if id(each) not in listed)], warnings


def _weaken(surveyed: Sequence[Surveyed], is_false: Callable[[Finding], bool]) -> None:
    for session in surveyed:
        session.findings = ranked(
            replace(each, weak=True) if is_false(each) else each for each in session.findings
        )


def _withheld(answer: Answer) -> Iterator[str]:
    for judged in answer.problems:
        reason = objection(judged.remedy or "")
        if judged.remedy and reason:
            yield f'left out the judge\'s remedy "{quote(judged.remedy)}": {reason}'


def _settled(problems: dict[int, Candidate], answer: Answer) -> Iterator[Candidate]:
    """The listed problems, less the rejected. A number counts where the answer first gives it."""
    left = {number: each for number, each in problems.items() if number not in answer.false_alarms}
    for judged in answer.problems:
        same = [left.pop(number) for number in sorted(set(judged.numbers)) if number in left]
        if same:
            yield _merged(same, judged)
    yield from left.values()


def _merged(same: list[Candidate], judged: JudgedProblem) -> Candidate:
    """The costliest gives its key, so that what was kept of it before is the same problem."""
    first = same[0].problem
    occurrences = [occurrence for each in same for occurrence in each.occurrences]
    corrections = [said for each in same for said in each.corrections]
    sessions = {id(each.session) for each in occurrences} | {id(run) for run, _ in corrections}
    remedies = [each.problem.remedy for each in same]
    if judged.remedy and not objection(judged.remedy):
        remedies.insert(0, quote(judged.remedy, 240))
    problem = replace(
        first,
        title=quote(judged.title, 200) or first.title,
        remedy=next(filter(None, remedies), None),
        sessions=len(sessions),
        cost=cost(occurrences) if occurrences else first.cost,
        evidence=tuple(dict.fromkeys(place for each in same for place in each.problem.evidence)),
    )
    return replace(same[0], problem=problem, occurrences=occurrences, corrections=corrections)


def _add(item: JudgedFinding, surveyed: Sequence[Surveyed]) -> bool:
    """Add the finding to the run that it cites, and say whether there was one."""
    for session in surveyed:
        cited = [place for pointer in item.evidence for place in _resolve(pointer, session)]
        if cited:
            session.findings = ranked([*session.findings, _finding(item, cited)])
            return True
    return False


def _finding(item: JudgedFinding, cited: list[Evidence]) -> Finding:
    destination, _, change = (part.strip() for part in item.suggested_encoding.partition(":"))
    if destination not in DESTINATIONS:
        destination, change = SIGNALS[item.target].destination, item.suggested_encoding.strip(": ")
    return Finding(
        signal=item.target,
        description=quote(f"{item.description} Suggested: {change}" if change else item.description, 600),
        destination=destination,
        key=key_of(f"{item.target} {item.description}"),
        count=len(set(cited)),
        cost=_COSTS[item.severity],
        evidence=tuple(dict.fromkeys(cited)),
        # A model words the same finding differently each time, but cites the same line.
        anchor=f"{item.target} {cited[0].line or item.evidence[0]}",
    )


def _resolve(pointer: str, surveyed: Surveyed) -> list[Evidence]:
    """The place that `path:number` names in this session, if it is one."""
    found = re.fullmatch(r"(.+):(\d{1,9})(?:-\d+)?", pointer.strip())
    if not found:
        return []
    name, number = Path(found[1]).parts, int(found[2])
    files = [(run.path, run.lines, run.numbered) for run in surveyed.run.family()]
    if surveyed.run.log:
        files += [(event.path, event.line, True) for event in surveyed.run.log.events]
    for path, lines, numbered in files:
        if Path(path).parts[-len(name) :] == name and 1 <= number <= lines:
            return [Evidence(path, number) if numbered else Evidence(path, None, message=number)]
    return []
