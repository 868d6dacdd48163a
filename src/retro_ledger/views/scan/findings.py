"""A scan, as text and as JSON. Plain strings, so that a scan never waits for a terminal library."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from retro_ledger.iterables import grouped
from retro_ledger.scan.scanning import FEW_SESSIONS, Scan, Session
from retro_ledger.sessions.findings import Evidence, Finding
from retro_ledger.text import counted, one_line
from retro_ledger.views.scan import problems
from retro_ledger.views.scan.lines import finding_document, short, wrapped

#: What these say of a failure, the problems say better.
_REPEATS = ("same-friction", "cross-project")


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
        from retro_ledger.views.scan.metrics import run_document

        fields["metrics"] = run_document(session.metrics)
    return fields


def text(scan: Scan, start: Path, *, everything: bool = False, by_model: bool = False) -> str:
    """Paths are shown from `start` where they lie below it. `by_model` says that a model has reviewed it."""
    blocks = [list(_focus(scan, scan.focus))] if scan.focus else []
    if len(scan.sessions) > 1:
        blocks.append(problems.heading(scan.sessions, scan.problems))
        blocks.append(list(problems.listing(scan, start, everything=everything)))
    in_detail = everything or bool(scan.focus) or len(scan.sessions) <= FEW_SESSIONS
    across = [
        each
        for each in scan.cross_session
        if each.signal not in _REPEATS or (everything and not each.failure)
    ]
    if across:
        blocks.append(["Across sessions", *listing(across, start)])
    blocks += _sessions(scan, start, in_detail=in_detail)
    if scan.learnings:
        blocks.append(["Learnt", *(line for lesson in scan.learnings for line in wrapped(lesson, "  - "))])
    if scan.rejected:
        reasons = (line for each in scan.rejected for line in wrapped(f"{each.title}: {each.reason}", "  - "))
        blocks.append([f"Rejected {counted(len(scan.rejected), 'claim')}", *reasons])
    if len(scan.sessions) > 1:
        steps = _next_steps(scan, in_detail=in_detail, by_model=by_model)
        blocks.append([line for step in steps for line in wrapped(step)])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _sessions(scan: Scan, start: Path, *, in_detail: bool) -> list[list[str]]:
    few = len(scan.sessions) <= FEW_SESSIONS
    telling = [each for each in scan.sessions if few or each.metrics or (in_detail and each.findings)]
    blocks = [list(_session(each, start)) for each in telling]
    quiet = len(scan.sessions) - len(telling)
    if quiet and in_detail:
        blocks.append([f"No findings in {counted(quiet, 'other session' if telling else 'session')}."])
    return blocks


def _next_steps(scan: Scan, *, in_detail: bool, by_model: bool) -> Iterator[str]:
    if not in_detail:
        more = len(scan.problems) - problems.ONE_SCREEN
        rest = f"{counted(more, 'more problem')}, " if more > 0 else ""
        yield f"--all shows {rest}the evidence and each session's own findings."
    if not by_model:
        yield "Your agent finds more: say `/retro history`, or see --packet and --answer."
    elif scan.kept is None:
        yield "Add --keep to save what stands, for hints and for `retro fix`."
    yield problems.next_step(scan)


def listing(findings: Sequence[Finding], start: Path, within: str = "") -> Iterator[str]:
    """Numbered findings. Evidence in the file `within` is given by line alone."""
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
        from retro_ledger.views.scan.metrics import details

        yield from details(session.metrics)
    yield from listing(session.findings, start, session.path)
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
