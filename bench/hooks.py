"""Time `retro hook` beside the tightest host's limit of one second: `python -m bench.hooks`.

Every run is a new process in a fresh copy of a git repository, and is measured in CPU time, start-up
and git included. Each hook does its most: `start` finds a regression, and `end` scans and drains.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.ledgers import write_ledger
from bench.scan import RETRO, write_transcript
from retro_ledger import Ledger

LIMIT = 1.0
LESSON = (
    "---\nid: l{0}\nscope: [repo]\nevidence: PR {0}\nstatus: approved\nversion: 1\ncreated: 2026-01-01\n---\n"
    "Amounts in table {0} are whole cents, and are converted only at the edge of the API.\n"
)


def write_project(root: Path, retros: int) -> None:
    """A ledger with ten lessons, a fix that did not hold, and five entries in the buffer."""
    write_ledger(root, retros)
    (root / ".agents/lessons").mkdir(parents=True)
    for number in range(10):
        (root / f".agents/lessons/{number:03}-l{number}.md").write_text(LESSON.format(number))
    git = ["git", "-C", str(root), "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    for command in ("init -q", "add -A", "-c gc.auto=0 commit -qm Start"):
        subprocess.run([*git, *command.split()], check=True)
    ledger = Ledger(root)
    worst = ledger.harvest().problems[0]
    head = subprocess.run([*git, "rev-parse", "HEAD"], check=True, capture_output=True, text=True).stdout
    ledger.mark("encoded", worst.entries[0].ref, resolved_by=head.strip())
    ledger.observe(worst.entries[0].description, agent="claude-code")
    ledger.drain("claude-code")
    ledger.observe(
        *(f"Step {number} of the build is undocumented" for number in range(5)), agent="claude-code"
    )


def measure(project: Path, moment: str, transcript: Path, *, hurried: bool) -> tuple[float, float]:
    """CPU and wall seconds. Unless `hurried`, the hook has no deadline and must finish all of its work."""
    root = project.with_name("copy")
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(project, root)
    environment = {"PATH": os.environ["PATH"], "HOME": str(root.parent)}
    environment |= {} if hurried else {"RETRO_HOOK_SECONDS": "100"}
    command = [sys.executable, "-c", RETRO, "hook", moment, "--agent", "claude-code"]
    payload = json.dumps({"session_id": "s1", "transcript_path": str(transcript)}).encode()
    before, started = os.times(), time.monotonic()
    done = subprocess.run(command, input=payload, capture_output=True, cwd=root, env=environment, check=True)
    wall, after = time.monotonic() - started, os.times()
    if not hurried:
        left = Ledger(root).pending("claude-code").entries
        finished = b"Regressed" in done.stdout if moment == "start" else {it.finding for it in left} == {True}
        if not finished:
            raise SystemExit(f"hook {moment} did not do all of its work")
    return sum(after[2:4]) - sum(before[2:4]), wall


def bare_python() -> float:
    before = os.times()
    for _ in range(20):
        subprocess.run([sys.executable, "-c", "pass"], check=True)
    return (sum(os.times()[2:4]) - sum(before[2:4])) / 20


def main() -> None:
    """Print each timing beside its target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="runs to take the median of")
    rounds = parser.parse_args().rounds
    python = bare_python()
    print(f"python -c pass: {python:.3f} s CPU")
    for retros, megabytes, hurried in ((200, 5, False), (3000, 100, True)):
        with tempfile.TemporaryDirectory() as folder:
            project, transcript = Path(folder, "project"), Path(folder, "session.jsonl")
            write_project(project, retros)
            write_transcript(transcript, megabytes)
            for moment, size in (("start", f"{retros:,} retros"), ("end", f"{megabytes} MB")):
                costs = [measure(project, moment, transcript, hurried=hurried) for _ in range(rounds)]
                cpu, wall = map(median, zip(*costs, strict=True))
                # A hook that stops at its deadline is held to the clock; one that finishes, to its cost.
                cost, kind, target = (wall, "wall", 1.0) if hurried else (cpu, "CPU", 0.5)
                print(
                    f"{moment:<6}{size:>12} {cost:.2f} s {kind:<4} {cpu / python:>3.0f}x python, "
                    f"{cost / LIMIT:.0%} of the limit (under {target:.0%}): "
                    + ("met" if cost < target * LIMIT else "MISSED"),
                    flush=True,
                )


if __name__ == "__main__":
    main()
