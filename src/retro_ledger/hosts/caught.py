"""Failed calls as the failure hook saw them, for an agent whose transcripts hold no results.

Each session has an ignored file of JSON lines. When it ends, they complete its transcript.
"""

import json
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.failures.excerpts import clip, telling_lines
from retro_ledger.redact import redact
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.text import slug

if TYPE_CHECKING:
    from retro_ledger.agents.run import Run

FOLDER = f"{layout.BUFFERS}/hooks/caught"
MOST_SESSIONS = 50
#: A session's file takes no more failures once it is this large.
MOST_BYTES = 1024 * 1024
#: Commands are told apart by their first characters. A transcript's reader keeps no fewer.
_COMMAND_START = 300


def note(root: Path, payload: Payload) -> None:
    if not (payload.session and payload.failed):
        return
    path = _path(root, payload.session)
    if not path.exists():
        files.make_ignored(layout.writable(root, layout.BUFFERS))
        path.parent.mkdir(parents=True, exist_ok=True)
        for old in files.newest_first(path.parent.iterdir())[MOST_SESSIONS - 1 :]:
            old.unlink(missing_ok=True)
    elif path.stat().st_size > MOST_BYTES:
        return
    output = clip(redact(telling_lines(payload.output, failed=True)), 4000)
    # The leading newline keeps this line whole after a writer that was killed.
    files.append(path, "\n" + json.dumps([payload.call or "", _checksum(payload.command), output]))


def complete(root: Path, session: str, run: "Run") -> None:
    """Give each failure to the earliest shell call with its command. The other shell calls passed."""
    from retro_ledger.agents.run import Call

    outputs = _outputs(_path(root, session))
    if not outputs:
        return
    for step in run.steps:
        if isinstance(step, Call) and step.kind == "shell" and step.outcome == "pending":
            waiting = outputs.get(_checksum(step.text))
            step.outcome = "failed" if waiting else "ok"
            step.output = waiting.pop(0) if waiting else ""
            step.result_line = step.line


def _outputs(path: Path) -> dict[str, list[str]]:
    """By command, oldest first. A call counts once, though two hooks may have seen it."""
    failures = {}
    for number, line in enumerate(files.read_bytes(path).splitlines() if path.exists() else ()):
        with suppress(ValueError, TypeError):
            call, command, output = map(str, json.loads(line))
            failures[call or number] = command, output
    outputs: dict[str, list[str]] = {}
    for command, output in failures.values():
        outputs.setdefault(command, []).append(output)
    return outputs


def _checksum(command: str) -> str:
    """A checksum, so that no secret in a command is stored."""
    return str(zlib.crc32(command[:_COMMAND_START].encode(errors="replace")))


def _path(root: Path, session: str) -> Path:
    return layout.writable(root, f"{FOLDER}/{slug(session) or 'unnamed'}")
