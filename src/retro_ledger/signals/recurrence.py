"""Findings that one session cannot show: they came back, or happened despite a rule or a fix."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile, zip_longest
from pathlib import Path

from retro_ledger.agents import catalog
from retro_ledger.agents.run import Run
from retro_ledger.errors import FormatError
from retro_ledger.failures.causes import cause_of
from retro_ledger.failures.shell import Command
from retro_ledger.iterables import grouped
from retro_ledger.model import CHECKPOINT, PROJECT_RULE, SKILL_UPDATE, Entry
from retro_ledger.redact import quote, scrub
from retro_ledger.sessions.findings import MOST_EVIDENCE, Evidence, Finding, evidence, key_of, ranked
from retro_ledger.sessions.trace import Trace
from retro_ledger.signals import finding_at
from retro_ledger.signals.survey import Surveyed, bears_on
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.system.repository import Repository
from retro_ledger.workspace import Workspace

#: A finding with the session that it is of.
Found = tuple[Run, Finding]

_MOST_RULES = 2000
#: A ban of a command in backticks that opens its sentence and ends it. One with a condition before or
#: after it ("never run `x` without asking") cannot be checked here.
_BAN = (
    r"(?i)(?:^|[.!] )(?:(?:never|don't|do not) (?:use|run|call|pass)|(?:always )?use `[^`]{1,80}`,? "
    r"(?:not|never|instead of|rather than)) `([^`]{2,80})`(?: directly| here)?(?=[.!]|$)"
)
#: Nearly every session has a mild case of these, which adds nothing to a bad one.
_HABITS = ("verbose-output", "re-read")
#: Any two projects may have a `src/index.ts`, but hardly this many files alike.
_SHARED_FILES = 3


def across(
    workspace: Workspace,
    surveyed: Sequence[Surveyed],
    problem_at: Mapping[Evidence, str],
    project_of: Mapping[str, str],
    focus: str | None,
) -> list[Finding]:
    """Findings that no one session shows, ranked. With a focus, those that bear on it.

    Whether a failure recurs is not decided here: `problem_at` has the key of each call's recurring problem.
    """
    found = [(each.run, finding) for each in surveyed for finding in each.findings]
    recurring = [
        (run, replace(finding, key=problem_at[finding.evidence[0]]) if finding.failure else finding)
        for run, finding in found
        if not finding.failure or finding.evidence[0] in problem_at
    ]
    traces = [trace for each in surveyed for trace in each.traces]
    rules = list(_rules(workspace.root, surveyed))[:_MOST_RULES] if surveyed else []
    every = [*_despite_fixes(workspace, found), *_broken_rules(rules, traces)]
    every += repeated(recurring, project_of)
    return ranked(each for each in every if not focus or bears_on(focus, each))


def _rules(root: Path, surveyed: Sequence[Surveyed]) -> Iterator[Evidence]:
    """Each distinct line of the files that agents are given to read."""
    paths = [agent.home() / agent.personal_rules for agent in catalog.AGENTS.values() if agent.personal_rules]
    for pattern in (*catalog.RULE_FILES, "docs/feedback/*.md"):
        paths += sorted(root.glob(pattern))
    for folder in dict.fromkeys(Path(each.run.path).parent for each in surveyed):
        paths += sorted(folder.glob("memory/feedback_*.md"))
    seen: set[str] = set()
    for path in paths:
        with suppress(FormatError):
            for number, line in enumerate(files.read_text(path).split("\n"), 1):
                text = line.strip().lstrip("-*#> ")[:500]
                if text not in seen:
                    seen.add(text)
                    yield Evidence(str(path), number, text)


def repeated(found: Sequence[Found], project_of: Mapping[str, str]) -> Iterator[Finding]:
    """Findings with one key in several sessions, or in several projects."""
    for group in grouped(found, lambda pair: pair[1].key).values():
        if group[0][1].signal in _HABITS:
            group = [pair for pair in group if not pair[1].weak] or group
        sessions = len({run.id for run, _ in group})
        projects = len({project_of[run.project] for run, _ in group} - {""})
        if projects > 1 and sessions > 1:
            lead = f"In {sessions} sessions of {projects} projects, for example"
            finding = _joined(group, "cross-project", lead)
            yield replace(finding, destination=finding.destination.replace(PROJECT_RULE, SKILL_UPDATE))
        elif sessions > 1:
            yield _joined(group, "same-friction", f"In {sessions} sessions, for example")


@dataclass(slots=True)
class _Checkout:
    """What the sessions in folders of one name show of their repository."""

    #: The names along its paths, the commits that it was at, and the files that were used, from its top.
    along: set[str] = field(default_factory=set)
    commits: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)


def projects(workspace: Workspace, runs: Sequence[Run], *, all_own: bool = False) -> dict[str, str]:
    """For each folder that the runs worked in, its repository's name. Empty where that is not known.

    Worktrees, subfolders, a renamed checkout and a teammate's are all one repository: their folders have
    one name, or one has the other's name on its path, or their sessions share a commit or several files.
    """
    top = workspace.top or workspace.root
    if all_own:
        return {run.project: top.name for run in runs}
    own = {str(path) for path in Repository(top).worktrees()} if runs[1:] else set()
    paths = {run.project: [top.name] if run.project in own else _names_on(run.project) for run in runs}
    checkouts: dict[str, _Checkout] = {}
    for run in (run for run in runs if paths[run.project]):
        checkout = checkouts.setdefault(paths[run.project][-1], _Checkout())
        checkout.along.update(paths[run.project])
        checkout.commits.update(filter(None, [run.commit]))
        used = (call.text for call in run.calls if call.kind in ("read", "edit"))
        inside = (path.removeprefix(run.project).replace("\\", "/").strip("/") for path in used)
        checkout.files.update(path for path in inside if "/" in path)

    def is_same(name: str, other_name: str) -> bool:
        one, other = checkouts[name], checkouts[other_name]
        is_nested = name in other.along or other_name in one.along
        return is_nested or bool(one.commits & other.commits) or len(one.files & other.files) >= _SHARED_FILES

    groups: list[list[str]] = []
    for name in checkouts:
        same = [group for group in groups if any(is_same(name, other) for other in group)]
        groups = [*(group for group in groups if group not in same), [*chain(*same), name]]
    sessions = Counter(name for run in runs for name in set(paths[run.project]))
    commonest = {name: max(group, key=sessions.__getitem__) for group in groups for name in group}
    return {folder: commonest[path[-1]] if path else "" for folder, path in paths.items()}


def _names_on(folder: str) -> list[str]:
    """The folders on a path, below the home folder and above any of worktrees. A mere hash has none."""
    path = scrub(folder).replace("\\", "/")
    names = [name for name in path.split("/") if name not in ("", "~")] if "/" in path else []
    # Codex keeps its worktrees in the home folder, and gives each the repository's name.
    above = list(takewhile(lambda name: name != "worktrees" and not name.startswith("."), names))
    return above or names


def _broken_rules(rules: Sequence[Evidence], traces: Sequence[Trace]) -> Iterator[Finding]:
    """Rules that plainly ban a command which was run all the same."""
    for rule in rules:
        bans = [code.split() for code in re.findall(_BAN, rule.excerpt.replace("**", ""))]
        places = [
            evidence(trace.run, act.call)
            for trace in (traces if bans else ())
            for act in trace.shell
            if any(_banned(command, ban) for command in act.commands for ban in bans)
        ]
        if places:
            shown = [*places[: MOST_EVIDENCE - 1], replace(rule, excerpt=quote(rule.excerpt))]
            quoted = quote(rule.excerpt, 140)
            yield finding_at("rule-broken", shown, count=len(places), rule=rule.excerpt, quoted=quoted)


def _banned(command: Command, ban: list[str]) -> bool:
    """A ban of `pytest` says nothing of `uv run pytest`, nor one of `grep` of a filter in a pipe."""
    if not ban or command.reads_pipe:
        return False
    if ban[0].startswith("--"):
        return set(ban) <= set(command.args)
    words = [word for word in ban if not word.startswith("-")]
    typed = [word for word in command.words if not word.startswith("-")]
    return typed[: len(words)] == words and set(ban) <= set(command.words)


def _despite_fixes(workspace: Workspace, found: Sequence[Found]) -> Iterator[Finding]:
    """The friction of a fixed entry, in sessions whose checkout had the fix."""
    if not found or not any((workspace.root / folder).is_dir() for folder in layout.RETRO_FOLDERS):
        return
    # Imported late: most scans are of a repository that has no ledger yet.
    from retro_ledger.problems.reading import read
    from retro_ledger.problems.verdicts.landings import Landings

    entries = read(workspace).entries
    landings = Landings(workspace, entries, also=[run.commit for run, _ in found])
    left = grouped(found, lambda pair: pair[1].key)
    for entry in reversed([entry for entry in entries if entry.status == "encoded"]):
        for key in _keys_of(entry) & left.keys():
            fix = landings.landed([entry])
            if fix.reverted:
                continue
            later = [
                (run, finding)
                for run, finding in left.pop(key)
                if run.started and run.started > fix.at
                if landings.had_at(fix, run.commit, run.started) is not False
            ]
            if not later:
                continue
            back = _joined(later, "fix-ineffective", f"Back after the fix for {entry.ref}")
            in_ledger = Evidence(str(workspace.root / entry.path), None, entry.ref)
            yield replace(
                back,
                destination=CHECKPOINT,
                cost=back.cost + 20,
                weak=False,
                evidence=(*back.evidence[: MOST_EVIDENCE - 1], in_ledger),
                remedy=entry.workaround or back.remedy,
            )


def _keys_of(entry: Entry) -> set[str]:
    """The keys of the findings that are about the same cause as a ledger entry."""
    keys = {entry.problem} if entry.problem else set()
    cause = entry.failure and cause_of(entry.failure)
    if cause and cause.nature in ("standing", "unknown"):
        keys.add(key_of(cause.key))
    return keys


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
