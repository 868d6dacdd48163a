import json
import re
import shlex
from pathlib import Path

import pytest

from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.wiring import jsontext

from sessions import lesson, rough_session, with_retro

THEIRS = {"hooks": [{"type": "command", "command": "echo café"}]}
SETTINGS = {"env": {"URL": "http://localhost"}, "hooks": {"BeforeAgent": [THEIRS], "Stop": [THEIRS]}}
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
    project.ledger.init("gemini", mcp=True)
    assert project.ledger.init("gemini", mcp=True).changes == ()
    hooks = jsontext.load(project.read(GEMINI), comments=True)["hooks"]
    for event in ("BeforeAgent", "AfterTool", "SessionEnd"):
        assert json.dumps(hooks[event]).count("retro hook") == 1
    assert (THEIRS in hooks["BeforeAgent"]) == ("echo" in text)
    project.ledger.init("gemini", remove=True)
    assert tracked(project) == before


def test_what_agents_share_stays_until_the_last_is_removed(project):
    before = sorted(project.root.iterdir())
    project.ledger.init(*AGENTS, mcp=True)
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
    assert any("not retro's own" in note for note in project.ledger.init("claude-code").notes)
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


def installed_by(project, release):
    """Make the project as that release left it, with all of its agents wired in."""
    written = json.loads(Path(__file__).with_name(f"installed-by-{release}.json").read_text(encoding="utf-8"))
    for name, text in written.items():
        project.write(name, text)
    return written


@pytest.fixture
def first_release(project):
    return installed_by(project, "0.1.0")


@pytest.mark.parametrize(("release", "lacking", "old"), [("0.1.0", "cursor", 6), ("0.2.0", "", 5)])
def test_init_alone_brings_an_earlier_install_up_to_date(project, release, lacking, old, tmp_path):
    installed_by(project, release)
    assert sum("run `retro init`" in line for line in project.ledger.check().advice) == old
    project.ledger.init()
    fresh = type(project).create(tmp_path / "fresh")
    fresh.ledger.init(*(name for name in AGENTS if name != lacking))

    def meaning(files):
        return {name: json.loads(data) if name.endswith(".json") else data for name, data in files.items()}

    assert meaning(tracked(project)) == meaning(tracked(fresh))
    assert not any("retro init" in line for line in project.ledger.check().advice)


def test_an_upgrade_keeps_the_codex_hooks_that_a_person_has_trusted(project, first_release):
    project.ledger.init()
    old, new = first_release[".codex/hooks.json"], project.read(".codex/hooks.json")
    assert json.loads(old)["hooks"].items() < json.loads(new)["hooks"].items()


def test_an_upgrade_keeps_a_changed_timeout_and_widens_no_matcher_that_the_team_shares(project):
    settings = json.loads(installed_by(project, "0.2.0")[CLAUDE])
    (group,) = settings["hooks"]["PostToolUseFailure"]
    group["hooks"] = [{**group["hooks"][0], "timeout": 9}, *THEIRS["hooks"]]
    project.write(CLAUDE, json.dumps(settings))
    project.ledger.init()
    (group,) = json.loads(project.read(CLAUDE))["hooks"]["PostToolUseFailure"]
    ours, theirs = group["hooks"]
    assert (group["matcher"], ours["timeout"], ours["command"][0]) == ("Bash|PowerShell", 9, "{")
    assert [theirs] == THEIRS["hooks"]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_earlier_install_can_be_removed_without_an_upgrade(project, release):
    installed_by(project, release)
    project.ledger.init(remove=True)
    assert set(tracked(project)) == {"README.md", ".gitignore", "justfile", "docs/harness/agents/.gitkeep"}


def test_a_first_release_hook_is_answered_for_its_own_event(project, first_release):
    lesson(project)
    stdin = json.dumps({"session_id": "s1", "hook_event_name": "SessionStart"})
    said = project.run("hook", "start", "--agent", "gemini-cli", stdin=stdin, env=with_retro()).stdout
    assert json.loads(said)["hookSpecificOutput"]["hookEventName"] == "SessionStart"


def test_an_upgrade_neither_overwrites_an_edit_nor_brings_back_what_was_deleted(project, first_release):
    skill = ".claude/skills/retro/SKILL.md"
    project.write(skill, first_release[skill] + "\nAlso tell the release channel.\n")
    (project.root / "AGENTS.md").unlink()
    assert any(f"{skill} has been edited" in note for note in project.ledger.init().notes)
    assert not (project.root / "AGENTS.md").exists()
    project.ledger.init(remove=True)
    assert project.read(skill).endswith("release channel.\n")


def test_a_skill_that_only_a_formatter_has_touched_is_still_ours(project):
    project.ledger.init("codex")
    skill = ".agents/skills/retro/SKILL.md"
    project.write(skill, project.read(skill).replace("\n\n", "\n\n\n").replace("\n", "\r\n"))
    assert project.ledger.init("codex").changes == ()
    project.ledger.init(remove=True)
    assert skill not in project.files()


def test_every_command_in_the_skill_runs(project, home):
    project.ledger.init("codex")
    project.write("Makefile", "")
    project.commit()
    rough_session(home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project.root)))
    answer = project.write("../answer.json", '{"problems": []}')
    skill = project.read(".agents/skills/retro/SKILL.md").replace("\\\n", "")
    for block, inline in re.findall(r"(?m)^ *(retro \w.*)|`(retro \w[^`]*)`", skill):
        args = shlex.split(block or inline)[1:]
        if args[0] in ("init", "propose"):
            continue
        if args[0] == "drain":
            project.ledger.observe("Prices were floats", "The linter hangs", "Docs omit the port")
        if args[0] in ("show", "group") or "lesson" in args:
            ref = next(it for it in project.ledger.harvest().problems if it.state == "open").entries[0].ref
        if "--changed" in args:
            project.write("Makefile", "test:\n")
            args[-1] = "git grep -q test: -- Makefile"
        filled = {"REF": "REF" in args and ref, "FILE": answer}
        project.run(*(filled.get(it, it) for it in args), env=with_retro())
    assert len(list(project.root.glob("scratch/*.diff"))) == 2


@pytest.mark.parametrize(
    ("agent", "name", "text", "said"),
    [
        ("claude-code", CLAUDE, '{"disableAllHooks": true}', "runs no hooks"),
        ("claude-code", ".claude/settings.local.json", '{"disableAllHooks": true}', "runs no hooks"),
        ("gemini", GEMINI, '{"hooksConfig": {"enabled": false}}', "runs no hooks"),
        ("codex", "AGENTS.override.md", "Mine", "reads AGENTS.override.md in place of AGENTS.md"),
        ("pi", "AGENTS.override.md", "Mine", "reads AGENTS.override.md in place of AGENTS.md"),
        ("claude-code", ".cursorrules", "", "run `retro init --agent cursor`"),
        ("claude-code", ".github/copilot-instructions.md", "", "run `retro init --agent github-copilot`"),
        ("claude-code", ".gitignore", ".claude/\n", f"will not get them: {CLAUDE}"),
    ],
)
def test_init_says_when_what_it_writes_would_have_no_effect(project, agent, name, text, said):
    assert said not in " ".join(project.ledger.init(agent, dry_run=True).notes)
    project.write(name, text)
    assert said in " ".join(project.ledger.init(agent).notes)


def test_files_of_a_local_trial_are_not_called_ignored_when_it_is_shared(project):
    project.ledger.init("codex", local=True)
    project.write("AGENTS.md", "Mine now\n")
    assert "ignore rules" not in " ".join(project.ledger.init("codex").notes)
