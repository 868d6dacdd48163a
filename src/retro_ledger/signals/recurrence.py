"""Findings that one session cannot show: they came back, or happened despite a rule or a fix."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from retro_ledger.agents.run import Run
from retro_ledger.failures.causes import cause_of
from retro_ledger.failures.shell import Command
from retro_ledger.iterables import grouped
from retro_ledger.model import Entry
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import MOST_EVIDENCE, Evidence, Finding, evidence, key_of
from retro_ledger.sessions.trace import Trace

#: A finding with the session that it is of.
Found = tuple[Run, Finding]

#: A ban of a command in backticks that opens its sentence and ends it. One with a condition before or
#: after it ("never run `x` without asking") cannot be checked here.
_BAN = (
    r"(?i)(?:^|[.!] )(?:(?:never|don't|do not) (?:use|run|call|pass)|(?:always )?use `[^`]{1,80}`,? "
    r"(?:not|never|instead of|rather than)) `([^`]{2,80})`(?: directly| here)?(?=[.!]|$)"
)
#: Nearly every session has a mild case of these, which adds nothing to a bad one.
_HABITS = ("verbose-output", "re-read")


@dataclass(frozen=True, slots=True)
class Rule:
    """A line of a file that agents are given to read."""

    path: str
    line: int
    text: str


def repeated(found: Sequence[Found]) -> Iterator[Finding]:
    """Findings with one key in several sessions, or in several projects."""
    for group in grouped(found, lambda pair: pair[1].key).values():
        if group[0][1].signal in _HABITS:
            group = [pair for pair in group if not pair[1].weak] or group
        sessions = len({run.id for run, _ in group})
        projects = len({_project(run.project) for run, _ in group} - {""})
        if sessions < 2:
            continue
        if projects < 2:
            yield _joined(group, "same-friction", f"In {sessions} sessions, for example")
            continue
        finding = _joined(
            group, "cross-project", f"In {sessions} sessions of {projects} projects, for example"
        )
        yield replace(finding, destination=finding.destination.replace("project-rule", "skill-update"))


def _project(folder: str) -> str:
    """A project's name, which is the same in its worktrees and on another machine."""
    folder = re.split(r"/(?:\.claude/|\.)?worktrees/", folder.replace("\\", "/"))[0]
    # Some transcripts record only a hash, which would make one project look like two.
    return folder.rstrip("/").rpartition("/")[2] if "/" in folder else ""


def broken_rules(rules: Sequence[Rule], traces: Sequence[Trace]) -> Iterator[Finding]:
    """Rules that plainly ban a command which was run all the same."""
    for rule in rules:
        bans = [code.split() for code in re.findall(_BAN, rule.text.replace("**", ""))]
        places = [
            evidence(trace.run, act.call)
            for trace in (traces if bans else ())
            for act in trace.shell
            if any(_banned(command, ban) for command in act.commands for ban in bans)
        ]
        if places:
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
    """A ban of `pytest` says nothing of `uv run pytest`, nor one of `grep` of a filter in a pipe."""
    if not ban or command.reads_pipe:
        return False
    if ban[0].startswith("--"):
        return set(ban) <= set(command.args)
    words = [word for word in ban if not word.startswith("-")]
    typed = [word for word in command.words if not word.startswith("-")]
    return typed[: len(words)] == words and set(ban) <= set(command.words)


def keys_of(entry: Entry) -> set[str]:
    """The keys of the findings that are about the same cause as a ledger entry."""
    keys = {entry.problem} if entry.problem else set()
    cause = entry.failure and cause_of(entry.failure)
    if cause and cause.nature in ("standing", "unknown"):
        keys.add(key_of(cause.key))
    return keys


def ineffective(entry: Entry, path: str, later: Sequence[Found]) -> Finding:
    """A fixed entry's friction, in sessions that began after the fix had landed."""
    finding = _joined(later, "fix-ineffective", f"Back after the fix for {entry.ref}")
    places = (*finding.evidence[: MOST_EVIDENCE - 1], Evidence(path, None, entry.ref))
    return replace(
        finding,
        destination="checkpoint",
        cost=finding.cost + 20,
        weak=False,
        evidence=places,
        remedy=entry.workaround or finding.remedy,
    )


def _joined(group: Sequence[Found], signal: str, lead: str) -> Finding:
    """One finding for several, with evidence from each session in turn."""
    findings = [finding for _, finding in group]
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
