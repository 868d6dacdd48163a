"""What hooks tell each other: small ignored files, one a session, of which only the newest are kept.

Each change is one create, replace or delete. So there is no lock to wait for, and a kill tears nothing.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

import msgspec

from retro_ledger.agents.run import Run
from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.errors import RetroError
from retro_ledger.failures.lines import clip, telling_lines
from retro_ledger.iterables import grouped
from retro_ledger.redact import redact
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.text import digest, from_json, one_line
from retro_ledger.times import stamp

FOLDER = f"{layout.BUFFERS}/hooks"
LOG = f"{FOLDER}/errors.log"
MOST_SESSIONS = 200
MOST_ERRORS = 50
#: Not every agent says when it compacts its context, so a hint this old counts as lost.
HINT_SECONDS = 3600
#: A session's file takes no more failures once it is this large.
MOST_FAILURE_BYTES = 256 * 1024


class Ended(msgspec.Struct, frozen=True):
    """A session that is over, and how many hooks have tried to record it."""

    session: str
    agent: str
    transcript: str | None
    tries: int = 0

    @property
    def id(self) -> str | None:
        """None if the host gave none, and `session` holds a stand-in."""
        return None if self.session in (self.transcript, self.agent) else self.session


class HookState:
    def __init__(self, root: Path) -> None:
        self._root = root

    def claim(self, kind: str, key: str) -> bool:
        """True for only the first caller with this kind and key."""
        return _create(self._place(kind, key))

    def first_hint(self, payload: Payload, problem: str, today: date) -> bool:
        """Whether this listener has yet to hear of the problem, or has lost the hint since."""
        session = payload.session or str(today)
        path = self._place("hinted", session, f"{payload.listener} {problem}")
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > HINT_SECONDS:
                path.unlink()
        return _create(path)

    def forget_hints(self, session: str) -> None:
        path = self._path("hinted", session)
        for each in path.parent.glob(f"{path.name}-*"):
            each.unlink(missing_ok=True)

    def queue(self, ended: Ended) -> None:
        files.write(self._place("queue", ended.session), msgspec.json.encode(ended))

    def queued(self) -> list[Ended]:
        """Sessions that are not yet recorded in full, newest first."""
        return [ended for path in self._listed("queue") if (ended := from_json(files.peek(path), Ended))]

    def unqueue(self, ended: Ended) -> None:
        self._place("queue", ended.session).unlink(missing_ok=True)

    def owe_nudge(self, session: str, entries: int) -> None:
        """Count entries that a session left. A byte each, because two hooks may add at once."""
        if entries:
            files.append(self._place("nudges", session), b"." * entries)

    def claim_nudges(self) -> list[int]:
        """How many entries each session left that no briefing has told of. Each is given out once."""
        counts = []
        for path in self._listed("nudges"):
            with suppress(FileNotFoundError):
                size = path.stat().st_size
                path.unlink()
                counts += [size] if size else []
        return counts

    def note_failure(self, payload: Payload) -> None:
        """Keep a failed call of an agent whose transcripts hold no results, until its session ends."""
        if not (payload.session and payload.failed and payload.tool_kind == "shell"):
            return
        path = self._place("failures", payload.session)
        if not path.exists() or path.stat().st_size < MOST_FAILURE_BYTES:
            output = clip(redact(telling_lines(payload.output, failed=True)), 4000)
            # The leading newline keeps this line whole after a writer that was killed.
            files.append(path, "\n" + json.dumps([payload.call or "", _checksum(payload.command), output]))

    def add_results(self, session: str, run: Run) -> None:
        """Give each noted failure to the earliest shell call with its command. The others passed."""
        path = self._path("failures", session)
        failures = {}
        for number, line in enumerate(files.read_bytes(path).splitlines() if path.exists() else ()):
            with suppress(ValueError, TypeError):
                call, command, output = map(str, json.loads(line))
                # A call counts once, though two hooks may have seen it.
                failures[call or number] = command, output
        by_command = grouped(failures.values(), lambda failure: failure[0])
        for step in run.calls if failures else ():
            if step.kind == "shell" and step.outcome == "pending":
                waiting = by_command.get(_checksum(step.text))
                step.outcome = "failed" if waiting else "ok"
                step.output = waiting.pop(0)[1] if waiting else ""
                step.result_line = step.line

    def errors(self) -> list[str]:
        """The log's lines, oldest first."""
        path = layout.writable(self._root, LOG)
        return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []

    def log(self, now: datetime, message: str) -> None:
        """Never raises: there is nowhere else to tell."""
        with suppress(OSError, RetroError):
            lines = [*self.errors(), f"{stamp(now)} {one_line(redact(message), 400)}"]
            files.make_ignored(layout.writable(self._root, layout.BUFFERS))
            path = layout.writable(self._root, LOG)
            files.remove_leftovers(path)
            files.write(path, "\n".join(lines[-MOST_ERRORS:]) + "\n")

    @contextmanager
    def logging(self, now: datetime, step: str) -> Iterator[None]:
        """Log whatever goes wrong in one step, so that the next still runs."""
        try:
            yield
        except Exception as error:
            self.log(now, f"{step}: {error if isinstance(error, RetroError | OSError) else repr(error)}")

    def _path(self, kind: str, session: str, detail: str = "") -> Path:
        name = digest(session)[:16] + (detail and f"-{digest(detail)[:16]}")
        return layout.writable(self._root, f"{FOLDER}/{kind}/{name}")

    def _place(self, kind: str, session: str, detail: str = "") -> Path:
        """A session's file, with room made for it."""
        path = self._path(kind, session, detail)
        files.make_ignored(layout.writable(self._root, layout.BUFFERS))
        path.parent.mkdir(parents=True, exist_ok=True)
        for old in self._listed(kind)[MOST_SESSIONS - 1 :]:
            if old != path:
                old.unlink(missing_ok=True)
        return path

    def _listed(self, kind: str) -> list[Path]:
        # A name with a dot is a write that is under way.
        return files.newest_first(layout.writable(self._root, f"{FOLDER}/{kind}").glob("[!.]*"))


def _create(path: Path) -> bool:
    """False if the file is there already."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _checksum(command: str) -> str:
    """Stands for a command, which may hold a secret. Only its start counts, as a transcript's is clipped."""
    return digest(command[:300])[:16]
