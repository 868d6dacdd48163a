"""What taking an agent out cannot tell from a file, such as whether its empty `hooks` was there before.

Settings may hold secrets, so only the characters that would differ are kept, in an ignored file.
"""

from pathlib import Path

import msgspec

from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.text import digest


class _Difference(msgspec.Struct):
    """In the text with this digest, `middle` belongs between the first `head` and last `tail` characters."""

    digest: str
    head: int
    tail: int
    middle: str


def remember(root: Path, name: str, original: str | None, stripped: str | None) -> None:
    """Note how to get from `stripped`, which a removal would leave, back to `original`."""
    if original is None or original == stripped:
        return forget(root, name)
    left = stripped or ""
    head = _shared(original, left)
    tail = _shared(original[head:][::-1], left[head:][::-1])
    files.make_ignored(layout.writable(root, layout.BUFFERS))
    difference = _Difference(digest(left), head, tail, original[head : len(original) - tail])
    files.write(_path(root, name), msgspec.json.encode(difference))
    return None


def restored(root: Path, name: str, stripped: str | None) -> str | None:
    """The original, if nothing else in the file has changed since; else `stripped`."""
    try:
        known = msgspec.json.decode(_path(root, name).read_bytes(), type=_Difference)
    except (FileNotFoundError, msgspec.DecodeError):
        return stripped
    left = stripped or ""
    if known.digest != digest(left):
        return stripped
    return left[: known.head] + known.middle + left[len(left) - known.tail :]


def forget(root: Path, name: str) -> None:
    _path(root, name).unlink(missing_ok=True)


def _path(root: Path, name: str) -> Path:
    return layout.writable(root, f"{layout.BUFFERS}/originals/{digest(name)[:16]}.json")


def _shared(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (left, right) in pairs if left != right), min(len(one), len(other)))
