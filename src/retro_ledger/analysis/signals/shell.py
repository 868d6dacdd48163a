"""What a shell line runs, so that words in quoted data are never taken for commands."""

import re
from functools import lru_cache
from typing import NamedTuple

_HEREDOC = re.compile(r"""(?s)<<-?[ ]?['"]?(\w{1,40})['"]?([^\n]*+)\n.*?(?:\n[ \t]*+\1\b|\Z)""")
_TOKEN = re.compile(
    r"""(?s)\d?[<>]+&?[ ]?[^\s;&|()]*|\|\||&&|[;&|()\n]|#[^\n]*"""
    r"""|(?:[^\s'"\\;&|()<>]++|'[^']*+'?|"(?:[^"\\]|\\.)*+"?|\\.)++"""
)
_ENDS = frozenset(("||", "&&", ";", "&", "|", "(", ")", "\n"))
_PREFIXES = frozenset(
    ["sudo", "time", "timeout", "env", "nice", "exec", "do", "then", "else", "if", "while", "!", "{", "}", "npx", "bunx", "uvx", "xargs"]
)
_LAUNCHERS = frozenset(
    {"uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "pnpm dlx"}
    | {"python -m", "python3 -m"}
)
_RUNNERS = frozenset(
    ["npm", "pnpm", "yarn", "bun", "deno", "go", "cargo", "make", "just", "mise", "task", "rake", "mix", "dotnet", "swift", "mvn", "mvnw", "gradle", "gradlew", "bazel", "turbo", "nx", "composer", "flutter", "dart", "zig", "hatch", "sbt", "cmake"]
)
_WITH_SUBCOMMANDS = _RUNNERS | set(["git", "gh", "glab", "docker", "kubectl", "brew", "pip", "uv", "terraform", "apt", "apt-get"])
_CHECKERS = frozenset(
    ["pytest", "unittest", "tox", "nox", "mypy", "pyright", "ruff", "flake8", "pylint", "jest", "vitest", "mocha", "playwright", "tsc", "tsgo", "eslint", "biome", "golangci-lint", "staticcheck", "rspec", "rubocop", "phpunit", "phpstan", "ctest", "shellcheck", "pre-commit", "xcodebuild", "bats", "gotestsum"]
)
_CHECK_WORD = re.compile(
    r"test|lint|check(?!out)|build|compile|verify|validate|clippy|e2e|\b(?:vet|ci|spec)\b"
)
_VIEWERS = frozenset(
    ["cat", "head", "tail", "less", "sed", "awk", "grep", "egrep", "rg", "ag", "find", "fd", "ls", "tree", "wc", "nl", "jq", "yq", "sort", "uniq", "cut", "tr", "diff", "cmp", "stat", "file", "echo", "printf", "cd", "pwd", "which", "type", "command", "test", "[", "[[", "true", "sleep", "xxd", "od", "date", "for", "done", "fi", "export", "set"]
) | {f"git {name}" for name in ["status", "diff", "log", "show", "grep", "blame", "branch", "rev-parse", "ls-files", "remote"]}


class Command(NamedTuple):
    """One simple command. `name` adds the subcommand to the program, as in `npm run lint`."""

    program: str
    name: str
    args: tuple[str, ...]
    reads_pipe: bool
    #: Its output goes to another command or to a file.
    filtered: bool
    checks: bool
    only_looks: bool


@lru_cache(maxsize=2048)
def commands(line: str) -> tuple[Command, ...]:
    """The commands of a shell line, in order."""
    if "<<" in line:
        line = _HEREDOC.sub(r" \2", line)
    found: list[Command] = []
    words: list[str] = []
    reads_pipe = writes = False
    for token in (*_TOKEN.findall(line.replace("\\\n", " ")), "\n"):
        if token in _ENDS:
            if words:
                found += _command(words, reads_pipe=reads_pipe, piped=token == "|", writes=writes)
            words, reads_pipe, writes = [], token == "|", False
        elif token[0] in "<>" or token[:2] in ("1>", "2>"):
            writes |= token[0] in "1>" and "&" not in token and "/dev/null" not in token
        elif token[0] != "#":
            words.append(token[1:-1] if token[0] in "'\"" and token[-1] == token[0] else token)
    return tuple(found)


def _command(words: list[str], *, reads_pipe: bool, piped: bool, writes: bool) -> tuple[Command, ...]:
    start = 0
    while start < len(words):
        word = words[start]
        if word in _PREFIXES or "=" in word or word[:1] in "-0123456789":
            start += 1
        elif " ".join(words[start : start + 2]).rpartition("/")[2] in _LAUNCHERS:
            start += 2
        else:
            break
    else:
        return ()
    program, args = words[start].rpartition("/")[2], tuple(words[start + 1 :])
    if program in ("sh", "bash", "zsh") and args:
        if len(args) > 1 and args[0] in ("-c", "-lc") and len(args[1]) < 1500:
            return commands(args[1])
        program = args[0].rpartition("/")[2]
    name = _name(program, args)
    script = "." in program or "/" in words[start]
    checks = (
        program in _CHECKERS
        or name == "make"
        or (program in _RUNNERS and name != "npm ci" and any(map(_CHECK_WORD.search, (name, *args[:3]))))
        or (
            script and bool(_CHECK_WORD.search(program)) and program.endswith((".sh", ".py", "test", "check"))
        )
        or (program == "node" and "--test" in args)
    )
    in_place = program in ("sed", "yq") and any(arg.startswith("-i") for arg in args)
    looks = (program in _VIEWERS or name in _VIEWERS) and not writes and not in_place
    return (Command(program, name, args, reads_pipe, piped or writes, checks, looks),)


def _name(program: str, args: tuple[str, ...]) -> str:
    if program not in _WITH_SUBCOMMANDS:
        return program
    while args[:1] in (("-C",), ("-c",), ("--filter",), ("--prefix",)):
        args = args[2:]
    plain = [arg for arg in args if not arg.startswith("-")]
    return " ".join([program, *plain[: 2 if program in ("gh", "glab") or plain[:1] == ["run"] else 1]])
