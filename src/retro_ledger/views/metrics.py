"""The report of metrics, as text and as JSON. `n/a` was not measured, and `~` comes from prices."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from retro_ledger import templates
from retro_ledger.metrics.measures import MANY_FIX_ROUNDS, RunMetrics
from retro_ledger.metrics.report import Metrics
from retro_ledger.sessions.findings import Finding
from retro_ledger.text import counted, fenced, one_line
from retro_ledger.views.lines import duration, finding_document, short, wrapped

_FULL_RUNS = 5
_OVERVIEW_RUNS = 20
_LINES = 40
#: Mermaid refuses a diagram of more than 50,000 characters.
_MOST_CALLS = 40


def document(metrics: Metrics) -> dict[str, object]:
    runs = [run_document(run) for run in metrics.runs]
    return {**asdict(metrics), "runs": runs, "findings": list(map(finding_document, metrics.findings))}


def run_document(run: RunMetrics) -> dict[str, object]:
    matched, scored = run.alignment
    alignment = {"matched": matched, "scored": scored} if scored else None
    return {**asdict(run), "alignment": alignment, "flow": diagram(run)}


def text(metrics: Metrics, start: Path) -> str:
    """About 40 lines, and the diagrams and drafts. Runs are numbered in the order given."""
    runs = {
        run.pull_request.label if run.pull_request else f"#{number}": run
        for number, run in enumerate(metrics.runs, 1)
    }
    lines = list(_heading(metrics))
    if not runs:
        lines.append("A pull request counts when it is linked to an issue, or says that it closes it.")
        return "\n".join(lines)
    compact = len(runs) > _FULL_RUNS
    flags = _flags(runs) if compact else {}
    lines += _overview(runs, flags, start) if compact else _table(runs, start)
    phases = [(seconds, name, label) for label, run in runs.items() for name, seconds in run.phases.items()]
    if phases:
        seconds, name, label = max(phases)
        lines.append(f"Longest phase: {name} of {label} ({duration(seconds)})")
    else:
        lines.append("Longest phase: n/a")
    escalations = _escalations(runs)
    flows = _flows({label: run for label, run in runs.items() if label in flags or not compact})
    room = _LINES - len(lines) - len(escalations) - 6
    return "\n".join([*lines, "", *flows, "", *_findings(metrics, room), "", *escalations, *_drafts(metrics)])


def _heading(metrics: Metrics) -> Iterator[str]:
    issue = metrics.issue
    if not issue:
        yield f"Metrics ({counted(len(metrics.runs), 'run')})"
        return
    counts = [counted(issue.sub_issues, "sub-issue")] if issue.sub_issues else []
    counts.append(counted(len(metrics.runs), "pull request"))
    yield from wrapped(f"Metrics of #{issue.number}, {one_line(issue.title, 80)} ({', '.join(counts)})")
    if issue.without_pull_request and issue.sub_issues:
        yield from wrapped("No pull request: " + ", ".join(f"#{it}" for it in issue.without_pull_request))


def _drafts(metrics: Metrics) -> Iterator[str]:
    if metrics.drafts:
        yield "\nLesson drafts. Nothing was written: save those you want in a pull request."
    for lesson in metrics.drafts:
        yield f"\n{one_line(lesson.path)}\n{fenced(lesson.text, 'markdown')}"
    if metrics.issue_drafts and metrics.issue:
        yield "\nIssue drafts. Nothing was filed: open those you want."
        yield from (f"\n{fenced(issue.text, 'markdown')}" for issue in metrics.issue_drafts)
    elif metrics.issue_drafts:
        yield f"--json has {counted(len(metrics.issue_drafts), 'issue draft')}."


def details(run: RunMetrics) -> Iterator[str]:
    """What a run folder or run notes say, for a view that has no table."""
    spent = [f"{run.total_tokens:,} tokens"] if run.total_tokens is not None else []
    spent += [_cost(run)] if run.cost_usd is not None else []
    for line in (*_facts(run), *([f"Spent: {', '.join(spent)}"] if spent else [])):
        yield from wrapped(line, "    ")


def _amount(number: int | None) -> str:
    if number is None:
        return "n/a"
    return f"{number / 1e6:.1f}M" if number >= 1e6 else f"{number:,}"


def _cost(run: RunMetrics) -> str:
    return "n/a" if run.cost_usd is None else f"{'~' * run.cost_estimated}${run.cost_usd:,.2f}"


def _checks(run: RunMetrics) -> str:
    return run.checks or ("pending" if run.pull_request and run.pull_request.checks_pending else "n/a")


def _peak(run: RunMetrics) -> str:
    if run.peak_context and run.context_window:
        return f"{run.peak_context / run.context_window:.0%}"
    return _amount(run.peak_context)


_COLUMNS: dict[str, Callable[[RunMetrics], str]] = {
    "Cost": _cost,
    "Tokens": lambda run: _amount(run.total_tokens),
    "Main peak": _peak,
    "Requests": lambda run: _amount(run.requests),
    "Reviews": lambda run: _amount(run.review_rounds),
    "Fixes": lambda run: _amount(run.fix_rounds),
    "Checks": _checks,
    "Duration": lambda run: duration(run.duration_seconds),
}


def _table(runs: Mapping[str, RunMetrics], start: Path) -> Iterator[str]:
    rows = [
        ["PR" if any(run.pull_request for run in runs.values()) else "Run", *_COLUMNS],
        *([label, *(cell(run) for cell in _COLUMNS.values())] for label, run in runs.items()),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))
    yield ""
    for label, run in runs.items():
        pull = run.pull_request
        if pull:
            sessions = counted(len(pull.sessions), "session") if pull.sessions else "no session found"
            yield from wrapped(f"{label} {_name(run, start, 60)} ({pull.state}; {sessions} on {pull.branch})")
            if not pull.sessions:
                continue
        else:
            yield f"{label} {_name(run, start, 72 - len(run.agent))} ({run.agent})"
        largest = list(run.roles.items())[:4]
        shares = ", ".join(f"{role} {'~' * run.cost_estimated}{share:.0%}" for role, share in largest)
        measure = "cost" if run.cost_usd else "tokens"
        roles = f"Roles by {measure}: {shares}" if shares else "Roles: n/a"
        for line in (roles, *_facts(run)):
            yield from wrapped(line, "   ")


def _name(run: RunMetrics, start: Path, width: int) -> str:
    """The title of a pull request, or the end of a run's path."""
    if run.pull_request:
        return one_line(run.pull_request.title, width)
    path = short(run.path, start)
    return path if len(path) <= width else "…" + path[1 - width :]


def _facts(run: RunMetrics) -> list[str]:
    return templates.filled(Path(__file__).with_name("run.txt"), run=run).splitlines()


def _flags(runs: Mapping[str, RunMetrics]) -> dict[str, list[str]]:
    """Why a run among many deserves a look."""
    dearest = max(runs.values(), key=lambda run: run.cost_usd or 0)
    found = {}
    for label, run in runs.items():
        tests = {
            "many fixes": (run.fix_rounds or 0) >= MANY_FIX_ROUNDS,
            "red checks": run.checks == "red",
            "escalated": bool(run.escalations),
            "peak cost": run is dearest and bool(run.cost_usd),
        }
        if any(tests.values()):
            found[label] = [name for name, holds in tests.items() if holds]
    return found


def _overview(runs: Mapping[str, RunMetrics], flags: Mapping[str, list[str]], start: Path) -> Iterator[str]:
    ranked = sorted(runs, key=lambda label: (label not in flags, -(runs[label].total_tokens or 0)))
    shown = ranked[:_OVERVIEW_RUNS]
    for label in filter(shown.__contains__, runs):
        run = runs[label]
        spent = _cost(run) if run.cost_usd is not None else f"{_amount(run.total_tokens)} tokens"
        rounds = f"review {run.review_rounds}, fix {run.fix_rounds}, "
        facts = spent if run.review_rounds is None else rounds + spent
        facts += f" [{', '.join(flags[label])}]" if label in flags else ""
        yield f"{label} {_name(run, start, max(12, 73 - len(facts) - len(label)))} -> {facts}"
    if len(runs) > len(shown):
        yield f"and {counted(len(runs) - len(shown), 'more run')}; --json has them all"


def _flows(runs: Mapping[str, RunMetrics]) -> list[str]:
    drawn = {label: diagram(run) for label, run in runs.items()}
    lines = [f"Flow of {label}\n```mermaid\n{flow}\n```" for label, flow in drawn.items() if flow]
    unknown = [label for label, flow in drawn.items() if not flow]
    if unknown:
        lines += wrapped(f"{', '.join(unknown)}: flow not measured")
    return lines or ["No run is flagged, so no flow is drawn."]


def _findings(metrics: Metrics, room: int) -> Sequence[str]:
    if not metrics.findings:
        return ["Findings: none"]
    lines = ["Findings, ranked"]
    for rank, finding in enumerate(metrics.findings, 1):
        runs = [f"#{number}" for number, run in enumerate(metrics.runs, 1) if _is_in(finding, Path(run.path))]
        where = f" in {', '.join(runs[:3])}" if runs and len(metrics.runs) > 1 and not metrics.issue else ""
        description = one_line(finding.description, 160 if metrics.issue else 105)
        entry = wrapped(f"{description} → {finding.destination}{where}", f"{rank:>2}. ")
        if rank > 3 and len(lines) + len(entry) > room:
            return [*lines, f"    {'--json' if metrics.issue else '`retro scan`'} lists the rest."]
        lines += entry
    return lines


def _is_in(finding: Finding, run: Path) -> bool:
    """Sub-agents' transcripts lie in a folder that is named after the run's file."""
    paths = (Path(place.path) for place in finding.evidence)
    return any(path == run or path.is_relative_to(run.with_suffix("")) for path in paths)


def _escalations(runs: Mapping[str, RunMetrics]) -> list[str]:
    found = [f"{label} {line}" for label, run in runs.items() for line in run.escalations or ()]
    if not found:
        reported = any(run.escalations is not None for run in runs.values())
        return ["Escalations: none" if reported else "Escalations: none (no run report)"]
    more = [f"  and {len(found) - 4} more"] if len(found) > 4 else []
    return ["Escalations", *(f"  {one_line(line, 78)}" for line in found[:4]), *more]


def diagram(run: RunMetrics) -> str | None:
    """The calls to sub-agents, as a Mermaid sequence diagram. None where no order was recorded."""
    calls = [each for each in run.delegations if each.round]
    if not calls:
        return None
    shown = calls[:_MOST_CALLS]
    names = {role: f"a{number}" for number, role in enumerate(dict.fromkeys(each.role for each in shown), 1)}
    lines = ["participant main", *(f"participant {name} as {escaped(role)}" for role, name in names.items())]
    for _, group in groupby(shown, lambda each: (each.role, each.round)):
        together = list(group)
        for each in together:
            task = f" ({one_line(each.task, 36)})" if each.task else ""
            lines.append(f"main->>{names[each.role]}: {escaped(f'{each.role} {each.round}{task}')}")
        lines += [
            f"{names[each.role]}-->>main: {escaped(one_line(each.result or 'done', 48))}" for each in together
        ]
    if len(calls) > len(shown):
        lines.append(f"Note over main: and {len(calls) - len(shown)} more calls")
    if run.checks:
        lines.append(f"Note over main: checks {run.checks}")
    return "\n    ".join(["sequenceDiagram", *lines])


def escaped(text: str) -> str:
    """Text in which every character that Mermaid could read as syntax is an entity code."""
    return "".join(
        each if each.isalnum() or each in " .,()/-…" else f"#{ord(each)};" for each in one_line(text)
    )
