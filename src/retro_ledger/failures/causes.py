"""Why a call failed, as a key that is the same wherever the same thing goes wrong.

The failure hook imports this, so it does without dataclasses.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from retro_ledger.failures import lines, programs, shell
from retro_ledger.failures.messages import agent_tools, git, machine, shells, toolchains
from retro_ledger.failures.messages.message import Message, Nature
from retro_ledger.failures.shell import Command

if TYPE_CHECKING:
    from retro_ledger.model import Failure

#: The most specific first.
_SHELL_MESSAGES = (
    *agent_tools.POLICIES,
    *git.MESSAGES,
    *shells.MESSAGES,
    *toolchains.MESSAGES,
    *machine.MESSAGES,
    shells.MISSING_PATH,
)
#: Asking whether a path exists is no mistake, though a shell that always refuses the question is a problem.
_PROBED: dict[Message, Nature] = {shells.MISSING_PATH: "work", shells.UNMATCHED_GLOB: "unknown"}
#: What a failing assertion quotes is the test's data, not the state of the machine.
_ASSERTION = r"[Aa]ssert|\b[Ee]xpected\b(?! VAR_)|\bwant\b|\b[Rr]eceived:"
_SEARCH_HIT = r"(?:\S+[:-])?\d+[:-]"
_SHELL_SPEAKS = r"(?:\S*/)?(?:\(eval\)|zsh|bash|sh|fish|env)(?::\w+)?(?::\d+)?: "
#: How the keys of a named test and of an error in a named file start. They are ordinary work, unless
#: session after session meets the same one.
LEFT_BROKEN = ("failed-test ", "same-error ")
_MOST_CAUSES = 8
#: A line of this many words is the same fault whichever program met it.
_TELLS_ALONE = 6


class Cause(NamedTuple):
    """Two failures with one `key` are the same failure. `line` is the one that says why.

    `title` and `remedy` are general knowledge of the message, and are empty where there is none.
    `command` is the part of the shell line that failed. `local` and `misplaced` are as in `Message`.
    """

    key: str
    line: str
    nature: Nature
    title: str = ""
    remedy: str = ""
    command: Command | None = None
    local: bool = True
    misplaced: bool = False
    #: Which known problem it is, such as `missing-command`. Empty if it is none.
    kind: str = ""
    #: What tells it from others of its kind: the program, path, option, variable or test.
    subject: str = ""

    @property
    def left_broken(self) -> bool:
        """A named test or an error in a named file: ordinary work, unless session after session meets it."""
        return self.kind in ("failed-test", "same-error")

    @property
    def is_missing(self) -> bool:
        """Whether something is not there: a program, a path, a package, a task or a variable."""
        return self.kind.startswith("missing-")


def cause_of(failure: Failure) -> Cause | None:
    """The likeliest cause. None when the failure says nothing of its own, as with a bare exit code."""
    return next(iter(causes(failure.command, failure.error)), None)


@lru_cache(maxsize=4096)
def causes(command: str, error: str) -> tuple[Cause, ...]:
    """Each cause that the output allows, the likeliest first.

    The command of an agent's own tool is written as `Read: src/app.py`.
    """
    said = [line for line in map(lines.bare, error.split("\n")) if line and not lines.is_quoted(line)]
    if command.partition(" ")[0].endswith(":"):
        found = _of_tool(command, said)
    else:
        found = _of_shell(shell.commands(command), said)
    first_of_each: dict[str, Cause] = {}
    for cause in found:
        first_of_each.setdefault(cause.key, cause)
    return tuple(first_of_each.values())[:_MOST_CAUSES]


def speaks(line: str, commands: Sequence[Command]) -> bool:
    """Whether the line is signed by the shell or by one of the commands, as in `rg: …`."""
    speaker = line.partition(": ")[0].rpartition("/")[2]
    return any(speaker == each.program for each in commands) or bool(re.match(_SHELL_SPEAKS, line))


def _of_tool(command: str, said: list[str]) -> list[Cause]:
    tool, _, target = (part.strip() for part in command.partition(":"))
    called = Command(tool, tool, (target,) if target else ())
    said = [line for line in said if not lines.is_boilerplate(line)] or said
    # Past its first lines, the error of an edit quotes the file.
    known = list(_known(agent_tools.MESSAGES, said[:3], [called]))
    if known and known[0].key == "edit-tabs" and not _missed_unusual_tabs(target, said[0]):
        del known[0]
    known = known or list(_known(machine.MESSAGES, said[:2], [called]))
    if not known and said and lines.tells_of_trouble(said[0]) and not any(map(lines.is_work, said)):
        known = [_unknown(said[0], called)]
    return known[:1]


def _missed_unusual_tabs(path: str, first_line: str) -> bool:
    return "not found" in first_line and not path.endswith((".go", "Makefile", "go.mod"))


def _of_shell(commands: Sequence[Command], said: list[str]) -> list[Cause]:
    said = _own_lines(commands, said)
    known = _known_in_shell(commands, said)
    if any(cause.nature == "standing" for cause in known):
        return sorted(known, key=lambda cause: cause.nature != "standing")
    work = _work(main_command(commands), said)
    if work:
        # A failing test often names a file that it expected.
        return [*(cause for cause in known if not cause.key.startswith("missing-path")), *work]
    return known or _unknown_errors(commands, said)


def _own_lines(commands: Sequence[Command], said: list[str]) -> list[str]:
    """The lines without what came from printed files."""
    if commands and all(each.only_looks for each in commands):
        return [line for line in said if speaks(line, commands) or line.startswith(("fatal: ", "Blocked"))]
    if any(each.searches for each in commands):
        return [line for line in said if speaks(line, commands) or not re.match(_SEARCH_HIT, line)]
    return said


def _known_in_shell(commands: Sequence[Command], said: list[str]) -> list[Cause]:
    facts = [line for line in said if not re.search(_ASSERTION, line)]
    known = list(_known(_SHELL_MESSAGES, facts, commands))
    apart_from_layout = [cause for cause in known if not cause.key.startswith("unformatted")]
    if apart_from_layout != known and any(map(lines.needs_an_edit, said)):
        return apart_from_layout
    return known


def _work(blamed: Command | None, said: list[str]) -> list[Cause]:
    """The first sign of ordinary work, then each test and each error that could be met again."""
    if blamed and blamed.name in programs.REPORTERS:
        return [_unknown(line, blamed)._replace(nature="work") for line in said[:1]]
    runs_code = not blamed or blamed.program not in programs.CLIENTS
    work = [line for line in said if lines.is_work(line, runs_code=runs_code)]
    tests = [line for line in said if lines.failed_test(line)]
    placed = [line for line in work if lines.has_place(line)]
    return [
        *(_unknown(line, blamed)._replace(nature="work") for line in work[:1]),
        *(_failed_test(line, blamed) for line in tests[:4]),
        *(old_error(lines.signature(line), line, blamed) for line in placed[:3]),
    ]


def _unknown_errors(commands: Sequence[Command], said: list[str]) -> list[Cause]:
    blamed = main_command(commands)
    plain = [line for line in said if not lines.is_boilerplate(line)]
    is_the_only_word = len(plain) == 1 and blamed and not blamed.checks
    errors = plain if is_the_only_word else list(filter(lines.tells_of_trouble, plain))
    errors.sort(key=lambda line: not lines.is_error(line))
    return [_unknown(line, _speaker(line, commands) or blamed) for line in errors if lines.signature(line)]


def main_command(commands: Sequence[Command]) -> Command | None:
    """The command that a line was written for."""
    checks = [each for each in commands if each.checks]
    doers = [each for each in commands if not each.only_looks]
    leads = [each for each in doers or commands if not each.reads_pipe]
    return (checks or leads or commands)[-1] if commands else None


def _speaker(line: str, commands: Sequence[Command]) -> Command | None:
    speaker = line.partition(":")[0].rpartition("/")[2]
    return next((each for each in commands if each.program == speaker), None)


def _unknown(line: str, command: Command | None) -> Cause:
    key = lines.signature(line)
    if command and command.name.startswith("gh api"):
        # Its errors are all alike, and the end of the address tells what was asked.
        key = f"gh api {re.sub(r'[?].*|[0-9]+', '', command.name).rstrip('/').rpartition('/')[2]} {key}"
    elif command and len(key.split()) < _TELLS_ALONE:
        key = f"{command.program} {key}"
    return Cause(key, line, "unknown", command=command)


def _failed_test(line: str, command: Command | None) -> Cause:
    name = lines.failed_test(line)
    return Cause(
        f"failed-test {name}",
        line,
        "work",
        f"`{name}` fails in one session after another",
        "",
        command,
        kind="failed-test",
        subject=name,
    )


def old_error(subject: str, line: str, command: Command | None) -> Cause:
    """An error in the code, as it is described if it turns out to stand from one session to the next."""
    title = f"`{command.name if command else 'A check'}` fails for reasons that predate the session's change"
    remedy = "Fix its old failures on the main branch. Until then, look only at those in files that changed"
    return Cause(
        f"same-error {subject}",
        line,
        "work",
        title,
        remedy,
        command,
        local=False,
        kind="same-error",
        subject=subject,
    )


def _known(messages: Sequence[Message], said: Sequence[str], commands: Sequence[Command]) -> Iterator[Cause]:
    """A cause for each line that is a known message, in the order of the messages."""
    left = {line: line.lower() for line in said}
    whole = "\n".join(left.values())
    for message in messages:
        if not any(map(whole.__contains__, message.cues)):
            continue
        suspects = [each for each in commands if each.name.startswith(message.commands or "")]
        if message.commands and not suspects:
            continue
        for line, lowered in list(left.items()):
            found = any(map(lowered.__contains__, message.cues)) and re.search(message.pattern, line)
            if found:
                del left[line]
                yield _cause(message, line, next(filter(None, found.groups()), "").rstrip("."), suspects)


def _cause(message: Message, line: str, subject: str, commands: Sequence[Command]) -> Cause:
    command = _blamed(message, line, subject, commands)
    if message is shells.MISSING_COMMAND:
        subject = subject.rpartition("/")[2]
        message = _missing_command(subject, command)
    elif command and command.program in programs.PROBES and message in _PROBED:
        message = message._replace(nature=_PROBED[message])
    elif message.key.startswith("bad-") and command and _is_under_development(command):
        # A program's own usage errors are tried on purpose while it is being written.
        message = message._replace(nature="work")
    elif (
        message.key.startswith("bad-option")
        and command
        and command.only_looks
        and subject not in command.args
    ):
        # A quote went astray, and made an option of some other word.
        message = message._replace(nature="slip")
    fields = _fields(_last_parts(subject, 3), command)
    key, title, remedy = (text.format(**fields) for text in (message.key, message.title, message.remedy))
    kind, _, rest = key.partition(" ")
    return Cause(
        key,
        line,
        message.nature,
        title,
        remedy,
        command,
        message.local,
        message.misplaced,
        kind,
        fields["subject"] if "{subject}" in message.key else rest,
    )


def _blamed(message: Message, line: str, subject: str, commands: Sequence[Command]) -> Command | None:
    """The command that holds the word complained of, else the one that speaks, else the main one."""
    named = subject or line.rpartition(" ")[2]
    for command in commands:
        if any(named in (word, *word.split(",")) for word in command.words):
            return command
    of_git = [each for each in commands if each.program in ("git", "gh")] if message in git.MESSAGES else []
    return _speaker(line, commands) or main_command(of_git or commands)


def _is_under_development(command: Command) -> bool:
    is_run_by_path = bool(command.lead) and "/" in command.lead[-1] and "bin/" not in command.lead[-1]
    return is_run_by_path or command.name.startswith(("go run", "cargo run", "dotnet run", "swift run"))


def _missing_command(program: str, command: Command | None) -> Message:
    # A package's script looks in node_modules/.bin first.
    if command and command.program in programs.NODE_MANAGERS and program in programs.NODE_TOOLS:
        return toolchains.MISSING_DEPENDENCIES
    return shells.MISSING_COMMAND._replace(remedy=shells.STAND_INS.get(program, ""))


def _fields(subject: str, command: Command | None) -> dict[str, str]:
    program, name = (command.program, command.name) if command else ("the command", "the command")
    last = command.args[-1] if command and command.args else name
    managers = [word for word in (command.lead if command else ()) if word in programs.NODE_MANAGERS]
    return {
        "subject": subject,
        "program": program,
        "name": name,
        "manager": managers[0] if managers else "npm",
        "entry": "file" if "." in subject.rpartition("/")[2] else "folder",
        "build": "`cargo build`" if subject.startswith("target/") else "the project's build task",
        "path": _last_parts(last, 3),
        "target": re.sub(r"\d{3,}", "*", _last_parts(last, 1)),
        "host": last.partition("://")[2].partition("/")[0],
    }


def _last_parts(path: str, count: int) -> str:
    """The end of a path, which is the same in every checkout."""
    return "/".join(path.replace("\\", "/").removeprefix("./").strip("/").split("/")[-count:])
