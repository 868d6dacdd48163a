import pytest

from retro_ledger import RetroError
from retro_ledger.agents import loading
from retro_ledger.metrics.issues import Reference, reference
from retro_ledger.metrics.pulls import Branches

from transcripts import Claude, session


def requests_by_branch(path):
    (run,), _ = loading.load([path])
    branches = Branches(run, "main", frozenset(("csv", "pdf")))
    parts = {name: branches.part(name) for name in ("csv", "pdf", "main")}
    return {name: sum(len(it.requests) for it in part.family()) for name, part in parts.items() if part}


@pytest.mark.parametrize("recorded", ["main", ""])
@pytest.mark.parametrize(
    ("commands", "requests"),
    [
        (["ls", "git checkout -b csv", "pytest"], {"csv": 3}),
        (
            ["git switch -c csv", "git switch main", "ls", "git -C . switch pdf", "git checkout main"],
            {"csv": 1, "pdf": 3},
        ),
        (["git checkout -b csv", "git checkout -b other main", "ls"], {"csv": 1}),
        (["ls", "git push -u origin pdf"], {"pdf": 2}),
        (["git checkout csv -- a.py", "git push origin --delete pdf", "echo 'git switch csv'"], {}),
    ],
)
def test_a_session_is_divided_among_the_branches_that_it_worked_on(tmp_path, recorded, commands, requests):
    transcript = session(gitBranch=recorded)
    for command in commands:
        transcript.bash(command)
    assert requests_by_branch(transcript.write(tmp_path / "s1.jsonl")) == requests


def test_a_sub_agent_in_a_worktree_counts_for_its_own_branch(tmp_path):
    transcript = session(gitBranch="main")
    for name, calls in (("csv", 2), ("pdf", 4)):
        transcript.delegate("implementer", "Build it", child=name)
        worker = Claude("s1", isSidechain=True, agentId=name, gitBranch=name).user("Build it")
        worker.repeat(calls, lambda it: it.bash("ls")).write(tmp_path / f"s1/subagents/agent-{name}.jsonl")
    assert requests_by_branch(transcript.write(tmp_path / "s1.jsonl")) == {"csv": 3, "pdf": 5}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("#42", Reference(42)),
        ("42", Reference(42)),
        ("acme/shop.js#42", Reference(42, "acme/shop.js")),
        ("https://github.com/acme/shop/pull/42/files#r1", Reference(42, "acme/shop", "github.com")),
        ("runs/42", None),
    ],
)
def test_an_issue_is_named_as_github_names_it(typed, meant):
    assert reference(typed) == meant


def test_a_file_that_is_named_like_an_issue_is_a_file_and_an_issue_needs_gh(project, monkeypatch):
    session().says("Done").write(project.root / "42")
    monkeypatch.setenv("PATH", "")
    assert project.ledger.metrics(["42"]).runs[0].requests == 1
    with pytest.raises(RetroError, match="needs its command line, gh"):
        project.ledger.metrics(["#42"])
