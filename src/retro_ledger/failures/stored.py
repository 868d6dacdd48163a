"""A failure in the form that is stored: redacted, bounded and with no home folder."""

import re
import shlex

from retro_ledger.failures.excerpts import clip, telling_lines
from retro_ledger.model import Failure
from retro_ledger.redact import redact

MAX_COMMAND = 500
MAX_ERROR = 1500
#: Only where a path starts: `src/pages/home/index.tsx` is nobody's home.
_HOME = r"(?<![\w.-])(?:/home/|(?:/mnt)?(?:/[a-z])?/Users/|[A-Za-z]:[\\/]+Users[\\/]+)[^\\/\s:'\"]+"
#: Agents name a project's folders after its path, as in `-home-ann-shop`.
_DASHED_HOME = r"(?<=[/\\])(?:--?|[A-Za-z]--)(?:home|Users)-[^/\\\s-]+(?=-[^/\\\s]*[/\\])"


def kept(command: str, output: str) -> Failure:
    """What is worth keeping of a failed call. Long text is cut, never refused."""
    command = homeless(redact(clip(command.strip(), 20 * MAX_COMMAND)))
    error = homeless(redact(telling_lines(output, failed=True)))
    if len(command) > MAX_COMMAND or len(error) > MAX_ERROR:
        command, error = _core(command, error)
    return Failure(clip(command, MAX_COMMAND), clip(error, MAX_ERROR))


def _core(command: str, error: str) -> tuple[str, str]:
    """Of what is too long, the part that failed and the lines that say why."""
    from retro_ledger.failures.causes import causes

    found = causes(command, error)
    if found and found[0].command and found[0].command.lead and len(command) > MAX_COMMAND:
        command = shlex.join(found[0].command.words)
    reasons = "\n".join(cause.line for cause in found[:4])
    return command, reasons if reasons and len(error) > MAX_ERROR else error


def homeless(text: str) -> str:
    """The text with `~` for each home folder, whose name is a person's."""
    return re.sub(_DASHED_HOME, "~", re.sub(_HOME, "~", text))
