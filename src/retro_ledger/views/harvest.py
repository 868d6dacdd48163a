"""The harvest at a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from retro_ledger.model import Entry
from retro_ledger.problems.harvest import Harvest
from retro_ledger.problems.problems import Problem
from retro_ledger.problems.ranking import Cluster, lacks_proof
from retro_ledger.text import counted, one_line
from retro_ledger.views import parts
from retro_ledger.views.parts import clipped, columns, heading

_LISTED = 3


def render(found: Harvest, top: int | None, *, by_target: bool) -> RenderableType:
    if not found.retros:
        return Text(parts.NO_RETROS)
    view: list[RenderableType] = [
        Text(parts.totals(found), style="bold"),
        Text(parts.period(found), style="dim"),
    ]
    if by_target:
        view += [
            heading("Open entries by kind and target"),
            _ranked(list(map(_cluster, found.clusters[:top]))),
        ]
    elif found.problems:
        cut = f"top {len(found.problems)} of " if len(found.problems) < found.problem_count else ""
        view += [
            heading(f"Problems ({cut}{found.problem_count:,})"),
            _ranked(list(map(_problem, found.problems))),
        ]
    else:
        view.append(heading("No open problems"))
    most = _LISTED if top else None
    if found.wins:
        view += [
            heading("What works"),
            columns([(f"{it.count:>3}×", clipped(it.title)) for it in found.wins[:most]]),
        ]
    if found.stale:
        title = f"Stale (open for 4 weeks, or suggested for 2): {counted(len(found.stale), 'entry')}"
        view += [heading(title), _entries(found.stale[:most])]
    if recent := found.recently_encoded:
        view += [
            heading(f"Recently encoded (last 7 days): {counted(len(recent), 'entry')}"),
            _entries(recent[:most]),
        ]
    if found.proposed_lessons:
        view += [
            heading("Lessons awaiting approval"),
            *(Text(f"  {one_line(path)}") for path in found.proposed_lessons),
        ]
    return Group(*view, *_closing(found))


def _closing(found: Harvest) -> Iterator[Text]:
    if found.harness.maturity:
        yield Text(f"\n{parts.maturity(found)}", style="dim")
    if found.landed:
        yield Text(
            "\n" + parts.LANDED.format(counted(found.landed, "staged fix")),
            "green",
        )


def _ranked(blocks: Sequence[RenderableType]) -> RenderableType:
    return columns([(f"{number:>2}.", block) for number, block in enumerate(blocks, 1)], first_right=True)


def _problem(problem: Problem) -> RenderableType:
    labels = parts.labels(problem)
    title = Text(style="bold")
    if problem.state != "open":
        title.append(f"[{labels.pop(0)}] ", style=parts.STATE_STYLES[problem.state])
    title.append(one_line(problem.title))
    facts = [
        f"{counted(problem.count, 'entry')} in {counted(problem.retros, 'retro')}",
        parts.agents(problem.agents),
    ]
    facts += filter(None, [problem.severity, *labels, one_line(", ".join(problem.repos))])
    lines = [title, Text.assemble((parts.spark(problem.trend), "cyan"), "  ", " · ".join(facts))]
    if problem.needs_check:
        lines.append(Text(parts.NEEDS_CHECK, style="red"))
    elif problem.suggested_encoding:
        lines.append(clipped(f"Try: {problem.suggested_encoding}", "dim"))
    # In a view of several repositories, the commands of any one of them would not know this id.
    return Group(
        *lines, *([] if problem.repos else [Text(f"$ {parts.next_command(problem)}", style="green")])
    )


def _cluster(cluster: Cluster) -> RenderableType:
    label = "/".join(filter(None, (cluster.kind, cluster.target)))
    gap = " [proof gap]" if lacks_proof(cluster.entries[0]) else ""
    who = parts.agents(sorted({entry.agent for entry in cluster.entries}))
    facts = f" {counted(cluster.count, 'entry')} since {cluster.oldest.date()} · {who}{gap}"
    return Group(
        Text.assemble((f"[{one_line(label)}]", "bold"), facts), clipped(cluster.representative, "dim")
    )


def _entries(entries: Sequence[Entry]) -> RenderableType:
    return columns(
        [
            (f"  {one_line(it.ref, 24)}", str(it.first_seen_at.date()), clipped(it.description))
            for it in entries
        ]
    )
