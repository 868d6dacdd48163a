import json

import pytest

from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.wiring.parts import allowed_seconds


@pytest.mark.parametrize(
    ("agent", "limit", "seconds"),
    [
        ("claude-code", {"timeout": 30}, 30),
        ("claude-code", {}, 1.5),
        ("codex", {"timeout": 30}, 3),
        ("codex", {"timeout": "soon"}, 1),
        ("gemini-cli", {"timeout": 2000}, 2),
        ("gemini-cli", {}, 5),
    ],
)
def test_an_end_hook_has_the_time_that_the_agent_allows_its_handler(project, agent, limit, seconds):
    handler = {"type": "command", "command": f"uv run retro hook end --agent {agent}", **limit}
    project.write(AGENTS[agent].wiring.path, json.dumps({"hooks": {"SessionEnd": [{"hooks": [handler]}]}}))
    assert allowed_seconds(project.root, AGENTS[agent], "end") == seconds


def test_a_hook_that_is_set_up_elsewhere_has_the_time_that_init_asks_for(project):
    project.write(".codex/hooks.json", "{")
    assert [allowed_seconds(project.root, AGENTS[name], "start") for name in ("codex", "pi")] == [3, 5]
