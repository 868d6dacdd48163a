"""The labelled parts of an entry in Markdown, such as `**Status**: open` or `### Suggested Fix`."""

import re
from collections.abc import Sequence

from retro_ledger.importing.markdown import Line, lines_of

#: What each label that logs use stands for. Of several remedies, the earlier label's comes first.
_LABELS = {
    "text": "summary, cut, friction, papercut, problem, issue, what, what happened, what went wrong, "
    "description, current behavior, current behaviour, symptom, mistake, gotcha, requested capability, "
    "lesson, learning",
    "remedy": "do instead, what to do instead, instead, workaround, fix, solution, remedy, suggested fix, "
    "suggested action, possible solution, possible fix, proposed fix, likely fix, plausible fix, idea, "
    "suggestion, prevention, suggested implementation, correct approach",
    "error": "error, error message",
    "command": "command, command attempted, command/operation attempted",
    "status": "status",
    "severity": "severity, priority",
    "time": "logged, date",
    "resolved": "resolved",
    "resolution": "resolution, notes",
    "problem": "pattern-key",
    "target": "area, surface",
    "source": "source",
    "other": "context, details, impact, metadata, reporter, model, agent, tags, cause, root cause, evidence, "
    "expected behavior, expected behaviour, minimal reproducible example, repro, reproduction, doing, task, "
    "user context, complexity estimate, recurrence, recurrence-count, see also, related files, reproducible",
}
ROLES = {label: role for role, labels in _LABELS.items() for label in labels.split(", ")}
#: Nobody wraps text at fewer columns.
_WRAP_WIDTH = 50
_LABELLED = re.compile(r"[*_]{0,2}([A-Za-z][A-Za-z /-]{1,28}?)[*_]{0,2} ?[:：](?:\*\*|__|\*(?= ))?\s*")


def label_of(title: str) -> str:
    """A heading or a table's column as a label."""
    return " ".join(title.strip("*_:：? ").lower().split())


def labelled(line: Line) -> tuple[str, str] | None:
    """The known label that starts a line, and the rest of the line."""
    found = None if line.code else _LABELLED.match(line.content)
    if found and label_of(found[1]) in ROLES:
        return label_of(found[1]), line.content[found.end() :]
    return None


def split(lines: Sequence[Line]) -> dict[str, list[Line]]:
    """An entry's lines by their label, which is empty for those that have none.

    A heading labels everything up to the next one. A label in a line holds for that line and those that
    continue it, or, if nothing follows it in the line, for the block below.
    """
    parts: dict[str, list[Line]] = {"": []}
    section = label = ""
    indent, opens_block = 0, False
    for line, previous in zip(lines, [Line(0, ""), *lines], strict=False):
        heading, found = line.heading, labelled(line)
        # In running text, a wrapped line may happen to start with such a word.
        runs_on = len(previous.text) >= _WRAP_WIDTH and previous.text[-1].isalpha()
        wrapped = runs_on and line.content[:1].islower() and not line.item
        if heading:
            section = label = label_of(heading[2])
            parts.setdefault(label, []).append(Line(line.number, ""))
        elif found and not wrapped and ROLES.get(section) != "error":
            label, rest = found
            indent, opens_block = line.indent, not rest
            parts.setdefault(label, []).extend([Line(line.number, ""), Line(line.number, rest)])
        else:
            starts_block = line.text and not line.code and (line.item or not previous.text)
            if starts_block and line.indent <= indent and not opens_block:
                label = section
            parts[label].append(line)
    return {label: _unquoted(found) for label, found in parts.items()}


def _unquoted(lines: list[Line]) -> list[Line]:
    """Some tools put the whole text in a block quote, so that it cannot be taken for structure."""
    if not all(line.text.lstrip().startswith(">") for line in lines if line.text):
        return lines
    texts = [re.sub(r"^\s*> ?", "", line.text) for line in lines]
    # Quoted text is the writer's own, so nothing in it is a comment or a conflict.
    if any(text.lstrip().startswith(("<!--", "<<<<<<<")) for text in texts):
        return [Line(line.number, text) for line, text in zip(lines, texts, strict=True)]
    return lines_of("\n".join(texts))
