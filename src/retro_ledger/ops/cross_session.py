"""Set a scan against what came before it: other sessions, written rules and landed fixes."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from retro_ledger import files, git
from retro_ledger.analysis import recurrence
from retro_ledger.analysis.findings import Finding, Sighting
from retro_ledger.analysis.recurrence import Remedy, Rule
from retro_ledger.errors import FormatError
from retro_ledger.model import Entry
from retro_ledger.ops.survey import Surveyed
from retro_ledger.store import layout
from retro_ledger.times import parse_time
from retro_ledger.workspace import Workspace

_RULE_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", "docs/feedback/*.md")
_MOST_RULES = 2000


def across(workspace: Workspace, surveyed: Sequence[Surveyed]) -> list[Finding]:
    """Findings that no one session shows, ranked."""
    sightings = [sighting for each in surveyed for sighting in each.sightings]
    traces = [trace for each in surveyed for trace in each.traces]
    rules = list(_rules(workspace.root, surveyed))[:_MOST_RULES] if surveyed else []
    found = [
        *_came_back(workspace, sightings),
        *recurrence.broken_rules(rules, sightings, traces),
        *(recurrence.repeated(sightings) if len(surveyed) > 1 else ()),
    ]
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
    from retro_ledger.ops.reading import read

    left = list(sightings)
    for entry in reversed(read(workspace).entries):
        if entry.status != "encoded":
            continue
        same = [each for each in left if recurrence.describes(each, entry.problem, entry.description)]
        if same:
            remedy = Remedy(entry.ref, str(workspace.root / entry.path), _landed(workspace.root, entry))
            yield from recurrence.ineffective(remedy, same)
            left = [each for each in left if all(each is not other for other in same)]


def _landed(root: Path, entry: Entry) -> datetime:
    """When the commit that resolves the entry was made or, with none named, when it was marked."""
    commit = re.search(r"\b[0-9a-f]{7,40}\b", entry.resolved_by or "")
    named = commit and git.ask(root, "log", "-1", "--format=%cI", commit[0], "--")
    committed = git.ask(root, "status", "--porcelain", "--", entry.path) == ""
    marked = committed and git.ask(root, "log", "-1", "--format=%cI", "--", entry.path)
    return parse_time(named or marked or "") or datetime.fromtimestamp(
        (root / entry.path).stat().st_mtime, UTC
    )
