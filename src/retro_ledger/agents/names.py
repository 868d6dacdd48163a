"""Who is calling, and how an agent's name is spelled in ids and paths."""

import os
import re
from functools import lru_cache

from retro_ledger.agents.catalog import AGENTS, BY_ALIAS, Agent
from retro_ledger.errors import ChoiceError
from retro_ledger.text import digest, slug

UNKNOWN = "unknown"


@lru_cache(maxsize=256)
def spelled(name: str) -> str:
    """The name as the schema wants it, and fit to be a folder on any system."""
    plain = slug(name, 56) or f"agent-{digest(name)[:6]}"
    return f"agent-{plain}" if re.fullmatch(r"\d.*|con|prn|aux|nul|(com|lpt)\d", plain) else plain


def known(name: str) -> Agent | None:
    """The record of the agent that goes by this name, in any spelling."""
    return BY_ALIAS.get(name) or BY_ALIAS.get(spelled(name))


def required(name: str) -> Agent:
    agent = known(name)
    if agent is None:
        raise ChoiceError(
            f"{name[:60]!r} is not an agent with hooks; use one of: {', '.join(sorted(AGENTS))}"
        )
    return agent


def canonical(name: str) -> str:
    """One name for an agent that goes by several."""
    agent = known(name)
    return agent.name if agent else spelled(name)


def running() -> Agent | None:
    """The agent whose marker is in this process's environment. None for a person in an IDE's terminal."""
    for agent in AGENTS.values():
        if any(map(_is_set, agent.markers)):
            return agent
        if _is_set(agent.terminal_marker) and not any(map(os.isatty, (0, 1, 2))):
            return agent
    return None


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


def session(name: str) -> str | None:
    """The id of this agent's session, if it gives that to the commands it runs. Its hooks get the same."""
    agent = known(name)
    return (os.environ.get(agent.session_variable) or None) if agent else None


def calling(named: str | None = None) -> str | None:
    """The agent named, else the one in `RETRO_AGENT`, else the one that runs this process."""
    name = named or os.environ.get("RETRO_AGENT")
    if name:
        return spelled(name)
    agent = running()
    return agent.name if agent else None
