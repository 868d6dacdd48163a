"""Where and when a use case runs."""

import os
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from retro_ledger.errors import DisabledError, RetroError
from retro_ledger.store import layout

if TYPE_CHECKING:
    from datetime import datetime

    from retro_ledger.settings import Settings


class Workspace:
    """A ledger's root, the checkout that holds it, the folder that the caller started in, and a clock.

    A submodule or nested repository with no ledger of its own uses that of the project around it, unless
    `outward` is off. `hook failure` makes one of these, so that imports little and starts no process.
    """

    def __init__(
        self, start: Path, clock: "Callable[[], datetime] | None" = None, *, outward: bool = True
    ) -> None:
        if not start.is_dir():
            raise RetroError(f"{start} is not a folder")
        self.start = start.resolve()
        self.now = clock or _utc_now
        tops = [folder for folder in (self.start, *self.start.parents) if (folder / ".git").exists()]
        self.top = tops[0] if tops else None
        self.root = layout.find_root(self.start, self.top)
        if outward and not layout.holds_ledger(self.root):
            self._move_outward(tops)

    def _move_outward(self, tops: list[Path]) -> None:
        for inner, outer in pairwise(tops):
            root = layout.find_root(inner.parent, outer)
            # A home folder that is kept in git is not the project of every repository below it.
            if layout.holds_ledger(root) and root != Path(os.path.expanduser("~")).resolve():  # noqa: PTH111
                self.top, self.root = outer, root
                return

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


def _utc_now() -> "datetime":
    from datetime import UTC, datetime

    return datetime.now(UTC)
