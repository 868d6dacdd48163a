"""What a host says about a session on a hook's stdin."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

#: After these the agent's context no longer holds an earlier briefing. Our OpenCode plugin sends the last.
_FORGETTING = ("compact", "clear", "system-prompt")


@dataclass(frozen=True, slots=True, kw_only=True)
class Payload:
    """`agent` is the host that really fired the hook."""

    agent: str
    session: str | None = None
    folder: Path | None = None
    transcript: Path | None = None
    forgot: bool = False


def read(agent: str, fields: Mapping[str, object]) -> Payload:
    """Take what is usable. A hook has work to do even when a host says nothing."""

    def text(*keys: str) -> str | None:
        return next((value for key in keys if isinstance(value := fields.get(key), str) and value), None)

    session, transcript = text("session_id", "sessionId"), text("transcript_path", "transcriptPath")
    # Copilot CLI also runs Claude Code's hooks. Only Copilot sends a time and no transcript.
    if agent == "claude-code" and "timestamp" in fields and not transcript:
        agent = "github-copilot"
    if agent == "github-copilot" and not transcript and re.fullmatch(r"[\w-]+", session or ""):
        home = os.environ.get("COPILOT_HOME") or "~/.copilot"
        transcript = f"{home}/session-state/{session}/events.jsonl"
    return Payload(
        agent=agent,
        session=session,
        folder=Path(folder) if (folder := text("cwd")) else None,
        transcript=Path(transcript).expanduser() if transcript else None,
        forgot=text("source") in _FORGETTING,
    )
