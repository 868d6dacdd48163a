"""Share many small computations with a forked process. A process pool takes longer to start than they do."""

import marshal
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NoReturn, TypeVar

T = TypeVar("T")
R = TypeVar("R")

#: Few enough that the pipe holds what the other process makes while this one does a batch.
_BATCH = 8
_HEADER = 8


def mapped(function: Callable[[T], R], items: Sequence[T], *, worth_it_from: int) -> Iterator[R]:
    """`map`, for a function that has no side effects and gives only built-in types.

    The other process starts at the far end, and the two meet wherever their speeds take them. This one
    never waits, so the results and errors are the same if the other is slow, dies or cannot be started.
    """
    if len(items) < worth_it_from or not _can_fork():
        yield from map(function, items)
        return
    batches = [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
    receiving, sending = os.pipe()
    child = None
    with suppress(OSError):
        child = os.fork()
    if child == 0:
        os.close(receiving)
        _serve(function, reversed(batches), sending)
    os.close(sending)
    os.set_blocking(receiving, False)
    delivered: list[bytearray] = []
    arriving = bytearray()
    done = 0
    try:
        while done + len(delivered) < len(batches):
            yield from map(function, batches[done])
            done += 1
            delivered += _receive(receiving, arriving)
    finally:
        os.close(receiving)
        if child:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    del delivered[len(batches) - done :]
    while delivered:
        yield from marshal.loads(delivered.pop())


def _can_fork() -> bool:
    """Elsewhere, and beside other threads, a forked process may inherit a lock that nobody will release."""
    return sys.platform == "linux" and threading.active_count() == 1 and len(os.sched_getaffinity(0)) > 1


def _serve(function: Callable[[T], R], batches: Iterable[Sequence[T]], sending: int) -> NoReturn:
    try:
        with os.fdopen(sending, "wb") as pipe:
            for batch in batches:
                data = marshal.dumps([function(item) for item in batch])
                pipe.write(len(data).to_bytes(_HEADER) + data)
                pipe.flush()
    finally:
        os._exit(0)


def _receive(pipe: int, arriving: bytearray) -> Iterator[bytearray]:
    """Each batch that has now arrived whole. The start of the next stays in `arriving`."""
    with suppress(BlockingIOError):
        arriving += os.read(pipe, 1 << 20)
    while len(arriving) >= _HEADER:
        end = _HEADER + int.from_bytes(arriving[:_HEADER])
        if len(arriving) < end:
            return
        yield arriving[_HEADER:end]
        del arriving[:end]
