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


PYTHON = 'set shell := ["python3", "-c"]\n'


@pytest.mark.parametrize(
    "justfile",
    [
        "test:\n\tpytest",
        'set shell := ["bash", "-euc"]\n',
        PYTHON,
        "import 'python.just'\n",
        PYTHON + "\n# Which fixes hold, and what still hurts\ncompound-value:\n    @retro value\n",
    ],
    ids=["sh", "bash", "python", "imported shell", "first release's recipe"],
)
def test_the_recipe_runs_under_the_real_just(project, justfile):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    if not (just := shutil.which("just", path=path)):
        pytest.skip("just is not installed")
    project.write("justfile", justfile)
    project.write("python.just", PYTHON)
    project.run("init")
    environment = {**os.environ, "PATH": path}
    shown = subprocess.check_output([just, "compound-value"], cwd=project.root, env=environment, text=True)
    assert shown.startswith("0 retros, 0 entries")


def test_a_parents_justfile_is_not_hidden(project):
    project.write("justfile", "test:\n\tpytest\n")
    inner = type(project)(project.write("web/docs/harness/.keep", "").parents[2])
    assert "would hide" in inner.run("init").stderr
    assert "web/justfile" not in project.files()
    assert project.read("justfile") == "test:\n\tpytest\n"


def test_a_recipe_in_an_imported_file_is_not_doubled(project):
    project.write("justfile", "import? 'tasks/more.just'\n")
    project.write("tasks/more.just", "import '../justfile'\ncompound-value:\n    ./mine.sh\n")
    project.ledger.init()
    assert "compound-value" not in project.read("justfile")
