"""A fix record is edited by people too."""

from datetime import UTC, datetime

import pytest
import yaml

from retro_ledger.store import fixes

RECORD = """\
# Reviewed on Monday.
schema_version: "1.3"
title: Free the port  # keep it short
destination: canonical-source
entries: [aaaa1111:DL-001]
staged_at: "2026-08-20T10:00:00Z"
targets: [fixed.txt]
run:
  - test -f fixed.txt
owner: platform
patch: |
  diff --git a/fixed.txt b/fixed.txt
"""
PATH = fixes.record_path("port")


@pytest.mark.parametrize(
    ("old", "new", "line", "reason"),
    [
        ("run:", "runs:", 8, "did you mean `run`"),
        ("run:", "Run:", 8, "did you mean `run`"),
        ("run:", "commands:", 8, "did you mean `run`"),
        ("patch:", "pacth:", 11, "did you mean `patch`"),
        ("run:\n  - test", "run: test", 8, "Expected `array`"),
        ("[fixed.txt]", '["a\\0b"]', 7, "not a path inside"),
        ("[fixed.txt]", "[../out]", 7, "not a path inside"),
        ("[fixed.txt]", "[/etc/hosts]", 7, "not a path inside"),
        ("- test -f fixed.txt", '- "test\\0"', 8, "NUL"),
        ("00Z", "00", 6, "time zone"),
    ],
)
def test_a_mistake_is_named_at_its_line(project, old, new, line, reason):
    project.write(PATH, RECORD.replace(old, new))
    skipped = []
    assert fixes.read_all(project.root, skipped) == {}
    assert [(it.path, it.line, reason in it.reason) for it in skipped] == [(PATH, line, True)]


def test_a_record_with_the_other_suffix_is_not_passed_over(project):
    project.write(PATH.replace(".yaml", ".yml"), RECORD)
    assert "rename it" in project.ledger.check().errors[0].reason


@pytest.mark.parametrize(
    "page", [RECORD, "\ufeff" + RECORD.replace("\n", "\r\n"), RECORD + "# The end.\n", RECORD + "notes: x"]
)
def test_a_proof_is_added_and_changed_in_place(project, page):
    project.write(PATH, page)
    for result in ("failed", "proved"):
        proof = fixes.Proof(result, "ab" * 20, datetime(2026, 9, 1, tzinfo=UTC))
        fixes.write_proof(project.root, "port", proof)
        assert fixes.read_all(project.root, [])["port"].proof == proof
    written = project.read(PATH)
    assert set(page.splitlines()) < set(written.splitlines())
    assert {**yaml.safe_load(written), "proof": None} == {**yaml.safe_load(page), "proof": None}
