"""`init --local`."""

import pytest

from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.wiring import rules

from sessions import briefing, fire, saved

EXCLUDE = ".git/info/exclude"
THEIRS = {
    "AGENTS.md": "# Rules\n",
    "CLAUDE.md": "# Claude\n",
    ".gitignore": "dist\n",
    "justfile": "test:\n",
    ".claude/settings.json": "{}",
    ".gemini/settings.json": "{}",
    ".mcp.json": "{}",
}


@pytest.mark.parametrize("tracked", [{}, THEIRS, {"AGENTS.md": "# Rules\n"}], ids=["bare", "full", "rules"])
def test_a_local_install_works_and_git_sees_none_of_it(project, tracked):
    for name, text in tracked.items():
        project.write(name, text)
    project.commit()
    project.ledger.init(*AGENTS, local=True, mcp=True)
    assert project.ledger.init(*AGENTS, local=True, mcp=True).changes == ()
    assert "retro hook failure" in project.read(".claude/settings.local.json")
    assert rules.reads(project.root, AGENTS["claude-code"], "AGENTS.md")
    project.ledger.observe("The seed script is undocumented", agent="claude-code")
    fire(project, "end")
    assert saved(project) == ["The seed script is undocumented"]
    assert "left 1 new entry" in briefing(project)
    assert project.git("status", "--porcelain") == ""
    project.ledger.init(local=True, remove=True)
    assert {name for name in project.files() if not name.startswith("docs/")} == {"README.md", *tracked}
    assert project.git("status", "--porcelain") == ""


def test_an_agent_whose_only_hooks_file_is_tracked_is_named(project):
    project.write(".gemini/settings.json", "{}")
    project.commit()
    said = project.run("init", "--local", "--agent", "gemini").stderr
    assert "Gemini CLI was not wired in: git tracks its only hooks file, .gemini/settings.json." in said


def test_a_plain_init_afterwards_makes_it_the_teams(project):
    theirs = b"# caf\xe9\r\n/AGENTS.md.bak\r\n"
    exclude = project.write(EXCLUDE, theirs)
    project.ledger.init("codex", local=True)
    project.ledger.init()
    assert exclude.read_bytes() == theirs
    project.commit()
    assert {".codex/hooks.json", "AGENTS.md", "docs/harness/agents/.gitkeep"} < {
        *project.git("ls-files").split()
    }


def test_a_teams_ledger_and_a_persons_unsaved_file_stay_in_sight(project):
    project.ledger.init()
    project.commit()
    project.write("AGENTS.md", "# Not yet committed\n")
    project.ledger.init("codex", local=True)
    project.ledger.observe("The linter hangs")
    project.ledger.drain()
    untracked = [line[3:] for line in project.git("status", "--porcelain").splitlines()]
    assert untracked == ["AGENTS.md", "docs/harness/agents/unknown/"]


def test_a_subfolder_of_a_linked_worktree_is_hidden_too(project, tmp_path):
    project.git("worktree", "add", "-q", tmp_path / "tree")
    tree = type(project)(tmp_path / "tree")
    (tree.root / "app [v2]/docs/harness").mkdir(parents=True)
    type(project)(tree.root / "app [v2]").ledger.init("pi", local=True)
    assert "app [v2]/.pi/extensions/retro.js" in tree.files()
    assert tree.git("status", "--porcelain") == ""


def test_a_trial_that_hides_the_teams_ledger_is_named_until_it_ends(project):
    project.ledger.init("claude-code", local=True)
    assert "still hides" not in project.run("check").stderr + briefing(project, "first")
    project.git("add", "--force", "docs/harness")
    project.commit()
    checked = project.run("check")
    assert "run `retro init` to share them" in checked.stdout + checked.stderr
    assert "still hides" in briefing(project)
    project.ledger.init()
    project.ledger.observe("The linter hangs")
    project.ledger.drain()
    assert ".retro.md" in project.git("status", "--porcelain", "--untracked-files=all")
