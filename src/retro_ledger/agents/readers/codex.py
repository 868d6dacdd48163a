"""Codex: JSON lines of `{timestamp, type, payload}`, where most things are stored twice."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Builder
from retro_ledger.agents.readers.content import text_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Call, Outcome, Run

_EXIT_CODE = re.compile(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,9})")
_JSON_EXIT_CODE = re.compile(r'"exit_code": ?(-?\d{1,9})')
_SCRIPT_COMMAND = re.compile(r"""\b(?:cmd|command)["']?: ?(["'`])((?:(?!\1)[^\\]|\\.)*+)""", re.DOTALL)
_FAILED = (
    "apply_patch verification",
    "Script failed",
    "collab spawn failed",
    "failed to ",
    "execution error",
)
_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")


class _Usage(msgspec.Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class _Info(msgspec.Struct, gc=False):
    total_token_usage: _Usage | None = None
    model_context_window: int | None = None


class _Payload(msgspec.Struct, gc=False):
    type: str = ""
    id: str | None = None
    cwd: str | None = None
    git: dict[str, Any] | None = None
    source: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    turn_id: str | None = None
    model: str | None = None
    message: Any = None
    role: str | None = None
    content: Any = None
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    output: Any = None
    exit_code: int | None = None
    reason: Any = None
    info: _Info | None = None


class _Record(msgspec.Struct, gc=False):
    type: str
    payload: _Payload
    timestamp: str | float | None = None


def read(source: Source) -> Run:
    reader = _Reader(source)
    for line, record in source.records(_Record):
        reader.add(line, record)
    return reader.finish()


def _object(text: object) -> dict[str, Any]:
    with suppress(msgspec.DecodeError, RecursionError):
        if isinstance(text, str) and text.startswith("{"):
            return msgspec.json.decode(text, type=dict[str, Any])
    return text if isinstance(text, dict) else {}


class _Reader(Builder):
    def __init__(self, source: Source) -> None:
        super().__init__(source, "codex")
        self._model = ""
        self._total = _Usage()
        self._running: dict[str, Call] = {}
        self._polls: dict[str, Call | None] = {}
        self._exit_codes: dict[str, int] = {}
        self._children: dict[str, Call] = {}
        self._forked = self._replaying = False
        self._first_own_line = 0

    def add(self, line: int, record: _Record) -> None:
        before = self.time
        self.at(line, record.timestamp)
        # A fork replays its parent in one burst. Where nothing marks the end, the first pause does.
        paused = self._replaying and before and self.time and self.time - before >= timedelta(seconds=1)
        if paused and not self._first_own_line:
            self._first_own_line = line
        if handle := _HANDLERS.get(record.payload.type) or _HANDLERS.get(record.type):
            handle(self, record.payload)

    def finish(self) -> Run:
        run = super().finish()
        run.steps = [step for step in run.steps if step.line >= self._first_own_line]
        run.requests = [request for request in run.requests if request.line >= self._first_own_line]
        return run

    def header(self, payload: _Payload) -> None:
        run = self.run
        if run.id:
            self._replaying |= self._forked and payload.id != run.id and not self._first_own_line
            return
        run.id, run.project, self._forked = payload.id or "", payload.cwd or "", bool(payload.forked_from_id)
        self.branch = str((payload.git or {}).get("branch") or "")
        run.commit = str((payload.git or {}).get("commit_hash") or "")
        if origin := _object(payload.source).get("subagent"):
            spawn = _object(_object(origin).get("thread_spawn"))
            run.parent = str(spawn.get("parent_thread_id") or payload.parent_thread_id or "")
            run.seat = origin if isinstance(origin, str) else str(spawn.get("agent_role") or "")

    def turn(self, payload: _Payload) -> None:
        self._model = payload.model or self._model
        turn = payload.turn_id or ""
        if self._replaying and _TIME_ORDERED_ID.match(turn) and turn > self.run.id:
            self._replaying, self._first_own_line = False, self.line

    def usage(self, payload: _Payload) -> None:
        if not payload.info or not (now := payload.info.total_token_usage) or now == self._total:
            return
        before = self._total if now.input_tokens >= self._total.input_tokens else _Usage()
        cached = now.cached_input_tokens - before.cached_input_tokens
        fresh = now.input_tokens - before.input_tokens - cached
        self.request(self.line, self._model, (fresh, now.output_tokens - before.output_tokens, cached, 0))
        self._total, self.run.window = now, payload.info.model_context_window

    def tool_call(self, payload: _Payload) -> None:
        id, name = payload.call_id or "", payload.name or ""
        arguments = _object(payload.arguments) or {"input": payload.input}
        if name in ("write_stdin", "wait_agent", "close_agent"):
            self._polls[id] = self._running.get(str(arguments.get("session_id")))
            return
        if name == "exec" and isinstance(script := payload.input, str):
            found = (match[2] for match in _SCRIPT_COMMAND.finditer(script[:20_000]))
            commands = "\n".join(found).replace("\\n", "\n").replace('\\"', '"')
            name = "apply_patch" if "*** Begin Patch" in script else name if commands else "script"
            arguments["cmd"] = commands
        self.call(id, name, arguments)

    def command_end(self, payload: _Payload) -> None:
        if payload.exit_code is not None and self.waiting(payload.call_id or ""):
            self._exit_codes[payload.call_id or ""] = payload.exit_code

    def tool_output(self, payload: _Payload) -> None:
        id, whole = payload.call_id or "", text_of(payload.output)
        if self._replaying and whole.startswith("You are the newly spawned agent"):
            self._replaying, self._first_own_line = False, self.line + 1
        fields = _object(whole)
        header, text, outcome = self._outcome(id, whole, fields)
        if id not in self._polls:
            call = self.result(id, text, outcome)
        elif polled := self._polls.pop(id):
            self.settle(call := polled, text, outcome)
        else:
            self._children_ended(_object(fields.get("status")))
            return
        if running := re.search(r"Process running with session ID (\d+)", header):
            self._running[running[1]], call.outcome = call, "pending"
        call.overflowed |= text.startswith(("Total output lines:", "Warning: truncated output"))
        if call.handoff and (child := fields.get("agent_id")):
            call.handoff.child, call.handoff.ended, call.ended = str(child), None, None
            call.outcome, call.output = "pending", ""
            self._children[str(child)] = call

    def _outcome(self, id: str, whole: str, fields: dict[str, Any]) -> tuple[str, str, Outcome]:
        """An output's header, its own text and how the call ended."""
        header, separator, text = whole.partition("\nOutput:\n")
        if not separator:
            header, text = whole[:500], text_of(fields.get("output")) or whole
        code = _object(fields.get("metadata")).get("exit_code", fields.get("exit_code"))
        if found := _EXIT_CODE.search(header):
            code = int(found[1])
        elif whole.startswith("Script completed"):
            code = any(map(int, _JSON_EXIT_CODE.findall(whole)))
            text = text.replace("\\n", "\n")
        code = self._exit_codes.pop(id, code)
        if re.match(r"\w+ failed for|exec command rejected|patch rejected", whole):
            refusal: Outcome = "refused" if "rejected by user" in whole else "blocked"
            said = "" if refusal == "refused" else text.rpartition("rejected: ")[2].rstrip('\\")} ')
            return ("", said, refusal) if "rejected" in whole.lower() else ("", text, "failed")
        if whole.startswith("aborted"):
            return header, text, "cancelled"
        return header, text, "failed" if code or whole.startswith(_FAILED) else "ok"

    def _children_ended(self, statuses: dict[str, Any]) -> None:
        for child, status in statuses.items():
            if isinstance(status, dict) and (call := self._children.pop(child, None)):
                said = text_of(status.get("completed") or status.get("errored"))
                self.settle(call, said, "ok" if "completed" in status else "failed")

    def message(self, payload: _Payload) -> None:
        text = text_of(payload.content)
        if payload.role == "assistant":
            self.reply(text)
        elif text.startswith("<subagent_notification>"):
            notice = _object(text[text.find("{") : text.rfind("}") + 1])
            self._children_ended(
                {str(notice.get("agent_id") or notice.get("agent_path")): notice.get("status")}
            )

    def typed(self, payload: _Payload) -> None:
        # An editor puts its open tabs above what the person wrote.
        self.prompt(text_of(payload.message).rpartition("## My request for Codex:")[2])

    def aborted(self, payload: _Payload) -> None:
        if payload.reason == "interrupted":
            self.mark("interrupt")

    def compacted(self, _: _Payload) -> None:
        self.mark("compaction")


_HANDLERS = {
    "session_meta": _Reader.header,
    "turn_context": _Reader.turn,
    "task_started": _Reader.turn,
    "token_count": _Reader.usage,
    "function_call": _Reader.tool_call,
    "custom_tool_call": _Reader.tool_call,
    "exec_command_end": _Reader.command_end,
    "function_call_output": _Reader.tool_output,
    "custom_tool_call_output": _Reader.tool_output,
    "message": _Reader.message,
    "user_message": _Reader.typed,
    "turn_aborted": _Reader.aborted,
    "compacted": _Reader.compacted,
}
