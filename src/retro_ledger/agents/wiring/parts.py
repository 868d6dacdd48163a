"""What wiring an agent in adds to the project's files."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from retro_ledger.agents import catalog
from retro_ledger.agents.wiring.marked import MarkedLines, WholeFile, shipped_text
from retro_ledger.agents.wiring.settings import HookSettings, JsonServer, TomlServer
from retro_ledger.errors import FormatError
from retro_ledger.system import files

#: The file of instructions that is meant for every agent.
SHARED_RULES = "AGENTS.md"


#: Each makes pure edits of the text of the file at its `path`, where None stands for no file. `added` and
#: `removed` can be repeated. `remark` is what a person should hear of their own text where ours would be.
Part = HookSettings | JsonServer | TomlServer | MarkedLines | WholeFile


def hooks(agent: catalog.Agent, *, local: bool = False) -> Part:
    """With `local`, in the file that is one person's own, if the agent has one."""
    wiring = agent.wiring
    if isinstance(wiring, catalog.Plugin):
        return WholeFile(wiring.path, ("call.js", wiring.source))
    return HookSettings(wiring.local_path if local and wiring.local_path else wiring.path, agent, wiring)


def skill(agent: catalog.Agent) -> Part:
    return WholeFile(f"{agent.skills}/retro/SKILL.md", ("skill.md",))


def instructions(path: str = SHARED_RULES) -> Part:
    now, *former = (shipped_text(name).strip() for name in ("instructions.md", "instructions-0.1.0.md"))
    return MarkedLines(path, now, tuple(former))


def rules_import(path: str) -> Part:
    """The line that makes an agent's own file of instructions bring in AGENTS.md."""
    line = "@" + posixpath.relpath(SHARED_RULES, posixpath.dirname(path) or ".")
    return MarkedLines(path, line, comment="<!-- {} import -->")


def server(agent: catalog.Agent) -> Part:
    return (TomlServer if agent.mcp.path.endswith(".toml") else JsonServer)(agent.mcp.path, agent)


def wired(root: Path, *, local: bool = False) -> list[catalog.Agent]:
    """The agents whose end hook is in this project."""
    return [agent for agent in catalog.AGENTS.values() if is_present(root, hooks(agent, local=local))]


def wired_anywhere(root: Path) -> list[catalog.Agent]:
    """Those that are wired in for the team, or only in this clone."""
    shared = wired(root)
    return shared + [agent for agent in wired(root, local=True) if agent not in shared]


def allowed_seconds(root: Path, agent: catalog.Agent, moment: str) -> float:
    """The agent's limit for a hook: what the project's settings give it, or else what `init` asks for."""
    hook = agent.hook(moment)
    limits = []
    for part in (hooks(agent), hooks(agent, local=True)):
        if isinstance(part, HookSettings):
            with suppress(FormatError):
                limits.append(part.seconds(peek(root / part.path), hook))
    return min(filter(None, limits), default=hook.seconds)


def switched_off(root: Path, agent: catalog.Agent) -> Iterator[str]:
    """A sentence for each of the agent's files of settings that turns all of its hooks off."""
    for part in {it.path: it for it in (hooks(agent), hooks(agent, local=True))}.values():
        with suppress(FormatError):
            setting = part.off_switch(peek(root / part.path)) if isinstance(part, HookSettings) else ""
            if setting:
                yield f"{agent.title} runs no hooks here because of `{setting}` in {part.path}"


def half_wired(root: Path, agents: Sequence[catalog.Agent]) -> Iterator[str]:
    """A sentence for each other agent in use here that runs only some of the hooks of these."""
    for other in catalog.AGENTS.values():
        lender = catalog.AGENTS.get(other.payloads.runs_hooks_of)
        in_use = any((root / sign).exists() for sign in other.signs)
        if in_use and lender and lender in agents and other not in agents:
            yield (
                f"{other.title} can run the hooks of {lender.title}, but not the one for a failed call; "
                f"run `retro init --agent {other.name}`"
            )


def is_present(root: Path, part: Part) -> bool:
    return part.is_in(peek(root / part.path))


def peek(path: Path) -> str:
    """Text to search, whatever state the file is in. Empty if there is none to read."""
    return files.peek(path, files.MAX_BYTES).decode("utf-8", "replace")
