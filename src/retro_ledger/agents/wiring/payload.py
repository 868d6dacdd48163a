"""What an agent says on a hook's stdin, and how it wants the answer."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from retro_ledger.agents.catalog import (
    AGENTS,
    TOOL_KINDS,
    Agent,
    Plugin,
    as_command,
    filled,
    folder_of,
    has_shape,
    subject_of,
)
from retro_ledger.text import to_json

#: After these the agent's context has lost an earlier briefing or hint. Our OpenCode plugin sends the last.
_FORGETTING = ("compact", "clear", "system-prompt")
#: How much of a transcript's end is searched for a call's exit code.
_TAIL_BYTES = 512 * 1024


class Payload(NamedTuple):
    """`agent` is the one that really fired the hook."""

    agent: str
    session: str | None = None
    #: Where the call ran, or else where the session is.
    folder: Path | None = None
    transcript: Path | None = None
    forgot: bool = False
    event: str = ""
    #: Of a call that has ended: its id, its command as `as_command` spells it, and what it printed.
    call: str | None = None
    command: str = ""
    output: str = ""
    #: None if the agent does not say.
    failed: bool | None = None
    tool_kind: str = "shell"
    #: Whose context an answer goes to, where a session has several: a sub-agent's id, say.
    listener: str = ""
    #: Whether the agent takes the answer as plain text.
    plain: bool = False

    def may_hold_failure(self) -> bool:
        """A shell call that passed may still hold a failure, behind a pipe or before a later command."""
        if self.tool_kind != "shell":
            return bool(self.failed)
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
        listener=_text(fields, "agent_id", "agentId"),
    )
    return _with_call(payload, agent, fields)


def answer(payload: Payload, moment: str, text: str) -> str:
    """The text in the form in which the agent passes it to its model."""
    agent = AGENTS[payload.agent]
    if payload.plain or isinstance(agent.wiring, Plugin):
        return text
    # An earlier release, or a team, may have put the hook on another event.
    return to_json(filled(agent.wiring.answer, event=payload.event or agent.hook(moment).event, text=text))


def at(value: object, place: str) -> object:
    """What is at a dotted path of keys, or None. An object on the way may be a string of JSON."""
    for key in place.split("."):
        value = _decoded(value)
        if isinstance(value, list) and value and key == "0":
            value = value[0]
        elif isinstance(value, dict):
            value = value.get(key)
        else:
            return None
    return value


def _decoded(value: object) -> object:
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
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
    error = _printed(at(fields, form.error))
    output = "\n".join(_printed(at(fields, place)) for place in form.output).strip() or error.strip()
    # A call that a person stopped or denied says nothing about the project.
    if not output or fields.get("is_interrupt") or fields.get("failure_type") == "permission_denied":
        return payload
    tool = _text(fields, "tool_name", "toolName") or "shell"
    kind = TOOL_KINDS.get(tool.lower(), "other")
    code = fields.get("exit_code")
    exit_lines = list(re.finditer(form.exit_line, output)) if form.exit_line and kind == "shell" else []
    if exit_lines:
        last = exit_lines[-1]
        code, output = int(last[1]), output[: last.start()] + output[last.end() :]
    if form.code_in_transcript and payload.transcript and payload.call:
        recorded = _recorded_exit_code(payload.transcript, payload.call)
        code = code if recorded is None else recorded
    if form.framing:
        output = re.sub(form.framing, "", output)
    if error:
        failed: bool | None = True
    elif isinstance(code, int):
        failed = code != 0
    else:
        failed = False if form.passes_without_code else None
    given = _decoded(fields.get("tool_input") or fields.get("toolArgs"))
    arguments = given if isinstance(given, dict) else {}
    return payload._replace(
        command=as_command(tool, subject_of(kind, arguments)),
        output=output.strip(),
        failed=failed,
        tool_kind=kind,
        folder=payload.folder and Path(folder_of(arguments, str(payload.folder))),
        plain=form.plain_after_error and bool(error),
    )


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
