"""Time `retro observe` beside a Python that does nothing: `python -m bench.observe`.

It is the installed command, in a git repository of 1,000 retros, with the lock, the synced write and
the answer. Each figure is the median of interleaved runs, in CPU time (git's included) and in wall time.
"""

import os
import resource
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.ledgers import write_ledger
from retro_ledger import Ledger

RETROS = 1000
ROUNDS = 30
TARGET = 6
IDENTITY = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")
FAILURE = ("--command", "python seed.py", "--error", "bash: python: command not found")


def timed(root: Path, *command: str) -> tuple[float, float, bytes]:
    """A process's CPU seconds, wall seconds and output."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(root.parent), "LANG": "C.UTF-8"}
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=root, env=environment, check=True, stdout=subprocess.PIPE)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall, done.stdout


def main() -> None:
    retro = shutil.which("retro", path=sysconfig.get_path("scripts"))
    assert retro
    observe = (retro, "observe", "--agent", "bench")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        write_ledger(root, RETROS)
        timed(root, "git", "init", "--quiet")
        timed(root, "git", *IDENTITY, "commit", "--quiet", "--allow-empty", "--message=Start")
        timed(root, *observe, "The seed script found no python", *FAILURE, "--workaround", "Use python3")
        ledger = Ledger(root)
        ledger.drain("bench")
        ledger.recall("the table is built")
        commands = {
            "python -c pass": (sys.executable, "-c", "pass"),
            "a new problem": (*observe, "The staging bucket forbids uploads on weekends"),
            "a known problem": (*observe, ledger.harvest(top=1).problems[0].entries[0].description),
            "a known failure": (*observe, "Could not seed the database", *FAILURE),
        }
        for name, command in commands.items():
            # This also compiles the bytecode.
            if bool(timed(root, *command)[2]) != ("known" in name):
                raise SystemExit(f"observe did not answer rightly for {name}")
        rounds = [[timed(root, *command) for command in commands.values()] for _ in range(ROUNDS)]
        if len(ledger.pending("bench").entries) != 3 * (ROUNDS + 1):
            raise SystemExit("observe did not write every entry")
    medians = [
        (median(run[0] for run in runs), median(run[1] for run in runs)) for runs in zip(*rounds, strict=True)
    ]
    bare_cpu, bare_wall = medians[0]
    print(f"{'':16}{'CPU':>9}{'starts':>8}{'wall':>11}{'starts':>8}   (target: at most {TARGET} bare starts)")
    for name, (cpu, wall) in zip(commands, medians, strict=True):
        print(
            f"{name:16}{cpu * 1000:6.1f} ms{cpu / bare_cpu:8.1f}{wall * 1000:8.1f} ms{wall / bare_wall:8.1f}"
        )


if __name__ == "__main__":
    main()
