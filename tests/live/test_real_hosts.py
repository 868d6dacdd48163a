"""retro inside the real agents, which talk to a scripted model. `just hosts` installs and runs them."""

import json
import subprocess

import pytest

from retro_ledger.agents.loading import load
from retro_ledger.agents.run import Tokens
from retro_ledger.metrics.measures import summed_tokens
from retro_ledger.store import retros

from live import mock_model
from live.real_hosts import HOSTS, INSTALLED
from support import Project
from transcripts import calls, outcomes, prompts

pytestmark = pytest.mark.skipif(
    not INSTALLED, reason="RETRO_HOSTS does not name a folder of agents; `just hosts` installs and runs them"
)

LESSON = "Invoices are numbered without gaps."
#: Its error does not name the script, or Gemini CLI would refuse to run it a second time.
SEED = 'test -n "$SHOP_DB" || { echo "error: cannot connect: the database address is not set"; exit 3; }\n'
FAILS, WORKS = "sh seed.sh", "SHOP_DB=local sh seed.sh"
NOTE = "Seeding needs a variable that no document names"
PROMPT = "Seed the database"
HINT = "This failure is known here"


def set_up(name, folder, *options):
    project = Project.create(folder / "shop")
    project.write("seed.sh", SEED)
    project.write(
        ".agents/lessons/010-invoices.md",
        "---\nid: invoices\nscope: [repo]\nevidence: PR 1\nstatus: approved\nversion: 1\n"
        f"created: 2026-05-18\n---\n\n{LESSON}\n",
    )
    (folder / "home").mkdir()
    host = HOSTS[name](project.root, folder / "home")
    retro(host, "init", "--agent", host.agent, *options)
    return host


def retro(host, *args):
    done = subprocess.run(
        ["retro", *map(str, args)], cwd=host.root, env=host.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def saved(host):
    """The descriptions in the ledger's retros."""
    found = (retros.read(host.root, path, []) for path in retros.paths(host.root))
    return [entry.description for retro in found for entry in retro.entries]


@pytest.mark.parametrize("name", HOSTS)
def test_a_session_is_briefed_recorded_and_read_and_its_resumption_keeps_the_prompt(name, tmp_path):
    host = set_up(name, tmp_path)
    observe = f"retro observe '{NOTE}'"
    session = host.session(PROMPT, FAILS, WORKS, observe)
    assert [request.count(LESSON) for request in session.requests] == [1] * 4
    assert saved(host) == [NOTE]

    (path,) = host.transcripts()
    (run,), warnings = load([path])
    assert (warnings, prompts(run), run.project) == ([], [PROMPT], str(host.root))
    assert outcomes(run) == [(FAILS, "failed"), (WORKS, "ok"), (observe, "ok")]
    assert "the database address is not set" in calls(run)[0].output
    fresh = mock_model.INPUT - mock_model.CACHED
    assert summed_tokens(run.requests) == Tokens(4 * fresh, 4 * mock_model.OUTPUT, 4 * mock_model.CACHED, 0)

    (resumed,) = host.session("Now the invoices", resume=True).requests
    assert (resumed.count(PROMPT), resumed.count(LESSON)) == (1, 1)
    (run,), warnings = load(host.transcripts())
    assert (warnings, prompts(run), len(run.requests)) == ([], [PROMPT, "Now the invoices"], 5)
    assert len(json.loads(retro(host, "scan", "--history", "--json"))["sessions"]) == 1
    assert saved(host) == [NOTE]


@pytest.mark.parametrize("name", HOSTS)
def test_what_worked_in_one_session_is_a_hint_after_the_same_failure_in_the_next(name, tmp_path):
    host = set_up(name, tmp_path)
    first = host.session(PROMPT, FAILS, WORKS)
    second = host.session(PROMPT, FAILS, FAILS)
    assert [request.count(HINT) for request in first.requests + second.requests] == [0, 0, 0, 0, 1, 1]
    (run,), warnings = load(host.transcripts()[1:])
    hinted, again = calls(run)
    assert ("SHOP_DB" in hinted.hint, again.hint) == (True, "")
    assert (hinted.outcome, hinted.output, prompts(run), warnings) == ("failed", again.output, [PROMPT], [])


@pytest.mark.parametrize("name", HOSTS)
def test_a_failure_that_a_pipe_hid_gets_its_hint(name, tmp_path):
    host = set_up(name, tmp_path)
    failure = ("--command", "seedctl load", "--error", "bash: seedctl: command not found")
    retro(host, "observe", "seedctl is not installed", *failure, "--workaround", WORKS)
    retro(host, "drain", "--action", "all")
    assert HINT in host.session(PROMPT, "seedctl load 2>&1 | tail -3").requests[-1]


@pytest.mark.parametrize(
    "name",
    ["pi", "opencode-2"],
)
def test_a_file_tools_failure_gets_its_hint(name, tmp_path):
    host = set_up(name, tmp_path)
    step = ("read", {"path": "docs/seeding.md"})
    host.session(PROMPT, step)
    (failed,) = calls(load(host.transcripts())[0][0])
    failure = ("--command", "Read: docs/seeding.md", "--error", failed.output)
    retro(host, "observe", "The page on seeding has moved", *failure, "--workaround", "Read README.md")
    retro(host, "drain", "--action", "all")
    assert HINT in host.session(PROMPT, step).requests[-1]
    (hinted,) = calls(load(host.transcripts()[1:])[0][0])
    assert ("README.md" in hinted.hint, hinted.output) == (True, failed.output)


# How each agent spells a tool of the server `retro`.
@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("pi", "mcp__retro__{}"),
        ("codex-code-mode", "mcp__retro__{}"),
        ("gemini", "mcp_retro_{}"),
        ("opencode", "retro_{}"),
    ],
)
def test_an_agent_asks_the_mcp_server(name, tool, tmp_path):
    host = set_up(name, tmp_path, "--mcp")
    if host.agent == "codex":
        # Or it would not wait for the server to start, and the scripted model asks at once.
        with (host.root / ".codex/config.toml").open("a") as settings:
            settings.write("required = true\n")
    error = "error: cannot connect: the database address is not set"
    retro(host, "observe", NOTE, "--command", FAILS, "--error", error, "--workaround", WORKS)
    retro(host, "drain", "--action", "all")
    before, after = host.session(PROMPT, (tool.format("recall"), {"text": error})).requests
    assert after.count(WORKS) > before.count(WORKS)
