"""Claude Code: a JSON line for each content block, and a file for each sub-agent."""

import re
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from sys import intern
from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import (
    Block,
    Builder,
    between,
    blocks_of,
    text_of,
    without_added,
    words_of,
)
from retro_ledger.agents.readers.source import Extent, Source
from retro_ledger.agents.run import Call, Ending, Mark, Prompt, Request, Run
from retro_ledger.errors import FormatError
from retro_ledger.failures.shell import SLASH_COMMANDS

_NOT_TYPED = (
    *("<local-command-", "<bash-", "<teammate-message", "<user-prompt-submit-hook", "<user-memory-input"),
    *("Caveat: The messages below", "Implement the following plan", "This session is being continued"),
    *("Operation stopped by hook", "Stop hook feedback", "<cross-session-message"),
)
_FROM_AN_AGENT = ("<task-notification>", "<agent-message", "Another Claude session sent a message")
#: Iterations of a request that its own usage leaves out.
_BILLED_APART = ("advisor_message", "compaction")
_BYTES = {"KB": 1024, "MB": 1024**2}
_FRAME = "[Subagent hand-back]"
_BACKGROUNDED = re.compile(r"Command (did not complete)?[^\n]{0,80}background[^\n]{0,40}?\bID: (\w+)")
_SENDER = re.compile(r'<agent-message from="([^"]{1,200})"[^>]{0,500}>')
_TAGS = re.compile(r"<(task[-_]id|tool-use-id|status|exit_code)>([^<]*)<")
_ENDINGS: dict[str, Ending] = {"completed": "ok", "running": "pending", "killed": "cancelled"}


class _CacheWrites(msgspec.Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class _Counts(msgspec.Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: _CacheWrites | None = None


class _Iteration(_Counts, gc=False):
    type: str = ""
    model: str | None = None


class _Usage(_Counts, gc=False):
    iterations: list[_Iteration] | None = None


class _Message(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    usage: _Usage | None = None


class _Details(msgspec.Struct, rename="camel", gc=False):
    """The few fields that matter in a record's `toolUseResult` and `origin`, and in a sub-agent's notes."""

    kind: Any = None
    status: Any = None
    agent_id: Any = None
    agent_type: Any = None


class _Attachment(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    prompt: Any = None
    command_mode: Any = None
    origin: _Details | str | None = None
    names: Any = None
    content: Any = None
    tool_use_id: str | None = msgspec.field(default=None, name="toolUseID")


class _Record(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    timestamp: str | float | None = None
    session_id: str | None = None
    agent_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    tool_denial_kind: str | None = None
    plan_content: str | None = None
    cost: float | None = msgspec.field(default=None, name="costUSD")
    message: _Message | str | None = None
    tool_use_result: _Details | list[Any] | str | None = None
    origin: _Details | str | None = None
    attachment: _Attachment | None = None
    operation: str | None = None
    content: Any = None


def read(source: Source) -> Run:
    reader = _Reader(source)
    for line, record in source.records(_Record):
        reader.add(line, record)
    run = reader.finish()
    run.forkable = True
    if run.parent is not None and source.data is None:
        with suppress(FormatError):
            run.seat = str(Source(source.path.with_suffix(".meta.json")).document(_Details).agent_type or "")
    return run


def child_files(path: Path, run: Run) -> list[Path]:
    """The files of a session's sub-agents: in its own folder or, before version 2.1, beside it."""
    ids = (run.id, path.stem)
    beside = [
        file
        for file in path.parent.glob("agent-*.jsonl")
        if read(Source(file, Extent(lines=1))).parent in ids
    ]
    return sorted([*(path.with_suffix("") / "subagents").rglob("agent-*.jsonl"), *beside])


class _Reader(Builder):
    def __init__(self, source: Source) -> None:
        super().__init__(source, "claude-code")
        #: By id, the calls that may get a hint: shell calls, and others that failed.
        self._hintable: dict[str, Call] = {}
        self._tasks = _Tasks(self)
        #: The task that each call asks after.
        self._polls: dict[str, str] = {}
        #: What was typed after the latest slash command.
        self._arguments: Prompt | None = None
        #: What was typed while the agent worked, and of that, what still waits in the queue.
        self._queued: dict[str, Prompt] = {}
        self._waiting_prompts: list[str] = []

    def add(self, line: int, record: _Record) -> None:
        message, run = record.message, self.run
        key = hash((record.uuid, record.timestamp, record.cwd)) if record.uuid else None
        self.at(line, record.timestamp, key)
        if isinstance(message, _Message) and record.type in ("user", "assistant"):
            if not run.id:
                self._identify(record)
            self.branch, self.folder = intern(record.git_branch or ""), record.cwd or ""
            blocks = blocks_of(message.content)
            if record.type == "user":
                self._user(record, blocks)
            else:
                self._assistant(record, message, blocks)
        elif record.subtype == "compact_boundary":
            self.mark("compaction")
        elif record.attachment:
            self._attached(record.attachment)
        elif record.type == "queue-operation":
            self._queue(record.operation, without_added(text_of(record.content)))

    def _queue(self, operation: str | None, text: str) -> None:
        """Older versions record a prompt that reached the agent in mid-turn only here, before a `remove`.

        One that is dequeued comes again as a record of its own.
        """
        if operation == "remove":
            self._waiting_prompts.clear()
        elif operation != "enqueue":
            for waiting in self._waiting_prompts:
                self._unqueue(waiting)
            self._waiting_prompts.clear()
        elif self.run.steps and not text.startswith(("<", "{", "/", *_NOT_TYPED, *_FROM_AN_AGENT)):
            prompt = self.prompt(text)
            if prompt:
                self._queued[text] = prompt
                self._waiting_prompts.append(text)

    def _unqueue(self, text: str) -> None:
        prompt = self._queued.pop(text, None)
        if prompt:
            steps = self.run.steps
            del steps[bisect_left(steps, prompt.line, key=lambda step: step.line)]

    def _attached(self, attached: _Attachment) -> None:
        if attached.type == "queued_command":
            text = text_of(attached.prompt)
            if attached.command_mode in (None, "prompt") and _is_persons(attached.origin):
                self._typed(text)
            else:
                self._tasks.notified(text)
        elif attached.type == "skill_listing" and isinstance(attached.names, list):
            self.run.skills.update(map(str, attached.names))
        elif attached.type == "hook_additional_context":
            id = attached.tool_use_id or ""
            self.take_hint(text_of(attached.content), self.waiting(id) or self._hintable.get(id))

    def _identify(self, record: _Record) -> None:
        run = self.run
        run.project, run.id = record.cwd or "", record.session_id or self.source.path.stem
        run.branch = record.git_branch or ""
        if record.is_sidechain:
            run.parent, run.id = record.session_id or "", record.agent_id or self.source.path.stem

    def _assistant(self, record: _Record, message: _Message, blocks: list[Block]) -> None:
        if message.model == "<synthetic>":
            return
        self._arguments = None
        if message.usage:
            self._spent(message, message.usage, record.cost)
        for block in blocks:
            if block.type == "text":
                self.reply(block.text)
            elif block.type == "tool_use":
                self.call(block.id, block.name, block.input, message.id)
                if block.name in ("TaskOutput", "BashOutput") and isinstance(block.input, dict):
                    self._polls[block.id] = str(block.input.get("task_id") or block.input.get("bash_id"))

    def _spent(self, message: _Message, usage: _Usage, cost: float | None) -> None:
        id, model = message.id or "", message.model or ""
        request = self._request(id, model, usage, cost)
        iterations = usage.iterations or ()
        if len(iterations) > 1:
            request.count = sum(each.type not in _BILLED_APART for each in iterations) or 1
        for number, each in enumerate(iterations):
            if each.type in _BILLED_APART:
                self._request(id and f"{id}/{number}", each.model or model, each, None)

    def _request(self, id: str, model: str, used: _Counts, cost: float | None) -> Request:
        cached = (used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0)
        tokens = (used.input_tokens, used.output_tokens, *cached)
        request = self.request(id or object(), model, tokens, cost)
        request.id = id
        if used.cache_creation:
            request.hour_writes = used.cache_creation.ephemeral_1h_input_tokens or 0
        return request

    def _user(self, record: _Record, blocks: list[Block]) -> None:
        results = [block for block in blocks if block.type == "tool_result"]
        for block in results:
            self._result(record, block)
        relayed = record.is_sidechain and self.run.parent is None
        text = self.take_hint(words_of(blocks))
        if results or relayed:
            return
        if record.is_compact_summary or record.plan_content:
            self.instructed = True
        elif not _is_persons(record.origin) or text.startswith(_FROM_AN_AGENT):
            self._tasks.notified(text)
        elif record.is_meta:
            # What a slash command or skill expands to.
            follows_command = any(isinstance(step, Mark) for step in self.run.steps[-1:])
            if text and not text.startswith(_NOT_TYPED) and (follows_command or text[0] != "<"):
                self.mark("skill")
        else:
            self._typed(text)

    def _typed(self, sent: str) -> None:
        text = without_added(sent)
        self._unqueue(text)
        if text.startswith(_FROM_AN_AGENT):
            self._tasks.notified(text)
        elif text.startswith("[Request interrupted"):
            self.mark("interrupt")
        elif text.startswith("<local-command-std"):
            # The command was Claude Code's own, such as /model, so the agent never got its arguments.
            if self._arguments:
                self.run.steps[-3:] = [step for step in self.run.steps[-3:] if step is not self._arguments]
            self.mark("skill")
        elif text.startswith("<command-"):
            self._command(text)
        elif text.startswith(_NOT_TYPED):
            self.instructed = True
        else:
            self.prompt(sent)

    def _command(self, text: str) -> None:
        name = re.search(r"<command-name>/?([^<\s]{1,100})", text)
        self._arguments = None
        if not name:
            return
        # A skill's record opens with its message, and a skill may have the name of a built-in command.
        if text.startswith("<command-message>") or name[1] not in SLASH_COMMANDS:
            self._arguments = self.prompt(between(text, "<command-args>", "</command-args>"))
        self.mark("command", name[1])

    def _result(self, record: _Record, block: Block) -> None:
        text = text_of(block.content)
        outcome: Ending = "ok"
        if block.is_error:
            text = text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
            outcome = self.ending_of(text)
            if record.tool_denial_kind:
                outcome = "refused" if record.tool_denial_kind == "user-rejected" else "blocked"
        if outcome == "refused":
            text = text.partition("the user said:")[2].partition("\n\nNote:")[0].strip()
            text = "" if text.startswith("The user wants to clarify") else text
        call = self.result(block.tool_use_id, _unframed(text), outcome)
        if call.kind == "shell" or outcome == "failed":
            self._hintable[block.tool_use_id] = call
        if text.startswith("<persisted"):
            call.overflowed, call.size = True, _persisted_size(text) or call.size
        details = record.tool_use_result
        if call.handoff and isinstance(details, _Details):
            call.handoff.child = child = str(details.agent_id or "")
            self._tasks.delegated(block.tool_use_id, call, child, running=details.status == "async_launched")
        elif call.kind == "shell":
            self._tasks.ran(block.tool_use_id, call, text)
        elif block.tool_use_id in self._polls:
            self._tasks.polled(self._polls.pop(block.tool_use_id), text)


def _persisted_size(stub: str) -> int | None:
    """The size of an output that Claude Code saved to a file, as the stub in its place gives it."""
    size = re.search(r"\((\d{1,9}(?:\.\d+)?) ?([KM]B)\)", stub[:200])
    return int(float(size[1]) * _BYTES[size[2]]) if size else None


def _is_persons(origin: _Details | str | None) -> bool:
    return (origin.kind if isinstance(origin, _Details) else origin) in (None, "human")


def _unframed(text: str) -> str:
    """A sub-agent's report, without the line of notice that Claude Code puts above it."""
    if not text.startswith(_FRAME):
        return text
    notice, _, report = text.partition("\n")
    return report.replace("\n  ", "\n") or notice.removeprefix(_FRAME)


class _Tasks:
    """Calls that end after their result: sub-agents, and commands in the background."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        #: By the call's own id, and by that of its task.
        self._calls: dict[str, Call] = {}
        #: What each sub-agent handed back, which may come before its call's result.
        self._reports: dict[str, str] = {}

    def delegated(self, id: str, call: Call, child: str, *, running: bool) -> None:
        self._calls[id] = self._calls[child or id] = call
        if child in self._reports and call.outcome == "ok":
            self._builder.settle(call, self._reports[child], "ok")
        elif running:
            call.outcome, call.ended, call.output = "pending", None, ""

    def ran(self, id: str, call: Call, result: str) -> None:
        """A shell call has its result, which may only say that the command goes on.

        One that ran out of time has failed, as it did before such commands were moved to the background.
        """
        task = _BACKGROUNDED.match(result)
        if task:
            self._calls[id] = self._calls[task[2]] = call
            call.outcome, call.ended, call.output = "pending", None, ""
            if task[1]:
                self._builder.settle(call, result.partition(" and was moved")[0], "failed")

    def polled(self, task: str, result: str) -> None:
        """The agent has asked after a task. For a command this says more than the notice of its end."""
        call = self._calls.get(task)
        tags = dict(_TAGS.findall(result.partition("<output>")[0].partition("<stdout>")[0][:2000]))
        if call and call.kind == "shell" and "status" in tags:
            failed = tags.get("exit_code", "0") != "0" and tags["status"] == "completed"
            outcome = "failed" if failed else _ENDINGS.get(tags["status"], "failed")
            parts = (between(result, f"<{tag}>", f"</{tag}>") for tag in ("output", "stdout", "stderr"))
            if outcome == "failed" or call.outcome != "failed":
                self._builder.settle(call, "".join(parts), outcome)

    def notified(self, text: str) -> None:
        """A sub-agent's report, or the notice that a task has ended. They come in either order."""
        sender = _SENDER.search(text)
        tags = {"status": "completed"} if sender else dict(_TAGS.findall(text[:2000]))
        task = sender[1] if sender else tags.get("task-id", "")
        self._builder.instructed |= bool(tags)
        if sender:
            self._reports[task] = _unframed(between(text, sender[0], "</agent-message>").strip())
        call = self._calls.get(task) or self._calls.get(tags.get("tool-use-id", ""))
        if call and (call.handoff or call.outcome == "pending"):
            report = self._reports.get(task) or _unframed(between(text, "<result>", "</result>"))
            self._builder.settle(call, report, _ENDINGS.get(tags.get("status", "running"), "failed"))
