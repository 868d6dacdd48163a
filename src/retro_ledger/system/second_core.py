"""Share work with forked processes. A process pool takes longer to start than most of our work does."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import NoReturn, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_HELPERS = 5


def mapped(
    function: Callable[[T], R],
    items: Sequence[T],
    *,
    worth_it_from: int,
    size: Callable[[T], int] = lambda item: 1,
    built_in: bool = False,
) -> Iterator[R]:
    """`map`, for a function that has no side effects and whose results can be pickled.

    One helper is started for each `worth_it_from` of the items' total `size`, as far as there are cores.
    Helpers start at the far end, and this process meets them wherever their speeds take them. It never
    waits, so the results and errors are the same if a helper is slow, dies or cannot be started.

    Results that are only of `built_in` types are sent with marshal, which keeps interned texts shared.
    """
    helpers = min(sum(map(size, items)) // worth_it_from, len(items) - 1, _spare_cores(), _MOST_HELPERS)
    return _shared(function, items, helpers, built_in) if helpers > 0 else map(function, items)


def _spare_cores() -> int:
    # Beside other threads, a forked process may inherit a lock that nobody will release.
    if not hasattr(os, "fork") or threading.active_count() > 1:
        return 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (cores or 1) - 1


def _shared(function: Callable[[T], R], items: Sequence[T], helpers: int, built_in: bool) -> Iterator[R]:
    """Each helper appends its results to a nameless file, which unlike a pipe never fills up."""
    import mmap
    import tempfile

    codec = import_module("marshal" if built_in else "pickle")

    # In shared memory: where each item's result ends in its file, and last, the item that we have reached.
    ends = memoryview(mmap.mmap(-1, 8 * (len(items) + helpers + 1))).cast("q")
    files: list[int] = []

    def serve(first: int, descriptor: int) -> NoReturn:
        try:
            with os.fdopen(descriptor, "wb") as file:
                for index in range(first, -1, -helpers):
                    if index <= ends[-1]:
                        break
                    file.write(codec.dumps(function(items[index])))
                    file.flush()
                    ends[index] = file.tell()
        finally:
            os._exit(0)

    with ExitStack() as cleanup:
        with suppress(OSError):
            for helper in range(helpers):
                files.append(cleanup.enter_context(tempfile.TemporaryFile()).fileno())
                child = os.fork()
                if child == 0:
                    serve(len(items) - 1 - helper, files[-1])
                cleanup.callback(_stop, child)
        for index, item in enumerate(items):
            ends[-1] = index
            if ends[index]:
                descriptor, start = files[(len(items) - 1 - index) % helpers], ends[index + helpers]
                yield codec.loads(os.pread(descriptor, ends[index] - start, start))
            else:
                yield function(item)


def _stop(child: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
