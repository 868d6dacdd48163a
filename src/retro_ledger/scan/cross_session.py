"""Set a scan against what came before it: other sessions, written rules and landed fixes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from retro_ledger.errors import FormatError
from retro_ledger.scan import recurrence
from retro_ledger.scan.findings import Finding, Sighting
from retro_ledger.scan.recurrence import Remedy, Rule
from retro_ledger.scan.survey import Surveyed
from retro_ledger.store import layout
from retro_ledger.system import files
from retro_ledger.workspace import Workspace

_RULE_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", "docs/feedback/*.md")
_MOST_RULES = 2000


def across(workspace: Workspace, surveyed: Sequence[Surveyed], focus: str | None) -> list[Finding]:
    """Findings that no one session shows, ranked. With a focus, those that bear on it."""
    sightings = [sighting for each in surveyed for sighting in each.sightings]
    traces = [trace for each in surveyed for trace in each.traces]
    rules = list(_rules(workspace.root, surveyed))[:_MOST_RULES] if surveyed else []
    found = [
        *_came_back(workspace, sightings),
        *recurrence.broken_rules(rules, sightings, traces),
        *(recurrence.repeated(sightings) if len(surveyed) > 1 else ()),
    ]
    if focus:
        from retro_ledger.scan.spotlight import bears_on

        found = [finding for finding in found if bears_on(focus, finding)]
    return sorted(found, key=lambda finding: (finding.weak, -finding.cost))


def _rules(root: Path, surveyed: Sequence[Surveyed]) -> Iterator[Rule]:
    personal = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "CLAUDE.md")
    paths = [personal, *(path for pattern in _RULE_FILES for path in sorted(root.glob(pattern)))]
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


def _came_back(workspace: Workspace, sightings: Sequence[Sighting]) -> Iterator[Finding]:
    if not sightings or not any((workspace.root / folder).is_dir() for folder in layout.RETRO_FOLDERS):
        return
    from retro_ledger.problems.history import History
    from retro_ledger.problems.reading import read

    entries = read(workspace).entries
    history, left = History(workspace, entries), list(sightings)
    for entry in reversed([entry for entry in entries if entry.status == "encoded"]):
        same = [each for each in left if recurrence.describes(each, entry.problem, entry.description)]
        if same and not (fix := history.landed([entry])).reverted:
            yield from recurrence.ineffective(
                Remedy(entry.ref, str(workspace.root / entry.path), fix.at), same
            )
            left = [each for each in left if all(each is not other for other in same)]
