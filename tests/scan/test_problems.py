import random
from datetime import UTC, datetime

import pytest

from sessions import dashed
from transcripts import session

SCHEMA = "error: the schema cache is out of date for this checkout"


@pytest.fixture
def history(project, tmp_path):
    """Write a session for each function given, a day apart, and return their folder."""

    def write(*sessions):
        for day, steps in enumerate(sessions, 1):
            transcript = session(f"s{day}", start=datetime(2026, 3, day, 9, tzinfo=UTC))
            steps(transcript).write(tmp_path / "history" / f"{day:02}.jsonl")
        return tmp_path / "history"

    return write


@pytest.fixture
def problems(project, history):
    return lambda *sessions: project.ledger.scan([history(*sessions)]).problems


def cured(command, error, *then):
    def steps(transcript):
        transcript.bash(command, error, exit=1)
        for each in then:
            transcript.bash(each, "done")
        return transcript

    return steps


def test_a_problem_has_its_sessions_measured_cost_and_every_occurrence(project, history):
    def steps(transcript):
        return transcript.missing().bash("which python3", "/usr/bin/python3").bash("python3 seed.py")

    folder = history(steps, steps)
    (problem,) = project.json("scan", folder)["problems"]
    assert problem["remedy"] == "Use `python3` instead of `python`, as in `python3 seed.py`"
    assert (problem["sessions"], problem["cost"]) == (2, {"calls": 4, "tokens": 4 * 1110, "seconds": 80})
    assert [(place["path"], place["line"]) for place in problem["evidence"]] == [
        (str(folder / "01.jsonl"), 3),
        (str(folder / "02.jsonl"), 3),
    ]


@pytest.mark.parametrize(
    ("then", "remedy"),
    [
        (["make generate", "shop check"], "Run `make generate` first"),
        (["docker compose up -d", "shop check"], "Run `docker compose up -d` first"),
        (["npm run cache:warm", "shop check"], "Run `npm run cache:warm` first"),
        (["uv run shop check"], "Run it through `uv run`, as in `uv run shop check`"),
        (["nix develop -c shop check"], "Run it through `nix develop -c`, as in `nix develop -c shop check`"),
        (["CACHE=/tmp/c shop check"], "Set `CACHE=/tmp/c`, as in `CACHE=/tmp/c shop check`"),
        ([".venv/bin/shop check"], "Use `.venv/bin/shop` instead of `shop`, as in `.venv/bin/shop check`"),
        (["shop check --refresh"], "Add `--refresh`, as in `shop check --refresh`"),
        (["shop check -m:1"], "Add `-m:1`, as in `shop check -m:1`"),
        (["shop check-all"], "Use `check-all` instead of `check`, as in `shop check-all`"),
        (["cp .env.example .env", "shop check"], "Run `cp .env.example .env` first"),
        (
            ["source ~/.zshenv && shop check"],
            "Run `source ~/.zshenv` first, in the same call, as in `source ~/.zshenv && shop check`",
        ),
        (
            ['eval "$(rbenv init -)" && shop check'],
            'Run `eval "$(rbenv init -)"` first, in the same call, '
            'as in `eval "$(rbenv init -)" && shop check`',
        ),
        (
            ['export PATH="/Users/ann/bin:$PATH"; shop check'],
            'Set `PATH="$HOME/bin:$PATH"`, as in `export PATH="$HOME/bin:$PATH" && shop check`',
        ),
        (
            [". nvm.sh && nvm use && shop check"],
            "Run `. nvm.sh && nvm use` first, in the same call, as in `. nvm.sh && nvm use && shop check`",
        ),
        (["zsh -lc 'shop check'"], "Run it through `zsh -lc`, as in `zsh -lc 'shop check'`"),
        (["env -u TOKEN shop check"], "Run it through `env -u TOKEN`, as in `env -u TOKEN shop check`"),
        (["/opt/shop check || echo no"], None),
        (["git status"], None),
        (["sudo shop check"], None),
        (["shop check --force"], None),
        (["shop check --no-verify"], None),
        (["SKIP=schema shop check"], None),
        (["rm -rf .cache", "shop check"], None),
    ],
)
def test_the_remedy_is_what_changed_unless_that_is_unsafe(problems, then, remedy):
    (problem,) = problems(*[cured("shop check", SCHEMA, *then)] * 3)
    assert problem.remedy == remedy


@pytest.mark.parametrize("launcher", ["trim", "trim proxy", "npx"])
def test_leaving_a_launcher_out_is_a_remedy(problems, launcher):
    (problem,) = problems(*[cured(f"{launcher} go vet ./...", SCHEMA, "go vet ./...")] * 2)
    assert (problem.remedy, problem.proven) == (f"Run it without `{launcher}`, as in `go vet ./...`", True)


def test_a_respelt_value_is_given_with_its_option(problems):
    def respelt(guess):
        return cured(
            f"shop deploy --env {guess}", f"error: no stage is called '{guess}'", "shop deploy --env live"
        )

    (problem,) = problems(respelt("prod"), respelt("production"))
    assert problem.remedy == "Use `--env live` instead of `--env prod`, as in `shop deploy --env live`"


def test_the_change_that_answers_the_error_is_the_remedy_whatever_else_was_run(problems):
    def asked(fields):
        error = 'error: there is no column "owner" here'
        return cured(
            f"shop show --columns {fields},owner", error, "git fetch", f"shop show --columns {fields}"
        )

    (problem,) = problems(asked("id"), asked("name,date"))
    assert problem.remedy == "Run it without `owner`, as in `shop show --columns id`"


def test_a_missing_path_is_one_problem_in_every_checkout_and_tool_and_names_the_real_one(project, tmp_path):
    for name in ("one", "two"):
        transcript = session(name, cwd=f"/work/{name}")
        transcript.tool("Read", {"file_path": f"/work/{name}/.lint.yml"}, "File does not exist.", True)
        transcript.read(f"/work/{name}/.lint.yaml").write(tmp_path / "history" / f"{name}.jsonl")
    transcript = session("three").bash("cat .lint.yml", "cat: .lint.yml: No such file or directory", exit=1)
    transcript.write(tmp_path / "history/three.jsonl")
    (problem,) = project.ledger.scan([tmp_path / "history"]).problems
    assert problem.title == "Agents keep looking for `.lint.yml`, which does not exist"
    assert (problem.sessions, problem.remedy) == (3, "Use `.lint.yaml`: there is no `.lint.yml`")


def test_a_missing_folder_and_the_files_in_it_are_one_problem(problems):
    def searched(transcript):
        return transcript.tool("Grep", {"pattern": "x"}, "Path does not exist: /work/shop/a/b/c/jobs", True)

    def read(transcript):
        return transcript.tool(
            "Read", {"file_path": "/work/shop/a/b/c/jobs/mail.go"}, "File does not exist.", True
        )

    (problem,) = problems(searched, searched, read)
    assert (problem.title, problem.sessions) == (
        "Agents keep looking for `a/b/c/jobs`, which does not exist",
        3,
    )


def test_files_whose_names_differ_only_in_an_id_are_one_problem(problems):
    def read(name):
        return lambda it: it.tool(
            "Read", {"file_path": f"/tmp/{name}.log"}, "File exceeds maximum size", True
        )

    (problem,) = problems(read("af9bdf11f"), read("a96b52c70"), read("0b8e1a1b4"))
    assert problem.title == "`*.log` is too large to read in one call"


def test_a_run_on_another_target_is_a_step_where_the_same_job_then_works(problems):
    steps = cured("dotnet build app.csproj", SCHEMA, "dotnet build core.csproj", "dotnet build app.csproj")
    assert problems(steps, steps)[0].remedy == "Run `dotnet build core.csproj` first"


def test_neither_an_echoed_line_nor_a_compilers_warning_is_the_reason(problems):
    output = f"error: see below\nA.cs(3,1): warning CS0067: never used\n{SCHEMA}"
    (problem,) = problems(*[cured("echo 'error: see below'; shop check", output)] * 3)
    assert problem.title == "`shop` fails: " + SCHEMA.removeprefix("error: ")


def test_a_program_that_stands_in_for_grep_speaks_for_it(problems):
    def steps(transcript):
        return transcript.bash("grep -r x lib | head", "ugrep: warning: lib: No such file or directory")

    assert problems(steps, steps, steps)[0].title == "Agents keep looking for `lib`, which does not exist"


def test_a_failure_that_edits_cure_as_often_as_a_rerun_is_not_called_flaky(problems):
    def edited(transcript):
        return transcript.bash("shop check", SCHEMA, exit=1).edit().bash("shop check")

    rerun = cured("shop check", SCHEMA, "shop check")
    assert "flaky" in problems(rerun, rerun, edited)[0].remedy
    assert problems(rerun, rerun, edited, edited)[0].remedy is None


def test_a_command_that_passes_outside_the_sandbox_is_not_called_flaky(problems):
    def escalated(transcript):
        transcript.bash("shop check", SCHEMA, exit=1)
        return transcript.tool("Bash", {"command": "shop check", "dangerouslyDisableSandbox": True}, "done")

    assert problems(escalated, escalated)[0].remedy.startswith("Request escalated permissions")


def test_a_compile_error_that_a_build_cures_with_no_edit_is_not_the_work(problems):
    def stale(name):
        return cured("tsc", f"{name}.ts(1,1): error TS2305: no member '{name}'", "npm run build", "tsc")

    (problem,) = problems(stale("order"), stale("cart"))
    assert problem.remedy == "Run `npm run build` first"


@pytest.mark.parametrize(("option", "cures"), [("--runInBand", True), ("-u", False), ("-t total", False)])
def test_an_option_cures_red_tests_only_if_the_same_tests_then_pass(problems, option, cures):
    found = problems(*(cured("jest", f"FAIL src/{name}.test.ts", f"jest {option}") for name in "ab"))
    assert [it.remedy for it in found] == [f"Add `{option}`, as in `jest {option}`"] * cures


def test_the_task_that_was_run_in_place_of_a_missing_one_is_its_remedy(problems):
    error = "make: *** No rule to make target 'lint'.  Stop."
    (problem,) = problems(*[cured("make lint", error, "cat Makefile", "make check")] * 2)
    assert problem.remedy == "Use `make check` instead of `make lint`"


def test_what_an_error_advises_is_shown_to_a_person_and_never_kept(project, history):
    folder = history(*[cured("shop check", f"{SCHEMA}\nPlease run shop refresh")] * 3)
    (problem,) = project.ledger.scan([folder], keep=True).problems
    assert (problem.remedy, problem.proven) == ("The error says: Please run shop refresh", False)
    assert [retro.entries[0].workaround for retro in project.ledger.drain(action="all").retros] == [None] * 3


@pytest.mark.parametrize(("clean_sessions", "quiet"), [(5, False), (6, True)])
def test_a_problem_is_quiet_once_three_more_hits_were_due(problems, clean_sessions, quiet):
    hit, clean = cured("shop check", SCHEMA), lambda it: it.bash("ls")
    (problem,) = problems(*[clean, hit] * 3, *[clean] * clean_sessions)
    assert problem.quiet is quiet


def test_a_teams_record_names_a_failure_that_looks_like_ordinary_work(project, problems):
    record = "key: stale_fixtures\ntitle: Fixtures go stale\nremedy: Run `make fixtures`\n"
    record += "match:\n- error: fixture \\w+\n"
    project.write("docs/harness/problems/stale_fixtures.yaml", record)
    (problem,) = problems(
        *(cured("pytest", f"AssertionError: fixture {name} differs") for name in ("a", "b"))
    )
    assert (problem.key, problem.title) == ("stale_fixtures", "Fixtures go stale")
    assert (problem.remedy, problem.sessions) == ("Run `make fixtures`", 2)


def test_each_place_has_its_own_error(problems):
    (problem,) = problems(
        *(cured("shop check", f"error: cannot lock the '{name}' table now") for name in "abc")
    )
    assert [place.error for place in problem.evidence] == [
        f"error: cannot lock the '{it}' table now" for it in "abc"
    ]


def test_no_odd_shell_line_breaks_the_comparison(problems):
    words = [
        "sh",
        "env",
        "time",
        "cd",
        "go",
        "x:",
        "bin/",
        "/work/shop/",
        "-C",
        "-t",
        "--",
        "A=1",
        "''",
        "&&",
        "|",
    ]
    words += ["export", "a.txt", "C:\\a", "--fix", "npm run", "(", "a,b"]
    errors = (SCHEMA, "cat: a.txt: No such file or directory", "error: 'a' is wrong", "FAILED a.py::test_a")
    rolls = random.Random(1)

    def steps(transcript):
        for _ in range(150):
            command = " ".join(rolls.choices(words, k=rolls.randint(1, 4)))
            transcript.bash(command, rolls.choice(errors), exit=1)
            transcript.bash(rolls.choice([f"{{}} {command}", f"{command} {{}}"]).format(rolls.choice(words)))
        return transcript

    remedies = [problem.remedy for problem in problems(steps, steps, steps) if problem.remedy]
    assert remedies
    assert [remedy for remedy in remedies if remedy.count("`") % 2] == []


def test_dropping_a_check_is_no_remedy(problems):
    (problem,) = problems(*[cured("shop sync --frozen", SCHEMA, "shop sync")] * 3)
    assert problem.remedy is None


def test_a_change_that_one_session_in_many_made_is_chance(problems):
    (problem,) = problems(cured("shop check", SCHEMA, "shop check --all"), *[cured("shop check", SCHEMA)] * 4)
    assert (problem.title, problem.remedy) == ("`shop` fails: " + SCHEMA.removeprefix("error: "), None)


def test_messages_that_one_remedy_cures_are_one_problem(problems):
    def missing(tool):
        return cured(f"{tool} a", f"zsh:1: command not found: {tool}", f"mise exec -- {tool} a")

    (problem,) = problems(missing("taplo"), missing("taplo"), missing("vale"))
    assert problem.title == "`taplo` and `vale` are not on the agent's PATH"
    assert (problem.remedy, problem.sessions) == (
        "Run it through `mise exec --`, as in `mise exec -- vale a`",
        3,
    )


def test_the_wrong_folder_is_one_problem_whatever_it_made_fail(problems):
    (problem,) = problems(
        cured("npm run lint", 'npm error Missing script: "lint"', "cd web && npm run lint"),
        cured("git add a.ts", "fatal: pathspec 'a.ts' did not match any files", "cd web && git add a.ts"),
    )
    assert problem.title == "Commands are run from the wrong folder"
    assert problem.remedy == "Run `npm run lint` and `git add` after `cd web` from the repository root"


def test_red_tests_and_slips_stay_out_however_often_they_recur(problems):
    def steps(transcript):
        name = f"test_{transcript.name}"
        transcript.edit(error="File has not been read yet.").edit()
        return (
            transcript.bash("pytest", f"FAILED a.py::{name} - AssertionError", exit=1).edit().bash("pytest")
        )

    assert problems(*[steps] * 6) == ()


def test_one_red_test_in_three_sessions_is_a_problem_only_if_it_was_not_their_work(problems):
    red = cured("pytest", "FAILED a.py::test_sync - AssertionError")
    assert problems(red, red, red) == ()
    (problem,) = problems(red, red, cured("pytest", "FAILED a.py::test_sync - AssertionError", "pytest"))
    assert "a.py::test_sync" in problem.title
    assert problem.sessions == 3


def test_many_sessions_outrank_one_long_struggle(problems):
    def struggle(transcript):
        return transcript.repeat(5, lambda it: it.missing("jq"))

    found = problems(struggle, struggle, *[lambda it: it.missing("rg")] * 5)
    assert [(problem.sessions, problem.cost.calls) for problem in found] == [(5, 5), (2, 10)]


def test_a_correction_made_in_two_sessions_is_a_problem_and_one_made_once_is_not(problems):
    said = ("no, use pnpm for installs", "No! Install with pnpm", "no, keep the old header")
    (problem,) = problems(*(lambda it, words=words: it.says("Done.").user(words) for words in said))
    assert ("pnpm" in problem.title, problem.sessions, problem.cost.calls) == (True, 2, None)


def test_the_text_leads_with_the_problems_and_leaves_single_sessions_to_all(project, history):
    folder = history(*[lambda it: it.missing()] * 3, lambda it: it.missing("psql"))
    usual, every = (project.run("scan", folder, *flags).stdout for flags in ([], ["--all"]))
    assert usual.startswith("4 sessions (claude-code), 2026-03-01 to 2026-03-04\n1 recurring problem")
    assert "→ Use `python3` instead of `python`" in usual
    assert ("psql" in usual, "psql" in every) == (False, True)


def test_keeping_gives_a_retro_a_session_as_it_happened_and_harvest_the_same_problem(project, history):
    folder = history(*[cured("shop check", SCHEMA, "make generate", "shop check")] * 3)
    (scanned,) = project.ledger.scan([folder], keep=True).problems
    retros = project.ledger.drain(action="all").retros
    assert [(retro.day.isoformat(), retro.entries[0].commit) for retro in retros] == [
        (f"2026-03-0{day}", None) for day in (1, 2, 3)
    ]
    (problem,) = project.ledger.harvest().problems
    assert (problem.title, problem.remedy, problem.count) == (scanned.title, scanned.remedy, 3)
    assert project.ledger.recall(SCHEMA, command="shop check")[0].remedy == "Run `make generate` first"
    assert project.ledger.scan([folder], keep=True).kept == 0


def test_keeping_a_history_leaves_out_the_remarks_that_help_no_later_session(project, history):
    def said(words):
        return lambda it: it.missing().says("Done.").user(words)

    folder = history(*map(said, ("that's wrong", "no, never open draft PRs", "thanks", "good")))
    project.ledger.scan([folder], keep=True)
    project.ledger.drain(action="all")
    missing, rule = project.ledger.harvest().problems
    assert (missing.remedy, missing.suggested_encoding) == (None, "Use `python3` instead of `python`")
    assert rule.remedy == "Never open draft PRs"
    assert project.ledger.scan([folder], keep=True, weak=True).kept == 1


def test_a_remedy_that_the_command_already_follows_is_not_given(project, history):
    project.ledger.scan([history(*[cured("shop check", SCHEMA, "uv run shop check")] * 2)], keep=True)
    assert project.ledger.recall(SCHEMA, command="shop check")[0].remedy.startswith("Run it through `uv run`")
    assert project.ledger.recall(SCHEMA, command="uv run shop check") == []


def test_a_person_is_told_to_install_a_missing_tool_and_an_agent_is_not(project, history):
    (problem,) = project.ledger.scan([history(*[lambda it: it.missing("psql")] * 2)], keep=True).problems
    assert problem.remedy.startswith("Install it")
    assert project.ledger.recall("bash: psql: command not found") == []


def test_history_needs_no_init_and_since_leaves_older_sessions_out(project, home):
    for day in (1, 2, 3):
        transcript = session(f"s{day}", cwd=str(project.root), start=datetime(2026, 3, day, tzinfo=UTC))
        transcript.missing().write(home / ".claude/projects" / dashed(project.root) / f"s{day}.jsonl")
    before = project.files()
    assert project.json("scan", "--history")["problems"][0]["sessions"] == 3
    assert project.json("scan", "--history", "--since", "2026-03-02")["problems"][0]["sessions"] == 2
    assert "no session" in project.run("scan", "--history", "--since", "2027-01-01", status=1).stderr
    assert project.files() == before
