"""A harvest as one page that needs no network.

Every phrase is made here. The template shows the start of each list, and the script pages and filters
the whole of it from compressed data, so the document stays small however long the ledger is.
"""

import gzip
import hashlib
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

import jinja2
import msgspec

from retro_ledger.fixes.value import Fix, Tally, Value
from retro_ledger.model import Entry
from retro_ledger.problems.problems import Problem
from retro_ledger.text import counted, one_line, printable
from retro_ledger.views import parts

#: The fields of an entry, in the order of its row in the page's data.
_FIELDS = "ref repo path agent kind target severity status description workaround suggested_encoding".split()  # noqa: SIM905


@dataclass(frozen=True, slots=True)
class _Item:
    """A problem, a fix or a win. Each key of `slots` names a place in the template."""

    slots: dict[str, str]
    labels: list[str] = field(default_factory=list)
    entries: list[list[str]] = field(default_factory=list)


def render(found: Value) -> str:
    """The whole page. Its policy lets only its own style and script run, and nothing be fetched."""
    harvest, lists = found.harvest, _lists(found)
    template, style, script = (
        files("retro_ledger.views").joinpath("page", name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    fields = [*_FIELDS, "day"]
    data = msgspec.json.encode({"fields": fields, "lists": lists})
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    page = environment.from_string(template).render(
        name=one_line(", ".join(sorted({it.repo for it in harvest.retros if it.repo})), 200),
        harvest=harvest,
        totals=parts.totals(harvest),
        period=harvest.retros and one_line(parts.period(harvest)),
        maturity=harvest.harness.maturity and one_line(parts.maturity(harvest)),
        figures=_figures(found),
        reminders=[*parts.warnings(found), *parts.reminders(found)],
        no_retros=parts.NO_RETROS,
        lists=lists,
        fields=fields,
        zip=zip,
        blank=_Item({}),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
        data=b64encode(gzip.compress(data, 6, mtime=0)).decode(),
    )
    return page.lstrip()


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _figures(found: Value) -> dict[str, tuple[str, str]]:
    """For each list, its headline number and a remark."""
    harvest, states = found.harvest, Counter(fix.state for fix in found.fixes)
    shown, cut = harvest.problems, len(harvest.problems) < harvest.problem_count
    regressed = sum(it.state == "regressed" for it in shown)
    possibly = sum(it.possibly_regressed for it in shown)
    return {
        "regressions": (
            f"{regressed:,}" + ("+" if cut and regressed == len(shown) else ""),
            f"and {possibly:,} possible" if possibly else "came back after a fix",
        ),
        "problems": (
            f"{harvest.problem_count:,}",
            f"the top {len(shown):,} shown" if cut else f"{sum(it.count > 1 for it in shown):,} recurring",
        ),
        "fixes": (f"{states['holding']:,}", f"of {counted(len(found.fixes), 'fix')}"),
        "wins": (f"{len(harvest.wins):,}", "shown" if cut else "worth keeping"),
    }


def _lists(found: Value) -> dict[str, list[_Item]]:
    harvest = found.harvest
    by_ref = {(it.repo, it.ref): it for retro in harvest.retros for it in retro.entries}
    ranked = [_problem(rank, problem) for rank, problem in enumerate(harvest.problems, 1)]
    return {
        "regressions": [item for item in ranked if "regressed" in item.labels],
        "problems": [item for item in ranked if "regressed" not in item.labels],
        "fixes": [_fix(fix, (by_ref.get((fix.repo, ref)) for ref in fix.entries)) for fix in found.fixes],
        "wins": [_item(win.entries, [], title=win.title, facts=_facts(win)) for win in harvest.wins],
    }


def _item(entries: Iterable[Entry | None], labels: list[str], **slots: str | None) -> _Item:
    rows = [
        [*(printable(getattr(it, name) or "") for name in _FIELDS), str(it.first_seen_at.date())]
        for it in entries
        if it
    ]
    return _Item({name: one_line(text) for name, text in slots.items() if text}, labels, rows)


def _problem(rank: int, problem: Problem) -> _Item:
    return _item(
        problem.entries,
        [*parts.labels(problem), *(["blocking"] if problem.severity == "blocking" else [])],
        rank=str(rank),
        id=problem.id,
        title=problem.title,
        facts=_facts(problem),
        count=f"{problem.count:,}",
        unit="entry" if problem.count == 1 else "entries",
        bars=_bars(problem.trend),
        trend=f"Entries over time, oldest first: {', '.join(map(str, problem.trend))}",
        warning=parts.NEEDS_CHECK if problem.needs_check else None,
        hint=problem.suggested_encoding,
        # In a view of several repositories, the commands of any one of them would not know this id.
        command=None if problem.repos else parts.next_command(problem),
    )


def _facts(problem: Problem) -> str:
    facts = (
        counted(problem.retros, "retro"),
        parts.agents(problem.agents),
        ", ".join(problem.repos),
        problem.severity != "blocking" and problem.severity,
        f"last seen {problem.last_seen.date()}",
    )
    return " · ".join(fact for fact in facts if fact)


def _bars(trend: Sequence[int]) -> str:
    """An SVG path of one bar a step, 24 high at most."""
    heights = (count and max(2, round(24 * count / max(trend))) for count in trend)
    return "".join(f"M{10 * step} 24v-{height}h8v{height}z" for step, height in enumerate(heights) if height)


def _fix(fix: Fix, entries: Iterable[Entry | None]) -> _Item:
    by_time = fix.after.retros and not fix.commit and "by time alone"
    facts = (fix.repo, parts.proof(fix), fix.commit and fix.commit[:8], by_time)
    return _item(
        entries,
        [fix.state, *(["possibly regressed"] if fix.possibly_regressed else [])],
        title=fix.title,
        facts=" · ".join(fact for fact in facts if fact),
        before=_hits(fix.before),
        before_bar=_share(fix.before),
        after="not landed" if fix.state == "staged" else _hits(fix.after),
        after_bar=_share(fix.after),
    )


def _hits(tally: Tally) -> str:
    return f"{tally.hit:,} of {counted(tally.retros, 'retro')}" if tally.retros else "no evidence yet"


def _share(tally: Tally) -> str:
    """An SVG path of one bar, 100 long at most. A single hit stays visible."""
    return f"M0 0h{max(2, round(100 * tally.hit / tally.retros))}v8H0z" if tally.hit else ""
