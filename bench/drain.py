"""Time `retro drain` of a long history's findings: `python -m bench.drain`.

Each session left three findings, at one of many commits, a third of which are on branches. The drain
is a new process, and is measured in CPU time, start-up and git included.
"""

import argparse
import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from bench.harvest import RETRO
from bench.hooks import git, timed
from bench.ledgers import sightings
from retro_ledger import Observation
from retro_ledger.capture.findings import NewFinding, keep_findings
from retro_ledger.workspace import Workspace

FINDINGS_A_SESSION = 3
SESSIONS_A_COMMIT = 10
#: Seconds of CPU for 2,000 sessions.
TARGET = 12


def write_commits(root: Path, count: int) -> list[str]:
    root.mkdir(parents=True)
    git(root, "init -q -b main")
    commits = []
    for number in range(count):
        git(root, f"commit -q --allow-empty -m Work{number}")
        on_branch = (
            git(root, f"commit-tree -p HEAD -m Topic{number} HEAD^{{tree}}") if number % 3 == 0 else ""
        )
        commits.append(on_branch or git(root, "rev-parse HEAD"))
    return commits


def write_buffer(root: Path, sessions: int) -> None:
    commits, random = write_commits(root, sessions // SESSIONS_A_COMMIT or 1), Random(0)
    names = [f"{random.getrandbits(128):032x}" for _ in range(sessions)]
    findings = []
    for number, seen in enumerate(sightings(sessions * FINDINGS_A_SESSION)):
        session = number // FINDINGS_A_SESSION
        command = f"make step{seen.problem} TARGET=build/{number}"
        observation = Observation(
            description=seen.description,
            workaround=seen.workaround,
            target="tool-error",
            severity="annoying",
            problem=f"step-{seen.problem}",
            command=command,
            error=f"make: *** No rule to make target 'step{seen.problem}'.  Stop.",
            evidence=(f"~/.claude/projects/*/{names[session]}.jsonl:{number % 900}: {command}",),
        )
        finding = NewFinding(
            fingerprint=f"{random.getrandbits(64):016x}",
            observation=observation,
            agent="claude-code",
            time=datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=session),
            session=names[session],
            commit=commits[session * len(commits) // sessions],
            branch="main",
        )
        findings.append(finding)
    keep_findings(Workspace(root), findings)


def main() -> None:
    """Print the timing beside its target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2000, help="sessions in the buffer")
    sessions = parser.parse_args().sessions
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        write_buffer(root, sessions)
        cpu, wall, printed = timed(["-c", RETRO, "drain", "--action", "all", "--json"], root)
    if len(json.loads(printed)["retros"]) != sessions:
        raise SystemExit("the drain did not save a retro for each session")
    limit = TARGET * sessions / 2000
    print(f"drain of {sessions:,} sessions: {cpu:.1f} s of CPU, {wall:.1f} s by the clock")
    print(f"  target: under {limit:g} s of CPU: {'met' if cpu < limit else 'MISSED'}")


if __name__ == "__main__":
    main()
