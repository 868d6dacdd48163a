"""Bounded reads, and writes that are atomic, locked and confined to a folder."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from retro_ledger.errors import FormatError, RetroError

MAX_BYTES = 8 * 1024 * 1024
BOM = "\ufeff"


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The content of a regular file of at most `limit` bytes, or a FormatError that says why not."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise FormatError("not a regular file", path=str(path))
        if status.st_size > limit:
            raise FormatError(f"larger than the limit of {limit / 2**20:g} MiB", path=str(path))
        return path.read_bytes()
    except OSError as error:
        raise FormatError(f"cannot be read: {error.strerror}", path=str(path)) from None


def decode(data: bytes, path: Path | str = "") -> str:
    """UTF-8 text with its BOM and line ends as they are."""
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FormatError("not UTF-8 text; save the file as UTF-8", line, str(path)) from None


def read_exact(path: Path, limit: int = MAX_BYTES) -> str:
    """Text to edit: written back, it gives the same bytes."""
    return decode(read_bytes(path, limit), path)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Text to parse: no BOM, and every line ends in LF."""
    return plain(read_exact(path, limit))


def plain(text: str) -> str:
    """The text without its BOM, and with LF for every line end."""
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def newline_of(text: str) -> str:
    """The line end that lines added to this text should have."""
    return "\r\n" if "\r\n" in text else "\n"


def appended(text: str, added: str, *, gap: bool = True) -> str:
    """The text with lines added in its own line ends, after a blank line unless `gap` is off."""
    newline = newline_of(text)
    if plain(text) and not text.endswith("\n"):
        text += newline
    if gap and plain(text) and not plain(text).endswith("\n\n"):
        text += newline
    return text + (plain(added).rstrip("\n") + "\n").replace("\n", newline)


def names_in(folder: Path) -> list[str]:
    """In order. A folder that is not there has none."""
    return sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []


def justfile(folder: Path) -> str:
    """The name of the folder's justfile, which `just` finds in any letter case, or the usual name."""
    return next((name for name in names_in(folder) if name.lower() in ("justfile", ".justfile")), "justfile")


def inside(folder: Path, name: str | Path) -> Path:
    """Resolve `name` below `folder`, and refuse it if a symlink or `..` leads out or into `.git`."""
    base = Path(os.path.realpath(folder))
    path = Path(os.path.realpath(base / name))
    if not path.is_relative_to(base):
        raise RetroError(f"{name} leads outside {folder}, so nothing was written there")
    if any(part.lower() == ".git" for part in path.relative_to(base).parts):
        raise RetroError(f"{name} leads into .git, so nothing was written there")
    return path


def write(path: Path, content: str | bytes, *, if_still: bytes | None = None) -> bool:
    """Create or replace a file in one step, keeping its mode. A failure leaves the old file whole.

    With `if_still`, a file whose content is something else by then is left alone, and this is False.
    """
    # The new file grows in a folder that ignores itself, so that git sees nothing of a write that is killed.
    folder = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.tmp")
    temporary = folder / "new"
    folder.mkdir(parents=True)
    try:
        (folder / ".gitignore").write_bytes(b"*")
        with temporary.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        if if_still is not None and path.exists() and path.read_bytes() != if_still:
            return False
        temporary.replace(path)
        return True
    finally:
        _remove_unfinished(folder)


def remove_leftovers(path: Path) -> None:
    """Delete what a process left beside `path` when it was killed while writing it."""
    for leftover in path.parent.iterdir() if path.parent.is_dir() else ():
        if leftover.name.startswith(f".{path.name[:40]}.") and leftover.suffix == ".tmp":
            _remove_unfinished(leftover)


def _remove_unfinished(leftover: Path) -> None:
    if leftover.is_symlink() or not leftover.is_dir():
        leftover.unlink(missing_ok=True)  # The first release wrote a plain file.
        return
    for name in ("new", ".gitignore"):
        (leftover / name).unlink(missing_ok=True)
    leftover.rmdir()


def append(path: Path, content: str | bytes) -> None:
    """Add to a file and sync it. A failure takes back whatever part was written."""
    data = content.encode() if isinstance(content, str) else content
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def newest_first(paths: Iterable[Path]) -> list[Path]:
    """By the time of their last change, and without those that are deleted meanwhile."""
    dated = []
    for path in paths:
        with suppress(FileNotFoundError):
            dated.append((path.stat().st_mtime_ns, path))
    return [path for _, path in sorted(dated, reverse=True)]


def make_ignored(folder: Path) -> None:
    """Create a folder that git ignores, with no need for a rule elsewhere."""
    folder.mkdir(parents=True, exist_ok=True)
    rule = folder / ".gitignore"
    if not os.path.lexists(rule):
        write(rule, "*\n")


@contextmanager
def locked(folder: Path, timeout: float = 30) -> Iterator[None]:
    """Hold the lock of an ignored folder. The system frees it when its process dies."""
    make_ignored(folder)
    path = inside(folder, ".lock")
    with _lock_if_free(path) or _wait_for_lock(path, timeout):
        yield


def _wait_for_lock(path: Path, timeout: float) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    try:
        return FileLock(path).acquire(timeout=timeout, poll_interval=0.01)
    except Timeout:
        raise RetroError(f"another process has held {path} for {timeout:g} s; try again") from None


def _lock_if_free(path: Path) -> ExitStack | None:
    """Take the lock as filelock does on Unix, without importing it: that is a quarter of `observe`.

    Waiting, other systems and every failure are left to filelock.
    """
    if os.name != "posix":
        return None
    import fcntl

    with suppress(OSError), ExitStack() as unless_locked:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        unless_locked.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Some versions of filelock delete the file as they let go.
        if os.fstat(descriptor).st_nlink:
            return unless_locked.pop_all()
    return None


def peek(path: Path, limit: int = 2**30) -> bytes:
    """Content to search or to try, whatever state the file is in. Empty if there is none to read."""
    try:
        return read_bytes(path, limit)
    except FormatError:
        return b""


def shown(path: Path, start: Path, *, home: bool = False) -> str:
    """The path from `start` if it lies below that, else with `home` from `~`, else whole."""
    if path.is_relative_to(start):
        return path.relative_to(start).as_posix()
    if home and path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home()).as_posix()}"
    return str(path)
