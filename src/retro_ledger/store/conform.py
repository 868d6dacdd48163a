"""Make any entry valid under schema 1.0 without losing a word of it.

Whatever the schema has no room for is kept, as it was typed, under `system.retro.original`.
"""

import re
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any

from retro_ledger.errors import FormatError, InputError
from retro_ledger.model import KINDS, LENGTHS, SEVERITIES, SOURCES, STATUSES, choice, word
from retro_ledger.redact import MASK, redact
from retro_ledger.store.retros import Fields, bad_time, table, text_of
from retro_ledger.times import parse_time, stamp

_REF = r"[^:]+:[A-Z]+-[0-9]{3,}"
#: Every entry has much the same keys.
_redacted_name = lru_cache(maxsize=256)(redact)


def _one_of(allowed: tuple[str, ...]) -> Callable[[str], str | None]:
    return lambda typed: word(typed) if word(typed) in allowed else None


def _time(typed: str) -> str | None:
    time = parse_time(typed)
    if not time:
        return None
    return stamp(time, "milliseconds" if time.microsecond else "seconds")


#: Each lifecycle field, and what gives its valid form, or None.
_LIFECYCLE: dict[str, Callable[[str], object]] = {
    "status": _one_of(STATUSES),
    "source": _one_of(SOURCES),
    "first_seen_at": _time,
    "last_harvested_at": _time,
    "resolved_by": str,
    "harvest_count": lambda typed: int(typed) if re.fullmatch(r"[0-9]{1,9}", typed) else None,
}


def entry(typed: Fields, now: datetime, doubts: list[str]) -> Fields:
    """A valid, redacted entry, or a FormatError if it has no description or an unknown kind.

    Its id is settled by `number`. Values that could not be understood are named in `doubts`.
    """
    rest: Fields = {key: value for key, value in _redacted(typed).items() if value is not None}
    if not text_of(rest, "description"):
        raise FormatError("the entry has no description")
    made: Fields = {"id": str(rest.pop("id", "")).strip(), "kind": _kind(rest)}
    for key, (shortest, longest) in LENGTHS.items():
        text = text_of(rest, key)
        if text:
            made[key] = _fitted(text, shortest, longest)
            if made[key] == text:
                del rest[key]
    severity = word(str(rest.get("severity", "none")))
    if severity in (*SEVERITIES, "none"):
        rest.pop("severity", None)
        made |= {"severity": severity} if severity in SEVERITIES else {}
    else:
        doubts.append(f"severity {severity[:40]!r} is none of {', '.join(SEVERITIES)}")
    listed = rest.get("references")
    if isinstance(listed, list) and all(isinstance(it, str) and re.fullmatch(_REF, it) for it in listed):
        made["references"] = rest.pop("references")
    made["system"] = _system(rest, now, doubts)
    return made


def _kind(rest: Fields) -> str:
    if word(text_of(rest, "kind") or "") == "win":
        return "gift"
    try:
        return choice("kind", str(rest.pop("kind", "difficulty")), KINDS)
    except InputError as error:
        raise FormatError(str(error)) from None


def _fitted(text: str, shortest: int, longest: int) -> str:
    if len(text) < shortest:
        return f"{text} (as typed)"
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _system(rest: Fields, now: datetime, doubts: list[str]) -> Fields:
    system = dict(rest.pop("system")) if isinstance(rest.get("system"), dict) else {}
    rest |= {
        f"system.{key}": system.pop(key) for key in [*system] if not isinstance(system[key], dict | None)
    }
    compound: Fields = {"status": "open", "source": "agent-self", "first_seen_at": stamp(now, "milliseconds")}
    beside = {
        key: rest.pop(key) for key in _LIFECYCLE if key in rest and key not in table(system, "compound")
    }
    for key, value in (beside | table(system, "compound")).items():
        valid = _LIFECYCLE[key](value) if key in _LIFECYCLE and isinstance(value, str) else None
        if valid is not None:
            compound[key] = valid
        elif value is not None:
            rest[f"system.compound.{key}"] = value
            if key in _LIFECYCLE:
                doubts.append(
                    bad_time(key, value) if key.endswith("_at") else f"{key} {str(value)[:40]!r} is not valid"
                )
    own = table(system, "retro")
    if rest:
        own = own | {"original": table(own, "original") | rest}
    others = {key: value for key, value in system.items() if value and key not in ("compound", "retro")}
    return {"compound": compound, **others, **({"retro": own} if own else {})}


def _redacted(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {_redacted_name(name): _redacted(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, key) for item in value]
    if not isinstance(value, str):
        return value
    return MASK if _names_a_secret(key) else redact(value)


@lru_cache(maxsize=256)
def _names_a_secret(key: str) -> bool:
    """A key such as `password` says what its value is."""
    return redact(f'{key}="value"') != f'{key}="value"'


def number(entries: list[Fields]) -> list[Fields]:
    """The entries with valid ids that differ. The first to hold an id keeps it."""
    taken = {fields["id"].upper() for fields in entries}
    used: set[str] = set()
    counters = Counter[str]()
    numbered = []
    for fields in entries:
        wanted = fields["id"].upper()
        if wanted in used or not re.fullmatch(r"[A-Z]+-[0-9]{3,}", wanted):
            prefix = KINDS[fields["kind"]]
            while not counters[prefix] or f"{prefix}-{counters[prefix]:03}" in taken:
                counters[prefix] += 1
            wanted = f"{prefix}-{counters[prefix]:03}"
            taken.add(wanted)
            if fields["id"]:
                own = table(fields["system"], "retro")
                own = own | {"original": table(own, "original") | {"id": fields["id"]}}
                fields = fields | {"system": fields["system"] | {"retro": own}}
        used.add(wanted)
        numbered.append(fields | {"id": wanted})
    return numbered
