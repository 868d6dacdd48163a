"""What an agent says on a hook's stdin, and how it wants the answer."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from retro_ledger.agents.catalog import AGENTS, Agent, Plugin, filled, has_shape
from retro_ledger.text import to_json

#: After these the agent's context no longer holds an earlier briefing. Our OpenCode plugin sends the last.
_FORGETTING = ("compact", "clear", "system-prompt")
#: How much of a transcript's end is searched for a call's exit code.
_TAIL_BYTES = 512 * 1024


class Payload(NamedTuple):
    """`agent` is the one that really fired the hook."""

    agent: str
    session: str | None = None
    folder: Path | None = None
    transcript: Path | None = None
    forgot: bool = False
    event: str = ""
    #: Of a shell call that has ended: its id, its command, and what it printed.
    call: str | None = None
    command: str = ""
    output: str = ""
    #: None if the agent does not say.
    failed: bool | None = None

    def may_hold_failure(self) -> bool:
        """A call that passed may still hold a failure, behind a pipe or before a later command."""
        chained = any(mark in self.command.strip() for mark in "|;\n")
        return bool(self.output) and (self.failed is not False or chained)


def read(wired: Agent, fields: Mapping[str, object]) -> Payload:
    """Take what is usable. A hook has work to do even when an agent says nothing."""
    agent = _sender(wired, fields)
    session = _text(fields, "conversation_id", "session_id", "sessionId")
    transcript = _text(fields, "transcript_path", "transcriptPath")
    if not transcript and agent.transcripts.session_file and re.fullmatch(r"[\w-]+", session):
        transcript = str(agent.home() / agent.transcripts.session_file.format(session=session))
    folder = _text(fields, "cwd", "workspace_roots.0")
    payload = Payload(
        agent=agent.name,
        session=session or None,
        folder=Path(folder) if folder else None,
        transcript=Path(os.path.expanduser(transcript)) if transcript else None,  # noqa: PTH111
        forgot=fields.get("source") in _FORGETTING,
        event=_text(fields, "hook_event_name"),
        call=_text(fields, "tool_use_id") or None,
    )
    return _with_call(payload, agent, fields)


def answer(payload: Payload, moment: str, text: str) -> str:
    """The text in the form in which the agent passes it to its model."""
    agent = AGENTS[payload.agent]
    if isinstance(agent.wiring, Plugin):
        return text
    # An earlier release, or a team, may have put the hook on another event.
    return to_json(filled(agent.wiring.answer, event=payload.event or agent.hook(moment).event, text=text))


def at(value: object, place: str) -> object:
    """What is at a dotted path of keys, or None. An object on the way may be a string of JSON."""
    for key in place.split("."):
        if isinstance(value, str) and value.startswith("{"):
            try:
                value = json.loads(value)
            except (ValueError, RecursionError):
                return None
        if isinstance(value, list) and value and key == "0":
            value = value[0]
        elif isinstance(value, dict):
            value = value.get(key)
        else:
            return None
    return value


def _text(fields: Mapping[str, object], *places: str) -> str:
    """The first text in any of the places."""
    values = (at(fields, place) for place in places)
    return next((value for value in values if isinstance(value, str) and value), "")


def _printed(value: object) -> str:
    """A call's output, be it text, a part that holds text, or a list of such parts."""
    parts = value if isinstance(value, list) else [value]
    texts = (_text(part, "text", "message", "output") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def _sender(wired: Agent, fields: Mapping[str, object]) -> Agent:
    """Some agents also run the hooks that were written for another."""
    for agent in AGENTS.values():
        form = agent.payloads
        if form.runs_hooks_of == wired.name and has_shape(fields, form.own_shape):
            return agent
    return wired


def _with_call(payload: Payload, agent: Agent, fields: Mapping[str, object]) -> Payload:
    form = agent.payloads
    output = "\n".join(_printed(at(fields, place)) for place in form.output).strip()
    # A call that a person stopped or denied says nothing about the project.
    if not output or fields.get("is_interrupt") or fields.get("failure_type") == "permission_denied":
        return payload
    code = fields.get("exit_code")
    exit_lines = list(re.finditer(form.exit_line, output)) if form.exit_line else []
    if exit_lines:
        last = exit_lines[-1]
        code, output = int(last[1]), output[: last.start()] + output[last.end() :]
    if form.code_in_transcript and payload.transcript and payload.call:
        recorded = _recorded_exit_code(payload.transcript, payload.call)
        code = code if recorded is None else recorded
    if form.framing:
        output = re.sub(form.framing, "", output)
    if _printed(fields.get("error")) or _printed(fields.get("error_message")):
        failed: bool | None = True
    elif isinstance(code, int):
        failed = code != 0
    else:
        failed = False if form.passes_without_code else None
    return payload._replace(command=_text(fields, *form.command), output=output.strip(), failed=failed)


def _recorded_exit_code(transcript: Path, call: str) -> int | None:
    """From the last line of a transcript that has both the call's id and an exit code."""
    try:
        if not transcript.is_file():
            return None
        with transcript.open("rb") as file:
            file.seek(max(0, transcript.stat().st_size - _TAIL_BYTES))
            lines = file.read().splitlines()
    except (OSError, ValueError):
        return None
    quoted = json.dumps(call).encode()
    for line in reversed(lines):
        # Inside a call's output the quotes would be escaped, so this matches only a real key.
        found = quoted in line and re.search(rb'"exit_code": ?(-?\d{1,10})', line)
        if found:
            return int(found[1])
    return None
