"""Transcripts packed with Zstandard, as Codex packs its older ones."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from retro_ledger.errors import FormatError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@contextmanager
def unpacking(path: Path) -> Iterator[BinaryIO]:
    """The file's plain bytes, as a stream."""
    try:
        with zstd.ZstdFile(path) as file:
            yield cast(BinaryIO, file)
    except (EOFError, zstd.ZstdError) as error:
        raise FormatError(f"cannot be unpacked: {error}", path=str(path)) from None
