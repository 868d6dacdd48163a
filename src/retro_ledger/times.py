"""Times as people write them, and as the ledger stores them: in UTC."""

import re
from datetime import UTC, datetime, timedelta

from retro_ledger.errors import InputError

_TIME = (
    r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
    r"(?:[T ]+(\d\d?)[-:](\d\d)(?:[-:](\d\d)([.,]\d+)?)? ?(?:Z|UTC|GMT)? ?([-+]\d\d(?::?\d\d)?)?)?"
)


def parse_time(text: str) -> datetime | None:
    """Read a date or time that starts with its year. One without a zone is in UTC.

    Day-first and month-first dates cannot be told apart, so they give None like any other text.
    """
    usual = text[10:11] == "T" and text[13:14] == ":" and text.endswith("Z")
    if not usual and (found := re.fullmatch(_TIME, text.strip().upper())):
        year, month, day, hour, minute, second = (part or "0" for part in found.groups()[:6])
        text = f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute:0>2}:{second:0>2}"
        text += (found[7] or "") + (found[8] or "")
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def parse_age(text: str) -> timedelta:
    found = re.fullmatch(r"(?i)\s*(\d{1,5}) ?(d|days?|w|weeks?)?\s*", text)
    if not found:
        raise InputError(f"{text!r} is not an age; give days or weeks, such as 90d or 12w")
    return timedelta(days=int(found[1]) * (7 if (found[2] or "d")[0] in "wW" else 1))


def stamp(time: datetime, timespec: str = "seconds") -> str:
    """`2026-05-18T15:30:00Z`."""
    return time.astimezone(UTC).isoformat(timespec=timespec).replace("+00:00", "Z")
