"""Advice on how a project is wired into the loop. None of it fails a check."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from retro_ledger.agents import loading
from retro_ledger.agents.catalog import Agent
from retro_ledger.agents.history import folders
from retro_ledger.agents.wiring import parts, rules
from retro_ledger.agents.wiring.parts import peek
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.hosts import excludes, hook_state
from retro_ledger.text import counted, one_line
from retro_ledger.workspace import Workspace

#: A template's name, or that of a folder of them, in any letter case.
_TEMPLATE = r"(?i)pull_request_template(\.\w+)?|merge_request_templates"
_QUESTION = r"(?i)\bretro(?:s|spectives?)?\b|reusable.*pattern"


def advice(workspace: Workspace) -> list[str]:
    root, lines = workspace.root, []
    if not any(re.search(_QUESTION, peek(path)) for path in _templates(workspace.top or root)):
        lines.append("add a retro question to the pull request template")
    agents = parts.wired_anywhere(root)
    if not agents:
        lines.append("no agent has an end hook; run `retro init --agent NAME`")
    lines += _outdated(root)
    lines += excludes.outgrown_trial(workspace)
    for agent in agents:
        lines += parts.switched_off(root, agent)
    lines += parts.half_wired(root, agents)
    lines += _misread(workspace.top or root, agents)
    if (root / parts.SHARED_RULES).is_file():
        lines += rules.unread(root, parts.SHARED_RULES)
    with suppress(OSError, RetroError):
        errors = hook_state.HookState(root).errors()
        if errors:
            lines.append(
                f"hooks noted {counted(len(errors), 'error')} in {hook_state.LOG}; delete it once read. "
                f"The last: {one_line(errors[-1], 200)}"
            )
    return lines


def _outdated(root: Path) -> Iterator[str]:
    for agent in parts.wired(root):
        hooks = parts.hooks(agent)
        text = peek(root / hooks.path)
        try:
            if hooks.added(text) != text:
                yield f"the hooks of {agent.title} are not those of this release; run `retro init`"
        except FormatError as error:
            yield f"{hooks.path}:{error.line}: {error.reason}"


def _misread(top: Path, agents: Iterable[Agent]) -> Iterator[str]:
    """What is lost of each agent's newest transcript here, which tells when its format has moved on."""
    for agent in agents:
        path = folders.newest(top, agent)
        if path:
            yield from loading.misread(path)


def _templates(top: Path) -> Iterator[Path]:
    for folder in (".", ".github", ".gitlab", "docs"):
        for path in (top / folder).glob("*"):
            if re.fullmatch(_TEMPLATE, path.name):
                yield from path.iterdir() if path.is_dir() else [path]
