import json
import tomllib

import pytest

from retro_ledger import RetroError

CODEX = ".codex/config.toml"


@pytest.mark.parametrize(
    ("agent", "path", "key"),
    [
        ("claude-code", ".mcp.json", "mcpServers"),
        ("github-copilot", ".mcp.json", "mcpServers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("gemini-cli", ".gemini/settings.json", "mcpServers"),
        ("pi", ".pi/mcp.json", "mcpServers"),
        ("opencode", "opencode.json", "mcp"),
        ("codex", CODEX, "mcp_servers"),
    ],
)
def test_the_server_is_listed_beside_others_and_can_be_taken_out_alone(project, agent, path, key):
    theirs = (
        f'[{key}.db]\r\ncommand = "db"' if path == CODEX else json.dumps({key: {"db": {"command": "db"}}})
    )
    project.write(path, theirs)
    project.ledger.init(agent)
    without = project.read(path)
    assert '"mcp", ' not in without
    project.ledger.init(mcp=True)
    servers = (tomllib if path == CODEX else json).loads(project.read(path))[key]
    command = servers["retro"]["command"]
    words = command if isinstance(command, list) else [command, *servers["retro"]["args"]]
    assert (words, list(servers)) == (["retro", "mcp", "--agent", agent], ["db", "retro"])
    project.ledger.init(remove=True, mcp=True)
    assert project.read(path) == without
    assert "retro observe" in project.read("AGENTS.md")


def test_a_server_that_the_team_has_changed_is_kept(project):
    project.ledger.init("codex", mcp=True)
    project.write(CODEX, project.read(CODEX) + "enabled = false\n")
    project.write(".mcp.json", '{"mcpServers": {"retro": {"command": "uvx"}}}')
    before = project.read(CODEX), project.read(".mcp.json")
    project.ledger.init("codex", "claude-code", mcp=True)
    project.ledger.init(remove=True)
    assert (project.read(CODEX), project.read(".mcp.json")) == before


@pytest.mark.parametrize(
    ("text", "reason"), [("\nmodel =\n", ":2: not valid"), ("mcp_servers = {}", "cannot")]
)
def test_toml_that_cannot_take_the_server_stops_every_write(project, text, reason):
    project.write(CODEX, text)
    before = project.files()
    with pytest.raises(RetroError, match=reason):
        project.ledger.init("codex", mcp=True)
    assert project.files() == before
