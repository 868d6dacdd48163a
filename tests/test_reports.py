"""Several repositories, rows for a query engine, and the examples in docs/reference/reports.md."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from sample_ledgers import FIXED, HOSTILE, with_every_fix, write_retro
from support import REPOSITORY, Project, validate

PYTHON, RIPGREP, DEADLOCK = FIXED["regressed"], FIXED["holding"], FIXED["landed"]
BOTH = ("--repo", "../api", "--repo", "../web")
WORKFLOW = REPOSITORY / "docs/examples/github-actions.yml"


@pytest.fixture
def api(tmp_path):
    """A ledger that shares one problem with its neighbour `web`, under the same retro and entry id."""
    api, web = Project(tmp_path / "api"), Project(tmp_path / "web")
    write_retro(api, "first", PYTHON, RIPGREP)
    write_retro(api, "second", PYTHON, RIPGREP, day="2026-08-04")
    write_retro(web, "first", PYTHON, DEADLOCK, {"description": "Fixtures load at once", "kind": "gift"})
    return api


def rows(project, *args):
    lines = project.run("harvest", "--format", "jsonl", *args).stdout.splitlines()
    found = [json.loads(line) for line in lines]
    for row in found:
        validate(row, "row")
    return found


def test_problems_are_ranked_across_repositories(api):
    problems = api.json("harvest", *BOTH)["problems"]
    assert [(it["title"], it["count"], it["retros"], it["repos"]) for it in problems] == [
        (PYTHON, 3, 3, ["api", "web"]),
        (RIPGREP, 2, 2, ["api"]),
        (DEADLOCK, 1, 1, ["web"]),
    ]


@pytest.mark.parametrize("form", [(), ("--format", "markdown"), ("--format", "html")])
def test_each_view_marks_a_shared_problem_and_offers_no_command(api, form):
    shown = api.run("harvest", *BOTH, *form, env={"COLUMNS": "120"}).stdout
    assert "shared by 2 repositories" in shown
    assert "retro encode P-" not in shown


def test_different_problems_under_one_retro_and_entry_id_keep_different_ids(api):
    found = rows(api, *BOTH)
    assert len({it["problem_id"] for it in found if it["description"] in (RIPGREP, DEADLOCK)}) == 2


def test_a_repository_named_twice_counts_once(api):
    assert api.json("harvest", "--repo", ".", "--repo", "docs/harness/../..")["retros"] == 2


def test_folders_with_one_name_stay_apart(api, tmp_path):
    write_retro(Project(tmp_path / "other/api"), "first", PYTHON)
    found = rows(api, "--repo", ".", "--repo", "../other/api")
    assert {it["repo"] for it in found} == {str(api.root), str(tmp_path / "other/api")}


def test_a_disabled_repository_is_left_out_with_a_warning(api):
    api.write("docs/harness/.disabled", "")
    done = api.run("harvest", *BOTH, "--format", "jsonl")
    assert {json.loads(line)["repo"] for line in done.stdout.splitlines()} == {"web"}
    assert "api/docs/harness/.disabled:1: disabled, so left out" in done.stderr


def test_a_missing_repository_is_an_error_that_names_it(api):
    done = api.run("harvest", "--repo", ".", "--repo", "../nowhere", status=1)
    assert "nowhere" in done.stderr
    assert done.stdout == ""


def test_every_entry_is_a_row_and_only_unresolved_ones_have_a_problem(project):
    with_every_fix(project)
    found = rows(project)
    assert len(found) == 12
    assert {it["repo"] for it in found} == {None}
    assert {(it["status"], it["problem_state"]) for it in found} == {
        ("encoded", None),
        ("open", "open"),
        ("open", "regressed"),
        ("suggested", "staged"),
    }


def test_filters_choose_rows_and_an_empty_result_prints_nothing(api):
    assert [it["description"] for it in rows(api, "--since", "2026-08-04")] == [PYTHON, RIPGREP]
    assert rows(api, "--agent", "nobody") == []


def test_hostile_text_survives_as_one_printable_line_a_row(project):
    write_retro(project, "first", *HOSTILE)
    printed = project.run("harvest", "--format", "jsonl").stdout
    assert printed.replace("\n", "").isprintable()
    assert [json.loads(line)["description"] for line in printed.splitlines()] == list(HOSTILE)


def test_the_documented_query_ranks_shared_problems(api, monkeypatch):
    duckdb = pytest.importorskip("duckdb", reason="duckdb is not installed")
    page = (REPOSITORY / "docs/reference/reports.md").read_text(encoding="utf-8")
    command, name = re.search(r"(?m)^retro (.* --format jsonl) > (\S+)$", page).groups()
    api.write(name, api.run(*shlex.split(command)).stdout)
    monkeypatch.chdir(api.root)
    query = re.search(r"(?s)```sql\n(.*?)```", page)[1]
    assert duckdb.connect().sql(query).fetchall() == [(PYTHON, 2, 3), (RIPGREP, 1, 2), (DEADLOCK, 1, 1)]


def test_the_example_workflow_passes_actionlint():
    if not (actionlint := shutil.which("actionlint")):
        pytest.skip("actionlint is not on the PATH")
    done = subprocess.run([actionlint, WORKFLOW], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (0, "")


def test_the_commands_of_the_example_workflow_run(project):
    with_every_fix(project)
    steps = yaml.safe_load(WORKFLOW.read_text(encoding="utf-8"))["jobs"]["ledger"]["steps"]
    commands = [it["run"].split(" >> ")[0].split() for it in steps if it.get("run", "").startswith("retro ")]
    printed = {command[1]: project.run(*command[1:]).stdout for command in commands}
    assert list(printed) == ["check", "harvest", "verify"]
    assert "### Regressions" in printed["harvest"]


def test_the_pre_commit_hook_fails_on_a_broken_retro_and_watches_only_ledger_files(project):
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
    broken = "docs/harness/agents/any/2026-08-03/broken.retro.md"
    project.write(broken, "---\n[\n---\n")
    assert broken in project.run(*hook["entry"].split()[1:], status=1).stdout
    watched = [broken, ".harness/records/retro/a.md", "app/.agents/lessons/a.md", "docs/retros/a.md"]
    assert [it for it in [*watched, "src/a.py", "docs/harness.md"] if re.search(hook["files"], it)] == watched
