"""Codex: JSON lines of `{timestamp, type, payload}`, where most things are stored twice."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from operator import sub
from typing import Any

import msgspec
from msgspec.structs import astuple

from retro_ledger.agents.readers.builder import Builder, text_of
from retro_ledger.agents.readers.codex_calls import Calls, Item, as_object
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Prompt, Run

_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_PAUSE = timedelta(seconds=1)


class _Usage(msgspec.Struct, gc=False):
    """`input_tokens` includes what was read from the cache and written to it."""

    input_tokens: int
    output_tokens: int
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0


class _Info(msgspec.Struct, gc=False):
    total_token_usage: _Usage | None = None
    last_token_usage: _Usage | None = None
    model_context_window: int | None = None


class _Git(msgspec.Struct, gc=False):
    branch: str | None = None
    commit_hash: str | None = None


class _Payload(msgspec.Struct, gc=False):
    type: str = ""
    id: str | None = None
    cwd: str | None = None
    git: _Git | None = None
    source: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: Any = None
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
    item: Item | None = None


class _Record(msgspec.Struct, gc=False):
    type: str = ""
    payload: _Payload | None = None
    timestamp: str | float | None = None


def read(source: Source) -> Run:
    reader = _Reader(source)
    for line, record in source.records(_Record):
        reader.add(line, record)
    return reader.finish()


class _Reader(Builder):
    """A fork or a sub-agent may open by replaying its parent in one burst, under new times.

    Its own work begins with a turn that is younger than the file, with the hand-over to a sub-agent or,
    where neither is marked, at the first pause.
    """

    def __init__(self, source: Source) -> None:
        super().__init__(source, "codex")
        self.calls = Calls(self)
        self._model = ""
        self._total: _Usage | None = None
        self._prompt_stream = ""
        self._forked = False
        #: Whether this may still be the replay, and whether a record of the parent's has shown that it is.
        self._may_replay = self._saw_parent = False
        self._first_own_line = 0

    def add(self, line: int, record: _Record) -> None:
        before = self.time
        self.at(line, record.timestamp, hash((self.run.id, record.timestamp)))
        if self._may_replay and not self._first_own_line and self._replay_paused(before):
            self._first_own_line = line
        payload = record.payload
        if payload:
            handle = _HANDLERS.get(payload.type) or _HANDLERS.get(record.type)
            if handle:
                handle(self, payload)

    def _replay_paused(self, before: datetime | None) -> bool:
        replayed = self._saw_parent or (self._forked and self._total)
        return bool(replayed and before and self.time and self.time - before >= _PAUSE)

    def finish(self) -> Run:
        run = super().finish()
        first = self._first_own_line or (self.line + 1 if self._saw_parent else 0)
        run.steps = [step for step in run.steps if step.line >= first]
        run.requests = [request for request in run.requests if request.line >= first]
        return run

    def header(self, payload: _Payload) -> None:
        run = self.run
        if run.id:
            self._saw_parent |= self._may_replay and payload.id != run.id
            return
        git = payload.git or _Git()
        run.id, run.commit, self.branch = payload.id or "", git.commit_hash or "", git.branch or ""
        run.project = self.folder = payload.cwd or ""
        origin = as_object(payload.source).get("subagent")
        if origin:
            spawn = as_object(as_object(origin).get("thread_spawn"))
            run.parent = str(spawn.get("parent_thread_id") or payload.parent_thread_id or "")
            run.seat = origin if isinstance(origin, str) else str(spawn.get("agent_role") or "")
        self._forked = bool(payload.forked_from_id or payload.history_base)
        # With a `history_base` the file points at its parent's history, and holds no copy.
        self._may_replay = bool(self._forked or run.parent) and not payload.history_base

    def turn(self, payload: _Payload) -> None:
        self._model, self.folder = payload.model or self._model, payload.cwd or self.folder
        turn = payload.turn_id or ""
        if self._may_replay and _TIME_ORDERED_ID.match(turn) and _TIME_ORDERED_ID.match(self.run.id):
            if turn > self.run.id:
                self._may_replay, self._first_own_line = False, self.line
            else:
                self._saw_parent = True

    def usage(self, payload: _Payload) -> None:
        """Each event has the session's sum so far, and many repeat the one before."""
        info = payload.info
        if not info or not info.total_token_usage or info.total_token_usage == self._total:
            return
        used = total = info.total_token_usage
        if self._total and total.input_tokens >= self._total.input_tokens:
            used = _Usage(*map(sub, astuple(total), astuple(self._total)))
        elif not self._total and (self._forked or self.run.parent):
            # The sum goes on from the parent's.
            used = info.last_token_usage or total
        read, written = used.cached_input_tokens, used.cache_write_input_tokens
        fresh = used.input_tokens - read - written
        self.request(self.line, self._model, (fresh, used.output_tokens, read, written))
        self._total, self.run.window = total, info.model_context_window

    def tool_call(self, payload: _Payload) -> None:
        self.calls.start(payload.call_id or "", payload.name or "", payload.arguments, payload.input)

    def tool_output(self, payload: _Payload) -> None:
        if self._may_replay and text_of(payload.output).startswith("You are the newly spawned agent"):
            self._may_replay, self._first_own_line = False, self.line + 1
        self.calls.end(payload.call_id or "", payload.output)

    def item(self, payload: _Payload) -> None:
        item = payload.item or Item()
        if item.type == "UserMessage":
            self.typed(payload.type, item.content)
        elif item.type == "CommandExecution":
            self.calls.executed(item)

    def message(self, payload: _Payload) -> None:
        text = text_of(payload.content)
        if payload.role == "assistant":
            self.reply(text)
        elif payload.role == "developer":
            self.take_hint(text)
        elif text.startswith("<subagent_notification>"):
            notice = as_object(text[text.find("{") : text.rfind("}") + 1])
            child = str(notice.get("agent_id") or notice.get("agent_path"))
            self.calls.children_ended({child: notice.get("status")})

    def typed(self, stream: str, content: object) -> None:
        """A prompt is an event in older versions and an item in newer ones. A file may have both."""
        text = text_of(content)
        if text.startswith("<heartbeat>"):
            self.instructed = True  # An automation's timer has fired.
            return
        last = self.run.steps[-1] if self.run.steps else None
        # An editor puts its open tabs above what the person wrote.
        prompt = self.prompt(text.rpartition("## My request for Codex:")[2])
        if prompt and isinstance(last, Prompt) and last.text == prompt.text and stream != self._prompt_stream:
            self.run.steps.pop()
        else:
            self._prompt_stream = stream

    def aborted(self, payload: _Payload) -> None:
        if payload.reason == "interrupted":
            self.mark("interrupt")


_HANDLERS: dict[str, Callable[[_Reader, _Payload], None]] = {
    "session_meta": _Reader.header,
    "turn_context": _Reader.turn,
    "task_started": _Reader.turn,
    "token_count": _Reader.usage,
    "function_call": _Reader.tool_call,
    "custom_tool_call": _Reader.tool_call,
    "exec_command_end": lambda reader, event: reader.calls.exited(event.call_id or "", event.exit_code),
    "function_call_output": _Reader.tool_output,
    "custom_tool_call_output": _Reader.tool_output,
    "item_completed": _Reader.item,
    "message": _Reader.message,
    "user_message": lambda reader, event: reader.typed(event.type, event.message),
    "turn_aborted": _Reader.aborted,
    "compacted": lambda reader, _: reader.mark("compaction"),
}
