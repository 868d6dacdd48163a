import pytest
from hypothesis import given, settings, strategies as st

from retro_ledger.failures.causes import cause_of, causes, hidden_causes
from retro_ledger.failures.lines import telling_lines
from retro_ledger.failures.stored import MAX_COMMAND, MAX_ERROR, kept


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("pytest", "E   AssertionError: assert 'bash: rg: command not found' == ''"),
        ("npm test", "src/a.ts(3,1): error TS2304: Cannot find name 'b'."),
        ("cargo build", "error[E0308]: mismatched types"),
        ("git merge main", "CONFLICT (content): Merge conflict in a.py"),
        (
            "biome check",
            "a.ts:1:1 lint/style/noVar ━━\n× Formatter would have printed the following content:",
        ),
        ("go test ./...", "error: No such remote 'origin'\n--- FAIL: TestSync (0.1s)"),
        ("ls dist", "ls: dist: No such file or directory"),
        ("gh pr checks 1", "lint\tfail\t2m"),
        ("go run ./cmd/shop --bogus", "unknown flag: --bogus"),
    ],
)
def test_ordinary_work_is_told_apart(command, error):
    assert causes(command, error)[0].nature == "work"


def test_what_a_search_found_is_not_its_error():
    assert causes("rg 'not found' src", "src/a.sh:3: echo 'jq: command not found'") == ()


def test_an_unknown_error_is_the_same_in_another_folder_but_not_with_another_status():
    def key(error):
        return causes("deploy", error)[0].key

    assert key("Error: upload of /a/b/app.zip got 504 after 31s") == key(
        "Error: upload of /c/app.zip got 504 after 9s"
    )
    assert key("Error: upload got 504") != key("Error: upload got 401")


@pytest.mark.parametrize(
    ("command", "before", "reason", "after"),
    [
        (
            "Rscript a.R",
            "Error in `fit()`:\n",
            "! The sample is empty.",
            "\nBacktrace:\n 6. └─rlang::abort(...)",
        ),
        ("cargo build", "Compiling thiserror v2.0.1\n", "error: failed to run the build of `shop`", ""),
        ("python a.py", 'File "a.py", line 1\nraise OSError(text)\n', "OSError: the seed is gone", ""),
        ("./seed", "/a/b.py:3: UserWarning: cannot use it\n", "Error: the seed is gone", ""),
        ("./seed", "Version 2.1\n", "Fehler: Die Datenbank ist gesperrt", "\nEnde"),
        ("./seed", "a\nb\nc\n", "数据库被锁定", ""),
        ("seed", "a\nb\nc\n", "seed: databasen är låst", "\nd"),
        ("make check", "a\nb\nc\n", "To fix this, run `make schema`", "\nmake: *** [check] Error 1"),
        ("./release", "", "The working tree is dirty.", "\nCommit first."),
        ("seed 'a", "ParserError:\nLine |\n 1 | seed 'a\n   |      ~~\n", "| The string has no end.", ""),
    ],
)
def test_the_line_that_says_why_is_chosen(command, before, reason, after):
    cause = causes(command, telling_lines(f"Exit code 1\n{before}{reason}{after}", failed=True))[0]
    assert (cause.line, cause.nature) == (reason, "unknown")


@pytest.mark.parametrize(
    ("command", "output"),
    [("ssh box 'lsb_release -ds; pgrep shop'", "Ubuntu 24.04.4 LTS"), ("./seed; grep a b", "all is well")],
)
def test_what_a_silent_failure_printed_before_is_no_cause(command, output):
    assert causes(command, output) == ()


def test_the_same_words_about_another_name_share_a_cause():
    keys = [
        {cause.key for cause in causes("deploy", f"Error: the upload of {name} is not allowed on Fridays")}
        for name in ("a.zip", "'shop'", "run_a81f")
    ]
    assert len(set.intersection(*keys)) == 1


@pytest.mark.parametrize(
    ("command", "advised"),
    [("pnpm test", "`pnpm install`"), ("bun run test", "`bun install`"), ("npm test", "whose lockfile")],
)
def test_a_package_manager_is_advised_only_if_the_command_shows_it(command, advised):
    assert advised in causes(command, "sh: vitest: command not found")[0].remedy


@pytest.mark.parametrize(
    ("command", "error", "blamed"),
    [
        ("cargo fmt --check && cargo test", "Diff in /a/src/main.rs:3:", "cargo fmt"),
        (
            "git add web/api/src/a.ts && git push",
            "fatal: pathspec 'web/api/src/a.ts' did not match any files",
            "git add",
        ),
        ("ls /home/ann/a/*.md; echo done", "zsh:1: no matches found: /home/ann/a/*.md", "ls"),
    ],
)
def test_of_several_commands_the_one_that_complained_is_blamed(command, error, blamed):
    assert causes(command, error)[0].command.name == blamed


@pytest.mark.parametrize(
    ("command", "name"), [("corepack pnpm run test", "pnpm run test"), ("corepack enable", "corepack")]
)
def test_corepack_launches_only_package_managers(command, name):
    assert causes(command, "Error: the server refused")[0].command.name == name


@pytest.mark.parametrize(
    "personal",
    [
        *(
            "/home/ann",
            r"C:\Users\ann",
            r"C:\Documents and Settings\ann",
            "/srv/people/ann",
            "-srv-people-ann",
        ),
        *("/tmp/pytest-of-ann", "/run/media/ann", "/tmp/hsperfdata_ann", "/var/_bazel_ann"),
        *("ann@shop.io", "ann%40shop.io", "93.184.216.34", "2a00:1450:4009::ab"),
    ],
)
def test_a_key_is_the_same_once_a_person_is_masked(personal, monkeypatch):
    monkeypatch.setenv("HOME", "/srv/people/ann")
    error = f"Error: no way to {personal} from here"
    stored = kept("deploy", error)
    assert stored.error != error
    assert causes("deploy", error)[0].key == cause_of(stored).key


def test_a_runners_last_word_alone_is_no_cause():
    assert causes("mise run test", "[test] ERROR task failed\nExit code 1") == ()


@pytest.mark.parametrize(
    ("command", "output", "failed"),
    [
        ("npm run lint 2>&1 | tail -5", 'npm error Missing script: "lint"', True),
        ("pytest | tail", "1 failed, 3 passed", True),
        ("cat a; jq . b", "bash: jq: command not found", True),
        ("cat build.log | tail", "bash: jq: command not found\n1 failed", False),
        ("gh run view 1 --log | tail", "error: could not compile `shop`", False),
        ("gh pr view 1 --json merged 2>&1 | head", 'Unknown JSON field: "merged"', True),
        ("pytest | tail", "4 passed, 0 failed", False),
    ],
)
def test_a_failure_shows_behind_a_pipe_but_not_in_a_printed_log(command, output, failed):
    assert (hidden_causes(command, output) is not None) == failed


def test_the_reason_outlasts_louder_lines_and_the_cut():
    noise = "".join(f"ERROR cache entry {number} could not be read {'x' * 80}\n" for number in range(150))
    failure = kept(
        "npm test " + "a " * 900, f"{noise}Error: DATABASE_URL is not set\n{noise.replace('x', 'y')}"
    )
    assert cause_of(failure).key == "missing-variable DATABASE_URL"
    assert len(failure.command) <= MAX_COMMAND + 3
    assert len(failure.error) <= MAX_ERROR + 3


def test_a_hint_is_not_read_back():
    assert telling_lines("ok\n<retro-hint>error: a</retro-hint>", failed=True) == "ok"


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*"{}İ\n\r\t '\"|:", "error", "Read:", "rg", "not found", "git"])).map("".join)
)
def test_any_text_gives_lines_of_its_own_and_no_crash(text):
    for failed in (True, False):
        assert all(line in text for line in telling_lines(text, failed=failed).split("\n"))
    assert all(cause.line in text for cause in causes(text, text))
