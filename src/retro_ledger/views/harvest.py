"""The harvest at a terminal."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from retro_ledger.model import Entry
from retro_ledger.problems.groups import Cluster, lacks_proof
from retro_ledger.problems.harvest import Harvest
from retro_ledger.problems.problems import Problem
from retro_ledger.text import counted, one_line
from retro_ledger.views import parts
from retro_ledger.views.parts import clipped, columns, heading

_LISTED = 3
#: Past this rank, a problem that was seen once gets one line.
_IN_FULL = 10
_TITLE_WIDTH = 150


def render(found: Harvest, top: int | None, *, by_target: bool) -> RenderableType:
    if not found.retros:
        return Text(parts.no_retros(found))
    filtered = f"Filtered by {parts.filters(found)}" if found.filters else ""
    scope = filter(None, (parts.period(found), filtered, parts.repositories(found)))
    view: list[RenderableType] = [
        Text(parts.totals(found), style="bold"),
        Text("\n".join(scope), style="dim"),
    ]
    if by_target:
        clusters = list(map(_cluster, found.clusters[:top]))
        view += [heading("Open entries by kind and target"), _ranked(clusters)]
    else:
        view += [*_problems(found), *_blocking(found), *_decided(found)]
    view += _other_lists(found, _LISTED if top else None)
    if found.harness.maturity:
        view.append(Text(f"\n{parts.maturity(found)}", style="dim"))
    return Group(*view)


def card(number: int, problem: Problem, merges: Mapping[int, Problem]) -> RenderableType:
    """One problem to decide on: a few of its entries, and the problems most like it by their numbers."""
    view: list[RenderableType] = [Text(), _ranked([_problem(problem)], number)]
    typical = list(dict.fromkeys(entry.description for entry in problem.entries))[:_LISTED]
    view.append(columns([("    -", Text(one_line(text, 300), style="dim")) for text in typical]))
    if merges:
        rows = [(f"{at:>4}.", f"{it.count:>3}×", clipped(it.title)) for at, it in merges.items()]
        view += [heading(f"Perhaps the same (m {next(iter(merges))} merges)"), columns(rows)]
    return Group(*view)


def brief(problems: Sequence[Problem], most: int | None = None) -> RenderableType:
    """A line for each problem, or for the first few."""
    view: list[RenderableType] = [
        columns([(f"  {it.id}", f"{it.count:>3}×", clipped(it.title)) for it in problems[:most]])
    ]
    if most and problems[most:]:
        view.append(Text(f"  and {len(problems) - most:,} more", style="dim"))
    return Group(*view)


def _problems(found: Harvest) -> Iterator[RenderableType]:
    shown = [problem for problem in found.problems if not problem.decision]
    if not shown:
        yield heading("No open problems")
        return
    total = found.problem_count - found.decided
    cut = f"top {len(shown)} of " if len(shown) < total else ""
    yield heading(f"Problems ({cut}{total:,})")
    if any(problem.direction for problem in shown):
        yield Text(f"Bars are the share of retros, from {shown[0].history[0].start} on.", style="dim")
    yield _ranked([_row(rank, problem) for rank, problem in enumerate(shown, 1)])


def _blocking(found: Harvest) -> Iterator[RenderableType]:
    if found.blocking:
        cut = f", the {len(found.blocking)} last seen" if len(found.blocking) < found.blocking_count else ""
        yield Text(f"\nAlso blocking: {counted(found.blocking_count, 'problem')}{cut}", style="bold red")
        yield brief(found.blocking)


def _decided(found: Harvest) -> Iterator[RenderableType]:
    if not found.decided:
        return
    shown = [problem for problem in found.problems if problem.decision]
    where = "" if len(shown) == found.decided else " (--all lists them)"
    yield heading(f"Decided, and reported again: {counted(found.decided, 'problem')}{where}")
    yield _ranked(list(map(_decision, shown)), len(found.problems) - len(shown) + 1)


def _decision(problem: Problem) -> RenderableType:
    why = ": ".join(filter(None, (problem.decision, problem.reason)))
    return Group(clipped(f"{problem.id} {problem.count:>3}× {problem.title}"), clipped(why, "dim"))


def _other_lists(found: Harvest, most: int | None) -> Iterator[RenderableType]:
    if found.wins:
        yield heading("What works")
        yield columns([(f"{it.count:>3}×", clipped(it.title)) for it in found.wins[:most]])
    unresolved = found.counts["open"] + found.counts["suggested"]
    stale = f"{parts.STALE}: {counted(len(found.stale), 'entry')}"
    # A list of most of the ledger would single nothing out.
    if len(found.stale) > max(_LISTED, unresolved / 2):
        yield heading(f"{stale} of {unresolved:,}")
    elif found.stale:
        yield heading(stale)
        yield _entries(found.stale[:most])
    if found.recently_encoded:
        yield heading(f"Recently encoded (last 7 days): {counted(len(found.recently_encoded), 'entry')}")
        yield _entries(found.recently_encoded[:most])
    if found.proposed_lessons:
        yield heading("Lessons awaiting approval")
        yield from (Text(f"  {one_line(path)}") for path in found.proposed_lessons)


def _ranked(blocks: Sequence[RenderableType], first: int = 1) -> RenderableType:
    return columns([(f"{number:>2}.", it) for number, it in enumerate(blocks, first)], first_right=True)


def _row(rank: int, problem: Problem) -> RenderableType:
    plain = problem.state == "open" and problem.severity != "blocking" and not problem.possibly_regressed
    if rank > _IN_FULL and problem.count == 1 and plain:
        return clipped(f"{', '.join(problem.repos) or problem.id} {problem.title}")
    return _problem(problem)


def _problem(problem: Problem) -> RenderableType:
    labels = parts.labels(problem)
    title = Text(style="bold")
    if problem.state != "open":
        title.append(f"[{labels.pop(0)}] ", style=parts.STATE_STYLES[problem.state])
    title.append(one_line(problem.title, _TITLE_WIDTH))
    count = f"{counted(problem.count, 'entry')} in {counted(problem.retros, 'retro')}"
    repos = one_line(", ".join(problem.repos))
    facts = filter(
        None, [problem.direction, count, parts.agents(problem.agents), problem.severity, *labels, repos]
    )
    bars = parts.spark(problem)
    lines = [title, Text.assemble((bars and f"{bars} ", "cyan"), " · ".join(facts))]
    if problem.failed_fix:
        lines.append(Text(f"Failed fix: {one_line(parts.failed_fix(problem))}", style="red"))
    suggested = parts.suggestion(problem.suggested_encoding)
    if problem.remedy:
        lines.append(Text(f"Remedy: {one_line(problem.remedy, _TITLE_WIDTH)}"))
    if problem.needs_check:
        lines.append(Text(parts.NEEDS_CHECK, style="red"))
    elif suggested and not problem.remedy:
        lines.append(clipped(f"Try: {suggested}", "dim"))
    # In a view of several repositories, the commands of any one of them would not know this id.
    if not problem.repos:
        lines.append(Text(f"$ {parts.next_command(problem)}", style="green"))
    return Group(*lines)


def _cluster(cluster: Cluster) -> RenderableType:
    label = "/".join(filter(None, (cluster.kind, cluster.target)))
    gap = " [proof gap]" if lacks_proof(cluster.entries[0]) else ""
    who = parts.agents(sorted({entry.agent for entry in cluster.entries}))
    facts = f" {counted(cluster.count, 'entry')} since {cluster.oldest.date()} · {who}{gap}"
    return Group(
        Text.assemble((f"[{one_line(label)}]", "bold"), facts), clipped(cluster.representative, "dim")
    )


def _entries(entries: Sequence[Entry]) -> RenderableType:
    """Each with the day on which it was encoded or, if it is not, first seen."""
    days = (str((it.encoded_at or it.first_seen_at).date()) for it in entries)
    rows = zip(entries, days, strict=True)
    return columns([(f"  {one_line(it.ref, 24)}", day, clipped(it.description)) for it, day in rows])
