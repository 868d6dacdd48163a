"""Against local bare remotes, and stand-ins that take only the flags in the manuals of gh and glab."""

import json
import os
import sys

import pytest
from troubles import LIBRARY, PYTEST, history

from ledgers import PORT, put
from support import Project

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are POSIX scripts")

BRANCH = "feat/retro-a-crashed-dev-server-keeps-port-3000"
STAND_IN = """#!{python}
import argparse, json, os, sys
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("noun", choices=[{noun!r}])
parser.add_argument("verb", choices=["create"])
for flag in {flags!r}:
    parser.add_argument(flag, required=True)
parser.add_argument("--repo")
parser.add_argument("--yes", action="store_true") if {noun!r} == "mr" else None
if os.environ.get("LOGGED_OUT"):
    sys.exit("please log in")
json.dump(vars(parser.parse_args()), open({log!r}, "w"))
print("https://forge.example/request/1")
"""


@pytest.fixture
def request_made(tmp_path, monkeypatch):
    log = tmp_path / "request.json"
    for program, noun, flags in (
        ("gh", "pr", ["--head", "--base", "--title", "--body"]),
        ("glab", "mr", ["--source-branch", "--target-branch", "--title", "--description"]),
    ):
        script = STAND_IN.format(python=sys.executable, noun=noun, flags=flags, log=str(log))
        Project(tmp_path).write(f"bin/{program}", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return lambda: json.loads(log.read_text())


@pytest.fixture
def remote(project, tmp_path, request_made):
    project.git("clone", "--bare", project.root, tmp_path / "remote.git")
    project.git("remote", "add", "origin", tmp_path / "remote.git")
    put(project, "A crashed dev server keeps port 3000")
    project.ledger.encode("DL-001", text="Free the port first.", run="grep -q Free AGENTS.md")
    return Project(tmp_path / "remote.git")


def branches(repository):
    return repository.git("branch", "--format=%(refname:short)").split()


def test_a_fix_goes_to_review_and_the_checkout_is_undisturbed(project, remote, request_made):
    project.commit("Local work that is not pushed")
    project.write("README.md", "Unsaved work\n")
    project.write(".hooks/commit-msg", "#!/bin/sh\necho 'Hooked: yes' >> \"$1\"\n").chmod(0o755)
    project.git("config", "core.hooksPath", ".hooks")
    before = (
        project.files(),
        project.git("status", "--porcelain", "--branch"),
        remote.git("rev-parse", "main"),
    )
    assert project.run("propose", "DL-001", "--yes").stdout == "https://forge.example/request/1\n"
    assert (
        project.files(),
        project.git("status", "--porcelain", "--branch"),
        remote.git("rev-parse", "main"),
    ) == before
    assert (branches(project), len(project.git("worktree", "list").splitlines())) == (["main"], 1)
    assert remote.git("diff", "--name-only", "main", BRANCH) == "AGENTS.md"
    assert remote.git("log", "--format=%B", f"main..{BRANCH}") == (
        "docs(retro): address A crashed dev server keeps port 3000\n\nEntries: aaaa1111:DL-001\n\n"
        "Retro-Fix: aaaa1111-DL-001-project-rule\nHooked: yes"
    )
    made = request_made()
    assert (made["head"], made["base"], "`grep -q Free AGENTS.md`" in made["body"]) == (BRANCH, "main", True)


def test_a_relative_remote_and_converted_line_ends_are_no_obstacle(project, remote):
    project.git("remote", "set-url", "origin", "../remote.git")
    project.git("config", "core.autocrlf", "true")
    project.write("README.md", "# A project\r\n")
    staged = project.ledger.encode("DL-001", file="README.md", text="More.")
    project.git("apply", "--check", staged.diff)
    project.run("propose", "DL-001", "--yes")
    assert remote.git("show", f"{BRANCH}:README.md") == "# A project\n\nMore."


def test_it_names_the_remote_and_pushes_nothing_without_consent(project, remote):
    assert str(remote.root) in project.run("propose", "DL-001", status=1).stderr
    assert branches(remote) == ["main"]


@pytest.mark.parametrize("obstacle", ["hook", "signing"])
def test_hooks_and_signing_can_stop_it(project, remote, obstacle):
    if obstacle == "hook":
        project.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    else:
        project.git("config", "commit.gpgsign", "true")
        project.git("config", "gpg.program", "false")
    assert "git commit failed" in project.run("propose", "DL-001", "--yes", status=1).stderr
    assert branches(remote) == branches(project) == ["main"]


def test_a_failed_request_can_be_tried_again(project, remote, request_made):
    assert (
        "please log in" in project.run("propose", "DL-001", "--yes", status=1, env={"LOGGED_OUT": "1"}).stderr
    )
    project.run("propose", "DL-001", "--yes")
    assert request_made()["head"] == BRANCH


def test_a_cached_skills_fix_goes_to_a_clone_of_its_source_through_glab(
    project, home, tmp_path, request_made
):
    page, url = (
        "---\nname: serve\ndescription: Run the dev server\n---\n",
        "https://gitlab.example/team/tools.git",
    )
    source = Project.create(tmp_path / "source")
    source.write("plugins/tools/skills/serve/SKILL.md", page)
    source.commit()
    project.git("config", "--global", f"url.{source.root}.insteadOf", url)
    cache = Project(home / ".claude/plugins/cache/tools")
    cache.write("skills/serve/SKILL.md", page)
    cache.write("composer.json", json.dumps({"support": {"source": url}}))
    put(project, PORT)
    project.ledger.encode("DL-001", skill="serve", text="Free the port first.")
    project.run("propose", "DL-001", "--yes")
    made = request_made()
    assert (made["noun"], made["repo"], made["yes"]) == ("mr", url, True)
    assert "Free the port" in source.git(
        "show", f"{made['source_branch']}:plugins/tools/skills/serve/SKILL.md"
    )
    assert cache.read("skills/serve/SKILL.md") == page


def test_a_remote_behind_an_ssh_alias_gets_its_request(project, remote, request_made):
    """The stand-in for ssh knows one alias, and serves the local remote under it."""
    script = f'#!/bin/sh\n[ "$1" = -G ] && exec echo hostname github.com\nexec ${{2%% *}} {remote.root}\n'
    ssh = project.write("../ssh", script)
    ssh.chmod(0o755)
    project.git("config", "core.sshCommand", ssh)
    project.git("config", "ssh.variant", "simple")
    project.git("remote", "set-url", "origin", "git@work:team/tools.git")
    project.ledger.propose("DL-001")
    assert (request_made()["repo"], BRANCH in branches(remote)) == ("github.com/team/tools", True)


def test_the_fixes_of_one_diff_go_to_review_together(project, remote, request_made, tmp_path):
    diff = project.ledger.fix(history(tmp_path / "past", PYTEST, LIBRARY), apply=True).diff
    project.run("propose", diff, "--yes")
    page = remote.git("show", f"{request_made()['head']}:CLAUDE.md")
    assert ("uv run" in page, "cargo test" in page) == (True, True)
