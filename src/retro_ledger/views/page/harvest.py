"""A harvest as one page that needs no network.

The template shows the start of each list, and the script pages and filters the whole of it from
compressed data, so the document stays small however long the ledger is.
"""

import gzip
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import msgspec

from retro_ledger.fixes.value import Fix, Tally, Value, counts
from retro_ledger.model import Entry
from retro_ledger.problems.groups import age
from retro_ledger.problems.problems import Problem
from retro_ledger.problems.trends import STEPS, Period
from retro_ledger.text import counted, one_line, printable
from retro_ledger.views import page, parts

#: The fields of an entry, in the order of its values in the page's data.
_FIELDS = (
    *("ref", "repo", "path", "agent", "kind", "target", "severity", "status", "description", "workaround"),
    *("reason", "suggested_encoding", "command", "error", "evidence", "day"),
)
_BARS_HEIGHT = 24


def render(found: Value) -> str:
    lists = _Rows(found).lists()
    data = msgspec.json.encode({"fields": _FIELDS, "lists": lists})
    return page.filled(
        "harvest.html",
        script="page.js",
        found=found,
        now=found.harvest.generated_at,
        parts=parts,
        isolated=page.isolated,
        lists=lists,
        blocking=[row for row in lists["problems"] if "blocking" in row.labels],
        fields=_FIELDS,
        steps=range(STEPS),
        zip=zip,
        blank=_Row({}),
        data=b64encode(gzip.compress(data, 6, mtime=0)).decode(),
    )


@dataclass(frozen=True, slots=True)
class _Row:
    """A problem, a fix, a win or a closed entry. Each key of `slots` names a place in the template."""

    slots: dict[str, str]
    labels: list[str] = field(default_factory=list)
    entries: list[list[str]] = field(default_factory=list)


class _Rows:
    """The lists of a page."""

    def __init__(self, found: Value) -> None:
        self._found = found
        self._entries = {(it.repo, it.ref): it for retro in found.harvest.retros for it in retro.entries}

    def lists(self) -> dict[str, list[_Row]]:
        harvest = self._found.harvest
        lists: dict[str, list[_Row]] = {"regressions": [], "problems": [], "decided": []}
        for rank, problem in enumerate(harvest.problems, 1):
            lists[parts.section(problem)].append(self._problem(str(rank), problem))
        lists["problems"] += [self._problem("", problem) for problem in harvest.blocking]
        lists["fixes"] = [self._fix(fix) for fix in self._found.fixes]
        lists["wins"] = [
            _row(win.entries, [], title=one_line(win.title), facts=_facts(win)) for win in harvest.wins
        ]
        in_a_fix = {(fix.repo, ref) for fix in self._found.fixes for ref in fix.entries}
        closed = [it for name, it in self._entries.items() if not it.unresolved and name not in in_a_fix]
        lists["closed"] = [_closed(entry) for entry in sorted(closed, key=age, reverse=True)]
        return lists

    def _look_up(self, repos: Iterable[str | None], refs: Sequence[str]) -> list[Entry]:
        return [self._entries[repo, ref] for repo in repos for ref in refs if (repo, ref) in self._entries]

    def _problem(self, rank: str, problem: Problem) -> _Row:
        fix = problem.failed_fix
        before = self._look_up(problem.repos or [None], fix.entries) if fix else []
        return _row(
            [_without_repeats(entry, problem) for entry in (*problem.entries, *before)],
            [*parts.labels(problem), *(["blocking"] if problem.severity == "blocking" else [])],
            rank=rank,
            id=problem.id,
            link=f"#{problem.id}",
            key=one_line(problem.key or ""),
            title=one_line(problem.title),
            facts=_facts(problem),
            count=f"{problem.count:,}",
            unit=counted(problem.count, "entry").partition(" ")[2],
            remedy=one_line(problem.remedy or ""),
            reason=one_line(problem.reason or ""),
            failed_fix=parts.failed_fix(problem, page.isolated),
            warning=parts.NEEDS_CHECK if problem.needs_check else "",
            hint=one_line(parts.suggestion(problem.suggested_encoding) or ""),
            # In a view of several repositories, the commands of any one of them would not know this id.
            next="" if problem.repos else parts.next_command(problem),
            **(_history(problem) if parts.spark(problem) else {}),
        )

    def _fix(self, fix: Fix) -> _Row:
        repo, commit = fix.repo and page.isolated(fix.repo), fix.commit and fix.commit[:8]
        before, after, noun = counts(fix)
        landed = f"landed {fix.landed_at.date()}" if fix.landed_at else None
        since = parts.hits_since(fix) if fix.state != "staged" and after.retros else None
        facts = (repo, parts.proof(fix), commit, landed, since, parts.EDITED if fix.edited else None)
        return _row(
            self._look_up([fix.repo], fix.entries),
            [fix.verdict, *(["possibly regressed"] if fix.possibly_regressed else [])],
            key=one_line(f"{fix.id or ''} {fix.commit or ''}"),
            title=one_line(fix.title),
            facts=" · ".join(filter(None, facts)),
            before=_share(before, noun),
            before_bar=_share_bar(before),
            after="not landed" if fix.state == "staged" else _share(after, noun),
            after_bar=_share_bar(after),
        )


def _facts(problem: Problem) -> str:
    names = [*problem.agents] if len(problem.agents) <= 2 else []
    facts = (
        counted(problem.retros, "retro"),
        ", ".join(map(page.isolated, names)) or counted(len(problem.agents), "agent"),
        ", ".join(map(page.isolated, problem.repos)),
        problem.severity if problem.severity != "blocking" else None,
        parts.days(problem.first_seen, problem.last_seen),
    )
    return " · ".join(filter(None, facts))


def _history(problem: Problem) -> dict[str, str]:
    """The small chart of a row, and each step of the large one inside it."""
    heights = list(_heights(problem.history))
    slots = {
        "bars": "".join(_bar(10 * step, height) for step, height in enumerate(heights)),
        "direction": problem.direction or "",
    }
    spoken = []
    for step, period in enumerate(problem.history):
        slots[f"bar{step}"] = _bar(0, heights[step])
        slots[f"day{step}"] = f"{period.start:%b} {period.start.day}"
        slots[f"share{step}"] = f"{period.hit / period.retros:.0%}" if period.retros else "–"
        slots[f"hits{step}"] = f"{period.hit:,}/{period.retros:,}"
        spoken += [f"{period.hit:,} of {period.retros:,} from {period.start}"] if period.retros else []
    if problem.failed_fix:
        slots |= _landing(problem.history, problem.failed_fix.landed_at.date())
        spoken.append(f"a fix landed on {problem.failed_fix.landed_at.date()}")
    return slots | {"trend": f"Share of retros: {', '.join(spoken)}"}


def _row(entries: Iterable[Entry], labels: list[str], **slots: str) -> _Row:
    newest_first = sorted(entries, key=age, reverse=True)
    return _Row(
        {name: text for name, text in slots.items() if text}, labels, list(map(_values, newest_first))
    )


def _without_repeats(entry: Entry, problem: Problem) -> Entry:
    """A scan gives every entry its problem's title and remedy, which the row has already shown."""
    if not (entry.finding and entry.description == problem.title):
        return entry
    workaround = None if entry.workaround == problem.remedy else entry.workaround
    return replace(entry, description="", workaround=workaround)


def _values(entry: Entry) -> list[str]:
    derived = {
        "suggested_encoding": parts.suggestion(entry.suggested_encoding),
        "command": entry.failure.command if entry.failure else None,
        "error": entry.failure.error if entry.failure else None,
        "evidence": "\n".join(entry.evidence),
        "day": str(entry.first_seen_at.date()),
    }
    values = (derived[name] if name in derived else getattr(entry, name) for name in _FIELDS)
    return [printable(value) if value else "" for value in values]


def _closed(entry: Entry) -> _Row:
    facts = (str(entry.first_seen_at.date()), entry.repo and page.isolated(entry.repo))
    return _row(
        [entry],
        [one_line(entry.status, 40)],
        title=one_line(entry.description, 120),
        facts=" · ".join(filter(None, facts)),
        reason=one_line(entry.reason or ""),
    )


def _landing(history: Sequence[Period], day: date) -> dict[str, str]:
    """A line through the small chart, and a label on the step of the large one. None for an earlier day."""
    step = bisect_right(history, day, key=lambda period: period.start) - 1
    if step < 0:
        return {}
    return {
        "landing": f"M{10 * step + 4} 0v{_BARS_HEIGHT + 2}",
        f"landed{step}": f"▲ fix, {day:%b} {day.day}",
    }


def _heights(history: Sequence[Period]) -> Iterator[int]:
    """Each step's share beside the highest. A single hit stays visible."""
    shares = [period.hit / period.retros if period.hit else 0.0 for period in history]
    for share in shares:
        yield max(2, round(_BARS_HEIGHT * share / max(shares))) if share else 0


def _bar(left: int, height: int) -> str:
    return f"M{left} {_BARS_HEIGHT}v-{height}h8v{height}z" if height else ""


def _share(tally: Tally, noun: str) -> str:
    return f"{tally.hit:,} of {counted(tally.retros, noun)}" if tally.retros else "no evidence yet"


def _share_bar(tally: Tally) -> str:
    """An SVG path of one bar, 100 long at most. A single hit stays visible."""
    return f"M0 0h{max(2, round(100 * tally.hit / tally.retros))}v8H0z" if tally.hit and tally.retros else ""
