"""What the views of a scan and of metrics share: lines that fit the terminal, paths, times, findings."""

import re
import shutil
import textwrap
from pathlib import Path

import msgspec

from retro_ledger.sessions.findings import Finding
from retro_ledger.system import files
from retro_ledger.text import one_line


def wrapped(line: str, lead: str = "") -> list[str]:
    width = max(40, min(shutil.get_terminal_size().columns, 100))
    indent = " " * (len(lead) or 2)
    # A short command stays on one line, so that it can be copied. `one_line` leaves no NUL of its own.
    whole_commands = re.sub(r"`[^`]{1,60}`", lambda found: found[0].replace(" ", "\0"), one_line(line))
    lines = textwrap.wrap(
        whole_commands,
        width,
        initial_indent=lead,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [each.replace("\0", " ") for each in lines]


def short(path: str, start: Path) -> str:
    """A web address stays as it is."""
    return one_line(path if "://" in path else files.shown(Path(path), start, home=True))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "n/a"
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 3 * 3600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 72 * 3600 else f"{seconds / 86_400:.1f} d"


def finding_document(finding: Finding) -> dict[str, object]:
    return {name: value for name, value in msgspec.to_builtins(finding).items() if name != "anchor"}
