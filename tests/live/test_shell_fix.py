"""A command that failed in a real agent passes after `retro fix --apply`, where retro is not installed."""

import json
import os
import shutil
import subprocess

import pytest

from retro_ledger.agents.loading import load

from live.real_hosts import HOSTS, INSTALLED
from support import COMMAND, Project
from transcripts import outcomes

pytestmark = pytest.mark.skipif(
    not INSTALLED, reason="RETRO_HOSTS does not name a folder of agents; `just hosts` installs and runs them"
)

BUILD = 'test -n "$GOCACHE" || { echo "open /a/Caches/go-build/1: operation not permitted"; exit 1; }\n'
#: A command that fails, and the one that then works.
VARIABLE = ("sh build.sh", "GOCACHE=/tmp/shop-cache sh build.sh")
IN_HOME = ("shoplint src", 'PATH="$HOME/.shop/bin:$PATH" shoplint src')
IN_PROJECT = ("shopgen api", "tools/bin/shopgen api")
GLOB = ("echo orders?page=2", "echo 'orders?page=2'")
TROUBLES = {
    "pi": (VARIABLE, IN_HOME, IN_PROJECT, GLOB),
    "codex": (VARIABLE,),
    "opencode": (VARIABLE, IN_HOME, IN_PROJECT),
    "opencode-2": (VARIABLE, IN_HOME, IN_PROJECT),
}


def without_retro(name, folder):
    project = Project.create(folder / "shop")
    home = Project(folder / "home")
    project.write("build.sh", BUILD)
    for script in (project.write("tools/bin/shopgen", ""), home.write(".shop/bin/shoplint", "")):
        script.write_text("#!/bin/sh\necho done\n")
        script.chmod(0o755)
    project.commit()
    host = HOSTS[name](project.root, home.root)
    kept = (it for it in host.environment["PATH"].split(os.pathsep) if not shutil.which("retro", path=it))
    host.environment["PATH"] = os.pathsep.join(kept)
    home.write(".profile", f"export PATH={json.dumps(host.environment['PATH'])}\n")
    if name == "pi":
        settings = json.loads(home.read(".pi/agent/settings.json"))
        home.write(".pi/agent/settings.json", json.dumps({**settings, "shellPath": shutil.which("zsh")}))
    return host


@pytest.mark.parametrize("name", TROUBLES)
def test_what_failed_passes_after_the_fix(name, tmp_path):
    if name == "pi" and not shutil.which("zsh"):
        pytest.skip("zsh is not installed")
    host, troubles = without_retro(name, tmp_path), TROUBLES[name]
    for task in ("Build the orders", "Build the invoices"):
        host.session(task, *(command for trouble in troubles for command in trouble))
    past = host.transcripts()
    for run in load(past)[0]:
        assert [outcome for _, outcome in outcomes(run)] == ["failed", "ok"] * len(troubles)

    def retro(*args):
        done = subprocess.run([*COMMAND, *args], cwd=host.root, env=host.environment, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    fixed = retro("fix", *past, "--apply", "--json")
    assert [fix["kind"] for fix in fixed["fixes"]] == ["shell"] * len(troubles), fixed

    failing = [trouble[0] for trouble in troubles]
    host.session("Build the refunds", *failing, "command -v retro")
    (run,), _ = load(host.transcripts()[-1:])
    assert outcomes(run) == [*((command, "ok") for command in failing), ("command -v retro", "failed")]
