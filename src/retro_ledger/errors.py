"""The one family of errors. A message names the cause and, where there is one, the next step."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class RetroError(Exception):
    """Base of every error that this library raises on purpose."""


class InputError(RetroError):
    """An argument is not acceptable. Nothing was written."""


class ChoiceError(InputError):
    """A word is not one of those allowed. The command line treats this as a usage error."""


class AmbiguousError(RetroError):
    """A name fits several things. Nothing was written."""

    def __init__(self, message: str, candidates: Sequence[str]) -> None:
        super().__init__(message, tuple(candidates))
        self.message = message
        self.candidates = tuple(candidates)

    def __str__(self) -> str:
        lines = [f"  {candidate}" for candidate in self.candidates[:20]]
        if len(self.candidates) > len(lines):
            lines.append(f"  and {len(self.candidates) - len(lines)} more")
        return "\n".join([self.message, *lines])


class FormatError(RetroError):
    """A file cannot be read. `line` counts from 1; `path` is empty until a caller knows it."""

    def __init__(self, reason: str, line: int = 1, path: str = "") -> None:
        super().__init__(reason, line, path)
        self.reason = reason
        self.line = line
        self.path = path

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.path else f"line {self.line}"
        return f"{place}: {self.reason}"


@contextmanager
def in_file(path: str, consequence: str = "") -> Iterator[None]:
    """Give the file's name to a `FormatError` from its text."""
    try:
        yield
    except FormatError as error:
        raise FormatError(error.reason + consequence, error.line, path) from None


class DisabledError(RetroError):
    """The ledger is switched off by `docs/harness/.disabled`."""
