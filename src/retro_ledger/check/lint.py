"""Lint the ledger's files. How much friction they hold is never judged."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from retro_ledger import settings
from retro_ledger.advice.lessons import objection_to
from retro_ledger.check import unread, wiring
from retro_ledger.errors import RetroError
from retro_ledger.failures.causes import team_causes
from retro_ledger.failures.excerpts import telling_lines
from retro_ledger.failures.problems import TeamProblems, match_fault
from retro_ledger.model import Notice, Retro
from retro_ledger.problems import reading
from retro_ledger.store import fixes, lessons, minih, namings, retros
from retro_ledger.store.namings import Flaw, Naming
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
    errors += _failed_examples(root, read.namings)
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


def _failed_examples(root: Path, standing: Mapping[str, Naming]) -> Iterator[Notice]:
    """The examples of problem records that a scan or a hook would not recognise."""
    for path, record in namings.read_each(root, []).items():
        match = standing[record.key].match if record.match is None else record.match
        team = TeamProblems([{"key": record.key, "match": match}])
        # A record whose patterns are all bad has been reported already.
        examples = record.examples if team or record.match is None else None
        reasons = [_why_unmatched(example, team) for example in examples or ()]
        flaws: list[Flaw] = [(("examples", at), reason) for at, reason in enumerate(reasons) if reason]
        yield from namings.notices(root, path, flaws)


def _why_unmatched(example: Mapping[str, str], team: TeamProblems) -> str:
    command, error = example.get("command", ""), example.get("error", "")
    if team_causes(command, telling_lines(error, failed=True), team):
        return ""
    if team_causes(command, error, team):
        return "this example matches only in text that retro drops; match a line that says what failed"
    # Only running a pattern shows that it is too slow.
    slow = match_fault(team.records[0]["match"]) if team else ""
    return slow or "this example matches no item of match; correct the pattern or the example"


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
