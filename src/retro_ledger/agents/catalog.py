"""One adapter an agent. docs/agents.md names the version that each follows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from retro_ledger.agents import names
from retro_ledger.agents.wiring import documents
from retro_ledger.agents.wiring.hook_settings import HookSettings
from retro_ledger.agents.wiring.part import Part
from retro_ledger.errors import ChoiceError
from retro_ledger.text import to_json


@dataclass(frozen=True, slots=True, kw_only=True)
class Host:
    """`answer` puts a briefing in the host's form. `instructions` is the file it reads at start."""

    name: str
    hooks: Part
    answer: Callable[[str], str]
    skills: str = ".agents/skills"
    instructions: str = "AGENTS.md"
    next_step: str | None = None

    @property
    def parts(self) -> tuple[Part, ...]:
        """Its own part, then those that it may share with other agents."""
        return self.hooks, documents.skill(self.skills), documents.Instructions()


def _handlers(agent: str, fields: Callable[[str], Mapping[str, object]]) -> dict[str, Mapping[str, object]]:
    return {
        moment: {"type": "command", **fields(f"retro hook {moment} --agent {agent}")}
        for moment in ("start", "end")
    }


def _if_installed(call: str) -> str:
    return f"command -v retro >/dev/null && {call} || true"


def _nested_context(briefing: str) -> str:
    return to_json({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": briefing}})


_CLAUDE_CODE = Host(
    name="claude-code",
    hooks=HookSettings(
        ".claude/settings.json",
        _handlers("claude-code", lambda call: {"command": _if_installed(call), "timeout": 5}),
    ),
    answer=_nested_context,
    skills=".claude/skills",
    instructions="CLAUDE.md",
)
_CODEX = Host(
    name="codex",
    hooks=HookSettings(
        ".codex/hooks.json",
        _handlers(
            "codex",
            lambda call: {
                "command": _if_installed(call),
                "commandWindows": f'cmd /c "{call} 2>nul || exit 0"',
                # The most that Codex allows at a session's end.
                "timeout": 3,
            },
        ),
    ),
    answer=_nested_context,
    next_step="Codex runs a hook only once you trust it: open /hooks there.",
)
_COPILOT = Host(
    name="github-copilot",
    hooks=HookSettings(
        ".github/hooks/retro.json",
        _handlers(
            "github-copilot",
            lambda call: {
                "bash": _if_installed(call),
                "powershell": f"if (Get-Command retro -ErrorAction Ignore) {{ {call} }}; exit 0",
                "timeoutSec": 5,
            },
        ),
        events={"start": "sessionStart", "end": "sessionEnd"},
        grouped=False,
        blank={"version": 1},
    ),
    answer=lambda briefing: to_json({"additionalContext": briefing}),
)
_GEMINI = Host(
    name="gemini-cli",
    hooks=HookSettings(
        ".gemini/settings.json",
        # Gemini CLI counts in milliseconds.
        _handlers(
            "gemini-cli", lambda call: {"name": "retro", "command": _if_installed(call), "timeout": 5000}
        ),
        comments=True,
    ),
    answer=_nested_context,
    instructions="GEMINI.md",
)
_OPENCODE = Host(
    name="opencode", hooks=documents.plugin(".opencode/plugins/retro.js", "opencode.js"), answer=str
)
_PI = Host(
    name="pi",
    hooks=documents.plugin(".pi/extensions/retro.js", "pi.js"),
    answer=str,
    next_step="Pi loads the extension once you trust this project there.",
)

HOSTS = {host.name: host for host in (_CLAUDE_CODE, _CODEX, _COPILOT, _GEMINI, _OPENCODE, _PI)}


def named(name: str) -> Host:
    if (host := HOSTS.get(names.canonical(name))) is None:
        raise ChoiceError(f"{name[:60]!r} is not an agent with hooks; use one of: {', '.join(HOSTS)}")
    return host
