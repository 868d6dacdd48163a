"""Read many transcripts on several cores."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from retro_ledger.errors import FormatError

T = TypeVar("T")

#: What one worker should have to read for it to be worth starting.
BYTES_A_WORKER = 16_000_000
_MOST_WORKERS = 6


def read_each(read: Callable[[Path], T], paths: Sequence[Path]) -> Iterator[T | FormatError]:
    """What `read` gives for each path, or why it could not, in order. It must be fit for pickle."""
    attempt = partial(_attempt, read)
    workers = _workers(paths)
    done = 0
    if workers > 1:
        from concurrent.futures.process import BrokenProcessPool

        # A sandbox may forbid the semaphores that a pool needs, and a system may kill a worker.
        with suppress(OSError, NotImplementedError, BrokenProcessPool):
            for result in _in_pool(attempt, paths, workers):
                done += 1
                yield result
    yield from map(attempt, paths[done:])


def _attempt(read: Callable[[Path], T], path: Path) -> T | FormatError:
    try:
        return read(path)
    except FormatError as error:
        return error


def _workers(paths: Sequence[Path]) -> int:
    # Workers are forked: a record's key is a `hash`, which differs in a new interpreter.
    if len(paths) < 2 or not hasattr(os, "fork") or threading.active_count() > 1:
        return 1
    size = 0
    for path in paths:
        with suppress(OSError):
            size += path.stat().st_size
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(size // BYTES_A_WORKER, len(paths), cores or 1, _MOST_WORKERS)


def _in_pool(function: Callable[[Path], T], paths: Sequence[Path], workers: int) -> Iterator[T]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Ctrl-C reaches every process, and only the first should answer it.
    pool = ProcessPoolExecutor(workers, get_context("fork"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(function, paths)
    finally:
        pool.shutdown(cancel_futures=True)
