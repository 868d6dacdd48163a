"""What differs between a command that failed and the one that then worked."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from retro_ledger.failures import programs
from retro_ledger.failures.shell import Command

Kind = Literal["prefix", "variable", "first", "program", "options", "instead", "folder", "again"]

#: These cure more than one message, whereas two errors that went with `--all` have nothing in common.
OF_ENVIRONMENT = ("prefix", "variable", "first", "program")
#: The name of every change that runs a formatter.
FORMATTING = "formatting"
#: Words of the commands that prepare a checkout or a shell for other commands.
_PREPARES = re.compile(
    r"\b(?:install|i|ci|sync|build|compile|generate|gen|codegen|migrate|seed|up|start|tidy"
    r"|download"
    r"|trust|activate|use|login|fetch|pull|push|setup|bootstrap|restore|prepare|rebuild|unset|source)\b"
)
#: These only change how much is printed.
_COSMETIC = programs.names("-q --quiet -v -vv --verbose --silent -s --nocapture --no-color --no-pager --")


class Cure(NamedTuple):
    """The words `old` of the command that `failed` became `new`, and then it `worked`."""

    kind: Literal[
        "launcher", "variable", "first", "program", "arguments", "instead", "folder", "path", "again"
    ]
    old: str
    new: str
    failed: str
    worked: str


class Change(NamedTuple):
    """Changes with one `kind` and `name` are the same remedy. `text` is how one session spelled it."""

    kind: Kind
    name: str
    text: str = ""


def is_retry(failed: Command, other: Command) -> bool:
    """Whether `other` sets out to do what `failed` did, perhaps in another way."""
    if other.name == failed.name and " " in failed.name:
        return True
    mine, theirs = _operands(failed), _operands(other)
    if other.program == failed.program:
        return other.name == failed.name and (not mine or mine[:1] == theirs[:1] or failed.checks)
    stands_in = failed.only_looks or not other.only_looks
    return stands_in and bool(failed.args) and other.args[:2] == failed.args[:2]


def differences(failed: Command, worked: Command) -> Iterator[Change]:
    """How a retry differs from the command that failed, apart from its operands."""
    added = [word for word in _lead(worked) if word not in _lead(failed)]
    variables = [word for word in added if re.match(r"[A-Za-z_]\w*=", word)]
    # `mise exec jq -- jq` says no more than `mise exec -- jq`, which holds for other programs too.
    launcher = [word for word in _lead(worked) if word not in variables and worked.program not in word]
    for variable in variables:
        yield Change("variable", variable.partition("=")[0], variable)
    if launcher and len(variables) < len(added):
        yield Change("prefix", launcher[0], " ".join(launcher))
    elif _typed(worked) != _typed(failed):
        # Several programs from one folder, such as .venv/bin, are one remedy.
        folder = _typed(worked).rpartition("/")[0]
        yield Change("program", folder or worked.program, f"`{_typed(worked)}` instead of `{_typed(failed)}`")
    if worked.program == failed.program:
        yield from _options(failed, worked)


def preparations(commands: Sequence[Command]) -> Iterator[Change]:
    """The commands that may have made a retry work, such as an install or a build."""
    for command in commands:
        if command.program == "export" and command.args:
            yield Change("variable", command.args[0].partition("=")[0], command.args[0])
        elif _formats(command):
            yield Change("first", FORMATTING, _without_paths(command))
        elif _prepares(command):
            whole = shlex.join(command.words)
            yield Change("first", command.name, whole if len(whole) <= 50 else _spelled(command))


def _prepares(command: Command) -> bool:
    """It is named like a step of setting up, or is one of the project's own tasks and checks nothing."""
    if command.only_looks:
        return False
    is_task = command.program in programs.BUILDERS or command.program.endswith(".sh")
    is_task |= command.program in (*programs.NODE_MANAGERS, "mise") and " run " in command.name
    compose = _operands(command)[1:2] if command.name == "docker compose" else []
    return bool(_PREPARES.search(" ".join([command.name, *compose]))) or (is_task and not command.checks)


def _formats(command: Command) -> bool:
    if "--write" in command.args or "--fix" in command.args:
        return True
    named = re.search(r"fmt|format|\bfix\b|^black$", command.name) or "format" in command.args[:1]
    return bool(named) and not re.search("check|--diff|dry-run", " ".join(command.words))


def _without_paths(command: Command) -> str:
    """The files that one session changed mean nothing to the next."""
    return " ".join([*command.lead, *(arg for arg in command.args if not re.search(r"/|\w\.\w", arg))])


def replacement(failed: Command, other: Command) -> Change | None:
    """Another command for the same job: both run the tests, or both name the same thing."""
    if other.only_looks or other.name == failed.name:
        return None
    # Running fewer tests is not the same job.
    narrower = len(_subjects(other)) > len(_subjects(failed))
    both_test = _runs_tests(failed) and _runs_tests(other) and not narrower
    named = {part for operand in _operands(other) for part in (operand, *operand.split("/"))}
    if both_test or named & (_subjects(failed) | {failed.program}) - set(other.name.split()):
        return Change("instead", other.name, f"`{_spelled(other)}` instead of `{_spelled(failed)}`")
    return None


def _options(failed: Command, worked: Command) -> Iterator[Change]:
    before, after = _flags(failed), _flags(worked)
    dropped = [flag for flag in before if flag not in after]
    added = [flag for flag in after if flag not in before]
    if added and len(added) + len(dropped) <= 3:
        new = " ".join(after[flag] for flag in added)
        text = f"Use `{new}` instead of `{' '.join(dropped)}`" if dropped else f"Add `{new}`"
        yield Change("options", " ".join(added), text)
    elif len(dropped) == 1:
        yield Change("options", dropped[0], f"Leave out `{dropped[0]}`")


def _flags(command: Command) -> dict[str, str]:
    """Each option by its name, with its value where that is one short word."""
    flags = {}
    for word, following in zip(command.args, (*command.args[1:], "-"), strict=False):
        name = word.partition("=")[0]
        if re.fullmatch(r"--?[A-Za-z][\w-]*", name) and name not in _COSMETIC:
            has_value = name == word and re.fullmatch(r"[A-Za-z@][\w@./-]{0,24}", following)
            flags[name] = f"{word} {following}" if has_value else word[:50]
    return flags


def _operands(command: Command) -> list[str]:
    return [arg for arg in command.args if not arg.startswith("-")]


def _subjects(command: Command) -> set[str]:
    return set(_operands(command)) - set(command.name.split())


def _lead(command: Command) -> list[str]:
    """What stands before the program and matters to it."""
    words = list(command.lead[:-1])
    while words and (words[0] in programs.NEUTRAL_PREFIXES or words[0][:1] in "-0123456789"):
        del words[0]
    return words


def _typed(command: Command) -> str:
    return command.lead[-1] if command.lead else command.program


def _spelled(command: Command) -> str:
    return " ".join([*(word for word in _lead(command) if "=" not in word), command.name])


def _runs_tests(command: Command) -> bool:
    return command.checks and bool(re.search(r"test|jest|mocha|spec", command.name))
