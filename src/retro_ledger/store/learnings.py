"""swe-team's `learnings.jsonl`, which later runs read, and the event that marks a run as learnt from."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from retro_ledger.errors import FormatError
from retro_ledger.system import files
from retro_ledger.text import from_json, to_json

FOLDER = ".claude/swe-team"
NAME = "learnings.jsonl"


class Stored(msgspec.Struct, frozen=True):
    lesson: str
    scope: str = ""
    evidence_run_id: str = ""


class _Retro(msgspec.Struct):
    enabled: bool = True


class _Config(msgspec.Struct):
    retro: _Retro = msgspec.field(default_factory=_Retro)


def folder_for(root: Path, run_folder: Path) -> Path:
    """The team folder that holds the run in its `runs`, or else the project's."""
    runs = run_folder.resolve().parent
    return (
        runs.parent if (runs.parent.name, runs.name) == ("swe-team", "runs") else files.inside(root, FOLDER)
    )


def enabled(folder: Path) -> bool:
    """Whether the team's `config.json` lets a retro run."""
    path = folder / "config.json"
    try:
        return not path.exists() or msgspec.json.decode(files.read_text(path), type=_Config).retro.enabled
    except (msgspec.DecodeError, RecursionError) as error:
        raise FormatError(str(error), path=str(path)) from None


def read(folder: Path) -> list[Stored]:
    """Every learning, oldest first. A line that is not one is left alone."""
    lines = files.read_text(folder / NAME).split("\n") if (folder / NAME).exists() else []
    return [stored for line in lines if (stored := from_json(line, Stored))]


def recent(root: Path) -> list[tuple[str, str]]:
    """The scope and text of the project's last ten learnings, oldest first."""
    return [(each.scope, each.lesson) for each in read(root / FOLDER)[-10:]]


def append(folder: Path, name: str, records: Sequence[Mapping[str, object]]) -> None:
    """Add JSON lines to a file of the folder, with the line ends that it has."""
    path = files.inside(folder, name)
    before = files.read_bytes(path, 2**30) if path.exists() else b""
    end = "\r\n" if b"\r\n" in before else "\n"
    start = end if before and not before.endswith(b"\n") else ""
    files.append(path, start + "".join(to_json(record) + end for record in records))
