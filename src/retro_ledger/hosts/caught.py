"""Goes once `session_end` calls `HookState.add_results` itself."""

from pathlib import Path

from retro_ledger.agents.run import Run
from retro_ledger.hosts.hook_state import HookState


def complete(root: Path, session: str, run: Run) -> None:
    HookState(root).add_results(session, run)
