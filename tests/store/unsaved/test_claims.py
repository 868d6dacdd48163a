"""Nothing acknowledged is lost or doubled."""

import errno
import os
import random
import subprocess
import time
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
from killing import forked, survived, survives

from retro_ledger.store.unsaved import claims
from retro_ledger.system import files

from ledgers import BUFFER, PORT, PYTHON, saved
from support import COMMAND


class Killed(BaseException):
    pass


def descriptions(project):
    return Counter(entry["description"] for entry in saved(project))


def failing_at(step, error, patch):
    """Make the nth sync, rename or deletion from now raise."""
    steps = iter(range(step - 1, -1000, -1))

    def wrap(real):
        def call(*args, **options):
            if next(steps) == 0:
                raise error
            return real(*args, **options)

        return call

    for owner, name in ((os, "fsync"), (Path, "replace"), (Path, "unlink")):
        patch.setattr(owner, name, wrap(getattr(owner, name)))


@pytest.mark.parametrize(
    "error", [Killed(), OSError(errno.ENOSPC, "No space left on device")], ids=["kill", "disk"]
)
@pytest.mark.parametrize("step", range(1, 11))
def test_a_drain_that_fails_at_any_step_is_finished_by_the_next(project, monkeypatch, step, error):
    project.ledger.observe(*PYTHON[:2], agent="codex")
    with monkeypatch.context() as patch, pytest.raises(type(error)):
        failing_at(step, error, patch)
        project.ledger.drain()
    assert saved(project) or PYTHON[0] in project.read(BUFFER)
    project.ledger.observe(PORT, agent="codex")
    project.ledger.drain()
    assert descriptions(project) == Counter([*PYTHON[:2], PORT])
    assert project.read(BUFFER) == ""


@pytest.mark.parametrize("args", [["drain"], ["observe", "x" * 2000, "--agent", "codex"]])
def test_a_full_disk_leaves_the_buffer_whole(project, args):
    resource = pytest.importorskip("resource")
    project.ledger.observe(PORT, agent="codex")
    before = project.files()
    done = subprocess.run(
        [*COMMAND, *args],
        cwd=project.root,
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600)),
    )
    assert (done.returncode, done.stderr) == (1, "error: File too large\n")
    assert project.files() == before


def test_two_drains_of_the_same_view_save_it_once(project):
    project.ledger.observe(PORT)
    seen = project.ledger.pending()
    project.ledger.drain()
    assert project.ledger.drain(seen=seen).retros == ()
    assert descriptions(project) == {PORT: 1}


def test_an_entry_appended_by_hand_while_the_buffer_is_rewritten_survives(project, monkeypatch):
    project.ledger.observe(PYTHON[0], agent="codex")
    write, late = files.write, [f"- id: DL-009\n  description: {PORT}\n"]

    def interrupted(path, content, **options):
        if path.name.endswith("session-buffer.md") and late:
            files.append(path, late.pop())
        return write(path, content, **options)

    monkeypatch.setattr(files, "write", interrupted)
    project.ledger.drain()
    assert [entry.description for entry in project.ledger.pending().entries] == [PORT]


def test_a_hand_append_to_a_file_opened_before_the_drain_is_saved_once(project):
    project.write(BUFFER, f"- description: {PYTHON[0]} with API_TOKEN=abc123def456\n")
    with (project.root / BUFFER).open("ab", buffering=0) as slow_writer:
        project.ledger.drain()
        for text in (PORT, PYTHON[1]):
            slow_writer.write(f"- description: {text}\n".encode())
            assert [entry.description for entry in project.ledger.pending().entries] == [text]
            project.ledger.drain()
    assert project.ledger.drain().retros == ()
    assert sorted(descriptions(project).values()) == [1, 1, 1]
    assert not any(b"abc123def456" in content for content in project.files().values())


def test_replaced_buffers_are_deleted_once_nobody_can_have_them_open(project, monkeypatch):
    monkeypatch.setattr(claims, "OLD_SECONDS", -1)
    project.ledger.observe(PORT, agent="codex")
    project.ledger.drain()
    assert not list(project.root.rglob("*.old"))


def test_a_write_that_is_killed_leaves_nothing_that_git_sees(project):
    project.ledger.observe(PORT)
    project.ledger.drain()
    project.commit()
    assert not survives(lambda: project.ledger.mark("wontfix", "DL-001"), killed_at=1, events=["os.rename"])
    assert project.git("status", "--porcelain") == ""
    assert list(project.root.rglob("*.tmp"))
    project.ledger.mark("wontfix", "DL-001")
    assert not list(project.root.rglob("*.tmp"))


def test_sixteen_writers_and_a_drainer_under_random_kills(project, home):
    def write(number):
        chance = random.Random(number)
        for turn in range(5):
            text = f"writer {number} turn {turn}"
            if survives(partial(project.ledger.observe, text), killed_at=turn % 2 * chance.randint(1, 2)):
                (home / text).touch()
            time.sleep(chance.uniform(0, 0.2))
        (home / f"finished {number}").touch()

    # Whatever these load is then loaded in every fork.
    project.ledger.observe(PORT)
    project.ledger.drain()
    writers = [forked(partial(write, number)) for number in range(16)]
    chance = random.Random(0)
    for _ in range(200):
        survives(project.ledger.drain, killed_at=chance.randint(1, 20))
        if len(list(home.glob("finished *"))) == 16:
            break
    assert all(map(survived, writers))
    project.ledger.drain()
    acknowledged = {path.name for path in home.glob("writer *")}
    assert 48 <= len(acknowledged) < 80
    assert acknowledged <= descriptions(project).keys()
    assert set(descriptions(project).values()) == {1}
