"""Time `retro scan --json` beside a bare `json.loads` loop: `python -m bench.scan`.

Every run is a new process, start-up included. The transcript is shaped like public Claude Code sessions:
about 3 kB a line and 12 kB a tool call. `--histories FOLDER` times a folder of real sessions instead.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import NamedTuple

RETRO = "from retro_ledger.cli import main; main()"
BARE = """
import json, sys
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        for line in [file.read()] if path.endswith(".json") else file:
            try:
                json.loads(line)
            except ValueError:
                pass
"""
RATIO = 2.5
WORDS = ("order", "export", "stream", "config", "cache", "token", "parser", "client", "queue", "error", "row")
PROMPTS = (
    "add a test for the {} {}",
    "why is the {} {} slow?",
    "no, keep the {} {} as it was",
    "rename {} to {}",
)
FAILURES = (
    ("python scripts/seed.py", "Exit code 127\nbash: python: command not found"),
    ("npm test", "Exit code 1\nFAIL src/{0}.test.ts > {1} keeps its order\nTests: 1 failed, 41 passed"),
)
LOOKS = ("git diff -- src/{0}.ts", "rg -n '{0}|{1}' src | head -50", "cd /work/shop && ls src/{0} 2>&1")


class Session:
    """Seeded records of a session that reads, edits and tests, and now and then stumbles."""

    def __init__(self, seed: int = 1) -> None:
        self.random = random.Random(seed)
        self.time = datetime(2026, 9, 1, 9, tzinfo=UTC)
        self.id = self.last = self.new_id()
        self.code = [f'  const {self.words(2, "_")} = load("{self.words(3)}");' for _ in range(2000)]

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128)))

    def words(self, count: int, between: str = " ") -> str:
        return between.join(self.random.choices(WORDS, k=count))

    def source(self, lines: int) -> str:
        start = self.random.randrange(len(self.code) - lines)
        return "\n".join(self.code[start : start + lines])

    def record(self, kind: str, **fields: object) -> dict[str, object]:
        self.time += timedelta(seconds=self.random.randrange(1, 9))
        parent, self.last = self.last, self.new_id()
        envelope = {"parentUuid": parent, "isSidechain": False, "userType": "external", "cwd": "/work/shop"}
        envelope |= {"sessionId": self.id, "version": "2.1.100", "gitBranch": "export", "type": kind}
        return {**envelope, **fields, "uuid": self.last, "timestamp": f"{self.time:%Y-%m-%dT%H:%M:%S}.000Z"}

    def tool(self) -> tuple[str, dict[str, str], str]:
        one, other = self.random.sample(WORDS, 2)
        path, roll = f"/work/shop/src/{one}/{other}.ts", self.random.random()
        if roll < 0.25:
            return "Read", {"file_path": path}, self.source(self.random.randrange(20, 220))
        if roll < 0.5:
            return (
                "Edit",
                {"file_path": path, "old_string": self.source(6), "new_string": self.source(9)},
                "Done.",
            )
        if roll < 0.6:
            return "Grep", {"pattern": f"{one}_{other}"}, self.source(15)
        if roll < 0.85:
            return "Bash", {"command": self.random.choice(LOOKS).format(one, other)}, self.source(30)
        if roll < 0.96:
            return "Bash", {"command": f"npm test -- {one} 2>&1 | tail -20"}, f"ok {one}\n" * 19 + "42 passed"
        command, output = self.random.choice(FAILURES)
        return "Bash", {"command": command}, output.format(one, other)

    def turn(self) -> Iterator[dict[str, object]]:
        prompt = self.random.choice(PROMPTS).format(*self.random.sample(WORDS, 2))
        yield self.record("user", message={"role": "user", "content": prompt})
        for _ in range(self.random.randrange(3, 20)):
            name, arguments, output = self.tool()
            id = f"toolu_{self.new_id()}"
            blocks = [
                {
                    "type": "thinking",
                    "thinking": self.words(60),
                    "signature": self.random.randbytes(300).hex(),
                },
                {"type": "text", "text": f"Next I will look at the {self.words(30)}."},
            ]
            blocks = [block for block in blocks if self.random.random() < 0.4]
            blocks.append({"type": "tool_use", "id": id, "name": name, "input": arguments})
            usage = {"input_tokens": 3, "output_tokens": 180, "cache_read_input_tokens": 60_000}
            usage |= {"cache_creation_input_tokens": 900, "service_tier": "standard"}
            message = {
                "model": "claude-sonnet-4-5",
                "id": f"msg_{id[6:]}",
                "role": "assistant",
                "usage": usage,
            }
            for block in blocks:
                yield self.record("assistant", message={**message, "content": [block]})
            if name == "Bash":
                for _ in range(3):
                    yield self.record("progress", data={"type": "bash_progress", "output": output[:200]})
            failed = output.startswith("Exit code")
            result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
            details = {"originalFile": self.source(300)} if name == "Edit" else {"stdout": output}
            message = {"role": "user", "content": [result]}
            yield self.record("user", message=message, toolUseResult=output if failed else details)


def write_transcript(path: Path, megabytes: float) -> None:
    """Write a Claude Code transcript of at least this size. The same size gives the same bytes."""
    session = Session()
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            file.writelines(
                json.dumps(each, separators=(",", ":")).encode() + b"\n" for each in session.turn()
            )


class Spent(NamedTuple):
    """`cpu` includes worker processes. `megabytes` is the peak of the largest process."""

    wall: float
    cpu: float
    megabytes: float


def measure(home: str, code: str, *arguments: str) -> Spent:
    environment = {"PATH": os.environ["PATH"], "HOME": home}
    command = [sys.executable, "-c", code, *arguments]
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=home, env=environment
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    if status or (code == RETRO and not any(each["findings"] for each in json.loads(output)["sessions"])):
        raise SystemExit(f"This failed, or found nothing: {command}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Spent(wall, usage.ru_utime + usage.ru_stime, peak)


def compare(home: str, source: Path, rounds: int) -> Spent:
    """Print the medians of a scan and of the bare loop, and how they compare. Gives the scan's."""
    files = sorted(source.rglob("*.json*")) if source.is_dir() else [source]
    # Taking turns spreads a busy machine's noise over both.
    pairs = [
        (measure(home, BARE, *map(str, files)), measure(home, RETRO, "scan", str(source), "--json"))
        for _ in range(rounds)
    ]
    bare, scan = (Spent(*map(median, zip(*runs, strict=True))) for runs in zip(*pairs, strict=True))
    print(f"{len(files)} files, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB")
    for name, spent in (("json.loads", bare), ("scan", scan)):
        print(f"{name:<10} {spent.wall:>6.2f} s {spent.cpu:>6.2f} s CPU {spent.megabytes:>5.0f} MB")
    print(f"{scan.cpu / bare.cpu:.1f} times the bare loop's CPU")
    report(f"{scan.wall / bare.wall:.1f} times its time", f"at most {RATIO}", scan.wall <= RATIO * bare.wall)
    return scan


def report(result: str, target: str, met: bool) -> None:
    print(f"{result} (target: {target}): {'met' if met else 'MISSED'}")


def main() -> None:
    """Print the timings, then each target and whether it is met."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=20, help="size of the smaller transcript")
    parser.add_argument("--rounds", type=int, default=7, help="runs to take the median of")
    parser.add_argument("--histories", type=Path, help="a folder of real sessions to time instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        if options.histories:
            peak = compare(home, options.histories.resolve(), options.rounds).megabytes
            report(f"{peak:.0f} MB at the peak", "under 400", peak < 400)
            return
        write_transcript(Path(home, "small.jsonl"), options.megabytes)
        write_transcript(Path(home, "large.jsonl"), options.megabytes * 10)
        compare(home, Path(home, "small.jsonl"), options.rounds)
        large = measure(home, RETRO, "scan", "large.jsonl", "--json")
        size = f"{large.megabytes:.0f} MB at the peak, and {large.wall:.1f} s, for ten times as much"
        report(size, "under 200 MB", large.megabytes < 200)


if __name__ == "__main__":
    main()
