"""Check what a model's answer says against the sessions.

A claim is replayed on every past call, and becomes one of the team's records if it stands. A finding must
cite a real line.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from retro_ledger import model, schema
from retro_ledger.advice.guard import objection
from retro_ledger.failures import lines, stored
from retro_ledger.failures.causes import team_causes
from retro_ledger.failures.problems import TeamProblems, match_fault
from retro_ledger.known import load
from retro_ledger.redact import quote, scrub
from retro_ledger.scan import problems
from retro_ledger.scan.occurrences import cost
from retro_ledger.scan.problems import Candidate, Rejected, Reviewed
from retro_ledger.scan.review import packet
from retro_ledger.scan.review.answer import Answer, Claim
from retro_ledger.sessions.findings import Evidence, Finding, key_of, ranked
from retro_ledger.sessions.trace import Act, command_of
from retro_ledger.signals.survey import Surveyed
from retro_ledger.store import namings
from retro_ledger.store.namings import Naming
from retro_ledger.text import counted
from retro_ledger.workspace import Workspace

#: The syntax between the stretches of literal text in a pattern.
_SYNTAX = r"\[[^\]]*\]|\\[a-zA-Z]|\.(?=[*+?{])|[(){}|*+?^$]"
_COSTS = {"blocking": 15, "degrading": 8, "annoying": 4}


@dataclass(slots=True)
class _Replay:
    """The failed calls that a claim matches, each with its line, and how many calls that passed.

    Docs and source quote errors too. Each such line counts once as `quoted`, however often it was read.
    """

    claim: Claim
    failed: list[tuple[Act, str]] = field(default_factory=list)
    passed: int = 0
    quoted: set[str] = field(default_factory=set)


def take_in(workspace: Workspace, before: Reviewed, answer: Answer) -> Reviewed:
    """The scan as the answer leaves it. The findings of its sessions are changed in place."""
    surveyed, candidates = before.surveyed, before.candidates
    of_history = packet.is_of_history(surveyed, candidates)
    listed = packet.listed_problems(candidates) if of_history else {}
    # An answer names a problem by its number in the packet, or by its key.
    keys = {str(number): each.problem.key for number, each in listed.items()}
    keys |= {each.problem.key: each.problem.key for each in candidates}
    doubted = {keys[name] for name in answer.false_alarms if name in keys}

    known = namings.read_all(workspace.root, [])
    claims = [_with_known_patterns(claim, known) for claim in answer.claims]
    rewordings = [claim for claim in claims if claim.numbers and not claim.match]
    standing, rejected = _replayed(surveyed, [claim for claim in claims if claim not in rewordings])
    trusted = [each for each in candidates if each.problem.key not in doubted]
    records = _records(standing, trusted, known, workspace.now())
    if records:
        candidates = problems.candidates([each.traces for each in surveyed], namings.team_problems(records))
    left = {each.problem.key: each for each in candidates}
    overruled = [record.title for key, record in records.items() if key not in left]

    false_alarms = [left.pop(key) for key in doubted - records.keys() if key in left]
    refuted = {place for each in false_alarms for place in each.problem.evidence}
    _weaken(surveyed, [] if of_history else answer.false_alarms, refuted)
    warnings = [*before.warnings, *answer.warnings, *_add_findings(surveyed, answer.findings)]
    warnings += [f"“{title}” is not listed: a longer pattern takes all of its calls" for title in overruled]
    for replay in standing:
        if len(joined := list(_covered(replay, trusted))) > 1:
            warnings.append(f"“{replay.claim.title}” makes one problem of these: {', '.join(joined)}")

    merged = []
    for claim in rewordings:
        named = {keys.get(name) for name in claim.numbers}
        # A problem counts where the answer first names it.
        if same := [left.pop(key) for key in list(left) if key in named]:
            merged.append(_merged(same, claim, warnings))
        else:
            rejected.append(_rejected(claim, "names no listed problem that is left"))
    return Reviewed(surveyed, [*merged, *left.values()], warnings, tuple(records.values()), tuple(rejected))


def _with_known_patterns(claim: Claim, known: Mapping[str, Naming]) -> Claim:
    """A claim that only rewords one of the team's records is replayed with that record's patterns."""
    record = known.get(claim.key)
    return claim._replace(match=list(record.match or ())) if record and not claim.match else claim


def _rejected(claim: Claim, reason: str) -> Rejected:
    return Rejected(claim.title or quote(str(claim.match or claim.numbers or claim.remedy)), reason)


def _merged(same: Sequence[Candidate], claim: Claim, warnings: list[str]) -> Candidate:
    """The first gives its key, so that what was kept of it before is the same problem."""
    if reason := _unsafe(claim):
        warnings.append(f'left out the judge\'s remedy "{quote(claim.remedy or claim.title)}": {reason}')
        claim = claim._replace(title="" if objection(claim.title, "prose") else claim.title, remedy="")
    first = same[0].problem
    occurrences = [occurrence for each in same for occurrence in each.occurrences]
    corrections = [correction for each in same for correction in each.corrections]
    cured = next((each.problem for each in same if each.problem.remedy), first)
    problem = replace(
        first,
        title=claim.title or first.title,
        remedy=claim.remedy or cured.remedy,
        proven=bool(claim.remedy) or cured.proven,
        quiet=all(each.problem.quiet for each in same),
        sessions=len({id(run) for each in same for run in each.runs}),
        cost=cost(occurrences) if occurrences else first.cost,
        evidence=tuple(dict.fromkeys(place for each in same for place in each.problem.evidence)),
    )
    recurs = any(each.recurs for each in same)
    return same[0]._replace(problem=problem, recurs=recurs, occurrences=occurrences, corrections=corrections)


def _replayed(surveyed: Sequence[Surveyed], claims: Sequence[Claim]) -> tuple[list[_Replay], list[Rejected]]:
    """The claims that stand, and the others."""
    replays = [_Replay(claim) for claim in claims]
    _count(surveyed, [each for each in replays if not _fault(each.claim)])
    # A pattern shows that it is too slow only by running, so faults are looked for again.
    judged = [(each, _fault(each.claim) or _refutation(each)) for each in replays]
    rejected = [_rejected(each.claim, reason) for each, reason in judged if reason]
    return [each for each, reason in judged if not reason], rejected


def _records(
    standing: Sequence[_Replay], candidates: Sequence[Candidate], known: Mapping[str, Naming], now: datetime
) -> dict[str, Naming]:
    """A record for each claim, by key. It has all that an earlier record of that key taught."""
    # Newer than every other record, even if a teammate's clock runs ahead.
    now = max([now, *(each.named_at + timedelta(milliseconds=1) for each in known.values())])
    in_use = {*known, *(each.problem.key for each in candidates)}
    records: dict[str, Naming] = {}
    for replay in standing:
        claim, (act, line) = replay.claim, replay.failed[0]
        title = claim.title or quote(line or act.name, 120)
        keys = [*in_use.intersection([claim.key]), *_covered(replay, candidates)]
        key = next((key for key in keys if key not in records), key_of(title))
        earlier = records.get(key) or known.get(key) or Naming(key, now)
        match = _union(earlier.match, claim.match)
        is_new = match != earlier.match or not earlier.examples
        records[key] = Naming(
            key,
            now,
            title=claim.title or earlier.title or title,
            remedy=claim.remedy or earlier.remedy,
            match=match,
            examples=_union(earlier.examples, _example(replay) if is_new else []),
        )
    return records


def _unsafe(claim: Claim) -> str:
    """Why agents must not be told its words, if they must not."""
    reason = objection(claim.remedy) or objection(claim.title, "prose")
    return f"fails the guard: it {reason}" if reason else ""


def _fault(claim: Claim) -> str:
    if fault := match_fault(claim.match):
        return fault
    parts = (part for item in claim.match for it in item.values() for part in re.split(_SYNTAX, it))
    if any(scrub(literal) != literal for literal in (part.replace("\\", "") for part in parts)):
        return "a pattern spells out a secret, a home folder or an address; leave that part open"
    return _unsafe(claim)


def _refutation(replay: _Replay) -> str:
    passed = replay.passed + len(replay.quoted)
    if passed > len(replay.failed):
        failed = f", and only {len(replay.failed)} that failed" if replay.failed else ""
        return f"matches {counted(passed, 'call')} that passed{failed}"
    return "" if replay.failed else "matches no call"


def _matcher(claims: Sequence[Claim]) -> TeamProblems:
    return TeamProblems({"key": str(index), "match": each.match} for index, each in enumerate(claims))


def _count(surveyed: Sequence[Surveyed], replays: Sequence[_Replay]) -> None:
    matcher = _matcher([each.claim for each in replays])
    for trace in (trace for each in surveyed for trace in each.traces if replays):
        met: set[str] = set()
        for act in trace.acts:
            call = act.call
            output = call.output if act.causes else f"{call.output}\n{call.printed}"
            for cause in team_causes(command_of(call), output, matcher):
                replay = replays[int(cause.key)]
                if act.causes or call.outcome == "failed":
                    replay.failed.append((act, cause.line))
                    met.add(cause.key)
                elif act.checks or act.changes:
                    replay.passed += _surely_passed(act, cause.line)
                # An agent that has met an error goes on to search the source for it.
                elif cause.key not in met:
                    replay.quoted.add(cause.line or call.text)


def _surely_passed(act: Act, line: str) -> bool:
    """A pipe may have hidden a failure that rules do not know."""
    may_have_failed = any(each.filtered for each in act.commands) and lines.tells_of_trouble(line)
    return act.call.outcome == "ok" and not may_have_failed


def _covered(replay: _Replay, candidates: Sequence[Candidate]) -> Iterator[str]:
    """The keys of the problems of which the claim matches at least half, the costliest first."""
    matched = {id(act) for act, _ in replay.failed}
    for candidate in candidates:
        calls = [id(each.act) in matched for each in candidate.occurrences]
        if calls and 2 * sum(calls) >= len(calls):
            yield candidate.problem.key


def _example(replay: _Replay) -> list[dict[str, str]]:
    """The shortest call that still matches as it is stored. None, if masking spoils them all."""
    matcher = _matcher([replay.claim])
    for act, line in sorted(replay.failed, key=lambda pair: len(pair[0].call.text))[:20]:
        for output in (line, act.call.output):
            failure = stored.kept(command_of(act.call), output)
            if team_causes(failure.command, failure.error, matcher):
                return [{"command": failure.command, "error": failure.error}]
    return []


def _union(earlier: namings.Items | None, new: Sequence[dict[str, str]]) -> namings.Items:
    return (*(earlier or ()), *(item for item in new if item not in (earlier or ())))


def _weaken(surveyed: Sequence[Surveyed], numbers: Collection[str], places: Collection[Evidence]) -> None:
    """Make weak the listed findings with these numbers, and any whose strongest evidence is in `places`."""
    listed = packet.listed_findings(surveyed)
    doubted = {id(each) for number, each in listed.items() if str(number) in numbers}

    def is_false(finding: Finding) -> bool:
        return id(finding) in doubted or any(place in places for place in finding.evidence[:1])

    for session in surveyed:
        session.findings = ranked(replace(it, weak=True) if is_false(it) else it for it in session.findings)


def _add_findings(surveyed: Sequence[Surveyed], items: Sequence[Any]) -> Iterator[str]:
    """Add each item of an answer's `findings` to the run that it cites. Give warnings of those dropped."""
    deviations = schema.deviations({"findings": list(items)}, "judge") if items else []
    for where, message in deviations:
        yield f"the answer is not valid at /{'/'.join(map(str, where))}: {message}"
    invalid = {where[1] for where, _ in deviations if where[1:]}
    valid = (item for index, item in enumerate(items) if index not in invalid)
    if dropped := sum(not _add_finding(item, surveyed) for item in valid):
        yield f"dropped {counted(dropped, 'finding')} of the judge's that cited no real line"


def _add_finding(item: dict[str, Any], surveyed: Sequence[Surveyed]) -> bool:
    for session in surveyed:
        cited = [place for pointer in item["evidence"] for place in _resolve(pointer, session)]
        if cited:
            session.findings = ranked([*session.findings, _finding(item, cited)])
            return True
    return False


def _finding(item: dict[str, Any], cited: list[Evidence]) -> Finding:
    signal, description, suggested = item["target"], item["description"], item.get("suggested_encoding", "")
    destination, _, change = (part.strip() for part in suggested.partition(":"))
    if destination not in model.DESTINATIONS:
        destination, change = load("judged")[signal]["destination"], suggested.strip(": ")
    return Finding(
        signal=signal,
        description=quote(f"{description} Suggested: {change}" if change else description, 600),
        destination=destination,
        key=key_of(f"{signal} {description}"),
        count=len(set(cited)),
        cost=_COSTS[item.get("severity", "degrading")],
        evidence=tuple(dict.fromkeys(cited)),
        # A model words the same finding differently each time, but cites the same line.
        anchor=f"{signal} {cited[0].line or item['evidence'][0]}",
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
    for path, length, numbered in files:
        if Path(path).parts[-len(name) :] == name and 1 <= number <= length:
            return [Evidence(path, number) if numbered else Evidence(path, None, message=number)]
    return []
