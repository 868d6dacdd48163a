"""Lesson files: short, scoped statements that a person has approved, or has yet to."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatch
from pathlib import Path

from retro_ledger import known
from retro_ledger.errors import FormatError, InputError, RetroError
from retro_ledger.model import Notice, noting, word
from retro_ledger.store import layout
from retro_ledger.store.retros import Fields, text_of, texts_of
from retro_ledger.system import files, yamlio, yamlout
from retro_ledger.system.repository import Repository
from retro_ledger.text import close_match
from retro_ledger.times import parse_time

MAX_BODY = 600
STATUSES = ("proposed", "approved", "retired")

_MAX_BYTES = 64 * 1024
_KEYS = ("id", "scope", "evidence", "status", "version", "created", "supersedes", "guard_overruled")
_DIALECT = yamlio.Dialect(frozenset(_KEYS), frozenset({"evidence", "guard_overruled"}))


@dataclass(frozen=True, slots=True, kw_only=True)
class Lesson:
    """`guard_overruled` is a reviewer's reason to serve it even if it reads as a request for a shortcut."""

    id: str
    path: str
    scope: tuple[str, ...]
    evidence: tuple[str, ...]
    status: str
    version: int
    created: str
    supersedes: tuple[str, ...]
    body: str
    guard_overruled: str | None = None


def scope(typed: str) -> str:
    """A scope as it is compared: `Lang: Python` is `lang:py`."""
    kind, _, name = (part.strip() for part in typed.lower().partition(":"))
    if kind == "repo" and not name:
        return kind
    if kind not in ("lang", "role") or not re.fullmatch(r"[\w.+#-]{1,40}", name):
        raise InputError(f"{typed[:40]!r} is not a scope; use repo, lang:NAME or role:NAME")
    return f"{kind}:{_language(name) if kind == 'lang' else name}"


def read_all(root: Path, ref: str | None, skipped: list[Notice]) -> list[Lesson]:
    """The valid lessons in name order, from the work tree or from a git ref."""
    lessons: dict[str, Lesson] = {}
    for name, content in _at_ref(root, ref) if ref else _in_work_tree(root, skipped):
        path = f"{layout.LESSONS}/{name}"
        with noting(skipped, path):
            lesson = parse(files.plain(files.decode(content)), path)
            first = lessons.setdefault(lesson.id, lesson)
            if first is not lesson:
                raise FormatError(f"duplicate lesson id {lesson.id}, also in {first.path}")
    return list(lessons.values())


def names(root: Path) -> list[str]:
    return list(filter(is_lesson, files.names_in(root / layout.LESSONS)))


def is_lesson(name: str) -> bool:
    """Whether a path inside the lessons folder is read."""
    return name.lower().endswith(".md") and name.lower() != "readme.md" and name[0] != "." and "/" not in name


def _in_work_tree(root: Path, skipped: list[Notice]) -> Iterator[tuple[str, bytes]]:
    try:
        listed = names(root)
    except OSError as error:
        skipped.append(Notice(layout.LESSONS, 1, f"this folder cannot be read: {error.strerror}"))
        return
    for name in listed:
        with noting(skipped, f"{layout.LESSONS}/{name}"):
            yield name, files.read_bytes(root / layout.LESSONS / name, _MAX_BYTES)


def _at_ref(root: Path, ref: str) -> Iterator[tuple[str, bytes]]:
    repository = Repository(root)
    commit = repository.resolve(ref)
    if not commit:
        raise RetroError(f"lessons are set to come from {ref}, which is no commit here; fetch it")
    for path, blob in repository.files(commit, layout.LESSONS).items():
        name = path.removeprefix(f"{layout.LESSONS}/")
        if is_lesson(name) and blob.is_regular:
            yield name, repository.read(blob.id) or b""


def parse(text: str, path: str) -> Lesson:
    header, rest = yamlio.front_matter(text)
    fields = yamlio.load(header, _DIALECT)
    if not isinstance(fields, dict):
        raise FormatError("the front matter must be a mapping of fields")

    def flaw(key: str, reason: str) -> FormatError:
        return FormatError(reason, yamlio.line_of(header, [key], _DIALECT))

    for key in fields:
        meant = close_match(key, _KEYS)
        if meant and meant not in fields:
            raise flaw(key, f"unknown field {key[:40]}; did you mean {meant}?")
    try:
        scopes = tuple(scope(part) for typed in _listed(fields, "scope") for part in typed.split(","))
    except InputError as error:
        raise flaw("scope", str(error)) from None
    lesson_id, version = (text_of(fields, "id") or "").lower(), text_of(fields, "version") or ""
    status, body = word(text_of(fields, "status") or ""), rest.partition("\n")[2].strip()
    created = parse_time(text_of(fields, "created") or "")
    for key, valid, rule in (
        ("id", re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", lesson_id) and len(lesson_id) <= 100, "in kebab-case"),
        ("scope", scopes, "a list such as [repo] or [lang:py, role:review]"),
        ("evidence", _listed(fields, "evidence"), "text or a list"),
        ("status", status in STATUSES, f"one of {', '.join(STATUSES)}"),
        ("version", re.fullmatch(r"[1-9][0-9]{0,8}", version), "a whole number from 1"),
        ("created", created, "a date such as 2026-05-18"),
    ):
        if not valid:
            raise flaw(key, f"{key} must be {rule}")
    if not 0 < len(body) <= MAX_BODY:
        reason = f"a lesson's text must be 1 to {MAX_BODY} characters long; this one has {len(body):,}"
        raise FormatError(reason, header.count("\n") + 2)
    assert created
    overruled = (text_of(fields, "guard_overruled") or "").strip()
    return Lesson(
        id=lesson_id,
        path=path,
        scope=scopes,
        evidence=_listed(fields, "evidence"),
        status=status,
        version=int(version),
        created=created.date().isoformat(),
        supersedes=tuple(name.lower() for name in _listed(fields, "supersedes")),
        body=body,
        guard_overruled=None if overruled.lower() in ("", "false", "no", "off") else overruled,
    )


def _listed(fields: Fields, key: str) -> tuple[str, ...]:
    text = text_of(fields, key)
    return (text,) if text else texts_of(fields, key)


def proposed(
    taken: Sequence[str], name: str, scopes: Sequence[str], evidence: Sequence[str], body: str, today: date
) -> tuple[str, str]:
    """The path and text of a new lesson, numbered after the file names that are `taken`."""
    existing = [file.removesuffix(".md").partition("-") for file in taken]
    numbers = [int(number) for number, _, _ in existing if re.fullmatch("[0-9]{1,9}", number)]
    number = max(numbers, default=0) // 10 * 10 + 10
    lesson_id = f"{name}-{number}" if any(other == name for _, _, other in existing) else name
    header = {
        "id": lesson_id,
        "scope": scopes or ("repo",),
        "evidence": evidence[:5],
        "status": "proposed",
        "version": 1,
        "created": today.isoformat(),
    }
    text = f"---\n{yamlout.block(header)}---\n\n{body.strip()}\n"
    return f"{layout.LESSONS}/{number:03}-{lesson_id}.md", text


def retired(text: str) -> str:
    """A lesson file with only its status changed."""
    return yamlio.with_header(text, lambda fields: fields | {"status": "retired"}, _DIALECT)


def _language(name: str) -> str:
    """The name that scopes are compared by. An unknown language keeps its own."""
    return next((own for own, facts in known.load("languages").items() if name in facts["names"]), name)


def languages_shown_by(file_names: Iterable[str]) -> list[str]:
    """The languages that a folder's manifests show."""
    lowered = [name.lower() for name in file_names]
    return [
        language
        for language, facts in known.load("languages").items()
        if any(fnmatch(name, pattern) for pattern in facts["files"] for name in lowered)
    ]
