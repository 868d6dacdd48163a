"""Our hooks and our MCP server in an agent's settings, among whatever else is there."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from retro_ledger.agents.catalog import Agent, Hook, HookFile, filled
from retro_ledger.agents.wiring import jsontext, payload
from retro_ledger.agents.wiring.marked import MarkedLines
from retro_ledger.errors import FormatError
from retro_ledger.system import files

_SERVER = "retro"


def calls(text: str, moment: str) -> bool:
    """Whether the text runs `retro hook MOMENT`, be it in a command of the team's own."""
    return bool(re.search(rf"\bretro(?:\.exe)?\W+(?:-C \S+ )?hook {moment}\b", text))


class HookSettings(NamedTuple):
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
                events = [other.event for other in self.agent.hooks if other.moment == hook.moment]
                text = self._without(text, hook, spared=events)
            text = self._upgraded(text, hook)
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
            if isinstance(handler, dict) and calls(_command(handler), hook.moment):
                limit = handler.get(self.file.timeout_key)
                if isinstance(limit, int | float) and limit > 0:
                    return min(limit, hook.most_seconds * self.file.timeout_units) / self.file.timeout_units
                return hook.unset_seconds
        return None

    def _filled(self, template: object, hook: Hook) -> Any:
        return filled(template, call=f"retro hook {hook.moment} --agent {self.agent.name}")

    def _handler(self, hook: Hook) -> dict[str, object]:
        handler = self._filled({**self.file.handler, **hook.handler}, hook)
        return {**handler, self.file.timeout_key: hook.seconds * self.file.timeout_units}

    def _places(self, text: str, hook: Hook) -> dict[jsontext.Steps, str]:
        """Where the text has this hook's command, as this release or an earlier one writes it."""
        ours = {_command(self._handler(hook)), self._filled(self.file.former_command, hook)} - {""}
        commands = {steps: _command(handler) for steps, handler in self._handlers(self._load(text))}
        return {steps: command for steps, command in commands.items() if command in ours}

    def _upgraded(self, text: str, hook: Hook) -> str:
        """Only the command and the matcher change, so a person's timeout and order stay."""
        current = _command(self._handler(hook))
        for steps, command in self._places(text, hook).items():
            if command != current:
                text = jsontext.replaced(text, (*steps, "command"), current)
            entry = self._load(text)["hooks"][steps[1]][steps[2]]
            # A matcher that a team's own handler shares must not be widened.
            is_alone = steps[1] == hook.event and len(entry.get("hooks", [entry])) == 1
            if is_alone and hook.former_matcher and entry.get("matcher") == hook.former_matcher:
                text = jsontext.replaced(text, (*steps[:3], "matcher"), hook.matcher)
        return text

    def _with_hook(self, text: str, hook: Hook) -> str:
        entry: dict[str, object] = {"matcher": hook.matcher} if hook.matcher else {}
        entry |= {"hooks": [self._handler(hook)]} if self.file.grouped else self._handler(hook)
        return jsontext.with_value(text, ("hooks", hook.event), [entry])

    def _without(self, text: str, hook: Hook, spared: Sequence[str] = ()) -> str:
        # From the end, so that the places before stay right.
        for steps in reversed(self._places(text, hook)):
            if steps[1] not in spared:
                text = jsontext.without_value(text, steps, with_holder_of="hooks")
        return text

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


def _command(handler: object) -> str:
    return str(handler.get("command") or handler.get("bash")) if isinstance(handler, dict) else ""


def _entry(agent: Agent) -> Any:
    return filled(agent.mcp.entry, agent=agent.name)


class JsonServer(NamedTuple):
    """The entry for `retro mcp` among the MCP servers. One that is named retro already is kept."""

    path: str
    agent: Agent

    def is_in(self, text: str) -> bool:
        return re.search(rf'"{_SERVER}"\s*:', text) is not None

    def added(self, text: str | None) -> str:
        text, key = jsontext.or_blank(text, {}), self.agent.mcp.key
        if _SERVER in self._load(text).get(key, {}):
            return text
        return jsontext.with_value(text, (key, _SERVER), _entry(self.agent))

    def removed(self, text: str) -> str | None:
        key = self.agent.mcp.key
        servers = self._load(text).get(key, {}) if self.is_in(text) else {}
        if servers.get(_SERVER) != _entry(self.agent):
            return text
        text = jsontext.without_value(text, (key, _SERVER))
        return text if self._load(text) or jsontext.has_comments(text) else None

    def remark(self, text: str) -> str:
        return ""

    def _load(self, text: str) -> dict[str, Any]:
        return jsontext.load_object(text, self.agent.mcp.key, comments=self.agent.mcp.comments)


class TomlServer(NamedTuple):
    """As `JsonServer`, for settings in TOML."""

    path: str
    agent: Agent

    def is_in(self, text: str) -> bool:
        return self._table().is_in(text)

    def added(self, text: str | None) -> str:
        servers = load_toml(text or "").get(self.agent.mcp.key)
        if text and isinstance(servers, dict) and _SERVER in servers:
            return text
        added = self._table().added(text)
        # A table cannot be added to servers that are listed inline.
        load_toml(added, f"a table cannot be added to `{self.agent.mcp.key}` as it is written")
        return added

    def removed(self, text: str) -> str | None:
        # Keys that someone added to our table would otherwise join the table before it.
        servers = load_toml(text).get(self.agent.mcp.key) if self.is_in(text) else None
        if isinstance(servers, dict) and servers.get(_SERVER) == _entry(self.agent):
            return self._table().removed(text)
        return text

    def remark(self, text: str) -> str:
        return ""

    def _table(self) -> MarkedLines:
        values = (f"{key} = {json.dumps(value)}" for key, value in _entry(self.agent).items())
        heading = f"[{self.agent.mcp.key}.{_SERVER}]"
        return MarkedLines(self.path, "\n".join([heading, *values]), comment="# {}")


def load_toml(text: str, problem: str = "not valid TOML") -> dict[str, Any]:
    try:
        return tomllib.loads(files.plain(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise FormatError(f"{problem} ({error})", int(line[1]) if line else 1) from None
