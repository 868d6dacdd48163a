"""What wiring an agent in adds to the project's files."""

from typing import Protocol

from retro_ledger.agents.record import Agent, Plugin
from retro_ledger.agents.wiring import documents
from retro_ledger.agents.wiring.hook_settings import HookSettings


class Part(Protocol):
    """Pure edits of one file's text, where None stands for no file. Each can be repeated."""

    @property
    def path(self) -> str: ...

    def is_in(self, text: str) -> bool: ...

    def added(self, text: str | None) -> str: ...

    def removed(self, text: str) -> str | None: ...


def hooks(agent: Agent) -> Part:
    if isinstance(agent.wiring, Plugin):
        return documents.plugin(agent.wiring.path, agent.wiring.source)
    return HookSettings(agent.wiring.path, agent.name, agent.wiring)


def of(agent: Agent) -> tuple[Part, ...]:
    """Its own part, then those that it may share with other agents."""
    return hooks(agent), documents.skill(agent.skills), documents.Instructions()
