import pytest
from troubles import LIBRARY, PYTEST, PYTHON, dead_path, history, uninstalled

from support import Project


def problem(project, folder, *troubles):
    (found,) = project.ledger.scan(history(folder / "past", *troubles)).problems
    return found


def test_a_source_is_the_line_and_the_commit_that_added_it(project, tmp_path):
    project.write("CLAUDE.md", "# Shop\n\nRun `pytest -q` before you commit.\n")
    added = project.commit()
    project.write("CLAUDE.md", "# Shop\n\nBe brief.\n\nRun `pytest -q` before you commit.\n")
    project.commit()
    (found,) = project.json("scan", history(tmp_path / "past", PYTEST))["problems"]
    assert found["source"] == {"path": "CLAUDE.md", "line": 5, "commit": added}


def test_an_uncommitted_line_and_a_shallow_clone_name_no_commit(project, tmp_path):
    project.write("CLAUDE.md", "Run `pytest -q`.\n")
    assert problem(project, tmp_path, PYTEST).source.commit is None
    project.commit()
    project.commit("Later")
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "shallow")
    assert problem(Project(tmp_path / "shallow"), tmp_path, PYTEST).source.commit is None


@pytest.mark.parametrize(
    ("page", "line"),
    [
        ("Run the tests with `pytest`.", 1),
        ("Never skip a test. Always run `pytest -q`; it is quick.", 1),
        ("## Commands\n\n- Test: `pytest`", 3),
        ("| Tests | `pytest -q` |", 1),
        ("Do not skip a test.\nRun `pytest -q`.\nIt does not take long.", 2),
        ("```bash\n# All tests\n$ pytest tests  # quick\n```", 3),
        ("```\ncd api && pytest <file>\n```", 2),
        ("\ufeff# Shop\r\n\r\n```sh\r\npytest\r\n```\r", 4),
        ("## Old and new ways to test\n\nText.\n\n## Tests\n\n1. `pytest -q`", 7),
    ],
)
def test_a_line_that_gives_the_failing_command_is_the_source(project, tmp_path, page, line):
    project.write("CLAUDE.md", f"{page}\n")
    assert problem(project, tmp_path, PYTEST).source.line == line


@pytest.mark.parametrize(
    "page",
    [
        "Run `uv run pytest -q`.",
        "Run `uv run pytest -q`, not `pytest -q`.",
        "Never run `pytest -q` directly.",
        "`pytest -q` does not work here.",
        "Run `pytest -q` through `uv run`.",
        "Prefix every command with `uv run`:\n\n- `pytest -q`",
        "Don't:\n\n- `pytest -q`",
        "```sh\n# Wrong\npytest -q\n```",
        "```sh\nsource .venv/bin/activate\npytest -q\n```",
        "不要直接运行 `pytest -q`。",
        "We use `pytest` and `ruff`.",
        "## Stack\n\n- Testing: `pytest`",
        "Run pytest-style tests.",
        "Run `pip install pytest`.",
        "Run `pytest --cov=shop` for coverage.",
        "```python\nimport pytest\n```",
        "<!--\nRun `pytest -q`.\n-->",
        "Please do not\nrun `pytest -q`.",
        "Here `pytest -q`\ndoes not work.",
        "| Instead of | Use |\n|---|---|\n| `pytest -q` | `just test` |",
        "On Windows, run `pytest -q`.",
    ],
)
def test_a_right_command_a_warning_or_a_mention_is_no_source(project, tmp_path, page):
    project.write("CLAUDE.md", f"{page}\n")
    assert problem(project, tmp_path, PYTEST).source is None


def test_a_command_that_only_needs_a_step_before_it_is_a_right_one(project, tmp_path):
    project.write("CLAUDE.md", "Run `npm test`.\n")
    assert problem(project, tmp_path, uninstalled).source is None


def test_a_command_that_mostly_works_is_a_right_one(project, tmp_path):
    project.write("CLAUDE.md", "Run `cargo test --lib`.\n")
    assert problem(project, tmp_path, LIBRARY).source
    works = lambda one: one.repeat(3, lambda it: it.bash("cargo test --lib -p core", "ok"))  # noqa: E731
    assert problem(project, tmp_path, works, LIBRARY).source is None


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({"CLAUDE.md": "See @docs/dev.md", "docs/dev.md": "Run `python seed.py`."}, "docs/dev.md"),
        ({".claude/rules/db.md": "Run `python seed.py`."}, ".claude/rules/db.md"),
        ({"db/CLAUDE.md": "Run `python seed.py`."}, "db/CLAUDE.md"),
        ({".claude/skills/seed/SKILL.md": "Run `python seed.py`."}, ".claude/skills/seed/SKILL.md"),
        ({"CLAUDE.md": "Be brief.", "AGENTS.md": "Run `python seed.py`."}, None),
        ({"CLAUDE.md": "Be brief.", "docs/dev.md": "Run `python seed.py`."}, None),
    ],
)
def test_only_what_the_agent_reads_can_mislead_it(project, tmp_path, files, source):
    for name, text in files.items():
        project.write(name, text)
    project.commit()
    found = problem(project, tmp_path, PYTHON).source
    assert (found and found.path) == source


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"CLAUDE.md": "Run `uv run pytest`."}, "The rule exists at CLAUDE.md:1, and is not followed"),
        (
            {"CLAUDE.md": "Be brief.", "AGENTS.md": "Run `uv run pytest`."},
            "The rule is at AGENTS.md:1, in a file that Claude Code never reads",
        ),
        (
            {"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "Never run `pytest` alone."},
            "The rule exists at AGENTS.md:1, and is not followed",
        ),
        ({"CLAUDE.md": "Run `uv run ruff check`."}, ""),
    ],
)
def test_a_rule_that_exists_is_pointed_out(project, tmp_path, files, note):
    for name, text in files.items():
        project.write(name, text)
    assert problem(project, tmp_path, PYTEST).note == note


@pytest.mark.parametrize(
    ("page", "is_source"),
    [
        ("Read `docs/api/routes.md` first.", True),
        ("Check `docs/api/routes.md` before writing a route.", True),
        ("The pages are in `docs/api/`.", True),
        ("See [the routes](./docs/api/routes.md#list).", True),
        ("- **docs/api/routes.md**: every route", True),
        ("```\napi/\n└── routes.md\n```", True),
        ("Read `docs/api/routes.md` if it exists.", False),
        ("Write each route to `docs/api/routes.md`.", False),
        ("`docs/api/routes.md` was removed.", False),
        ("Read `web/routes.md`.", False),
        ("Read https://example.com/docs/api/routes.md", False),
        ("Read `docs/api/routes.mdx`.", False),
    ],
)
def test_a_line_that_names_the_missing_path_is_the_source(project, tmp_path, page, is_source):
    project.write("CLAUDE.md", f"{page}\n")
    assert bool(problem(project, tmp_path, dead_path("docs/api/routes.md")).source) == is_source


def test_a_name_that_the_tree_has_elsewhere_or_that_git_ignores_is_no_source(project, tmp_path):
    project.write("CLAUDE.md", "Each package has a `routes.md`. Read `build/report.md`.\n")
    project.write("web/routes.md", "")
    project.write(".gitignore", "build/\n")
    project.commit()
    assert problem(project, tmp_path, dead_path("api/routes.md")).source is None
    assert problem(project, tmp_path, dead_path("build/report.md")).source is None


def test_a_missing_path_that_now_exists_is_quiet(project, tmp_path):
    assert not problem(project, tmp_path, dead_path("docs/routes.md")).quiet
    project.write("docs/routes.md", "# Routes\n")
    assert problem(project, tmp_path, dead_path("docs/routes.md")).quiet
