"""`docs/harness/config.toml`. Every setting is optional."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from retro_ledger.errors import FormatError
from retro_ledger.system import files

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


class Scan(_Table, frozen=True):
    flag_work_on_main: bool = False
    flag_attribution: bool = False
    packet_tokens: Positive = 8000
    judge_timeout_seconds: Positive = 300


class Price(_Table, frozen=True):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class Lessons(_Table, frozen=True):
    #: Read lessons from this git ref, not from the work tree.
    ref: str | None = None


class Hooks(_Table, frozen=True):
    mode: Literal["off", "nudge", "dispatch"] = "nudge"
    dispatch_threshold: Annotated[int, msgspec.Meta(ge=0)] = 3
    save_findings: bool = False
    #: How many workarounds from open entries a briefing shows.
    workarounds: Annotated[int, msgspec.Meta(ge=0, le=10)] = 0


class Settings(_Table, frozen=True):
    commands: Commands = Commands()
    verify: Verify = Verify()
    scan: Scan = Scan()
    lessons: Lessons = Lessons()
    hooks: Hooks = Hooks()
    #: By model name.
    prices: dict[str, Price] = {}
    #: The model that each seat or sub-agent type is expected to use.
    expected_models: dict[str, str] = {}


def load(root: Path) -> Settings:
    """Read the settings, or give the defaults when there is no file."""
    if not (root / PATH).exists():
        return Settings()
    try:
        return msgspec.toml.decode(files.read_text(root / PATH), type=Settings)
    except FormatError as error:
        raise FormatError(error.reason, error.line, PATH) from None
    except RecursionError:
        raise FormatError("the values are nested too deeply", 1, PATH) from None
    except msgspec.DecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise FormatError(str(error), int(line[1]) if line else 1, PATH) from None
