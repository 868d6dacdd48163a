"""The entry for `retro mcp` in an agent's list of MCP servers. One that is named retro already is kept."""

import json
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from retro_ledger.agents.record import Agent
from retro_ledger.agents.wiring import jsontext
from retro_ledger.agents.wiring.marked import MarkedLines
from retro_ledger.errors import FormatError
from retro_ledger.system import files

_NAME = "retro"


def _entry(agent: Agent) -> dict[str, object]:
    return agent.mcp.entry(["retro", "mcp", "--agent", agent.name])


@dataclass(frozen=True, slots=True)
class JsonServer:
    path: str
    agent: Agent

    def is_in(self, text: str) -> bool:
        return re.search(rf'"{_NAME}"\s*:', text) is not None

    def added(self, text: str | None) -> str:
        text, key = jsontext.or_blank(text, {}), self.agent.mcp.key
        document = self._load(text)
        if key not in document:
            return jsontext.with_item(text, (), {_NAME: _entry(self.agent)}, key)
        if _NAME not in document[key]:
            return jsontext.with_item(text, (key,), _entry(self.agent), _NAME)
        return text

    def removed(self, text: str) -> str | None:
        key = self.agent.mcp.key
        servers = self._load(text).get(key, {}) if self.is_in(text) else {}
        if servers.get(_NAME) != _entry(self.agent):
            return text
        text = jsontext.without_item(text, (key,) if len(servers) == 1 else (key, _NAME))
        return text if self._load(text) or jsontext.has_comments(text) else None

    def remark(self, text: str) -> str:
        return ""

    def _load(self, text: str) -> dict[str, Any]:
        return jsontext.load_object(text, self.agent.mcp.key, comments=self.agent.mcp.comments)


@dataclass(frozen=True, slots=True)
class TomlServer:
    path: str
    agent: Agent

    def is_in(self, text: str) -> bool:
        return self._table().is_in(text)

    def added(self, text: str | None) -> str:
        servers = _load_toml(text or "").get(self.agent.mcp.key)
        if text and isinstance(servers, dict) and _NAME in servers:
            return text
        added = self._table().added(text)
        # A table cannot be added to servers that are listed inline.
        _load_toml(added, f"a table cannot be added to `{self.agent.mcp.key}` as it is written")
        return added

    def removed(self, text: str) -> str | None:
        # Keys that someone added to our table would otherwise join the table before it.
        servers = _load_toml(text).get(self.agent.mcp.key) if self.is_in(text) else None
        if isinstance(servers, dict) and servers.get(_NAME) == _entry(self.agent):
            return self._table().removed(text)
        return text

    def remark(self, text: str) -> str:
        return ""

    def _table(self) -> MarkedLines:
        values = (f"{key} = {json.dumps(value)}" for key, value in _entry(self.agent).items())
        return MarkedLines(self.path, "\n".join([f"[{self.agent.mcp.key}.{_NAME}]", *values]), comment="# {}")


def _load_toml(text: str, problem: str = "not valid TOML") -> dict[str, Any]:
    try:
        return tomllib.loads(files.plain(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise FormatError(f"{problem} ({error})", int(line[1]) if line else 1) from None
