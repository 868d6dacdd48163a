"""Assemble a `Run` from the things that a reader meets, and notice when it has missed much of a file."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from sys import intern
from typing import Any, cast

import msgspec

from retro_ledger.agents.catalog import ARGUMENTS, FORMATS, TOOL_KINDS, folder_of, subject_of, transcripts_of
from retro_ledger.agents.readers.source import Source
from retro_ledger.agents.run import Call, Ending, Event, Handoff, Kind, Mark, Prompt, Reply, Request, Run
from retro_ledger.failures.lines import clip, passed_lines, telling_lines, without_own
from retro_ledger.text import counted, one_line
from retro_ledger.times import parse_time

#: What an editor, or an app that drives the agent, adds to a prompt.
_ADDED_BLOCK = r"(?s)<(system[-_](?:reminder|instructions?)|ide_\w+)>.*?(?:</\1>|\Z)"
#: Where a block, or an object that has taken the place of a string, holds its text.
_TEXT_KEYS = ("text", "content", "output", "value")
#: How many steps back a hint may find its call.
_HINT_REACH = 30
_SHOWS_COMMIT = re.compile(
    r"git (?:-[Cc] \S+ |--\S+ ){0,3}(?:commit|log|show|rev-parse|push|pull|merge|reset)\b"
)
#: As in `[main 1a2b3c4] Title`, `1a2b3c4 Title` and `1a2b3c4..5d6e7f8 main -> main`.
_COMMIT = re.compile(
    r"(?m)^(?:\[[^\]\n]{1,200} |commit |Updating |HEAD is now at |[* ] {0,2})?([0-9a-f]{7,64})(?:\]? |\.\.|$)"
)
#: A hint starts a line or follows an agent's label, so source code that names the tag is not taken for one.
_HINT = re.compile(r"(?m)(?:^|(?<=: )|(?<=>))<retro-hint>((?s:.){1,1000}?)</retro-hint>")
#: An agent adds the hint at the end, where only what other hooks said can follow it.
_HINT_TAIL = 12_000
#: A loss matters from this share of a file's lines.
_MUCH = 0.1
#: A field that matters, such as a call's error flag, may be in no more than this share of them.
_RARE = 0.02
#: A session that is still running, or was cut off, leaves a call or two open.
_SEVERAL = 3
#: An agent writes a few lines of its own before a word is said.
_OPENING_LINES = 20


class Block(msgspec.Struct, gc=False):
    """A part of a message: text, a tool call or its result. Several agents share this form."""

    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    arguments: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


def blocks_of(content: str | list[Block] | None) -> list[Block]:
    return [Block("text", content)] if isinstance(content, str) else content or []


def words_of(blocks: list[Block]) -> str:
    return "\n".join([block.text for block in blocks if block.text])


def text_of(content: object) -> str:
    """The text of content that is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(next((content[key] for key in _TEXT_KEYS if key in content), None))
    return ""


def between(text: str, opening: str, closing: str) -> str:
    """What follows the first `opening`, up to `closing` or the end. Empty if there is no opening."""
    return text.partition(opening)[2].partition(closing)[0]


def without_added(prompt: str) -> str:
    """The part of a prompt that a person typed."""
    return re.sub(_ADDED_BLOCK, "", prompt).strip()


def moment(value: str | float | None) -> datetime | None:
    """A time written as text, or as milliseconds since 1970."""
    try:
        if not isinstance(value, str):
            return datetime.fromtimestamp(value / 1000, UTC) if value else None
        time = datetime.fromisoformat(value)
    except (ValueError, OverflowError, OSError):
        return parse_time(str(value))
    return time if time.tzinfo else time.replace(tzinfo=UTC)


class Builder:
    """Call `at` for each record, then the method for what the record holds."""

    def __init__(self, source: Source, agent: str) -> None:
        self.source = source
        self.run = Run(str(source.path), agent)
        self.line = 0
        self.key: int | None = None
        self.time: datetime | None = None
        self.branch = ""
        self.folder = ""
        #: Whether anything has set the agent to work, be it a prompt or something that no person typed.
        self.instructed = False
        self.requests: dict[object, Request] = {}
        # A list, because a tool that hides secrets can make every id the same.
        self._waiting: dict[str, list[Call]] = {}
        self._batch = 0
        self._sender: object = None

    def at(self, line: int, time: str | float | None, key: int | None = None) -> None:
        self.line, self.key = line, key
        self.time = now = moment(time)
        if now:
            run = self.run
            if not run.started or now < run.started:
                run.started = now
            if not run.ended or now > run.ended:
                run.ended = now

    def prompt(self, text: str) -> Prompt | None:
        text = without_own(self.take_hint(text))
        self.instructed |= bool(text.strip())
        text = without_added(text)
        if not text or self.run.parent is not None:
            return None
        prompt = Prompt(self.line, self.key, self.time, clip(text, 1500))
        self.run.steps.append(prompt)
        return prompt

    def reply(self, text: str) -> None:
        text = without_own(text).strip()
        if text:
            self.run.steps.append(Reply(self.line, self.key, self.time, clip(text, 1200)))

    def mark(self, event: Event, name: str = "") -> None:
        self.instructed |= event == "command"
        self.run.steps.append(Mark(self.line, self.key, self.time, name, event))

    def call(self, id: str, tool: str, arguments: object, request: object = None) -> Call:
        """Calls of one `request` are a batch; with none given, so are calls with no result between."""
        sender = request or "unanswered"
        if sender != self._sender:
            self._batch, self._sender = self._batch + 1, sender
        kind = cast(Kind, TOOL_KINDS.get(tool.lower(), "other"))
        named: Mapping[str, object] = arguments if isinstance(arguments, dict) else {"input": arguments}
        text = intern(clip(subject_of(kind, named), 1500))
        call = Call(self.line, self.key, self.time, text, intern(tool), kind, self._batch, self.branch)
        if kind == "shell":
            call.folder = intern(folder_of(named, self.folder))
            call.escalated = _is_escalated(named)
        elif kind == "read":
            call.span = " ".join([f"{name}={named[name]}" for name in ARGUMENTS["span"] if named.get(name)])
        elif kind == "agent":
            seat = next((named[name] for name in ARGUMENTS["seat"] if named.get(name)), "")
            call.handoff = Handoff(str(seat), str(named.get("model") or ""))
        self.run.steps.append(call)
        self._waiting.setdefault(id, []).append(call)
        return call

    def waiting(self, id: str) -> Call | None:
        """The call with this id that has no result yet."""
        return self._waiting[id][0] if id in self._waiting else None

    def answered(self, id: str) -> Call:
        """The call that a result is for. A result whose call is not in the file gets a nameless one."""
        if id not in self._waiting:
            self.call(id, "tool", None)
        call = self._waiting[id].pop(0)
        if not self._waiting[id]:
            del self._waiting[id]
        return call

    def ending_of(self, error: str) -> Ending:
        """How a call ended that the agent stored with this error."""
        patterns = FORMATS[self.run.agent].not_failures.items()
        return next((ending for ending, pattern in patterns if re.search(pattern, error)), "failed")

    def result(self, id: str, text: str, outcome: Ending) -> Call:
        call = self.answered(id)
        self.settle(call, text, outcome)
        return call

    def settle(self, call: Call, text: str, outcome: Ending) -> None:
        """Add to a call's result, which for a long command comes in parts."""
        if self._sender == "unanswered":
            self._sender = None
        call.outcome, call.result_line, call.ended = outcome, self.line, self.time
        if call.kind == "shell" or outcome == "failed":
            text = self.take_hint(text, call)
        call.size += len(text)
        if (
            call.kind == "shell"
            and _SHOWS_COMMIT.search(call.text)
            and (found := _COMMIT.search(text, 0, 9000))
        ):
            call.commit = found[1]
        if call.kind == "agent" or outcome == "refused":
            call.output = clip(without_own(text).strip(), 1200)
        elif call.kind == "shell" or outcome != "ok":
            whole = f"{call.output}\n{text}" if call.output else text
            if outcome not in ("ok", "pending"):
                call.output = intern(telling_lines(whole, failed=True))
            elif text:
                call.output = intern(passed_lines(call.text, whole))
                if self.source.extent.printed:
                    call.printed = clip(without_own(call.printed + text), 1500)

    def take_hint(self, text: str, call: Call | None = None) -> str:
        """The text without retro's hint, which goes to this call or else to the one that just failed."""
        start = text.rfind("<retro-hint>", -_HINT_TAIL)
        found = _HINT.match(text, start) if start >= 0 else None
        if not found:
            return text
        call = call or self._hinted_call()
        if call:
            call.hint = found[1].strip()
        return (text[:start].rstrip() + text[found.end() :]).rstrip()

    def _hinted_call(self) -> Call | None:
        recent = self.run.steps[-_HINT_REACH:]
        calls = [step for step in recent if isinstance(step, Call) and not step.hint]
        shell = [call for call in calls if call.kind == "shell"]
        just_failed = [it for it in calls if it.outcome == "failed" and it.result_line >= recent[-1].line]
        return max(just_failed or shell, key=lambda call: call.result_line or call.line, default=None)

    def request(
        self,
        id: object,
        model: str,
        tokens: tuple[int | None, int | None, int | None, int | None],
        cost: float | None = None,
    ) -> Request:
        """Record a request's usage. A later record with the same id replaces the counts."""
        known = self.requests.get(id)
        if known:
            known.tokens, known.cost = tokens, cost
            return known
        self.requests[id] = request = Request(self.line, self.key, intern(model), tokens, cost)
        return request

    def finish(self) -> Run:
        run, source = self.run, self.source
        run.requests = list(self.requests.values())
        run.branch = run.branch or self.branch
        run.lines, run.bad_lines, run.complete = source.lines or self.line, source.bad_lines, source.complete
        run.losses = _losses(run, source.dropped_fields, instructed=self.instructed)
        run.losses += _settle_counts(run.requests)
        return run


def _is_escalated(arguments: Mapping[str, object]) -> bool:
    asked = arguments.get("dangerouslyDisableSandbox") or arguments.get("with_escalated_permissions")
    return asked is True or arguments.get("sandbox_permissions") == "require_escalated"


def _losses(run: Run, dropped_fields: Mapping[str, int], *, instructed: bool) -> list[str]:
    """What is missing from the run. `instructed` says that something set the agent to work."""
    found = []
    bad = [line for line in run.bad_lines if line != run.lines]
    if bad and len(bad) >= _MUCH * run.lines:
        found.append(f"could not read {len(run.bad_lines):,} of {counted(run.lines, 'line')}")
    # A document is one record, so how often a field was dropped in it is not known.
    least = _least_drops(run.lines) if run.numbered else 0
    fields = sorted(one_line(name, 60) for name, count in dropped_fields.items() if count >= least)
    if fields:
        found.append(f"ignored fields of an unexpected shape ({', '.join(fields[:5])})")
    if run.complete:
        found += _missing_steps(run, instructed)
    return found


def _least_drops(lines: int) -> float:
    """How often a field must be dropped for that to be a new format, and not an odd record."""
    return min(_MUCH * lines, max(_SEVERAL, _RARE * lines))


def _settle_counts(requests: Sequence[Request]) -> list[str]:
    """Take a token count that a few records of usage leave out as zero. One that most lack is a loss."""
    # A request with no figure even for the cache never had a record of usage.
    recorded = [request for request in requests if request.tokens[2] is not None]
    partial = [request for request in recorded if None in request.tokens]
    lacking, among = sum(it.count for it in partial), sum(it.count for it in recorded)
    if _is_most(lacking, among):
        return [f"found no input or output token count for {lacking:,} of {counted(among, 'request')}"]
    for request in partial:
        fresh, output, read, written = request.tokens
        request.tokens = (fresh or 0, output or 0, read, written)
    return []


def _is_most(part: int, whole: int) -> bool:
    return part >= _SEVERAL and 2 * part > whole


def _missing_steps(run: Run, instructed: bool) -> list[str]:
    calls = run.calls
    if not calls:
        prompts = sum(isinstance(step, Prompt) for step in run.steps)
        answered = run.requests or any(isinstance(step, Reply) for step in run.steps)
        if not answered and prompts >= _SEVERAL:
            return [f"found {counted(prompts, 'prompt')} but no answers"]
        if not answered and not run.steps and run.lines > _OPENING_LINES:
            return [f"found no conversation in {counted(run.lines, 'line')}"]
        return []
    found = []
    if not instructed and run.parent is None:
        found.append(f"found {counted(len(calls), 'tool call')} but no prompts")
    shell = [call for call in calls if call.kind == "shell"]
    awaited = calls if transcripts_of(run.agent).has_results else []
    for lacking, among, what in (
        (sum(not call.result_line for call in awaited), calls, "result"),
        (sum(call.tool in ("", "tool") for call in calls), calls, "tool name"),
        (sum(not call.text for call in shell), shell, "command"),
    ):
        if _is_most(lacking, len(among)):
            found.append(f"found no {what} for {lacking:,} of {counted(len(among), 'call')}")
    return found
