"""Lint the ledger's files, and advise on the project's wiring. Friction itself is never judged."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from retro_ledger import settings
from retro_ledger.advice.lessons import objection_to
from retro_ledger.agents import loading
from retro_ledger.agents.catalog import Agent
from retro_ledger.agents.history import sessions
from retro_ledger.agents.wiring import parts, rules
from retro_ledger.errors import FormatError, RetroError
from retro_ledger.failures.causes import team_causes
from retro_ledger.failures.lines import telling_lines
from retro_ledger.failures.problems import TeamProblems, match_fault
from retro_ledger.hosts import hook_state
from retro_ledger.hosts.edits import outgrown_trial
from retro_ledger.model import Notice, Retro, word
from retro_ledger.problems import reading
from retro_ledger.store import fixes, layout, lessons, minih, namings, retros
from retro_ledger.store.retros import Fields, Flaw, table, text_of
from retro_ledger.system import files, git, yamlio
from retro_ledger.text import counted, is_slip, one_line
from retro_ledger.workspace import Workspace

#: A template's name, or that of a folder of them, in any letter case.
_TEMPLATE = r"(?i)pull_request_template(\.\w+)?|merge_request_templates"
_QUESTION = r"(?i)\bretro(?:s|spectives?)?\b|reusable.*pattern"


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
            errors += _repeated_ids(root, retro)
            errors += _unread_fields(root, retro.path)
            errors += retros.deviations(root, retro.path) if strict else []
    errors += _stray_files(root)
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
    return Checked(len(read.retros), tuple(errors), tuple(warnings), tuple(_wiring_advice(workspace)))


def _failed_examples(root: Path, standing: Mapping[str, namings.Naming]) -> Iterator[Notice]:
    """The examples of problem records that a scan or a hook would not recognise."""
    for path, record in namings.read_each(root, []).items():
        match = standing[record.key].match if record.match is None else record.match
        team = TeamProblems([{"key": record.key, "match": match}])
        # A record whose patterns are all bad has been reported already.
        examples = record.examples if team or record.match is None else None
        reasons = [_why_unmatched(example, team) for example in examples or ()]
        flaws: list[Flaw] = [(("examples", at), reason) for at, reason in enumerate(reasons) if reason]
        yield from retros.notices(path, files.read_text(root / path), flaws)


def _why_unmatched(example: Mapping[str, str], team: TeamProblems) -> str:
    command, error = example.get("command", ""), example.get("error", "")
    if team_causes(command, telling_lines(error, failed=True), team):
        return ""
    if team_causes(command, error, team):
        return "this example matches only in text that retro drops; match a line that says what failed"
    # Only running a pattern shows that it is too slow.
    slow = match_fault(team.records[0]["match"]) if team else ""
    return slow or "this example matches no item of match; correct the pattern or the example"


def _repeated_ids(root: Path, retro: Retro) -> list[Notice]:
    seen = Counter[str]()
    repeats: list[Flaw] = []
    for index, entry in enumerate(retro.entries):
        seen[entry.id.lower()] += 1
        if seen[entry.id.lower()] == 2:
            repeats.append((("entries", index), f"duplicate entry id {entry.id}"))
    return retros.notices(retro.path, retros.header_text(root, retro.path), repeats) if repeats else []


_ENTRY_TEXTS = ("target", "severity", "workaround", "suggested_encoding")
_LIFECYCLE = ("status", "resolved_by", "first_seen_at")
_OWN_TEXTS = ("problem", "fix", "command", "error", "reason")


def _unread_fields(root: Path, path: str) -> list[Notice]:
    """Mistyped, misplaced and misshapen fields of a readable retro, which the lenient reader passes over."""
    header, body = yamlio.front_matter(files.read_text(root / path))
    document = yamlio.load(header, retros.DIALECT)
    flaws = list(_in_header(document))
    for index, entry in enumerate(document.get("entries") or ()):
        flaws += [(("entries", index, *where), reason) for where, reason in _in_entry(entry)]
    found = retros.notices(path, header, flaws)
    if not document.get("entries") and "\nentries:" in body:
        line = yamlio.line_at(header + body, len(header) + body.index("\nentries:") + 1)
        found.append(Notice(path, line, "these entries are not read; move them above the closing ---"))
    return found


def _in_header(document: Fields) -> Iterator[Flaw]:
    yield from _slips(document, ("plan_id",), ())
    for key, value in document.items():
        first = value[0] if isinstance(value, list) and value else None
        holds_entries = isinstance(first, dict) and {"kind", "description"} <= first.keys()
        if key != "entries" and (holds_entries or is_slip(key, "entries")):
            yield (key,), f"{key[:40]} is not read; did you mean entries?"


def _in_entry(entry: Fields) -> Iterator[Flaw]:
    system = table(entry, "system")
    lifecycle, own = table(system, "compound"), table(system, "retro")
    yield from _slips(entry, (*_ENTRY_TEXTS, *_LIFECYCLE, "system"), ())
    yield from _slips(system, ("compound", "retro"), ("system",))
    yield from _slips(lifecycle, _LIFECYCLE, ("system", "compound"))
    yield from _slips(own, ("problem",), ("system", "retro"))
    yield from _not_text(entry, (*_ENTRY_TEXTS, "status"), ())
    yield from _not_text(lifecycle, _LIFECYCLE, ("system", "compound"))
    yield from _not_text(own, _OWN_TEXTS, ("system", "retro"))
    # Beside the description a status is read, unless there is one in the proper place.
    typed, proper = text_of(entry, "status"), text_of(lifecycle, "status")
    if typed and proper and word(typed) != word(proper):
        reason = f"this status is not read, because system.compound.status says {proper[:20]}"
        yield ("status",), f"{reason}; delete it, and use `retro mark`"
    if "status" in system:
        yield ("system", "status"), "this status is not read; it belongs under system.compound"
    for key in ("compound", "retro"):
        if table(entry, key):
            yield (key,), f"{key} is not read here; indent it under system"


def _slips(fields: Fields, known: tuple[str, ...], above: tuple[str, ...]) -> Iterator[Flaw]:
    for key in fields.keys() - known:
        for meant in known:
            if is_slip(key, meant):
                yield (*above, key), f"{key} is not read; did you mean {meant}?"


def _not_text(fields: Fields, keys: tuple[str, ...], above: tuple[str, ...]) -> Iterator[Flaw]:
    for key in keys:
        if fields.get(key) and not text_of(fields, key):
            yield (*above, key), f"{key} is not read, because it is not text; quote it"


def _stray_files(root: Path) -> list[Notice]:
    """Retros and lessons that are not read because of their name or place."""
    found = []
    for folder, ending in layout.RETRO_FOLDERS.items():
        for path in _below(root, folder):
            if (root / path).is_dir():
                found.append(Notice(path, 1, "a link to a folder is not followed; move its retros here"))
            elif not path.lower().endswith(ending) and "retro_id" in yamlio.header_of(root / path):
                found.append(Notice(path, 1, f"this retro is not read; its name must end in {ending}"))
    for path in _below(root, layout.LESSONS):
        is_read = lessons.is_lesson(path.removeprefix(f"{layout.LESSONS}/"))
        if not is_read and yamlio.header_of(root / path).get("status") == "approved":
            reason = f"this lesson is not read; it must be a .md file directly in {layout.LESSONS}"
            found.append(Notice(path, 1, reason))
    return found


def _below(root: Path, folder: str) -> Iterator[str]:
    """Files and links to folders. Hidden files, backups and READMEs are meant to be passed over."""
    for parent, subfolders, names in os.walk(root / folder):
        links = [name for name in subfolders if Path(parent, name).is_symlink()]
        for name in sorted(names + links):
            if not name.lower().startswith((".", "readme")) and not name.endswith(("~", ".bak", ".orig")):
                yield Path(parent, name).relative_to(root).as_posix()


def _wiring_advice(workspace: Workspace) -> list[str]:
    root, lines = workspace.root, []
    if not any(re.search(_QUESTION, parts.peek(path)) for path in _templates(workspace.top or root)):
        lines.append("add a retro question to the pull request template")
    agents = parts.wired_anywhere(root)
    if not agents:
        lines.append("no agent has an end hook; run `retro init --agent NAME`")
    lines += _outdated(root)
    lines += outgrown_trial(workspace)
    for agent in agents:
        lines += parts.switched_off(root, agent)
    lines += parts.half_wired(root, agents)
    lines += _misread(workspace.top or root, agents)
    if (root / parts.SHARED_RULES).is_file():
        lines += rules.unread(root, parts.SHARED_RULES)
    with suppress(OSError, RetroError):
        errors = hook_state.HookState(root).errors()
        if errors:
            lines.append(
                f"hooks noted {counted(len(errors), 'error')} in {hook_state.LOG}; delete it once read. "
                f"The last: {one_line(errors[-1], 200)}"
            )
    return lines


def _outdated(root: Path) -> Iterator[str]:
    for agent in parts.wired(root):
        hooks = parts.hooks(agent)
        text = parts.peek(root / hooks.path)
        try:
            if hooks.added(text) != text:
                yield f"the hooks of {agent.title} are not those of this release; run `retro init`"
        except FormatError as error:
            yield f"{hooks.path}:{error.line}: {error.reason}"


def _misread(top: Path, agents: Iterable[Agent]) -> Iterator[str]:
    """What is lost of each agent's newest transcript here, which tells when its format has moved on."""
    for agent in agents:
        path = sessions.newest(top, agent)
        if path:
            yield from loading.misread(path)


def _templates(top: Path) -> Iterator[Path]:
    for folder in (".", ".github", ".gitlab", "docs"):
        for path in (top / folder).glob("*"):
            if re.fullmatch(_TEMPLATE, path.name):
                yield from path.iterdir() if path.is_dir() else [path]
