"""Our handlers in an agent's JSON settings, among whatever else is there."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from retro_ledger.agents.record import Agent, Hook, HookFile
from retro_ledger.agents.wiring import jsontext, payload
from retro_ledger.errors import FormatError


def calls(text: str, moment: str) -> bool:
    """Whether the text runs `retro hook MOMENT`, be it in a command of the team's own."""
    return bool(re.search(rf"\bretro(?:\.exe)?\W+(?:-C \S+ )?hook {moment}\b", text))


@dataclass(frozen=True, slots=True)
class HookSettings:
    """A handler is ours while its command is. A changed timeout leaves it ours, and is kept."""

    path: str
    agent: Agent
    file: HookFile

    def is_in(self, text: str) -> bool:
        return calls(text, "end")

    def added(self, text: str | None) -> str:
        text = jsontext.or_blank(text, self.file.blank)
        for hook in self.agent.hooks:
            hooks = self._load(text).get("hooks", {})
            if not calls(json.dumps(hooks.get(hook.event)), hook.moment):
                text = self._with_hook(text, hook)
                # An earlier release may have used another event.
                text = self._without(text, hook, spared=hook.event)
        return text

    def removed(self, text: str) -> str | None:
        if not any(calls(text, hook.moment) for hook in self.agent.hooks):
            return text
        for hook in self.agent.hooks:
            text = self._without(text, hook)
        return None if self._load(text) == self.file.blank and not jsontext.has_comments(text) else text

    def off_switch(self, text: str) -> str:
        """The setting with which the text turns every hook off, if it does."""
        if not self.file.off_switch:
            return ""
        place, off = self.file.off_switch
        return place if payload.at(self._load(text), place) is off else ""

    def remark(self, text: str) -> str:
        if self.is_in(self.removed(text) or ""):
            return f"{self.path} runs retro in a command that someone edited, which was left as it is."
        return ""

    def seconds(self, text: str, hook: Hook) -> float | None:
        """The time that the agent allows this hook as the text sets it up. None if it is not there."""
        for _, handler in self._handlers(self._load(text)):
            if isinstance(handler, dict) and calls(str(_command(handler)), hook.moment):
                limit = handler.get(self.file.timeout_key)
                if isinstance(limit, int | float) and limit > 0:
                    return min(limit, hook.most_seconds * self.file.timeout_units) / self.file.timeout_units
                return hook.unset_seconds
        return None

    def _handler(self, hook: Hook) -> dict[str, object]:
        handler = self.file.handler(f"retro hook {hook.moment} --agent {self.agent.name}")
        return handler | {self.file.timeout_key: hook.seconds * self.file.timeout_units}

    def _with_hook(self, text: str, hook: Hook) -> str:
        entry: dict[str, object] = {"matcher": hook.matcher} if hook.matcher else {}
        entry |= {"hooks": [self._handler(hook)]} if self.file.grouped else self._handler(hook)
        document = self._load(text)
        if "hooks" not in document:
            return jsontext.with_item(text, (), {hook.event: [entry]}, "hooks")
        if hook.event not in document["hooks"]:
            return jsontext.with_item(text, ("hooks",), [entry], hook.event)
        return jsontext.with_item(text, ("hooks", hook.event), entry)

    def _without(self, text: str, hook: Hook, spared: str = "") -> str:
        ours = _command(self._handler(hook))
        while True:
            document = self._load(text)
            places = [
                steps
                for steps, handler in self._handlers(document)
                if _command(handler) == ours and steps[1] != spared
            ]
            if not places:
                return text
            text = jsontext.without_item(text, _with_emptied(document, places[0]))

    def _load(self, text: str) -> dict[str, Any]:
        document = jsontext.load_object(text, "hooks", comments=self.file.comments)
        for hook in self.agent.hooks:
            if not isinstance(document.get("hooks", {}).get(hook.event, []), list):
                raise FormatError(f"`hooks.{hook.event}` must be a list", jsontext.line_of(hook.event, text))
        return document

    def _handlers(self, document: dict[str, Any]) -> Iterator[tuple[jsontext.Steps, object]]:
        for event, entries in document.get("hooks", {}).items():
            for place, entry in enumerate(entries if isinstance(entries, list) else ()):
                if not self.file.grouped:
                    yield ("hooks", event, place), entry
                elif isinstance(entry, dict) and isinstance(entry.get("hooks"), list):
                    for inner, handler in enumerate(entry["hooks"]):
                        yield ("hooks", event, place, "hooks", inner), handler


def _command(handler: object) -> object:
    if not isinstance(handler, dict):
        return None
    return handler.get("command") or handler.get("bash")


def _with_emptied(document: Any, steps: jsontext.Steps) -> jsontext.Steps:
    """The outermost item that would be of no use without the one at `steps`."""
    holders = [document]
    for step in steps[:-1]:
        holders.append(holders[-1][step])
    # A group with no handlers goes whatever else it holds, such as a matcher.
    while len(steps) > 1 and (len(holders[len(steps) - 1]) == 1 or steps[-1] == "hooks"):
        steps = steps[:-1]
    return steps
