"""Who is calling, and how an agent's name is spelled in ids and paths."""

import os
import re
from functools import lru_cache

from retro_ledger.text import digest, slug

UNKNOWN = "unknown"

#: A variable that each host sets for the commands it runs. Claude Code is last because other hosts
#: are often started from it, and inherit its variable.
_MARKERS = {
    "COPILOT_CLI": "github-copilot",
    "GEMINI_CLI": "gemini-cli",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "CODEX_SANDBOX_NETWORK_DISABLED": "codex",
    "OPENCODE": "opencode",
    "PI_CODING_AGENT": "pi",
    "CLAUDECODE": "claude-code",
}
_ALIASES = {"copilot": "github-copilot", "copilot-cli": "github-copilot", "gemini": "gemini-cli"}


@lru_cache(maxsize=256)
def spelled(name: str) -> str:
    """The name as the schema wants it, and fit to be a folder on any system."""
    plain = slug(name, 56) or f"agent-{digest(name)[:6]}"
    return f"agent-{plain}" if re.fullmatch(r"\d.*|con|prn|aux|nul|(com|lpt)\d", plain) else plain


def canonical(name: str) -> str:
    """One name for a host that goes by several."""
    return _ALIASES.get(spelled(name), spelled(name))


def calling(named: str | None = None) -> str | None:
    """The agent named, else the one in `RETRO_AGENT`, else the host that runs this process."""
    if name := named or os.environ.get("RETRO_AGENT"):
        return spelled(name)
    return next(
        (agent for marker, agent in _MARKERS.items() if os.environ.get(marker, "") not in ("", "0")), None
    )
