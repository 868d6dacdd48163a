"""The findings of a model's answer: friction in one session that takes judgement to see."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from retro_ledger import known, model, schema
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import MOST_FINDINGS, Evidence, Finding, key_of, ranked
from retro_ledger.signals.survey import Surveyed
from retro_ledger.text import counted

_COSTS = {"blocking": 15, "degrading": 8, "annoying": 4}


def listed_findings(surveyed: Sequence[Surveyed]) -> dict[int, Finding]:
    """By their numbers in a packet."""
    strong = (finding for each in surveyed for finding in each.findings if not finding.weak)
    return dict(enumerate(ranked(strong)[: 2 * MOST_FINDINGS], 1))


def weaken(surveyed: Sequence[Surveyed], numbers: Collection[str], places: Collection[Evidence]) -> None:
    """Make weak the listed findings with these numbers, and any whose strongest evidence is in `places`."""
    doubted = {id(each) for number, each in listed_findings(surveyed).items() if str(number) in numbers}

    def is_false(finding: Finding) -> bool:
        return id(finding) in doubted or any(place in places for place in finding.evidence[:1])

    for session in surveyed:
        session.findings = ranked(replace(it, weak=True) if is_false(it) else it for it in session.findings)


def add(surveyed: Sequence[Surveyed], items: Sequence[Any]) -> Iterator[str]:
    """Add each item of an answer's `findings` to the run that it cites. Give warnings of those dropped."""
    deviations = schema.deviations({"findings": list(items)}, "judge") if items else []
    for where, message in deviations:
        yield f"the answer is not valid at /{'/'.join(map(str, where))}: {message}"
    invalid = {where[1] for where, _ in deviations if where[1:]}
    dropped = sum(not _add(item, surveyed) for index, item in enumerate(items) if index not in invalid)
    if dropped:
        yield f"dropped {counted(dropped, 'finding')} of the judge's that cited no real line"


def _add(item: dict[str, Any], surveyed: Sequence[Surveyed]) -> bool:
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
        destination, change = known.load("judged")[signal]["destination"], suggested.strip(": ")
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
    for path, lines, numbered in files:
        if Path(path).parts[-len(name) :] == name and 1 <= number <= lines:
            return [Evidence(path, number) if numbered else Evidence(path, None, message=number)]
    return []
