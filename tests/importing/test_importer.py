import csv
import json

import pytest

from ledgers import front, saved
from support import Project, validate

ONE = "The linter rewrites lock files when it is run from a subfolder."
TWO = "Docker pulls time out behind the proxy."
LOG = f"# Papercuts\n\n- 2026-07-10: {ONE}\n- 2026-07-11: {TWO}\n"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def cut(name, text=ONE, **more):
    return {"kind": "cut", "id": name, "ts": "2026-08-18T17:06:02.3081234Z", "text": text, **more}


def test_with_no_path_it_finds_each_tools_logs_and_leaves_them_alone(project):
    failure = {
        "type": "failure",
        "description": TWO,
        "resolution": "Use the mirror",
        "recorded_at": "2026-02-10",
    }
    for name, text in {
        "docs/papercuts.md": LOG,
        "apps/web/.papercuts.jsonl": lines(cut("a")),
        ".mulch/expertise/ci.jsonl": lines(failure, {"type": "convention", "content": "Tabs"}),
        ".learnings/ERRORS.md": f"## [ERR-20260301-001] lint\n### Summary\n{ONE}\n",
        ".claude/napkin.md": f"## Mistakes\n- 2026-03-02 - {TWO}\n",
        ".agents/friction-log/20260803205214-lint/friction.md": f"---\ntitle: {ONE}\n---\n",
        "node_modules/tool/PAPERCUTS.md": f"- 2026-01-01: {ONE}\n",
        ".claude/commands/papercuts.md": f"- 2026-01-01: {ONE}\n",
    }.items():
        project.write(name, text)
    before = project.files()
    assert "Would import 7 entries from 2026-02-10 to 2026-08-18" in project.run("import", "--dry-run").stdout
    assert project.files() == before
    said = project.run("import")
    assert ("docs/papercuts.md: 2 entries\n" in said.stdout, said.stderr) == (True, "")
    assert before.items() <= project.files().items()
    retros = project.ledger.harvest().retros
    assert {retro.agent for retro in retros} == {"papercuts", "mulch", "learnings", "napkin", "frog"}
    assert retros[0].entries[0].workaround == "Use the mirror"
    assert project.ledger.check(strict=True).errors == ()
    assert "Nothing new" in project.run("import").stdout


def test_a_second_import_adds_only_what_is_new_however_the_log_was_edited(project):
    project.write("PAPERCUTS.md", LOG)
    project.ledger.import_logs()
    rewrapped = ONE.replace("when ", "when\n  ")
    project.write(
        "PAPERCUTS.md",
        f"- 2026-07-11: The proxy drops the index too.\n- 2026-07-12: {ONE}\n"
        f"- 2026-07-10 — {rewrapped}\n- 2026-07-11: RESOLVED 2026-07-20 by a mirror. {TWO}\n",
    )
    (log,) = project.ledger.import_logs().logs
    assert (log.entries, log.new, log.closed) == (4, 2, 1)
    (closed,) = [it for it in saved(project) if it["system"]["compound"]["status"] == "encoded"]
    assert (closed["description"], closed["system"]["compound"]["last_harvested_at"]) == (
        TWO,
        "2026-07-20T00:00:00Z",
    )
    (ref,) = [
        it.ref for retro in project.ledger.harvest().retros for it in retro.entries if it.description == TWO
    ]
    project.ledger.mark("open", ref)
    before = project.files()
    project.ledger.import_logs()
    assert project.files() == before


def test_two_people_who_import_one_log_write_the_same_files(project, tmp_path):
    other = Project.create(tmp_path / "other")
    other.clock.time = other.clock.time.replace(year=2027)
    for each in (project, other):
        each.write("PAPERCUTS.md", LOG)
        each.ledger.import_logs()
    assert project.files() == other.files()


def test_an_undated_entry_has_the_date_of_its_commit(project):
    project.write("PAPERCUTS.md", f"- {ONE}\n")
    project.git("add", "-A")
    project.git("commit", "-m", "Note", "--date", "2026-03-04T10:00:00Z")
    assert [str(retro.day) for retro in project.ledger.import_logs().retros] == ["2026-03-04"]
    project.write("PAPERCUTS.md", f"- {ONE} It still does.\n")
    assert project.ledger.import_logs().retros == ()


def test_cuts_keep_their_failure_and_resolution_but_no_secret_or_home_folder(project):
    evidence = {"cmd": "API_TOKEN=abc123def456 lint", "stderr": "fatal: no /home/ann/.lintrc"}
    first = cut(
        "a", f"{ONE} \ud83d", agent="Codex", cwd="/home/ann/shop", evidence=evidence, severity="blocker"
    )
    resolve = {"kind": "resolve", "id": "a", "ts": "2026-08-19T00:00:00Z", "note": "See #4"}
    log = lines(resolve, first, cut("a", TWO), resolve | {"id": "elsewhere"}) + '{"kind": "cut", "te\n'
    project.write(".papercuts.jsonl", log)
    done = project.ledger.import_logs()
    ((entry,),) = (retro.entries for retro in done.retros)
    assert (entry.agent, entry.severity, entry.status, entry.resolved_by) == (
        "codex",
        "blocking",
        "encoded",
        "closed in its log: See #4",
    )
    assert (entry.failure.error, entry.evidence) == ("fatal: no ~/.lintrc", (".papercuts.jsonl:2",))
    assert [warning.line for warning in done.warnings] == [5]
    text = project.read(entry.path)
    assert ("abc123def456" in text, "ann" in text) == (False, False)
    validate(front(text), "retro")


def test_text_too_long_for_an_entry_is_kept_beside_it(project):
    project.write("PAPERCUTS.md", f"- 2026-07-10: {'word ' * 600}END\n")
    project.ledger.import_logs()
    assert saved(project)[0]["system"]["retro"]["original"]["description"].endswith("END")


def test_a_refused_file_is_named_and_stops_no_other(project):
    project.write("PAPERCUTS.md", LOG)
    project.write(".claude/napkin.md", b"caf\xe9")
    assert ".claude/napkin.md:1: not UTF-8" in project.run("import", status=1).stderr
    assert len(saved(project)) == 2
    assert "does not exist" in project.run("import", "nowhere.md", status=1).stderr


def test_with_no_log_it_says_what_it_looked_for_and_writes_nothing(project):
    before = project.files()
    assert "PAPERCUTS.md" in project.run("import").stderr
    assert project.files() == before


def test_each_public_log_gives_its_number_of_entries(project, corpus):
    key = corpus.parent / "labels/log-entries.tsv"
    if not key.exists():
        pytest.skip("the corpus has no labels beside it")
    expected = {row["file"]: int(row["entries"]) for row in csv.DictReader(key.open(), delimiter="\t")}
    done = project.ledger.import_logs([corpus / name for name in expected])
    assert [log.new for log in done.logs] == list(expected.values())
    assert project.ledger.check(strict=True).errors == ()


def test_a_note_that_its_log_calls_resolved_is_no_fix_to_follow(project):
    note = "Docker pulls time out behind the proxy."
    project.write("PAPERCUTS.md", f"- [x] 2026-07-10: {note}\n- 2026-07-20: {note}\n")
    project.run("import")
    found = project.ledger.value()
    assert found.fixes == ()
    assert [(it.state, it.possibly_regressed) for it in found.harvest.problems] == [("open", False)]
