"""`hook`. It runs inside an agent's time limit, so it does without typer and always exits 0 in time.

The work is done in a thread that is abandoned when time is up. That is safe, because every write
survives a kill.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

from retro_ledger.agents import catalog, names
from retro_ledger.agents.record import Plugin
from retro_ledger.agents.wiring import payload
from retro_ledger.cli import console
from retro_ledger.errors import InputError, RetroError
from retro_ledger.hooks.hook_state import HookState
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.text import to_json
from retro_ledger.workspace import Workspace

#: The tightest host allows one second, and its shell takes some of that.
SECONDS = 0.85
USAGE = "usage: retro hook start|end --agent NAME"


def hook() -> None:
    """Called by an agent: hook start|end --agent NAME.

    Reads the agent's payload on stdin. `start` prints a briefing, and `end` records the session's
    friction. Always exits 0, within a second. `retro init --agent NAME` sets both up.
    """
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
    seconds = _seconds()
    # The CPU time used so far is the nearest measure of how long ago the process began.
    deadline = time.monotonic() + seconds - time.process_time()
    fields: dict[str, object] = {}
    _within(seconds / 4, lambda: fields.update(_read_stdin()))
    told = payload.read("", fields).folder
    start = told if told and folder == Path() and told.is_dir() else folder
    workspace = Workspace(start, lambda: datetime.now(UTC))
    state = HookState(workspace.root)
    active = layout.holds_ledger(workspace.root) and not workspace.disabled
    try:
        moment, agent = _parse(args)
    except RetroError as error:
        console.note(f"error: {error}")
        return state.log(workspace.now(), f"hook {' '.join(args)}: {error}") if active else None
    if not active:
        return None
    said, step = [""], f"hook {moment} --agent {agent}"

    def work() -> None:
        with state.logging(workspace.now(), step):
            _MOMENTS[moment](workspace, payload.read(agent, fields), deadline, said.append)

    in_time = _within(deadline - time.monotonic(), work)
    if said[-1]:
        sys.stdout.write(said[-1] + "\n")
        sys.stdout.flush()
    if not in_time:
        _within(0.05, lambda: state.log(workspace.now(), f"{step}: stopped after {seconds:g} s"))
    return None


def _start(workspace: Workspace, told: payload.Payload, deadline: float, say: Callable[[str], None]) -> None:
    from retro_ledger.hooks.briefing import drafts
    from retro_ledger.views.briefing import render

    for draft in drafts(workspace, told, deadline):
        say((text := render(draft)) and _answer(told.agent, text))


def _answer(agent: str, text: str) -> str:
    wiring = catalog.AGENTS[agent].wiring
    return text if isinstance(wiring, Plugin) else to_json(wiring.answer(wiring.hooks[0].event, text))


def _end(workspace: Workspace, told: payload.Payload, deadline: float, say: Callable[[str], None]) -> None:
    from retro_ledger.hooks.session_end import end

    end(workspace, told, deadline)


_MOMENTS = {"start": _start, "end": _end}


def _parse(args: list[str]) -> tuple[str, str]:
    match [part for arg in args for part in arg.split("=", 1)]:
        case [moment, "--agent", name] | ["--agent", name, moment] if moment in _MOMENTS:
            return moment, names.required(name).name
    raise InputError(USAGE)


def _seconds() -> float:
    with suppress(KeyError, ValueError):
        if 0 < (seconds := float(os.environ["RETRO_HOOK_SECONDS"])) <= 600:
            return seconds
    return SECONDS


def _read_stdin() -> dict[str, object]:
    """The payload as soon as it is whole, because a host may never close stdin."""
    data = b""
    with suppress(OSError):
        while not os.isatty(0) and len(data) < files.MAX_BYTES and (chunk := os.read(0, 1 << 20)):
            data += chunk
            with suppress(ValueError, RecursionError):
                return fields if isinstance(fields := json.loads(data), dict) else {}
    return {}


def _within(seconds: float, work: Callable[[], None]) -> bool:
    """Whether the work finished in time."""
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    return not thread.is_alive()
