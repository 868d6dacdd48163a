"""One record a signal, and the merging of what the signals find."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from retro_ledger.agents.catalog import transcripts_of
from retro_ledger.agents.run import Run
from retro_ledger.iterables import grouped
from retro_ledger.sessions.findings import MOST_EVIDENCE, Evidence, Finding
from retro_ledger.sessions.trace import Trace
from retro_ledger.settings import ScanSettings
from retro_ledger.signals import corrections, delivery, failures, people, waste
from retro_ledger.text import counted


class Signal(NamedTuple):
    name: str
    detect: Callable[[Trace], Iterator[Finding]]
    #: It reads what calls printed and how they ended, which some transcripts leave out.
    needs_results: bool = False
    #: It reads a person's prompts, and a sub-agent has none.
    needs_person: bool = False
    #: Only an agent whose record lists it in `own_signals` can show it.
    needs_support: bool = False
    #: It says something of its own about a step that another signal also points at.
    independent: bool = False
    #: The setting that turns it on, where it is a matter of policy.
    setting: str = ""

    def can_measure(self, run: Run) -> bool:
        if run.log or run.items is not None:
            return False
        transcripts = transcripts_of(run.agent)
        if self.needs_support and self.name not in transcripts.own_signals:
            return False
        if self.needs_person and run.parent is not None:
            return False
        return transcripts.has_results or not self.needs_results


#: Where two signals point at the same steps, the earlier one tells the story.
SIGNALS = (
    Signal("upstream-failure", delivery.upstream_failures),
    Signal("retry-cluster", failures.retry_clusters, needs_results=True),
    Signal("skipped-verification", delivery.skipped_verification),
    Signal("user-correction", corrections.corrections),
    Signal("tool-error", failures.tool_errors, needs_results=True),
    Signal("outdated-tool", failures.outdated_tools, needs_results=True),
    Signal("prompt-sequence", people.prompt_sequences, needs_person=True),
    Signal("prompt-repetition", people.repeated_prompts, needs_person=True),
    Signal("permission-reapproval", people.reapprovals, needs_support=True, independent=True),
    Signal("skill-not-invoked", people.missed_skills, needs_support=True),
    Signal(
        "work-on-main",
        delivery.work_on_main,
        needs_results=True,
        independent=True,
        setting="flag_work_on_main",
    ),
    Signal("bot-attribution", delivery.attributions, independent=True, setting="flag_attribution"),
    Signal("verbose-output", waste.verbose_output, needs_results=True),
    Signal("wrong-tool", waste.wrong_tools, independent=True),
    Signal("re-read", waste.re_reads, needs_results=True),
    Signal("tool-sequence", waste.tool_sequences),
    Signal("serial-calls", waste.serial_calls),
    Signal("call-count", waste.call_counts, needs_person=True, independent=True),
)
#: A failure that several agents of one session meet this often is no accident of one of them.
_SHARED_FAILURES = 3


def not_measurable(run: Run) -> tuple[str, ...]:
    """The signals that this run's format cannot show."""
    return tuple(signal.name for signal in SIGNALS if not signal.can_measure(run))


def findings_in(traces: Sequence[Trace], settings: ScanSettings) -> list[Finding]:
    """The findings of a session, given its trace and then those of its sub-agents. Each cause is once."""
    found = [finding for trace in traces for finding in _in_run(trace, settings)]
    return [_of_all_agents(same) for same in grouped(found, lambda finding: finding.key).values()]


def _in_run(trace: Trace, settings: ScanSettings) -> list[Finding]:
    found = [
        (signal, finding)
        for signal in SIGNALS
        if (not signal.setting or getattr(settings, signal.setting)) and signal.can_measure(trace.run)
        for finding in signal.detect(trace)
    ]
    by_key: dict[str, Finding] = {}
    explained: set[Evidence] = set()
    for signal, finding in sorted(found, key=lambda pair: pair[1].weak):
        if finding.key in by_key:
            by_key[finding.key] = _seen_twice(by_key[finding.key], finding)
        elif signal.independent or not _is_explained(finding, explained):
            by_key[finding.key] = replace(finding, signal=signal.name)
        else:
            continue
        if not signal.independent:
            explained.update(finding.evidence)
    return list(by_key.values())


def _is_explained(finding: Finding, explained: set[Evidence]) -> bool:
    """Whether other findings already point at most of its steps or, for a weak one, at half."""
    places = set(finding.evidence)
    share = len(places & explained) / len(places)
    return share >= 0.5 if finding.weak else share > 0.5


def _seen_twice(first: Finding, second: Finding) -> Finding:
    """One cause that two signals saw, mostly at the same steps."""
    places = tuple(dict.fromkeys(first.evidence + second.evidence))
    return replace(
        first,
        count=max(first.count, second.count),
        cost=max(first.cost, second.cost),
        evidence=places[:MOST_EVIDENCE],
    )


def _of_all_agents(same: list[Finding]) -> Finding:
    """One cause that a session and its sub-agents met, each for itself."""
    first = min(same, key=lambda finding: finding.weak)
    if len(same) == 1:
        return first
    count = sum(finding.count for finding in same)
    others = counted(len(same) - 1, "other agent")
    return replace(
        first,
        description=f"{first.description} ({count} times in all, with {others})",
        count=count,
        cost=sum(finding.cost for finding in same),
        weak=first.weak and not (first.failure and count >= _SHARED_FAILURES),
        evidence=tuple(place for finding in same for place in finding.evidence)[:MOST_EVIDENCE],
    )
