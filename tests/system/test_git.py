"""A git that cannot be used is never taken for one that answered "no"."""

import os
import shutil

import pytest

from retro_ledger import RetroError
from retro_ledger.system import git

from ledgers import PORT, put


def test_a_refused_repository_is_an_error_with_gits_own_advice(project, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(git.UnusableError, match=r"safe\.directory"):
        git.head(project.root)


def test_a_question_without_an_answer_is_no_error(project, tmp_path):
    (tmp_path / "sandbox/.git").mkdir(parents=True)
    assert git.head(tmp_path) == git.head(tmp_path / "sandbox") == (None, None)
    assert git.ask(project.root, "rev-parse", "--verify", "nothing") is None


def test_a_worktree_finds_its_folders_while_git_refuses(project, tmp_path, monkeypatch):
    project.git("worktree", "add", tmp_path / "linked")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert git.common_folder(tmp_path / "linked") == project.root / ".git"
    assert git.common_folder(project.root) is None


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_an_old_git_is_named(project, monkeypatch):
    put(project, PORT)
    script = (
        f'#!/bin/sh\n[ "$1" = --version ] && exec echo git version 2.27.0\nexec {shutil.which("git")} "$@"'
    )
    project.write("../bin/git", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.root.parent / 'bin'}{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(RetroError, match=r"git 2\.27 is too old; install git 2\.30"):
        project.ledger.encode("DL-001", text="Free the port.")


@pytest.mark.parametrize(
    ("name", "value"), [("GIT_GLOB_PATHSPECS", "1"), ("GIT_ICASE_PATHSPECS", "1"), ("GIT_DIFF_OPTS", "-u0")]
)
def test_the_users_preferences_do_not_change_a_patch(project, monkeypatch, name, value):
    put(project, PORT)
    project.write("README.md", "# A project\nFree the port.\n")
    monkeypatch.setenv(name, value)
    assert "\n # A project\n+Free the port.\n" in project.read(
        project.ledger.encode("DL-001", changed="README.md").diff
    )
