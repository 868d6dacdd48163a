"""Our two handlers in an agent's JSON settings, among whatever else is there."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from retro_ledger.agents.record import HookFile
from retro_ledger.agents.wiring import jsontext
from retro_ledger.errors import FormatError
from retro_ledger.system import files


def calls(text: str, moment: str) -> bool:
    """Whether the text runs `retro hook start` or `end`, be it in a command of the team's own."""
    return bool(re.search(rf"\bretro(?:\.exe)?\W+(?:-C \S+ )?hook {moment}\b", text))


@dataclass(frozen=True, slots=True)
class HookSettings:
    path: str
    agent: str
    file: HookFile

    @property
    def events(self) -> Mapping[str, str]:
        return {hook.moment: hook.event for hook in self.file.hooks}

    @property
    def handlers(self) -> Mapping[str, Mapping[str, object]]:
        return {
            hook.moment: self.file.handler(f"retro hook {hook.moment} --agent {self.agent}", hook.seconds)
            for hook in self.file.hooks
        }

    def is_in(self, text: str) -> bool:
        return calls(text, "end")

    def added(self, text: str | None) -> str:
        text = text or ""
        if not files.plain(text).strip():
            text = files.appended(text, json.dumps(self.file.blank, indent=2), gap=False)
        for moment, event in self.events.items():
            document = self._load(text)
            entry = {"hooks": [self.handlers[moment]]} if self.file.grouped else self.handlers[moment]
            if "hooks" not in document:
                text = jsontext.with_item(text, (), {event: [entry]}, "hooks")
            elif event not in document["hooks"]:
                text = jsontext.with_item(text, ("hooks",), [entry], event)
            elif not calls(json.dumps(document["hooks"][event]), moment):
                text = jsontext.with_item(text, ("hooks", event), entry)
        return text

    def removed(self, text: str) -> str | None:
        if not any(calls(text, moment) for moment in self.events):
            return text
        while steps := next(self._ours(document := self._load(text)), None):
            text = jsontext.without_item(text, _with_emptied(document, steps))
        return None if document == self.file.blank and not jsontext.has_comments(text) else text

    def _load(self, text: str) -> dict[str, Any]:
        document = jsontext.load(text, comments=self.file.comments)
        if not isinstance(document, dict):
            raise FormatError("the settings must be a JSON object")
        if not isinstance(hooks := document.get("hooks", {}), dict):
            raise FormatError("`hooks` must be an object", _line_of("hooks", text))
        for event in self.events.values():
            if not isinstance(hooks.get(event, []), list):
                raise FormatError(f"`hooks.{event}` must be a list", _line_of(event, text))
        return document

    def _ours(self, document: dict[str, Any]) -> Iterator[jsontext.Steps]:
        """Where our commands are. A changed timeout is still ours; a changed command is the team's."""
        key = "command" if self.file.grouped else "bash"
        for moment, event in self.events.items():
            for steps, handler in self._listed(document.get("hooks", {}).get(event, [])):
                if isinstance(handler, dict) and handler.get(key) == self.handlers[moment][key]:
                    yield ("hooks", event, *steps)

    def _listed(self, entries: list[Any]) -> Iterator[tuple[jsontext.Steps, object]]:
        for place, entry in enumerate(entries):
            if not self.file.grouped:
                yield (place,), entry
            elif isinstance(entry, dict) and isinstance(group := entry.get("hooks"), list):
                yield from (((place, "hooks", inner), handler) for inner, handler in enumerate(group))


def _with_emptied(document: Any, steps: jsontext.Steps) -> jsontext.Steps:
    """The outermost item that would be of no use without the one at `steps`."""
    holders = [document]
    for step in steps[:-1]:
        holders.append(holders[-1][step])
    # A group with no handlers goes whatever else it holds, such as a matcher.
    while len(steps) > 1 and (len(holders[len(steps) - 1]) == 1 or steps[-1] == "hooks"):
        steps = steps[:-1]
    return steps


def _line_of(key: str, text: str) -> int:
    return text.partition(f'"{key}"')[0].count("\n") + 1
