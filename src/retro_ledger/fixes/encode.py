"""Stage a fix as a diff, and record it. Nothing is applied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from retro_ledger.errors import InputError, RetroError
from retro_ledger.fixes import drafting
from retro_ledger.fixes.drafting import Request as Request
from retro_ledger.fixes.routing import briefs, destinations, skills, suggest
from retro_ledger.fixes.routing.places import Place
from retro_ledger.grouping.titles import title as title_of
from retro_ledger.lessons.serving import retire_failed
from retro_ledger.model import DESTINATIONS, Entry, choice
from retro_ledger.problems import advice, mark
from retro_ledger.problems.refs import Refs
from retro_ledger.redact import redact
from retro_ledger.store import fixes, layout
from retro_ledger.store.fixes import Outside, Record
from retro_ledger.system import files, git, patches
from retro_ledger.text import one_line, slug
from retro_ledger.workspace import Workspace

_LIFECYCLE = "transitions system.compound.status: suggested → encoded when this diff lands."


@dataclass(frozen=True, slots=True, kw_only=True)
class Encoded:
    """With no `diff`, `text` is a brief for an agent or the draft of an issue.

    `reason` says why a destination was suggested. The diff applies in `folder`, which is None when
    the source is not on this machine.
    """

    destination: str
    reason: str | None
    entries: tuple[str, ...]
    diff: str | None = None
    record: str | None = None
    folder: Path | None = None
    text: str | None = None
    warnings: tuple[str, ...] = ()


def encode(workspace: Workspace, refs: Sequence[str], request: Request) -> Encoded:
    warnings: list[str] = []
    request = _checked(request, warnings)
    git.require_usable(workspace.root)
    found = Refs(workspace)
    entries = found.entries(refs)
    if not any(entry.unresolved or entry.status in ("stale", "escalated") for entry in entries):
        raise InputError(
            f"{refs[0]} is {entries[0].status} already; reopen it with `retro mark open {refs[0]}`"
        )
    title = one_line(redact(title_of([entry.description for entry in entries])))
    settled = any(entry.status == "encoded" for entry in found.reading.entries)
    needs_check = settled and found.problems.relapse(found.problems.family_of(entries[0])).prose
    warnings += retire_failed(workspace, found.problems) if needs_check else []
    patch = drafting.ready_patch(workspace, request, warnings) if request.changed or request.patch else None
    destination, reason = _route(workspace, request, entries, patch, needs_check, warnings)
    result = Encoded(destination=destination, reason=reason, entries=tuple(entry.ref for entry in entries))
    place = drafting.project(workspace)
    if destination == "issue":
        mark.set_status(workspace, entries, "escalated")
        draft = briefs.issue(title, entries, request.text or advice.best_encoding(entries))
        return replace(result, text=redact(draft), warnings=tuple(warnings))
    if patch is None:
        text = request.text or (
            drafting.own_words(entries, destination) if destination in destinations.PROSE else ""
        )
        if not text and not (destination == "checkpoint" and request.run):
            brief = briefs.brief(refs[0] if len(refs) == 1 else entries[0].ref, title, destination, entries)
            return replace(result, text=redact(brief), warnings=tuple(warnings))
        place, patch = drafting.written_patch(workspace, request, destination, title, text, entries, warnings)
    record = _stage(workspace, entries, title, destination, request, place, patch)
    warnings += _overlaps(found, entries, record.targets if place == drafting.project(workspace) else ())
    folder = None if place.copy else place.folder
    return replace(
        result,
        diff=fixes.diff_path(record.id),
        record=fixes.record_path(record.id),
        folder=folder,
        warnings=tuple(warnings),
    )


def _overlaps(found: Refs, entries: Sequence[Entry], targets: Sequence[str]) -> Iterator[str]:
    """What a person should know of the fixes that were staged before this one."""
    own = {entry.fix for entry in entries}
    waiting = {entry.fix for entry in found.reading.entries if entry.status == "suggested"}
    for record in found.problems.history.records.values():
        if record.id in waiting and record.id in own:
            yield f"{record.id} was staged for these entries before; whichever fix lands will close them"
        elif record.id in waiting and not record.outside and set(record.targets) & set(targets):
            yield f"{record.id} changes the same file; if it lands first, you may need to encode again"


def _checked(request: Request, warnings: list[str]) -> Request:
    if sum((request.text is not None, bool(request.changed), request.patch is not None)) > 1:
        raise InputError("give the content one way only: --text, --changed or --patch")
    if request.file and request.text is None:
        raise InputError("--file says where --text goes; for edits that you have made, use --changed")
    if request.text is not None and not request.text.strip():
        raise InputError("--text is empty")
    if any(not command.strip() or not command.replace("\t", " ").isprintable() for command in request.run):
        raise InputError("each --run is one line of shell; put a longer check in a script")
    if any(redact(command) != command for command in request.run):
        raise InputError("a --run command holds a secret, and would be committed; read it from a variable")
    to = request.to and choice("destination", request.to.replace("artifact", "artefact"), DESTINATIONS)
    if request.scopes and to not in (None, "lesson"):
        raise InputError("--scope is for --to lesson")
    if request.file and to in ("lesson", "issue"):
        raise InputError(f"--to {to} takes no --file")
    typed = request.text and files.plain(request.text.encode(errors="replace").decode())
    if (text := typed and redact(typed)) != typed:
        warnings.append("part of --text looks like a secret, and is redacted; if it is none, use --changed")
    return replace(request, to=to, text=text, expect=tuple(one_line(redact(it)) for it in request.expect))


def _route(
    workspace: Workspace,
    request: Request,
    entries: Sequence[Entry],
    patch: str | None,
    needs_check: bool,
    warnings: list[str],
) -> tuple[str, str | None]:
    if request.to:
        return request.to, None
    if patch or request.file:
        here = drafting.project(workspace)
        return suggest.for_paths([here.name(request.file)] if request.file else patches.paths(patch or ""))
    if request.scopes or request.skill:
        return ("lesson", "you gave a scope") if request.scopes else ("skill-update", "you named a skill")
    if request.text and destinations.RECIPE.match(request.text):
        return "harness-artefact", "the text is a recipe"
    ranked = suggest.for_entries(
        entries, workspace.root, skills.discover(workspace.root), needs_check=needs_check
    )
    # Writing a rule again will not help where one has just failed.
    if not request.text and (needs_check or not drafting.own_words(entries, "project-rule")):
        return ranked[0]
    chosen = next(pair for pair in ranked if pair[0] in destinations.PROSE)
    if chosen != ranked[0]:
        warnings.append(f"--to {ranked[0][0]} would hold better than prose: {ranked[0][1]}")
    return chosen


def _stage(
    workspace: Workspace,
    entries: Sequence[Entry],
    title: str,
    destination: str,
    request: Request,
    place: Place,
    patch: str,
) -> Record:
    root, first = workspace.root, entries[0]
    inside = place.folder == drafting.project(workspace).folder
    targets = tuple(patches.paths(patch))
    expect = request.expect or (
        ("each command exits 0",) if request.run else (f"{one_line(targets[0])} holds the change",)
    )
    names = (first.ref[:8], slug(first.id, 24).upper(), slug(first.target or "", 24) or destination)
    workspace.require_enabled()
    with files.locked(layout.writable(root, layout.BUFFERS)):
        record = Record(
            id=fixes.free_id(root, "-".join(filter(None, names))),
            title=title,
            destination=destination,
            entries=tuple(entry.ref for entry in entries),
            staged_at=workspace.now(),
            targets=targets,
            base=git.head(root)[0] if inside else None,
            outside=None if inside else _outside(place),
            run=request.run,
            expect=expect,
            patch=patch if inside else None,
        )
        lifecycle = f"{', '.join(record.entries)} {_LIFECYCLE}"
        layout.writable(root, fixes.diff_path(record.id))
        fixes.write(root, record)
        fixes.write_diff(root, record.id, patch, record.run, record.expect, lifecycle)
    try:
        mark.set_status(workspace, entries, "suggested", fixes.diff_path(record.id), record.id)
    except RetroError:
        for name in (fixes.record_path(record.id), fixes.diff_path(record.id)):
            (root / name).unlink()
        raise
    return record


def _outside(place: Place) -> Outside:
    """A record is shared, so it names no home folder and holds no password."""
    home = Path.home().resolve()
    folder = (
        f"~/{place.folder.relative_to(home).as_posix()}"
        if place.folder.is_relative_to(home)
        else str(place.folder)
    )
    return Outside(None if place.copy else folder, place.repository and git.without_login(place.repository))
