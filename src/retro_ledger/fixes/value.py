"""Which fixes hold, by the evidence of later retros."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from retro_ledger.grouping.titles import title
from retro_ledger.model import Entry, Retro
from retro_ledger.problems.families import Family, distinct
from retro_ledger.problems.harvest import Filters, Harvest, summarise
from retro_ledger.problems.history import History, Landed
from retro_ledger.problems.mark import SHALLOW
from retro_ledger.problems.problems import Problems
from retro_ledger.problems.ranking import age
from retro_ledger.problems.reading import Progress, Reading
from retro_ledger.system import git

_WORST_FIRST = ("regressed", "reverted", "staged", "landed", "holding")


@dataclass(frozen=True, slots=True)
class Tally:
    """Of so many retros, how many show the problem."""

    hit: int
    retros: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Fix:
    """`state` is staged, landed (no evidence yet), holding, regressed or reverted.

    `after` counts retros whose checkout had the fix or, where git cannot tell, that came later. A hit
    by time alone, or a loose match, is `possibly_regressed`. `id` is None for a fix that was only
    marked by hand, and `proved` is None until it is verified.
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


@dataclass(frozen=True, slots=True)
class Value:
    harvest: Harvest
    fixes: tuple[Fix, ...]
    warnings: tuple[str, ...]


def value(read: Reading, filters: Filters, top: int | None, progress: Progress | None) -> Value:
    problems = Problems(read, progress)
    view = summarise(read, problems, filters, top)
    shown = {id(entry) for retro in view.retros for entry in retro.entries}
    fixes = []
    for entries, families in _fixes(problems):
        if any(id(entry) in shown for entry in entries):
            retros = [retro for retro in read.retros if retro.repo == entries[0].repo]
            fixes.append(_judge(problems.histories[entries[0].repo], retros, entries, families))
    fixes.sort(key=lambda fix: (_WORST_FIRST.index(fix.state), -fix.before.hit, fix.title))
    shallow = fixes and any(git.is_shallow(workspace.root) for workspace in read.workspaces.values())
    return Value(view, tuple(fixes), (SHALLOW,) if shallow else ())


def _fixes(problems: Problems) -> Iterable[tuple[list[Entry], list[Family]]]:
    """Each fix's entries, and the families that they belong to. One commit may fix several."""
    found: dict[object, tuple[list[Entry], list[Family]]] = {}
    for family in problems.families:
        for entry in () if family.good_news else family.members:
            if entry.status == "encoded" or (entry.status == "suggested" and entry.resolved_by):
                own, families = found.setdefault(
                    (entry.repo, entry.fix or entry.resolved_by or family), ([], [])
                )
                own.append(entry)
                families += [family] if family not in families[-1:] else []
    return found.values()


def _judge(history: History, retros: Sequence[Retro], entries: list[Entry], families: list[Family]) -> Fix:
    record = history.records.get(entries[0].fix or "")
    sightings = (entry for family in families for entry in distinct(sorted(family.members, key=age)))
    hit = {entry.retro_id for entry in sightings if entry.status != "dismissed"}
    staged = Fix(
        id=record.id if record else None,
        title=record.title if record else title([entry.description for entry in entries]),
        state="staged",
        commit=None,
        proved=record.proof.result == "proved" if record and record.proof else None,
        possibly_regressed=False,
        before=Tally(sum(retro.id in hit for retro in retros), len(retros)),
        after=Tally(0, 0),
        entries=tuple(entry.ref for entry in sorted(entries, key=age)),
        repo=entries[0].repo,
    )
    if not (encoded := [entry for entry in entries if entry.status == "encoded"]):
        return staged
    fix = history.landed(encoded)
    found = [history.recurrences(fix, family) for family in families]
    sure = {entry.retro_id for again in found for entry in again.sure}
    by_time = {entry.retro_id for again in found for entry in again.by_time}
    before, after = _sides(history, fix, retros)
    after |= sure | by_time
    states = {"reverted": fix.reverted, "regressed": sure, "holding": after and not by_time}
    state = next((name for name, applies in states.items() if applies), "landed")
    doubted = bool(by_time) or any(again.loose for again in found)
    return replace(
        staged,
        state=state,
        commit=fix.commit,
        possibly_regressed=doubted and state in ("landed", "holding"),
        before=Tally(len(hit & before), len(before)),
        after=Tally(len(sure | by_time), len(after)),
    )


def _sides(history: History, fix: Landed, retros: Sequence[Retro]) -> tuple[set[str], set[str]]:
    """The retros before and after a fix. A later one from a checkout without it is in neither."""
    own = {entry.retro_id for entry in fix.entries}
    # A commit's time is cut to the second, so it can seem to come before the fix was staged.
    cutoff = max(fix.at, fix.record.staged_at) if fix.record else fix.at
    before, after = set(own), set()
    for retro in retros:
        had = {history.had(fix, entry) for entry in retro.entries} or {None}
        later = _began(retro) > cutoff
        if retro.id not in own and (True in had or (had == {None} and later)):
            after.add(retro.id)
        elif not later:
            before.add(retro.id)
    return before, after


def _began(retro: Retro) -> datetime:
    """A retro's start is cut to the second, and its entries' times are not."""
    return min((entry.first_seen_at for entry in retro.entries), default=retro.started_at)
