import json
import os
import subprocess

import pytest

from sessions import UNHURRIED, briefing, errors, failed_call, fire, known_problem, lesson, rough_session
from support import COMMAND


@pytest.mark.parametrize("why", ["no ledger", "disabled", "judging"])
def test_hooks_do_nothing_where_they_are_not_wanted(project, home, why):
    lesson(project)
    if why != "no ledger":
        project.write(f"docs/harness/{'.disabled' if why == 'disabled' else '.keep'}", "")
    before, env = project.files(), {"RETRO_JUDGING": "1"} if why == "judging" else {}
    for moment in ("end", "start"):
        assert fire(project, moment, env=env, transcript_path=rough_session(home)) == ""
    assert project.files() == before


@pytest.mark.parametrize("args", ["", "start", "stop --agent pi", "end --agent emacs", "end --agent"])
def test_bad_arguments_are_logged_and_exit_0(project, args):
    project.ledger.init()
    done = project.run("hook", *args.split())
    assert (done.stdout, done.stderr[:6]) == ("", "error:")
    assert len(errors(project)) == 1


@pytest.mark.parametrize(
    "stdin", ["", "not json", "[]", '{"session_id": 7, "cwd": "/gone"}', pytest.param("[" * 5000, id="deep")]
)
def test_a_useless_payload_still_gets_the_lessons(project, stdin):
    project.ledger.init()
    lesson(project)
    assert "whole cents" in project.run("hook", "start", "--agent=pi", stdin=stdin, env=UNHURRIED).stdout


@pytest.mark.parametrize(("sent", "seconds"), [(b'{"session_id": "s1"}', "100"), (b"", "4")])
def test_stdin_need_never_close(project, sent, seconds):
    project.ledger.init()
    lesson(project)
    command, env = [*COMMAND, "hook", "start", "--agent", "pi"], {**os.environ, "RETRO_HOOK_SECONDS": seconds}
    with subprocess.Popen(command, cwd=project.root, stdin=-1, stdout=-1, env=env, bufsize=0) as child:
        child.stdin.write(sent)
        assert b"whole cents" in child.stdout.read()
        assert child.wait() == 0


def test_a_broken_ledger_still_gets_the_lessons(project):
    project.write("docs/harness/agents/pi/2026-09-01/a.retro.md", b"---\n\xff: [encoded\n")
    lesson(project)
    assert "whole cents" in briefing(project)


def test_the_payloads_folder_finds_the_ledger(project, tmp_path):
    other = type(project).create(tmp_path / "other")
    other.ledger.init()
    lesson(other)
    assert "whole cents" in briefing(project, cwd=other.root)


def test_a_session_in_a_scratch_folder_keeps_its_project(project, home):
    project.ledger.init()
    lesson(project)
    assert "whole cents" in briefing(project, "started in the project", cwd=home)
    elsewhere = type(project)(home)
    assert "whole cents" in briefing(elsewhere, env={"CLAUDE_PROJECT_DIR": str(project.root)})


def test_a_failure_hook_with_nothing_to_say_loads_nothing_heavy(project):
    project.ledger.init()
    known_problem(project)
    briefing(project)
    stdin = json.dumps(failed_call("claude-code", "pytest", "1 failed in 0.2s", 1))
    args, env = ("hook", "failure", "--agent", "claude-code"), {**UNHURRIED, "PYTHONPROFILEIMPORTTIME": "1"}
    project.run(*args, stdin=stdin, env=UNHURRIED)
    done = project.run(*args, stdin=stdin, env=env)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.stdout, "retro_ledger.hosts.failure" in loaded) == ("", True)
    assert not loaded & {"typer", "msgspec", "subprocess", "dataclasses", "yaml", "retro_ledger.ledger"}


def test_each_context_hears_a_hint_once_and_again_when_it_may_have_lost_it(project):
    project.ledger.init()
    known_problem(project)

    def is_hinted(**fields):
        return "Use python3" in fire(project, "failure", **failed_call("claude-code"), **fields)

    assert [is_hinted(), is_hinted(agent_id="a1"), is_hinted(agent_id="a1")] == [True, True, False]
    briefing(project, "s1", source="resume")
    assert not is_hinted()
    briefing(project, "s1", source="compact")
    assert is_hinted()
    for path in project.root.glob("docs/harness/_buffers/hooks/hinted/*"):
        os.utime(path, (0, 0))
    assert is_hinted()
