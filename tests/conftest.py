"""Every test runs in a sealed HOME, with real git and no trace of an agent's environment."""

import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import Project

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

CORPUS = os.environ.get("RETRO_CORPUS")
LEAKS = (
    "GIT_",
    "CURSOR",
    "RETRO_",
    "CLAUDE",
    "CODEX",
    "COPILOT",
    "GEMINI",
    "OPENCODE",
    "PI_",
    "XDG_",
    "GH_",
    "AI_AGENT",
)
GIT_SETTINGS = """
[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[maintenance]
auto = false
[gc]
auto = 0
[core]
fsync = none
"""


def pytest_collection_finish():
    """The collected tests live to the end, so the garbage collector need not walk them again and again."""
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in [*os.environ]:
        if name.startswith(LEAKS) or name in ("NO_COLOR", "FORCE_COLOR", "PYTHONDONTWRITEBYTECODE"):
            monkeypatch.delenv(name)
    (home / ".gitconfig").write_text(GIT_SETTINGS)
    for name, value in {"HOME": home, "USERPROFILE": home, "GIT_CONFIG_NOSYSTEM": 1, "COLUMNS": 80}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(home)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # no test cuts the power
    return home


@pytest.fixture
def project(tmp_path, tmp_path_factory):
    """A git repository with one commit. Copying one is quicker than making one."""
    template = tmp_path_factory.getbasetemp() / "project-template"
    if not template.exists():
        Project.create(template)
        shutil.rmtree(template / ".git/hooks")
        (template / ".git/hooks").mkdir()
    return Project(shutil.copytree(template, tmp_path / "project"))


@pytest.fixture
def corpus():
    """Public ledgers and transcripts, which are not part of this repository."""
    if not CORPUS:
        pytest.skip("RETRO_CORPUS does not name the folder of public ledgers and transcripts")
    return Path(CORPUS)
