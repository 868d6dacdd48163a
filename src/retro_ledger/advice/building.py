"""Make the table from the ledger. Run as a program, this does so in the background for a hook."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from retro_ledger.advice import sources, table
from retro_ledger.advice.guard import objection
from retro_ledger.advice.signatures import signatures
from retro_ledger.advice.table import Known, Signature, Sources, Table
from retro_ledger.errors import RetroError
from retro_ledger.failures.causes import cause_of
from retro_ledger.model import Entry
from retro_ledger.problems import advice, ranking
from retro_ledger.problems.groups import Group, anchor, distinct, groups
from retro_ledger.redact import redact
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.text import digest, one_line
from retro_ledger.workspace import Workspace

_TITLE_WIDTH = 200
_REMEDY_WIDTH = 1000


def current(workspace: Workspace, *, trust_stored: bool = True) -> Table:
    """A table of the ledger as it is now. It is stored for the hooks, if the folder can be written."""
    root = workspace.root
    stored = table.load(root) if trust_stored else None
    keep = layout.holds_ledger(root)
    if keep:
        # Before the survey, which watches the folder above.
        with suppress(OSError, RetroError):
            make_folder(root)
    surveyed = sources.survey(workspace)
    if stored and stored.sources.fingerprint == surveyed.fingerprint:
        return stored
    made = _build(workspace, surveyed)
    if keep:
        with suppress(OSError, RetroError):
            files.write(layout.writable(root, table.PATH), made.serialized())
    return made


def make_folder(root: Path) -> Path:
    files.make_ignored(layout.writable(root, layout.BUFFERS))
    folder = layout.writable(root, table.FOLDER)
    folder.mkdir(exist_ok=True)
    return folder


def _build(workspace: Workspace, surveyed: Sources) -> Table:
    saved, waiting = sources.read(workspace, surveyed.ref)
    found = groups([*saved.entries, *waiting], saved.namings)
    worth_telling = [group for group in found if not group.good_news and not _dismissed(group)]
    ranked = sorted(((_known(group), group) for group in worth_telling), key=lambda pair: _cost(*pair))
    problems = [known for known, _ in ranked]
    marks = [
        signature
        for rank, (known, group) in enumerate(ranked)
        for signature in signatures(rank, group.members, known.title, known.remedy or "")
    ]
    return table.create(workspace.root, surveyed, problems, _without_echoes(marks, problems))


def _without_echoes(marks: list[Signature], problems: list[Known]) -> list[Signature]:
    """Many notes mention in passing that a tool is missing. The costliest with a remedy speaks for them."""
    answered: set[str] = set()
    kept = []
    for mark in marks:
        if mark.kind in ("absent", "quoted"):
            if answered.issuperset(mark.terms):
                continue
            answered.update(mark.terms if problems[mark.problem].remedy else ())
        kept.append(mark)
    return kept


def _dismissed(group: Group) -> bool:
    decided_by = group.decided_by
    return bool(decided_by and decided_by.status == "dismissed")


def _cost(known: Known, group: Group) -> tuple[int, ...]:
    """Sorts the costliest first."""
    return -known.sessions, -known.times, ranking.severity_rank(group.members)


def _known(group: Group) -> Known:
    entries = distinct(group.members)
    saved = [entry for entry in entries if entry.path != layout.BUFFERS]
    title = one_line(redact(group.title), _TITLE_WIDTH)
    return Known(
        id=_id(group, saved),
        title="(withheld)" if objection(title) else title,
        remedy=_remedy(group),
        times=len(entries),
        retros=len({entry.retro_id for entry in saved}),
        sessions=len({entry.session or entry.retro_id for entry in entries}),
        unresolved=any(entry.unresolved for entry in entries),
    )


def _id(group: Group, saved: Sequence[Entry]) -> str:
    """The id that `harvest` gives it. Until it is saved, one that stays the same as buffers fill."""
    if saved:
        return anchor(min(saved, key=ranking.age))[: len(group.id)]
    return "P-" + digest(group.key or min(group.members, key=ranking.age).description)[:6]


def _remedy(group: Group) -> str | None:
    """The problem's own remedy, else the best that the guard lets by, else what is known of its message."""
    remedy = group.remedy
    if remedy and objection(remedy):
        remedy = advice.best_remedy(it for it in group.members if not objection(it.workaround or ""))
    if not remedy:
        causes = (cause_of(entry.failure) for entry in group.members[:3] if entry.failure)
        remedy = next((cause.remedy for cause in causes if cause and cause.nature == "standing"), None)
    return one_line(redact(remedy), _REMEDY_WIDTH) if remedy else None


def _in_background(root: Path) -> None:
    # While one process builds, the others have nothing to add.
    with files.locked(make_folder(root), timeout=0):
        files.remove_leftovers(root / table.PATH)
        current(Workspace(root))


if __name__ == "__main__":
    _in_background(Path(sys.argv[1]))
