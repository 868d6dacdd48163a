"""The mechanical signals, and the merging of their hits."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from retro_ledger.agents.run import Run
from retro_ledger.scan.signals import corrections, delivery, failures, people, waste
from retro_ledger.scan.signals.trace import Hit, Trace
from retro_ledger.settings import Scan

#: Where two signals point at the same steps, the earlier one tells the story.
SIGNALS: dict[str, Callable[[Trace], Iterator[Hit]]] = {
    "upstream-failure": delivery.upstream_failures,
    "retry-cluster": failures.retry_clusters,
    "skipped-verification": delivery.skipped_verification,
    "user-correction": corrections.corrections,
    "tool-error": failures.tool_errors,
    "outdated-tool": failures.outdated_tools,
    "prompt-sequence": people.prompt_sequences,
    "prompt-repetition": people.repeated_prompts,
    "permission-reapproval": people.reapprovals,
    "skill-not-invoked": people.missed_skills,
    "work-on-main": delivery.work_on_main,
    "bot-attribution": delivery.attributions,
    "verbose-output": waste.verbose_output,
    "wrong-tool": waste.wrong_tools,
    "re-read": waste.re_reads,
    "tool-sequence": waste.tool_sequences,
    "serial-calls": waste.serial_calls,
    "call-count": waste.call_counts,
}
#: Signals that only one agent's transcripts can show.
_ONLY_IN = {"permission-reapproval": "copilot-cli", "skill-not-invoked": "claude-code"}
_FROM_PROMPTS = ("prompt-sequence", "prompt-repetition", "call-count")
#: Signals that say something of their own about a step that another signal also points at.
_INDEPENDENT = ("work-on-main", "bot-attribution", "permission-reapproval", "call-count", "wrong-tool")


def not_measurable(run: Run) -> tuple[str, ...]:
    """The signals that this run's format cannot show."""
    if run.log or run.items is not None:
        return tuple(SIGNALS)
    return tuple(
        name
        for name in SIGNALS
        if _ONLY_IN.get(name, run.agent) != run.agent or (run.parent is not None and name in _FROM_PROMPTS)
    )


def detect(trace: Trace, policy: Scan) -> list[tuple[str, Hit]]:
    """Each cause of friction once, with the name of its signal."""
    off = {"work-on-main": not policy.flag_work_on_main, "bot-attribution": not policy.flag_attribution}
    skipped = not_measurable(trace.run)
    hits = [
        (name, hit)
        for name, signal in SIGNALS.items()
        if name not in skipped and not off.get(name)
        for hit in signal(trace)
    ]
    merged: dict[str, tuple[str, Hit]] = {}
    claimed: set[int] = set()
    for name, hit in sorted(hits, key=lambda pair: pair[1].weak):
        steps = {id(step) for step in hit.steps}
        if hit.cause in merged:
            name, first = merged[hit.cause]
            every = {id(step): step for step in (*first.steps, *hit.steps)}
            merged[hit.cause] = (
                name,
                replace(first, steps=list(every.values()), cost=max(first.cost, hit.cost)),
            )
        elif name in _INDEPENDENT or 2 * len(steps & claimed) <= len(steps) - hit.weak:
            merged[hit.cause] = name, hit
        else:
            continue
        if name not in _INDEPENDENT:
            claimed |= steps
    return list(merged.values())
