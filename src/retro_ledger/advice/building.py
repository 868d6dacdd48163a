"""Make the table from the ledger. Run as a program, this does so in the background for a hook."""

import os
import sys
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

from retro_ledger import settings
from retro_ledger.advice import table
from retro_ledger.advice.guard import objection
from retro_ledger.advice.table import SAVED, RemedySource, Sources, Summary, Table, stamp
from retro_ledger.errors import RetroError
from retro_ledger.failures.causes import Cause, cause_of
from retro_ledger.matching.matcher import Ground, Signature
from retro_ledger.matching.signatures import signatures
from retro_ledger.model import Entry
from retro_ledger.problems import advice, reading
from retro_ledger.problems.groups import Group, age, anchor, distinct, groups, severity_rank
from retro_ledger.redact import scrub
from retro_ledger.sessions.findings import gone_quiet, key_of
from retro_ledger.store import fixes, layout
from retro_ledger.store.namings import team_problems
from retro_ledger.store.unsaved import buffers, unreviewed
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.text import digest
from retro_ledger.workspace import Workspace

_OTHER_BUFFERS = ".harness/temp"
_TITLE_WIDTH = 200
_LISTED = 50


def current(workspace: Workspace, *, trust_stored: bool = True) -> Table:
    """A table of the ledger as it is now. It is stored for the hooks, if the folder can be written."""
    root = workspace.root
    stored = table.load(root) if trust_stored else None
    keep = layout.holds_ledger(root)
    if keep:
        # Before the survey, which watches the folder above.
        with suppress(OSError, RetroError):
            table.make_folder(root)
    surveyed = _survey(workspace)
    if stored and stored.sources.fingerprint == surveyed.fingerprint:
        return stored
    made = _build(workspace, surveyed)
    if keep:
        with suppress(OSError, RetroError):
            files.write(layout.writable(root, table.PATH), made.serialized())
    return made


def _survey(workspace: Workspace) -> Sources:
    """The state of every source. Take it before reading them, so that a change meanwhile shows later."""
    root = workspace.root
    found = settings.read(root)
    if "lessons" in found.damaged:
        raise RetroError(f"{found.errors[0]}; until that is put right, it is unknown which retros to trust")
    ref = found.settings.lessons.ref
    fixed = [str(root / name) for name in (settings.PATH, *([] if ref else SAVED))]
    every = {path: stamp(path) for path in (_ref_files(root, ref) if ref else table.saved_paths(root))}
    saved = {path: stamp(path) for path in fixed} | _likeliest_to_change(every, root)
    waiting = {str(path): stamp(path) for path in _unreviewed_paths(workspace)}
    fingerprint = digest(repr([sorted(stamps.items()) for stamps in (every, saved, waiting)]))
    return Sources(saved, waiting, fingerprint, ref, found.settings.hooks.hints)


def _likeliest_to_change(stamps: dict[str, str], root: Path) -> dict[str, str]:
    """Each agent's folder, where a new day shows, and then whatever changed last."""
    tops = {str(root / top) for top in SAVED}

    def likelihood(path: str) -> tuple[bool, int]:
        folder, _, name = path.rpartition(os.sep)
        return folder in tops and name[0].isalpha() and "." not in name, int(stamps[path].split(" ")[0] or 0)

    return {path: stamps[path] for path in sorted(stamps, key=likelihood, reverse=True)[: table.WATCHED]}


def _ref_files(root: Path, ref: str) -> list[str]:
    """The files in which git notes that the ref has moved."""
    full = git.ask(root, "rev-parse", "--symbolic-full-name", "--verify", "--quiet", "--end-of-options", ref)
    names = (full or "FETCH_HEAD", "packed-refs", "reftable/tables.list")
    listed = git.ask(root, "rev-parse", *(arg for name in names for arg in ("--git-path", name))) or ""
    return [str(root / line) for line in listed.splitlines()]


def _unreviewed_paths(workspace: Workspace) -> list[Path]:
    root, top = workspace.root, workspace.top
    folders = buffers.folders(root, top)
    waiting = [path for buffer in buffers.find(root, top) for path in (buffer.path, buffer.claim)]
    return [*folders, *(folder / "failures" for folder in folders), root / _OTHER_BUFFERS, *waiting]


def _read(workspace: Workspace, ref: str | None) -> tuple[reading.Reading, list[Entry]]:
    """The saved ledger, at `ref` if one is set, and the entries that are only on this machine."""
    saved = _read_at(workspace, ref) if ref else reading.read(workspace)
    # A branch that commits a buffer would otherwise get round the ref.
    tracked = Repository(workspace.root).tracked(layout.BUFFERS, _OTHER_BUFFERS) if ref else []
    if any(not name.endswith((".gitignore", ".gitkeep")) for name in tracked):
        return saved, []
    kept = {entry.finding for entry in saved.entries if entry.finding}
    waiting = unreviewed.entries(workspace.root, workspace.top, workspace.now())
    return saved, [entry for entry in waiting if entry.finding not in kept]


def _read_at(workspace: Workspace, ref: str) -> reading.Reading:
    """Check the ledger's files out into a temporary folder, through an index of its own."""
    root = workspace.root
    commit = Repository(root).resolve(ref)
    if not commit:
        raise RetroError(f"hints are set to come from {ref}, which is no commit here; fetch it")
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git.run(root, "read-tree", commit, env=index)
        names = git.run(root, "ls-files", "-z", "--", *SAVED, env=index)
        git.run(root, "checkout-index", "-z", "--stdin", f"--prefix={folder}/tree/", stdin=names, env=index)
        copy = Path(folder, "tree", git.run(root, "rev-parse", "--show-prefix").rstrip("\n"))
        (copy / layout.HARNESS).mkdir(parents=True, exist_ok=True)
        return reading.read(Workspace(copy, workspace.now, outward=False))


def _build(workspace: Workspace, surveyed: Sources) -> Table:
    saved, waiting = _read(workspace, surveyed.ref)
    entries, team = [*saved.entries, *waiting], team_problems(saved.namings)
    found = groups(entries, saved.namings)
    records = fixes.read_all(workspace.root, []) if any(entry.fix for entry in entries) else {}
    dismissed = {group for group in found if (entry := group.decided_by) and entry.status == "dismissed"}
    friction = [group for group in found if not group.good_news and group not in dismissed]
    ranked = [(_summary(group, records), group) for group in friction]
    ranked.sort(key=lambda it: (-it[0].sessions, -it[0].times, severity_rank(it[1].members)))
    learnt = [
        signature
        for rank, (problem, group) in enumerate(ranked)
        for signature in signatures(rank, group.members, problem.title, problem.remedy or "", group.key)
    ]
    problems, met = [problem for problem, _ in ranked], {group.key for group in found}
    for key, record in {it["key"]: it for it in team.records if it["key"] not in met}.items():
        learnt += signatures(len(problems), [], record["title"], record["remedy"], key)
        title, remedy = _title(record["title"]), _served(record["remedy"])
        problems.append(Summary(_unsaved_id(key), title, remedy, "record"))
    sessions = list(dict.fromkeys(map(_session, sorted(entries, key=age))))
    ongoing = (rank for rank, pair in enumerate(ranked) if _still_happens(*pair, sessions, workspace.root))
    return table.create(
        workspace.root,
        problems,
        _without_passing_mentions(learnt, problems),
        sources=surveyed,
        team=team.records,
        unresolved=list(islice(ongoing, _LISTED)),
        skipped=list(map(str, saved.skipped)),
    )


def _session(entry: Entry) -> str:
    return entry.session or entry.retro_id


def _still_happens(problem: Summary, group: Group, sessions: list[str], root: Path) -> bool:
    """Not if it has gone quiet, or its missing path now exists. `sessions` are the ledger's, oldest first."""
    if not (problem.unresolved and problem.recurs_or_saved):
        return False
    causes = (cause for cause in _typical_causes(group) if key_of(cause.key) == group.key)
    missing = [cause for cause in causes if cause.kind == "missing-path"]
    if missing and stamp(root / missing[0].subject):
        return False
    hit = set(map(_session, group.members))
    return not gone_quiet([session in hit for session in sessions])


def _without_passing_mentions(learnt: list[Signature], problems: list[Summary]) -> list[Signature]:
    """Many notes mention that a tool is missing. Only the costliest with a remedy answers for that tool."""
    answered: set[str] = set()
    kept = []
    for signature in learnt:
        if signature.ground == Ground.NAMED:
            if answered.issuperset(signature.terms):
                continue
            answered.update(signature.terms if problems[signature.problem].remedy else ())
        kept.append(signature)
    return kept


def _summary(group: Group, records: dict[str, fixes.Record]) -> Summary:
    entries = distinct(group.members)
    saved = [entry for entry in entries if entry.path != layout.BUFFERS]
    # `retro fix` keeps one entry for a cause, and counts its sessions in the fix's record.
    fixed = (records[entry.fix] for entry in entries if entry.fix in records)
    counted = max((record.before.hit for record in fixed if record.before), default=0)
    oldest = min(saved or group.members, key=age)
    return Summary(
        anchor(oldest)[: len(group.id)] if saved else _unsaved_id(group.key or oldest.description),
        _title(group.title),
        *_remedy(group),
        times=max(len(entries), counted),
        retros=len({entry.retro_id for entry in saved}),
        sessions=len(set(map(_session, entries))),
        # An entry that a fix was staged for may be closed by the next commit, which the table does not watch.
        unresolved=any(entry.unresolved and not entry.fix for entry in entries),
    )


def _title(title: str) -> str:
    return "(withheld)" if objection(title, "prose") else table.inert(scrub(title), _TITLE_WIDTH)


def _served(remedy: str | None) -> str | None:
    """The remedy as agents get it. None if the guard stops it."""
    return table.inert(scrub(remedy), table.REMEDY_WIDTH) if remedy and not objection(remedy) else None


def _unsaved_id(name: str) -> str:
    """An id that stays the same as buffers fill. Once saved, a problem has the one that `harvest` gives."""
    return "P-" + digest(name)[:6]


def _remedy(group: Group) -> tuple[str | None, RemedySource]:
    """The problem's own remedy, else the best that the guard lets by, else what is known of its message."""
    if group.naming and (given := _served(group.naming.remedy)):
        return given, "record" if group.naming.match else "worked"
    best = advice.best_remedy(group.members)
    if best and objection(best):
        best = advice.best_remedy(it for it in group.members if not objection(it.workaround or ""))
    if best:
        return _served(best), "worked"
    general = [cause.remedy for cause in _typical_causes(group) if cause.remedy and cause.nature != "work"]
    return table.inert(scrub(general[0]), table.REMEDY_WIDTH) if general else None, "general"


def _typical_causes(group: Group) -> list[Cause]:
    return [cause for entry in group.members[:3] if entry.failure and (cause := cause_of(entry.failure))]


def _in_background(root: Path) -> None:
    # While one process builds, the others have nothing to add.
    with files.locked(table.make_folder(root), timeout=0):
        files.remove_leftovers(root / table.PATH)
        current(Workspace(root))


if __name__ == "__main__":
    _in_background(Path(sys.argv[1]))
