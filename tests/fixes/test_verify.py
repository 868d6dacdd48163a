import shutil
import subprocess
import sys
import time

import psutil
import pytest

from retro_ledger import RetroError

from ledgers import PORT, put
from support import COMMAND, Project

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")


def stage(project, *run):
    put(project, PORT)
    staged = project.ledger.encode("DL-001", text="free the port", file="fixed.txt", run=run)
    project.commit()
    return staged


def gone(pid_file):
    """Every process whose id is in the file has ended."""
    pids = [int(pid) for pid in pid_file.read_text().split()]
    for _ in range(100):
        if not any(it.info["status"] != "zombie" for it in psutil.process_iter(["status"]) if it.pid in pids):
            return bool(pids)
        time.sleep(0.05)
    return False


@pytest.mark.parametrize(
    ("run", "result", "status", "proved"),
    [
        (["true", "test -f fixed.txt"], "proved", 0, True),
        (["true"], "proves-nothing", 0, False),
        (["test -f fixed.txt", "false"], "failed", 1, False),
        (["test -f left || { touch left; false; }"], "failed", 1, False),
        (["rm -rf .git; test -f fixed.txt"], "proved", 0, True),
        ([], "skipped", 0, None),
    ],
)
def test_the_result_is_recorded_and_nothing_else_is_left(project, run, result, status, proved):
    staged = stage(project, *run)
    assert project.json("verify", "DL-001", "--yes", status=status)["fixes"][0]["result"] == result
    assert project.ledger.value().fixes[0].proved is proved
    assert project.git("status", "--porcelain") == (f"M {staged.record}" if run else "")
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_nothing_runs_without_consent(project, tmp_path):
    stage(project, f"touch {tmp_path}/ran")
    refused = project.run("verify", status=1).stderr
    assert (f"$ touch {tmp_path}/ran" in refused, "--yes" in refused) == (True, True)
    assert not (tmp_path / "ran").exists()


def test_the_time_limit_ends_even_a_daemon(project, tmp_path):
    daemon = (
        f"{sys.executable} -c 'import os, time; os.setsid(); time.sleep(300)' & echo $! >> {tmp_path}/pids"
    )
    project.write("docs/harness/config.toml", "[verify]\ntimeout_seconds = 1\n")
    stage(project, f"{daemon}; sleep 300")
    assert "timed out" in project.run("verify", "--yes", status=1).stdout
    assert gone(tmp_path / "pids")


def test_being_terminated_leaves_no_worktree_or_process(project, tmp_path):
    stage(project, f"echo $$ > {tmp_path}/pids; sleep 300")
    with subprocess.Popen(
        [*COMMAND, "verify", "--yes"], cwd=project.root, stderr=subprocess.DEVNULL
    ) as child:
        while child.poll() is None and not (tmp_path / "pids").exists():
            time.sleep(0.05)
        time.sleep(0.2)
        child.terminate()
    assert gone(tmp_path / "pids")
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_a_landed_fix_can_still_be_proved_and_is_rerun_for_ci_without_a_write(project):
    project.git("apply", stage(project, "test -f fixed.txt").diff)
    project.commit()
    project.run("mark", "--landed")
    assert project.ledger.verify("DL-001")[0].result == "proved"
    before = project.files()
    assert "passed" in project.run("verify", "--landed", "--yes").stdout
    assert project.files() == before
    (project.root / "fixed.txt").unlink()
    assert "exited 1" in project.run("verify", "--landed", "--yes", status=1).stdout


def broken(project):
    """A fix that landed and then stopped working, with entries that do not say it landed."""
    staged = stage(project, "test -f fixed.txt && ! test -f broken")
    project.git("apply", staged.diff)
    project.commit()
    project.write("broken", "")
    project.commit()
    return staged


@pytest.mark.parametrize("deleted", [False, True])
def test_a_shallow_clone_does_not_pass_a_broken_fix(project, tmp_path, deleted):
    broken(project)
    if deleted:
        project.git("rm", "fixed.txt")
        project.commit()
    project.git("clone", "--no-local", "--depth=1", project.root, tmp_path / "ci")
    said = Project(tmp_path / "ci").run("verify", "--landed", "--yes", status=1).stdout
    assert ("exited 1" in said, "fetch --unshallow" in said) == (True, deleted)


def test_a_copy_without_git_does_not_pass_a_broken_fix(project):
    broken(project)
    project.ledger.mark_landed()
    shutil.rmtree(project.root / ".git")
    assert [it.result for it in project.ledger.verify(landed=True)] == ["failed"]


def test_a_fix_that_is_only_staged_does_not_fail_ci(project):
    stage(project, "test -f fixed.txt")
    assert project.ledger.verify(landed=True) == ()


@pytest.mark.parametrize("command", ["verify --landed --yes", "value", "mark --landed", "harvest"])
def test_a_refused_repository_stops_each_verdict(project, command):
    broken(project)
    refused = project.run(*command.split(), env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}, status=1)
    assert "safe.directory" in refused.stderr


@pytest.mark.parametrize(("damage", "message"), [("delete", "record is missing"), ("typo", "mean `run`")])
def test_a_record_that_was_not_read_fails_verify_and_check(project, damage, message):
    record = broken(project).record
    project.ledger.mark_landed()
    project.write(record, project.read(record).replace("\nrun:", "\nruns:"))
    if damage == "delete":
        (project.root / record).unlink()
    with pytest.raises(RetroError, match=message):
        project.ledger.verify(landed=True)
    assert [message in it.reason for it in project.ledger.check().errors] == [True]


def test_a_proof_leaves_the_rest_of_the_record_alone(project):
    record = stage(project, "test -f fixed.txt").record
    page = "# Agreed on Monday.\nowner: platform\n" + project.read(record).replace('"1.0"', '"1.4"')
    project.write(record, page)
    assert project.ledger.verify()[0].result == "proved"
    assert project.read(record).startswith(page)
