"""Taking entries out of a buffer exactly once, wherever the process is killed.

Under the buffer's lock a drain writes a claim, which holds the finished retros and names the blocks
in them. It then publishes the retros, takes the blocks out of the buffer and deletes the claim. Each
step can be repeated, so whoever next finds a claim finishes it.

Whoever appends by hand takes no lock, and may hold the old file open after it has been replaced. So
the old file stays for a while under another name, and what is added to it joins the buffer.
"""

import glob
import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from retro_ledger.errors import FormatError
from retro_ledger.iterables import Progress, reported
from retro_ledger.store import layout
from retro_ledger.store.unsaved import blocks, buffers
from retro_ledger.store.unsaved.blocks import Block
from retro_ledger.store.unsaved.buffers import Buffer
from retro_ledger.system import files, git

#: How long a replaced buffer is watched for late additions.
OLD_SECONDS = 600


class _Claim(NamedTuple):
    blocks: list[str]
    retros: dict[str, str]


def unclaimed(buffer: Buffer) -> list[Block]:
    """The blocks that wait for a drain. This takes no lock and writes nothing."""
    claim = _read(buffer)
    content = buffer.content()
    late = [added for _, _, added in _replaced(buffer) if added not in content]
    found = _without(b"\n".join([content, *late]), claim.blocks if claim else ())
    return [block for block in found if not block.decoration]


def count(buffers: Iterable[Buffer]) -> int:
    """How many blocks wait, without reading what they say."""
    total = 0
    for buffer in buffers:
        with suppress(FormatError):  # Drain and check name the cause.
            total += len(unclaimed(buffer))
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
        _gather_late(buffer)
        claim = _read(buffer)
        if claim:
            paths = _paths(root, claim.retros)
            for path in paths.values():
                files.remove_leftovers(path)
            _publish(root, claim.retros, paths)
            _release(buffer, claim.blocks)
        yield


def take(
    root: Path,
    buffer: Buffer,
    saved: Sequence[Block],
    aside: Sequence[Block],
    retros: dict[str, str],
    progress: Progress | None = None,
) -> None:
    """Publish `retros` (path to text), which hold `saved`, and move `aside` out. Needs `exclusive`."""
    paths = _paths(root, retros)
    if aside:
        files.append(buffer.aside, b"".join(b"\n" + block.raw for block in aside))
    keys = [block.key for block in (*saved, *aside)]
    files.write(buffer.claim, json.dumps({"blocks": keys, "retro": retros}))
    try:
        _publish(root, retros, paths, progress)
    except OSError:
        if not any(path.exists() for path in paths.values()):
            buffer.claim.unlink()
        raise
    _release(buffer, keys)


def _read(buffer: Buffer) -> _Claim | None:
    try:
        claim = json.loads(buffer.claim.read_bytes())
        retros = {name: str(text) for name, text in claim["retro"].items()}
        return _Claim([str(key) for key in claim["blocks"]], retros)
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise FormatError("not a claim that `retro drain` wrote; delete it", path=str(buffer.claim)) from None


def _paths(root: Path, names: Iterable[str]) -> dict[str, Path]:
    """Refuses them all if one would lead out of the ledger."""
    return {name: layout.writable(root, name) for name in names}


def _publish(
    root: Path, retros: dict[str, str], paths: dict[str, Path], progress: Progress | None = None
) -> None:
    for name, text in reported(retros.items(), "Saving retros", progress):
        if not paths[name].exists():
            files.write(paths[name], text)
    buffers.keep_copies(root, git.top_level(root), retros)


def _release(buffer: Buffer, keys: Sequence[str]) -> None:
    replaced = False
    while not replaced:
        before = buffer.content()
        kept = _without(before, keys)
        rest = b"" if all(block.decoration for block in kept) else b"".join(block.raw for block in kept)
        # Some file systems have no hard links. There, only the check just before the rename is left.
        with suppress(OSError):
            os.link(buffer.path, _old_name(buffer, len(before)))
        replaced = files.write(buffer.path, rest, if_still=before)
        _gather_late(buffer)
    buffer.claim.unlink()
    # Text typed by hand was never redacted, so none of it may stay behind.
    for path, size in _old_files(buffer).items():
        with path.open("r+b") as file:
            if file.read(size).strip():
                file.seek(0)
                file.write(b" " * size)
    if buffer.orphan and not buffer.content():
        for path in (buffer.path, *_old_files(buffer)):
            path.unlink()


def _old_name(buffer: Buffer, size: int) -> Path:
    """A name for a replaced buffer, of which the first `size` bytes are dealt with."""
    return buffer.path.with_name(f".{buffer.path.name}.{os.urandom(4).hex()}.{size}.old")


def _old_files(buffer: Buffer) -> dict[Path, int]:
    found = buffer.path.parent.glob(f".{glob.escape(buffer.path.name)}.*.*.old")
    sizes = {path: path.name.split(".")[-2] for path in sorted(found) if not path.is_symlink()}
    return {path: int(size) for path, size in sizes.items() if size.isdecimal()}


def _replaced(buffer: Buffer) -> Iterator[tuple[Path, int, bytes]]:
    """Each replaced buffer, how much of it is dealt with, and what has been added to it since."""
    for path, size in _old_files(buffer).items():
        with suppress(FileNotFoundError), path.open("rb") as file:
            if not (buffer.path.exists() and path.samefile(buffer.path)):
                file.seek(size)
                yield path, size, file.read(files.MAX_BYTES)


def _gather_late(buffer: Buffer) -> None:
    """Move late additions into the buffer, and delete the old files that nobody can still have open."""
    for path in _old_files(buffer):
        if buffer.path.exists() and path.samefile(buffer.path):
            path.unlink()  # The buffer was not replaced after all.
    for path, size, added in list(_replaced(buffer)):
        if added and added not in buffer.content():
            files.append(buffer.path, b"\n" + added)
        if added:
            path.rename(_old_name(buffer, size + len(added)))
        elif time.time() - path.stat().st_ctime > OLD_SECONDS:
            path.unlink()


def _without(content: bytes, keys: Iterable[str]) -> list[Block]:
    left = Counter(keys)
    kept = []
    for block in blocks.split(content):
        if left and left[block.key]:
            left[block.key] -= 1
        else:
            kept.append(block)
    return kept
