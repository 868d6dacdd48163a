"""Entries at a terminal: one in full, a problem with all of its own, or those that wait in the buffers."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from retro_ledger.capture.pending import Pending, PendingEntry
from retro_ledger.failures.causes import cause_of
from retro_ledger.model import Entry
from retro_ledger.problems.problems import Problem, StoredEntry
from retro_ledger.store.retros import table
from retro_ledger.text import counted, one_line, printable
from retro_ledger.times import stamp
from retro_ledger.views import parts

_MOST_PLACES = 3


def render(found: StoredEntry | Problem) -> RenderableType:
    return _problem(found) if isinstance(found, Problem) else _entry(found.entry, found.fields)


def _facts(facts: dict[str, str | None]) -> RenderableType:
    return parts.columns(
        [(Text(label, style="dim"), Text(printable(text).strip())) for label, text in facts.items() if text]
    )


def _imported(fields: Mapping[str, Any]) -> dict[str, str | None]:
    """What another tool's log said of the entry besides, under that tool's own labels."""
    original = table(table(table(dict(fields), "system"), "retro"), "original")
    return {f"{one_line(label, 20)}:": text for label, text in original.items() if isinstance(text, str)}


def _entry(entry: Entry, fields: Mapping[str, Any]) -> RenderableType:
    facts = {
        "status": entry.status,
        "reason": entry.reason,
        "resolved by": entry.resolved_by,
        "kind": entry.kind,
        "target": entry.target,
        "severity": entry.severity,
        "command": entry.failure.command if entry.failure else None,
        "error": entry.failure.error if entry.failure else None,
        "evidence": "\n".join(entry.evidence),
        "workaround": entry.workaround,
        "encode as": parts.suggestion(entry.suggested_encoding),
        **_imported(fields),
        "problem key": entry.problem,
        "seen": f"{stamp(entry.first_seen_at)} by {entry.agent}",
        "session": entry.session,
        "commit": entry.commit,
        "file": entry.path,
    }
    return Group(
        Text(one_line(entry.ref), style="bold"),
        Text(printable(entry.description).strip() + "\n"),
        _facts(facts),
    )


def _problem(problem: Problem) -> RenderableType:
    trend = f"{parts.spark(problem)} {problem.direction}"
    facts = {
        "state": ", ".join(parts.labels(problem)) or problem.state,
        "reason": problem.reason,
        "failed fix": parts.failed_fix(problem),
        "remedy": problem.remedy,
        "count": f"{counted(problem.count, 'entry')} in {counted(problem.retros, 'retro')}",
        "agents": ", ".join(problem.agents),
        "severity": problem.severity,
        "seen": f"{problem.first_seen.date()} to {problem.last_seen.date()}",
        "share of retros": problem.direction and f"{trend} since {problem.history[0].start}",
        "key": problem.key,
        "shared terms": ", ".join(problem.terms),
        "encode as": parts.suggestion(problem.suggested_encoding),
        "next": parts.next_command(problem),
    }
    view = [Text(f"{problem.id}  {one_line(problem.title)}", style="bold"), _facts(facts)]
    for entry in problem.entries:
        about = f"  {entry.first_seen_at.date()} · {entry.agent} · {one_line(entry.status)}"
        view += [
            Text.assemble((f"\n{one_line(entry.ref)}", "bold"), (about, "dim")),
            parts.columns([(" ", Group(*_additions(entry, problem)))]),
        ]
    return Group(*view)


def _additions(entry: Entry, problem: Problem) -> Iterator[Text]:
    """What an entry adds to its problem. A scan gives every entry the problem's own title and remedy."""
    repeats = bool(entry.finding) and one_line(entry.description) == problem.title
    if not repeats:
        yield Text(one_line(entry.description))
    if entry.failure and entry.failure.command:
        yield Text(f"$ {one_line(entry.failure.command)}", style="cyan")
    if entry.failure and entry.failure.error:
        yield Text(printable(entry.failure.error).strip(), style="red")
    if entry.workaround and not (repeats and entry.workaround == problem.remedy):
        yield Text(f"Workaround: {one_line(entry.workaround)}", style="dim")
    for pointer in entry.evidence:
        yield Text(f"Evidence: {one_line(pointer)}", style="dim")


def pending(seen: Pending, *, evidence: bool) -> RenderableType:
    """What a drain would act on. With `evidence`, nothing is cut to the terminal's width."""
    agents = list(dict.fromkeys(entry.agent for entry in seen.entries))
    rows = []
    for entry in seen.entries:
        label = one_line("/".join(filter(None, (entry.kind, entry.target))))
        origin = [entry.agent] if len(agents) > 1 else []
        origin += ["found by scan"] if entry.finding else []
        headline = Text.assemble((f"[{label}] ", "bold"), one_line(entry.description, 300))
        headline.append(f" ({', '.join(origin)})" if origin else "", style="dim")
        if evidence:
            lines = (*_details(entry), *entry.evidence[:_MOST_PLACES])
            details = [Text(one_line(line, 500), "dim") for line in lines]
        else:
            details = [parts.clipped(line, "dim") for line in _details(entry)]
        rows.append((f"{entry.number:>3}.", Group(headline, *details)))
    title = Text(f"retro: {counted(len(rows), 'entry')} from {', '.join(agents)}\n", style="bold")
    return Group(title, parts.columns(rows, first_right=True))


def _details(entry: PendingEntry) -> Iterator[str]:
    if entry.failure and entry.failure.command:
        yield f"$ {entry.failure.command}"
    if entry.failure and entry.failure.error:
        cause = cause_of(entry.failure)
        yield cause.line if cause else entry.failure.error
    if entry.workaround:
        yield f"→ remedy: {entry.workaround}"
    if not entry.finding:
        yield f"→ encode as: {entry.hint}"
