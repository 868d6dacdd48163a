import json
import os
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from retro_ledger.agents.history.sessions import latest, past_sessions
from retro_ledger.agents.run import Call
from retro_ledger.errors import RetroError
from retro_ledger.text import digest

from sessions import dashed
from support import Project
from transcripts import Claude, cursor, session, sub_agent, write_document, write_lines

BRANCH = "entire/checkpoints/v1"


def codex(home, name, cwd, folder="sessions/2026/09/01", **header):
    records = [
        {"type": "session_meta", "payload": {"id": name, "cwd": str(cwd), **header}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "hi"}},
    ]
    return write_lines(home / f".codex/{folder}/rollout-{name}.jsonl", records)


def work(name, calls=1, day=1, **envelope):
    transcript = Claude(name, start=datetime(2026, 9, day, tzinfo=UTC), **envelope).user("Add an export")
    for number in range(calls):
        transcript.bash(f"make step{number}")
    return transcript


def local(home, folder, name, **options):
    path = home / ".claude/projects" / dashed(folder) / f"{name}.jsonl"
    return work(name, cwd=str(folder), **options).write(path)


def lines(transcript):
    return "".join(json.dumps(record) + "\n" for record in transcript.records)


def saved(folder, name, day, text):
    metadata = json.dumps({"session_id": name, "created_at": f"2026-09-{day:02}T12:00:00Z"})
    return {f"{folder}metadata.json": metadata} | ({f"{folder}full.jsonl": text} if text else {})


def store(project, ref, files):
    """Commit these files alone to a ref."""
    other = Project(project.root.parent / "store")
    for name, text in files.items():
        other.write(name, text)
    other.git("init", "-q")
    other.commit("Checkpoint")
    project.git("fetch", "-q", other.root, f"+HEAD:{ref}")
    shutil.rmtree(other.root)


def calls(runs):
    return {run.id: sum(isinstance(step, Call) for step in run.steps) for run in runs}


def test_the_latest_transcript_is_this_repositorys_whichever_agent_wrote_it(home, project):
    root = project.root
    with pytest.raises(RetroError, match="found no transcript"):
        latest(root)
    claude = home / ".claude/projects"
    chat = {
        "sessionId": "g",
        "projectHash": digest(str(root)),
        "messages": [{"type": "user", "content": "hi"}],
    }
    ours = [
        session(cwd=str(root)).write(claude / dashed(root) / "a.jsonl"),
        codex(home, "below", root / "src"),
        write_document(home / ".gemini/tmp/project/chats/session-1.json", chat),
    ]
    others = [
        session(cwd=f"{root}-two").write(claude / f"{dashed(root)}-two" / "b.jsonl"),
        sub_agent("s1", "x").says("x").write(claude / dashed(root) / "agent-x.jsonl"),
        codex(home, "elsewhere", home),
    ]
    for age, path in enumerate([*others, *ours]):
        os.utime(path, (1000 - age, 1000 - age))
    for path in ours:
        assert latest(root) == path
        path.unlink()


def test_sessions_of_every_worktree_are_found_from_any_of_them(home, project, tmp_path):
    tree = tmp_path / "tree"
    project.git("worktree", "add", "-q", tree)
    local(home, project.root, "main")
    local(home, tree, "tree")
    local(home, project.root / "src", "below")
    local(home, tmp_path / "project-two", "neighbour")
    codex(home, "removed", tmp_path / "gone", git={"commit_hash": project.git("rev-parse", "HEAD")})
    codex(home, "foreign", tmp_path / "gone", git={"commit_hash": "a" * 40})
    for top in (project.root, tree):
        runs, warnings = past_sessions(top)
        assert (set(calls(runs)), warnings) == ({"main", "tree", "below", "removed"}, [])


def test_a_session_counts_once_however_many_files_hold_it(home, project):
    first = local(home, project.root, "s1", calls=2)
    shutil.copy(first, first.with_name("unused-fork.jsonl"))
    work("s1", calls=3, cwd=str(project.root)).write(first.with_name("fork.jsonl"))
    codex(home, "c1", project.root)
    codex(home, "c1", project.root, folder="archived_sessions")
    store(project, f"refs/heads/{BRANCH}", saved("aa/01/0/", "s1", 2, lines(work("s1", calls=2))))
    runs, _ = past_sessions(project.root)
    assert [run.agent for run in runs] == ["codex", "claude-code", "claude-code"]
    assert sum(isinstance(step, Call) for run in runs for step in run.steps) == 3


def test_checkpoints_of_both_layouts_give_each_sessions_newest_copy_and_first_commit(project):
    first = project.commit("Export\n\nEntire-Checkpoint: aa01")
    project.commit("More\n\nEntire-Checkpoint: 01J9ZZ")
    store(
        project,
        f"refs/heads/{BRANCH}",
        saved("aa/01/0/", "s1", 1, lines(work("s1"))) | saved("aa/01/1/", "s2", 2, lines(work("s2", day=2))),
    )
    child = lines(sub_agent("s1", "x").bash("ls"))
    newer = saved("0/", "s1", 3, lines(work("s1", calls=3))) | {"tasks/t1/agent-x.jsonl": child}
    store(project, "refs/entire/checkpoints/ZZ/01J9ZZ", newer)
    seen = []
    runs, warnings = past_sessions(project.root, progress=lambda _, *counts: seen.append(counts))
    assert (calls(runs), warnings, seen) == ({"s1": 3, "s2": 1}, [], [(1, 3), (2, 3), (3, 3)])
    assert [run.commit for run in runs] == [first, first]
    assert [member.id for member in runs[0].family()] == ["s1", "x"]
    assert project.git("show", runs[0].path) == lines(work("s1", calls=3)).strip()


def test_a_plain_clone_reads_the_remote_branch_and_joins_chunks(project, tmp_path):
    *head, last = lines(work("s1", calls=2)).splitlines()
    files = saved("aa/01/0/", "s1", 1, "\n".join(head)) | {"aa/01/0/full.jsonl.001": last}
    store(project, f"refs/heads/{BRANCH}", files)
    project.git("clone", "-q", project.root, tmp_path / "clone")
    (run,), warnings = past_sessions(tmp_path / "clone")
    assert (run.path, run.lines, warnings) == (f"origin/{BRANCH}:aa/01/0/full.jsonl", len(head) + 1, [])


def test_what_cannot_be_read_is_one_warning_and_an_older_copy_stands_in(home, project):
    files = saved("aa/01/0/", "s1", 1, lines(work("s1"))) | saved("aa/02/0/", "s1", 2, None)
    store(project, f"refs/heads/{BRANCH}", files | saved("aa/03/0/", "s2", 2, "not a transcript"))
    local(home, project.root, "s3").write_text("damaged")
    codex(home, "another-projects", home).write_text("damaged")
    runs, (warning,) = past_sessions(project.root)
    assert calls(runs) == {"s1": 1}
    assert warning.startswith("could not read 3 transcripts")


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_nothing(project, tmp_path, left_out):
    store(project, f"refs/heads/{BRANCH}", saved("aa/01/0/", "s1", 1, lines(work("s1"))))
    project.git("config", "uploadpack.allowFilter", "true")
    clone = Project(tmp_path / "clone")
    project.git("clone", "-q", f"--filter={left_out}", project.root.as_uri(), clone.root)
    before = clone.git("count-objects", "-v")
    runs, (warning,) = past_sessions(clone.root)
    assert (runs, clone.git("count-objects", "-v")) == ([], before)
    assert "not in this clone" in warning


def test_since_goes_by_when_a_session_ended(home, project):
    local(home, project.root, "early", day=1)
    os.utime(local(home, project.root, "late", day=9), (4e9, 4e9))
    files = saved("aa/01/0/", "old", 9, lines(work("old"))) | saved(
        "aa/02/0/", "new", 8, lines(work("new", day=8))
    )
    store(project, f"refs/heads/{BRANCH}", files)
    runs, _ = past_sessions(project.root, since=datetime(2026, 9, 5, tzinfo=UTC))
    assert [run.id for run in runs] == ["new", "late"]


def test_a_folder_outside_git_has_its_sessions_too(home, tmp_path):
    local(home, tmp_path, "s1")
    assert calls(past_sessions(tmp_path)[0]) == {"s1": 1}


def test_sessions_in_a_database_are_read_as_their_export(home, project):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    call = {"type": "tool", "tool": "bash", "state": {"status": "completed", "input": {"command": "ls"}}}
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "CREATE TABLE session (id, parent_id, directory, time_updated);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, session_id, data);"
        )
        for name, parent, folder in (
            ("ours", None, project.root),
            ("child", "ours", project.root),
            ("x", None, home),
        ):
            database.execute("INSERT INTO session VALUES (?, ?, ?, 1)", (name, parent, str(folder)))
            database.execute("INSERT INTO message VALUES ('m', ?, 1, ?)", (name, '{"role": "assistant"}'))
            database.execute("INSERT INTO part VALUES ('p', 'm', ?, ?)", (name, json.dumps(call)))
    (run,), _ = past_sessions(project.root)
    assert (run.path, calls(run.family())) == (f"{path}#ours", {"ours": 1, "child": 1})
    path.write_text("damaged")
    assert past_sessions(project.root) == (
        [],
        [f"could not read 1 transcript ({path}: file is not a database)"],
    )


def test_opencode_2_is_read_and_a_session_that_it_carried_over_counts_once(home, project):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    output = [{"type": "text", "text": "make: no rule"}]
    states = [
        {"status": "completed", "content": output, "metadata": {"exit": 2}},
        {"status": "error", "error": {"type": "permission.rejected", "message": "No"}},
    ]
    content = [
        {"type": "tool", "name": "shell", "state": {"input": {"command": "make"}, **it}} for it in states
    ]
    with closing(sqlite3.connect(path)) as database, database:
        for table in ("session", "session_v2"):
            database.execute(f"CREATE TABLE {table} (id, parent_id, directory, time_updated)")
            database.execute(f"INSERT INTO {table} VALUES ('s1', NULL, ?, 1)", (str(project.root),))
        database.execute("CREATE TABLE session_message (session_id, type, seq, data)")
        for kind, number, data in (("assistant", 2, {"content": content}), ("user", 1, {"text": "Build it"})):
            database.execute(
                "INSERT INTO session_message VALUES ('s1', ?, ?, ?)", (kind, number, json.dumps(data))
            )
    (run,), warnings = past_sessions(project.root)
    prompt, failed, refused = run.steps
    assert (prompt.text, failed.outcome, failed.output) == ("Build it", "failed", "make: no rule")
    assert (refused.outcome, warnings) == ("refused", [])


def found(project):
    runs, warnings = past_sessions(project.root)
    assert warnings == []
    return sorted(run.id for run in runs)


def began(home, folder, name, *commands, day=1):
    """A session that began in the folder. A command is a line, or a line and what it printed."""
    transcript = work(name, calls=0, day=day, cwd=str(folder))
    for command in commands:
        transcript.bash(*([command] if isinstance(command, str) else command))
    transcript.write(home / ".claude/projects" / dashed(folder) / f"{name}.jsonl")


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("git commit -am Work", "lint passed\n[fix-1 {}] Work\n 1 file changed"),
        ("git commit -m Work | tail", "[detached HEAD {}] Work"),
        ("cd src && git log --oneline -3", "{} Work"),
        ("git -C . --no-pager rev-parse --short HEAD", "{}"),
        ("git push", "To example.com:shop\n   {}..5d6e7f8  main -> main"),
    ],
)
def test_a_renamed_or_removed_checkout_is_known_by_a_commit(home, project, tmp_path, command, printed):
    project.write("src/app.py", "")
    began(home, tmp_path / "old", "shows", (command, printed.format(project.commit()[:7])))
    began(home, tmp_path / "old", "beside", "make")
    began(home, tmp_path / "old/src", "below", "make")
    began(home, tmp_path / "gone", "foreign", (command, printed.format("0badc0d")))
    began(home, tmp_path / "gone-too", "silent", "make")
    assert found(project) == ["below", "beside", "shows"]


def test_a_removed_worktree_may_leave_its_folder_behind(home, project, tmp_path):
    (tmp_path / "tree/node_modules").mkdir(parents=True)
    began(home, tmp_path / "tree", "s1", ("git commit", f"[main {project.commit()[:7]}] Work"))
    assert found(project) == ["s1"]


def test_a_lost_folder_is_ours_only_while_it_held_our_commits(home, project, tmp_path):
    ours, theirs = (("git commit", f"[main {commit}] Work") for commit in (project.commit()[:7], "0badc0d"))
    for day, (name, command) in enumerate([("a", theirs), ("b", "ls"), ("c", ours), ("d", "ls")], 1):
        began(home, tmp_path / "old", name, command, day=day)
    visit = (f"cd {project.root} && git log --oneline", f"{project.commit()[:7]} Work")
    began(home, tmp_path / "other", "visitor", visit, "make", "make test")
    began(home, tmp_path / "other", "asker", (f"git -C {project.root} log", visit[1]), "make", "make test")
    assert found(project) == ["c", "d"]


def test_a_session_that_began_outside_counts_if_most_of_its_work_was_here(home, project, tmp_path):
    Project.create(tmp_path / "other")
    here = f"cd {project.root} && make"
    began(home, tmp_path, "above", "cd project && make", "cd project/src; ls", "cd other && make theirs")
    began(home, home, "at-home", here)
    began(home, tmp_path, "a-glance", here, "cd other && make", "ls")
    began(home, tmp_path / "other", "theirs", here)
    runs, _ = past_sessions(project.root)
    assert calls(runs) == {"above": 2, "at-home": 1}


def test_every_home_of_an_agent_is_searched(home, project, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "[named]"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    homes = (tmp_path / "[named]", *(home / it for it in (".claude", ".claude-work", ".config/claude")))
    for number, folder in enumerate(homes):
        work(f"c{number}", cwd=str(project.root)).write(folder / f"projects/any/c{number}.jsonl")
    (home / ".claude-link").symlink_to(home / ".claude")
    chat = {"projectHash": digest(str(project.root)), "messages": [{"type": "user", "content": "hi"}]}
    for number, folder in enumerate((tmp_path / ".gemini", home / ".cache/.gemini")):
        write_document(folder / "tmp/project/chats/session-1.json", {"sessionId": f"g{number}", **chat})
    assert found(project) == ["c0", "c1", "c2", "c3", "g0", "g1"]


def test_cursor_files_a_project_under_a_name_with_single_dashes(home, tmp_path):
    ours, theirs = (Project.create(tmp_path / name) for name in (".work/my__shop", "work/my-shop"))
    folder = home / ".cursor/projects" / re.sub("-+", "-", dashed(ours.root)).strip("-") / "agent-transcripts"
    for name, project in (("ours", ours), ("theirs", theirs)):
        call = {"type": "tool_use", "name": "Read", "input": {"path": str(project.root / "README.md")}}
        reply = {"role": "assistant", "message": {"content": [call]}}
        write_lines(folder / f"{name}.jsonl", [cursor("user", "hi"), reply])
    write_lines(folder / "talk.jsonl", [cursor("user", "hi")])
    assert found(ours) == ["ours", "talk"]


def test_what_a_caller_has_seen_is_skipped_and_not_taken_from_a_checkpoint_instead(home, project):
    path = local(home, project.root, "s1")
    local(home, project.root, "s2")
    store(project, f"refs/heads/{BRANCH}", saved("aa/01/0/", "s1", 1, lines(work("s1"))))
    runs, _ = past_sessions(project.root, skip=lambda name, _: name == str(path))
    assert calls(runs) == {"s2": 1}


def test_factory_droids_checkpoints_are_read_as_its_own(project):
    failure = "Error: Command failed (exit code: 2)\nmake: no rule\n\n[Process exited with code 2]"
    messages = [
        ("user", {"type": "text", "text": "<system-reminder>Be brief</system-reminder>Build it"}),
        ("assistant", {"type": "tool_use", "id": "t", "name": "Execute", "input": {"command": "make"}}),
        ("user", {"type": "tool_result", "tool_use_id": "t", "content": failure}),
    ]
    records = [{"type": "message", "message": {"role": role, "content": [it]}} for role, it in messages]
    text = "\n".join(map(json.dumps, [{"type": "session_start", "id": "s1"}, *records]))
    store(project, f"refs/heads/{BRANCH}", saved("aa/01/0/", "s1", 1, text))
    (run,), warnings = past_sessions(project.root)
    prompt, call = run.steps
    assert (run.agent, prompt.text, warnings) == ("factory-droid", "Build it", [])
    assert (call.kind, call.text, call.outcome, call.output) == ("shell", "make", "failed", "make: no rule")
    assert project.json("scan", "--history")["sessions"]


@pytest.mark.parametrize(
    ("origin", "repo", "remote"),
    [
        ("https://github.com/acme/shop", "acme/logs", "https://github.com/acme/logs.git"),
        ("git@github.com:acme/shop.git", "acme/logs", "git@github.com:acme/logs.git"),
        ("git@github.com:acme/shop.git", "acme/logs; id", "origin"),
    ],
)
def test_the_command_that_gets_checkpoints_names_the_teams_remote_for_them(project, origin, repo, remote):
    options = {"checkpoint_remote": {"provider": "github", "repo": repo}}
    project.write(".entire/settings.json", json.dumps({"strategy_options": options}))
    project.git("remote", "add", "origin", origin)
    project.commit("Export\n\nEntire-Checkpoint: aa0123456789")
    assert f"`git fetch {remote} {BRANCH}:" in past_sessions(project.root)[1][0]


@pytest.mark.parametrize("damage", [None, b"not an object"])
def test_a_lost_or_damaged_blob_costs_only_its_session(project, damage):
    files = saved("aa/01/0/", "s1", 1, lines(work("s1"))) | saved("aa/02/0/", "s2", 2, lines(work("s2")))
    store(project, f"refs/heads/{BRANCH}", files)
    blob = project.git("rev-parse", f"{BRANCH}:aa/02/0/full.jsonl")
    stored = project.root / ".git/objects" / blob[:2] / blob[2:]
    stored.chmod(0o600)
    stored.unlink()
    if damage:
        stored.write_bytes(damage)
    runs, (warning,) = past_sessions(project.root)
    assert (calls(runs), "aa/02/0/full.jsonl" in warning) == ({"s1": 1}, True)


@pytest.mark.parametrize(
    "transcript",
    [
        cursor("user", "no, use pnpm"),
        {
            "info": {"id": "REDACTED"},
            "messages": [{"info": {"role": "user"}, "parts": [{"type": "text", "text": "hi"}]}],
        },
    ],
    ids=["none", "a masked one"],
)
def test_a_checkpoint_gives_its_id_and_time_to_a_transcript_without_them(project, transcript):
    text = json.dumps(transcript)
    store(
        project, f"refs/heads/{BRANCH}", saved("aa/01/0/", "s1", 1, text) | saved("aa/02/0/", "s2", 2, text)
    )
    runs, warnings = past_sessions(project.root)
    assert ([(run.id, run.started.day) for run in runs], warnings) == ([("s1", 1), ("s2", 2)], [])


def test_metadata_and_transcripts_may_be_in_refs_of_their_own(project):
    commit = project.commit("Export\n\nEntire-Checkpoint: aa01")
    refs = "refs/entire/checkpoints/v2"
    store(project, f"{refs}/main", saved("aa/01/0/", "s1", 1, None) | saved("aa/02/0/", "s1", 2, None))
    store(project, f"{refs}/full/0000000000001", {"aa/01/0/raw_transcript": lines(work("s1"))})
    store(project, f"{refs}/full/current", {"aa/02/0/raw_transcript": lines(work("s1", calls=3))})
    (run,), warnings = past_sessions(project.root)
    assert (calls([run]), run.commit, warnings) == ({"s1": 3}, commit, [])
    assert run.path == f"{refs}/full/current:aa/02/0/raw_transcript"


@pytest.mark.parametrize(
    ("checkpoint", "ref", "folder"),
    [
        ("01M228EVE8JJQ9J34JESFQX7BH", "refs/entire/checkpoints/BH/01M228EVE8JJQ9J34JESFQX7BH", "0/"),
        ("aa0123456789", f"refs/heads/{BRANCH}", "aa/0123456789/0/"),
    ],
)
def test_a_clone_without_the_checkpoints_is_told_a_command_that_gets_them(
    project, tmp_path, checkpoint, ref, folder
):
    project.commit(f"Export\n\nEntire-Checkpoint: {checkpoint}")
    store(project, ref, saved(folder, "s1", 1, lines(work("s1"))))
    clone = Project(tmp_path / "clone")
    project.git("clone", "-q", "--single-branch", project.root, clone.root)
    runs, (warning,) = past_sessions(clone.root)
    assert runs == []
    clone.git(*shlex.split(warning.split("`")[1])[1:])
    runs, warnings = past_sessions(clone.root)
    assert (calls(runs), warnings) == ({"s1": 1}, [])


def test_an_empty_file_and_a_stray_sub_agent_are_no_sessions_but_one_that_entire_saved_is(home, project):
    empty = local(home, project.root, "empty")
    empty.write_text("")
    Claude("gone", isSidechain=True, agentId="x", cwd=str(project.root)).bash("ls").write(
        empty.with_name("agent-x.jsonl")
    )
    store(
        project, f"refs/heads/{BRANCH}", saved("aa/01/0/", "y", 1, lines(sub_agent("gone", "y").bash("ls")))
    )
    runs, warnings = past_sessions(project.root)
    assert (calls(runs), warnings) == ({"y": 1}, [])
