import json

import pytest

import mock_github as github
from mock_github import HOST, WEB
from support import validate

pytestmark = pytest.mark.skipif(bool(github.missing()), reason=github.missing())

ACTIONS = "/repos/acme/shop/actions"


def install(home, name, source):
    plugin = home / ".claude/plugins/cache" / name
    for path, text in {
        "plugin.json": json.dumps({"repository": source}),
        f"skills/{name}/SKILL.md": f"---\nname: {name}\n---\n",
        f"skills/{name}/evals/cases.json": "[]",
    }.items():
        (plugin / path).parent.mkdir(parents=True, exist_ok=True)
        (plugin / path).write_text(text)


def world(**workflows):
    """Each workflow has the name of a step, and how its runs ended, newest first."""
    listed = [{"id": 0, "name": "Old", "path": "old.yml", "state": "disabled_manually"}] * 50
    rest = {"/repos/acme/shop": {"default_branch": "main"}, f"{ACTIONS}/workflows": {"workflows": listed}}
    for number, (name, (step, *endings)) in enumerate(workflows.items(), 1):
        listed.append({"id": number, "name": name, "path": f"{name}.yml", "state": "active"})
        runs = [
            {"id": number, "html_url": f"{WEB}/actions/runs/{age}", "event": "push", "conclusion": ending}
            for age, ending in enumerate(endings)
        ]
        job = {"name": "test", "conclusion": "failure", "steps": [{"name": step, "conclusion": "failure"}]}
        rest[f"{ACTIONS}/workflows/{number}/runs"] = {"workflow_runs": runs}
        rest[f"{ACTIONS}/runs/{number}/jobs"] = {"jobs": [job]}
    return {"rest": rest}


def test_evals_that_fail_now_become_a_finding_once(project, home):
    install(home, "pdf", f"{WEB}.git")
    install(home, "csv", f"git@{HOST}:acme/shop.git")
    install(home, "gone", f"https://{HOST}/acme/gone")
    install(home, "far", "https://forge.invalid/acme/far")
    held = world(
        ci=["Run evals of pdf", "cancelled", "failure", "failure", "success", "failure"],
        lint=["Check the retrieval docs", "failure"],
        evals=["Run", "success", "failure"],
    )
    found = json.loads(github.run(project, held, "scan", "--evals", "--keep", "--json").stdout)
    validate(found, "scan")
    (finding,) = found["cross_session"]
    said = "The evals of pdf failed in the last 2 runs of acme/shop: test / Run evals of pdf"
    assert (finding["description"], finding["destination"]) == (said, "skill-update")
    assert [place["path"] for place in finding["evidence"]] == [f"{WEB}/actions/runs/{age}" for age in (1, 2)]
    assert ["far" in found["warnings"][0], "acme/gone" in found["warnings"][1]] == [True, True]
    again = github.run(project, held, "scan", "--evals", "--keep")
    assert f"{WEB}/actions/runs/1" in again.stdout
    assert (found["kept"], "Kept 0" in again.stderr) == (1, True)
