import os
import re

import pytest

from retro_ledger.agents import catalog

from support import REPOSITORY


@pytest.mark.parametrize(
    ("variables", "terminal", "agent"),
    [
        ("CLAUDECODE", False, "claude-code"),
        ("CLAUDECODE", True, None),
        ("CLAUDECODE CLAUDE_CODE_CHILD_SESSION", True, "claude-code"),
        ("CLAUDECODE CLAUDE_CODE_SESSION_ID CODEX_THREAD_ID", False, "codex"),
        ("CLAUDECODE CURSOR_AGENT", True, "cursor"),
    ],
)
def test_the_caller_is_the_innermost_agent_and_never_a_person(monkeypatch, variables, terminal, agent):
    for variable in variables.split():
        monkeypatch.setenv(variable, "1")
    monkeypatch.setattr(os, "isatty", lambda _: terminal)
    assert catalog.calling() == agent


def test_a_session_id_is_taken_only_from_the_agent_that_is_asked_about(monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "outer")
    assert [catalog.session(name) for name in ("claude-code", "gemini", "robot")] == ["outer", None, None]


def test_an_agent_is_known_by_name_in_three_files_at_most():
    sources = (path for path in (REPOSITORY / "src").rglob("*") if path.suffix in (".py", ".md", ".js"))
    naming = [path.name for path in sources if re.search("(?i)gemini", path.read_text(encoding="utf-8"))]
    assert len(naming) <= 3, naming
