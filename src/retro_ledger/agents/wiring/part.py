"""What wiring an agent in adds to one file."""

from typing import Protocol


class Part(Protocol):
    """Pure edits of a file's text, where None stands for no file. Each can be repeated."""

    @property
    def path(self) -> str: ...

    def is_in(self, text: str) -> bool: ...

    def added(self, text: str | None) -> str: ...

    def removed(self, text: str) -> str | None: ...
