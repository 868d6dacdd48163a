"""A failure in the form that is stored: redacted, bounded and with no home folder."""

import shlex

from retro_ledger.failures.lines import clip, telling_lines
from retro_ledger.model import Failure
from retro_ledger.redact import scrub

MAX_COMMAND = 500
MAX_ERROR = 1500


def kept(command: str, output: str) -> Failure:
    """What is worth keeping of a failed call. Long text is cut, never refused."""
    command = scrub(clip(command.strip(), 20 * MAX_COMMAND))
    error = scrub(telling_lines(output, failed=True))
    if len(command) > MAX_COMMAND or len(error) > MAX_ERROR:
        command, error = _failing_part(command, error)
    return Failure(clip(command, MAX_COMMAND), clip(error, MAX_ERROR))


def _failing_part(command: str, error: str) -> tuple[str, str]:
    """Of what is too long, the part that failed and the lines that say why."""
    from retro_ledger.failures.causes import causes

    found = causes(command, error)
    if found and found[0].command and found[0].command.lead and len(command) > MAX_COMMAND:
        command = shlex.join(found[0].command.words)
    reasons = "\n".join(cause.line for cause in found[:4])
    return command, reasons if reasons and len(error) > MAX_ERROR else error
