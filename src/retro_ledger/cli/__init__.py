"""The command line: parse, call the ledger, show. The only place that prints, prompts or exits."""

import gc
import io
import os
import signal
import sys

from retro_ledger.cli import console
from retro_ledger.errors import ChoiceError, DisabledError, RetroError


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # Arguments and file names are UTF-8 whatever the locale, and Python settles that at start-up.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "retro_ledger", *sys.argv[1:]])
    # A command is short-lived and makes few cycles, while collecting a large ledger's objects is slow.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Being told to stop unwinds like Ctrl-C does, so worktrees and child processes are cleaned up.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(run(sys.argv[1:]))
    finally:
        gc.freeze()  # Python would otherwise collect once more as it exits.


def run(args: list[str]) -> int:
    """The one place where an error becomes a message and an exit code."""
    folder, rest = (args[1], args[2:]) if args[:1] == ["-C"] and args[1:] else (".", args)
    try:
        _dispatch(args, folder, rest)
        sys.stdout.flush()
    except DisabledError as error:
        for_a_program = "--json" in rest or (
            rest[0] == "harvest" and any(it.endswith("jsonl") for it in rest)
        )
        if for_a_program or rest[0] not in ("observe", "drain"):
            console.note(str(error))
        return 3 if for_a_program else 0
    except RetroError as error:
        console.note(f"error: {error}")
        return 2 if isinstance(error, ChoiceError) else 1
    except BrokenPipeError:
        # Python would otherwise complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        console.note(f"error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        return 1
    except KeyboardInterrupt:
        console.note("")
        return 130
    return 0


def _dispatch(args: list[str], folder: str, rest: list[str]) -> None:
    """`observe` and `hook` run inside an agent's time limit, and importing typer would use much of it."""
    if rest[:1] == ["hook"] and "--help" not in rest:
        from retro_ledger.cli import hook

        hook.run(folder, rest[1:])
    from retro_ledger.cli import quick

    if not quick.run(folder, rest):
        from retro_ledger.cli.options import assembled

        assembled(rest[0] if rest else "")(args, prog_name="retro")
