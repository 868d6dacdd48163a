"""Fix the costliest problems of past sessions in one diff, and enter each fix in the ledger."""

import glob
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from retro_ledger.agents import catalog
from retro_ledger.agents.wiring.rules import reads
from retro_ledger.capture.observe import as_fields
from retro_ledger.errors import InputError, RetroError
from retro_ledger.fixes import staging
from retro_ledger.fixes.places import project
from retro_ledger.fixes.staging import Plan
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry
from retro_ledger.problems.problems import Refs
from retro_ledger.redact import redact
from retro_ledger.repair.plans import Choice, Chooser, NoFixError, Repair
from retro_ledger.scan import scanning
from retro_ledger.scan.entries import keepable
from retro_ledger.scan.problems import Candidate
from retro_ledger.signals.survey import Selection
from retro_ledger.store import layout, writing
from retro_ledger.store.fixes import REVIEWER, Record
from retro_ledger.store.retros import Fields
from retro_ledger.system import files, git, patches
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted, digest, one_line
from retro_ledger.workspace import Workspace

#: So many of a problem's causes get an entry each, and with it a hint.
_MOST_CAUSES = 5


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


class LedgerState:
    """The ledger as it was when this was made, by the keys of problems."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.refs = Refs(workspace)
        self._entries = grouped(self.refs.reading.entries, lambda entry: entry.problem)
        self._records = self.refs.problems.landings.records

    def require_unfixed(self, candidate: Candidate) -> None:
        """Raise `NoFixError` if a person has decided on the problem, or it has a fix that must stand."""
        key = candidate.problem.key
        entries = self._entries.get(key, [])
        if entries and (decision := self.refs.problems.group_of(entries[0]).decided_by):
            raise NoFixError(f"it is marked {decision.status}; `retro mark open {key}` undoes that")
        if fixed := [entry for entry in entries if entry.status == "encoded"]:
            times = (each.session.started for each in candidate.occurrences)
            if any(at and it.encoded_at and at > it.encoded_at for at in times for it in fixed):
                raise NoFixError(f"it came back after its fix; to try another, run `retro mark open {key}`")
            raise NoFixError("it has a fix already; `retro value` says whether that holds")
        if self.awaits_commit(key):
            targets = [name for record in self._staged(key) for name in record.targets]
            if Repository(project(self._workspace).folder).ignored(targets):
                raise NoFixError(f"git ignores its fix; to count sessions from now: retro mark encoded {key}")
            raise NoFixError("its fix is in the work tree, and awaits your commit")
        for record in self._staged(key):
            if not record.before:
                raise NoFixError(f"{record.id} is staged for it; `retro encode {key} --discard` drops that")

    def awaits_commit(self, key: str) -> bool:
        return any(map(self._is_in_work_tree, self._staged(key)))

    def is_staged_as(self, keys: Sequence[str], diff: str) -> bool:
        """Whether an earlier run staged these problems in this very diff."""
        staged = (
            self._staged(key) and any(it.resolved_by == diff for it in self.unresolved(key)) for key in keys
        )
        return all(staged) and (self._workspace.root / diff).is_file()

    def unresolved(self, key: str) -> list[Entry]:
        return [entry for entry in self._entries.get(key, ()) if entry.unresolved]

    def entries_for(self, candidates: Sequence[Candidate]) -> dict[str, list[Entry]]:
        """Each problem's open entries, once its earlier staged fix is discarded. One with none gets some."""
        keys = [candidate.problem.key for candidate in candidates]
        for fix_id in dict.fromkeys(record.id for key in keys for record in self._staged(key)):
            staging.discard(self._workspace, fix_id)
        new = [candidate for candidate in candidates if not self.unresolved(candidate.problem.key)]
        if new:
            _write_review(self._workspace, new)
        now = LedgerState(self._workspace)
        return {key: now.unresolved(key) for key in keys}

    def _staged(self, key: str) -> list[Record]:
        ids = {entry.fix for entry in self.unresolved(key)}
        return [record for record in self._records.values() if record.id in ids]

    def _is_in_work_tree(self, record: Record) -> bool:
        """By its own lines, since the other fixes of its diff may have changed their neighbours."""
        place = project(self._workspace)
        for patch in patches.parse(record.patch or ""):
            lines = {line.strip(" \t\r,") for line in (place.read(patch.path) or "").split("\n")}
            if not lines >= {line.strip(" \t\r,") for edit in patch.edits for line in edit.added}:
                return False
        return bool(record.patch)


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
    state = LedgerState(workspace)
    chooser = Chooser(workspace, [each.traces for each in reviewed.surveyed])
    chosen, left = _choose(_wanted(reviewed.candidates, only), chooser, state, top)
    result = Repairs(
        diff=None, fixes=tuple(it.repair for it in chosen), left=left, sessions=len(reviewed.surveyed)
    )
    if not chosen:
        return replace(result, warnings=tuple(warnings))
    plans, keys = [it.plan for it in chosen], [each.problem.key for it in chosen for each in it.candidates]
    patch = staging.checked_patch(workspace, plans, warnings)
    if not apply:
        own = [entry for key in keys for entry in state.unresolved(key)]
        patch = staging.after_waiting(workspace.root, state.refs, plans, patch, own, warnings)
    claims = scanning.keep_claims(workspace, reviewed, keys)
    diff = f"{layout.SCRATCH}/fix-{digest(patch)[:8]}.diff"
    if not state.is_staged_as(keys, diff):
        entries = state.entries_for([each for it in chosen for each in it.candidates])
        fixes = [
            (it.plan, [entry for each in it.candidates for entry in entries[each.problem.key]])
            for it in chosen
        ]
        staging.stage(workspace, fixes, patch, diff)
    place = project(workspace)
    warnings += _hidden(workspace.root, [place.folder / name for name in patches.paths(patch)])
    if apply:
        patches.apply(place.folder, patch)
    ledger = (
        place.name(workspace.root / name) for name in (*claims, layout.FIXES, f"{layout.RETROS}/{REVIEWER}")
    )
    ignored = Repository(place.folder).ignored([*patches.paths(patch), *ledger])
    return replace(result, diff=diff, applied=apply, ignored=tuple(ignored), warnings=tuple(warnings))


def _hidden(root: Path, written: Sequence[Path]) -> list[str]:
    """A warning for each agent whose fallback file a new file of instructions would hide."""
    return [
        f"{agent.title} stops reading {agent.rules.fallback} once {name} exists; move what it needs there"
        for agent in catalog.AGENTS.values()
        if (root / agent.rules.fallback).is_file() and reads(root, agent, agent.rules.fallback)
        for name in agent.rules.files
        if root / name in written
    ]


def _wanted(candidates: Sequence[Candidate], only: Collection[str]) -> list[Candidate]:
    listed = [it for it in candidates if it.recurs]
    for key in only:
        if key not in (it.problem.key for it in listed):
            keys = ", ".join(it.problem.key for it in listed[:20]) or "none"
            raise InputError(f"no recurring problem has the key {one_line(key, 100)!r}; the keys are: {keys}")
    return [it for it in listed if not only or it.problem.key in only]


def _choose(
    candidates: Sequence[Candidate], chooser: Chooser, state: LedgerState, top: int
) -> tuple[list[Choice], tuple[LeftProblem, ...]]:
    chosen: list[Choice] = []
    left = []
    new: dict[str, str] = {}
    # Fixes that await their commit keep their places, so that a second run adds nothing to the first.
    room = top - sum(state.awaits_commit(it.problem.key) for it in candidates)
    for candidate in candidates:
        problem = candidate.problem
        try:
            state.require_unfixed(candidate)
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


def _write_review(workspace: Workspace, candidates: Sequence[Candidate]) -> None:
    summary = f"retro fix: {counted(len(candidates), 'recurring problem')} of past sessions"
    entries = [fields for it in candidates for fields in _entries(workspace, it)]
    document = writing.new_retro(REVIEWER, [workspace.now()], summary, entries)
    workspace.require_enabled()
    files.write(layout.writable(workspace.root, writing.path_for(document)), writing.render(document))


def _entries(workspace: Workspace, candidate: Candidate) -> list[Fields]:
    """The latest failure of each of its commonest causes. The sessions themselves stay out of the ledger."""
    problem = candidate.problem
    by_cause = sorted(grouped(candidate.occurrences, lambda it: it.cause.key).values(), key=len, reverse=True)
    latest = [same[-1] for same in by_cause[:_MOST_CAUSES]]
    sample = candidate._replace(occurrences=latest, corrections=candidate.corrections[-1:])
    evidence = [counted(problem.sessions, "past session")]
    evidence += [f"{problem.source.path}:{problem.source.line}"] if problem.source else []
    entries = []
    for finding in keepable([], [sample], workspace.now()).strong:
        fields = as_fields(replace(finding.observation, evidence=tuple(evidence)), finding.time, clip=True)
        fields["system"]["retro"]["finding"] = finding.fingerprint
        entries.append(writing.valid_entry({name: it for name, it in fields.items() if it}, finding.time, []))
    return entries
