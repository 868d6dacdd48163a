"""Time `retro harvest --json` beside the plain way of reading a ledger: `python -m bench.harvest`.

The plain way is ruamel.yaml and jsonschema, and does no grouping. Every run is a new process, and is
measured by the clock and in CPU time, start-up included. Harvest uses a second core where there is one,
so the targets are judged by the clock, and need a machine with nothing else to do.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.ledgers import ENTRIES_A_RETRO, write_ledger

PROJECT = Path(__file__).resolve().parent.parent
RETRO = "from retro_ledger.cli import main; main()"
PLAIN = "import sys; from bench.harvest import plain_way; plain_way(sys.argv[1])"


@dataclass(frozen=True)
class Cost:
    """Seconds by the clock and of CPU, and peak resident memory."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def plain_way(root: str) -> None:
    """Load and validate every retro, and print the counts by kind and target."""
    from jsonschema import Draft202012Validator
    from ruamel.yaml import YAML

    validator = Draft202012Validator(json.loads((PROJECT / "schemas/retro.schema.json").read_bytes()))
    yaml = YAML(typ="safe", pure=True)
    clusters: Counter[str] = Counter()
    for path in Path(root).rglob("*.retro.md"):
        retro = yaml.load(path.read_text(encoding="utf-8").split("---\n")[1])
        validator.validate(retro)
        clusters.update(f"{entry['kind']} {entry.get('target')}" for entry in retro["entries"])
    print(json.dumps({"entries": {"total": clusters.total()}, "top_clusters": clusters.most_common(10)}))


def measure(code: str, *arguments: str, entries: int) -> Cost:
    """Run Python code once, and make sure that it read every entry."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-c", code, *arguments]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=PROJECT, env=environment) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    elapsed = time.perf_counter() - started
    if status or json.loads(output)["entries"]["total"] != entries:
        raise SystemExit(f"This did not report {entries:,} entries: {command}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(elapsed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6)


def main() -> None:
    """Print the timings, then each target and whether it is met."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retros", type=int, default=1000, help="size of the smaller ledger")
    parser.add_argument("--rounds", type=int, default=3, help="runs to take the median of")
    options = parser.parse_args()
    small, large = options.retros, options.retros * 10
    with tempfile.TemporaryDirectory() as folder:
        for size in (1, small, large):
            write_ledger(Path(folder, str(size)), size)

        def harvest(size: int) -> Cost:
            return measure(
                RETRO, "-C", f"{folder}/{size}", "harvest", "--json", entries=size * ENTRIES_A_RETRO
            )

        harvest(1)  # compiles the bytecode
        # Taking turns spreads a busy machine's noise over all three.
        rounds = [
            (
                measure(PLAIN, f"{folder}/{small}", entries=small * ENTRIES_A_RETRO),
                harvest(small),
                harvest(large),
            )
            for _ in range(options.rounds)
        ]
    plain, few, many = (
        Cost(
            median(cost.seconds for cost in costs),
            median(cost.cpu_seconds for cost in costs),
            max(cost.megabytes for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    )
    for name, size, cost in (("plain way", small, plain), ("harvest", small, few), ("harvest", large, many)):
        times = f"{cost.seconds:>7.2f} s {cost.cpu_seconds:>7.2f} s CPU"
        print(f"{name:<10}{size:>7,} retros {times} {cost.megabytes:>5.0f} MB")
    speed, growth = plain.seconds / few.seconds, many.seconds / few.seconds
    for result, target, met in (
        (f"{speed:.1f} times as fast as the plain way", "at least 8", speed >= 8),
        (f"{growth:.1f} times the cost for 10 times the retros", "at most 9.9", growth <= 9.9),
        (f"{many.megabytes:.0f} MB at the peak", "at most 192", many.megabytes <= 192),
    ):
        print(f"{result} (target: {target}): {'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
