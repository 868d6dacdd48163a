"""Run a command in the project's own environment, making that first if need be.

    python3 scripts/dev.py [--tools] COMMAND [ARGUMENT]...

`--tools` also installs the linters, and the programs that some tests drive.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
ENVIRONMENT = PROJECT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def install(extras: str) -> None:
    recipe = b"".join((PROJECT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = ENVIRONMENT / f"installed-{extras}-{hashlib.sha256(recipe + bytes(PROJECT)).hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing into {ENVIRONMENT}", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True)
    pip = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"]
    subprocess.run([*pip, "--editable", f".[{extras}]"], cwd=PROJECT, check=True, stdout=sys.stderr)
    done.touch()


def main() -> int:
    tools = sys.argv[1:2] == ["--tools"]
    command = sys.argv[1 + tools :]
    if not command or sys.version_info < (3, 11):
        sys.exit(__doc__ if not command else "retro needs Python 3.11 or later")
    install("test,tools" if tools else "test")
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    return subprocess.call([shutil.which(command[0]) or command[0], *command[1:]])


if __name__ == "__main__":
    sys.exit(main())
