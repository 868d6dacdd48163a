"""Install the project outside the checkout, from a wheel and from a git URL, and run the loop with each."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent


def run_loop(folder: Path, source: str) -> None:
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", source], check=True, cwd=folder)
    (work := folder / "work").mkdir()
    sealed = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    sealed |= {"HOME": str(folder), "USERPROFILE": str(folder)}

    def call(*command: object) -> str:
        return subprocess.check_output(
            command, cwd=work, env=sealed, stdin=subprocess.DEVNULL, encoding="utf-8"
        )

    def commit() -> None:
        call("git", "add", "--all")
        call("git", "-c", "user.name=Smoke", "-c", "user.email=smoke@example.com", "commit", "-qm", "Work")

    retro = programs / "retro"
    call("git", "init", "--quiet", "--initial-branch=main")
    call(retro, "init", "--agent", "claude-code", "--agent", "opencode", "--agent", "pi")
    call(retro, "observe", "The seed script needs python3", "--workaround", "Called python3 by hand")
    call(retro, "drain")
    commit()
    diff = json.loads(call(retro, "encode", "DL-001", "--run", "git grep -q python3 AGENTS.md", "--json"))[
        "diff"
    ]
    call(retro, "verify", "--yes")
    call("git", "apply", diff)
    commit()
    call(retro, "check", "--strict")
    (fix,) = json.loads(call(retro, "value", "--json"))["fixes"]
    page = call(retro, "harvest", "--format", "html")
    if (fix["state"], fix["proved"]) != ("landed", True) or fix["title"] not in page:
        sys.exit(f"The loop went wrong when installed from {source}: {fix}")
    sessions = PROJECT / "docs/examples/sessions"
    fixes = json.loads(call(retro, "fix", sessions, "--apply", "--json"))["fixes"]
    if (
        not fixes
        or "seed.sh" not in call("git", "diff")
        or "seed.sh" not in call(retro, "scan", sessions, "--packet")
    ):
        sys.exit(f"`retro fix` went wrong when installed from {source}: {fixes}")
    print(f"The loop runs when installed from {source}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(
            [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", name, PROJECT], check=True
        )
        run_loop(Path(name, "wheel"), str(next(Path(name).glob("*.whl"))))
        run_loop(Path(name, "git"), f"git+{PROJECT.as_uri()}")


if __name__ == "__main__":
    main()
