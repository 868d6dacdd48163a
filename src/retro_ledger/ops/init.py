"""Set a project up."""

from collections.abc import Sequence
from dataclasses import dataclass

from retro_ledger import files
from retro_ledger.ops import scaffold
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True)
class FileChange:
    """`before` is None for a new file, and `after` for a deleted one."""

    path: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Initialised:
    changes: tuple[FileChange, ...]
    notes: tuple[str, ...] = ()


def init(workspace: Workspace, agents: Sequence[str], *, remove: bool, dry_run: bool) -> Initialised:
    workspace.require_enabled()
    planned = scaffold.edits(workspace.root)
    paths = {name: files.inside(workspace.root, name) for name in planned}
    changes = [
        FileChange(name, files.read_exact(path) if path.exists() else None, planned[name])
        for name, path in paths.items()
    ]
    if not dry_run:
        for name, path in paths.items():
            files.write(path, planned[name])
    return Initialised(tuple(changes))
