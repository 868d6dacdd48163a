import time
from datetime import UTC, datetime

import pytest

from retro_ledger.errors import InputError
from retro_ledger.scan.scanning import read_session
from retro_ledger.workspace import Workspace

from sessions import dashed
from transcripts import session, sub_agent

SECRET = "ghp_" + "a1B2" * 9


def buffered(project):
    return "".join(path.read_text() for path in project.root.glob("docs/harness/_buffers/*.md"))


def test_the_document_gives_each_findings_lines_and_writes_nothing(project, tmp_path):
    path = session().missing().missing().write(tmp_path / "s1.jsonl")
    before = project.files()
    (scanned,) = project.json("scan", path)["sessions"]
    (finding,) = scanned["findings"]
    assert (scanned["agent"], scanned["not_measurable"]) == ("claude-code", ["permission-reapproval"])
    assert (finding["signal"], finding["count"]) == ("tool-error", 2)
    assert [(place["path"], place["line"]) for place in finding["evidence"]] == [
        (str(path), 3),
        (str(path), 5),
    ]
    assert project.files() == before


def test_the_ten_costliest_findings_are_shown_and_the_rest_wait_for_all(project, tmp_path):
    transcript = session().edit(error="String to replace not found in file.")
    for program in [*(f"tool{letter}" for letter in "abcdefghijkl"), "tooll"]:
        transcript.missing(program)
    path = transcript.write(tmp_path / "s1.jsonl")
    (usual,), (every,) = project.ledger.scan([path]).sessions, project.ledger.scan([path], weak=True).sessions
    assert (len(usual.findings), usual.omitted, usual.findings[0].key) == (10, 3, "missing-command-tooll")
    assert (len(every.findings), every.omitted, every.findings[-1].weak) == (13, 0, True)


def test_a_sub_agents_friction_joins_its_parents(project, tmp_path):
    child = sub_agent("s1", "a").missing().write(tmp_path / "s1/subagents/agent-a.jsonl")
    path = session().missing().write(tmp_path / "s1.jsonl")
    (finding,) = project.ledger.scan([path]).sessions[0].findings
    assert [str(place) for place in finding.evidence] == [f"{path}:3", f"{child}:3"]


def test_keeping_three_times_and_again_after_growth_adds_only_what_is_new(project, tmp_path):
    transcript = session().missing().says("Done.").user("no, use pnpm")
    path = transcript.write(tmp_path / "s1.jsonl")
    assert [project.ledger.scan([path], keep=True).kept for _ in range(3)] == [2, 0, 0]
    project.run("drain", "--action", "all")
    transcript.missing().missing("rg").user("no, use pnpm").write(path)
    assert project.ledger.scan([path], keep=True).kept == 1


def test_harvest_joins_a_cause_that_two_sessions_kept(project, tmp_path):
    for day, name in enumerate("ab", 1):
        transcript = session(name, start=datetime(2026, 8, day, tzinfo=UTC)).missing()
        project.run("scan", transcript.write(tmp_path / f"{name}.jsonl"), "--keep")
        project.run("drain", "--action", "all")
    assert [problem["count"] for problem in project.json("harvest")["problems"]] == [2]


def test_no_output_or_buffer_holds_a_secret_a_control_character_or_the_home_folder(project, home):
    said = f"no, use \x1b[2J token {SECRET} and https://bob:hunter2pass@example.com"
    transcript = (
        session().says("Done.").user(said).repeat(3, lambda it: it.bash(f"./{SECRET}", SECRET, exit=1))
    )
    path = transcript.bash("login", "error: password=hunter2pass", exit=1).write(home / "s1.jsonl")
    options = ([], ["--json", "--all"], ["--packet"], ["--keep"], ["--focus", f"token {SECRET}"])
    outputs = [project.run("scan", path, *each).stdout for each in options]
    for output in (*outputs, project.run("metrics", path).stdout, buffered(project)):
        assert "REDACTED" in output
        assert not any(leak in output.lower() for leak in ("a1b2a1b2", "hunter2", "\x1b"))
    assert "~/s1.jsonl:3" in buffered(project)


def test_last_scans_this_repositorys_transcript(project, home):
    session(cwd=str(project.root)).missing().write(
        home / ".claude/projects" / dashed(project.root) / "s.jsonl"
    )
    assert "`python` is not installed" in project.run("scan", "--last").stdout


def test_a_focus_keeps_what_bears_on_it_weak_or_not(project, tmp_path):
    transcript = session().missing().bash("alembic upgrade", "error: migration 42 has two heads", exit=1)
    scan = project.ledger.scan([transcript.write(tmp_path / "s1.jsonl")], focus="the alembic migration")
    assert [finding.evidence[0].line for finding in (scan.focus, *scan.sessions[0].findings)] == [5, 5]


def test_a_focus_needs_no_transcript(project):
    project.write(
        ".claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Deploy and roll back\n---\n"
    )
    focus = ("--focus", "the deploy skill says nothing about rollback", "--keep")
    document = project.json("scan", *focus)
    assert (document["focus"]["destination"], document["kept"]) == ("skill-update", 1)
    assert document["related"] == ["skill deploy: Deploy and roll back"]
    assert project.json("scan", *focus)["kept"] == 0


def test_a_scan_needs_something_to_read(project):
    assert "--last" in project.run("scan", status=2).stderr
    assert "no such file" in project.run("scan", "absent.jsonl", status=1).stderr
    with pytest.raises(InputError, match="not several"):
        project.ledger.scan(["README.md"], last=True)


def test_a_disabled_ledger_is_not_scanned(project, tmp_path):
    project.write("docs/harness/.disabled", "")
    for command in ("scan", "metrics"):
        project.run(command, session().write(tmp_path / "s1.jsonl"), "--json", status=3)


def test_a_hook_stops_reading_at_its_deadline(project, tmp_path):
    path = session().missing().missing("rg").write(tmp_path / "s1.jsonl")
    workspace = Workspace(project.root, project.clock)
    for deadline, expected in ((time.monotonic(), (0, False)), (None, (2, True))):
        found, complete = read_session(workspace, path, deadline=deadline)
        assert (len(found.strong), complete) == expected


def across(project, tmp_path, *transcripts):
    paths = [each.write(tmp_path / f"{number}.jsonl") for number, each in enumerate(transcripts)]
    return [(finding.signal, finding.count) for finding in project.ledger.scan(paths).cross_session]


def working_in(folder, name, *files):
    transcript = session(name, cwd=folder).missing()
    for file in files:
        transcript.read(f"{folder}/{file}")
    return transcript


@pytest.mark.parametrize(
    ("folder", "files", "signal"),
    [
        ("/home/ann/shop/.claude/worktrees/x", 0, "same-friction"),
        ("/home/ann/.codex/worktrees/045e/shop", 0, "same-friction"),
        ("/home/ann/shop/packages/api", 0, "same-friction"),
        ("/home/ann/workspaces/shop/lisbon", 0, "same-friction"),
        ("C:\\Users\\bob\\code\\shop", 0, "same-friction"),
        ("/home/ann/store", 3, "same-friction"),
        ("/home/ann/blog", 1, "cross-project"),
    ],
)
def test_only_another_repository_is_another_project(project, tmp_path, folder, files, signal):
    used = ["src/index.ts", "src/cart.ts", "docs/tax.md"]
    here, there = working_in("/home/ann/shop", "a", *used), working_in(folder, "b", *used[:files])
    assert across(project, tmp_path, here, there) == [(signal, 2)]


def test_a_copy_of_a_session_is_no_second_session(project, tmp_path):
    assert across(project, tmp_path, session("a").missing(), session("a").missing()) == []


def test_the_list_cites_the_line_that_a_problem_comes_from(project, tmp_path):
    project.write("CLAUDE.md", "# Rules\n\nSeed with `python seed.py`.\n")
    commit = project.commit()
    paths = [session(name).missing().write(tmp_path / f"{name}.jsonl") for name in "abc"]
    (problem,) = project.json("scan", *paths)["problems"]
    assert (problem["source"], problem["quiet"]) == (
        {"path": "CLAUDE.md", "line": 3, "commit": commit},
        False,
    )
    assert f"Comes from CLAUDE.md:3, added in {commit[:8]}." in project.run("scan", *paths).stdout


@pytest.mark.parametrize(
    ("rule", "transcript", "broken"),
    [
        ("Use `pnpm`, not `npm`.", session().bash("npm test"), True),
        ("Never run `pytest` directly.", session().bash("uv run pytest"), False),
        ("In CI, never run `npm install`.", session().bash("npm install"), False),
        ("Never run `npm install`.", session().bash("cd web && npm install left-pad"), True),
        ("Never run `npm install`.", session().bash("echo 'npm install'; npm test"), False),
        ("Never run `git push` without asking.", session().bash("git push"), False),
        ("Always write tests.", session().says("Done.").user("no, use pnpm"), False),
    ],
)
def test_a_written_rule_that_was_broken_anyway_is_found(project, tmp_path, rule, transcript, broken):
    project.write("AGENTS.md", f"# Rules\n\n- {rule}\n")
    assert across(project, tmp_path, transcript) == ([("rule-broken", 1)] if broken else [])


def test_one_call_breaks_a_rule_once_and_only_a_focus_on_it_shows_it(project, tmp_path):
    project.write("AGENTS.md", "- Never use `python`. Use `python3`.\n")
    assert across(project, tmp_path, session().missing()) == [("rule-broken", 1)]
    assert project.ledger.scan([tmp_path / "0.jsonl"], focus="slow deploys").cross_session == ()


def test_friction_after_a_fix_shows_that_it_did_not_help_and_friction_before_does_not(project, tmp_path):
    before = session("a", start=datetime(2001, 1, 1, tzinfo=UTC)).missing()
    project.run("scan", before.write(tmp_path / "a.jsonl"), "--keep")
    project.run("drain", "--action", "all")
    project.run("mark", "encoded", "DL-001", "--resolved-by", project.commit("Add a python shim"))
    assert across(project, tmp_path, before) == []
    after = session("b", start=datetime(2101, 1, 1, tzinfo=UTC)).missing()
    assert across(project, tmp_path, after) == [("fix-ineffective", 1)]


def test_one_sessions_text_gives_the_remedy_and_the_line_within_80_columns(project):
    session().missing().write(project.root / "s1.jsonl")
    text = project.run("scan", "s1.jsonl").stdout
    assert "→ Use `python3` instead of `python`" in text
    assert "line 3" in text
    assert max(map(len, text.splitlines())) <= 80


def test_a_scan_of_a_folder_reports_its_progress(project, tmp_path):
    for name in "abc":
        session(name).missing().write(tmp_path / f"history/{name}.jsonl")
    steps = []
    project.ledger.scan([tmp_path / "history"], progress=lambda *step: steps.append(step))
    assert ("Reading sessions", 3, 3) in steps
