"""Read the whole ledger once, for any use case."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from retro_ledger.errors import FormatError
from retro_ledger.failures.problems import TeamProblems
from retro_ledger.iterables import Progress, reported
from retro_ledger.model import Entry, Notice, Retro, noting
from retro_ledger.problems.verdicts.landings import Landings
from retro_ledger.store import layout, minih, namings, retros
from retro_ledger.store.namings import Naming
from retro_ledger.system import git, second_core
from retro_ledger.workspace import Workspace

_MANY_RETROS = 300


class Reading(NamedTuple):
    retros: tuple[Retro, ...]
    entries: tuple[Entry, ...]
    skipped: tuple[Notice, ...]
    warnings: tuple[Notice, ...]
    #: By the `repo` of their entries.
    workspaces: Mapping[str | None, Workspace]
    namings: Mapping[str, Naming]
    landings: Mapping[str | None, Landings]

    @property
    def team(self) -> TeamProblems:
        return namings.team_problems(self.namings)


def read(
    workspace: Workspace,
    *,
    strict: bool = False,
    progress: Progress | None = None,
    only: Sequence[str] | None = None,
) -> Reading:
    """Every retro, or `only` those files, oldest first. `strict` skips what breaks the schema.

    The entries of a staged fix that HEAD has are given as encoded.
    """
    workspace.require_enabled()
    root = workspace.root
    found: dict[str, Retro] = {}
    skipped: list[Notice] = []
    warnings: list[Notice] = []
    paths = list(retros.paths(root)) if only is None else only
    documents = second_core.mapped(partial(_document, root), paths, worth_it_from=_MANY_RETROS, built_in=True)
    for path, document in zip(reported(paths, "Reading retros", progress), documents, strict=True):
        with noting(skipped, path):
            retro = retros.read(root, path, warnings, document)
            broken = retros.deviations(root, path) if strict else None
            if broken:
                raise FormatError(broken[0].reason, broken[0].line)
            first = found.setdefault(retro.id, retro)
            if first is not retro:
                line = retros.line_of(root, path, "retro_id")
                raise FormatError(f"duplicate retro_id, also in {first.path}", line)
    if only is None:
        _add_minih_runs(workspace, found, skipped, warnings)
    named = namings.read_all(root, skipped)
    workspace.require_enabled()
    ordered = tuple(sorted(found.values(), key=lambda retro: (retro.started_at, retro.id)))
    landings = Landings(workspace, _entries(ordered))
    ordered = _with_landed_fixes(ordered, landings)
    notices = tuple(skipped), tuple(warnings)
    return Reading(ordered, _entries(ordered), *notices, {None: workspace}, named, {None: landings})


def _entries(found: Sequence[Retro]) -> tuple[Entry, ...]:
    return tuple(entry for retro in found for entry in retro.entries)


def _with_landed_fixes(found: tuple[Retro, ...], landings: Landings) -> tuple[Retro, ...]:
    """A commit that holds a fix is all it takes to close its entries. Their files stay as they are."""
    # Without git the ledger can still be read. Whatever needs more of it then says what is wrong.
    with suppress(git.UnusableError):
        if landed := landings.as_landed():
            return tuple(replace(it, entries=tuple(landed.get(e, e) for e in it.entries)) for it in found)
    return found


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
    landings: dict[str | None, Landings] = {}
    for repo, other in enabled.items():
        part = read(other, strict=strict, progress=progress)
        named, landings[repo] = {**part.namings, **named}, part.landings[None]
        for retro in part.retros:
            found.append(
                replace(retro, repo=repo, entries=tuple(replace(it, repo=repo) for it in retro.entries))
            )
        for merged, notices in ((skipped, part.skipped), (warnings, part.warnings)):
            merged.extend(replace(notice, path=f"{repo}/{notice.path}") for notice in notices)
    found.sort(key=lambda retro: (retro.started_at, retro.id, retro.repo))
    return Reading(tuple(found), _entries(found), tuple(skipped), tuple(warnings), enabled, named, landings)


def _add_minih_runs(
    workspace: Workspace, found: dict[str, Retro], skipped: list[Notice], warnings: list[Notice]
) -> None:
    # A run with a plan is logged twice, perhaps at different times. A retro made from either copy wins.
    copies: dict[str, list[Retro]] = {}
    for path in minih.paths(workspace.root):
        with noting(skipped, path):
            for run in minih.runs(workspace.root, path, warnings):
                copies.setdefault(run["run_id"], []).append(retros.decode(run, path, []))
    for same in copies.values():
        if not any(retro.id in found for retro in same):
            retro = min(same, key=lambda retro: (retro.plan_id is None, retro.started_at))
            found[retro.id] = retro


def _document(root: Path, path: str) -> object:
    """A retro's fields, or None if there is something wrong, which `retros.read` then puts into words."""
    with suppress(FormatError):
        return retros.load(root, path)
    return None
