"""What a scan reports, and how the hits of a run and its sub-agents become that."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from retro_ledger.agents.run import Call, Mark, Run, Step
from retro_ledger.iterables import grouped
from retro_ledger.redact import quote, redact
from retro_ledger.scan.signals import catalog
from retro_ledger.scan.signals.trace import Hit, Trace
from retro_ledger.settings import Scan
from retro_ledger.text import counted, digest, slug

MOST_FINDINGS = 10
MOST_EVIDENCE = 10


@dataclass(frozen=True, slots=True)
class Evidence:
    """A place that shows a finding. `line` counts from 1, and is None in a file of one JSON document."""

    path: str
    line: int | None
    excerpt: str = ""

    def __str__(self) -> str:
        return self.path if self.line is None else f"{self.path}:{self.line}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """Friction with one cause. Its text is redacted, and its strongest evidence comes first.

    `key` is the same for the same cause in any session. `cost` ranks findings: it is about the
    number of tool calls lost.
    """

    signal: str
    description: str
    destination: str
    key: str
    count: int = 1
    cost: int = 1
    weak: bool = False
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True, slots=True)
class Sighting:
    """A finding in one run. `topic` is its words to compare with other text."""

    finding: Finding
    run: Run
    topic: str = ""
    anchor: str = ""

    @property
    def fingerprint(self) -> str:
        """Names this cause in this session, however much the transcript grows."""
        return digest(f"{self.run.agent} {self.run.id} {self.anchor or self.finding.key}")[:16]


def key_of(cause: str) -> str:
    """A cause as a problem key. One that a slug cannot spell whole ends in a hash."""
    cause = " ".join(redact(cause).lower().split())
    whole = slug(cause, 200)
    if cause.isascii() and 0 < len(whole) <= 56:
        return whole
    return f"{slug(cause, 47) or 'finding'}-{digest(cause)[:8]}"


def in_transcript(traces: list[Trace], policy: Scan) -> list[Sighting]:
    """The findings of a session, given its trace and then those of its sub-agents."""
    run = traces[0].run
    hits = [(signal, hit, trace.run) for trace in traces for signal, hit in catalog.detect(trace, policy)]
    return [_sighting(run, same) for same in grouped(hits, lambda each: each[1].cause).values()]


def _sighting(run: Run, same: list[tuple[str, Hit, Run]]) -> Sighting:
    signal, first, source = min(same, key=lambda each: each[1].weak)
    places = [(member, step) for _, hit, member in same for step in hit.steps[:MOST_EVIDENCE]]
    others = sum(member is not source for _, _, member in same)
    count = sum(hit.count or len(hit.steps) for _, hit, _ in same)
    elsewhere = f" ({count} times in all, with {counted(others, 'other agent')})" if others else ""
    finding = Finding(
        signal=signal,
        description=quote(first.description + elsewhere, 320),
        destination=first.destination,
        key=key_of(first.cause),
        count=count,
        cost=sum(hit.cost for _, hit, _ in same),
        weak=first.weak and not (signal == "tool-error" and others and count >= 3),
        evidence=tuple(evidence(member, step) for member, step in places[:MOST_EVIDENCE]),
    )
    return Sighting(finding, run, first.topic, first.anchor and f"{source.id} {first.anchor}")


def evidence(run: Run, step: Step) -> Evidence:
    """Where a step is. For a call that is its result, when the result is what tells."""
    line, text = step.line, step.text
    if isinstance(step, Call):
        text = text or step.tool
        if step.output or step.outcome != "ok" or step.size >= 20_000:
            line = step.result_line or line
    elif isinstance(step, Mark):
        text = text or step.event
    return Evidence(run.path, line if run.numbered else None, quote(text))


def ranked(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Strong before weak, then the costliest first."""
    return sorted(sightings, key=lambda each: (each.finding.weak, -each.finding.cost))


def revised(sighting: Sighting, *, weak: bool) -> Sighting:
    return replace(sighting, finding=replace(sighting.finding, weak=weak))
