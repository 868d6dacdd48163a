"""Read runs, find their friction and narrow it to a focus: the first half of a scan, a packet or metrics."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path

from retro_ledger import known
from retro_ledger.agents import loading
from retro_ledger.agents.catalog import transcripts_of
from retro_ledger.agents.readers.source import WHOLE, Extent
from retro_ledger.agents.run import Call, Run, Step
from retro_ledger.errors import InputError, RetroError
from retro_ledger.failures.problems import NO_TEAM, TeamProblems
from retro_ledger.iterables import Progress, grouped
from retro_ledger.matching.likeness import coverage
from retro_ledger.model import PROJECT_RULE, Notice
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import MOST_EVIDENCE, Evidence, Finding, evidence, key_of, ranked
from retro_ledger.sessions.trace import Trace
from retro_ledger.settings import ScanSettings, Settings
from retro_ledger.signals import SIGNALS, corrections, delegation, delivery, failures, waste
from retro_ledger.store import layout
from retro_ledger.system import second_core
from retro_ledger.text import counted
from retro_ledger.workspace import Workspace

_MANY_RUNS = 24
#: A text that holds this share of a focus bears on it.
RELATED = 0.25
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


@dataclass(frozen=True, slots=True)
class Selection:
    """Which sessions to read: `paths`, this repository's `last` one, or its whole `history`.

    With a `focus` there may be none, and only what bears on it is reported.
    """

    paths: Sequence[Path] = ()
    last: bool = False
    history: bool = False
    since: date | None = None
    focus: str | None = None
    progress: Progress | None = None
    #: Adds to each run what its transcript lacks.
    amend: Callable[[Run], None] | None = None

    def __post_init__(self) -> None:
        sources = bool(self.paths) + self.last + self.history
        if sources > 1:
            raise InputError("give paths, --last or --history, not several of them")
        if self.focus is not None and not self.focus.strip():
            raise InputError("--focus needs a few words that describe the problem")
        if not (sources or self.focus):
            raise InputError("name a transcript or a folder of them, or give --history, --last or --focus")


@dataclass(slots=True)
class Surveyed:
    """A run, the traces of it and its sub-agents, and all that was found in them, ranked."""

    run: Run
    traces: list[Trace]
    findings: list[Finding]


def survey(
    workspace: Workspace, selection: Selection, extent: Extent = WHOLE
) -> tuple[list[Surveyed], list[str]]:
    """The selected runs, and warnings."""
    workspace.require_enabled()
    runs, warnings = _runs(workspace, selection, extent)
    if selection.amend:
        for run in runs:
            selection.amend(run)
    surveyed = examine(runs, workspace.settings, _team_problems(workspace.root, warnings))
    for each in surveyed:
        run = each.run
        if selection.focus:
            # A weak finding counts too, since the person asked.
            relevant = (it for it in each.findings if bears_on(selection.focus, it))
            each.findings = [replace(it, weak=False) for it in relevant]
        if run.items is not None and not any(item.notes.get("session-tracking") for item in run.items):
            warnings.append(
                f"{run.path}: no implementation run data found: no item has a session-tracking note"
            )
    return surveyed, warnings


def _team_problems(root: Path, warnings: list[str]) -> TeamProblems:
    if not (root / layout.HARNESS / "problems").is_dir():
        return NO_TEAM
    # Imported late: a first scan has no ledger, and loading YAML would add a tenth to its time.
    from retro_ledger.store import namings

    skipped: list[Notice] = []
    team = namings.team_problems(namings.read_all(root, skipped))
    warnings += map(str, skipped)
    return team


def examine(runs: Sequence[Run], settings: Settings, team: TeamProblems = NO_TEAM) -> list[Surveyed]:
    """Traces are needed again, so they are made here. Only the findings of many runs use the second core."""
    traced = [[Trace(member, team) for member in run.family()] for run in runs]
    found = second_core.mapped(partial(_findings, settings), traced, worth_it_from=_MANY_RUNS)
    return [Surveyed(*each) for each in zip(runs, traced, found, strict=True)]


def _runs(workspace: Workspace, selection: Selection, extent: Extent) -> tuple[list[Run], list[str]]:
    top = workspace.top or workspace.root
    since = datetime.combine(selection.since, time.min, UTC) if selection.since else None
    progress = selection.progress
    if selection.history:
        from retro_ledger.agents.history.sessions import past_sessions

        runs, warnings = past_sessions(top, since=since, extent=extent, progress=progress)
        if not runs:
            when = f" since {selection.since}" if since else ""
            none = f"no session of {top}{when} is in the agents' folders or in Entire's checkpoints"
            next_step = "to read transcripts from elsewhere, run `retro scan FOLDER`"
            raise RetroError("; ".join([none, *warnings, next_step]))
        return runs, warnings
    if selection.last:
        from retro_ledger.agents.history.sessions import latest

        return loading.load([latest(top)], extent)
    runs, warnings = loading.load([workspace.start / path for path in selection.paths], extent, progress)
    return [run for run in runs if not (since and run.ended and run.ended < since)], warnings


def _findings(settings: Settings, traces: list[Trace]) -> list[Finding]:
    run, expected = traces[0].run, settings.expected_models
    if run.log:
        from retro_ledger.signals import run_folders

        return ranked(run_folders.findings(run.log))
    if run.items is not None:
        from retro_ledger.signals import run_notes

        return ranked(run_notes.findings(run, run.items, expected))
    handoffs = delegation.handoffs(run, expected)
    places = [(each, evidence(run, call)) for call, _, each in handoffs if each.aligned is False]
    return ranked([*findings_in(traces, settings.scan), *delegation.misaligned(run, places, expected)])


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
