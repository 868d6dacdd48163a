"""Narrow a scan to one thing that a person describes."""

import re
from collections.abc import Sequence

from retro_ledger import known
from retro_ledger.agents.run import Call, Step
from retro_ledger.matching.likeness import coverage
from retro_ledger.model import PROJECT_RULE
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import Finding, evidence, key_of
from retro_ledger.sessions.trace import Trace

RELATED = 0.25


def bears_on(focus: str, finding: Finding) -> bool:
    words = " ".join([finding.description, *(place.excerpt for place in finding.evidence)])
    return concerns(focus, words)


def concerns(focus: str, text: str) -> bool:
    return coverage(focus, text) >= RELATED


def spotlight(focus: str, traces: Sequence[Trace]) -> Finding:
    """The focus as a finding, which points at the steps that speak of it most."""
    scored = [(coverage(focus, _text(step)), trace.run, step) for trace in traces for step in trace.steps]
    best = sorted((each for each in scored if each[0] >= RELATED), key=lambda each: -each[0])[:5]
    fitting = (name for name, cues in known.load("scan")["focus"].items() if re.search(cues, focus.lower()))
    return Finding(
        signal="spotlight",
        description=quote(focus, 2000),
        destination=next(fitting, PROJECT_RULE),
        key=key_of(focus),
        evidence=tuple(evidence(run, step) for _, run, step in best),
    )


def _text(step: Step) -> str:
    return f"{step.text[:300]} {step.output[:300]}" if isinstance(step, Call) else step.text[:600]
