"""Which of a project's files of instructions each agent really reads."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from retro_ledger.agents import catalog
from retro_ledger.agents.wiring import jsontext, parts, payload
from retro_ledger.agents.wiring.marked import prose_lines
from retro_ledger.errors import FormatError
from retro_ledger.text import CODE_SPAN

#: Agents follow imports only so deep.
_IMPORT_DEPTH = 5


def unread(root: Path, name: str) -> list[str]:
    """A sentence for each agent in use here that would not read a rule in this file, which need not exist."""
    if name not in catalog.RULE_FILES:
        return []
    warnings = []
    for agent in _in_use(root):
        if reads(root, agent, name):
            continue
        if name != parts.SHARED_RULES:
            step = f"a rule for every agent belongs in {parts.SHARED_RULES}"
        elif agent.rules.imports:
            step = f"`retro init --agent {agent.name}` adds an import of it to {importer(root, agent)}"
        else:
            step = f"it reads {importer(root, agent)} in its place"
        warnings.append(f"{agent.title} does not read {name} here; {step}")
    return warnings


def reads(root: Path, agent: catalog.Agent, name: str, *, personal: bool = True) -> bool:
    return _real(root / name) in files_read(root, agent, personal=personal)


def files_read(root: Path, agent: catalog.Agent, *, personal: bool = True) -> set[Path]:
    """The real paths of the files that the agent reads, or would once they exist: by name, link or import.

    Without `personal`, what comes in only through one person's own file does not count.
    """
    found = {_real(root / own) for own in _file_names(root, agent) if personal or own != agent.rules.local}
    found |= {_real(path) for pattern in agent.rules.folders for path in root.glob(pattern)}
    if agent.rules.fallback and not _is_fallback_hidden(root, agent):
        found.add(_real(root / agent.rules.fallback))
    for _ in range(_IMPORT_DEPTH if agent.rules.imports else 0):
        found |= {imported for path in found for imported in _imports(path, root)}
    return found


def importer(root: Path, agent: catalog.Agent) -> str:
    """The agent's own file in which an import of AGENTS.md belongs."""
    own = _file_names(root, agent)
    return next((name for name in own if (root / name).is_file()), own[0])


def _in_use(root: Path) -> list[catalog.Agent]:
    """The agents that are wired in, and those that have a file of their own in which to import others."""
    wired = parts.wired_anywhere(root)
    return [
        agent
        for agent in catalog.AGENTS.values()
        if agent in wired or (agent.rules.imports and (root / importer(root, agent)).is_file())
    ]


def _file_names(root: Path, agent: catalog.Agent) -> Sequence[str]:
    if (root / agent.rules.override).is_file():
        return [agent.rules.override]
    if agent.rules.setting and isinstance(agent.wiring, catalog.HookFile):
        with suppress(FormatError):
            settings = jsontext.load(parts.peek(root / agent.wiring.path), comments=True)
            chosen = payload.at(settings, agent.rules.setting)
            listed = chosen if isinstance(chosen, list) else [chosen]
            return tuple(name for name in listed if name and isinstance(name, str)) or agent.rules.files
    return agent.rules.files


def _is_fallback_hidden(root: Path, agent: catalog.Agent) -> bool:
    """Whether one of the agent's own files is in the root or, if that counts, above it in the checkout."""
    folders = [root, *root.parents] if agent.rules.hidden_from_above else [root]
    depth = next((at for at, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    own = (*agent.rules.files, agent.rules.override)
    return any((folder / name).is_file() for folder in folders[: depth + 1] for name in own)


def _imports(path: Path, root: Path) -> Iterator[Path]:
    if not path.is_relative_to(root):
        return
    for _, _, line in prose_lines(parts.peek(path)):
        # An import inside a code span is only a mention.
        for name in re.findall(r"(?<!\S)@([\w./-]{1,200}\.md)\b", re.sub(CODE_SPAN, "", line)):
            yield _real(path.parent / name)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
