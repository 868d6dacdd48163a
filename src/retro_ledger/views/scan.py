"""A scan as text, JSON or a page. Text is plain strings, so a scan never waits for a terminal library."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import msgspec

from retro_ledger.iterables import grouped
from retro_ledger.scan.occurrences import Cost
from retro_ledger.scan.problems import RecurringProblem
from retro_ledger.scan.scanning import FEW_SESSIONS, Scan, Session
from retro_ledger.sessions.findings import Evidence, Finding
from retro_ledger.text import counted, one_line
from retro_ledger.views.lines import duration, finding_document, short, wrapped

if TYPE_CHECKING:
    from rich.text import Text


_ONE_SCREEN = 10
_MOST_PLACES = 3
_INDENT = " " * 4
#: What these say of a failure, the problems say better.
_REPEATS = ("same-friction", "cross-project")
_MOST_EXAMPLES = 5
_MOST_PROJECTS = 3


def document(scan: Scan) -> dict[str, object]:
    return {
        **msgspec.to_builtins(replace(scan, sessions=(), cross_session=())),
        "sessions": list(map(_session_document, scan.sessions)),
        "cross_session": list(map(finding_document, scan.cross_session)),
        "focus": scan.focus and finding_document(scan.focus),
    }


def _session_document(session: Session) -> dict[str, object]:
    fields: dict[str, object] = msgspec.to_builtins(replace(session, findings=(), metrics=None))
    fields["findings"] = list(map(finding_document, session.findings))
    if session.metrics:
        from retro_ledger.views.metrics import run_document

        fields["metrics"] = run_document(session.metrics)
    return fields


def text(scan: Scan, start: Path, *, everything: bool = False, by_model: bool = False) -> str:
    """Paths are shown from `start` where they lie below it. `by_model` says that a model has reviewed it."""
    blocks = [list(_focus(scan, scan.focus))] if scan.focus else []
    if len(scan.sessions) > 1:
        blocks.append(heading(scan.sessions, scan.problems))
        blocks.append(list(_problems(scan, start, everything=everything)))
    few = len(scan.sessions) <= FEW_SESSIONS
    in_detail = few or everything or bool(scan.focus)
    across = [it for it in scan.cross_session if it.signal not in _REPEATS or (everything and not it.failure)]
    if across:
        blocks.append(["Across sessions", *numbered(across, start)])
    shown = [each for each in scan.sessions if few or each.metrics or (in_detail and each.findings)]
    blocks += [list(_session(each, start)) for each in shown]
    if in_detail and (quiet := len(scan.sessions) - len(shown)):
        blocks.append([f"No findings in {counted(quiet, 'other session' if shown else 'session')}."])
    if scan.learnings:
        blocks.append(["Learnt", *(line for lesson in scan.learnings for line in wrapped(lesson, "  - "))])
    if scan.rejected:
        reasons = (line for each in scan.rejected for line in wrapped(f"{each.title}: {each.reason}", "  - "))
        blocks.append([f"Rejected {counted(len(scan.rejected), 'claim')}", *reasons])
    if len(scan.sessions) > 1:
        steps = _next_steps(scan, in_detail=in_detail, by_model=by_model)
        blocks.append([line for step in steps for line in wrapped(step)])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _next_steps(scan: Scan, *, in_detail: bool, by_model: bool) -> Iterator[str]:
    if not in_detail:
        more = len(scan.problems) - _ONE_SCREEN
        rest = f"{counted(more, 'more problem')}, " if more > 0 else ""
        yield f"--all shows {rest}the evidence and each session's own findings."
    if not by_model:
        yield "Your agent finds more: `retro init --agent NAME`, then say `/retro history`."
    elif scan.kept is None:
        yield "Add --keep to save what stands, for hints and for `retro fix`."
    yield next_step(scan)


def numbered(findings: Sequence[Finding], start: Path, within: str = "") -> Iterator[str]:
    """Findings as a list. Evidence in the file `within` is given by line alone."""
    for number, finding in enumerate(findings, 1):
        yield from wrapped(finding.description, f"{number:>2}. ")
        if finding.remedy:
            yield from wrapped(finding.remedy, "    → ")
        label = finding.signal + " (weak)" * finding.weak + f" ×{finding.count}" * (finding.count > 1)
        places = grouped(finding.evidence[:5], lambda place: place.path)
        lines = _lines(places.pop(within, []))
        here = f" · line{'s' * (len(lines) > 1)} {', '.join(lines)}" if lines else ""
        yield from wrapped(f"{label}{here}", "    ")
        for path, there in list(places.items())[:3]:
            beside = within and Path(path).is_relative_to(Path(within).parent)
            name = one_line(Path(path).name) if beside else short(path, start)
            yield f"    {name}:{','.join(_lines(there))}".removesuffix(":")


def _lines(places: Sequence[Evidence]) -> list[str]:
    return [str(line) for line in sorted({place.line for place in places if place.line})]


def _session(session: Session, start: Path) -> Iterator[str]:
    found = counted(len(session.findings), "finding") if session.findings else "no findings"
    yield short(session.path, start)
    yield f"{session.agent}: {found}"
    if session.metrics:
        from retro_ledger.views.metrics import details

        yield from details(session.metrics)
    yield from numbered(session.findings, start, session.path)
    notes = [f"{session.omitted} more with --all."] if session.omitted else []
    if session.not_measurable and not session.metrics:
        notes.append(f"Not measurable: {', '.join(session.not_measurable)}.")
    yield from wrapped(" ".join(notes), "    ")


def _focus(scan: Scan, focus: Finding) -> Iterator[str]:
    yield from wrapped(f"Focus: {focus.description}")
    yield f"  Destination: {focus.destination}"
    for place in focus.evidence:
        where = one_line(Path(place.path).name) + f":{place.line}" * bool(place.line)
        yield from wrapped(f"{where} {one_line(place.excerpt, 60)}", "  Seen at: ")
    for line in scan.related:
        yield from wrapped(line, "  Related: ")


def what_was_kept(scan: Scan) -> Iterator[str]:
    if scan.records:
        folder = Path(scan.records[0]).parent.as_posix()
        yield f"Wrote {counted(len(scan.records), 'record')} in {folder}. Read them, then commit them."
    if scan.kept is not None:
        step = " `retro drain --action all` saves them." if scan.kept else ""
        yield f"Kept {counted(scan.kept, 'new finding')}.{step}"


def heading(sessions: Sequence[Session], problems: Sequence[RecurringProblem]) -> list[str]:
    agents = ", ".join(agent for agent, _ in Counter(each.agent for each in sessions).most_common())
    days = sorted(each.started_at.date() for each in sessions if each.started_at)
    period = f", {days[0]} to {days[-1]}" if days and days[0] != days[-1] else ""
    read = f"{counted(len(sessions), 'session')} ({agents}){period}"
    if not problems:
        return [*wrapped(read), "No problem comes back in several of them."]
    lost = sum(each.cost.calls or 0 for each in problems)
    price = f", which cost {counted(lost, 'call')}" if lost else ""
    quiet = sum(each.quiet for each in problems)
    stopped = f"; {quiet} {'has' if quiet == 1 else 'have'} gone quiet" if quiet else ""
    return [*wrapped(read), f"{counted(len(problems), 'recurring problem')}{price}{stopped}"]


def _problems(scan: Scan, start: Path, *, everything: bool) -> Iterator[str]:
    """The costliest problems or, with `everything`, all of them with their latest occurrences."""
    dated = [(session, session.started_at.date()) for session in scan.sessions if session.started_at]
    days = {path: day for session, day in dated for path in (session.path, *session.sub_agents)}
    for number, problem in enumerate(scan.problems if everything else scan.problems[:_ONE_SCREEN], 1):
        yield from wrapped(problem.title + " (quiet)" * problem.quiet, f"{number:>2}. ")
        if problem.remedy:
            yield from wrapped(problem.remedy, f"{_INDENT}→ ")
        if problem.example and (everything or not problem.remedy):
            lead = "" if problem.remedy else "No remedy yet. "
            yield from wrapped(f"{lead}For example: {problem.example}", _INDENT)
        yield from wrapped(origin(problem), _INDENT)
        seen = [days[place.path] for place in problem.evidence if place.path in days]
        last = [f"last on {max(seen)}"] if seen else []
        yield _INDENT + " · ".join([counted(problem.sessions, "session"), *figures(problem.cost), *last])
        if not problem.quiet:
            yield f"{_INDENT}key: {one_line(problem.key)}"
        for place in problem.evidence[-_MOST_PLACES:] if everything else ():
            yield _INDENT + short(place.path, start) + (f":{place.line}" if place.line else "")


def origin(problem: RecurringProblem) -> str:
    """What the repository's instructions have to do with the problem. Empty if nothing is known."""
    source = problem.source
    if not source:
        return problem.note
    added = f", added in {source.commit[:8]}" if source.commit else ""
    return f"Comes from {source.path}:{source.line}{added}. {problem.note}".rstrip()


def next_step(scan: Scan) -> str:
    """Empty if `fix` would have nothing to work from."""
    if not any(problem.remedy or problem.source for problem in scan.problems if not problem.quiet):
        return ""
    return "Next: `retro fix` stages one diff for the costliest. `--only KEY` picks one."


def styled(text: str) -> "Text":
    """For a terminal: titles stand out, and figures step back."""
    from rich.text import Text

    rich = Text(text, no_wrap=True, overflow="ignore")
    rich.highlight_regex(r"(?m)^ ?\d+\. .*", "bold")
    rich.highlight_regex(r"(?m)^ {4}→ .*(?:\n {6}.*)*", "green")
    rich.highlight_regex(r"(?m)^ {4}(?:\S.* · |key: ).*", "dim")
    return rich


def figures(cost: Cost) -> Iterator[str]:
    yield "a person had to step in" if cost.calls is None else counted(cost.calls, "call")
    if cost.tokens:
        yield f"{_rounded(cost.tokens)} tokens"
    if cost.seconds:
        yield duration(cost.seconds)


def _rounded(number: int) -> str:
    if number >= 1_000_000:
        return f"{number / 1_000_000:.1f}M"
    return f"{number // 1000}k" if number >= 1000 else str(number)


def html(scan: Scan, now: datetime) -> str:
    """One page to send round: the terminal's list, with examples."""
    from retro_ledger.views import page

    projects = sorted({one_line(session.project, 100) for session in scan.sessions} - {""})
    return page.filled(
        "scan.html",
        command="scan",
        names=projects if len(projects) <= _MOST_PROJECTS else [counted(len(projects), "project")],
        now=now,
        scope=map(one_line, heading(scan.sessions, scan.problems)),
        next_step=one_line(next_step(scan)),
        problems=scan.problems,
        examples_of=_examples,
        figures=figures,
        origin=origin,
    )


def _examples(problem: RecurringProblem) -> list[tuple[str, Evidence]]:
    """The last occurrence in each of the latest transcripts, with the file's name.

    The folders above a transcript are named after its owner's home, and mean nothing to a reader.
    """
    latest = {place.path: place for place in problem.evidence}.values()
    return [(PurePath(place.path).name, place) for place in reversed(latest)][:_MOST_EXAMPLES]
