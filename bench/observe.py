"""Time `retro observe` beside a Python that does nothing: `python -m bench.observe`.

It is the installed command, in a git repository, with the lock and the synced write. Time is wall
time, since that is what an agent waits for.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

ROUNDS = 60
TARGET = 9


def main() -> None:
    retro = shutil.which("retro", path=sysconfig.get_path("scripts"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as folder:

        def seconds(*command: str) -> float:
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, env=environment, check=True)
            return time.perf_counter() - start

        def observe() -> float:
            return seconds(retro, "observe", "The seed script needs a running database", "--agent", "bench")

        seconds("git", "init", "--quiet")
        identity = (
            "-c",
            "user.name=Bench",
            "-c",
            "user.email=bench@example.com",
            "-c",
            "commit.gpgsign=false",
        )
        seconds("git", *identity, "commit", "--quiet", "--allow-empty", "--message=Start")
        observe()  # compiles the bytecode
        rounds = [(seconds(sys.executable, "-c", "pass"), observe()) for _ in range(ROUNDS)]
        buffer = Path(folder, "docs/harness/_buffers/bench.session-buffer.md").read_text(encoding="utf-8")
    if buffer.count("- id:") != ROUNDS + 1:
        raise SystemExit("observe did not write every entry")
    bare, ours = map(median, zip(*rounds, strict=True))
    print(f"python -c pass  {bare * 1000:6.1f} ms\nretro observe   {ours * 1000:6.1f} ms")
    print(f"observe costs {ours / bare:.1f} times a bare start (target: at most {TARGET})")


if __name__ == "__main__":
    main()
