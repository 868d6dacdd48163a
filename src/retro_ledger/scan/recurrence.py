"""Friction that one session cannot show: it came back, or it happened despite a rule or a fix."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import zip_longest

from retro_ledger.failures.shell import Command
from retro_ledger.grouping import likeness
from retro_ledger.iterables import grouped
from retro_ledger.redact import quote
from retro_ledger.scan.findings import MOST_EVIDENCE, Evidence, Finding, Sighting, evidence, key_of
from retro_ledger.scan.signals.trace import Trace

# A ban with a condition after it ("never run `x` without asking") cannot be checked here.
_BAN = (
    r"(?i)(?:\b(?:never|don't|do not|avoid|instead of|rather than)|, not)"
    r"(?: (?:use|using|run|running|call|pass))? "
    r"(?:`([^`]{2,80})`|([\w-]{2,30}))(?= ?(?:[.,;:!—(]|$)| - | (?:here|directly|in this)\b)"
)
#: Nearly every session has a mild case of these, which adds nothing to a bad one.
_HABITS = ("verbose-output", "re-read")
_INSTRUCTS = (
    r"(?i)\b(?:always|never|must|use|run|prefer|avoid|don't|do not|before|only|no|not)\b|[^\x00-\u024f]"
)


@dataclass(frozen=True, slots=True)
class Rule:
    """A line of a file that agents are given to read."""

    path: str
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Remedy:
    """A ledger entry whose fix has been in place since `landed`."""

    ref: str
    path: str
    landed: datetime


def repeated(sightings: Sequence[Sighting]) -> Iterator[Finding]:
    """Causes seen in several sessions, or in several projects. Three sessions make a weak one strong."""
    spoken = [each for each in sightings if each.finding.signal in ("user-correction", "prompt-repetition")]
    others = [
        each for each in sightings if each.finding.signal not in ("user-correction", "prompt-repetition")
    ]
    groups = [*grouped(others, lambda each: each.finding.key).values()]
    groups += likeness.clustered((each for each in spoken if each.topic), lambda each: each.topic)
    for group in groups:
        if group[0].finding.signal in _HABITS:
            group = [each for each in group if not each.finding.weak] or group
        sessions = len({each.run.id for each in group})
        projects = len({_project(each.run.project) for each in group} - {""})
        if sessions < 2:
            continue
        where = f"{sessions} sessions" + (f" of {projects} projects" if projects > 1 else "")
        strongest = min(group, key=lambda each: each.finding.weak).finding
        stumbles = strongest.signal == "tool-error" and sessions >= 3
        finding = _joined(
            group, "cross-project" if projects > 1 else "same-friction", f"In {where}, for example"
        )
        promoted = projects > 1 and finding.destination == "project-rule"
        yield replace(
            finding,
            destination="skill-update" if promoted else finding.destination,
            weak=strongest.weak and not stumbles,
        )


def _project(folder: str) -> str:
    """A project's name, which is the same in its worktrees and on another machine."""
    folder = re.split(r"/(?:\.claude/|\.)?worktrees/", folder.replace("\\", "/"))[0]
    # Gemini CLI records only a hash, which would make one project look like two.
    return folder.rstrip("/").rpartition("/")[2] if "/" in folder else ""


def broken_rules(
    rules: Sequence[Rule], sightings: Sequence[Sighting], traces: Sequence[Trace]
) -> Iterator[Finding]:
    """Rules that ban a command which was run, or that already say what a person had to say again."""
    rules = [rule for rule in rules if re.search(_INSTRUCTS, rule.text)]
    covered: dict[Rule, list[Sighting]] = {}
    for sighting in sightings if rules else ():
        if sighting.topic and not sighting.finding.weak:
            best = max(rules, key=lambda rule: likeness.coverage(sighting.topic, rule.text))
            if likeness.coverage(sighting.topic, best.text) >= likeness.SAME:
                covered.setdefault(best, []).append(sighting)
    for rule in rules:
        bans = [(code or word).split() for code, word in re.findall(_BAN, rule.text.replace("**", ""))]
        places = [each.finding.evidence[0] for each in covered.get(rule, ()) if each.finding.evidence]
        places += [
            evidence(trace.run, act.call)
            for trace in (traces if bans else ())
            for act in trace.shell
            if any(_banned(command, ban) for command in act.commands for ban in bans)
        ][:1000]
        if places := list(dict.fromkeys(places)):
            yield Finding(
                signal="rule-broken",
                description=f'A written rule was broken anyway: "{quote(rule.text, 140)}"',
                destination="checkpoint",
                key=key_of(f"rule-broken {rule.text}"),
                count=len(places),
                cost=10 * len(places),
                evidence=(*places[: MOST_EVIDENCE - 1], Evidence(rule.path, rule.line, quote(rule.text))),
            )


def _banned(command: Command, ban: list[str]) -> bool:
    named = bool(ban) and (ban[0] == command.program or ban[0].startswith("--"))
    return named and set(ban) <= {command.program, *command.args}


def describes(sighting: Sighting, key: str | None, description: str) -> bool:
    """Whether a ledger entry is about the same cause."""
    if key == sighting.finding.key:
        return True
    return bool(sighting.topic) and likeness.coverage(sighting.topic, description) >= 0.75


def ineffective(remedy: Remedy, sightings: Sequence[Sighting]) -> Iterator[Finding]:
    """The remedy's friction in sessions that began after it had landed."""
    if later := [each for each in sightings if each.run.started and each.run.started > remedy.landed]:
        finding = _joined(later, "fix-ineffective", f"Back after the fix for {remedy.ref}")
        places = (*finding.evidence[: MOST_EVIDENCE - 1], Evidence(remedy.path, None, remedy.ref))
        yield replace(finding, destination="checkpoint", cost=finding.cost + 20, weak=False, evidence=places)


def _joined(group: Sequence[Sighting], signal: str, lead: str) -> Finding:
    """One finding for several sightings, with evidence from each session in turn."""
    findings = [each.finding for each in group]
    first = min(findings, key=lambda finding: finding.weak)
    places = [place for row in zip_longest(*(each.evidence for each in findings)) for place in row if place]
    return replace(
        first,
        signal=signal,
        description=f"{lead}: {first.description}",
        count=sum(each.count for each in findings),
        cost=sum(each.cost for each in findings),
        evidence=tuple(places[:MOST_EVIDENCE]),
    )
