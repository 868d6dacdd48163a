"""Claude Code's calls that end after their result: sub-agents, and commands in the background."""

import re

from retro_ledger.agents.readers.builder import Builder
from retro_ledger.agents.readers.content import between
from retro_ledger.agents.run import Call, Ending

_FRAME = "[Subagent hand-back]"
_BACKGROUNDED = re.compile(r"Command [^\n]{0,80}background[^\n]{0,40}? ID: (\w+)")
_SENDER = re.compile(r'<agent-message from="([^"]{1,200})"[^>]{0,500}>')
_TAGS = re.compile(r"<(task[-_]id|tool-use-id|status|exit_code)>([^<]*)<")
_ENDINGS: dict[str, Ending] = {"completed": "ok", "running": "pending", "killed": "cancelled"}


def unframed(text: str) -> str:
    """A sub-agent's report, without the line of notice that Claude Code puts above it."""
    if not text.startswith(_FRAME):
        return text
    notice, _, report = text.partition("\n")
    return report.replace("\n  ", "\n") or notice.removeprefix(_FRAME)


class Tasks:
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
        """A shell call has its result, which may only say that the command goes on."""
        task = _BACKGROUNDED.match(result)
        if task:
            self._calls[id] = self._calls[task[1]] = call
            call.outcome, call.ended, call.output = "pending", None, ""

    def polled(self, task: str, result: str) -> None:
        """The agent has asked after a task. For a command this says more than the notice of its end."""
        call = self._calls.get(task)
        tags = dict(_TAGS.findall(result.partition("<output>")[0].partition("<stdout>")[0][:2000]))
        if call and call.kind == "shell" and "status" in tags:
            failed = tags.get("exit_code", "0") != "0" and tags["status"] == "completed"
            outcome = "failed" if failed else _ENDINGS.get(tags["status"], "failed")
            parts = (between(result, f"<{tag}>", f"</{tag}>") for tag in ("output", "stdout", "stderr"))
            self._builder.settle(call, "".join(parts), outcome)

    def notified(self, text: str) -> None:
        """A sub-agent's report, or the notice that a task has ended. They come in either order."""
        sender = _SENDER.search(text)
        tags = {"status": "completed"} if sender else dict(_TAGS.findall(text[:2000]))
        task = sender[1] if sender else tags.get("task-id", "")
        self._builder.instructed |= bool(tags)
        if sender:
            self._reports[task] = unframed(between(text, sender[0], "</agent-message>").strip())
        call = self._calls.get(task) or self._calls.get(tags.get("tool-use-id", ""))
        if call and (call.handoff or call.outcome == "pending"):
            said = self._reports.get(task) or unframed(between(text, "<result>", "</result>"))
            self._builder.settle(call, said, _ENDINGS.get(tags.get("status", "running"), "failed"))
