"""Write `tests/released/VERSION` for the version in pyproject.toml: its API, schemas and a ledger.

Run it until that version is released, and never after.
"""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
RELEASES = PROJECT / "tests/released"
#: What is compared of each command's document. The rest depends on the day, or on git.
KEPT_KEYS = {
    "harvest": ("retros", "entries", "skipped"),
    "lessons": ("lessons",),
    "recall unseeded": ("hints",),
    "recall library": ("hints",),
    "drain --dry-run": ("pending",),
}
TYPED_RECORD = """key: no-library
title: This crate has no library
remedy: Use `cargo test --bins`
match:
  - error: no library targets found
"""


def retro(folder: Path, *arguments: object) -> str:
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder.parent)}
    command = [sys.executable, "-m", "retro_ledger", *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, text=True)


def work_on(folder: Path) -> None:
    """Add every kind of stored thing that the first release lacked."""
    retro(folder, "drain", "--action", "all")
    shutil.copytree(PROJECT / "docs/examples/sessions", folder / "sessions")
    retro(folder, "scan", "sessions", "--keep")
    retro(folder, "drain", "--action", "all")
    note = {
        "kind": "cut",
        "id": "pc_1",
        "ts": "2026-08-20T09:00:00Z",
        "text": "The lint task hides its errors",
    }
    (folder / ".papercuts.jsonl").write_text(json.dumps(note) + "\n", encoding="utf-8")
    retro(folder, "import")
    seeding, lint = (_problem(folder, words) for words in ("orders table", "lint"))
    retro(
        folder,
        "group",
        "unseeded",
        seeding,
        "--title",
        "Unseeded tests",
        "--remedy",
        "Run `sh scripts/seed.sh`",
    )
    retro(folder, "mark", "wontfix", lint, "--reason", "The task is being replaced")
    for port in (3000, 5432):
        error = f"listen EADDRINUSE: address already in use :::{port}"
        retro(
            folder,
            "observe",
            f"Port {port} was taken",
            "--command",
            "npm start",
            "--error",
            error,
            "--agent",
            "pi",
        )
    fix_and_teach(folder)
    shutil.rmtree(folder / "sessions")


def fix_and_teach(folder: Path) -> None:
    """A fix from past sessions, and records that match: one from a model's claim, and one typed."""
    retro(folder, "fix", "sessions", "--only", "missing-command-python")
    shutil.rmtree(folder / "scratch")
    claim = {"title": "The orders table is not there", "match": [{"error": "no orders table"}]}
    answer = folder.parent / "answer.json"
    answer.write_text(json.dumps({"problems": [claim]}), encoding="utf-8")
    retro(folder, "scan", "sessions", "--answer", answer, "--keep")
    (folder / "docs/harness/problems/no-library.yaml").write_text(TYPED_RECORD, encoding="utf-8")


def _problem(folder: Path, words: str) -> str:
    return json.loads(retro(folder, "harvest", "--search", words, "--json"))["problems"][0]["id"]


def documents(folder: Path) -> dict[str, object]:
    made: dict[str, object] = {}
    for command, keys in KEPT_KEYS.items():
        document = json.loads(retro(folder, *command.split(), "--json"))
        made[command] = {key: document[key] for key in keys}
    for line in retro(folder, "harvest", "--format", "jsonl").splitlines():
        ref = json.loads(line)["ref"]
        made[f"show {ref}"] = json.loads(retro(folder, "show", ref, "--json"))
    return made


def write_ledger(release: Path) -> dict[str, object]:
    """Git would ignore `_buffers`, so a stored ledger has `buffers`."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(RELEASES / "0.1.0/ledger", Path(scratch, "ledger")))
        stored, working = folder / "docs/harness/buffers", folder / "docs/harness/_buffers"
        stored.rename(working)
        work_on(folder)
        made = documents(folder)
        stored.mkdir()
        for buffer in working.glob("*buffer.md"):
            shutil.copy(buffer, stored)
        shutil.rmtree(working)
        shutil.copytree(folder, release / "ledger")
    return made


def main() -> None:
    version = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    release = RELEASES / version
    shutil.rmtree(release, ignore_errors=True)
    made = write_ledger(release)
    schemas = {
        path.name.partition(".")[0]: json.loads(path.read_bytes())
        for path in sorted(PROJECT.glob("schemas/*"))
    }
    sys.path.insert(0, str(PROJECT / "tests"))
    surface = runpy.run_path(str(PROJECT / "tests/test_released.py"))["surface"]()
    for name, text in {
        "api.txt": "\n".join(sorted(set(surface))),
        "documents.json": json.dumps(made, indent=1),
        "schemas.json": json.dumps(schemas, separators=(",", ":")),
    }.items():
        (release / name).write_text(text + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
