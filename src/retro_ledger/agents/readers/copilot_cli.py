"""GitHub Copilot CLI: JSON lines of `{type, data}` events."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Builder
from retro_ledger.agents.readers.content import text_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Call, Outcome, Run

_EXIT_CODE = re.compile(r"<[^<>]*exit code (-?\d{1,9})>\s*$")
_RUNNING = re.compile(r"<command with (?:shellId|id): (\S+) is still running")


class _Usage(msgspec.Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class _Requests(msgspec.Struct):
    count: int = 0


class _ModelMetrics(msgspec.Struct):
    usage: _Usage = msgspec.field(default_factory=_Usage)
    requests: _Requests = msgspec.field(default_factory=_Requests)


class _Detail(msgspec.Struct, rename="camel", gc=False):
    """The fields that matter in an event's `context`, `result`, `error` and `permissionRequest`."""

    cwd: str = ""
    branch: str | None = None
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


class _Event(msgspec.Struct, gc=False):
    type: str
    data: _Data = msgspec.field(default_factory=_Data)
    timestamp: str | float | None = None


def read(source: Source) -> Run:
    reader = _Reader(source)
    for line, event in source.records(_Event):
        reader.at(line, event.timestamp)
        if handle := _HANDLERS.get(event.type):
            handle(reader, event.data)
    return reader.finish()


def _detail(value: _Detail | str | None) -> _Detail:
    return value if isinstance(value, _Detail) else _Detail(content=value, message=value or "")


class _Reader(Builder):
    def __init__(self, source: Source) -> None:
        super().__init__(source, "copilot-cli")
        self._running: dict[str, Call] = {}
        self._polls: dict[str, Call | None] = {}
        self._asked: dict[str | None, _Detail] = {}
        self._answers: dict[str, _Detail] = {}

    def started(self, data: _Data) -> None:
        context = _detail(data.context)
        self.run.id, self.run.project, self.branch = data.session_id, context.cwd, context.branch or ""

    def typed(self, data: _Data) -> None:
        if not data.source:
            self.prompt(text_of(data.content))

    def replied(self, data: _Data) -> None:
        self.request(self.line, data.model or "", (None, data.output_tokens, None, None))
        self.reply(text_of(data.content))

    def shutdown(self, data: _Data) -> None:
        """Its sums replace the messages since the last shutdown: a resumed session counts anew."""
        if data.model_metrics:
            self.requests = {id: known for id, known in self.requests.items() if isinstance(id, tuple)}
        for model, metrics in data.model_metrics.items():
            usage = metrics.usage
            cached = (usage.cache_read_tokens, usage.cache_write_tokens)
            tokens = (max(0, usage.input_tokens - sum(cached)), usage.output_tokens, *cached)
            self.request((self.line, model), model, tokens).count = metrics.requests.count

    def tool_started(self, data: _Data) -> None:
        if data.tool_name == "read_bash" and isinstance(data.arguments, dict):
            self._polls[data.tool_call_id] = self._running.get(str(data.arguments.get("shellId")))
        else:
            self.call(data.tool_call_id, data.tool_name, data.arguments)

    def tool_ended(self, data: _Data) -> None:
        text = text_of(_detail(data.result).content) or _detail(data.error).message
        # `success` stays true when a shell command fails.
        code, running = _EXIT_CODE.search(text[-200:]), _RUNNING.search(text[-400:])
        if data.tool_call_id in self._polls:
            if (polled := self._polls.pop(data.tool_call_id)) and code:
                self.settle(polled, text, "failed" if int(code[1]) else "ok")
            return
        waiting = self.waiting(data.tool_call_id)
        failed = data.success is False or (code and int(code[1]) and waiting and waiting.kind == "shell")
        outcome: Outcome = "failed" if failed else "pending" if running else "ok"
        # An answer that names no call is for the one that ends next.
        answer = self._answers.pop(data.tool_call_id, None) or self._answers.pop("", _Detail())
        if answer.kind.startswith("denied"):
            by_person = "interactively" in answer.kind or answer.kind.endswith("by-user")
            outcome, text = ("refused", answer.feedback) if by_person else ("blocked", text)
        call = self.result(data.tool_call_id, text.removesuffix(code[0]) if code else text, outcome)
        call.approved |= answer.kind.startswith("approved")
        if running:
            self._running[running[1]] = call

    def asked(self, data: _Data) -> None:
        self._asked[data.request_id] = data.permission_request or _Detail()

    def answered(self, data: _Data) -> None:
        request, answer = self._asked.pop(data.request_id, _Detail()), _detail(data.result)
        id = data.tool_call_id or request.tool_call_id or ""
        self._answers[id] = answer
        if call := self.waiting(id):
            call.approved = answer.kind.startswith("approved")

    def sub_agent(self, data: _Data) -> None:
        if (call := self.waiting(data.tool_call_id)) and call.handoff:
            call.handoff.seat = data.agent_name or call.handoff.seat
            call.handoff.model = data.model or call.handoff.model


_HANDLERS: dict[str, Callable[[_Reader, _Data], None]] = {
    "session.start": _Reader.started,
    "session.shutdown": _Reader.shutdown,
    "session.compaction_complete": lambda reader, _: reader.mark("compaction"),
    "user.message": _Reader.typed,
    "assistant.message": _Reader.replied,
    "tool.execution_start": _Reader.tool_started,
    "tool.execution_complete": _Reader.tool_ended,
    "permission.requested": _Reader.asked,
    "permission.completed": _Reader.answered,
    "subagent.started": _Reader.sub_agent,
    "subagent.completed": _Reader.sub_agent,
    "abort": lambda reader, _: reader.mark("interrupt"),
}
