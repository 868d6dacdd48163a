import pytest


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
