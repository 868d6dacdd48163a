"""Time `retro hook`: `python -m bench.hooks [start|failure|end]`.

Every run is a new process in a git repository, and is measured in CPU time, start-up and git included.
`start` and `end` do their most: one finds a regression among 50 fixes, and the other scans and drains.
They are set beside the tightest agent's limit, and `failure` beside a bare Python start.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from uuid import uuid4

from bench.ledgers import sightings, write_ledger
from bench.scan import RETRO, write_transcript
from retro_ledger import Ledger, Observation

#: The seconds that the tightest agent allows. For `end`, that is with the hook of a first-release install.
LIMITS = {"start": 3.0, "end": 1.0}
FIXES = 50
#: The most that a failure hook with nothing to say may cost, in bare Python starts.
SILENT = 4.0
#: So many records may make it at most this much dearer.
RECORDS, WITH_RECORDS = 200, 1.1
RECORD = """key: service-{0}
title: Service {0} is down
remedy: Run `make up-{0}`
match:
  - error: 'Error: .*service{0}x (?:refused|dropped) \\w+'
    command: make
"""
KNOWN = ("python seed.py", "Exit code 127\nbash: python: command not found")
#: Failed calls that the ledger knows nothing of.
UNKNOWN = {
    "a red test": (
        "uv run pytest -q tests/test_cart.py",
        "Exit code 1\n"
        + "".join(f"tests/test_cart.py::test_case_{number} PASSED\n" for number in range(60))
        + "    def test_total():\n>       assert total([1, 2]) == 4\nE       AssertionError: assert 3 == 4\n"
        "FAILED tests/test_cart.py::test_total - AssertionError\n1 failed, 60 passed in 0.31s",
    ),
    "a missing file": (
        "cat src/cart/total.py",
        "Exit code 1\ncat: src/cart/total.py: No such file or directory",
    ),
    "an unknown error": ("make deploy", "Exit code 2\nError: the bucket policy forbids this upload"),
    "another missing tool": ("jq .name package.json", "Exit code 127\nbash: jq: command not found"),
}
FAILURES = (
    ("{0} --version", "bash: {0}: command not found"),
    ("cat docs/{0}.md", "cat: docs/{0}.md: No such file or directory"),
    ("pytest tests/test_{0}.py", "FAILED tests/test_{0}.py::test_{0} - TimeoutError\n1 failed in 30.02s"),
    ("npm run {0}", "Error: the {0} service refused the connection on its socket"),
)
LESSON = (
    "---\nid: l{0}\nscope: [repo]\nevidence: PR {0}\nstatus: approved\nversion: 1\ncreated: 2026-01-01\n---\n"
    "Amounts in table {0} are whole cents, and are converted only at the edge of the API.\n"
)


def write_project(root: Path, retros: int) -> None:
    """A ledger with ten lessons, 50 fixes of which one did not hold, and five entries in the buffer."""
    write_ledger(root, retros)
    (root / ".agents/lessons").mkdir(parents=True)
    for number in range(10):
        (root / f".agents/lessons/{number:03}-l{number}.md").write_text(LESSON.format(number))
    git(root, "init -q")
    git(root, "add -A")
    git(root, "commit -qm Start")
    ledger = Ledger(root)
    problems = ledger.harvest(top=FIXES).problems
    for number, problem in enumerate(problems):
        git(root, f"commit -q --allow-empty -m Fix-{number}")
        ledger.mark("encoded", problem.entries[0].ref, resolved_by=git(root, "rev-parse HEAD"))
    ledger.observe(problems[0].entries[0].description, agent="claude-code")
    ledger.drain("claude-code")
    ledger.observe(
        *(f"Step {number} of the build is undocumented" for number in range(5)), agent="claude-code"
    )
    ledger.recall("the table is built")


def git(root: Path, command: str) -> str:
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    arguments = ["git", "-C", str(root), *identity, *command.split()]
    return subprocess.run(arguments, check=True, capture_output=True, text=True).stdout.strip()


def timed(
    arguments: list[str], root: Path, stdin: object = "", **settings: str
) -> tuple[float, float, bytes]:
    """A Python process's CPU seconds, wall seconds and output."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(root.parent), **settings}
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    done = subprocess.run(
        [sys.executable, *arguments],
        input=json.dumps(stdin).encode(),
        capture_output=True,
        cwd=root,
        env=environment,
        check=True,
    )
    wall, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall, done.stdout


def hook(moment: str) -> list[str]:
    return ["-c", RETRO, "hook", moment, "--agent", "claude-code"]


def measure(project: Path, moment: str, transcript: Path, *, hurried: bool) -> tuple[float, float]:
    """CPU and wall seconds. Unless `hurried`, the hook has no deadline and must finish all of its work."""
    root = project.with_name("copy")
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(project, root)
    Ledger(root).recall("the table is built")
    payload = {"session_id": "s1", "transcript_path": str(transcript)}
    seconds = 0.8 * LIMITS[moment] if hurried else 100
    cpu, wall, said = timed(hook(moment), root, payload, RETRO_HOOK_SECONDS=str(seconds))
    if not hurried:
        left = Ledger(root).pending("claude-code").entries
        finished = b"Regressed" in said if moment == "start" else {it.finding for it in left} == {True}
        if not finished:
            raise SystemExit(f"hook {moment} did not do all of its work")
    return cpu, wall


def session_hooks(folder: Path, moments: list[str], rounds: int) -> None:
    for retros, megabytes, hurried in ((200, 5, False), (3000, 100, True)):
        project, transcript = folder / f"session-{retros}/project", folder / "session.jsonl"
        write_project(project, retros)
        write_transcript(transcript, megabytes if "end" in moments else 1)
        python = median(timed(["-c", "pass"], project)[0] for _ in range(20))
        for moment in moments:
            size = f"{retros:,} retros" if moment == "start" else f"{megabytes} MB"
            costs = [measure(project, moment, transcript, hurried=hurried) for _ in range(rounds)]
            cpu, wall = map(median, zip(*costs, strict=True))
            # A hook that stops at its deadline is held to the clock; one that finishes, to its cost.
            cost, kind, target = (wall, "wall", 1.0) if hurried else (cpu, "CPU", 0.5)
            print(
                f"{moment:<6}{size:>12} {cost:.2f} s {kind:<4} {cpu / python:>3.0f}x python, "
                f"{cost / LIMITS[moment]:.0%} of the limit (under {target:.0%}): "
                + ("met" if cost < target * LIMITS[moment] else "MISSED"),
                flush=True,
            )


def failure_hook(folder: Path, retros: int, rounds: int) -> None:
    root = folder / f"failure-{retros}/project"
    write_ledger(root, retros)
    git(root, "init -q")
    ledger = Ledger(root)
    ledger.observe(*known_failures(retros // 5), agent="codex")
    ledger.drain("codex")
    ledger.recall("the table is built")
    table = root / "docs/harness/_buffers/recall/table.sqlite"

    def fire(call: tuple[str, str], *, hint: bool = False) -> float:
        """The cost in bare Python starts, with one of those timed just before."""
        payload = {"session_id": str(uuid4()), "tool_input": {"command": call[0]}, "error": call[1]}
        python = timed(["-c", "pass"], root)[0]
        cpu, _, said = timed(hook("failure"), root, payload)
        if bool(said) != hint:
            raise SystemExit(f"hook failure said {said!r} for {call[0]}")
        return cpu / python

    def report(case: str, cost: float, verdict: str = "") -> None:
        print(f"failure {retros:>6,} retros, {case:<32}{cost:>4.1f}x python{verdict}", flush=True)

    for case, call in UNKNOWN.items():
        cost = median(fire(call) for _ in range(3 * rounds))
        report(f"silent: {case}", cost, f" (at most {SILENT}x): {'met' if cost <= SILENT else 'MISSED'}")
    report("with a hint", median(fire(KNOWN, hint=True) for _ in range(rounds)))
    ledger.observe("The seed script is undocumented", agent="codex")
    for case in ("stale table", "damaged table"):
        if case == "damaged table":
            table.write_bytes(b"not a database")
        # The hook starts at most one rebuild in a few seconds.
        table.with_name("build-started").unlink(missing_ok=True)
        old = table.stat().st_ino
        cost, started = fire(UNKNOWN["a red test"]), time.monotonic()
        while table.stat().st_ino == old:
            if time.monotonic() - started > 600:
                raise SystemExit("the table was never rebuilt")
            time.sleep(0.1)
        report(case, cost, f", and rebuilt in the background in {time.monotonic() - started:.0f} s")
        time.sleep(1)  # The builder exits, and lets go of its lock.
    fire(KNOWN, hint=True)


def records(folder: Path, rounds: int) -> None:
    """A silent hook in two ledgers that differ only by their records, timed in turn."""
    roots = [folder / f"records-{count}/project" for count in (0, RECORDS)]
    for root, count in zip(roots, (0, RECORDS), strict=True):
        write_ledger(root, 100)
        git(root, "init -q")
        (root / "docs/harness/problems").mkdir()
        for number in range(count):
            (root / f"docs/harness/problems/service-{number}.yaml").write_text(RECORD.format(number))
        hints = Ledger(root).recall("Error: service7x refused us", command="make")
        if bool(count) != any(hint.remedy == "Run `make up-7`" for hint in hints):
            raise SystemExit("the records gave no hint")
    command, error = UNKNOWN["an unknown error"]
    payload = {"session_id": "s1", "tool_input": {"command": command}, "error": error}
    pairs = [[timed(hook("failure"), root, payload)[0] for root in roots] for _ in range(3 * rounds)]
    ratio = median(with_records / without for without, with_records in pairs)
    verdict = "met" if ratio <= WITH_RECORDS else "MISSED"
    print(f"failure with {RECORDS} records: {ratio:.2f}x that without (at most {WITH_RECORDS}x): {verdict}")


def known_failures(count: int) -> Iterator[Observation]:
    """`KNOWN`, and others that are worded as real errors are."""
    yield Observation(
        description="Only python3 exists", workaround="Use python3", command=KNOWN[0], error=KNOWN[1]
    )
    for number, sighting in enumerate(sightings(count, seed=1)):
        name = "".join(chr(ord("a") + int(digit)) for digit in f"{number:04}")
        command, error = (text.format(name) for text in FAILURES[number % len(FAILURES)])
        yield Observation(
            description=sighting.description, workaround=f"Run make {name}", command=command, error=error
        )


def main() -> None:
    """Print each timing beside its target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("moments", nargs="*", default=["start", "failure", "end"], help="which hooks to time")
    parser.add_argument("--rounds", type=int, default=7, help="runs to take the median of")
    parser.add_argument("--retros", type=int, nargs="+", default=[1000, 10_000], help="sizes for `failure`")
    arguments = parser.parse_args()
    session_moments = [moment for moment in arguments.moments if moment != "failure"]
    with tempfile.TemporaryDirectory() as folder:
        if session_moments:
            session_hooks(Path(folder), session_moments, arguments.rounds)
        for retros in arguments.retros if "failure" in arguments.moments else ():
            failure_hook(Path(folder), retros, arguments.rounds)
        if "failure" in arguments.moments:
            records(Path(folder), arguments.rounds)


if __name__ == "__main__":
    main()
