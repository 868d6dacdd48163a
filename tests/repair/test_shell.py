"""Setting up an agent's shell. `tests/live/test_shell_fix.py` does so in the real agents."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest
import troubles

from retro_ledger.errors import FormatError
from retro_ledger.failures.causes import causes
from retro_ledger.repair.shell import shell_fix
from retro_ledger.sessions.changes import Cure

CLAUDE, PI, CODEX = ".claude/settings.json", ".pi/settings.json", ".codex/config.toml"
GLOB = ("echo a?b=1", "(eval):1: no matches found: a?b=1")
EQUALS = ("echo ===", "(eval):1: == not found")
MISSING = ("lint", "bash: lint: command not found")
CACHE = ("go test", "open /a/Caches/go-build/1: operation not permitted")
UNKNOWN = ("./seed", "error: the seed script cannot start")
needs_zsh = pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")


def fix(project, failure, cure="", *agents):
    """Make the fix, and put it in the work tree."""
    learnt = Cure("variable" if "=" in cure else "program", "", cure, "", "") if cure else None

    def read(name):
        return project.read(name) if (project.root / name).exists() else None

    made = shell_fix(causes(*failure)[0], learnt, agents or ["claude-code"], read)
    for name, text in made.contents.items() if made else ():
        project.write(name, text)
    return made


def run(project, command, shell="sh", **variables):
    bare = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"], **variables}
    return subprocess.run([shell, "-c", command], cwd=project.root, env=bare, capture_output=True, text=True)


def as_claude_code(project, command, shell):
    """Run the start hooks and then the command, as Claude Code's documentation describes."""
    script = project.write(".git/environment", "")
    for group in json.loads(project.read(CLAUDE))["hooks"]["SessionStart"]:
        assert run(project, group["hooks"][0]["command"], CLAUDE_ENV_FILE=script).returncode == 0
    return run(project, f"set -u; {script.read_text().strip()} && eval '{command}'", shell)


@needs_zsh
@pytest.mark.parametrize("failure", [GLOB, EQUALS], ids=["glob", "equals"])
def test_zsh_then_passes_the_word_on_and_other_shells_are_as_they_were(project, failure):
    command = failure[0]
    assert run(project, command, "zsh").returncode == 1
    made = fix(project, failure)
    assert "as in bash" in made.side_effect
    for shell in ("zsh", "bash", "sh"):
        done = as_claude_code(project, command, shell)
        assert (done.returncode, done.stdout, done.stderr) == (0, command.removeprefix("echo ") + "\n", "")


def test_another_agent_that_runs_the_hook_sees_nothing(project):
    fix(project, GLOB)
    (group,) = json.loads(project.read(CLAUDE))["hooks"]["SessionStart"]
    done = run(project, group["hooks"][0]["command"])
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("cure", "folder"),
    [
        ('PATH="$HOME/.tools/bin:$PATH"', "{home}/.tools/bin"),
        ("export PATH=/Users/ann/go/bin:${PATH}", "{home}/go/bin"),
        ("~/.local/bin/lint", "{home}/.local/bin"),
        (".venv/bin/lint", "{root}/.venv/bin"),
        ("PATH=$PATH:$PWD/node_modules/.bin", "{root}/node_modules/.bin"),
        ('"/Applications/My Tool.app/bin/lint"', "/Applications/My Tool.app/bin"),
    ],
)
def test_a_folder_goes_on_the_end_of_the_path_for_any_teammate(project, home, cure, folder):
    fix(project, MISSING, cure)
    printed = as_claude_code(project, "echo $PATH", "bash").stdout
    assert printed == f"/usr/bin:/bin:{folder.format(home=home, root=project.root)}\n"
    assert "ann" not in project.read(CLAUDE)


@pytest.mark.parametrize(
    ("failure", "cure"),
    [
        *((UNKNOWN, f"{name}=/tmp/a") for name in ("LD_PRELOAD", "NODE_OPTIONS", "PYTHONPATH", "BASH_ENV")),
        *((UNKNOWN, cure) for cure in ("HTTPS_PROXY=a", "GH_TOKEN=a", "HUSKY=0", "GIT_PAGER=./a", "CI=1")),
        *(
            (UNKNOWN, f"GOCACHE={it}")
            for it in ("/tmp/$(id)", "/tmp/`id`", "/tmp/a;b", "/tmp/../etc", "~/.ssh")
        ),
        (UNKNOWN, "GOCACHE=/tmp/a\nid"),
        (UNKNOWN, "GOCACHE=/tmp/a LD_PRELOAD=/a/b"),
        (UNKNOWN, "GOCACHE=/tmp/a id"),
        (UNKNOWN, "GOCACHE=/tmp/ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2"),
        *(
            (MISSING, f"PATH={it}:$PATH")
            for it in (".", "", "/tmp/bin", "/private/tmp/a", "$TMPDIR/a", "$A/b", "../a")
        ),
        (MISSING, "/opt/a/other"),
        (UNKNOWN, "PATH=/opt/node22/bin:$PATH"),
    ],
)
def test_nothing_but_the_fixed_forms_is_set(project, failure, cure):
    assert fix(project, failure, cure, "claude-code", "codex", "pi", "opencode") is None


def test_a_cache_moves_in_each_agent_that_can_hold_it_and_the_proof_shows_that(project):
    agents = ("claude-code", "codex", "pi", "opencode", "gemini-cli", "no-such-agent")
    made = fix(project, CACHE, "GOCACHE=/private/tmp/go", *agents)
    assert (made.uncovered, len(made.contents)) == (("Gemini CLI",), 4)
    assert tomllib.loads(project.read(CODEX)) == {"shell_environment_policy": {"set": {"GOCACHE": "/tmp/go"}}}
    prefix = json.loads(project.read(PI))["shellCommandPrefix"]
    assert run(project, f"{prefix}\nprintenv GOCACHE").stdout == "/tmp/go\n"
    assert fix(project, CACHE, "GOCACHE=/private/tmp/go", *agents).contents == {}
    assert run(project, made.proof).returncode == 0
    project.git("clean", "-fdq")
    assert run(project, made.proof).returncode != 0


def test_a_known_cure_needs_no_session_that_shows_it(project):
    fix(project, CACHE)
    assert as_claude_code(project, "printenv GOCACHE", "sh").stdout == "/tmp/go-build\n"


def test_an_agent_that_cannot_hold_the_setting_gets_none(project):
    assert fix(project, GLOB, "", "codex", "opencode", "cursor") is None
    assert fix(project, MISSING, "/opt/a/lint", "codex") is None
    project.write(CLAUDE, '{"disableAllHooks": true}')
    assert fix(project, GLOB) is None


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("claude-code", CLAUDE, '{"env": {"GOCACHE": "/a"}}'),
        ("pi", PI, '{"shellCommandPrefix": "export GOCACHE=/a"}'),
        ("codex", CODEX, 'shell_environment_policy.set.GOCACHE = "/a"'),
        ("codex", CODEX, 'shell_environment_policy.include_only = ["PATH"]'),
    ],
)
def test_the_teams_own_choice_is_not_overruled(project, agent, name, text):
    project.write(name, text)
    assert fix(project, CACHE, "", agent) is None


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("claude-code", CLAUDE, '\ufeff{\r\n\t"permissions": {"deny": ["é"]}\r\n}'),
        ("claude-code", CLAUDE, '{"hooks":{"SessionStart":[{"hooks":[]}]},"a":1}'),
        ("pi", PI, '{"shellCommandPrefix": "a=\\u00e9 # b", "theme": "dark"}\n'),
        ("codex", CODEX, 'model = "a" # b'),
        ("codex", CODEX, '\ufeff[shell_environment_policy]\r\ninherit = "all"\r\n[a]\r\nset = {}\r\n'),
        ("codex", CODEX, '[shell_environment_policy.set] # b\nA = "1"\n[a]\n'),
        ("codex", CODEX, '[a]\nset = { B = 1 }\n[shell_environment_policy]\nset = { A = "1" }\n'),
        ("codex", CODEX, "[shell_environment_policy]\nset = {}\n"),
        ("codex", CODEX, '[shell_environment_policy]\nset.A = "1"\n'),
        ("codex", CODEX, 'shell_environment_policy.inherit = "all"\n'),
    ],
)
def test_two_fixes_only_add_to_a_file_as_it_was_saved(project, agent, name, text):
    project.write(name, text)
    proofs = [fix(project, CACHE, "", agent).proof, fix(project, UNKNOWN, "NO_COLOR=1", agent).proof]
    assert run(project, " && ".join(proofs)).returncode == 0
    now = iter(project.read(name))
    assert all(char in now for char in text)
    assert "\r\n" not in text or "\n" not in project.read(name).replace("\r\n", "")


@pytest.mark.parametrize(
    ("agent", "name", "text", "reason"),
    [
        ("claude-code", CLAUDE, '{\n"a": 1,\n}', "not valid JSON"),
        ("claude-code", CLAUDE, '{"hooks": {"SessionStart": {}}}', "must be a list"),
        ("pi", PI, '{"shellCommandPrefix": []}', "must be text"),
        ("codex", CODEX, "a =", "not valid TOML"),
        ("codex", CODEX, 'shell_environment_policy = { inherit = "all" }', "make it a table"),
    ],
)
def test_a_file_that_cannot_be_edited_is_named(project, agent, name, text, reason):
    project.write(name, text)
    with pytest.raises(FormatError, match=rf"{name}:\d: .*{reason}"):
        fix(project, CACHE, "", agent)


@pytest.mark.parametrize("init_first", [True, False])
def test_a_fix_outlives_retros_own_wiring(project, init_first):
    agents = ("claude-code", "codex", "pi", "opencode")
    if init_first:
        project.ledger.init(*agents, mcp=True)
    made = fix(project, CACHE, "", *agents)
    project.ledger.init(*agents, mcp=True)
    assert run(project, made.proof).returncode == 0
    project.ledger.init(remove=True)
    assert run(project, made.proof).returncode == 0
    assert "retro" not in project.read(CLAUDE) + project.read(CODEX)


def test_verify_proves_each_shell_fix_that_sessions_lead_to(project, tmp_path):
    lint = troubles.changed("lint .", "zsh:1: command not found: lint", "/Users/ann/go/bin/lint .")
    fixed = project.run("fix", troubles.history(tmp_path / "past", troubles.GLOB, lint), "--apply", "--json")
    assert [made["kind"] for made in json.loads(fixed.stdout)["fixes"]] == ["shell", "shell"]
    assert [proof.result for proof in project.ledger.verify()] == ["proved", "proved"]
    assert not any(b"/ann" in content for content in project.files().values())
