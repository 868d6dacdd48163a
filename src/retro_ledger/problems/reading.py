"""Read the whole ledger once, for any use case."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from retro_ledger.errors import FormatError
from retro_ledger.model import Entry, Notice, Retro
from retro_ledger.store import layout, minih, namings, retros
from retro_ledger.store.namings import Naming
from retro_ledger.system import second_core, yamlio
from retro_ledger.workspace import Workspace

#: Called with a stage's name, how much of it is done and how much there is.
Progress = Callable[[str, int, int], None]
_MANY_RETROS = 300


@dataclass(frozen=True, slots=True)
class Reading:
    retros: tuple[Retro, ...]
    entries: tuple[Entry, ...]
    skipped: tuple[Notice, ...]
    warnings: tuple[Notice, ...]
    #: By the `repo` of their entries.
    workspaces: Mapping[str | None, Workspace]
    namings: Mapping[str, Naming] = field(default_factory=dict)


def read(
    workspace: Workspace,
    *,
    strict: bool = False,
    progress: Progress | None = None,
    only: Sequence[str] | None = None,
) -> Reading:
    """Every retro, or `only` those files, oldest first. `strict` skips what breaks the schema."""
    workspace.require_enabled()
    root = workspace.root
    found: dict[str, Retro] = {}
    skipped: list[Notice] = []
    warnings: list[Notice] = []
    paths = list(retros.paths(root)) if only is None else only
    documents = second_core.mapped(partial(_document, root), paths, worth_it_from=_MANY_RETROS)
    for done, (path, document) in enumerate(zip(paths, documents, strict=True)):
        if progress and done % 100 == 99:
            progress("Reading retros", done, len(paths))
        try:
            retro = retros.flawless(document, path) or retros.read(root, path, warnings)
            broken = retros.deviations(root, path) if strict else None
            if broken:
                raise FormatError(broken[0].reason, broken[0].line)
            first = found.setdefault(retro.id, retro)
            if first is not retro:
                line = retros.line_of(retros.header_text(root, path), "retro_id")
                raise FormatError(f"duplicate retro_id, also in {first.path}", line)
        except FormatError as error:
            skipped.append(Notice(path, error.line, error.reason))
    if only is None:
        _add_minih_runs(workspace, found, skipped, warnings)
    named = namings.read_all(root, skipped)
    workspace.require_enabled()
    ordered = tuple(sorted(found.values(), key=lambda retro: (retro.started_at, retro.id)))
    entries = tuple(entry for retro in ordered for entry in retro.entries)
    return Reading(ordered, entries, tuple(skipped), tuple(warnings), {None: workspace}, named)


def _document(root: Path, path: str) -> object:
    """A retro's fields, or None if there is something wrong, which `retros.read` then puts into words."""
    try:
        return yamlio.load(retros.header_text(root, path), retros.DIALECT)
    except FormatError:
        return None


def read_repos(
    workspace: Workspace, repos: Sequence[Path], *, strict: bool, progress: Progress | None
) -> Reading:
    """Several ledgers as one, each labelled with its folder's name; with no `repos`, the workspace's own."""
    if not repos:
        return read(workspace, strict=strict, progress=progress)
    by_root = {other.root: other for other in (Workspace(folder, workspace.now) for folder in repos)}
    names = [root.name for root in by_root]
    labelled = {
        root.name if names.count(root.name) == 1 else str(root): other for root, other in by_root.items()
    }
    enabled: dict[str | None, Workspace] = {
        repo: other for repo, other in labelled.items() if not other.disabled
    }
    if not enabled:
        next(iter(labelled.values())).require_enabled()
    found: list[Retro] = []
    skipped: list[Notice] = []
    warnings = [
        Notice(f"{it}/{layout.SENTINEL}", 1, "disabled, so left out") for it in labelled if it not in enabled
    ]
    named: dict[str, Naming] = {}
    for repo, other in enabled.items():
        part = read(other, strict=strict, progress=progress)
        named = {**part.namings, **named}
        for retro in part.retros:
            found.append(
                replace(retro, repo=repo, entries=tuple(replace(it, repo=repo) for it in retro.entries))
            )
        for merged, notices in ((skipped, part.skipped), (warnings, part.warnings)):
            merged.extend(replace(notice, path=f"{repo}/{notice.path}") for notice in notices)
    found.sort(key=lambda retro: (retro.started_at, retro.id, retro.repo))
    entries = tuple(entry for retro in found for entry in retro.entries)
    return Reading(tuple(found), entries, tuple(skipped), tuple(warnings), enabled, named)


def _add_minih_runs(
    workspace: Workspace, found: dict[str, Retro], skipped: list[Notice], warnings: list[Notice]
) -> None:
    # A run with a plan is logged twice, perhaps at different times. A retro made from either copy wins.
    copies: dict[str, list[Retro]] = {}
    for path in minih.paths(workspace.root):
        try:
            for run in minih.runs(workspace.root, path, warnings):
                copies.setdefault(run["run_id"], []).append(retros.decode(run, path, []))
        except FormatError as error:
            skipped.append(Notice(path, error.line, error.reason))
    for same in copies.values():
        if not any(retro.id in found for retro in same):
            retro = min(same, key=lambda retro: (retro.plan_id is None, retro.started_at))
            found[retro.id] = retro
