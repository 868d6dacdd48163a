"""Which fixes hold, by the evidence of later sessions and retros."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from retro_ledger.failures import shell
from retro_ledger.failures.causes import Cause
from retro_ledger.iterables import Progress, grouped
from retro_ledger.matching.titles import title
from retro_ledger.model import Entry, Retro
from retro_ledger.problems.groups import Group, age, distinct
from retro_ledger.problems.harvest import Filters, Harvest, harvest
from retro_ledger.problems.mark import SHALLOW
from retro_ledger.problems.problems import Problems
from retro_ledger.problems.reading import Reading
from retro_ledger.problems.verdicts import relapse
from retro_ledger.problems.verdicts.landings import Landed, Landings
from retro_ledger.sessions.findings import key_of
from retro_ledger.store import fixes as records
from retro_ledger.text import one_line


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionTally:
    """Of the sessions that ran one of `commands`, how many hit the failure, before a fix and after."""

    commands: tuple[str, ...]
    ran_before: int
    hit_before: int
    ran_after: int
    hit_after: int


def not_yet_counted(record: records.Record | None) -> SessionTally | None:
    before = _recorded_count(record)
    if not before:
        return None
    return SessionTally(
        commands=before.commands, ran_before=before.ran, hit_before=before.hit, ran_after=0, hit_after=0
    )


class Sessions:
    """One repository's sessions, as far as its landed `fixes` need them."""

    def __init__(
        self, read: Reading, repo: str | None, fixes: Sequence[Landed], progress: Progress | None
    ) -> None:
        from retro_ledger.problems.verdicts import summaries  # It loads every agent's reader.

        workspace = read.workspaces[repo]
        # A record that has its own count of the earlier sessions needs only the later ones.
        since = min(fix.at for fix in fixes) if all(_recorded_count(fix.record) for fix in fixes) else None
        self._team = read.team
        self._all, self.warnings = summaries.read(workspace, self._team, since, progress)
        self._titles = {key: title for it in self._all for key, title in it.titles.items()}
        self._landings = read.landings[repo].including(it.commit for it in self._all)

    def count(self, fix: Landed, hit_retros: int, retros: int) -> tuple[SessionTally | None, bool]:
        """The tally, if sessions can show the fix's problem, and whether it surely came back.

        That is not sure if only their time says that the sessions which were hit had the fix.
        The numbers are of the retros before the fix. They stand in for sessions that this machine lacks.
        """
        recorded, keys = _recorded_count(fix.record), self._keys(fix)
        hit = {it.id for it in self._all if not keys.isdisjoint(it.hit)}
        commands = set(recorded.commands) if recorded else self._commands(fix.entries, keys)
        ran = [it for it in self._all if it.id in hit or not commands.isdisjoint(it.ran)]
        own = {entry.session for entry in fix.entries}
        # A session that was under way when the fix landed is before it. A later one without it is left out.
        earlier = [it for it in ran if it.started < fix.cutoff or it.id in own]
        since = [it for it in ran if it.started >= fix.cutoff and it.id not in own]
        later = [it for it in since if self._landings.had_at(fix, it.commit, it.started) is not False]
        hit_before, ran_before = sum(it.id in hit for it in earlier), len(earlier)
        if recorded:
            hit_before, ran_before = recorded.hit, recorded.ran
        elif not hit_before:
            # If the very sessions that reported it show no hit, then a later one's silence means nothing.
            if not (later and commands) or (not hit and any(it.id in own for it in self._all)):
                return None, False
            hit_before, ran_before = hit_retros, retros
        returns = [it for it in later if it.id in hit]
        tally = SessionTally(
            commands=recorded.commands if recorded else tuple(sorted(commands)),
            ran_before=ran_before,
            hit_before=hit_before,
            ran_after=len(later),
            hit_after=len(returns),
        )
        return tally, bool(fix.commit) and any(it.dated for it in returns)

    def _keys(self, fix: Landed) -> set[str]:
        """Those of the causes that the fix's record names, and that its entries carry or describe."""
        recorded = _recorded_count(fix.record)
        keys = {entry.problem for entry in fix.entries if entry.problem}
        keys.update((recorded.problem, *recorded.causes) if recorded else ())
        keys.update(() if recorded else (cause.key for cause in self._causes(fix.entries)))
        sightings = relapse.Sightings(fix.entries, self._team)
        keys.update(
            key for key, title in self._titles.items() if sightings.of(Cause(key, "", "standing", title))
        )
        return keys | set(map(key_of, keys))

    def _commands(self, entries: Sequence[Entry], keys: set[str]) -> set[str]:
        """Those that failed and, since a fix may replace one, those that a workaround names instead."""
        failed = {name for it in self._all for key in keys & it.hit.keys() for name in it.hit[key]}
        failed.update(it.command.name.rstrip(":") for it in self._causes(entries) if it.command)
        spans = re.findall(r"`([^`]+)`", " ".join(entry.workaround or "" for entry in entries))
        named = {command.name for span in set(spans) for command in shell.commands(span)}
        return failed and failed | {name for it in self._all for name in named & it.ran}

    def _causes(self, entries: Sequence[Entry]) -> list[Cause]:
        return list(filter(None, (relapse.cause(entry, self._team) for entry in entries)))


def _recorded_count(record: records.Record | None) -> records.Before | None:
    """The record's own count, if its problem is one of failing calls."""
    before = record.before if record else None
    return before if before and before.commands else None


@dataclass(frozen=True, slots=True, kw_only=True)
class HintTally:
    """How sessions got past a problem, with and without its hint. `given` counts the hints.

    Each number in `calls_with_hint` and `calls_without_hint` is one session's: the failed call, and those
    after it until the same thing worked. A session that was not seen to get past it has no number, and
    is counted in `stuck_with_hint` or `stuck_without_hint`.
    """

    problem: str
    title: str
    given: int
    calls_with_hint: tuple[int, ...]
    calls_without_hint: tuple[int, ...]
    stuck_with_hint: int
    stuck_without_hint: int


_WORST_FIRST = ("regressed", "reverted", "staged", "landed", "holding")
#: Had a fix done nothing, no hit where three were expected would happen one time in twenty.
_TELLING_HITS = 3
#: A rate measured on a few is often 100%, which would make three chances enough.
_TELLING_CHANCES = 5


@dataclass(frozen=True, slots=True)
class Tally:
    """Of so many retros, how many show the problem."""

    hit: int
    retros: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Fix:
    """`state` is staged, landed (no evidence yet), holding, regressed or reverted.

    `sessions` is set for a failure that sessions can show, and is then the evidence. Otherwise `after`
    is: the retros whose checkout had the fix or, where git cannot tell, that came later. A hit by time
    alone, or a loose match, is `possibly_regressed`. `id` is None for a fix that was only marked by hand,
    and `proved` is None until it is verified.

    `problem` is the id of the problem that it fixes, or of the one that came back.
    `alike` counts the other retros after it with an entry that is only like the problem.
    `expected` is how many hits the earlier rate would have given since, and `too_early` says that so few
    could be missing by chance. `edited` says that its lines have changed since it landed, so that only
    `verify` can tell whether it works; it is then never called holding.
    """

    id: str | None
    title: str
    state: str
    commit: str | None
    proved: bool | None
    possibly_regressed: bool
    before: Tally
    after: Tally
    entries: tuple[str, ...]
    repo: str | None
    problem: str | None = None
    alike: int = 0
    expected: float = 0.0
    too_early: bool = False
    edited: bool = False
    sessions: SessionTally | None = None
    landed_at: datetime | None = None

    @property
    def verdict(self) -> str:
        """Its state, but only landed while there is too little evidence, or some doubt, that it holds."""
        unsure = self.too_early or self.possibly_regressed
        return "landed" if self.state == "holding" and unsure else self.state


@dataclass(frozen=True, slots=True)
class Value:
    """`fix_count` is the number of fixes in the whole ledger, before any filter."""

    harvest: Harvest
    fixes: tuple[Fix, ...]
    warnings: tuple[str, ...]
    fix_count: int = 0
    #: Set only when `history` was asked for.
    hints: tuple[HintTally, ...] | None = None


def value(read: Reading, filters: Filters, top: int | None, progress: Progress | None) -> Value:
    problems = Problems(read, progress)
    view = harvest(problems, filters, top)
    shown = {id(entry) for retro in view.retros for entry in retro.entries}
    every_fix = _fixes(problems)
    wanted = [found for found in every_fix if any(id(entry) in shown for entry in found[0])]
    fixes, warnings = [], list(_warnings(read, problems)) if wanted else []
    for repo, own in grouped(wanted, lambda found: found[0][0].repo).items():
        retros = [retro for retro in read.retros if retro.repo == repo]
        encoded = ([entry for entry in entries if entry.status == "encoded"] for entries, _ in own)
        landed = [read.landings[repo].landed(entries) if entries else None for entries in encoded]
        sessions = Sessions(read, repo, list(filter(None, landed)), progress) if any(landed) else None
        warnings += sessions.warnings if sessions else []
        for (entries, groups), fix in zip(own, landed, strict=True):
            staged = _as_staged(problems, retros, entries, groups)
            judged = fix and sessions and _judge(problems, retros, sessions, groups, staged, fix)
            fixes.append(judged or staged)
    fixes.sort(key=lambda fix: (_WORST_FIRST.index(fix.state), -counts(fix)[0].hit, fix.title))
    return Value(view, tuple(fixes), tuple(warnings), len(every_fix))


def counts(fix: Fix) -> tuple[Tally, Tally, str]:
    """Before, after, and of what: of sessions where those can show the problem, else of retros."""
    if it := fix.sessions:
        return Tally(it.hit_before, it.ran_before), Tally(it.hit_after, it.ran_after), "session"
    return fix.before, fix.after, "retro"


def _warnings(read: Reading, problems: Problems) -> Iterator[str]:
    if not shutil.which("git"):
        yield "git is not on the PATH, so fixes are judged by time alone"
    if any(landings.repository.shallow for landings in problems.landings_by_repo.values()):
        yield SHALLOW
    for repo, landings in problems.landings_by_repo.items():
        entries = (entry for entry in read.entries if entry.repo == repo)
        yield from map(str, records.missing(read.workspaces[repo].root, entries))
        yield from landings.stuck()


def _fixes(problems: Problems) -> list[tuple[list[Entry], list[Group]]]:
    """Each fix's entries, and the groups that it bears on. One commit may fix several."""
    friction = [group for group in problems.groups if not group.good_news]
    names: dict[Entry, object] = {}
    own: dict[object, list[Entry]] = defaultdict(list)
    for group in friction:
        for entry in group.members:
            if records.is_fixed(entry) or (entry.status == "suggested" and entry.resolved_by):
                names[entry] = entry.repo, entry.fix or entry.resolved_by or group
                own[names[entry]].append(entry)
    borne_on: dict[object, list[Group]] = defaultdict(list)
    for group in friction if names else ():
        entries = (*group.members, *problems.relapses.fixed_in(group))
        for name in {names[entry] for entry in entries if entry in names}:
            borne_on[name].append(group)
    return [(entries, borne_on[name]) for name, entries in own.items()]


def _hit_retros(groups: Sequence[Group]) -> set[str]:
    reports = (entry for group in groups for entry in distinct(sorted(group.members, key=age)))
    return {entry.retro_id for entry in reports if entry.status != "dismissed"}


def _as_staged(problems: Problems, retros: Sequence[Retro], entries: list[Entry], groups: list[Group]) -> Fix:
    landings = problems.landings_by_repo[entries[0].repo]
    record = landings.records.get(entries[0].fix or "")
    # Had it landed and stayed, its entries would read as encoded.
    undone = record and all(entry.status == "suggested" for entry in entries) and landings.find(record)
    hit = _hit_retros(groups)
    return Fix(
        id=record.id if record else None,
        title=record.title if record else _title(entries, groups),
        state="reverted" if undone else "staged",
        commit=undone or None,
        proved=record.proof.result == "proved" if record and record.proof else None,
        possibly_regressed=False,
        before=Tally(sum(retro.id in hit for retro in retros), len(retros)),
        after=Tally(0, 0),
        entries=tuple(entry.ref for entry in sorted(entries, key=age)),
        repo=entries[0].repo,
        problem=problems.group_of(entries[0]).id,
        sessions=not_yet_counted(record),
    )


def _judge(
    problems: Problems,
    retros: Sequence[Retro],
    sessions: Sessions,
    groups: list[Group],
    staged: Fix,
    fix: Landed,
) -> Fix:
    """The one verdict on a landed fix. A retro or a session can show a return.

    Where sessions can be counted, only they show that it holds: a retro may be of quite other work.
    """
    found = [problems.relapses.recurrences(fix, group) for group in groups]
    returned = [entry for again in found for entry in again.sure]
    sure = {entry.retro_id for entry in returned}
    by_time = {entry.retro_id for again in found for entry in again.by_time}
    alike = {entry.retro_id for again in found for entry in again.loose} - sure - by_time
    earlier, later = _sides(problems.landings_by_repo[staged.repo], fix, retros)
    earlier -= sure | by_time
    before = Tally(len(_hit_retros(groups) & earlier), len(earlier))
    tally, came_back = sessions.count(fix, before.hit, before.retros)
    after = Tally(len(sure | by_time), len(sure | by_time | (set() if tally else later)))
    chances, expected = _chances(before, after, tally)
    too_early = expected < _TELLING_HITS or chances < _TELLING_CHANCES
    in_doubt = bool(by_time or (tally and tally.hit_after))
    states = {
        "reverted": fix.reverted,
        "regressed": sure or came_back,
        "holding": (not too_early if tally else chances) and not in_doubt and fix.presence == "present",
    }
    state = next((name for name, applies in states.items() if applies), "landed")
    undecided = state in ("landed", "holding")
    return replace(
        staged,
        state=state,
        commit=fix.commit,
        possibly_regressed=undecided and (in_doubt or bool(alike)),
        before=before,
        after=after,
        problem=problems.group_of(returned[0]).id if returned else staged.problem,
        alike=len(alike),
        expected=round(expected, 1),
        too_early=undecided and too_early,
        edited=fix.presence == "changed",
        sessions=tally,
        landed_at=fix.at,
    )


def _chances(before: Tally, after: Tally, tally: SessionTally | None) -> tuple[int, float]:
    """How many later sessions or retros could have been hit, and how many would be at the earlier rate."""
    if tally:
        return tally.ran_after, tally.ran_after * tally.hit_before / (tally.ran_before or 1)
    return after.retros, after.retros * before.hit / (before.retros or 1)


def _title(entries: Sequence[Entry], groups: Sequence[Group]) -> str:
    named = [group.naming.title for group in groups if group.naming and group.naming.title]
    return one_line(named[0]) if named else title([entry.description for entry in entries])


def _sides(landings: Landings, fix: Landed, retros: Sequence[Retro]) -> tuple[set[str], set[str]]:
    """The retros before and after a fix. A later one from a checkout without it is in neither."""
    predates = landings.predates(fix)
    before, after = set(), set()
    for retro in retros:
        since = [entry for entry in retro.entries if not predates(entry)]
        had = {landings.had(fix, entry) for entry in since}
        # A retro's start is cut to the second, and its entries' times are not.
        later = min((entry.first_seen_at for entry in retro.entries), default=retro.started_at) > fix.cutoff
        if retro.entries and not since:
            before.add(retro.id)
        elif True in had or (later and False not in had):
            after.add(retro.id)
        elif not later:
            before.add(retro.id)
    return before, after
