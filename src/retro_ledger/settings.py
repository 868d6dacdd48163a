"""`docs/harness/config.toml`. Every setting is optional.

An unknown key may come from a newer release, so it is passed over with a warning. A bad value is an error.
"""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from retro_ledger.errors import FormatError
from retro_ledger.model import Notice
from retro_ledger.system import files, tomlio

PATH = "docs/harness/config.toml"

Positive = Annotated[int, msgspec.Meta(gt=0)]
Dollars = Annotated[float, msgspec.Meta(ge=0)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Commands(_Table, frozen=True):
    """What the task and plan actions print before their quoted arguments."""

    task: str = "/plan-5 --fix"
    plan: str = "/plan-1b"


class Verify(_Table, frozen=True):
    timeout_seconds: Positive = 300


class ScanSettings(_Table, frozen=True):
    flag_work_on_main: bool = False
    flag_attribution: bool = False
    packet_tokens: Positive = 16_000
    judge_timeout_seconds: Positive = 300


class Price(_Table, frozen=True):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    #: For writes that are kept for an hour. Twice `input` if it is not given.
    cache_write_1h: Dollars | None = None


class Lessons(_Table, frozen=True):
    #: Read lessons from this git ref, not from the work tree.
    ref: str | None = None


class Hooks(_Table, frozen=True):
    mode: Literal["off", "nudge", "dispatch"] = "nudge"
    dispatch_threshold: Annotated[int, msgspec.Meta(ge=0)] = 3
    save_findings: bool = False
    #: Whether the failure hook gives hints.
    hints: bool = True
    #: How many of the costliest problems a briefing names, each with its remedy.
    workarounds: Annotated[int, msgspec.Meta(ge=0, le=10)] = 3


class Skills(_Table, frozen=True):
    #: Where a checkout of a skill's source may be. `{name}` is the name of the skill or of its repository.
    sources: tuple[str, ...] = ("~/p/{name}/main",)


class Notes(_Table, frozen=True):
    #: In exported run notes, the key of the note that holds a review's checklist.
    checklist: str = "review-checklist"


class Settings(_Table, frozen=True):
    commands: Commands = Commands()
    verify: Verify = Verify()
    scan: ScanSettings = ScanSettings()
    lessons: Lessons = Lessons()
    hooks: Hooks = Hooks()
    skills: Skills = Skills()
    notes: Notes = Notes()
    #: By model name.
    prices: dict[str, Price] = {}
    #: By the type of sub-agent. These add to those in known/orchestration.toml, and overrule them.
    expected_models: dict[str, str] = {}


class SettingsFile(NamedTuple):
    """What the file sets, with the default in place of whatever is wrong.

    `damaged` names the tables that hold one of the `errors`.
    """

    settings: Settings
    unknown_keys: tuple[Notice, ...] = ()
    errors: tuple[Notice, ...] = ()
    damaged: frozenset[str] = frozenset()


def load(root: Path, *, table: str | None = None) -> Settings:
    """The settings, or a FormatError. With `table`, an error in another table does not count."""
    found = read(root)
    if found.errors and (table is None or table in found.damaged):
        first = found.errors[0]
        raise FormatError(first.reason, first.line, first.path)
    return found.settings


def read(root: Path) -> SettingsFile:
    """Whatever can be read. This never raises."""
    path = root / PATH
    try:
        if not (path.is_symlink() or path.exists()):
            return SettingsFile(Settings())
        settings, mistakes = tomlio.decode(files.read_text(path), Settings)
    except OSError as error:
        return _unreadable(f"cannot be read: {error.strerror}", 1)
    except FormatError as error:
        return _unreadable(error.reason, error.line)
    bad_values = [mistake for mistake in mistakes if not mistake.unknown]
    return SettingsFile(
        settings,
        unknown_keys=tuple(Notice(PATH, it.line, it.reason) for it in mistakes if it.unknown),
        errors=tuple(Notice(PATH, it.line, it.reason) for it in bad_values),
        damaged=frozenset(mistake.keys[0] for mistake in bad_values),
    )


def _unreadable(reason: str, line: int) -> SettingsFile:
    every_table = frozenset(Settings.__struct_fields__)
    return SettingsFile(Settings(), errors=(Notice(PATH, line, reason),), damaged=every_table)
