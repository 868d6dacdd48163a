"""Time a scan that replays 30 claims beside a plain one: `python -m bench.review`.

Every run is a new process. The sessions are those of `bench.scan`, unless `--histories FOLDER` gives others.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

from bench.scan import RETRO, WORDS, Session, measure, report

MOST_ADDED = 0.5
#: Claims that match, some of them calls that passed, and others that are searched for in vain.
PATTERNS = (
    r"python: command not found|command not found: python",
    r"\d+ passed",
    r"No module named .\w+",
    r"Missing script: .lint",
    *(rf"FAIL src/{word}\.test\.ts" for word in WORDS),
    *(rf"(?i)cannot (find|open) (the )?{word}\b" for word in WORDS),
    *(r"ECONNREFUSED \S+:5432", r"no matches found: \S+", r"^Diff in .*\.rs", r"[Pp]ermission denied"),
)


def write_sessions(folder: Path, count: int) -> None:
    folder.mkdir()
    for seed in range(count):
        session = Session(seed)
        records = (record for _ in range(8) for record in session.turn())
        (folder / f"{seed}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=5, help="runs to take the median of")
    parser.add_argument("--histories", type=Path, help="a folder of real sessions to time instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        folder = options.histories.resolve() if options.histories else Path(home, "sessions")
        if not options.histories:
            write_sessions(folder, options.sessions)
        claims = [
            {
                "title": f"Problem {number}",
                "remedy": f"Run `just mend {number}`",
                "match": [{"error": pattern}],
            }
            for number, pattern in enumerate(PATTERNS)
        ]
        Path(home, "answer.json").write_text(json.dumps({"problems": claims}))
        scan = (RETRO, "scan", str(folder), "--json")
        # Taking turns spreads a busy machine's noise over both.
        pairs = [
            (measure(home, *scan).cpu, measure(home, *scan, "--answer", "answer.json").cpu)
            for _ in range(options.rounds)
        ]
    plain, replayed = map(median, zip(*pairs, strict=True))
    print(f"scan {plain:.2f} s CPU; with {len(claims)} claims {replayed:.2f} s")
    added = replayed / plain - 1
    report(f"replaying adds {added:.0%}", f"at most {MOST_ADDED:.0%}", added <= MOST_ADDED)


if __name__ == "__main__":
    main()
