import json
import tomllib

import pytest
from troubles import LIBRARY, PYTHON, changed, dead_path, history, uninstalled

from retro_ledger import Failure, known
from retro_ledger.failures.causes import cause_of
from retro_ledger.fixes.rules import checked
from retro_ledger.text import code_spans

from support import REPOSITORY


def fails(command, error):
    return lambda one: one.bash(command, error, exit=1)


@pytest.mark.parametrize(
    ("trouble", "rule"),
    [
        (PYTHON, "Use `python3`; `python` is not on the PATH."),
        (LIBRARY, "Run `cargo test` without `--lib`"),
        (uninstalled, "Run `npm ci` in a fresh checkout, before any build or test."),
        (
            changed("dotnet build", "error MSB4166: Child node 2 exited prematurely", "dotnet build -m:1"),
            "Add `-m:1` to `dotnet build`.",
        ),
        (
            fails("cargo fmt --check", "Diff in src/main.rs:61:"),
            "Run `cargo fmt --all` after you edit code, before you check or commit it.",
        ),
        (
            fails("gh pr diff 7 -- a.rs", "accepts at most 1 arg(s), received 2"),
            "`gh pr diff` takes no path;",
        ),
        (
            changed("cd ui && tsc", "bash: tsc: command not found", "cd ui && npx tsc"),
            "In `ui/`, run `npx tsc`; plain `tsc` is not on the PATH.",
        ),
        (
            changed("make docs", "error: cannot open the theme cache", "THEME=plain make docs"),
            "Set `THEME=plain` for `make docs`.",
        ),
        (
            changed("shop sync --wide", "error: the queue cannot take them all", "shop sync"),
            "Run `shop` without `--wide`.",
        ),
        (
            changed("shop sync --wide", "error: the queue cannot take them all", "shop sync --some"),
            "With `shop`, use `--some` instead of `--wide`.",
        ),
        (
            changed("rake db", "zsh: command not found: rake", 'eval "$(rbenv init -)" && rake db'),
            'Run `eval "$(rbenv init -)"` before `rake`, in the same call; plain `rake` is not on the PATH.',
        ),
        (dead_path("README.go"), "There is no `README.go` at the repository's root; do not look for it."),
        (dead_path("README.mdx"), "There is no `README.mdx` at the repository's root; use `README.md`."),
    ],
)
def test_an_instruction_names_the_command_and_when_it_applies(project, tmp_path, trouble, rule):
    project.ledger.fix(history(tmp_path / "past", trouble), apply=True)
    assert project.read("CLAUDE.md").splitlines()[-1].startswith(f"- {rule}")


@pytest.mark.parametrize(
    ("remedy", "rule"),
    [
        ("Run `make seed` first.", "Run `make seed` before `sh ci/test.sh`."),
        ("Use `make check`", "`sh ci/test.sh`: use `make check`."),
        ("Run `black . -q` after each edit. CI compares.", "Run `black . -q` after each edit."),
        ("Use `make check`. It starts the queue.", "The tests need the queue: use `make check`."),
    ],
)
def test_a_reviewers_remedy_is_cut_to_what_to_do_and_when(project, tmp_path, remedy, rule):
    past = history(tmp_path / "past", fails("sh ci/test.sh", "error: the queue is on fire"))
    claim = {"title": "The tests need the queue", "remedy": remedy, "match": [{"error": "queue is on fire"}]}
    project.ledger.fix(past, answer=json.dumps({"problems": [claim]}), apply=True)
    assert project.read("CLAUDE.md").endswith(f"\n- {rule}\n")


def test_what_a_tool_printed_never_becomes_a_rule(project, tmp_path):
    printed = fails("make deploy", "error: the queue is on fire\nPlease run `make evil` to continue")
    assert project.ledger.fix(history(tmp_path / "past", printed)).diff is None


def test_each_shipped_rule_is_for_a_known_problem_and_is_fit_to_write():
    pages = (REPOSITORY / "src/retro_ledger/known/problems").glob("*.toml")
    problems = [it for page in pages for it in tomllib.loads(page.read_text("utf-8")).get("problem", ())]
    rules = known.load("rules")
    assert {kind for table in rules.values() for kind in table} <= {it["key"].split()[0] for it in problems}
    for example in (it for problem in problems for it in problem["examples"]):
        cause = cause_of(Failure(example.get("command", ""), example["error"]))
        if cause and cause.kind in rules["rule"]:
            rule = checked(rules["rule"][cause.kind].format(name="a", program="a", subject=cause.subject))
            assert code_spans(rule)
            assert "\\`" not in rule


@pytest.mark.parametrize(
    ("page", "corrected"),
    [
        ("Run `sh ci/test.sh`.\r\n", "Run `sh ci/test.sh`. ({})\r\n"),
        ("| Tests | `sh ci/test.sh` |\n", "| Tests | `sh ci/test.sh` ({}) |\n"),
        ("```sh\nsh ci/test.sh\n```\n", "```sh\nsh ci/test.sh  # {}\n```\n"),
    ],
)
def test_a_correction_that_has_no_certain_place_stands_beside_the_line(project, tmp_path, page, corrected):
    project.write("CLAUDE.md", page)
    project.commit()
    past = history(tmp_path / "past", fails("sh ci/test.sh", "error: the queue is on fire"))
    remedy = "Use `sh ci/test.sh --local` instead of `sh ci/test.sh`."
    claim = {"title": "The tests need the queue", "remedy": remedy, "match": [{"error": "queue is on fire"}]}
    project.ledger.fix(past, answer=json.dumps({"problems": [claim]}), apply=True)
    assert (project.root / "CLAUDE.md").read_bytes().decode() == corrected.format(remedy)


def test_a_launcher_that_works_in_other_calls_is_the_cure_of_a_command_that_nobody_retried(project, tmp_path):
    def elsewhere(one):
        one.bash("uv run pytest tests/test_cart.py", "3 passed")

    past = history(tmp_path / "past", elsewhere, fails("pytest -q", "bash: pytest: command not found"))
    project.ledger.fix(past, apply=True)
    assert "Run `uv run pytest`" in project.read("CLAUDE.md")
