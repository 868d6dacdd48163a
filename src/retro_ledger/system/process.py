"""Run someone else's command under a time limit, and leave none of its processes behind."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from retro_ledger.errors import RetroError
from retro_ledger.system import git

_MARK = "RETRO_PROCESS"
_KEPT_BYTES = 4 * 1024 * 1024


class Finished(NamedTuple):
    """`exit_code` is None when the time ran out. Very long output keeps its end."""

    exit_code: int | None
    stdout: str
    stderr: str


def run(
    command: str | Sequence[str],
    *,
    cwd: Path,
    timeout: float,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
) -> Finished:
    """Run a shell line, or a program with its arguments. `env` is added to the environment."""
    mark = os.urandom(16).hex()
    # Files, not pipes: a background child that keeps a pipe open would make us wait for it.
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        source.write(stdin.encode("utf-8", "replace"))
        source.seek(0)
        try:
            child = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=cwd,
                stdin=source,
                stdout=out,
                stderr=err,
                env={**git.environment(), **(env or {}), _MARK: mark},
                start_new_session=True,
            )
        except OSError as error:
            raise RetroError(f"cannot run {error.filename or command}: {error.strerror}") from None
        try:
            exit_code: int | None = child.wait(timeout)
        except subprocess.TimeoutExpired:
            exit_code = None
        finally:
            _end_family(child, mark)
        return Finished(exit_code, _tail(out), _tail(err))


def _end_family(child: subprocess.Popen[bytes], mark: str) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
    # A daemon leaves the process group, but it keeps the mark that it inherited.
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(_MARK) == mark:
                process.kill()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_BYTES))
    return file.read().decode("utf-8", "replace")
