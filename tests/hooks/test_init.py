import json
import re
import shlex

import pytest

from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.wiring import jsontext

from sessions import rough_session, with_retro

THEIRS = {"hooks": [{"type": "command", "command": "echo café"}]}
SETTINGS = {"env": {"URL": "http://localhost"}, "hooks": {"SessionStart": [THEIRS], "Stop": [THEIRS]}}
CLAUDE, GEMINI = ".claude/settings.json", ".gemini/settings.json"
SAVED = {
    "two spaces": json.dumps(SETTINGS, indent=2) + "\n",
    "tabs": json.dumps(SETTINGS, indent="\t", ensure_ascii=False),
    "windows": "\ufeff" + json.dumps(SETTINGS, indent=4).replace("\n", "\r\n") + "\r\n",
    "one line": json.dumps(SETTINGS, separators=(",", ":")),
    "comments": '// ours\n{ /* } */\n  "theme": "a//b" // dark\n}\n',
    "only a comment inside": "{\n  // later\n}\n",
    "empty": "",
    "blank": "\ufeff\r\n",
    "empty object": "{}",
    "empty hooks": '{"hooks": {}, "model": "x"}\n',
    "empty event": '{\n  "hooks": {\n    "SessionEnd": [ ]\n  }\n}\n',
}


@pytest.fixture(autouse=True)
def scaffolded(project):
    project.ledger.init()


def tracked(project):
    return {name: data for name, data in project.files().items() if "_buffers" not in name}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_install_twice_then_remove_gives_back_every_byte(project, text):
    project.write(GEMINI, text)
    project.write("AGENTS.md", text[:30])
    before = tracked(project)
    project.ledger.init("gemini")
    assert project.ledger.init("gemini").changes == ()
    hooks = jsontext.load(project.read(GEMINI), comments=True)["hooks"]
    assert [json.dumps(hooks[it]).count("retro hook") for it in ("SessionStart", "SessionEnd")] == [1, 1]
    assert (THEIRS in hooks["SessionStart"]) == ("echo" in text)
    project.ledger.init("gemini", remove=True)
    assert tracked(project) == before


def test_what_agents_share_stays_until_the_last_is_removed(project):
    before = sorted(project.root.iterdir())
    project.ledger.init(*AGENTS)
    *others, last = sorted(AGENTS)
    project.ledger.init(*others, remove=True)
    assert "retro observe" in project.read("AGENTS.md")
    assert project.read(".agents/skills/retro/SKILL.md").startswith("---\nname: retro\n")
    project.ledger.init(last, remove=True)
    assert sorted(project.root.iterdir()) == before


def test_removal_keeps_what_was_added_since(project):
    project.ledger.init("claude-code")
    settings = json.loads(project.read(CLAUDE))
    settings["hooks"]["SessionEnd"][0]["hooks"] += THEIRS["hooks"]
    project.write(CLAUDE, json.dumps({**settings, "model": "opus"}))
    project.write("AGENTS.md", f"# Ours\n\n{project.read('AGENTS.md')}\nMore.\n")
    project.run("init", "--remove")
    assert json.loads(project.read(CLAUDE)) == {"hooks": {"SessionEnd": [THEIRS]}, "model": "opus"}
    assert project.read("AGENTS.md") == "# Ours\n\nMore.\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n// why\n"a": 1}', ":2: not valid JSON (this agent allows no comments in it)"),
        ('{"a": 1,\n}', "not valid JSON"),
        ("[]", "must be a JSON object"),
        ('{\n"hooks": []}', ":2: `hooks` must be an object"),
        ('{"hooks": {"SessionEnd": {}}}', "`hooks.SessionEnd` must be a list"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_settings_that_cannot_be_merged_stop_every_write(project, content, message):
    project.write(CLAUDE, content)
    before = project.files()
    said = project.run("init", "--agent", "codex", "--agent", "claude-code", status=1).stderr
    assert CLAUDE in said
    assert message in said
    assert project.files() == before


def test_a_link_inside_the_project_is_kept_and_one_that_leaves_it_is_refused(project, home):
    project.write("CLAUDE.md", "# Ours\n")
    (project.root / "AGENTS.md").symlink_to("CLAUDE.md")
    project.ledger.init("claude-code")
    assert "retro observe" in project.read("CLAUDE.md")
    project.ledger.init("claude-code", remove=True)
    assert (project.root / "AGENTS.md").is_symlink()
    assert project.read("CLAUDE.md") == "# Ours\n"
    (project.root / ".codex").symlink_to(home)
    assert "leads outside" in project.run("init", "--agent", "codex", status=1).stderr
    assert not (home / "hooks.json").exists()


def test_a_teams_own_skill_and_command_are_left_alone(project):
    own = {"hooks": [{"type": "command", "command": "uv run retro hook end --agent claude-code"}]}
    project.write(CLAUDE, json.dumps({"hooks": {"SessionEnd": [own]}}))
    project.write(".claude/skills/retro/SKILL.md", "Our own retro.\n")
    before = tracked(project)
    assert "not retro's own" in project.ledger.init("claude-code").notes[0]
    assert json.loads(project.read(CLAUDE))["hooks"]["SessionEnd"] == [own]
    project.ledger.init("claude-code", remove=True)
    assert tracked(project) == before


def test_a_dry_run_shows_the_edit_and_writes_nothing(project):
    project.write(CLAUDE, SAVED["empty hooks"])
    before = project.files()
    said = project.run("init", "--agent", "claude-code", "--dry-run").stdout
    assert f"would change {CLAUDE}\n" in said
    assert "retro hook end --agent claude-code" in said
    assert "would create AGENTS.md\n" in said
    assert project.files() == before


def test_an_unknown_agent_is_a_usage_error_that_lists_the_known(project):
    assert ", ".join(sorted(AGENTS)) in project.run("init", "--agent", "emacs", status=2).stderr


def test_every_command_in_the_skill_runs(project, home):
    project.ledger.init("codex")
    project.write("Makefile", "")
    project.commit()
    rough_session(home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project.root)))
    skill = project.read(".agents/skills/retro/SKILL.md").replace("\\\n", "")
    for block, inline in re.findall(r"(?m)^ *(retro \w.*)|`(retro \w[^`]*)`", skill):
        args = shlex.split(block or inline)[1:]
        if args[0] in ("init", "propose"):
            continue
        if args[0] == "drain":
            project.ledger.observe("Prices were floats", "The linter hangs", "Docs omit the port")
        if args[0] == "show" or "lesson" in args:
            ref = next(it for it in project.ledger.harvest().problems if it.state == "open").entries[0].ref
        if "--changed" in args:
            project.write("Makefile", "test:\n")
            args[-1] = "git grep -q test: -- Makefile"
        project.run(*(ref if it == "REF" else it for it in args), env=with_retro())
    assert len(list(project.root.glob("scratch/*.diff"))) == 2
