"""What a project's harness page says about itself. What it does not state is None."""

import re
from dataclasses import dataclass
from pathlib import Path

from retro_ledger.model import Notice, noting
from retro_ledger.system import files

_PAGES = (
    "docs/project-rules/engineering-harness.md",
    "docs/project-rules/agent-harness.md",
    "docs/project-rules/harness.md",
    ".harness/engineering-harness.md",
)
_DURATION = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|sec|seconds?|m|min|minutes?)\b"


@dataclass(frozen=True, slots=True)
class Maturity:
    """`boot_ms` is the upper end when the page gives a range."""

    maturity: str | None = None
    last_validation: str | None = None
    boot_ms: int | None = None
    verdict: str | None = None


def read(root: Path, warnings: list[Notice]) -> Maturity:
    page = ""
    if name := next((name for name in _PAGES if (root / name).is_file()), None):
        with noting(warnings, name):
            page = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", files.read_text(root / name))
    # Emphasis varies from page to page and carries no meaning here.
    page = page.replace("*", "").replace("`", "")
    newest = _newest_row(_section(page, "history"))
    boot = newest.get("boot time") or newest.get("boot") or _stated(page, "boot time")
    verdict = re.search(r"[^\W\d]+", newest.get("verdict") or _stated(page, "verdict"))
    return Maturity(
        _level(page), newest.get("date"), _milliseconds(boot), verdict[0].lower() if verdict else None
    )


def _section(page: str, title: str) -> str:
    found = re.search(rf"(?ims)^##+ {title}[^\n]*\n(.*?)(?=^##? |\Z)", page)
    return found[1] if found else ""


def _stated(page: str, label: str) -> str:
    found = re.search(rf"(?im)^[-> ]*{label} ?:(.*)", page)
    return found[1] if found else ""


def _level(page: str) -> str | None:
    """Sections mention other levels in passing, so only a level in a stating position counts."""
    assessment = _section(page, "maturity assessment")
    marked = [row for row in assessment.splitlines() if re.search(r"(?i)^\|.*(?<!not )\bcurrent\b", row)]
    for statement in (
        _stated(assessment, "current(?: level| maturity)?"),
        *marked,
        _stated(page, "(?:current )?maturity(?: level)?"),
        _section(page, "current maturity"),
    ):
        if found := re.match(r"(?i)\W*(?:current\W*)?(?:L|level )(\d)\b", statement):
            return f"L{found[1]}"
    return None


def _newest_row(history: str) -> dict[str, str]:
    """The cells of the table's newest row by their headings, with its date under `date`."""
    lines = map(str.strip, history.splitlines())
    rows = [line.strip("|").split("|") for line in lines if line.startswith("|")]
    newest: dict[str, str] = {}
    for row in rows[1:]:
        days = (re.match(r"\s*(\d{4}-\d\d-\d\d)", cell) for cell in (row[0], *row[::-1]))
        day = next(filter(None, days), None)
        if day and day[1] >= newest.get("date", ""):
            newest = {head.strip().lower(): cell for head, cell in zip(rows[0], row, strict=False)}
            newest["date"] = day[1]
    return newest


def _milliseconds(text: str) -> int | None:
    if not (found := re.search(_DURATION, text.lower())):
        return None
    return round(float(found[1]) * (1 if found[2] == "ms" else 1000 if found[2][0] == "s" else 60_000))
