"""Set a scan against what came before it: other sessions, written rules and landed fixes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from retro_ledger.agents import catalog
from retro_ledger.errors import FormatError
from retro_ledger.iterables import grouped
from retro_ledger.sessions import findings
from retro_ledger.sessions.findings import Finding
from retro_ledger.signals import recurrence, spotlight
from retro_ledger.signals.recurrence import Found, Rule
from retro_ledger.signals.survey import Surveyed
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.workspace import Workspace

_MOST_RULES = 2000


def across(workspace: Workspace, surveyed: Sequence[Surveyed], focus: str | None) -> list[Finding]:
    """Findings that no one session shows, ranked. With a focus, those that bear on it."""
    found = [(each.run, finding) for each in surveyed for finding in each.findings]
    traces = [trace for each in surveyed for trace in each.traces]
    rules = list(_rules(workspace.root, surveyed))[:_MOST_RULES] if surveyed else []
    every = [
        *_came_back(workspace, found),
        *recurrence.broken_rules(rules, traces),
        *recurrence.repeated(found),
    ]
    return findings.ranked(each for each in every if not focus or spotlight.bears_on(focus, each))


def _rules(root: Path, surveyed: Sequence[Surveyed]) -> Iterator[Rule]:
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
                    yield Rule(str(path), number, text)


def _came_back(workspace: Workspace, found: Sequence[Found]) -> Iterator[Finding]:
    if not found or not any((workspace.root / folder).is_dir() for folder in layout.RETRO_FOLDERS):
        return
    from retro_ledger.problems.reading import read
    from retro_ledger.problems.verdicts.history import History

    entries = read(workspace).entries
    history = History(workspace, entries)
    left = grouped(found, lambda pair: pair[1].key)
    for entry in reversed([entry for entry in entries if entry.status == "encoded"]):
        for key in recurrence.keys_of(entry) & left.keys():
            fix = history.landed([entry])
            if fix.reverted:
                continue
            later = [(run, finding) for run, finding in left.pop(key) if run.started and run.started > fix.at]
            if later:
                yield recurrence.ineffective(entry, str(workspace.root / entry.path), later)
