"""Each layout of a Markdown log gives the same two notes."""

import pytest

from retro_ledger import FormatError
from retro_ledger.importing import importer

ONE = "The linter rewrites lock files when it is run from a subfolder."
TWO = "Docker pulls time out behind the proxy."
INTRODUCTION = "# Papercuts\n\nSmall friction. Add yours below.\n\n<!--\n- 2026-01-01: an example\n-->\n\n"
WRAPPED = ONE.replace("when ", "when\n  ")
LAYOUTS = {
    "dated items": f"- 2026-07-10: {WRAPPED}\n- 2026-07-11: {TWO}\n",
    "newest first": f"## Open\n\n- 2026-07-11 — {TWO}\n\n- 2026-07-10 â€” {WRAPPED}\n",
    "bold dates": f"* **2026-07-10** - {ONE}\n* [ ] **2026-07-11**: {TWO}\n",
    "numbered": f"1. [2026/07/10] {ONE}\n2. (Jul 11, 2026) {TWO}\n",
    "bare lines": f"2026-07-10T09:00:00.120Z - gpt-5 - A B\n\n{ONE}\n\n2026-07-11 09:00 - o3 - Bo\n{TWO}\n",
    "bare dates": f"2026-07-10: {WRAPPED}\n\n2026-07-11: {TWO}\n",
    "time and model": f"## 2026-07-10T09:00Z — Opus 4.5 — Ann\n\n{ONE}\n## 2026-07-11T09:00Z — o3\n{TWO}\n",
    "quotes": f"## 2026-07-10T09:00Z — low\n\n- Model: x\n\n> {ONE}\n\n## 2026-07-11 — high\n\n> {TWO}\n",
    "a list a day": f"## 2026-07-10\n\n- {WRAPPED}\n\n## 2026-07-11\n\n- {TWO}\n",
    "titles under days": f"## 2026-07-10\n### {ONE}\n## 2026-07-11\n### {TWO}\n",
    "labels": f"## 2026-07-10 — lint\n- **Cut:** {ONE}\n- **Context:** CI\n## 2026-07-11\n- **Cut:** {TWO}\n",
    "checkboxes": f"## Open\n### [ ] {ONE} — 2026-07-10\n- Impact: slow\n### [ ] {TWO} — 2026-07-11\n",
    "a date field": f"---\nDate: 2026-07-10\nModel: x\n\n{ONE}\n\n---\nModel: y\nDate: 2026-07-11\n\n{TWO}\n",
    "small labels": f"- date: 2026-07-10\n  task: lint\n  cut: {ONE}\n- date: 2026-07-11\n  cut: {TWO}\n",
    "numbered titles": f"## 1. {ONE} (2026-07-10)\n## 2. {TWO} (2026-07-11)\n",
    "a fold": f"- 2026-07-10: {ONE}\n<details>\n<summary>Old</summary>\n\n- 2026-07-11: {TWO}\n</details>\n",
    "a table": f"| Date | Problem |\n|---|---|\n| 2026-07-10 | {ONE} |\n\n| 2026-07-11 |  {TWO}  |\n",
    "a format": f"## Format\n```\n## 2026-01-01 — title\n```\n## 2026-07-10\n{ONE}\n## 2026-07-11\n{TWO}\n",
}
LEARNINGS = """# Errors

<!-- ## [ERR-YYYYMMDD-XXX] template -->

## [ERR-20260719-001] port_refused

**Logged**: 2026-07-19T20:30:00+08:00
**Priority**: critical
**Status**: resolved

### Summary
The preview server could not
listen on a port.

### Error
```text
Error: listen EPERM
## not a heading
```

### Context
- Command: `npm run preview`
- It is a sandbox.

### Suggested Fix
Ask for network access first.

### Metadata
- Pattern-Key: infra.port

### Resolution
- **Resolved**: 2026-07-20
- **Notes**: Allowed in the settings.

---

**Logged**: 2026-07-21
**Status**: wont_fix

### Summary
An edit destroyed this heading.

### Error
```text
and left this fence open

## [LRN-20260719-001] best_practice

## Summary
The id is used twice.
"""
NAPKIN = """# Napkin

## Corrections
| Date | Source | What Went Wrong | What To Do Instead |
|------|--------|-----------------|--------------------|
| 2026-02-20 | user | Piped `a | b` through less \\| more | Write to a file |

| 2026-02-21 | Forgot the source column here | Fill it in |
| | | | |

## User Preferences
- Short answers
- 2026-02-22: No emoji
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="PAPERCUTS.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return importer.read_log(tmp_path / name)

    return read


@pytest.mark.parametrize("saved_as", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_entries_and_their_dates(read, layout, saved_as):
    log = read(saved_as(INTRODUCTION + LAYOUTS[layout]))
    notes = sorted((str(note.time.date()), note.text, note.status) for note in log.notes)
    assert (notes, log.left_out) == ([("2026-07-10", ONE, "open"), ("2026-07-11", TWO, "open")], [])


@pytest.mark.parametrize(
    "text",
    [
        f"- {WRAPPED}\n- {TWO}\n",
        f"## Tooling\n\n- {ONE}\n\n## Docker\n\n- {TWO}\n",
        f"## {ONE}\n## Slow pulls\n\n{TWO}\n",
        f"- Problem: {ONE}\n- Fix: run it at the top\n- Problem: {TWO}\n",
    ],
)
def test_a_log_without_dates_is_split_too(read, text):
    first, second = read(INTRODUCTION + text).notes
    assert (first.text, second.text.endswith(TWO), first.time) == (ONE, True, None)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"- 2026-07-10 — RESOLVED in #12. {ONE}", "encoded"),
        (f"- 2026-07-10: {ONE} Fixed: it now looks up.", "encoded"),
        (f"- [x] 2026-07-10: {ONE}", "encoded"),
        (f"- ~~2026-07-10: {ONE}~~", "encoded"),
        (f"## Resolved\n### 2026-07-10 — {ONE}", "encoded"),
        (f"## 2026-07-10 — {ONE}\nStatus: won't fix", "wontfix"),
        (f"- 2026-07-10: {ONE} PARTIALLY RESOLVED.", "open"),
        (f"- 2026-07-10: {ONE} The path is resolved: wrongly. `FIXED_PORT` is unset.", "open"),
    ],
)
def test_the_resolved_state_is_kept(read, text, status):
    assert [note.status for note in read(text).notes] == [status]


@pytest.mark.parametrize(
    ("rest", "remedy"),
    [
        ("\n  - Fix: run it at the top\n  - Impact: slow", "run it at the top"),
        (" Workaround: run it\n  at the top", "run it at the top"),
        (" Use the root folder. Seen in CI.", "Use the root folder."),
        (" Nobody knows why.", ""),
    ],
)
def test_the_remedy_is_found(read, rest, remedy):
    assert [note.remedy for note in read(f"- 2026-07-10: {ONE}{rest}\n").notes] == [remedy]


def test_learnings_survive_the_edits_that_agents_make(read):
    port, headless, lesson = read(LEARNINGS, ".learnings/ERRORS.md").notes
    assert (port.text, port.remedy) == (
        "The preview server could not listen on a port.",
        "Ask for network access first.",
    )
    assert (port.command, port.error) == ("npm run preview", "Error: listen EPERM\n## not a heading")
    assert (port.time.isoformat(), port.severity, port.problem) == (
        "2026-07-19T12:30:00+00:00",
        "blocking",
        "infra.port",
    )
    assert (port.status, port.resolution, port.resolved_at.day) == ("encoded", "Allowed in the settings.", 20)
    assert port.extra["context"] == "- It is a sandbox."
    assert (headless.text, headless.status) == ("An edit destroyed this heading.", "wontfix")
    assert (lesson.text, lesson.kind, lesson.time.day) == ("The id is used twice.", "insight", 19)


def test_a_napkin_gives_its_corrections_and_says_what_it_left(read):
    log = read(NAPKIN, "napkin.md")
    assert [(note.text, note.remedy, note.by_user) for note in log.notes] == [
        ("Piped `a | b` through less | more", "Write to a file", True),
        ("Forgot the source column here", "Fill it in", False),
    ]
    assert log.left_out == [(12, 'left out 2 passages under "User Preferences": not dated, or not friction')]


def test_a_napkin_of_rules_gives_each_rule(read):
    text = f"## Shell\n1. **[2026-03-19] {ONE}**\n   Do instead: cd first.\n"
    log = read(f"# Napkin\n## Curation Rules\n- Keep ten.\n{text}", "napkin.md")
    assert ([(note.text, note.remedy) for note in log.notes], log.left_out) == ([(ONE, "cd first.")], [])


def test_frogs_time_is_in_the_name_of_the_folder(read):
    text = "---\ntitle: 'Lint: lock files'\nseverity: major\n---\n"
    text += f"## Current Behavior\n\n{ONE}\n## Possible Solution\ncd\n"
    (note,) = read(text, "20260803205214-lint/friction.md").notes
    assert (note.text, note.remedy, note.severity) == (f"Lint: lock files. {ONE}", "cd", "degrading")
    assert note.time.isoformat() == "2026-08-03T20:52:14+00:00"


def test_one_date_shows_the_order_of_the_others(read):
    notes = read(f"- 03.04.2026: {ONE}\n- 25.04.2026: {TWO}\n").notes
    assert [str(note.time.date()) for note in notes] == ["2026-04-03", "2026-04-25"]


@pytest.mark.parametrize(
    ("text", "name", "line", "reason"),
    [
        (f"- 2026-07-10: {ONE}\n- 03/04/2026: {TWO}\n", "PAPERCUTS.md", 2, "day or the month first"),
        (f"- 2026-13-45: {ONE}\n", "PAPERCUTS.md", 1, "is not a date"),
        (f"- 2026-07-10: {ONE}\n<<<<<<< HEAD\n", "PAPERCUTS.md", 2, "merge conflict"),
        (f"- 2026-07-10: {ONE}\n<!-- old\n- 2026-07-11: {TWO}\n", "PAPERCUTS.md", 2, "never closed"),
        (f"{ONE}\n\n" * 9, "PAPERCUTS.md", 9, "where its entries start"),
        (f"# A project\n\n## How it is built today\n\n{ONE}\n", "README.md", 3, "where its entries start"),
    ],
)
def test_a_file_that_cannot_be_split_is_refused_with_its_line(read, text, name, line, reason):
    with pytest.raises(FormatError, match=reason) as refusal:
        read(text, name)
    assert refusal.value.line == line


@pytest.mark.parametrize("form", ["{} (2026-07-{})\n\n", "- **{}** (2026-07-{}): again\n"])
def test_a_date_may_follow_the_text_or_its_title(read, form):
    log = read(INTRODUCTION + form.format(ONE, 10) + form.format(TWO, 11))
    assert [note.time.day for note in log.notes] == [10, 11]


def test_paragraphs_that_cannot_be_told_from_an_introduction_are_not_dropped_in_silence(read):
    log = read(f"# Papercuts\n\n{ONE}\n\n{TWO}\n\n{ONE}\n")
    assert not log.notes
    assert "introduction" in log.left_out[0][1]
