"""Send the packet, once, to a command of the user's, and take in what it can prove."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from retro_ledger import schema
from retro_ledger.errors import InputError, RetroError
from retro_ledger.model import DESTINATIONS
from retro_ledger.redact import quote
from retro_ledger.scan.findings import Evidence, Finding, Sighting, key_of, ranked, revised
from retro_ledger.scan.judge import gather
from retro_ledger.scan.judge.packet import SIGNALS
from retro_ledger.scan.survey import Surveyed
from retro_ledger.system import process
from retro_ledger.text import counted
from retro_ledger.workspace import Workspace

#: Set for the judge, whose own hooks may call retro again.
GUARD = "RETRO_JUDGING"
_COSTS = {"blocking": 15, "degrading": 8, "annoying": 4}


class _Item(msgspec.Struct):
    description: str
    target: str
    evidence: list[str]
    severity: str = "degrading"
    suggested_encoding: str = ""


class _Answer(msgspec.Struct):
    findings: list[_Item]
    false_alarms: list[int] = []


def consult(workspace: Workspace, surveyed: Sequence[Surveyed], judge: str, focus: str | None) -> list[str]:
    """Add the judge's findings to the runs, and give warnings. If it fails, the runs stay as they were."""
    if not judge.strip():
        raise InputError("--judge needs `claude`, `codex` or a command")
    if os.environ.get(GUARD):
        return [f"the judge was not started: {GUARD} shows that this is already a judge's session"]
    try:
        answer = _ask(workspace, judge, gather.build(workspace, surveyed, focus))
    except RetroError as error:
        return [f"{quote(str(error), 300)}; only mechanical findings are shown"]
    doubted = {
        id(each) for number, each in enumerate(gather.listed(surveyed), 1) if number in answer.false_alarms
    }
    dropped = sum(not _place(item, surveyed) for item in answer.findings)
    for each in surveyed:
        each.sightings = ranked(
            revised(one, weak=True) if id(one) in doubted else one for one in each.sightings
        )
    return (
        [f"dropped {counted(dropped, 'finding')} of the judge's that cited no real line"] if dropped else []
    )


def _command(judge: str) -> str | list[str]:
    answer = json.dumps(gather.answer_schema())
    presets = {
        "claude": [
            *("claude", "-p", "--output-format", "json", "--json-schema", answer),
            *("--tools", "", "--no-session-persistence"),
        ],
        "codex": ["codex", "exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "-"],
    }
    return presets.get(judge, judge)


def _ask(workspace: Workspace, judge: str, document: str) -> _Answer:
    limit = workspace.settings.scan.judge_timeout_seconds
    done = process.run(_command(judge), cwd=workspace.start, timeout=limit, stdin=document, env={GUARD: "1"})
    if done.exit_code is None:
        raise RetroError(f"the judge timed out after {limit} s")
    if done.exit_code:
        raise RetroError(
            f"the judge failed with exit code {done.exit_code}: {done.stderr[-2000:]}".strip(": ")
        )
    answer = _object_in(done.stdout)
    if "findings" not in answer:
        # Claude Code wraps the answer in a report of its own.
        answer = answer.get("structured_output") or _object_in(str(answer.get("result"))) or answer
    if not answer:
        raise RetroError("the judge did not answer with a JSON object")
    if deviations := schema.deviations(answer, "judge"):
        where, message = deviations[0]
        raise RetroError(f"the judge's answer is not valid at /{'/'.join(map(str, where))}: {message}")
    try:
        return msgspec.convert(answer, _Answer)
    except msgspec.ValidationError as error:
        raise RetroError(f"the judge's answer is not valid: {error}") from None


def _object_in(text: str) -> dict[str, Any]:
    """The JSON object in a model's reply, which may have a fence or a sentence around it."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text[text.find("{") : text.rfind("}") + 1], type=dict[str, Any])
    return {}


def _place(item: _Item, surveyed: Sequence[Surveyed]) -> bool:
    """Add the finding to the run that it cites, and say whether there was one."""
    for each in surveyed:
        if cited := [place for pointer in item.evidence for place in _resolve(pointer, each)]:
            named = item.suggested_encoding.partition(":")[0].strip()
            change = item.suggested_encoding.removeprefix(named if named in DESTINATIONS else "").strip(": ")
            finding = Finding(
                signal=item.target,
                description=quote(item.description + (f" Suggested: {change}" if change else ""), 600),
                destination=named if named in DESTINATIONS else SIGNALS[item.target][0],
                key=key_of(f"{item.target} {item.description}"),
                count=len(set(cited)),
                cost=_COSTS[item.severity],
                evidence=tuple(dict.fromkeys(cited)),
                # A model words the same finding differently each time, but cites the same line.
                anchor=f"{item.target} {cited[0].line or item.evidence[0]}",
            )
            each.sightings.append(Sighting(finding, each.run, item.description))
            return True
    return False


def _resolve(pointer: str, surveyed: Surveyed) -> list[Evidence]:
    if not (found := re.fullmatch(r"(.+):(\d{1,9})(?:-\d+)?", pointer.strip())):
        return []
    name, line = Path(found[1]).parts, int(found[2])
    places = [(run.path, run.lines, run.numbered) for run in surveyed.run.family()]
    places += [
        (event.path, event.line, True) for event in (surveyed.run.log.events if surveyed.run.log else ())
    ]
    return [
        Evidence(path, line if numbered else None)
        for path, lines, numbered in places
        if Path(path).parts[-len(name) :] == name and 1 <= line <= lines
    ][:1]
