import subprocess
import sys
import time

import psutil
import pytest

from ledgers import PORT, put
from support import COMMAND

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
