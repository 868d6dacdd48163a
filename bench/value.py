"""Time `retro value` beside a harvest of the same ledger with no fixes: `python -m bench.value`.

Every fix is a rule in one AGENTS.md, and every later retro is at a commit of its own. Some of those
commits add to that file, and one in ten of the rules is reworded or deleted. Every run is a new process,
and is measured in CPU time, start-up and git included.
"""

import argparse
import json
import shutil
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import median

from bench.hooks import LIMITS, git, hook, timed
from bench.ledgers import ENTRIES_A_RETRO, sightings, write_ledger
from bench.scan import RETRO
from retro_ledger import Ledger, Observation

#: The most that `value` may cost, in harvests.
TARGET = 2.5
EARLIER_RETROS = 50


def commit(root: Path) -> None:
    git(root, "add -A")
    git(root, "commit -qm Work")


def write_project(root: Path, fixes: int, later_retros: int) -> None:
    write_ledger(root, EARLIER_RETROS)
    rules = root / "AGENTS.md"
    rules.write_text("# Agents\n")
    git(root, "init -q")
    commit(root)
    ledger = Ledger(root)
    for number, problem in enumerate(ledger.harvest(top=fixes).problems):
        staged = ledger.encode(problem.id, to="project-rule", text=f"Always run make step{number} first.")
        git(root, f"apply {staged.diff}")
        commit(root)
    later = islice(
        sightings((EARLIER_RETROS + later_retros) * ENTRIES_A_RETRO), EARLIER_RETROS * ENTRIES_A_RETRO, None
    )
    for number in range(later_retros):
        page = rules.read_text()
        if number % 10 == 0:
            edited = f"Run make step{number} at the start." if number % 20 else ""
            page = page.replace(f"Always run make step{number} first.", edited) + f"Note {number}.\n"
        rules.write_text(page)
        (root / "work.txt").write_text(f"{number}\n")
        commit(root)
        notes = islice(later, ENTRIES_A_RETRO)
        ledger.observe(
            *(Observation(description=it.description, workaround=it.workaround) for it in notes),
            agent="codex",
        )
        ledger.drain("codex")
    commit(root)


def without_fixes(root: Path) -> Path:
    copy = root.with_name("no-fixes")
    shutil.copytree(root, copy, ignore=shutil.ignore_patterns("fixes"))
    ledger = Ledger(copy)
    ledger.mark("open", *(it.ref for retro in ledger.harvest().retros for it in retro.entries if it.fix))
    return copy


def value_cost(folder: Path, fixes: int, later_retros: int, rounds: int) -> None:
    root = folder / "value/project"
    write_project(root, fixes, later_retros)
    plain = without_fixes(root)
    ratios, seconds = [], []
    for _ in range(rounds):
        harvest, _, _ = timed(["-c", RETRO, "harvest", "--json"], plain)
        value, _, printed = timed(["-c", RETRO, "value", "--json"], root)
        ratios.append(value / harvest)
        seconds.append(value)
    judged = json.loads(printed)["fixes"]
    if sum(bool(fix["commit"] and fix["after"]["retros"]) for fix in judged) < fixes * 0.9:
        raise SystemExit("value did not judge the fixes by the later retros")
    states = ", ".join(f"{count} {state}" for state, count in Counter(fix["state"] for fix in judged).items())
    ratio = median(ratios)
    print(f"value, {fixes} fixes ({states}) and {later_retros} later retros:")
    print(
        f"  {median(seconds):.2f} s, {ratio:.1f}x a harvest (at most {TARGET}x): {verdict(ratio <= TARGET)}"
    )


def start_cost(folder: Path, fixes: int, later_retros: int, rounds: int) -> None:
    root = folder / "start/project"
    write_project(root, fixes, later_retros)
    Ledger(root).recall("the table is built")
    runs = [
        timed(hook("start"), root, {"session_id": f"s{it}"}, RETRO_HOOK_SECONDS="100") for it in range(rounds)
    ]
    if not all(b"Regressed" in said for _, _, said in runs):
        raise SystemExit("hook start did not name a regression")
    cost = median(cpu for cpu, _, _ in runs)
    print(f"hook start, {fixes} fixes and {later_retros} later retros:")
    share = cost / LIMITS["start"]
    print(f"  {cost:.2f} s, {share:.0%} of the tightest host's limit: {verdict(share < 1)}")


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> None:
    """Print each timing beside its target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--retros", type=int, default=200, help="retros after the fixes")
    parser.add_argument("--rounds", type=int, default=5, help="runs to take the median of")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        value_cost(Path(folder), 20, options.retros, options.rounds)
        start_cost(Path(folder), 50, options.retros, options.rounds)


if __name__ == "__main__":
    main()
