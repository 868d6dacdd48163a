"""A scan, as text and as JSON. Plain strings, so that a scan never waits for a terminal library."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from retro_ledger.iterables import grouped
from retro_ledger.scan.findings import Evidence, Finding
from retro_ledger.scan.scanning import Scan, Session
from retro_ledger.text import counted, one_line
from retro_ledger.views.scan.lines import short, wrapped


def document(scan: Scan) -> dict[str, object]:
    fields = asdict(scan)
    for session, plain in zip(scan.sessions, fields["sessions"], strict=True):
        if session.metrics:
            from retro_ledger.views.scan.metrics import run_document

            plain["metrics"] = run_document(session.metrics)
    return fields


def text(scan: Scan, start: Path) -> str:
    """Paths are shown from `start` where they lie below it."""
    blocks = [list(_focus(scan, scan.focus))] if scan.focus else []
    telling = [each for each in scan.sessions if each.findings or each.metrics or len(scan.sessions) <= 3]
    blocks += [list(_session(each, start)) for each in telling]
    if quiet := len(scan.sessions) - len(telling):
        blocks.append([f"No findings in {counted(quiet, 'other session' if telling else 'session')}."])
    if scan.cross_session:
        blocks.append(["Across sessions", *listing(scan.cross_session, start)])
    if scan.learnings:
        blocks.append(["Learnt", *(line for lesson in scan.learnings for line in wrapped(lesson, "  - "))])
    return "\n\n".join("\n".join(block) for block in blocks)


def listing(findings: Sequence[Finding], start: Path, within: str = "") -> Iterator[str]:
    """Numbered findings. Evidence in the file `within` is given by line alone."""
    for number, finding in enumerate(findings, 1):
        yield from wrapped(finding.description, f"{number:>2}. ")
        label = finding.signal + " (weak)" * finding.weak + f" ×{finding.count}" * (finding.count > 1)
        places = grouped(finding.evidence[:5], lambda place: place.path)
        lines = _lines(places.pop(within, []))
        here = f" · line{'s' * (len(lines) > 1)} {', '.join(lines)}" if lines else ""
        yield from wrapped(f"{label} → {finding.destination}{here}", "    ")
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
