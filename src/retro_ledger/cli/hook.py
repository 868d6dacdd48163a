"""`hook`. It runs inside an agent's time limit, so it does without typer and always exits 0 in time.

The work is done in a thread that is abandoned when time is up. That is safe, because every write
survives a kill. `failure` runs after many a shell call, so whatever it can do without is imported late.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from retro_ledger.agents import catalog
from retro_ledger.agents.wiring import payload
from retro_ledger.cli import console
from retro_ledger.errors import InputError, RetroError
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.workspace import Workspace

USAGE = "usage: retro hook start|failure|end --agent NAME"
#: The share of an agent's limit that a hook may use. The rest is for the shell that starts it.
_SHARE = 0.8
#: The share of that which it waits for a payload.
_SHARE_FOR_STDIN = 0.25


def hook() -> None:
    console.note(USAGE)


def run(folder: str, args: list[str]) -> NoReturn:
    try:
        # A judge is an agent that retro started, and its session must not feed the ledger.
        if not os.environ.get("RETRO_JUDGING"):
            _run(Path(folder), args)
        sys.stdout.flush()
    finally:
        # Whatever went wrong, and without waiting for an abandoned thread.
        os._exit(0)


def _run(folder: Path, args: list[str]) -> None:
    try:
        moment, agent = _parse(args)
    except RetroError as error:
        console.note(f"error: {error}")
        _log(_first_active([folder]), f"hook {' '.join(args)}: {error}")
        return
    # The CPU time used so far is the nearest measure of how long ago the process began.
    began = time.monotonic() - time.process_time()
    fields: dict[str, object] = {}
    _within(_seconds(agent, moment) * _SHARE_FOR_STDIN, lambda: fields.update(_read_stdin()))
    sent = payload.read(agent, fields)
    if moment == "failure" and not sent.may_hold_failure():
        return
    workspace = _first_active(_folders(folder, agent, sent))
    if workspace is None:
        return
    seconds = _seconds(agent, moment, workspace)
    deadline = began + seconds
    answers, step = [""], f"hook {moment} --agent {agent.name}"

    def work() -> None:
        try:
            for answer in _answers(moment, workspace, sent, deadline):
                answers.append(answer)
        except Exception as error:
            _log(workspace, f"{step}: {error if isinstance(error, RetroError | OSError) else repr(error)}")

    in_time = _within(deadline - time.monotonic(), work)
    text = answers[-1]
    if text:
        sys.stdout.write(payload.answer(sent, moment, text) + "\n")
        sys.stdout.flush()
    if not in_time:
        _within(0.2, lambda: _log(workspace, f"{step}: stopped after {seconds:g} s"))


def _answers(moment: str, workspace: Workspace, sent: payload.Payload, deadline: float) -> Iterator[str]:
    """Do the moment's work. Each answer replaces the one before."""
    if moment == "start":
        from retro_ledger.hosts.briefing import drafts
        from retro_ledger.views.briefing import render

        yield from map(render, drafts(workspace, sent, deadline))
    elif moment == "failure":
        from retro_ledger.hosts import failure

        yield failure.hint(workspace, sent)
        failure.remember(workspace, sent)
    else:
        from retro_ledger.hosts.session_end import end

        end(workspace, sent, deadline)


def _parse(args: list[str]) -> tuple[str, catalog.Agent]:
    match [part for arg in args for part in arg.split("=", 1)]:
        case [moment, "--agent", name] | ["--agent", name, moment] if moment in ("start", "failure", "end"):
            return moment, catalog.required(name)
    raise InputError(USAGE)


def _seconds(agent: catalog.Agent, moment: str, workspace: Workspace | None = None) -> float:
    with suppress(KeyError, ValueError):
        seconds = float(os.environ["RETRO_HOOK_SECONDS"])
        if 0 < seconds <= 600:
            return seconds
    # A failure hook is over long before any limit, and has no time to spare for looking its own up.
    if workspace is None or moment == "failure":
        return agent.hook(moment).seconds * _SHARE
    from retro_ledger.agents.wiring.parts import allowed_seconds

    return allowed_seconds(workspace.root, agent, moment) * _SHARE


def _folders(given: Path, agent: catalog.Agent, sent: payload.Payload) -> list[Path]:
    """Where to look for the ledger. A session that has gone to a scratch folder still has its project."""
    if given != Path():
        return [given]
    project = os.environ.get(agent.project_variable)
    return [folder for folder in (sent.folder, project and Path(project), given) if folder]


def _first_active(folders: list[Path]) -> Workspace | None:
    """The first of the folders' ledgers, unless that one is disabled."""
    for folder in folders:
        with suppress(OSError, RetroError):
            workspace = Workspace(folder)
            if layout.holds_ledger(workspace.root):
                return None if workspace.disabled else workspace
    return None


def _log(workspace: Workspace | None, message: str) -> None:
    from retro_ledger.hosts.hook_state import HookState

    if workspace:
        HookState(workspace.root).log(workspace.now(), message)


def _read_stdin() -> dict[str, object]:
    """The payload as soon as it is whole, because an agent may never close stdin."""
    data = bytearray()
    with suppress(OSError):
        while not os.isatty(0) and len(data) < files.MAX_BYTES:
            chunk = os.read(0, 1 << 20)
            if not chunk:
                break
            data += chunk
            if chunk.rstrip().endswith(b"}"):
                with suppress(ValueError, RecursionError):
                    return dict(json.loads(data.decode("utf-8-sig", "replace")))
    return {}


def _within(seconds: float, work: Callable[[], None]) -> bool:
    """Whether the work finished in time."""
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    return not thread.is_alive()
