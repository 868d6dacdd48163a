"""Claude Code: a JSON line for each content block, and a file for each sub-agent."""

import re
from contextlib import suppress
from pathlib import Path
from sys import intern
from typing import Any

import msgspec

from retro_ledger.agents.readers.builder import Builder
from retro_ledger.agents.readers.content import text_of
from retro_ledger.agents.readers.source import Extent, Source
from retro_ledger.agents.run import Call, Outcome, Run
from retro_ledger.errors import FormatError

_INJECTED_BLOCK = r"(?s)<(system-reminder|ide_opened_file|ide_selection|ide_diagnostics)>.*?(?:</\1>|\Z)"
_NOT_TYPED = (
    *("<local-command-", "<bash-", "<teammate-message", "<user-prompt-submit-hook", "<user-memory-input"),
    *("Caveat: The messages below", "Implement the following plan", "This session is being continued"),
    *("Operation stopped by hook", "Stop hook feedback"),
)
#: How the text of an error result opens when the tool itself did not fail.
_NOT_FAILURES: tuple[tuple[Outcome, tuple[str, ...]], ...] = (
    ("refused", ("The user doesn't want to", "User rejected")),
    ("cancelled", ("Sibling tool call errored", "Cancelled: parallel", "[Request interrupted")),
    ("blocked", ("This command requires approval", "Claude requested permissions", "Permission for this")),
    ("blocked", ("Permission to use", "This Bash command contains multiple operations", "PreToolUse:")),
    ("blocked", ("Blocked: ",)),
)


class _Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class _Usage(msgspec.Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Message(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[_Block] | None = None
    usage: _Usage | None = None


class _Details(msgspec.Struct, rename="camel", gc=False):
    """The few fields that matter in a record's `toolUseResult`, `origin` and `attachment`."""

    type: Any = None
    kind: Any = None
    status: Any = None
    agent_id: Any = None
    agent_type: Any = None
    prompt: Any = None
    command_mode: Any = None
    names: Any = None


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
    tool_use_result: _Details | list[msgspec.Raw] | str | None = None
    origin: _Details | str | None = None
    attachment: _Details | None = None


def read(source: Source) -> Run:
    reader = _Reader(source)
    for line, record in source.records(_Record):
        reader.add(line, record)
    run = reader.finish()
    run.forkable = True
    if run.parent is not None:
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
        self._background: dict[str, Call] = {}

    def add(self, line: int, record: _Record) -> None:
        message, run = record.message, self.run
        key = hash((record.uuid, record.timestamp, record.cwd)) if record.uuid else None
        self.at(line, record.timestamp, key)
        if isinstance(message, _Message) and record.type in ("user", "assistant"):
            if not run.id:
                self._identify(record)
            self.branch = intern(record.git_branch or "")
            content = message.content or []
            blocks = [_Block("text", content)] if isinstance(content, str) else content
            (self._user if record.type == "user" else self._assistant)(record, message, blocks)
        elif record.subtype == "compact_boundary":
            self.mark("compaction")
        elif attached := record.attachment:
            if attached.type == "queued_command" and attached.command_mode in (None, "prompt"):
                self._typed(text_of(attached.prompt))
            elif attached.type == "skill_listing" and isinstance(attached.names, list):
                run.skills.update(map(str, attached.names))

    def _identify(self, record: _Record) -> None:
        run = self.run
        run.project, run.id = record.cwd or "", record.session_id or self.source.path.stem
        if record.is_sidechain:
            run.parent, run.id = record.session_id or "", record.agent_id or self.source.path.stem

    def _assistant(self, record: _Record, message: _Message, blocks: list[_Block]) -> None:
        if message.model == "<synthetic>":
            return
        if usage := message.usage:
            cached = (usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0)
            tokens = (usage.input_tokens or 0, usage.output_tokens or 0, *cached)
            self.request(message.id or self.line, message.model or "", tokens, record.cost)
        for block in blocks:
            if block.type == "text":
                self.reply(block.text)
            elif block.type == "tool_use":
                self.call(block.id, block.name, block.input, message.id)

    def _user(self, record: _Record, _: _Message, blocks: list[_Block]) -> None:
        results = [block for block in blocks if block.type == "tool_result"]
        for block in results:
            self._result(record, block)
        relayed = record.is_sidechain and self.run.parent is None
        if results or relayed or record.is_compact_summary or record.plan_content:
            return
        text = "\n".join(block.text for block in blocks if block.text)
        if record.is_meta:
            # What a slash command or skill expands to.
            if not text.startswith(("<", *_NOT_TYPED)):
                self.mark("skill")
        elif isinstance(record.origin, _Details) and record.origin.kind not in (None, "human"):
            self._notified(text)
        else:
            self._typed(text)

    def _typed(self, text: str) -> None:
        command = re.search(r"<command-name>/?([^<\s]{1,100})", text)
        text = re.sub(_INJECTED_BLOCK, "", text).strip()
        if text.startswith("<task-notification>"):
            self._notified(text)
        elif text.startswith("[Request interrupted"):
            self.mark("interrupt")
        elif text.startswith("<local-command-std"):
            self.mark("skill")
        elif not text.startswith(("<command-", *_NOT_TYPED)):
            self.prompt(text)
        if command:
            self.mark("command", command[1])

    def _result(self, record: _Record, block: _Block) -> None:
        text = text_of(block.content)
        outcome: Outcome = "ok"
        if block.is_error:
            text = text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
            outcome = next((name for name, openings in _NOT_FAILURES if text.startswith(openings)), "failed")
            if record.tool_denial_kind:
                outcome = "refused" if record.tool_denial_kind == "user-rejected" else "blocked"
        if outcome == "refused":
            text = text.partition("the user said:")[2].partition("\n\nNote:")[0].strip()
            text = "" if text.startswith("The user wants to clarify") else text
        call = self.result(block.tool_use_id, text, outcome)
        if text.startswith("<persisted"):
            size = re.search(r"\((\d{1,9}(?:\.\d+)?) ?([KM])B\)", text[:200])
            call.overflowed = True
            call.size = int(float(size[1]) * 1024 ** (1 if size[2] == "K" else 2)) if size else call.size
        if call.handoff and isinstance(details := record.tool_use_result, _Details):
            call.handoff.child = str(details.agent_id or "")
            if details.status == "async_launched":
                call.outcome, call.handoff.ended, call.ended, call.output = "pending", None, None, ""
                self._background[call.handoff.child] = self._background[block.tool_use_id] = call

    def _notified(self, text: str) -> None:
        tags = dict(re.findall(r"<(task-id|tool-use-id|status)>([^<]*)<", text[:2000]))
        known = self._background
        if call := known.get(tags.get("task-id", "")) or known.get(tags.get("tool-use-id", "")):
            said = text.partition("<result>")[2].partition("</result>")[0]
            self.settle(call, said, "ok" if tags.get("status") == "completed" else "failed")
