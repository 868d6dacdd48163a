"""Fix the costliest problems of past sessions in one diff, and enter each fix in the ledger."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from retro_ledger.errors import InputError, RetroError
from retro_ledger.fixes import staging
from retro_ledger.fixes.drafting import Plan
from retro_ledger.fixes.places import Place, project
from retro_ledger.fixes.staging import TITLE_LENGTH, NewFix
from retro_ledger.model import Entry
from retro_ledger.problems.refs import Refs
from retro_ledger.redact import redact
from retro_ledger.repair.books import Books
from retro_ledger.repair.plans import Choice, Chooser, NoFixError
from retro_ledger.scan import scanning
from retro_ledger.scan.cost import Cost
from retro_ledger.scan.problems import Candidate, Source
from retro_ledger.signals.survey import Selection
from retro_ledger.store import layout
from retro_ledger.system import git, patches
from retro_ledger.system.repository import Repository
from retro_ledger.text import digest, one_line
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class Repair:
    """One problem's fix. `kind` is source, shell or instruction, and `files` start at the git top level.

    `summary` says what changes, and `notes` what else follows from that.
    """

    key: str
    title: str
    kind: str
    files: tuple[str, ...]
    sessions: int
    cost: Cost
    summary: str
    source: Source | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class LeftProblem:
    """A recurring problem that got no fix, and why."""

    key: str
    title: str
    why: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Repairs:
    """`diff` is the staged diff's path from the root, and None if there is nothing to fix.

    `sessions` counts those that were read. Git ignores the files in `ignored`, so a commit would lack them.
    """

    diff: str | None
    fixes: tuple[Repair, ...]
    left: tuple[LeftProblem, ...]
    sessions: int
    applied: bool = False
    ignored: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Chosen:
    """`patch` is this fix alone, against the work tree."""

    candidate: Candidate
    choice: Choice
    files: tuple[str, ...]
    patch: str


def fix(
    workspace: Workspace,
    selection: Selection,
    *,
    answer: str | None,
    judge: str | None,
    top: int,
    only: Collection[str],
    apply: bool,
) -> Repairs:
    if top < 1:
        raise InputError("--top is the number of problems to fix, so it must be at least 1")
    git.require_usable(workspace.root)
    reviewed = scanning.reviewed(workspace, selection, answer=answer, judge=judge)
    warnings = [*reviewed.warnings, *(f"rejected “{it.title}”: {it.reason}" for it in reviewed.rejected)]
    books = Books(workspace)
    chooser = Chooser(workspace, [each.traces for each in reviewed.surveyed])
    start = project(workspace)
    chosen, left, new = _choose(_wanted(reviewed.candidates, only), chooser, books, start, top)
    result = Repairs(diff=None, fixes=tuple(map(_repair, chosen)), left=left, sessions=len(reviewed.surveyed))
    if not chosen:
        return replace(result, warnings=tuple(warnings))
    patch = start.patch(new)
    patches.apply(start.folder, patch, "--check")
    claims = scanning.keep_claims(workspace, reviewed, [it.key for it in result.fixes])
    diff = _stage(workspace, books, chosen, patch, warnings, apply=apply)
    if apply:
        patches.apply(start.folder, patch)
    repository = Repository(start.folder)
    if repository.head and not patches.fits(start.folder, repository.head, patch, list(new)):
        warnings.append("the diff builds on your uncommitted edits, and keeps them; commit them with it")
    entered = [*claims, *Books(workspace).files_of([it.key for it in result.fixes])]
    ignored = repository.ignored([*new, *(start.name(workspace.root / name) for name in entered)])
    return replace(result, diff=diff, applied=apply, ignored=tuple(ignored), warnings=tuple(warnings))


def _wanted(candidates: Sequence[Candidate], only: Collection[str]) -> list[Candidate]:
    listed = [it for it in candidates if it.recurs]
    for key in only:
        if key not in (it.problem.key for it in listed):
            keys = ", ".join(it.problem.key for it in listed[:20]) or "none"
            raise InputError(f"no recurring problem has the key {one_line(key, 100)!r}; the keys are: {keys}")
    return [it for it in listed if not only or it.problem.key in only]


def _choose(
    candidates: Sequence[Candidate], chooser: Chooser, books: Books, start: Place, top: int
) -> tuple[list[_Chosen], tuple[LeftProblem, ...], dict[str, str]]:
    """The fixes, the problems that are left, and the new text of each file with every fix in it."""
    chosen: list[_Chosen] = []
    left = []
    new: dict[str, str] = {}
    # Fixes that await their commit keep their places, so that a second run adds nothing to the first.
    room = top - sum(books.awaits_commit(it.problem.key) for it in candidates)
    for candidate in candidates:
        problem = candidate.problem
        try:
            books.require_unfixed(problem.key)
            choice = chooser.choose(candidate)
            if len(chosen) >= room:
                raise NoFixError(f"costlier problems fill --top {top}")
            alone, stacked = choice.plan.rewrite(start), choice.plan.rewrite(start.after(new))
            if not stacked:
                raise NoFixError("the fix of a costlier problem covers it")
            chosen.append(_Chosen(candidate, choice, tuple(sorted(alone)), _shareable(start.patch(alone))))
            new |= stacked
        except RetroError as error:
            left.append(LeftProblem(problem.key, problem.title, str(error)))
    return chosen, tuple(left), new


def _shareable(patch: str) -> str:
    """A record holds its patch, and so the lines around the change, even those of an ignored file."""
    if redact(patch) != patch:
        raise NoFixError("the lines around its fix seem to hold a secret, which the fix's record would share")
    return patch


def _repair(chosen: _Chosen) -> Repair:
    problem, choice = chosen.candidate.problem, chosen.choice
    return Repair(
        key=problem.key,
        title=problem.title,
        kind=choice.kind,
        files=chosen.files,
        sessions=problem.sessions,
        cost=problem.cost,
        summary=choice.summary,
        source=problem.source,
        notes=choice.notes,
    )


def _stage(
    workspace: Workspace,
    books: Books,
    chosen: Sequence[_Chosen],
    patch: str,
    warnings: list[str],
    *,
    apply: bool,
) -> str:
    """Gives the diff's path. Unless it is to be applied at once, it follows those that already wait."""

    def rewrite(place: Place) -> dict[str, str]:
        new: dict[str, str] = {}
        for each in chosen:
            new |= each.choice.plan.rewrite(place.after(new))
        return new

    keys = [it.candidate.problem.key for it in chosen]
    if not apply:
        own = [entry for key in keys for entry in books.unresolved(key)]
        place = project(workspace)
        patch = staging.after_waiting(workspace, Refs(workspace), place, rewrite, patch, own, warnings)
    name = f"{layout.SCRATCH}/fix-{digest(patch)[:8]}.diff"
    if not books.is_staged_as(keys, name):
        entries = books.entries_for([it.candidate for it in chosen])
        staging.stage(workspace, list(map(_new_fix, chosen, entries)), patch, name)
    return name


def _new_fix(chosen: _Chosen, entries: Sequence[Entry]) -> NewFix:
    plan = chosen.choice.plan
    return NewFix(
        title=one_line(chosen.candidate.problem.title, TITLE_LENGTH),
        destination=plan.destination,
        place=plan.place,
        patch=chosen.patch,
        entries=entries,
        run=plan.run,
        before=plan.before,
    )


def plan_for(workspace: Workspace, entries: Sequence[Entry]) -> Plan | None:
    """What `fix` would do for entries that a scan kept, if their sessions are on this machine."""
    keys = {entry.problem for entry in entries if entry.finding and entry.failure}
    # The history comes first because it has the sessions that went well too.
    for paths in ([], _transcripts(workspace, entries)) if keys else ():
        with suppress(RetroError):
            reviewed = scanning.reviewed(workspace, Selection(paths, history=not paths))
            chooser = Chooser(workspace, [each.traces for each in reviewed.surveyed])
            for candidate in reviewed.candidates:
                if candidate.problem.key in keys:
                    return chooser.choose(candidate).plan
    return None


def _transcripts(workspace: Workspace, entries: Sequence[Entry]) -> list[Path]:
    """Evidence starts with `path:line`, in which `~` and `*` stand for what would name a person."""
    places = {
        re.sub(r"(?s)(?::\d+)?(?:: .*)?$", "", it, count=1) for entry in entries for it in entry.evidence
    }
    found = (glob.glob(os.path.expanduser(it), root_dir=workspace.root) for it in sorted(places))  # noqa: PTH111, PTH207
    return [
        path
        for names in found
        for name in names
        if (path := workspace.root / name).suffix.startswith(".json")
    ]
