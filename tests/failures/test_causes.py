import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retro_ledger.failures.causes import cause_of, causes
from retro_ledger.failures.excerpts import telling_lines
from retro_ledger.failures.hidden import hidden_causes
from retro_ledger.failures.messages import agent_tools, git, machine, shells, toolchains
from retro_ledger.failures.stored import MAX_COMMAND, MAX_ERROR, kept

#: A command, what it printed, and the key of its cause.
KNOWN = [
    ("rg foo", "zsh:1: command not found: rg", "missing-command rg"),
    ("rg foo", "/usr/bin/bash: line 1: rg: command not found", "missing-command rg"),
    ("rg foo", "sh: 1: rg: not found", "missing-command rg"),
    ("gh api a?b=1", "(eval):1: no matches found: a?b=1", "zsh-glob"),
    ("rg a src; git tag -l v*", "zsh:1: no matches found: v*", "zsh-glob"),
    ("cd web && make", "cd:1: command not found: __zoxide_z", "shell-alias"),
    ("echo a > b", "(eval):1: file exists: b", "no-clobber"),
    (
        "cat <<E",
        "zsh:1: can't create temp file for here document: operation not permitted",
        "heredoc-forbidden",
    ),
    ("gh api graphql", "gh: Expected VAR_SIGN, actual: UNKNOWN_CHAR", "gh-graphql-variables"),
    ("npm test", "Error: @prisma/client did not initialize yet.", "prisma-client"),
    (".venv/bin/pytest", "bash: .venv/bin/pytest: No such file or directory", "missing-environment"),
    ("rspec", "Could not find rack-3.0 in locally installed gems", "missing-gems"),
    ("gradle test", "> SDK location not found.", "missing-android-sdk"),
    ("xcodebuild", 'error: The project does not contain a scheme named "App".', "missing-scheme"),
    ("golangci-lint run", "Error: parallel golangci-lint is running", "already-running golangci-lint"),
    ("status=1", "zsh:1: read-only variable: status", "zsh-read-only status"),
    ("echo ===", "(eval):1: == not found", "zsh-equals"),
    ("jq '.a != 1'", "jq: error: syntax error at <top-level>: .a \\!= 1", "escaped-bang"),
    ("bash x.sh", "x.sh: line 2: declare: -A: invalid option", "old-bash"),
    ("sed -i s/a/b/ x", 'sed: 1: "x": invalid command code', "bsd-sed"),
    ("grep -P a x", "grep: invalid option -- P", "bsd-grep"),
    ("cat -A x", "cat: illegal option -- A", "bsd-tool cat"),
    ("cd C:\\work\\shop", "bash: line 1: cd: C:workshop: No such file or directory", "windows-path"),
    ("Get-Item x", "bash: line 1: Get-Item: command not found", "windows-syntax"),
    ("a && b", "The token '&&' is not a valid statement separator in this version.", "powershell-and"),
    ("node x.js", "Error: ENOENT: no such file or directory, open 'C:\\dev\\stdin'", "windows-stdin"),
    ("./seed.sh", "bash: ./seed.sh: Permission denied", "not-executable seed.sh"),
    ("pkill -f vite", "Exit code 144", "killed-own-shell"),
    ("echo 'a", "bash: unexpected EOF while looking for matching `''", "shell-quoting"),
    ("gh pr diff --stat", "unknown flag: --stat", "bad-option gh pr diff --stat"),
    ("cargo deny check", "error: no such command: `deny`", "bad-subcommand cargo deny"),
    ("rg a spec", "rg: spec: No such file or directory (os error 2)", "missing-path spec"),
    ("git switch main", "fatal: 'main' is already used by worktree at '/a'", "worktree-holds-branch"),
    ("git add out", "The following paths are ignored by one of your .gitignore files:", "git-ignored"),
    ("git add a", "fatal: Unable to create '.git/index.lock': File exists.", "git-index-lock"),
    ("git add a", "fatal: Unable to create '/a/.git/index.lock': Operation not permitted", "git-read-only"),
    ("git push", "fatal: The current branch x has no upstream branch.", "git-no-upstream"),
    ("git pull", "fatal: Need to specify how to reconcile divergent branches.", "git-divergent"),
    ("git pull --rebase", "error: cannot pull with rebase: You have unstaged changes.", "git-dirty-pull"),
    ("git push", "remote: Permission to a/b.git denied to c.", "git-no-write-access"),
    (
        "gh pr list -R a/b",
        "GraphQL: Could not resolve to a Repository with the name",
        "gh-guessed-repository",
    ),
    ("git commit", "a.md:3 error MD040/fenced-code-language Fenced code blocks", "markdown-lint"),
    ("Grep: order", "Path does not exist: /a/b/c/spec", "missing-path b/c/spec"),
    ("git push", "remote: error: GH006: Protected branch update failed", "git-protected"),
    ("git push", " ! [rejected] x -> x (fetch first)", "git-behind"),
    ("git log main", "fatal: ambiguous argument 'main': unknown revision", "git-unknown-ref main"),
    ("git status", "fatal: not a git repository (or any of the parent directories)", "git-no-repository"),
    ("git rebase --continue", "error: Terminal is dumb, but EDITOR unset", "git-editor"),
    ("git commit", "Author identity unknown", "git-identity"),
    ("git commit", "error: gpg failed to sign the data", "commit-signing"),
    ("git commit", "✖ subject must not be sentence-case [subject-case]", "commit-message"),
    ("git commit", "- files were modified by this hook", "hook-rewrote-files"),
    ("gh run view 1 --log", "run 1 is still in progress; logs will be available later", "gh-run-in-progress"),
    ("gh pr view --json reviewThreads", 'Unknown JSON field: "reviewThreads"', "gh-review-threads"),
    ("gh pr view --json merged", 'Unknown JSON field: "merged"', "gh-json-field gh pr view merged"),
    ("gh pr edit 1", "GraphQL: Projects (classic) is being deprecated", "gh-projects-classic"),
    ("gh project list", "error: your authentication token is missing required scopes", "gh-scope"),
    ("gh pr list", "HTTP 401: Bad credentials", "gh-bad-token"),
    ("gh pr list", "X No default remote repository has been set.", "gh-no-repository"),
    ("gh issue create -l x", "could not add label: 'x' not found", "gh-missing-label"),
    ("gh pr review -a", "GraphQL: Can not approve your own pull request", "gh-own-review"),
    ("gh pr merge -m", "GraphQL: Merge commits are not allowed on this repository.", "gh-merge-method"),
    ("gh pr diff 1 -- a", "accepts at most 1 arg(s), received 2", "gh-diff-path"),
    ("pnpm test", "sh: vitest: command not found", "missing-dependencies"),
    ("node a.js", "Error: Cannot find module 'zod'", "missing-package zod"),
    ("pnpm exec jest", 'ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL Command "jest" not found', "missing-binary jest"),
    ("npm run lint", 'npm error Missing script: "lint"', "missing-task lint"),
    ("pnpm test", "ERROR This project is configured to use yarn", "wrong-manager"),
    ("pnpm install", "ERR_PNPM_OUTDATED_LOCKFILE Cannot install", "stale-lockfile"),
    ("npx playwright test", "Error: launch: Executable doesn't exist at /a/chrome", "missing-browser"),
    ("npx jest", 'Option "testPathPattern" was replaced by "--testPathPatterns".', "jest-path-option"),
    ("npx vitest run a", "No test files found, exiting with code 1", "no-tests-found vitest"),
    ("npm test", "was compiled against a different Node.js version", "native-module"),
    ("pytest", "E   ModuleNotFoundError: No module named 'yaml.cyaml'", "missing-module yaml"),
    ("pip install a", "error: externally-managed-environment", "system-python"),
    ("python3 a", "Python was not found; run without arguments to use the Microsoft Store", "store-python"),
    ("python a", "UnicodeEncodeError: 'charmap' codec can't encode character", "python-encoding"),
    ("cargo test --lib", "error: no library targets found in package `shop`", "cargo-no-library"),
    ("cargo test a b", "error: unexpected argument 'b' found", "cargo-test-filters"),
    ("dist/shop", "zsh:1: no such file or directory: dist/shop", "not-built dist/shop"),
    ("go build", "main.go:4:2: missing go.sum entry for module", "go-sum"),
    ("go test ./e2e", "package e2e: build constraints exclude all Go files in /a", "go-build-tags"),
    ("go build", "web.go:5:12: pattern dist: no matching files found", "go-embed dist"),
    ("cargo build", "error: could not find `Cargo.toml` in `/a`", "no-project-file cargo"),
    ("go build", "go: go.mod requires go >= 1.25", "toolchain-version go"),
    ("gradle test", "ERROR: JAVA_HOME is not set", "missing-java"),
    ("xcodebuild test", "Unable to find a device matching the provided destination", "missing-simulator"),
    ("npm test", "web:test: Error: DATABASE_URL is not set", "missing-variable DATABASE_URL"),
    ("cargo fmt --check", "Diff in /a/src/main.rs:3:", "unformatted cargo"),
    ("npm run lint", "[warn] Code style issues found in 2 files.", "unformatted prettier"),
    ("biome check", "× Formatter would have printed the following content:", "unformatted biome"),
    ("ruff format --check", "Would reformat: a.py", "unformatted ruff"),
    ("black --check .", "would reformat a.py", "unformatted black"),
    ("golangci-lint run", "a.go:3:1: File is not properly formatted (gofmt)", "unformatted gofmt"),
    ("npm test", "Error: Test timed out in 5000ms.", "test-timeout"),
    ("go test", "listen tcp :0: bind: operation not permitted", "port-forbidden"),
    ("go test", "open /a/Caches/go-build/1: operation not permitted", "cache-forbidden go-build"),
    ("npm start", "Error: listen EADDRINUSE: address already in use :::3000", "port-in-use"),
    ("docker ps", "Cannot connect to the Docker daemon at unix:///a", "docker-stopped"),
    ("npm test", "Error: connect ECONNREFUSED 127.0.0.1:5432", "service-down 5432"),
    ("psql -c x", 'ERROR:  column "name" does not exist', "guessed-schema"),
    ("git fetch", "fatal: unable to access 'x': Could not resolve host: example.com", "no-network"),
    ("git fetch", "ssh: connect to host example.com port 22: Operation timed out", "unreachable example.com"),
    ("pip download a", "[SSL] certificate verify failed", "certificate pip"),
    ("git push", "git@example.com: Permission denied (publickey).", "ssh-key"),
    ("aws s3 ls", "Unable to locate credentials.", "credentials aws"),
    ("sudo make", "sudo: a password is required", "needs-password"),
    ("docker exec -it a sh", "the input device is not a TTY", "needs-terminal docker exec"),
    ("mise run a", "mise ERROR Config files in /a/mise.toml are not trusted.", "untrusted-mise"),
    ("git log", "fatal: detected dubious ownership in repository", "untrusted-folder dubious ownership"),
    ("mkdir /srv/a", "mkdir: /srv/a: Permission denied", "permission mkdir"),
    ("cargo build", "error: No space left on device", "disk-full"),
    ("tsc", "FATAL ERROR: JavaScript heap out of memory", "out-of-memory tsc"),
    ("gh api a", "API rate limit exceeded", "rate-limit gh"),
    ("make e2e", "Command timed out after 2m", "timeout make e2e"),
    ("sleep 60", "Blocked: sleep 60 followed by: gh pr checks", "sleep-blocked"),
    ("rm -rf out", "rejected: rm -f style commands are not permitted", "removal-blocked"),
    ("Read: a", "Sibling tool call errored", "cancelled"),
    ("Grep: a", "spawn rg ENOENT", "broken-tool Grep"),
    ("Skill: ship", "Unknown skill: ship", "unknown-helper ship"),
    ("Edit: a.ts", "String to replace not found in file.\nString: \t\tlabel", "edit-tabs"),
    ("Edit: a.go", "String to replace not found in file.\nString: \t\tlabel", "edit-mismatch"),
    ("Edit: a", "File has not been read yet.", "edit-unread"),
    ("Read: /a/ci-1234.log", "File content exceeds maximum allowed tokens", "too-large ci-*.log"),
    ("Read: /a/b/docs/x/y.md", "File does not exist.", "missing-path docs/x/y.md"),
    ("WebFetch: https://example.com/a", "Request failed with status code 403", "fetch-refused example.com"),
    ("Read: src", "EISDIR: illegal operation on a directory", "bad-arguments"),
]


@pytest.mark.parametrize(("command", "error", "key"), KNOWN, ids=[key for _, _, key in KNOWN])
def test_a_known_message_gives_its_cause(command, error, key):
    assert causes(command, error)[0].key == key


def test_every_known_message_has_an_example():
    shown = {key.partition(" ")[0] for _, _, key in KNOWN}
    tables = (agent_tools, git, machine, shells, toolchains)
    assert {message.key.partition(" ")[0] for table in tables for message in table.MESSAGES} <= shown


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


@pytest.mark.parametrize(
    ("path", "stored"),
    [
        ("/home/ann/shop/a.py", "~/shop/a.py"),
        ("file:///Users/ann/a.js", "file://~/a.js"),
        ("/mnt/c/Users/ann/a", "~/a"),
        ("/tmp/agent/-Users-ann-shop/out", "/tmp/agent/~-shop/out"),
        ("src/pages/home/index.tsx", "src/pages/home/index.tsx"),
        ("src/home-page-hero/index.tsx", "src/home-page-hero/index.tsx"),
    ],
)
def test_a_home_folder_is_not_stored_and_a_folder_named_home_is(path, stored):
    assert kept(f"cat {path}", "").command == f"cat {stored}"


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
