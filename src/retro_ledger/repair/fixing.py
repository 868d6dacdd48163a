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
from retro_ledger.fixes.places import project
from retro_ledger.fixes.staging import Plan
from retro_ledger.model import Entry
from retro_ledger.redact import redact
from retro_ledger.repair.books import Books
from retro_ledger.repair.plans import Choice, Chooser, NoFixError, Repair
from retro_ledger.scan import scanning
from retro_ledger.scan.problems import Candidate
from retro_ledger.signals.survey import Selection
from retro_ledger.store import layout
from retro_ledger.store.fixes import REVIEWER
from retro_ledger.system import git, patches
from retro_ledger.system.repository import Repository
from retro_ledger.text import digest, one_line
from retro_ledger.workspace import Workspace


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
    chosen, left = _choose(_wanted(reviewed.candidates, only), chooser, books, top)
    result = Repairs(
        diff=None, fixes=tuple(it.repair for it in chosen), left=left, sessions=len(reviewed.surveyed)
    )
    if not chosen:
        return replace(result, warnings=tuple(warnings))
    plans, keys = [it.plan for it in chosen], [each.problem.key for it in chosen for each in it.candidates]
    patch = staging.checked_patch(workspace, plans, warnings)
    if not apply:
        own = [entry for key in keys for entry in books.unresolved(key)]
        patch = staging.after_waiting(workspace.root, books.refs, plans, patch, own, warnings)
    claims = scanning.keep_claims(workspace, reviewed, keys)
    diff = f"{layout.SCRATCH}/fix-{digest(patch)[:8]}.diff"
    if not books.is_staged_as(keys, diff):
        entries = books.entries_for([each for it in chosen for each in it.candidates])
        fixes = [
            (it.plan, [entry for each in it.candidates for entry in entries[each.problem.key]])
            for it in chosen
        ]
        staging.stage(workspace, fixes, patch, diff)
    place = project(workspace)
    if apply:
        patches.apply(place.folder, patch)
    ledger = (
        place.name(workspace.root / name) for name in (*claims, layout.FIXES, f"{layout.RETROS}/{REVIEWER}")
    )
    ignored = Repository(place.folder).ignored([*patches.paths(patch), *ledger])
    return replace(result, diff=diff, applied=apply, ignored=tuple(ignored), warnings=tuple(warnings))


def _wanted(candidates: Sequence[Candidate], only: Collection[str]) -> list[Candidate]:
    listed = [it for it in candidates if it.recurs]
    for key in only:
        if key not in (it.problem.key for it in listed):
            keys = ", ".join(it.problem.key for it in listed[:20]) or "none"
            raise InputError(f"no recurring problem has the key {one_line(key, 100)!r}; the keys are: {keys}")
    return [it for it in listed if not only or it.problem.key in only]


def _choose(
    candidates: Sequence[Candidate], chooser: Chooser, books: Books, top: int
) -> tuple[list[Choice], tuple[LeftProblem, ...]]:
    chosen: list[Choice] = []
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
            stacked = choice.plan.rewrite(choice.plan.place.after(new))
            if not stacked:
                same = [it for it in chosen if it.repair.source == problem.source] or chosen
                same[-1].candidates.append(candidate)
                raise NoFixError("the fix of a costlier problem covers it")
            # A record holds its patch, and so the lines around the change, even those of an ignored file.
            if redact(choice.plan.patch) != choice.plan.patch:
                raise NoFixError(
                    "the lines around its fix seem to hold a secret, which its record would share"
                )
            chosen.append(choice)
            new |= stacked
        except RetroError as error:
            left.append(LeftProblem(problem.key, problem.title, str(error)))
    return chosen, tuple(left)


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
    places = {re.split(r"(?::\d+)?(?:: |$)", it)[0] for entry in entries for it in entry.evidence}
    patterns = (os.path.expanduser(it) for it in places if ".json" in it)  # noqa: PTH111
    return sorted(workspace.root / name for it in patterns for name in glob.glob(it, root_dir=workspace.root))  # noqa: PTH207
