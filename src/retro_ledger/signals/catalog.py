"""Which function finds each signal of a transcript, and the merging of what the signals find."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from retro_ledger.agents.catalog import transcripts_of
from retro_ledger.agents.run import Run
from retro_ledger.iterables import grouped
from retro_ledger.sessions.findings import MOST_EVIDENCE, Evidence, Finding
from retro_ledger.sessions.trace import Trace
from retro_ledger.settings import ScanSettings
from retro_ledger.signals import SIGNALS, corrections, delivery, failures, waste
from retro_ledger.text import counted

#: Where two signals point at the same steps, the earlier one tells the story.
DETECTORS: dict[str, Callable[[Trace], Iterator[Finding]]] = {
    "upstream-failure": delivery.upstream_failures,
    "retry-cluster": failures.retry_clusters,
    "skipped-verification": delivery.skipped_verification,
    "user-correction": corrections.corrections,
    "tool-error": failures.tool_errors,
    "outdated-tool": failures.outdated_tools,
    "prompt-sequence": waste.prompt_sequences,
    "prompt-repetition": waste.repeated_prompts,
    "permission-reapproval": waste.reapprovals,
    "skill-not-invoked": waste.missed_skills,
    "work-on-main": delivery.work_on_main,
    "bot-attribution": delivery.attributions,
    "verbose-output": waste.verbose_output,
    "wrong-tool": waste.wrong_tools,
    "re-read": waste.re_reads,
    "tool-sequence": waste.tool_sequences,
    "serial-calls": waste.serial_calls,
    "call-count": waste.call_counts,
}
#: A failure that several agents of one session meet this often is no accident of one of them.
_SHARED_FAILURES = 3


def not_measurable(run: Run) -> tuple[str, ...]:
    """The signals that this run's format cannot show."""
    if run.log or run.items is not None:
        return tuple(DETECTORS)
    transcripts = transcripts_of(run.agent)

    def has(need: str, name: str) -> bool:
        if need == "support":
            return name in transcripts.own_signals
        return run.parent is None if need == "person" else transcripts.has_results

    return tuple(name for name in DETECTORS if not all(has(need, name) for need in SIGNALS[name].needs))


def findings_in(traces: Sequence[Trace], settings: ScanSettings) -> list[Finding]:
    """The findings of a session, given its trace and then those of its sub-agents. Each cause is once."""
    found = [finding for trace in traces for finding in _in_run(trace, settings)]
    return [_of_all_agents(same) for same in grouped(found, lambda finding: finding.key).values()]


def _in_run(trace: Trace, settings: ScanSettings) -> list[Finding]:
    off = [name for name, it in SIGNALS.items() if it.setting and not getattr(settings, it.setting)]
    skipped = {*off, *not_measurable(trace.run)}
    found = [each for name, detect in DETECTORS.items() if name not in skipped for each in detect(trace)]
    by_key: dict[str, Finding] = {}
    explained: set[Evidence] = set()
    for finding in sorted(found, key=lambda finding: finding.weak):
        signal = SIGNALS[finding.signal]
        if first := by_key.get(finding.key):
            # Two signals saw one cause, mostly at the same steps.
            places = tuple(dict.fromkeys(first.evidence + finding.evidence))[:MOST_EVIDENCE]
            count, cost = max(first.count, finding.count), max(first.cost, finding.cost)
            by_key[finding.key] = replace(first, count=count, cost=cost, evidence=places)
        elif signal.independent or not _is_explained(finding, explained):
            by_key[finding.key] = finding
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
