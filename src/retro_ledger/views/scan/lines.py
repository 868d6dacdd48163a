"""Plain lines that fit the terminal."""

import shutil
import textwrap
from pathlib import Path

from retro_ledger.text import one_line


def wrapped(line: str, lead: str = "") -> list[str]:
    width = max(40, min(shutil.get_terminal_size().columns, 100))
    indent = " " * (len(lead) or 2)
    return textwrap.wrap(
        one_line(line),
        width,
        initial_indent=lead,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )


def short(path: str, start: Path) -> str:
    for folder, prefix in ((start, ""), (Path.home(), "~/")):
        if Path(path).is_relative_to(folder):
            return one_line(prefix + str(Path(path).relative_to(folder)))
    return one_line(path)
