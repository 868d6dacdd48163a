import pytest

from retro_ledger.agents.wiring.rules import unread


def who_misses(project, name="AGENTS.md"):
    return [sentence.partition(" does not read")[0] for sentence in unread(project.root, name)]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("CLAUDE.md", "# Ours\n", "@AGENTS.md"),
        ("CLAUDE.md", "See AGENTS.md, or write `@AGENTS.md`.\n```\n@AGENTS.md\n```\n", "@AGENTS.md"),
        (".claude/CLAUDE.md", "@AGENTS.md\n", "@../AGENTS.md"),
        ("CLAUDE.local.md", "\ufeffMine\r\n", "@AGENTS.md"),
    ],
)
def test_init_adds_the_import_that_claude_code_needs_and_takes_it_out_again(project, name, text, line):
    project.write("AGENTS.md", "Money is in cents.\n")
    project.write(name, text)
    assert any("Claude Code does not read AGENTS.md" in it for it in project.ledger.check().advice)
    project.ledger.init("claude-code")
    assert line in project.read(name).removeprefix(text).split()
    assert who_misses(project) == []
    project.ledger.init(remove=True)
    assert project.read(name) == text


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"CLAUDE.md": "Read @./AGENTS.md first.\n"},
        {"CLAUDE.md": "@docs/a.md", "docs/a.md": "@../AGENTS.md"},
    ],
    ids=["no CLAUDE.md", "imported", "imported in turn"],
)
def test_no_import_is_added_where_the_rules_are_read_already(project, files):
    for name, text in files.items():
        project.write(name, text)
    assert "CLAUDE.md" not in [change.path for change in project.ledger.init("claude-code").changes]
    assert who_misses(project) == []


def test_a_claude_md_further_up_hides_the_rules_too(project):
    project.write("CLAUDE.md", "# The monorepo\n")
    inner = type(project)(project.write("web/docs/harness/.keep", "").parents[2])
    inner.ledger.init("claude-code")
    assert "@AGENTS.md" in project.read("web/CLAUDE.md")


@pytest.mark.parametrize(
    ("settings", "needed"), [("{}", True), ('{"context": {"fileName": "AGENTS.md"}}', False)]
)
def test_gemini_cli_gets_an_import_unless_its_settings_name_the_file(project, settings, needed):
    project.write(".gemini/settings.json", settings)
    project.ledger.init("gemini")
    assert ("GEMINI.md" in project.files(), who_misses(project)) == (needed, [])


def test_a_rule_in_one_agents_file_is_unread_by_the_others(project):
    project.write("CLAUDE.md", "# Ours\n")
    notes = project.ledger.init("claude-code", "codex", "pi", "cursor").notes
    assert any("Pi will now read AGENTS.md and no longer CLAUDE.md" in note for note in notes)
    assert who_misses(project, "CLAUDE.md") == ["Codex", "Pi"]
    assert who_misses(project, "docs/guide.md") == []


def test_an_import_in_one_persons_file_does_not_serve_the_team(project):
    project.write("CLAUDE.md", "# Ours\n")
    project.write("CLAUDE.local.md", "@AGENTS.md\n")
    project.ledger.init("claude-code")
    assert "@AGENTS.md" in project.read("CLAUDE.md")


def test_an_import_that_two_agents_share_through_a_link_stays_for_the_second(project):
    project.write("CLAUDE.md", "# Ours\n")
    (project.root / "GEMINI.md").symlink_to("CLAUDE.md")
    project.ledger.init("claude-code", "gemini")
    project.ledger.init("gemini", remove=True)
    assert project.read("CLAUDE.md").count("@AGENTS.md") == 1


def test_a_claude_md_that_leads_out_of_the_project_is_named_and_not_written(project, home):
    (home / "CLAUDE.md").write_text("# Mine\n")
    (project.root / "CLAUDE.md").symlink_to(home / "CLAUDE.md")
    assert any("CLAUDE.md leads outside" in note for note in project.ledger.init("claude-code").notes)
    assert project.read("CLAUDE.md") == "# Mine\n"
