"""Typed records from a file of JSON lines, or from one JSON document."""

import codecs
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from retro_ledger.errors import FormatError
from retro_ledger.system import files

MAX_LINE_BYTES = 32 * 1024 * 1024
MAX_DOCUMENT_BYTES = 128 * 1024 * 1024

T = TypeVar("T")

# JavaScript writes half an emoji when it cuts a string, and the decoder refuses that.
_HALF_PAIR = rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."


class Extent(NamedTuple):
    """How much to read. Reading stops when `time.monotonic()` reaches `deadline`, or after `lines`.

    Without `usage` a run holds only its last request, which saves a quarter of its memory.
    """

    deadline: float | None = None
    lines: int | None = None
    usage: bool = True


WHOLE = Extent()


class Source:
    """A file, and how much of it could be read."""

    def __init__(self, path: Path, extent: Extent = WHOLE) -> None:
        self.path = path
        self.extent = extent
        self.lines = 0
        self.bad_lines: list[int] = []
        self.complete = True

    def records(self, shape: type[T]) -> Iterator[tuple[int, T]]:
        """Each line's number and record. A line that does not fit is noted and passed over."""
        decoder = msgspec.json.Decoder(shape, strict=False)
        for line in self._lines():
            try:
                yield self.lines, _decode(decoder, line)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                if not line.isspace():
                    self.bad_lines.append(self.lines)

    def document(self, shape: type[T]) -> T:
        """The whole file as one record, or a FormatError that says what is wrong with it."""
        data = files.read_bytes(self.path, MAX_DOCUMENT_BYTES).removeprefix(codecs.BOM_UTF8)
        try:
            return _decode(msgspec.json.Decoder(shape, strict=False), data)
        except RecursionError:
            raise FormatError("the values are nested too deeply", path=str(self.path)) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            files.decode(data, self.path)
            offset = re.search(r"\(byte (\d+)\)", str(error))
            line = data.count(b"\n", 0, int(offset[1])) + 1 if offset else 1
            raise FormatError(str(error), line, str(self.path)) from None

    def _lines(self) -> Iterator[bytes]:
        deadline, most, _ = self.extent
        try:
            with self.path.open("rb", buffering=256 * 1024) as file:
                while line := file.readline(MAX_LINE_BYTES):
                    if self.lines == most or (deadline and time.monotonic() >= deadline):
                        self.complete = False
                        return
                    self.lines += 1
                    if len(line) < MAX_LINE_BYTES:
                        yield line if self.lines > 1 else line.removeprefix(codecs.BOM_UTF8)
                        continue
                    self.bad_lines.append(self.lines)
                    while line and not line.endswith(b"\n"):
                        line = file.readline(MAX_LINE_BYTES)
        except OSError as error:
            raise FormatError(f"cannot be read: {error.strerror}", path=str(self.path)) from None


def _decode(decoder: "msgspec.json.Decoder[T]", data: bytes) -> T:
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        return decoder.decode(re.sub(_HALF_PAIR, lambda found: found[1] or rb"\ufffd", data))
