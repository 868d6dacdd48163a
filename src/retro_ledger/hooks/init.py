"""Set a project up, and wire agents in or take them out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from retro_ledger.agents import catalog, names
from retro_ledger.agents.record import Agent
from retro_ledger.agents.wiring import parts
from retro_ledger.agents.wiring.parts import Part
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.hooks import originals, scaffold
from retro_ledger.system import files
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True)
class FileChange:
    """`path` is relative to the root. `before` is None for a new file, and `after` for a deleted one."""

    path: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Initialised:
    """`notes` say what is left for a person to do."""

    changes: tuple[FileChange, ...]
    notes: tuple[str, ...] = ()


def init(workspace: Workspace, agents: Sequence[str], *, remove: bool, dry_run: bool) -> Initialised:
    """Every file is edited in memory first, so one that cannot be edited stops them all.

    `remove` with no agents takes every one out. It works on a disabled ledger, and never touches a ledger.
    """
    root, hosts = workspace.root, [names.required(name) for name in agents]
    if remove:
        return _remove(root, hosts or list(catalog.AGENTS.values()), dry_run=dry_run)
    workspace.require_enabled()
    changes = [FileChange(name, _text(root, name), text) for name, text in scaffold.edits(root).items()]
    stripped: dict[FileChange, str | None] = {}
    notes = []
    for name, part in _by_file(root, [part for host in hosts for part in parts.of(host)]).items():
        with _blaming(part.path):
            before = _text(root, name)
            changes.append(change := FileChange(name, before, after := part.added(before)))
            if not part.is_in(after):
                notes.append(f"{part.path} is not retro's own, so it was left as it is.")
            elif not (before and part.is_in(before)):
                stripped[change] = part.removed(after)
    changes = [change for change in changes if change.before != change.after]
    if not dry_run:
        for change, text in stripped.items():
            originals.remember(root, change.path, change.before, text)
        _apply(root, changes)
    notes += [note for host in hosts for note in _next_steps(root, host)]
    return Initialised(tuple(changes), tuple(dict.fromkeys(notes)))


def wired(root: Path) -> list[Agent]:
    """The agents whose end hook is in this project."""
    return [
        host for host in catalog.AGENTS.values() if parts.hooks(host).is_in(peek(root / host.wiring.path))
    ]


def _remove(root: Path, hosts: Sequence[Agent], *, dry_run: bool) -> Initialised:
    staying = [host for host in wired(root) if host not in hosts]
    shared = {(root / part.path).resolve() for host in staying for part in parts.of(host)}
    ours = [part for host in hosts for part in parts.of(host) if "retro" in peek(root / part.path)]
    changes, notes = [], []
    for name, part in _by_file(root, ours).items():
        if root / name in shared:
            continue
        with _blaming(part.path):
            before = files.read_exact(root / name)
            if (after := part.removed(before)) != before:
                changes.append(FileChange(name, before, originals.restored(root, name, after)))
            if after and part.is_in(after):
                notes.append(f"{part.path} still runs retro in a command that someone edited.")
    if not dry_run:
        _apply(root, changes)
        for change in changes:
            originals.forget(root, change.path)
    return Initialised(tuple(changes), tuple(notes))


def _by_file(root: Path, listed: Sequence[Part]) -> dict[str, Part]:
    """Teams link one agent's files to another's, and such a file must be edited once."""
    return {files.inside(root, part.path).relative_to(root).as_posix(): part for part in listed}


def _text(root: Path, name: str) -> str | None:
    path = files.inside(root, name)
    if blocking := next((it for it in path.parents if it.is_file()), None):
        raise RetroError(f"{blocking} is a file, so {name} cannot be written; move it away")
    return files.read_exact(path) if path.exists() else None


def peek(path: Path) -> str:
    """Text to search, whatever state the file is in. Empty if there is none to read."""
    try:
        return files.read_bytes(path).decode("utf-8", "replace")
    except FormatError:
        return ""


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise FormatError(f"{error.reason}; nothing was written", error.line, name) from None


def _apply(root: Path, changes: Sequence[FileChange]) -> None:
    for change in changes:
        path = files.inside(root, change.path)
        if change.after is not None:
            files.write(path, change.after)
            continue
        path.unlink()
        with suppress(OSError):
            for folder in path.relative_to(root).parents[:-1]:
                (root / folder).rmdir()


def _next_steps(root: Path, host: Agent) -> Iterator[str]:
    if host.next_step:
        yield host.next_step
    own = root / host.rule_files[0]
    if own.resolve() != (root / "AGENTS.md").resolve() and "AGENTS.md" not in peek(own):
        yield f"So that {host.name} reads AGENTS.md, add the line @AGENTS.md to {host.rule_files[0]}."
