"""Typed records from a file of JSON lines, or from one JSON document."""

import codecs
import io
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, BinaryIO, NamedTuple, TypeVar, Union, cast, get_args, get_origin

import msgspec

from retro_ledger.errors import FormatError
from retro_ledger.system import files

MAX_LINE_BYTES = 32 * 1024 * 1024
MAX_DOCUMENT_BYTES = 128 * 1024 * 1024

T = TypeVar("T")

# JavaScript writes half an emoji when it cuts a string, and the decoder refuses that.
_HALF_PAIR = rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."


class Extent(NamedTuple):
    """How much to read. Reading stops when `time.monotonic()` reaches `deadline`, or after `lines`."""

    deadline: float | None = None
    lines: int | None = None
    #: Whether to fill in `Call.printed`.
    printed: bool = False


WHOLE = Extent()


class Blob(NamedTuple):
    """A transcript that is not a file, such as one in git. `read` may raise a FormatError."""

    name: str
    read: Callable[[], bytes]


class Source:
    """A file, or the `data` that stands for it, and how much of it could be read."""

    def __init__(self, path: Path, extent: Extent = WHOLE, data: bytes | None = None) -> None:
        self.path = path
        self.extent = extent
        self.data = data
        self.lines = 0
        self.bad_lines: list[int] = []
        #: How many records had each field in a type that the reader cannot use.
        self.dropped_fields: Counter[str] = Counter()
        self.complete = True

    def records(self, shape: type[T]) -> Iterator[tuple[int, T]]:
        """Each line's number and record. A line that is no record is noted and passed over."""
        decode = msgspec.json.Decoder(shape, strict=False).decode
        for line in self._lines():
            try:
                try:
                    record = decode(line)
                except msgspec.DecodeError:
                    record = self._salvaged(line, shape)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                if not line.isspace():
                    self.bad_lines.append(self.lines)
            else:
                yield self.lines, record

    def document(self, shape: type[T], *, lenient: bool = False) -> T:
        """The whole file as one record, or a FormatError that says what is wrong with it.

        If `lenient`, a field of the wrong type is dropped, as in a line.
        """
        data = files.read_bytes(self.path, MAX_DOCUMENT_BYTES) if self.data is None else self.data
        data = data.removeprefix(codecs.BOM_UTF8)
        try:
            try:
                return msgspec.json.decode(data, type=shape, strict=False)
            except msgspec.DecodeError:
                if lenient:
                    return self._salvaged(data, shape)
                return msgspec.json.decode(_mended(data), type=shape, strict=False)
        except RecursionError:
            raise FormatError("the values are nested too deeply", path=str(self.path)) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            files.decode(data, self.path)
            offset = re.search(r"\(byte (\d+)\)", str(error))
            line = data.count(b"\n", 0, int(offset[1])) + 1 if offset else 1
            raise FormatError(str(error), line, str(self.path)) from None

    def _salvaged(self, data: bytes, shape: type[T]) -> T:
        try:
            value = msgspec.json.decode(data)
        except msgspec.DecodeError:
            value = msgspec.json.decode(_mended(data))
        dropped: set[str] = set()
        record: T = _fitted(value, shape, dropped)
        self.dropped_fields.update(dropped)
        return record

    def _lines(self) -> Iterator[bytes]:
        deadline, most, _ = self.extent
        try:
            with self._open() as file:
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

    def _open(self) -> AbstractContextManager[BinaryIO]:
        if self.data is not None:
            return io.BytesIO(self.data)
        if self.path.suffix == ".zst":
            return _unpacking(self.path)
        return self.path.open("rb", buffering=256 * 1024)


@contextmanager
def _unpacking(path: Path) -> Iterator[BinaryIO]:
    """The plain bytes of a file that is packed with Zstandard, as Codex packs its older ones."""
    # Few scans meet a packed file, and the others should not wait for its library.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.ZstdFile(path) as file:
            yield cast(BinaryIO, file)
    except (EOFError, zstd.ZstdError) as error:
        raise FormatError(f"cannot be unpacked: {error}", path=str(path)) from None


def _mended(data: bytes) -> bytes:
    return re.sub(_HALF_PAIR, lambda found: found[1] or rb"\ufffd", data)


def _fitted(value: object, shape: Any, dropped: set[str], field: str = "") -> Any:
    """The value as that shape, or a ValidationError. The paths of the fields given up go in `dropped`.

    This is the slow path, for a record that the decoder has refused. It lets a vendor change a field's
    type without costing the rest of the line.
    """
    options = get_args(shape) if get_origin(shape) in (Union, UnionType) else (shape,)
    for option in options:
        if isinstance(value, dict) and isinstance(option, type) and issubclass(option, msgspec.Struct):
            return _struct(value, option, dropped, field)
        if isinstance(value, dict) and get_origin(option) is dict:
            return _members(value, dict.fromkeys(value, get_args(option)[1]), dropped, field)
        if isinstance(value, list | dict) and get_origin(option) is list:
            items = value if isinstance(value, list) else [value]
            kept = (_members({"": item}, {"": get_args(option)[0]}, dropped, field) for item in items)
            return [member[""] for member in kept if member]
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError:
        # An id that has become a number is still an id.
        if str in options and type(value) is int:
            return str(value)
        raise


def _struct(value: dict[str, Any], shape: type[msgspec.Struct], dropped: set[str], field: str) -> Any:
    names, shapes = _fields(shape)
    members = _members(value, shapes, dropped, field)
    try:
        return shape(**{names[key]: member for key, member in members.items()})
    except TypeError as error:
        raise msgspec.ValidationError(str(error)) from None


def _members(value: dict[str, Any], shapes: dict[str, Any], dropped: set[str], field: str) -> dict[str, Any]:
    members = {}
    for key, shape in shapes.items():
        if value.get(key) is None:
            continue
        path = f"{field}.{key}".strip(".")
        try:
            members[key] = _fitted(value[key], shape, dropped, path)
        except msgspec.ValidationError:
            dropped.add(path)
    return members


@cache
def _fields(shape: type[msgspec.Struct]) -> tuple[dict[str, str], dict[str, Any]]:
    """The name and the type of each field, by its key in JSON."""
    fields = msgspec.structs.fields(shape)
    return {it.encode_name: it.name for it in fields}, {it.encode_name: it.type for it in fields}
