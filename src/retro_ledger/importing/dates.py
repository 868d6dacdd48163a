"""Dates as logs spell them."""

import re
from datetime import datetime

from retro_ledger.errors import FormatError
from retro_ledger.times import parse_time

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?i:{'|'.join(_MONTHS)})[a-zA-Z]{{0,6}}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}"
_DATE = re.compile(
    r"(?<![\w./-])(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?"
    rf"|{_YEAR_LAST}|{_MONTH} {_DAY},? \d{{4}}|{_DAY}[ -]{_MONTH},?[ -]\d{{4}})(?!\d)"
    r"(?P<clock>(?:T|,? )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?:Z|UTC|GMT))?(?: ?[-+]\d\d:?\d\d)?)?"
)


def find(text: str) -> re.Match[str] | None:
    """The first date in the text. Its group `clock` is the time of day, if there is one."""
    return _DATE.search(text)


def leading(text: str) -> re.Match[str] | None:
    """A date that only marks stand before."""
    found = find(text[:80])
    before = text[: found.start()] if found else ""
    return found if re.fullmatch(r"(?:\[[xX]\]|\W|_|RESOLVED|FIXED)*", before) else None


def trailing(text: str) -> re.Match[str] | None:
    """A date in brackets, or after a dash, at the end."""
    found = re.search(r"(?:[(\[]| [—–-] )([^()\[\]—–]{8,32}?)[\])*_. ]*$", text[-44:])
    date = found and find(found[1])
    return date if found and date and date[0] == found[1] else None


def set_apart(text: str) -> re.Match[str] | None:
    """A trailing date, or one in brackets after a short title, as in `**Slow lint** (2026-05-18): …`."""
    bracketed = re.search(r"[(\[]([^()\[\]]{8,32})[)\]]", text[:120])
    return trailing(text) or (_DATE.match(bracketed[1]) if bracketed else None)


class Calendar:
    """Reads one file's dates. `03/04/2026` is read only if another, such as `25/04/2026`, shows the order."""

    def __init__(self, text: str) -> None:
        pairs = [(int(first), int(second)) for first, second in re.findall(rf"\b{_YEAR_LAST}\b", text)]
        self._day_first = any(first > 12 for first, _ in pairs)
        self._month_first = any(second > 12 for _, second in pairs)

    def read(self, text: str, line: int) -> datetime | None:
        """The first date in the text, if it has one."""
        found = find(text)
        if not found:
            return None
        clock = (found["clock"] or "").lstrip(",")
        time = parse_time(self._year_first(found["day"], line) + clock)
        if not time:
            raise FormatError(f"{found[0]!r} is not a date; write it as 2026-05-18", line)
        return time

    def _year_first(self, day: str, line: int) -> str:
        numbers = re.findall(r"\d+", day)
        month = re.search(_MONTH, day)
        if month:
            return f"{numbers[1]}-{_MONTHS.index(month[0][:3].lower()) + 1}-{numbers[0]}"
        if len(numbers[0]) == 4:
            return day
        first, second, year = numbers
        if self._day_first == self._month_first and int(first) != int(second):
            raise FormatError(f"{day!r} may have the day or the month first; write it as 2026-05-18", line)
        return f"{year}-{second}-{first}" if self._day_first else f"{year}-{first}-{second}"
