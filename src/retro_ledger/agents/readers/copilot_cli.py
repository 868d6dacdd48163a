"""GitHub Copilot CLI: JSON lines of `{type, data}` events."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Builder, text_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Call, Ending, Run

#: How a shell tool says that its command has ended, or has not.
_MARKER = re.compile(
    r"<[^<>\n]{0,200}exit code (?P<code>-?\d{1,9})>"
    r"|<command with (?:shellId|id): (?P<shell>\S+) is still running"
)
#: Hooks may add 10 kB after the marker.
_TAIL = 12_000


class _Usage(msgspec.Struct, rename="camel"):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class _Requests(msgspec.Struct):
    count: int = 0


class _ModelMetrics(msgspec.Struct):
    usage: _Usage = msgspec.field(default_factory=_Usage)
    requests: _Requests = msgspec.field(default_factory=_Requests)


class _Detail(msgspec.Struct, rename="camel", gc=False):
    """The fields that matter in an event's `context`, `result`, `error` and the like."""

    cwd: str = ""
    branch: str | None = None
    head_commit: str | None = None
    exit_code: int | None = None
    kind: str = ""
    content: Any = None
    message: str = ""
    feedback: str = ""
    tool_call_id: str | None = None


class _Data(msgspec.Struct, rename="camel", gc=False):
    session_id: str = ""
    context: _Detail | str | None = None
    content: Any = None
    source: Any = None
    is_autopilot_continuation: bool | None = None
    parent_tool_call_id: str | None = None
    shell_execution: _Detail | None = None
    model: str | None = None
    output_tokens: int | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: Any = None
    success: bool | None = None
    result: _Detail | str | None = None
    error: _Detail | str | None = None
    request_id: str | None = None
    permission_request: _Detail | None = None
    agent_name: str = ""
    model_metrics: dict[str, _ModelMetrics] = {}


class _Event(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    agent_id: str | None = None
    data: _Data = msgspec.field(default_factory=_Data)
    timestamp: str | float | None = None


def read(source: Source) -> Run:
    reader = _Reader(source)
    for line, event in source.records(_Event):
        reader.at(
            line, event.timestamp, hash((event.id, event.timestamp, reader.folder)) if event.id else None
        )
        reader.in_sub_agent = bool(event.agent_id or event.data.parent_tool_call_id)
        if event.type in _HANDLERS:
            _HANDLERS[event.type](reader, event.data)
    reader.run.forkable = True
    return reader.finish()


def _detail(value: _Detail | str | None) -> _Detail:
    return value if isinstance(value, _Detail) else _Detail(content=value, message=value or "")


def _shell_result(text: str, execution: _Detail | None) -> tuple[str, Ending, str]:
    """A command's own output, how it ended, and its shell's id if it still runs.

    `success` stays true when a command fails. Whatever follows the last marker is a hook's.
    """
    markers = list(_MARKER.finditer(text, max(0, len(text) - _TAIL)))
    code = execution.exit_code if execution else None
    if markers:
        marker = markers[-1]
        text = text[: marker.start()]
        if code is None and marker["shell"]:
            return text, "pending", marker["shell"]
        code = int(marker["code"]) if code is None else code
    return text, "failed" if code else "ok", ""


class _Reader(Builder):
    def __init__(self, source: Source) -> None:
        super().__init__(source, "copilot-cli")
        self.in_sub_agent = False
        self._running: dict[str, Call] = {}
        self._polls: dict[str, Call | None] = {}
        self._asked: dict[str | None, _Detail] = {}
        self._answers: dict[str, _Detail] = {}

    def started(self, data: _Data) -> None:
        context = _detail(data.context)
        self.run.id, self.run.commit = data.session_id, context.head_commit or ""
        self.run.project = self.folder = context.cwd
        self.branch = context.branch or ""

    def typed(self, data: _Data) -> None:
        text = self.take_hint(text_of(data.content))
        if data.is_autopilot_continuation:
            self.instructed = True
        elif data.source in (None, "", "user") and not self.in_sub_agent:
            self.prompt(text)

    def noted(self, data: _Data) -> None:
        self.take_hint(text_of(data.content))

    def replied(self, data: _Data) -> None:
        self.request(self.line, data.model or "", (None, data.output_tokens, None, None))
        if not self.in_sub_agent:
            self.reply(text_of(data.content))

    def shutdown(self, data: _Data) -> None:
        """Its sums replace the messages since the last shutdown: a resumed session counts anew."""
        if data.model_metrics:
            self.requests = {id: known for id, known in self.requests.items() if isinstance(id, tuple)}
        for model, metrics in data.model_metrics.items():
            usage = metrics.usage
            cached = (usage.cache_read_tokens, usage.cache_write_tokens)
            fresh = usage.input_tokens and max(0, usage.input_tokens - sum(cached))
            tokens = (fresh, usage.output_tokens, *cached)
            self.request((self.line, model), model, tokens).count = metrics.requests.count

    def tool_started(self, data: _Data) -> None:
        if data.tool_name in ("read_bash", "read_powershell") and isinstance(data.arguments, dict):
            self._polls[data.tool_call_id] = self._running.get(str(data.arguments.get("shellId")))
        else:
            self.call(data.tool_call_id, data.tool_name, data.arguments)

    def tool_ended(self, data: _Data) -> None:
        id, polling = data.tool_call_id, data.tool_call_id in self._polls
        call = self._polls.pop(id) if polling else self.answered(id)
        if not call:
            return
        text = text_of(_detail(data.result).content) or _detail(data.error).message
        outcome: Ending = "ok"
        if call.kind == "shell":
            text, outcome, shell = _shell_result(self.take_hint(text, call), data.shell_execution)
            if shell:
                self._running[shell] = call
        if data.success is False:
            outcome = "failed"
        # An answer that names no call is for the one that ends next.
        answer = self._answers.pop(id, None) or self._answers.pop("", _Detail())
        if answer.kind.startswith("denied"):
            by_person = "interactively" in answer.kind or answer.kind.endswith("by-user")
            outcome, text = ("refused", answer.feedback) if by_person else ("blocked", text)
        call.approved |= answer.kind.startswith("approved")
        if not polling or (call.outcome == "pending" and data.success is not False):
            self.settle(call, text, outcome)

    def asked(self, data: _Data) -> None:
        self._asked[data.request_id] = data.permission_request or _Detail()

    def decided(self, data: _Data) -> None:
        request, answer = self._asked.pop(data.request_id, _Detail()), _detail(data.result)
        id = data.tool_call_id or request.tool_call_id or ""
        self._answers[id] = answer
        call = self.waiting(id)
        if call:
            call.approved = answer.kind.startswith("approved")

    def sub_agent(self, data: _Data) -> None:
        call = self.waiting(data.tool_call_id)
        if call and call.handoff:
            call.handoff.seat = data.agent_name or call.handoff.seat
            call.handoff.model = data.model or call.handoff.model


_HANDLERS: dict[str, Callable[[_Reader, _Data], None]] = {
    "session.start": _Reader.started,
    "session.shutdown": _Reader.shutdown,
    "session.compaction_complete": lambda reader, _: reader.mark("compaction"),
    "system.message": _Reader.noted,
    "user.message": _Reader.typed,
    "assistant.message": _Reader.replied,
    "tool.execution_start": _Reader.tool_started,
    "tool.execution_complete": _Reader.tool_ended,
    "permission.requested": _Reader.asked,
    "permission.completed": _Reader.decided,
    "subagent.started": _Reader.sub_agent,
    "subagent.completed": _Reader.sub_agent,
    "abort": lambda reader, _: reader.mark("interrupt"),
}
