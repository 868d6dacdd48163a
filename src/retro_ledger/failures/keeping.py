"""A failure in the form that is stored: redacted, bounded and with no home folder."""

import re

from retro_ledger.failures.excerpts import clip, telling_lines
from retro_ledger.model import Failure
from retro_ledger.redact import redact

MAX_COMMAND = 500
MAX_ERROR = 1500
_HOME = r"(?:/home/|/Users/|\b[A-Za-z]:[\\/]+Users[\\/]+)[^\\/\s:'\"]+"


def kept(command: str, output: str) -> Failure:
    """What is worth keeping of a failed call. Long text is cut, never refused."""
    command = redact(clip(command.strip(), 20 * MAX_COMMAND))
    error = redact(telling_lines(output, failed=True))
    return Failure(clip(homeless(command), MAX_COMMAND), clip(homeless(error), MAX_ERROR))


def homeless(text: str) -> str:
    """The text with `~` for each home folder, whose name is a person's."""
    return re.sub(_HOME, "~", text)
