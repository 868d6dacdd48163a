"""What a shell line runs, so that words in quoted data are never taken for commands."""

import re
from functools import lru_cache
from typing import NamedTuple

from retro_ledger import known


def _names(purpose: str) -> frozenset[str]:
    return frozenset(known.load("programs")[purpose])


PREFIXES = _names("prefixes")
LAUNCHERS = _names("launchers")
SECRET_LOADERS = _names("secret_loaders")
WRAPPERS = SECRET_LOADERS | _names("wrappers")
WRAPS = _names("wraps")
ENVIRONMENTS = WRAPPERS | _names("environments")
NODE_MANAGERS = _names("node_managers")
BUILDERS = _names("builders")
RUNNERS = BUILDERS | _names("runners")
WITH_SUBCOMMANDS = RUNNERS | _names("with_subcommands")
VALUED_OPTIONS = _names("valued_options")
CHECKERS = _names("checkers")
VIEWERS = _names("viewers")
SEARCHERS = _names("searchers")
QUOTERS = SEARCHERS | _names("quoters")
PROBES = _names("probes")
PRINTERS = _names("printers")
HOUSEKEEPERS = _names("housekeepers")
QUESTIONS = _names("questions")
CLIENTS = _names("clients")
REPORTERS = _names("reporters")
FILTERS = _names("filters")
SLASH_COMMANDS = _names("slash_commands")


_HEREDOC = r"""(?s)<<-?[ ]?['"]?(\w{1,40})['"]?([^\n]*+)\n.*?(?:\n[ \t]*+\1\b|\Z)"""
_TOKEN = re.compile(
    r"""(?s)\d?[<>]+&?[ ]?[^\s;&|()]*|\|\||&&|[;&|()\n]|#[^\n]*"""
    r"""|(?:\$\([^()\n]{0,200}+\)|\$|[^\s'"\\;&|()<>$]++|'[^']*+'?|"(?>(?:[^"\\]++|\\.)*)"?|\\.)+"""
)
_ENDS = frozenset(("||", "&&", ";", "&", "|", "(", ")", "\n"))
_CHECK = r"(?<!la)test|lint|check(?!out)|build|compile|verify|validate|clippy|e2e|\b(?:vet|ci|spec|tsc)\b"


class Command(NamedTuple):
    """One simple command. `name` adds the subcommand to the program, as in `npm run lint`."""

    program: str
    name: str
    args: tuple[str, ...]
    reads_pipe: bool = False
    #: Its output goes to another command or to a file.
    filtered: bool = False
    checks: bool = False
    only_looks: bool = False
    #: What stands before the program, such as `CI=1 uv run`, and then the program as it was typed.
    lead: tuple[str, ...] = ()
    #: Each of `words` with its quotes, so that joined by spaces they run as they did.
    typed: tuple[str, ...] = ()

    @property
    def words(self) -> tuple[str, ...]:
        return (*self.lead, *self.args)

    @property
    def searches(self) -> bool:
        return self.name in SEARCHERS and not self.reads_pipe

    @property
    def prints(self) -> bool:
        """Whether its output is text from elsewhere, such as a file or a log."""
        if self.reads_pipe:
            return False
        return self.name in QUOTERS or "logs" in self.args[:2] or self.name.startswith("gh api")


def is_tool_call(command: str) -> bool:
    """Whether it is no shell line, but a call of an agent's own tool, written as `Read: src/app.py`."""
    return command.partition(" ")[0].endswith(":")


def called(command: str) -> tuple[Command, ...]:
    """The `commands` of a shell line, or else the agent's own tool, with its path as the only word."""
    if not is_tool_call(command):
        return commands(command)
    tool, _, target = (part.strip() for part in command.partition(":"))
    return (Command(tool, tool, (target,) if target else ()),)


@lru_cache(maxsize=1 << 16)
def commands(line: str) -> tuple[Command, ...]:
    """The commands of a shell line, in order."""
    if "<<" in line:
        line = re.sub(_HEREDOC, r" \2", line)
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
            words.append(token)
    return tuple(found)


def _command(typed: list[str], *, reads_pipe: bool, piped: bool, writes: bool) -> tuple[Command, ...]:
    words = [word[1:-1] if word[0] in "'\"" and word[-1] == word[0] else word for word in typed]
    start = 0
    while start < len(words):
        word = words[start]
        if word in PREFIXES or "=" in word or word[:1] in "-0123456789":
            start += 1
        elif word == "corepack" and not NODE_MANAGERS.isdisjoint(words[start + 1 : start + 2]):
            # It launches only package managers. `corepack enable` is a command of its own.
            start += 1
        elif " ".join(words[start : start + 2]).rpartition("/")[2] in LAUNCHERS:
            start += 2
        elif word in WRAPPERS and "--" in words[start:-1] and words[start + 1] in WRAPS:
            start = words.index("--", start) + 1
        else:
            break
    else:
        return ()
    program, args = words[start].rpartition("/")[2], tuple(words[start + 1 :])
    if program in ("sh", "bash", "zsh") and args and args[0] != "-n":
        if len(args) > 1 and args[0] in ("-c", "-lc", "-ic", "-lic", "-ilc", "-ec") and len(args[1]) < 1500:
            return commands(args[1])
        program = args[0].rpartition("/")[2]
    name = _name(program, args)
    checks = _checks(program, name, args)
    in_place = program in ("sed", "yq") and any(arg.startswith("-i") for arg in args)
    changes = writes or in_place or (name == "git branch" and not {"-d", "-D", "-m", "-f"}.isdisjoint(args))
    looks = (program in VIEWERS or name in VIEWERS) and not changes
    lead = tuple(words[: start + 1])
    return (Command(program, name, args, reads_pipe, piped or writes, checks, looks, lead, tuple(typed)),)


def _name(program: str, args: tuple[str, ...]) -> str:
    if program not in WITH_SUBCOMMANDS:
        return program
    pairs = zip(("", *args), args, strict=False)
    plain = [arg for before, arg in pairs if not arg.startswith("-") and before not in VALUED_OPTIONS]
    return " ".join([program, *plain[: 2 if program in ("gh", "glab") or plain[:1] == ["run"] else 1]])


def _checks(program: str, name: str, args: tuple[str, ...]) -> bool:
    """Whether the command runs tests, a linter or a build."""
    if program in CHECKERS or name == "make":
        return "--version" not in args
    if program in RUNNERS:
        targets = (name, *args) if program in BUILDERS else (name,)
        return name != "npm ci" and any(re.search(_CHECK, target) for target in targets)
    if program in ("python", "python3", "node") and args:
        return "test" in args[0][:80] or args[1:2] == ("test",)
    return program.endswith((".sh", ".py")) and bool(re.search(_CHECK, program))
