import json

import pytest
import yaml

from ledgers import BUFFER, PORT, saved
from support import Project


def test_observe_is_silent_needs_no_init_and_leaves_git_clean(project):
    done = project.run("observe", PORT, "--agent", "codex", "--kind=Magic Wand", "--severity", "Blocking")
    assert (done.stdout, done.stderr, project.git("status", "--porcelain")) == ("", "", "")
    (entry,) = yaml.safe_load(project.read(BUFFER))
    assert (entry["id"], entry["kind"], entry["severity"]) == ("MW-001", "magic-wand", "blocking")
    assert entry["system"]["retro"] == {"commit": project.git("rev-parse", "HEAD"), "branch": "main"}
    assert entry["system"]["compound"]["source"] == "agent-self"


@pytest.mark.parametrize(
    ("args", "env", "agent"),
    [
        (["--agent", "../My Agent"], {"RETRO_AGENT": "other"}, "my-agent"),
        ([], {"RETRO_AGENT": "other", "CLAUDECODE": "1"}, "other"),
        ([], {"CLAUDECODE": "1"}, "claude-code"),
        ([], {"CLAUDECODE": "1", "CODEX_THREAD_ID": "t"}, "codex"),
        (["--agent", "4o"], {}, "agent-4o"),
        ([], {}, "unknown"),
    ],
)
def test_the_agent_comes_from_the_flag_the_variable_or_the_host(project, args, env, agent):
    project.run("observe", PORT, *args, env=env)
    assert [entry.agent for entry in project.ledger.pending().entries] == [agent]


@pytest.mark.parametrize(
    "text",
    ["`make` fails: no rule # here", "--force is ignored by deploy", "- id: DL-009\n---\nkind: ü 日本語"],
)
def test_text_comes_back_exactly_from_an_argument_or_stdin_in_any_locale(project, text):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    project.run("observe", text, env=ascii_only, process=True)
    project.run("observe", "-", stdin=f"\ufeff{text}\r\n", env=ascii_only, process=True)
    project.run("observe", "--", text)
    project.run("drain")
    assert [entry["description"] for entry in saved(project)] == [text] * 3
    assert project.json("show", "DL-001", env=ascii_only, process=True)["description"] == text


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ([PORT, "--kind", "gripe"], 2, "difficulty, magic-wand, gift"),
        ([PORT, "--severity", "high"], 2, "blocking, degrading, annoying"),
        ([PORT, "--source", "boss"], 2, "user, agent-self"),
        (["too short"], 1, "10 to 2,000"),
        (["x" * 2001], 1, "this one has 2,001"),
        ([PORT, "--target", "x" * 65], 1, "at most 64"),
        ([PORT, "--workaround", "x" * 1001], 1, "at most 1,000"),
        ([PORT, "--suggested-encoding", "x" * 201], 1, "at most 200"),
        (["not text \udcff at all"], 1, "UTF-8"),
        ([], 2, "say what happened"),
    ],
    ids=range(10),
)
def test_a_bad_entry_is_refused_with_what_is_allowed(project, args, status, message):
    assert message in project.run("observe", *args, status=status).stderr
    assert list(project.files()) == ["README.md"]


def test_json_lines_are_recorded_all_or_none(project):
    lines = [json.dumps({"description": PORT}), "", json.dumps({"description": PORT, "Kind": "gift"})]
    refused = project.run("observe", "--jsonl", stdin="\n".join([*lines, '{"descripton": "x"}']), status=1)
    assert "line 4: 'descripton' is not a field" in refused.stderr
    project.run("observe", "-", "--jsonl", "--target", "infra", stdin="\r\n".join(["```json", *lines, "```"]))
    assert [(it.kind, it.target) for it in project.ledger.pending().entries] == [
        ("difficulty", "infra"),
        ("gift", "infra"),
    ]


def test_no_file_ever_holds_a_secret(project):
    secret = "ghp_" + "aB3" * 12
    project.run("observe", f"Pushed 1234e56 with {secret}", "--workaround", f"export X={secret}")
    assert not any(secret.encode() in content for content in project.files().values())
    assert project.ledger.pending().entries[0].description == "Pushed 1234e56 with [REDACTED]"


@pytest.mark.parametrize("link", [BUFFER, "docs/harness/_buffers", "docs/harness/_buffers/.lock", "docs"])
def test_a_symlink_leads_no_write_out_of_the_ledger(project, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (outside / "file").write_text("mine")
    (project.root / link).parent.mkdir(parents=True, exist_ok=True)
    (project.root / link).symlink_to(outside / "file" if "." in link else outside)
    assert "outside" in project.run("observe", PORT, "--agent", "codex", status=1).stderr
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("file", "mine")]


def test_observe_loads_no_heavy_library(project):
    loaded = project.run("observe", PORT, process=True, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.rpartition("|")[2].strip() for line in loaded.splitlines()}
    assert "retro_ledger.capture.observe" in modules
    assert not modules & {"typer", "rich", "yaml", "ruamel.yaml", "jsonschema", "msgspec"}


def test_an_entry_keeps_its_failure_redacted_bounded_and_without_the_home_folder(project):
    command = "API_TOKEN=abc123def456 /home/ann/bin/deploy"
    noise = "".join(f"step {number} ok\n" for number in range(5000))
    error = f"{noise}fatal: cannot read /home/ann/.deployrc\n{noise}"[:-1]
    short = f"{noise[:3000]}\r\nfatal: cannot read /home/ann/.deployrc\r\n{noise[:3000]}"
    project.run("observe", PORT, "--command", command, "--error", short)
    project.run("observe", PORT, f"--command={command}", "--error", "-", stdin=short)
    project.run(
        "observe", "--jsonl", stdin=json.dumps({"description": PORT, "command": command, "error": short})
    )
    project.run("observe", PORT, "--command", command, "--error", "-", stdin=error)
    entries = project.ledger.drain().retros[0].entries
    assert {entry.failure.command for entry in entries} == {"API_TOKEN=[REDACTED] ~/bin/deploy"}
    assert all("fatal: cannot read ~/.deployrc" in entry.failure.error for entry in entries[:3])
    assert all(len(entry.failure.error) <= 1500 for entry in entries)


def test_a_note_outside_any_project_says_where_it_went_each_time(tmp_path):
    scratch = Project(tmp_path)
    for _ in range(2):
        assert "retro -C PROJECT observe" in scratch.run("observe", PORT).stderr
    scratch.ledger.init()
    assert scratch.run("observe", PORT).stderr == ""
    assert len(scratch.ledger.pending().entries) == 3


def test_a_note_typed_in_an_editors_terminal_is_the_persons(project, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    project.spawn("observe", PORT).wait()
    (entry,) = yaml.safe_load(project.read("docs/harness/_buffers/unknown.session-buffer.md"))
    assert entry["system"]["compound"]["source"] == "user"


@pytest.mark.parametrize(
    ("change", "branch"),
    [("switch -c topic/é", "topic/é"), ("pack-refs --all", "main"), ("switch --detach", None)],
)
def test_a_note_has_the_commit_and_branch_however_git_stores_them(project, change, branch):
    project.git(*change.split())
    project.ledger.observe(PORT, agent="codex")
    own = yaml.safe_load(project.read(BUFFER))[0]["system"]["retro"]
    assert (own["commit"], own.get("branch")) == (project.git("rev-parse", "HEAD"), branch)
