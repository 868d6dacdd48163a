"""Time `retro fix --apply` on 100 sessions beside their scan: `python -m bench.fix`.

Every run is a new process in a new repository, and each `fix` makes five fixes.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench.scan import RETRO, Session, report

RATIO = 2
PAGE = "# Shop\n\nRun `pytest -q` before you commit.\n\nThe linter reads `.golangci.yml`.\n"
#: A command, its error, and what the agent runs next.
TROUBLES = (
    ("pytest -q", "bash: pytest: command not found", "uv run pytest -q"),
    ("cat .golangci.yml", "cat: .golangci.yml: No such file or directory", "cat .golangci.yaml"),
    ("rg -n order src/*.ts", "zsh:1: no matches found: src/*.ts", "rg -n order src"),
    ("cargo test --lib", "error: no library targets found in package `shop`", "cargo test"),
    ("python seed.py", "bash: python: command not found", "python3 seed.py"),
)


class Troubled(Session):
    """An ordinary session that also meets one of the troubles."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        failing, error, working = TROUBLES[seed % len(TROUBLES)]
        self.calls = [(failing, f"Exit code 1\n{error}"), (working, "Done.")]

    def tool(self) -> tuple[str, dict[str, str], str]:
        if not self.calls:
            return super().tool()
        command, output = self.calls.pop(0)
        return "Bash", {"command": command}, output


def cpu(home: Path, *arguments: str) -> tuple[float, dict[str, list[object]]]:
    """The CPU time of a command and its children in a new repository, and the command's JSON."""
    folder = Path(tempfile.mkdtemp(dir=home))
    (folder / "CLAUDE.md").write_text(PAGE, encoding="utf-8")
    (folder / ".golangci.yaml").touch()
    options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": str(home)}, "check": True}
    for words in ("init -q", "add -A", "-c user.name=A -c user.email=a@example.com commit -qm Start"):
        subprocess.run(["git", *words.split()], capture_output=True, **options)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, "-c", RETRO, *arguments, "--json"], capture_output=True, **options)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, json.loads(done.stdout)


def main() -> None:
    """Print the timings, then the target and whether it is met."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="runs to take the median of")
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as name:
        home, past = Path(name), Path(name, "past")
        past.mkdir()
        for seed in range(100):
            session = Troubled(seed)
            lines = (json.dumps(record) + "\n" for _ in range(4) for record in session.turn())
            (past / f"{seed}.jsonl").write_text("".join(lines), encoding="utf-8")
        pairs = [
            (cpu(home, "scan", str(past)), cpu(home, "fix", str(past), "--apply")) for _ in range(rounds)
        ]
    if any(len(fixed["fixes"]) != 5 for _, (_, fixed) in pairs):
        raise SystemExit("`fix` did not make five fixes")
    scan, fix = (median(seconds for seconds, _ in runs) for runs in zip(*pairs, strict=True))
    print(f"100 sessions: scan {scan:.2f} s CPU, fix {fix:.2f} s CPU")
    report(f"{fix / scan:.1f} times the scan", f"at most {RATIO}", fix <= RATIO * scan)


if __name__ == "__main__":
    main()
