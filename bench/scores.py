"""Score this checkout against the answer keys: `python -m bench.scores [SCORE]...`.

RETRO_CORPUS names the folder of public histories and ledgers. The model-labelled keys are in `labels`
beside it, and the programs that score against them in `tools`.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TEAMS = {
    "five teams": ("mise", "chkit", "session-bridge", "cipher-box", "gatomia"),
    "four teams": ("agent-swarm", "cyspbot", "entire-cli", "monodreams"),
}
#: A model's one reply to each packet of the four teams: of all sessions, and for hints of the earlier half.
ANSWERS = Path(__file__).with_name("answers").resolve()
#: The teams in `labels/notes` that the rule for regressions was not chosen on.
NOTES_SET_ASIDE = ("jgengine", "overstory", "poodle")
LEDGER = "ledgers/soft-factory-runner"


class Scorer:
    """Runs every program with an empty environment and a HOME of its own."""

    def __init__(self, corpus: Path, scratch: Path) -> None:
        self.corpus, self.scratch = corpus, scratch
        self.labels, self.tools = corpus.parent / "labels", corpus.parent / "tools"

    def run(self, *command: object, stdin: str = "") -> str:
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.defpath])
        environment = {"PATH": path, "HOME": str(self.scratch), "LANG": "C.UTF-8"}
        arguments = list(map(str, command))
        return subprocess.check_output(arguments, input=stdin, env=environment, cwd=self.scratch, text=True)

    def tool(self, name: str, *arguments: object, stdin: str = "") -> None:
        print(self.run(sys.executable, self.tools / name, *arguments, stdin=stdin), end="", flush=True)

    def history(self, mode: str) -> None:
        places = (self.labels / "failures", self.scratch / "histories")
        for group, teams in TEAMS.items():
            print(f"{group}:")
            self.tool("score-history", mode, *places, *teams)
        if (ANSWERS / mode).is_dir():
            print("four teams, with a model's answers:")
            self.tool("score-history", f"--answers={ANSWERS / mode}", mode, *places, *TEAMS["four teams"])

    def friction(self) -> None:
        print("single transcripts:")
        self.tool("score-friction", self.labels / "friction.tsv", self.corpus)
        print("five teams:")
        self.tool("score-friction", self.labels / "friction-histories.tsv", self.scratch / "histories")

    def grouping(self) -> None:
        harvest = self.run("retro", "-C", self.corpus / LEDGER, "harvest", "--all", "--json")
        self.tool("score-problems", self.labels / "problems.tsv", stdin=harvest)
        printing_tests("matching/test_grouping_scores.py")

    def regressions(self) -> None:
        self.tool("score-regressions", self.corpus / LEDGER, self.labels / "problems.tsv")
        for team in NOTES_SET_ASIDE:
            print(f"{team}:")
            self.tool("score-regressions", *self.notes_ledger(team))

    def notes_ledger(self, team: str) -> tuple[Path, Path]:
        """A team's labelled notes as a ledger of one retro, and its key."""
        lines = (self.labels / f"notes/{team}.jsonl").read_text(encoding="utf-8").splitlines()
        notes = {f"DL-{number:03}": json.loads(line) for number, line in enumerate(lines, 1)}
        time = "2026-01-01T00:00:00Z"
        retro_id = f"{time}-codex-aaaa1111"
        rows = [f"{retro_id}\t{name}\t{note.pop('label')}\n" for name, note in notes.items()]
        entries = [{"id": name, "kind": "difficulty", **note} for name, note in notes.items()]
        header = {"schema_version": "1.0", "retro_id": retro_id, "agent": "codex", "started_at": time}
        root = self.scratch / team
        folder = root / "docs/harness/agents/codex/2026-01-01"
        folder.mkdir(parents=True)
        page = json.dumps(header | {"entries": entries}, ensure_ascii=False)
        (folder / "notes.retro.md").write_text(f"---\n{page}\n---\n", encoding="utf-8")
        (root / "key.tsv").write_text("".join(["retro_id\tentry_id\tproblem\n", *rows]), encoding="utf-8")
        return root, root / "key.tsv"


def printing_tests(name: str, *options: str) -> None:
    tests = Path(__file__).parent.parent / "tests" / name
    subprocess.run([sys.executable, "-m", "pytest", "-qs", tests, *options], check=True)


@contextmanager
def unpacked(corpus: Path) -> Iterator[Path]:
    """A scratch folder whose `histories` has a folder of sessions for each team."""
    with tempfile.TemporaryDirectory() as name:
        (histories := Path(name, "histories")).mkdir()
        for archive in sorted(corpus.glob("histories/*.tar.xz")):
            subprocess.run(["tar", "-xf", archive, "-C", histories], check=True)
        yield Path(name)


SCORES = {
    "problems": lambda scorer: scorer.history("problems"),
    "taught": lambda scorer: scorer.history("taught"),
    "hints": lambda scorer: scorer.history("hints"),
    "friction": Scorer.friction,
    "grouping": Scorer.grouping,
    "regressions": Scorer.regressions,
    "guard": lambda scorer: printing_tests("advice/test_guard.py", "-k", "real_workarounds"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scores", nargs="*", metavar="SCORE", help=f"any of: {', '.join(SCORES)}")
    names = parser.parse_args().scores or list(SCORES)
    if not set(names) <= set(SCORES):
        parser.error(f"the scores are: {', '.join(SCORES)}")
    if not os.environ.get("RETRO_CORPUS"):
        parser.error("set RETRO_CORPUS")
    corpus = Path(os.environ["RETRO_CORPUS"]).resolve()
    with unpacked(corpus) as scratch:
        for name in names:
            print(f"\n== {name}", flush=True)
            SCORES[name](Scorer(corpus, scratch))


if __name__ == "__main__":
    main()
