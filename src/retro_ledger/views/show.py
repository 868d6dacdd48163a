"""An entry or a problem in full, at a terminal."""

from rich.console import Group, RenderableType
from rich.text import Text

from retro_ledger.model import Entry
from retro_ledger.problems.problems import Problem
from retro_ledger.problems.show import StoredEntry
from retro_ledger.text import counted, one_line, printable
from retro_ledger.times import stamp
from retro_ledger.views import parts
from retro_ledger.views.parts import columns


def render(found: StoredEntry | Problem) -> RenderableType:
    return _problem(found) if isinstance(found, Problem) else _entry(found.entry)


def _facts(facts: dict[str, str | None]) -> RenderableType:
    return columns(
        [(Text(label, style="dim"), Text(printable(text).strip())) for label, text in facts.items() if text]
    )


def _entry(entry: Entry) -> RenderableType:
    facts = {
        "status": entry.status,
        "resolved by": entry.resolved_by,
        "kind": entry.kind,
        "target": entry.target,
        "severity": entry.severity,
        "workaround": entry.workaround,
        "encode as": entry.suggested_encoding,
        "problem key": entry.problem,
        "seen": f"{stamp(entry.first_seen_at)} by {entry.agent}",
        "commit": entry.commit,
        "file": entry.path,
    }
    return Group(
        Text(one_line(entry.ref), style="bold"),
        Text(printable(entry.description).strip() + "\n"),
        _facts(facts),
    )


def _problem(problem: Problem) -> RenderableType:
    facts = {
        "state": ", ".join(parts.labels(problem)) or problem.state,
        "count": f"{counted(problem.count, 'entry')} in {counted(problem.retros, 'retro')}",
        "agents": ", ".join(problem.agents),
        "severity": problem.severity,
        "seen": f"{problem.first_seen.date()} to {problem.last_seen.date()}  {parts.spark(problem.trend)}",
        "key": next((entry.problem for entry in problem.entries if entry.problem), None),
        "shared terms": ", ".join(problem.terms),
        "encode as": problem.suggested_encoding,
        "next": parts.next_command(problem),
    }
    view = [Text(f"{problem.id}  {one_line(problem.title)}", style="bold"), _facts(facts)]
    for entry in problem.entries:
        about = f"  {entry.first_seen_at.date()} · {entry.agent} · {one_line(entry.status)}"
        said = [Text(one_line(entry.description))]
        said += [Text(f"Workaround: {one_line(entry.workaround)}", style="dim")] if entry.workaround else []
        view += [
            Text.assemble((f"\n{one_line(entry.ref)}", "bold"), (about, "dim")),
            columns([(" ", Group(*said))]),
        ]
    return Group(*view)
