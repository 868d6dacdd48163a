import pytest

from sessions import dashed
from transcripts import Claude, write_lines


def test_both_checkpoints_are_advice_and_never_fail_a_check(project):
    project.write(".github/pull_request_template.md", "Is this retroactive?\n")
    assert project.json("check")["advice"] == [
        "add a retro question to the pull request template",
        "no agent has an end hook; run `retro init --agent NAME`",
    ]


@pytest.mark.parametrize(
    ("template", "agent"),
    [
        (".github/PULL_REQUEST_TEMPLATE.md", "claude-code"),
        (".github/PULL_REQUEST_TEMPLATE/fix.md", "copilot"),
        (".gitlab/merge_request_templates/Default.md", "pi"),
        ("docs/pull_request_template.md", "opencode"),
    ],
)
def test_a_wired_project_gets_no_advice(project, template, agent):
    project.write(template, "- [ ] Retro: what slowed this down?\n")
    project.ledger.init(agent)
    assert project.ledger.check().advice == ()


def test_hooks_that_a_setting_switches_off_are_named(project):
    project.ledger.init("claude-code")
    project.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    assert any("disableAllHooks" in line for line in project.ledger.check().advice)


def test_a_wired_agents_newest_transcript_is_named_if_much_of_it_is_lost(project, home):
    project.ledger.init("claude-code")
    session = Claude()
    for number in range(12):
        session.bash(f"make step{number}", "ok")
    records = [{**record, "cwd": str(project.root)} for record in session.records]
    path = write_lines(home / ".claude/projects" / dashed(project.root) / "s1.jsonl", records)
    assert any(str(path) in line and "prompt" in line for line in project.ledger.check().advice)


def test_hooks_in_settings_that_no_longer_parse_are_named(project):
    project.ledger.init("claude-code")
    project.write(".claude/settings.json", project.read(".claude/settings.json") + "}")
    assert any(line.startswith(".claude/settings.json:") for line in project.ledger.check().advice)
