"""Delete old retros, when asked and never otherwise."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import PurePosixPath

from retro_ledger.problems import reading
from retro_ledger.problems.harvest import Filters
from retro_ledger.store import layout, minih
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Pruned:
    """The retros that go, how many open or suggested entries go with them, and the old ones that stay.

    `uncommitted` stay because git could not bring them back.
    """

    retros: tuple[str, ...]
    open_entries: int
    uncommitted: tuple[str, ...]
    applied: bool


def prune(
    workspace: Workspace, older_than: timedelta, filters: Filters, *, apply: bool, force: bool
) -> Pruned:
    root, now = workspace.root, workspace.now()
    read = reading.read(workspace)
    # Logs are never edited. Deleting a retro made from one of their runs would bring the run back, open.
    unread = {notice.path for notice in read.skipped}
    runs = {
        run["retro_id"] for log in minih.paths(root) if log not in unread for run in minih.runs(root, log, [])
    }
    old = [it for it in filters.retros(read.retros) if now - it.started_at > older_than and it.id not in runs]
    safe = _committed(workspace)
    going = [retro for retro in old if force or retro.path in safe]
    if apply and going:
        with files.locked(layout.writable(root, layout.BUFFERS)):
            # The folder is resolved and the name is not, so a symlink goes and its target stays.
            names = (PurePosixPath(retro.path) for retro in going)
            doomed = [layout.writable(root, str(name.parent)) / name.name for name in names]
            workspace.require_enabled()
            for path in doomed:
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    path.parent.rmdir()
    return Pruned(
        tuple(retro.path for retro in going),
        sum(entry.unresolved for retro in going for entry in retro.entries),
        tuple(retro.path for retro in old if not force and retro.path not in safe),
        apply,
    )


def _committed(workspace: Workspace) -> set[str]:
    """Retro files whose content is exactly what HEAD has."""
    repository = Repository(workspace.root)
    folders = layout.RETRO_FOLDERS
    in_head = repository.files("HEAD", *folders)
    if not in_head:
        return set()
    changed = git.run(
        workspace.root, "diff", "--relative", "--no-renames", "-z", "--name-only", "HEAD", "--", *folders
    )
    return in_head.keys() - changed.split("\0")
