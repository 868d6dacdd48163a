"""The terminal: data goes to stdout, everything else to stderr, and no control character to either."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from retro_ledger.errors import FormatError, RetroError
from retro_ledger.system import files
from retro_ledger.text import printable, to_json

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.progress import Progress

JSON_VERSION = "1.0.0"


def out(text: str) -> None:
    sys.stdout.write(printable(text) + "\n")


def note(text: str) -> None:
    """At a terminal, sentences wrap between words. Indented lines are commands or lists, and stay whole."""
    sys.stdout.flush()
    lines = printable(text).split("\n")
    if sys.stderr.isatty():
        import shutil
        import textwrap

        width = shutil.get_terminal_size().columns
        wrapper = textwrap.TextWrapper(
            width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        lines = [line if line.startswith(" ") else wrapper.fill(line) for line in lines]
    sys.stderr.write("\n".join(lines) + "\n")


def warn(warnings: Iterable[object]) -> None:
    for warning in warnings:
        note(f"warning: {warning}")


def out_json(document: Mapping[str, object], *, compact: bool = False) -> None:
    """Print a JSON document, led by its `schema_version`."""
    indent = 2 if sys.stdout.isatty() and not compact else None
    sys.stdout.write(to_json({"schema_version": JSON_VERSION, **document}, indent) + "\n")


def show(view: "RenderableType", *, stderr: bool = False) -> None:
    """Print a view. It must have passed other people's text through `printable` or `one_line`."""
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(view)
    console.file.write("".join(line.rstrip(" ") + "\n" for line in captured.get().splitlines()))
    console.file.flush()


def read_stdin() -> str:
    data = sys.stdin.buffer.read(files.MAX_BYTES + 1) if sys.stdin else b""
    if len(data) > files.MAX_BYTES:
        raise FormatError(f"larger than the limit of {files.MAX_BYTES >> 20} MiB", path="stdin")
    return files.decode(data, "stdin").removeprefix(files.BOM)


def read_output() -> str:
    """What a program printed. Of more than the limit only both ends are kept, and no byte is refused."""
    if not sys.stdin:
        return ""
    half = files.MAX_BYTES // 2
    head, tail = sys.stdin.buffer.read(half), b""
    for chunk in iter(lambda: sys.stdin.buffer.read(half), b""):
        tail = (tail + chunk)[-half:]
    return (head + tail).decode("utf-8-sig", "replace")


def interactive() -> bool:
    """Whether a person can see a question and answer it."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    """One line from the person. The end of input counts as Ctrl-C."""
    sys.stdout.flush()
    sys.stderr.write(printable(question))
    sys.stderr.flush()
    if not (answer := sys.stdin.readline()):
        raise KeyboardInterrupt
    return answer.strip()


def require_consent(question: str, *, yes: bool) -> None:
    """Return only if `--yes` was given or the person agrees."""
    if yes:
        return
    if not interactive():
        raise RetroError("this needs your consent, and there is no terminal to ask at; add --yes")
    if ask(f"{question} [y/N] ").lower() not in ("y", "yes"):
        raise RetroError("declined; nothing was changed")


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None] | None]:
    """At a terminal, give a callback `(stage, done, total)` that draws a passing progress bar."""
    if not sys.stderr.isatty():
        yield None
        return
    with ExitStack() as drawing:

        @cache
        def bar() -> "Progress":
            """Made when first needed, so that quick work draws nothing."""
            from rich.console import Console
            from rich.progress import Progress

            # With no thread to refresh it, work under the bar may still fork to use other cores.
            made = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False, auto_refresh=False
            )
            made.add_task("")
            return drawing.enter_context(made)

        yield lambda stage, done, total: bar().update(
            bar().task_ids[0], description=stage, completed=done, total=total or None, refresh=True
        )
