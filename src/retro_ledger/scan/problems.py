"""Join occurrences into problems, and rank them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from retro_ledger.agents.run import Run, Step
from retro_ledger.failures import shell
from retro_ledger.failures.causes import Cause
from retro_ledger.failures.problems import NO_TEAM, TeamProblems
from retro_ledger.iterables import grouped
from retro_ledger.known import load
from retro_ledger.redact import quote
from retro_ledger.scan import remedies
from retro_ledger.scan.occurrences import Cost, Occurrence, cost, occurrences, recorded, spread
from retro_ledger.sessions.changes import Cure, attempt
from retro_ledger.sessions.diagnosis import WRONG_FOLDER
from retro_ledger.sessions.findings import Evidence, evidence, gone_quiet, key_of
from retro_ledger.sessions.trace import STEPPING_IN, Trace, reason
from retro_ledger.signals import corrections
from retro_ledger.signals.corrections import Remark
from retro_ledger.signals.survey import Surveyed

if TYPE_CHECKING:
    from retro_ledger.store.namings import Naming

#: Errors that agree in fewer words than this may have nothing else in common.
_TELLING_WORDS = 3
_LONGEST_REMEDY = 600
_LONGEST_EXCERPT = 300
_RUNS_SCRIPT = tuple(f"{runner} run" for runner in shell.RUNNERS)
_PLURAL_TITLES: dict[str, str] = load("scan")["plural_titles"]


@dataclass(frozen=True, slots=True)
class Source:
    """The line of the repository that leads agents into a problem, and the commit that added it."""

    path: str
    line: int
    commit: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RecurringProblem:
    """What one fix would stop, in several sessions. `evidence` holds every occurrence, oldest first.

    `remedy` is None where none is known. `example` is a failing command and the line that says why.
    A `proven` remedy was seen to work, or is a reviewer's; any other is advice. A `quiet` problem has
    stopped. `note` says what the instruction files hold about it, where that is not its `source`.
    """

    title: str
    remedy: str | None
    sessions: int
    cost: Cost
    evidence: tuple[Evidence, ...]
    key: str
    example: str = ""
    quiet: bool = False
    source: Source | None = None
    note: str = ""
    proven: bool = False


class Candidate(NamedTuple):
    """A problem with the calls or prompts behind it. One that does not recur may yet, later."""

    problem: RecurringProblem
    occurrences: Sequence[Occurrence]
    recurs: bool
    corrections: Sequence[tuple[Run, Step]] = ()
    #: The commonest cause of its calls, and the change that sessions showed to cure it.
    cause: Cause | None = None
    cure: Cure | None = None
    #: One of the team's known problems names it.
    recorded: bool = False

    @property
    def weight(self) -> int:
        return self.problem.sessions * (self.problem.cost.calls or STEPPING_IN * self.problem.sessions)

    @property
    def runs(self) -> list[Run]:
        """The session of each of its calls and prompts."""
        return [each.session for each in self.occurrences] + [run for run, _ in self.corrections]


def candidates(sessions: Sequence[Sequence[Trace]], known: TeamProblems = NO_TEAM) -> list[Candidate]:
    """Every cause that is not ordinary work or a slip, joined where they are one fault.

    `known` problems, such as a model's claims, are laid over those that the traces were made with.
    """
    groups = list(grouped(occurrences(sessions), lambda each: each.cause.key).values())
    missing = {same[0].cause.subject for same in groups if same[0].cause.kind == "missing-path"}
    for likeness in (partial(_fault, missing), _cure):
        groups = [[each for same in alike for each in same] for alike in grouped(groups, likeness).values()]
    matches = list(recorded(sessions, known))
    records = {each.cause.key: (each.cause.title, each.cause.remedy) for each in matches}
    records |= {record["key"]: (record["title"], record["remedy"]) for record in known.records}
    habits = remedies.Habits([trace for traces in sessions for trace in traces])
    found = [_candidate(key, same, habits) for key, same in _by_key(groups, matches).items()]
    found = [_as_recorded(it, *records[it.problem.key]) if it.problem.key in records else it for it in found]
    found += map(_of_correction, corrections.repeated([traces[0] for traces in sessions]))
    dated = sorted((traces[0].run for traces in sessions if traces[0].run.started), key=_age)
    return [_quiet_if_stopped(each, dated) if each.recurs else each for each in found]


def ranked(found: Iterable[Candidate]) -> list[Candidate]:
    """Costliest first, by the product of sessions and calls lost. One long struggle does not win."""
    return sorted(found, key=lambda each: (-each.weight, each.problem.key))


def _of_correction(remarks: Sequence[Remark]) -> Candidate:
    """The remedy is the rule in a person's own words. What their stepping in costs is not measured."""
    typical = min(remarks, key=lambda remark: (not remark.rule, len(remark.words)))
    problem = RecurringProblem(
        title=f'People keep having to correct the agent: "{quote(typical.rule or typical.words, 120)}"',
        remedy=quote(typical.rule, 320) or None,
        sessions=len({id(remark.run) for remark in remarks}),
        cost=Cost(),
        evidence=tuple(evidence(remark.run, remark.step) for remark in remarks),
        key=key_of(corrections.cause(typical.words)),
        proven=bool(typical.rule),
    )
    return Candidate(problem, (), recurs=True, corrections=[(remark.run, remark.step) for remark in remarks])


def _by_key(groups: Iterable[list[Occurrence]], matches: Sequence[Occurrence]) -> dict[str, list[Occurrence]]:
    """Each call under its problem's key. A record that matches half of a group's calls takes the rest too."""
    left = {id(each.act): each for each in matches}
    problems: dict[str, list[Occurrence]] = defaultdict(list)
    for group in groups:
        votes = Counter(left[id(each.act)].cause.key for each in group if id(each.act) in left)
        home = next((key for key, count in votes.most_common(1) if 2 * count >= len(group)), None)
        home = home or key_of(_typical(group).cause.key)
        for each in group:
            match = left.pop(id(each.act), None)
            # The general cause is kept where there is one, because it says what kind of fix would do.
            kept = match if match and each.cause.nature == "work" else each
            problems[match.cause.key if match else home].append(kept)
    for match in left.values():
        problems[match.cause.key].append(match)
    return problems


def _as_recorded(candidate: Candidate, title: str, remedy: str) -> Candidate:
    problem = replace(candidate.problem, title=quote(title, 200))
    if remedy:
        problem = replace(problem, remedy=quote(remedy, _LONGEST_REMEDY), proven=True)
    return candidate._replace(problem=problem, recurs=problem.sessions >= 2, recorded=True)


def _fault(missing_paths: set[str], found: Sequence[Occurrence]) -> object:
    """Equal for the causes that are one fault, met with different files, names or options."""
    cause, command = found[0].cause, found[0].cause.command
    if cause.kind == WRONG_FOLDER:
        return WRONG_FOLDER if 2 * sum(each.drifted for each in found) >= len(found) else cause.key
    if cause.kind == "missing-path":
        # A file is missing because its folder is.
        folders = (str(folder) for folder in PurePosixPath(cause.subject).parents)
        return cause.kind, next((it for it in folders if it in missing_paths), cause.subject)
    if cause.kind == "blocked":
        return cause.kind
    if cause.kind == "bad-option" and command and command.name.startswith(_RUNS_SCRIPT):
        # The options go to the one tool that the project's scripts wrap.
        return "options", command.program
    if cause.nature == "unknown" and not cause.kind and command:
        wording = _wording(cause.line, command)
        return (command.name, wording) if len(wording) >= _TELLING_WORDS else cause.key
    return cause.key


def _wording(line: str, command: shell.Command) -> tuple[str, ...]:
    """The plain words of an error, without what it quotes or repeats of the command."""
    unquoted = re.sub(r"""(?<!\w)(['"`]).*?\1""", " ", line)
    words = (word.strip(".,:;!()[]") for word in unquoted.split())
    return tuple(word for word in words if word.isalpha() and word not in command.args)


def _cure(found: Sequence[Occurrence]) -> object:
    """Equal for the causes that one remedy cures."""
    cause = found[0].cause
    if remedies.has_general_cure(cause) and _recurs(found):
        return cause.remedy
    cure = remedies.best_cure(found)
    if not cure or cure.kind == "again" or cause.kind == WRONG_FOLDER:
        return cause.key
    trusted = (cause.title and cause.nature != "work") or all(each.diagnosis.direct for each in found)
    cures_others = cure.of_environment or cure.kind == "path" or cause.nature == "work"
    return (cure.kind, cure.name) if cures_others and (trusted or _cured_twice(found)) else cause.key


def _recurs(found: Sequence[Occurrence]) -> bool:
    """Two sessions are enough for a cause known to stand, or one that the same change cured in both."""
    if spread(found) < 2:
        return False
    if _cured_twice(found) or spread(each for each in found if each.cause.nature == "standing") >= 2:
        return True
    if any(each.cause.nature != "work" for each in found):
        return spread(found) >= 3
    # Several sessions on one feature meet the same red test, so it must be shown not to be theirs.
    named = [each for each in found if each.cause.left_broken]
    not_theirs = spread(each for each in named if each.diagnosis.disowned or each.diagnosis.direct)
    is_test = found[0].cause.kind == "failed-test"
    return (not_theirs >= 2 and is_test) or spread(named) >= (3 if not_theirs else 5)


def _cured_twice(found: Sequence[Occurrence]) -> bool:
    cure = remedies.best_cure(found)
    return cure is not None and cure.kind != "again" and spread(remedies.cured_by(found, cure)) >= 2


def _candidate(key: str, found: list[Occurrence], habits: remedies.Habits) -> Candidate:
    typical = _typical(found)
    remedy = remedies.remedy(found, typical.cause, habits)
    in_order = sorted(found, key=lambda each: (_age(each.session), each.act.call.line))
    problem = RecurringProblem(
        title=quote(_title(typical, found, is_cured=remedy.proven), 200),
        remedy=remedy.text and quote(remedy.text, _LONGEST_REMEDY),
        sessions=spread(found),
        cost=cost(found),
        evidence=tuple(map(_place, in_order)),
        key=key,
        example=_example(typical),
        proven=remedy.proven,
    )
    return Candidate(problem, in_order, _recurs(found), cause=typical.cause, cure=remedy.cure)


def _age(run: Run) -> tuple[str, str]:
    return str(run.started), run.path


def _quiet_if_stopped(candidate: Candidate, dated: Sequence[Run]) -> Candidate:
    hit = set(map(id, candidate.runs))
    quiet = gone_quiet([id(run) in hit for run in dated])
    return candidate._replace(problem=replace(candidate.problem, quiet=quiet))


def _typical(found: Sequence[Occurrence]) -> Occurrence:
    """Of the commonest cause, the shortest call of the command that fails most often."""
    telling = [each for each in found if each.cause.nature != "work" and each.cause.kind != "team"] or found
    commonest = max(grouped(telling, lambda each: each.cause.key).values(), key=spread)
    names = Counter(each.name for each in commonest)
    return min(commonest, key=lambda each: (-names[each.name], len(each.act.call.text)))


def _title(typical: Occurrence, found: Sequence[Occurrence], *, is_cured: bool) -> str:
    cause = typical.cause
    alike = Counter(quote(each.cause.subject) for each in found if each.cause.kind == cause.kind)
    # A folder stands for the files in it.
    subjects = [
        f"`{it}`" for it, _ in alike.most_common() if not any(it.startswith(f"{top}/") for top in alike)
    ]
    if cause.kind in _PLURAL_TITLES and len(subjects) > 1:
        last = f"{len(subjects) - 3} more" if len(subjects) > 4 else subjects[-1]
        return _PLURAL_TITLES[cause.kind].format(f"{', '.join(subjects[:-1][:3])} and {last}")
    if cause.kind == WRONG_FOLDER and len({each.name for each in found}) == 1:
        return f"`{typical.name}` is run from the wrong folder"
    if cause.left_broken and is_cured:
        return f"`{typical.name}` fails although the code is right{reason(cause)}"
    return cause.title or f"`{typical.name}` fails{reason(cause)}"


def _place(occurrence: Occurrence) -> Evidence:
    """Of a very long shell line, the excerpt is the command that failed."""
    call = occurrence.act.call
    typed = call.text if len(call.text) <= _LONGEST_EXCERPT else _failed_command(occurrence)
    excerpt, error = quote(typed or call.tool, _LONGEST_EXCERPT), quote(occurrence.cause.line, 200)
    return replace(evidence(occurrence.trace.run, call), excerpt=excerpt, error=error)


def _failed_command(occurrence: Occurrence) -> str:
    act, command, project = occurrence.act, occurrence.cause.command, occurrence.trace.run.project
    return attempt(act, command, project).text if command and command.lead else act.call.text


def _example(occurrence: Occurrence) -> str:
    project = occurrence.trace.run.project + "/"
    whole = (_failed_command(occurrence), occurrence.cause.line)
    parts = (text.replace(project, "") if project != "/" else text for text in whole)
    return " → ".join(quote(text, width) for text, width in zip(parts, (50, 120), strict=True) if text)


@dataclass(frozen=True, slots=True)
class Rejected:
    """A model's claim that the sessions do not bear out, or that is not safe to pass on."""

    title: str
    reason: str


class Reviewed(NamedTuple):
    """Sessions and what they may have in common, costliest first. `records` are the claims that stand."""

    surveyed: list[Surveyed]
    candidates: list[Candidate]
    warnings: list[str]
    records: tuple["Naming", ...] = ()
    rejected: tuple[Rejected, ...] = ()
