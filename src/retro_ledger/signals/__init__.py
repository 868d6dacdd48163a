"""Friction that can be seen without a model. Code finds it, and known/signals.toml words and weighs it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from retro_ledger import known
from retro_ledger.agents.run import Step
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import MOST_EVIDENCE, Evidence, Finding, evidence, key_of
from retro_ledger.sessions.trace import Trace, times


class Signal(NamedTuple):
    description: str
    #: What is the same in every session that has this friction. The finding's key is made from it.
    cause: str
    destination: str
    #: Of each occurrence, in tool calls.
    cost: int = 1
    weak: bool = False
    #: `results`: what calls printed and how they ended, which some transcripts leave out. `person`: a
    #: person's prompts, of which a sub-agent has none. `support`: an agent that has it in `own_signals`.
    needs: Sequence[str] = ()
    #: It says something of its own about a step that another signal also points at.
    independent: bool = False
    #: The setting that turns it on, where it is a matter of policy.
    setting: str = ""


SIGNALS = {name: Signal(**fields) for name, fields in known.load("signals").items()}


def finding_at(
    signal: str,
    places: Sequence[Evidence],
    *,
    count: int = 0,
    cost: int | None = None,
    weak: bool = False,
    destination: str = "",
    **words: object,
) -> Finding:
    """A finding at these places, strongest first. Each is one occurrence, unless a `count` is given.

    `words` fill in the signal's wording, and the other arguments overrule what is usual for it.
    """
    usual, count = SIGNALS[signal], count or len(places)
    words |= {"count": count, "times": times(count)}
    return Finding(
        signal=signal,
        description=usual.description.format_map(words),
        destination=destination or usual.destination,
        key=key_of(usual.cause.format_map(words)),
        count=count,
        cost=usual.cost * count if cost is None else cost,
        weak=weak or usual.weak,
        evidence=tuple(places[:MOST_EVIDENCE]),
    )


def finding_of(
    signal: str, trace: Trace, steps: Sequence[Step], *, count: int = 0, remedy: str = "", **rest: Any
) -> Finding:
    """As `finding_at`, for steps of a transcript. The description and the remedy are redacted whole."""
    places = [evidence(trace.run, step) for step in steps[:MOST_EVIDENCE]]
    found = finding_at(signal, places, count=count or len(steps), **rest)
    quoted_remedy = quote(remedy, 320) if remedy else None
    return replace(found, description=quote(found.description, 320), remedy=quoted_remedy)
