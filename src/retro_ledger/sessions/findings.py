"""What a scan saw in one session."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from retro_ledger.agents.run import Call, Mark, Run, Step
from retro_ledger.model import Failure
from retro_ledger.redact import quote, scrub
from retro_ledger.text import digest, slug

MOST_FINDINGS = 10
MOST_EVIDENCE = 10
#: A result of this many characters is itself worth pointing at.
LARGE_OUTPUT = 20_000


@dataclass(frozen=True, slots=True)
class Evidence:
    """A place that shows a finding: a `line` or, in a file of one JSON document, a `message`.

    Both count from 1. At a failed call of a problem, `error` is the line that says why.
    """

    path: str
    line: int | None
    excerpt: str = ""
    message: int | None = None
    error: str = field(default="", compare=False)

    def __str__(self) -> str:
        return self.path if self.line is None else f"{self.path}:{self.line}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """Friction with one cause. Its text is redacted, and its strongest evidence comes first.

    `key` is the same for the same cause in any session. `cost` ranks findings: it is about the
    number of tool calls lost. `failure` is the failed call that it is about, if it is about one.
    """

    signal: str
    description: str
    destination: str
    key: str
    count: int = 1
    cost: int = 1
    weak: bool = False
    evidence: tuple[Evidence, ...] = ()
    failure: Failure | None = None
    remedy: str | None = None
    #: Names it within its session, where the key could change as the transcript grows.
    anchor: str = field(default="", repr=False, compare=False)


def fingerprint(run: Run, finding: Finding) -> str:
    """Names this cause in this session, however much the transcript grows."""
    return digest(f"{run.agent} {run.id} {finding.anchor or finding.key}")[:16]


def key_of(cause: str) -> str:
    """A cause as a problem key. One that a slug cannot spell whole ends in a hash."""
    cause = " ".join(scrub(cause).lower().split())
    whole = slug(cause, 200)
    if cause.isascii() and 0 < len(whole) <= 56:
        return whole
    return f"{slug(cause, 47) or 'finding'}-{digest(cause)[:8]}"


def evidence(run: Run, step: Step) -> Evidence:
    """Where a step is. For a call that is its result, when the result is what tells."""
    line, text = step.line, step.text
    if isinstance(step, Call):
        text = text or step.tool
        if step.output or step.outcome != "ok" or step.size >= LARGE_OUTPUT:
            line = step.result_line or line
    elif isinstance(step, Mark):
        text = text or step.event
    if run.numbered:
        return Evidence(run.path, line, quote(text))
    return Evidence(run.path, None, quote(text), line)


def gone_quiet(hits: Sequence[bool]) -> bool:
    """Whether three more hits were due. `hits` says which sessions met a problem, oldest first."""
    until_last = max((number for number, hit in enumerate(hits, 1) if hit), default=0)
    return until_last > 0 and (len(hits) - until_last) * sum(hits) >= 3 * until_last


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Strong before weak, then the costliest first."""
    return sorted(findings, key=lambda finding: (finding.weak, -finding.cost))
