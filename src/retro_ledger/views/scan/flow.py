"""The order of a run's calls to sub-agents, as a Mermaid sequence diagram."""

from itertools import groupby

from retro_ledger.metrics.measures import RunMetrics
from retro_ledger.text import one_line

#: Mermaid refuses a diagram of more than 50,000 characters.
_MOST_CALLS = 40


def diagram(run: RunMetrics) -> str | None:
    """None where no call was recorded: an order is never guessed."""
    calls = [each for each in run.delegations if each.round]
    if not calls:
        return None
    shown = calls[:_MOST_CALLS]
    names = {role: f"a{number}" for number, role in enumerate(dict.fromkeys(each.role for each in shown), 1)}
    lines = ["participant main", *(f"participant {name} as {label(role)}" for role, name in names.items())]
    for _, group in groupby(shown, lambda each: (each.role, each.round)):
        together = list(group)
        for each in together:
            task = f" ({one_line(each.task, 36)})" if each.task else ""
            lines.append(f"main->>{names[each.role]}: {label(f'{each.role} {each.round}{task}')}")
        lines += [
            f"{names[each.role]}-->>main: {label(one_line(each.result or 'done', 48))}" for each in together
        ]
    if len(calls) > len(shown):
        lines.append(f"Note over main: and {len(calls) - len(shown)} more calls")
    if run.checks:
        lines.append(f"Note over main: checks {run.checks}")
    return "\n    ".join(["sequenceDiagram", *lines])


def label(text: str) -> str:
    """Text in which every character that Mermaid could read as syntax is an entity code."""
    return "".join(
        each if each.isalnum() or each in " .,()/-…" else f"#{ord(each)};" for each in one_line(text)
    )
