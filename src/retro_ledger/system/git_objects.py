"""The earlier name of `Repository`."""

from collections.abc import Iterable
from pathlib import Path

from retro_ledger.system.repository import Repository

Objects = Repository


def objects(top: Path, commits: Iterable[str]) -> Repository:
    repository = Repository(top, offline=True)
    repository.note_absent(commits)
    return repository
