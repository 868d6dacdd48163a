"""Taking entries out of a buffer exactly once, wherever the process is killed.

Under the buffer's lock a drain writes a claim, which holds the finished retro and names the blocks
in it. It then publishes the retro, takes the blocks out of the buffer and deletes the claim. Each
step can be repeated, so whoever next finds a claim finishes it.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from retro_ledger.errors import FormatError
from retro_ledger.store import blocks, layout
from retro_ledger.store.blocks import Block
from retro_ledger.store.buffers import Buffer
from retro_ledger.system import files


def unclaimed(buffer: Buffer) -> list[Block]:
    """The blocks that wait for a drain. This takes no lock and writes nothing."""
    claim = _read(buffer)
    return [block for block in _without(buffer.content(), claim[0] if claim else ()) if not block.decoration]


def count(buffers: Iterable[Buffer]) -> int:
    """How many blocks wait, without reading what they say."""
    total = 0
    for buffer in buffers:
        try:
            total += len(unclaimed(buffer))
        except FormatError:
            continue  # Drain and check name the cause.
    return total


@contextmanager
def exclusive(root: Path, buffer: Buffer, timeout: float) -> Iterator[None]:
    """Hold the buffer's lock, having finished any claim that a dead drain left."""
    if buffer.path.is_relative_to(root / layout.BUFFERS):
        layout.writable(root, layout.BUFFERS)
    elif buffer.path.is_relative_to(root / ".harness"):
        files.inside(files.inside(root, ".harness"), buffer.path)
    with files.locked(buffer.path.parent, timeout):
        buffer.refuse_links()
        if claim := _read(buffer):
            _publish(root, claim[1])
            _release(buffer, claim[0])
        yield


def take(
    root: Path, buffer: Buffer, saved: Sequence[Block], aside: Sequence[Block], retro: dict[str, str]
) -> None:
    """Publish `retro` (path to text), which holds `saved`, and move `aside` out. Needs `exclusive`."""
    for name in retro:
        layout.writable(root, name)
    if aside:
        files.append(buffer.aside, b"".join(b"\n" + block.raw for block in aside))
    keys = [block.key for block in (*saved, *aside)]
    files.write(buffer.claim, json.dumps({"blocks": keys, "retro": retro}))
    try:
        _publish(root, retro)
    except OSError:
        if not any((root / name).exists() for name in retro):
            buffer.claim.unlink()
        raise
    _release(buffer, keys)


def _read(buffer: Buffer) -> tuple[list[str], dict[str, str]] | None:
    try:
        claim = json.loads(buffer.claim.read_bytes())
        return [str(key) for key in claim["blocks"]], {
            name: str(text) for name, text in claim["retro"].items()
        }
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise FormatError("not a claim that `retro drain` wrote; delete it", path=str(buffer.claim)) from None


def _publish(root: Path, retro: dict[str, str]) -> None:
    for name, text in retro.items():
        path = layout.writable(root, name)
        files.remove_leftovers(path)
        if not path.exists():
            files.write(path, text)


def _release(buffer: Buffer, keys: Sequence[str]) -> None:
    def rest(content: bytes) -> bytes:
        kept = _without(content, keys)
        return b"" if all(block.decoration for block in kept) else b"".join(block.raw for block in kept)

    # Whoever appends by hand takes no lock, so start again if the buffer grew while we synced.
    while not files.write(buffer.path, rest(before := buffer.content()), if_still=before):
        pass
    buffer.claim.unlink()
    if buffer.orphan and not buffer.content():
        buffer.path.unlink()


def _without(content: bytes, keys: Iterable[str]) -> list[Block]:
    left = Counter(keys)
    kept = []
    for block in blocks.split(content):
        if left and left[key := block.key]:
            left[key] -= 1
        else:
            kept.append(block)
    return kept
