import os
import shutil
import subprocess
import sysconfig

import pytest


def test_init_adds_to_files_in_their_own_style_and_only_once(project):
    project.write(".gitignore", "\ufeffnode_modules\r\nscratch/")
    project.write("Justfile", "test:\n\tpytest\n")
    project.run("init")
    assert project.read(".gitignore").startswith("\ufeffnode_modules\r\nscratch/\r\n\r\n#")
    assert project.read(".gitignore").endswith("diffs\r\n/docs/harness/_buffers/\r\n")
    assert project.read("Justfile").startswith("test:\n\tpytest\n\n")
    assert (project.root / "docs/harness/agents").is_dir()
    before = project.files()
    project.run("init")
    assert project.files() == before
    assert "justfile" not in before


def test_a_teams_own_recipe_is_kept(project):
    project.write("justfile", "@compound-value *args:\n    ./mine.sh\n")
    project.run("init")
    assert project.read("justfile") == "@compound-value *args:\n    ./mine.sh\n"


def test_the_recipe_runs_under_the_real_just(project):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    if not (just := shutil.which("just", path=path)):
        pytest.skip("just is not installed")
    project.write("justfile", "test:\n\tpytest")
    project.run("init")
    environment = {**os.environ, "PATH": path}
    shown = subprocess.check_output([just, "compound-value"], cwd=project.root, env=environment, text=True)
    assert shown.startswith("0 retros, 0 entries")
