"""Send a packet, once, to a command of the user's, and read its answer."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from retro_ledger import schema
from retro_ledger.agents.catalog import JUDGES
from retro_ledger.errors import RetroError
from retro_ledger.redact import quote
from retro_ledger.scan.review.packet import Packet
from retro_ledger.system import process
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
