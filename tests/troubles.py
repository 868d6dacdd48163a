"""Histories in which the same thing goes wrong, session after session."""

from datetime import UTC, datetime, timedelta

from transcripts import session


def history(folder, *troubles, count=4):
    """Claude Code sessions of another machine, each of which has every trouble."""
    for number in range(count):
        start = datetime(2026, 8, 1, 9, tzinfo=UTC) + timedelta(days=number)
        one = session(f"s{number}", start=start)
        for trouble in troubles:
            trouble(one)
            one.user("Go on")
        one.write(folder / f"s{number}.jsonl")
    return folder


def changed(failing, error, working):
    return lambda one: one.bash(failing, error, exit=1).bash(working, "Done")


def dead_path(path):
    return lambda one: one.tool("Read", {"file_path": f"/work/shop/{path}"}, "File does not exist.", True)


PYTEST = changed("pytest -q tests", "bash: pytest: command not found", "uv run pytest -q tests")
PYTHON = changed("python seed.py", "bash: python: command not found", "python3 seed.py")
LIBRARY = changed("cargo test --lib", "error: no library targets found in package `shop`", "cargo test")
GLOB = changed("rg -n order src/*.ts", "zsh:1: no matches found: src/*.ts", "rg -n order src")


def uninstalled(one):
    one.bash("npm test", "sh: vitest: command not found", exit=127)
    one.bash("npm ci", "added 212 packages").bash("npm test", "41 passed")
