import os

import pytest

RETRO = "docs/harness/agents/codex/2026-09-01/T12-00-00Z-0a1b2c3d.retro.md"
TEXT = """---
schema_version: "1.0"
retro_id: 2026-09-01T12:00:00Z-codex-0a1b2c3d
agent: codex
started_at: "2026-09-01T12:00:00Z"
entries:
  - id: DL-001
    kind: difficulty
    description: The seed script needs python3
    workaround: Call python3
    system:
      compound:
        status: open
---
"""


def errors(project):
    return [(it.path, it.line, it.reason) for it in project.ledger.check().errors]


@pytest.mark.parametrize(
    ("old", "new", "line", "says"),
    [
        ("entries:", "entires:", 6, "did you mean entries?"),
        ("entries:", "observations:", 6, "did you mean entries?"),
        ("entries:", "---\nentries:", 7, "above the closing ---"),
        ("workaround:", "workround:", 10, "did you mean workaround?"),
        ("Call python3", "[python3] is its name", 10, "bad YAML"),
        ("Call python3", "{call: python3}", 10, "not text; quote it"),
        ("    system:", "    status: wontfix\n    system:", 11, "system.compound.status says open"),
        ("system:", "sytem:", 11, "did you mean system?"),
        ("      compound:", "      status: wontfix\n      compound:", 12, "belongs under system.compound"),
        ("      compound:", "    compound:", 12, "indent it under system"),
        ("status:", "staus:", 13, "did you mean status?"),
        ("open", "open\n  - {id: dl-001, kind: gift, description: Twice}", 14, "duplicate entry id"),
    ],
)
def test_what_would_be_passed_over_fails_at_its_line(project, old, new, line, says):
    project.write(RETRO, TEXT.replace(old, new))
    ((path, at, reason),) = errors(project)
    assert (path, at) == (RETRO, line)
    assert says in reason


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    system:", "    status: Open\n    system:"),
        ("    system:\n      compound:\n        status: open", "    status: wontfix"),
        ("    system:", "    fingerprint: abc\n    notes: [a, b]\n    system:"),
    ],
)
def test_what_is_read_or_is_another_tools_own_passes(project, old, new):
    project.write(RETRO, TEXT.replace(old, new))
    assert errors(project) == []


def test_marking_an_entry_with_a_status_beside_its_description_leaves_it_sound(project):
    project.write(RETRO, TEXT.replace("    system:\n      compound:\n        status", "    status"))
    project.ledger.mark("wontfix", "DL-001")
    assert errors(project) == []


def test_a_retro_or_lesson_in_the_wrong_place_fails(project, tmp_path):
    lesson = "---\nid: cents\nstatus: approved\n---\nAmounts are cents.\n"
    strays = {
        ".agents/lessons/010-cents.md.txt": lesson,
        ".agents/lessons/money/010-cents.md": lesson,
        "docs/harness/agents/codex/monday.md": TEXT,
    }
    for name, text in {**strays, "docs/harness/agents/notes.md": "# Notes\n", f"{RETRO}.bak": TEXT}.items():
        project.write(name, text)
    (project.root / "docs/harness/agents/pi").symlink_to(tmp_path)
    assert [path for path, _, _ in errors(project)] == [*strays, "docs/harness/agents/pi"]


@pytest.mark.parametrize("folder", ["docs/harness/agents", "docs/harness/agents/codex", ".agents/lessons"])
def test_a_folder_that_cannot_be_listed_fails(project, monkeypatch, folder):
    project.write(RETRO, TEXT)
    project.write(".agents/lessons/README.md", "Lessons\n")

    # Permissions would not stop a test that runs as root.
    def refusing(listing):
        def refuse(path="."):
            if str(path) == str(project.root / folder):
                raise PermissionError(13, "Permission denied", str(path))
            return listing(path)

        return refuse

    for name in ("scandir", "listdir"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    ((path, _, reason),) = errors(project)
    assert path.rstrip("/") == folder
    assert "cannot be read" in reason


def test_a_fix_record_must_be_there_and_say_what_it_means(project):
    record = "docs/harness/fixes/seed.yaml"
    project.write(RETRO, TEXT.replace("open", "suggested\n      retro:\n        fix: seed"))
    assert "missing" in errors(project)[0][2]
    fields = (
        "schema_version: '1.0'\ntitle: Seed\ndestination: project-rule\nentries: [0a1b2c3d:DL-001]\n"
        "staged_at: 2026-09-01T12:00:00Z\ntargets: [AGENTS.md]\nrun: [make seed]\n"
    )
    project.write(record, fields)
    assert errors(project) == []
    for old, new, line in (("run:", "runs:", 7), ("AGENTS.md", '"a\\0b"', 6)):
        project.write(record, fields.replace(old, new))
        assert [it[:2] for it in errors(project)] == [(record, line)]


def test_an_unknown_setting_fails_check_and_only_warns_elsewhere(project):
    project.write("docs/harness/config.toml", "[verify]\ntimeout = 3\n")
    said = "docs/harness/config.toml:2: unknown setting verify.timeout; did you mean timeout_seconds?"
    assert project.run("check", status=1).stdout == f"{said}\n"
    assert project.run("lessons").stderr == f"warning: {said}\n"


def test_strict_adds_each_departure_from_the_schema(project):
    project.write(RETRO, TEXT.replace("    system:", "    severity: None\n    fp: abc\n    system:"))
    assert project.json("check")["ok"]
    assert [(it["line"], it["reason"]) for it in project.json("check", "--strict", status=1)["errors"]] == [
        (7, "Additional properties are not allowed ('fp' was unexpected)"),
        (11, "severity: 'None' is not one of ['blocking', 'degrading', 'annoying']"),
    ]
