"""Lint the ledger's files. How much friction they hold is never judged."""

from collections import Counter
from dataclasses import dataclass

from retro_ledger import settings
from retro_ledger.advice.lessons import objection_to
from retro_ledger.check import unread, wiring
from retro_ledger.errors import RetroError
from retro_ledger.model import Notice, Retro
from retro_ledger.problems import reading
from retro_ledger.store import fixes, lessons, minih, retros
from retro_ledger.system import git
from retro_ledger.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Checked:
    """Only `errors` fail a check."""

    retros: int
    errors: tuple[Notice, ...]
    warnings: tuple[Notice, ...]
    advice: tuple[str, ...]


def check(workspace: Workspace, *, strict: bool) -> Checked:
    root = workspace.root
    read = reading.read(workspace)
    errors, warnings = list(read.skipped), list(read.warnings)
    for retro in read.retros:
        if not minih.holds(retro.path):
            errors += _repeated_ids(workspace, retro)
            errors += unread.in_retro(root, retro.path)
            errors += retros.deviations(root, retro.path) if strict else []
    errors += unread.stray_files(root)
    fixes.read_all(root, errors)
    errors += fixes.missing(root, read.entries)
    for lesson in lessons.read_all(root, None, errors):
        why = objection_to(lesson)
        if why and lesson.status != "retired":
            way_out = "a reviewer who disagrees can add `guard_overruled: REASON`"
            warnings.append(Notice(lesson.path, 1, f"flagged, so never served: it {why}; {way_out}"))
    configured = settings.read(root)
    errors += [*configured.unknown_keys, *configured.errors]
    try:
        git.require_usable(root)
    except RetroError as error:
        warnings.append(Notice(".git", 1, str(error)))
    errors.sort(key=lambda notice: (notice.path, notice.line))
    return Checked(len(read.retros), tuple(errors), tuple(warnings), tuple(wiring.advice(workspace)))


def _repeated_ids(workspace: Workspace, retro: Retro) -> list[Notice]:
    seen = Counter[str]()
    repeats = {}
    for index, entry in enumerate(retro.entries):
        seen[entry.id.lower()] += 1
        if seen[entry.id.lower()] == 2:
            repeats["entries", index] = f"duplicate entry id {entry.id}"
    if not repeats:
        return []
    return retros.notices(retro.path, retros.header_text(workspace.root, retro.path), repeats.items())
