"""Where and when a use case runs."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from retro_ledger.errors import DisabledError, RetroError
from retro_ledger.store import layout
from retro_ledger.system import git

if TYPE_CHECKING:
    from retro_ledger.settings import Settings


class Workspace:
    """A ledger's root, the folder that the caller started in, the settings and a clock."""

    def __init__(self, start: Path, clock: Callable[[], datetime]) -> None:
        if not start.is_dir():
            raise RetroError(f"{start} is not a folder")
        self.start = start.resolve()
        self.top = git.top_level(self.start)
        self.root = layout.find_root(self.start, self.top)
        self.now = clock

    @cached_property
    def settings(self) -> "Settings":
        from retro_ledger import settings

        return settings.load(self.root)

    @property
    def disabled(self) -> bool:
        return (self.root / layout.SENTINEL).exists()

    def require_enabled(self) -> None:
        """Call first in every use case, and again just before a write."""
        if self.disabled:
            raise DisabledError(
                f"the harness retro ledger is disabled ({layout.SENTINEL} present). "
                "Remove the sentinel to re-enable."
            )
