"""A harvest as one page that needs no network.

The template shows the start of each list, and the script pages and filters the whole of it from
compressed data, so the document stays small however long the ledger is.
"""

import gzip
import hashlib
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files

import jinja2
import msgspec
from markupsafe import Markup

from retro_ledger.fixes.value import Value
from retro_ledger.model import Retro
from retro_ledger.problems import harvest as harvesting
from retro_ledger.problems.harvest import Harvest
from retro_ledger.problems.trends import STEPS
from retro_ledger.text import counted, one_line
from retro_ledger.views import parts
from retro_ledger.views.page.rows import END_ISOLATE, FIELDS, ISOLATE, Row, Rows, isolated

_NO_SESSIONS = "No problem recurs in these sessions."
_NOT_SAVED = "This is a scan of past sessions. `retro scan --history --keep`, then `retro drain`, saves it."


@dataclass(frozen=True, slots=True)
class _Figure:
    """A headline number, and the address that shows what it counts."""

    term: str
    number: str
    remark: str
    address: str
    tone: str = ""


def render(found: Value) -> str:
    """The whole page. Its policy lets only its own style and script run, and nothing be fetched."""
    return _page(found, saved=True)


def render_sessions(retros: Sequence[Retro], name: str, now: datetime) -> str:
    """The same page for a scan's findings, as one retro a session that no ledger holds yet."""
    return _page(Value(harvesting.preview(retros, name, now), (), ()), saved=False)


def _page(found: Value, *, saved: bool) -> str:
    harvest, rows = found.harvest, Rows(found, saved=saved)
    lists = rows.lists()
    template, style, script = (
        files("retro_ledger.views").joinpath("page", name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    data = msgspec.json.encode({"fields": FIELDS, "lists": lists})
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"isolating": _isolating, "sentence": _sentence}
    page = environment.from_string(template).render(
        heading="Retro harvest" if saved else "Retro scan",
        names=[one_line(name, 100) for name in harvest.ledgers],
        harvest=harvest,
        saved=saved,
        unit=rows.unit,
        scope=_scope(harvest, saved=saved),
        warnings=parts.warnings(found),
        figures=_figures(found, saved=saved),
        blocking=[row for row in lists["problems"] if "blocking" in row.labels],
        reminders=parts.reminders(found) if saved else [_NOT_SAVED],
        no_retros=parts.no_retros(harvest, isolated) if saved else _NO_SESSIONS,
        no_fixes=_no_fixes(found),
        lists=lists,
        fields=FIELDS,
        steps=range(STEPS),
        zip=zip,
        blank=Row({}),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
        data=b64encode(gzip.compress(data, 6, mtime=0)).decode(),
    )
    return page.lstrip()


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _isolating(text: str) -> Markup:
    """The text, escaped, with a `bdi` element for each isolated part."""
    return Markup.escape(text).replace(ISOLATE, Markup("<bdi>")).replace(END_ISOLATE, Markup("</bdi>"))


def _sentence(text: str) -> Markup:
    """One of our own sentences, whose backticks mark code. Those in an isolated part are text."""
    pieces = re.split(f"({ISOLATE}[^{END_ISOLATE}]*{END_ISOLATE}|`[^`]+`)", text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(it[1:-1]) if it.startswith("`") else _isolating(it) for it in pieces)


def _scope(harvest: Harvest, *, saved: bool) -> list[str]:
    """What the page covers, a line for each aspect."""
    if not harvest.retros:
        return []
    found = f"{counted(harvest.counts['total'], 'finding')} in {counted(len(harvest.retros), 'session')}"
    period = parts.period(harvest, isolated)
    held = counted(sum(harvest.ledgers.values()), "retro")
    lines = (
        parts.totals(harvest) if saved else found,
        f"{period} · {parts.maturity(harvest, isolated)}" if harvest.harness.maturity else period,
        f"Filtered by {isolated(parts.filters(harvest))}, from {held} in all." if harvest.filters else "",
        parts.repositories(harvest, isolated),
    )
    return [line for line in lines if line]


def _no_fixes(found: Value) -> str:
    if not found.fix_count:
        return "No fixes yet. `retro encode REF` stages one."
    return f"{isolated(parts.filters(found.harvest))} leaves out {counted(found.fix_count, 'fix')}."


def _figures(found: Value, *, saved: bool) -> list[_Figure]:
    harvest = found.harvest
    shown = [problem for problem in harvest.problems if not problem.decision]
    total = harvest.problem_count - harvest.decided
    cut = len(shown) < total
    recurring = f"the top {len(shown):,} shown" if cut else f"{sum(it.count > 1 for it in shown):,} recurring"
    problems = _Figure("Open problems", f"{total:,}", recurring, "problems")
    if not saved:
        rising = sum(problem.direction == "rising" for problem in shown)
        remedied = sum(bool(problem.remedy) for problem in shown)
        return [
            problems,
            _Figure("With a remedy", f"{remedied:,}", f"of {total:,}", "problems"),
            _Figure("Rising", f"{rising:,}", "in recent sessions", "problems"),
        ]
    regressed = sum(problem.state == "regressed" for problem in shown)
    possibly = sum(problem.possibly_regressed for problem in shown)
    regressions = _Figure(
        "Regressions",
        f"{regressed:,}" + ("+" if cut and regressed == len(shown) else ""),
        f"and {possibly:,} possible" if possibly else "came back after a fix",
        "regressions" if regressed else "problems",
        "alarm" if regressed else "",
    )
    holding = Counter(fix.state for fix in found.fixes)["holding"]
    of_fixes = f"of {counted(len(found.fixes), 'fix')}"
    if len(found.fixes) < found.fix_count:
        of_fixes += f" shown, {found.fix_count:,} in all"
    blocking = sum(problem.severity == "blocking" for problem in shown) + harvest.blocking_count
    return [
        regressions,
        problems,
        _Figure(
            "Blocking", f"{blocking:,}", "stopped the work", "label=blocking" if blocking else "problems"
        ),
        _Figure("Fixes holding", f"{holding:,}", of_fixes, "fixes"),
    ]
