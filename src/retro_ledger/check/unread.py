"""What someone wrote into the ledger that the lenient readers pass over, so that it has no effect."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from retro_ledger.errors import FormatError
from retro_ledger.model import Notice, word
from retro_ledger.store import layout, lessons, retros
from retro_ledger.store.retros import Fields, table, text_of
from retro_ledger.system import files, yamlio
from retro_ledger.text import is_slip

_Flaw = tuple[tuple[str | int, ...], str]

_ENTRY_TEXTS = ("target", "severity", "workaround", "suggested_encoding")
_LIFECYCLE = ("status", "resolved_by", "first_seen_at")
_OWN_TEXTS = ("problem", "fix", "command", "error", "reason")


def in_retro(root: Path, path: str) -> list[Notice]:
    """Mistyped, misplaced and misshapen fields of a retro that can be read."""
    header, body = yamlio.front_matter(files.read_text(root / path))
    document = yamlio.load(header, retros.DIALECT)
    flaws = list(_in_header(document))
    for index, entry in enumerate(document.get("entries") or ()):
        flaws += [(("entries", index, *where), reason) for where, reason in _in_entry(entry)]
    found = retros.notices(path, header, flaws) if flaws else []
    if not document.get("entries") and "\nentries:" in body:
        line = yamlio.line_at(header + body, len(header) + body.index("\nentries:") + 1)
        found.append(Notice(path, line, "these entries are not read; move them above the closing ---"))
    return found


def _in_header(document: Fields) -> Iterator[_Flaw]:
    yield from _slips(document, ("plan_id",), ())
    for key, value in document.items():
        first = value[0] if isinstance(value, list) and value else None
        holds_entries = isinstance(first, dict) and {"kind", "description"} <= first.keys()
        if key != "entries" and (holds_entries or is_slip(key, "entries")):
            yield (key,), f"{key[:40]} is not read; did you mean entries?"


def _in_entry(entry: Fields) -> Iterator[_Flaw]:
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


def _slips(fields: Fields, known: tuple[str, ...], above: tuple[str, ...]) -> Iterator[_Flaw]:
    for key in fields.keys() - known:
        for meant in known:
            if is_slip(key, meant):
                yield (*above, key), f"{key} is not read; did you mean {meant}?"


def _not_text(fields: Fields, keys: tuple[str, ...], above: tuple[str, ...]) -> Iterator[_Flaw]:
    for key in keys:
        if fields.get(key) and not text_of(fields, key):
            yield (*above, key), f"{key} is not read, because it is not text; quote it"


def stray_files(root: Path) -> list[Notice]:
    """Retros and lessons that are not read because of their name or place."""
    found = []
    for folder, ending in layout.RETRO_FOLDERS.items():
        for path in _below(root, folder):
            if (root / path).is_dir():
                found.append(Notice(path, 1, "a link to a folder is not followed; move its retros here"))
            elif not path.lower().endswith(ending) and _has_field(root / path, "retro_id"):
                found.append(Notice(path, 1, f"this retro is not read; its name must end in {ending}"))
    for path in _below(root, layout.LESSONS):
        is_read = lessons.is_lesson(path.removeprefix(f"{layout.LESSONS}/"))
        if not is_read and _has_field(root / path, "status", "approved"):
            reason = f"this lesson is not read; it must be a .md file directly in {layout.LESSONS}"
            found.append(Notice(path, 1, reason))
    return found


def _below(root: Path, folder: str) -> Iterator[str]:
    """Files and links to folders. Hidden files, backups and READMEs are meant to be passed over."""
    for parent, folders, names in os.walk(root / folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in sorted(names + links):
            if not name.lower().startswith((".", "readme")) and not name.endswith(("~", ".bak", ".orig")):
                yield Path(parent, name).relative_to(root).as_posix()


def _has_field(path: Path, key: str, value: str | None = None) -> bool:
    with suppress(FormatError):
        fields = yamlio.load(yamlio.front_matter(files.read_text(path))[0])
        return isinstance(fields, dict) and key in fields and value in (None, fields[key])
    return False
