"""Why a call failed, as a key that is the same wherever the same thing goes wrong."""

import re
from dataclasses import dataclass
from typing import Literal

from retro_ledger.failures.known_causes import SHELL_SLIPS, STANDING
from retro_ledger.model import Failure

#: `standing` outlives the session, `slip` is the model's own mistake, and `work` is a red test or a
#: compile error. What is `unknown` is a problem only if it comes back.
Nature = Literal["standing", "slip", "work", "unknown"]


@dataclass(frozen=True, slots=True)
class Cause:
    """Two failures with one `key` are the same failure. `line` is the one that says why.

    `title` and `remedy` are general knowledge of the message, and are empty where there is none.
    """

    key: str
    line: str
    nature: Nature
    title: str = ""
    remedy: str = ""


def cause_of(failure: Failure) -> Cause | None:
    """None when the failure says nothing of its own, as with a bare exit code."""
    lines = [line for line in failure.error.split("\n") if not re.match(r"(?i)exit code|\s*$", line)]
    name = failure.command.partition(" ")[0]
    for known in (*STANDING, *SHELL_SLIPS):
        for line in lines:
            for pattern in known.patterns:
                if found := re.search(pattern, line):
                    subject = next(filter(None, found.groups()), name)
                    return Cause(known.key.format(subject), line, "standing", known.summary.format(subject))
    if not lines:
        return None
    return Cause(" ".join(re.findall(r"[^\W\d]\w*", lines[0])[:14]), lines[0], "unknown")
