"""Why a call failed, as a key that is the same wherever the same thing goes wrong.

The failure hook imports this, so it does without dataclasses, and loads redaction only where it must.
"""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from retro_ledger.failures import lines, problems, shell
from retro_ledger.failures.problems import NO_TEAM, Hit, Nature, Problem, TeamProblems
from retro_ledger.failures.shell import Command

if TYPE_CHECKING:
    from retro_ledger.model import Failure


_MOST_CAUSES = 8
#: A program that fails after this few lines has said why in the first. Otherwise it does in the last.
_SHORT_OUTPUT = 3
#: A line of this many words is the same fault whichever program met it.
_DISTINCT_WORDS = 6
#: Programs that an agent's shell may run under another's name.
_RUN_IN_PLACE_OF = {"ugrep": "grep", "bfs": "find"}


class Cause(NamedTuple):
    """Two failures with one `key` are the same failure. `line` is the one that says why.

    `title` and `remedy` are general knowledge of the message, and are empty where there is none.
    `command` is the part of the shell line that failed. `local` and `misplaced` are as in `Problem`.
    """

    key: str
    line: str
    nature: Nature
    title: str = ""
    remedy: str = ""
    command: Command | None = None
    local: bool = True
    misplaced: bool = False
    #: Which known problem it is, such as `missing-command`, or `team` for a team's own. Empty if none.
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


def cause_of(failure: "Failure", team: TeamProblems = NO_TEAM) -> Cause | None:
    """The likeliest cause. None when the failure says nothing of its own, as with a bare exit code."""
    return next(iter(causes(failure.command, failure.error, team)), None)


def causes(command: str, error: str, team: TeamProblems = NO_TEAM) -> tuple[Cause, ...]:
    """Each cause that the output allows, the likeliest first. The team's own come before all others."""
    own = team_causes(command, error, team) if team else ()
    keys = {cause.key for cause in own}
    return own + tuple(cause for cause in _general_causes(command, error) if cause.key not in keys)


def team_causes(command: str, output: str, team: TeamProblems) -> tuple[Cause, ...]:
    """The team's problems that a call shows, whether or not it failed. The most exact comes first."""
    found: dict[str, Cause] = {}
    for hit in sorted(team.hits(command, output), key=lambda hit: -hit.exactness):
        key, title, remedy = hit.problem.key, hit.problem.title, hit.problem.remedy
        cause = Cause(key, lines.bare(hit.line), "standing", title, remedy, _blamed(hit))
        found.setdefault(key, cause._replace(local=False, kind="team"))
    return tuple(found.values())


@lru_cache(maxsize=4096)
def _general_causes(command: str, error: str) -> tuple[Cause, ...]:
    printed = {line: line for line in lines.all_bare(error) if line and not lines.is_quoted(line)}
    # A key is committed, and must be the same for a live failure as for its stored form.
    dashed_home = os.environ.get("HOME", "").rstrip("/").replace("/", "-")
    if lines.holds("personal", error) or dashed_home in error.replace("/", "-"):
        from retro_ledger import redact

        printed = {redact.mask_people(line): line for line in printed}
    output = list(printed)
    found = _of_tool(command, output) if shell.is_tool_call(command) else _of_shell(command, output)
    first_of_each: dict[str, Cause] = {}
    for cause in found:
        first_of_each.setdefault(cause.key, cause._replace(line=printed[cause.line]))
    return tuple(first_of_each.values())[:_MOST_CAUSES]


def speaks(line: str, commands: Sequence[Command]) -> bool:
    """Whether the line is signed by the shell or by one of the commands, as in `rg: …`."""
    return bool(_speaker(line, commands) or lines.starts("shell_speaks", line))


def _of_tool(command: str, output: list[str]) -> list[Cause]:
    (called,) = shell.called(command)
    output = [line for line in output if not lines.is_boilerplate(line)] or output
    # Past its first lines, the error of an edit quotes the file.
    known = _known(problems.TOOL_FAMILIES, command, output[:3])
    if known or not output or any(map(lines.is_work, output)):
        return known[:1]
    short = output if len(output) <= _SHORT_OUTPUT else []
    errors = _errors(output[:2], ()) or filter(lines.is_sentence, short)
    return _keyed([(line, called) for line in errors][:1])


def _of_shell(command: str, output: list[str]) -> list[Cause]:
    commands = shell.commands(command)
    output = _own_lines(commands, output)
    facts = [line for line in output if not lines.holds("assertion", line)]
    known = _known(problems.SHELL_FAMILIES, command, facts)
    if known and any(lines.holds("needs_an_edit", line) for line in output):
        known = [cause for cause in known if cause.kind != "unformatted"]
    if any(cause.nature == "standing" for cause in known):
        return sorted(known, key=lambda cause: cause.nature != "standing")
    work = _work(main_command(commands), output)
    if work:
        # A failing test often names a file that it expected.
        return [*(cause for cause in known if cause.kind != "missing-path"), *work]
    return known or _unknown_errors(commands, output)


def _own_lines(commands: Sequence[Command], output: list[str]) -> list[str]:
    """The lines without what came from printed files, what was echoed, and a compiler's warnings."""
    echoed = {" ".join(each.args) for each in commands if each.program == "echo"}
    output = [line for line in output if line not in echoed and not lines.holds("compiler_warning", line)]
    if commands and all(each.only_looks for each in commands):
        return [line for line in output if speaks(line, commands) or lines.starts("refusal", line)]
    if any(each.searches for each in commands):
        return [line for line in output if speaks(line, commands) or not lines.starts("search_hit", line)]
    return output


def _work(blamed: Command | None, output: list[str]) -> list[Cause]:
    """The first sign of ordinary work, then each test and each error that could be met again."""
    if blamed and blamed.name in shell.REPORTERS:
        return [_unknown(line, blamed)._replace(nature="work") for line in output[:1]]
    runs_code = not blamed or blamed.program not in shell.CLIENTS
    work = [line for line in output if lines.is_work(line, runs_code=runs_code)]
    tests = [line for line in output if lines.failed_test(line)]
    placed = [line for line in work if re.search(lines.PLACE, line)]
    return [
        *(_unknown(line, blamed)._replace(nature="work") for line in work[:1]),
        *(_failed_test(line, blamed) for line in tests[:4]),
        *(_standing_error(line, blamed) for line in placed[:3]),
    ]


def _unknown_errors(commands: Sequence[Command], output: list[str]) -> list[Cause]:
    blamed = main_command(commands)
    errors = _errors(output, commands)
    plain = [line for line in output if not lines.is_boilerplate(line)]
    # A line that ends in a question, as with `grep`, fails without a word. So may a check.
    if not errors and blamed and not blamed.checks and commands[-1].name not in shell.QUESTIONS:
        errors = list(filter(lines.is_sentence, plain if len(plain) <= _SHORT_OUTPUT else plain[-1:]))[:1]
    return _keyed([(line, _speaker(line, commands) or blamed) for line in errors])


def _errors(output: list[str], commands: Sequence[Command]) -> list[str]:
    """The lines that may say why, those that start as errors do first."""
    sure, likely = [], []
    for before, line in pairwise(["", *output]):
        if lines.is_boilerplate(line) or (lines.starts("heading", line) and line != output[-1]):
            continue
        troubled = lines.tells_of_trouble(line)
        if lines.starts("heading", before) or (troubled and lines.is_error(line)):
            sure.append(line)
        elif troubled or speaks(line, commands) or lines.holds("instruction", line):
            likely.append(line)
    return [line for line in sure + likely if lines.signature(line)]


def _keyed(errors: Sequence[tuple[str, Command | None]]) -> list[Cause]:
    """A cause for each line. The first has another, which it shares with the same words about other names."""
    found = [_unknown(line, command) for line, command in errors]
    wording = lines.signature(lines.without_names(found[0].line)) if found else ""
    if len(wording.split()) >= _DISTINCT_WORDS:
        found.insert(1, found[0]._replace(key=wording))
    return found


def main_command(commands: Sequence[Command]) -> Command | None:
    """The command that a line was written for."""
    checks = [each for each in commands if each.checks]
    doers = [each for each in commands if not each.only_looks]
    leads = [each for each in doers or commands if not each.reads_pipe]
    return (checks or leads or commands)[-1] if commands else None


def _speaker(line: str, commands: Sequence[Command]) -> Command | None:
    speaker = line.partition(": ")[0].rstrip().rpartition("/")[2]
    speaker = _RUN_IN_PLACE_OF.get(speaker, speaker)
    return next((each for each in commands if each.program == speaker), None)


def _unknown(line: str, command: Command | None) -> Cause:
    key = lines.signature(line)
    if command and command.name.startswith("gh api"):
        # Its errors are all alike, and the end of the address tells what was asked.
        key = f"gh api {re.sub(r'[?].*|[0-9]+', '', command.name).rstrip('/').rpartition('/')[2]} {key}"
    elif command and len(key.split()) < _DISTINCT_WORDS:
        key = f"{command.program} {key}"
    return Cause(key, line, "unknown", command=command)


def _failed_test(line: str, command: Command | None) -> Cause:
    name = lines.failed_test(line)
    key, title = f"failed-test {name}", f"`{name}` fails in one session after another"
    return Cause(key, line, "work", title, "", command, kind="failed-test", subject=name)


def _standing_error(line: str, command: Command | None) -> Cause:
    """An error in the code, as it is described if it turns out to stand from one session to the next."""
    subject = lines.signature(line)
    key = f"same-error {subject}"
    title = f"`{command.name if command else 'A check'}` fails for reasons that predate the session's change"
    remedy = "Fix its old failures on the main branch. Until then, look only at those in files that changed"
    return Cause(key, line, "work", title, remedy, command, local=False, kind="same-error", subject=subject)


def _known(families: tuple[str, ...], command: str, output: Sequence[str]) -> list[Cause]:
    """A cause for each line that shows a shipped problem. The first problem to claim a line has it."""
    by_line: dict[str, Hit] = {}
    for hit in problems.shipped(families).hits(command, "\n".join(output)):
        by_line.setdefault(hit.line, hit)
    return [_cause(hit._replace(subject=hit.subject.rstrip("."))) for hit in by_line.values()]


def _cause(hit: Hit) -> Cause:
    problem, command = hit.problem, _blamed(hit)
    kind = problem.key.partition(" ")[0]
    subject = _last_parts(hit.subject, 1 if kind == "missing-command" else 3)
    if kind == "bad-option" and not subject.startswith("-"):
        # Git and getopt name an option without its dashes.
        subject = f"--{subject}" if len(subject) > 1 else f"-{subject}"
    fields = _fields(subject, command)
    remedy = problem.remedy_for.get(subject, problem.remedy)
    key, title, remedy = (text.format(**fields) for text in (problem.key, problem.title, remedy))
    if "{subject}" not in problem.key:
        subject = key.partition(" ")[2]
    nature = _nature(hit.problem, kind, subject, command)
    return Cause(
        key, hit.line, nature, title, remedy, command, problem.local, problem.misplaced, kind, subject
    )


def _nature(problem: Problem, kind: str, subject: str, command: Command | None) -> Nature:
    if not command:
        return problem.nature
    if command.program in shell.PROBES and problem.probed:
        return problem.probed
    if command.checks and problem.printed_by and problem.nature == "unknown":
        # Tests put git into odd states on purpose.
        return "work"
    if kind in ("bad-option", "bad-subcommand") and _is_under_development(command):
        # A program's own usage errors are tried on purpose while it is being written.
        return "work"
    options = (arg.partition("=")[0] for arg in command.args)
    if kind == "bad-option" and command.only_looks and subject not in options:
        # A quote went astray, and made an option of some other word.
        return "slip"
    return problem.nature


def _blamed(hit: Hit) -> Command | None:
    """The command that holds the word complained of, else the one that speaks, else the main one."""
    named = hit.subject or hit.line.rpartition(" ")[2]
    ending = "/" + named.removeprefix("~/")
    for command in hit.suspects:
        if any(named in (word, *word.split(",")) or word.endswith(ending) for word in command.words):
            return command
    usual = [each for each in hit.suspects if {each.program, each.name} & set(hit.problem.printed_by)]
    return _speaker(hit.line, hit.suspects) or main_command(usual or hit.suspects)


def _is_under_development(command: Command) -> bool:
    path = command.lead[-1] if command.lead else ""
    is_run_by_path = "/" in path and "bin/" not in path and not path.startswith("@")
    return is_run_by_path or command.name.startswith(("go run", "cargo run", "dotnet run", "swift run"))


def _fields(subject: str, command: Command | None) -> dict[str, str]:
    program, name = (command.program, command.name) if command else ("the command", "the command")
    last = command.args[-1] if command and command.args else name
    # Agents reach for npm in any project, so it is no sign of which manager the project uses.
    manager = min(shell.NODE_MANAGERS.intersection(command.lead if command else ()) - {"npm"}, default="")
    return {
        "subject": subject,
        "program": program,
        "name": name,
        "manager": manager or "npm",
        "install": f"`{manager} install`" if manager else "`npm ci`, or the manager whose lockfile it has",
        "entry": "file" if "." in subject.rpartition("/")[2] else "folder",
        "build": "`cargo build`" if subject.startswith("target/") else "the project's build task",
        "path": _last_parts(last, 3),
        "target": re.sub(r"(?=[a-f]*\d)[\da-f]{7,}|\d{3,}", "*", _last_parts(last, 1)),
        "host": last.partition("://")[2].partition("/")[0],
    }


def _last_parts(path: str, count: int) -> str:
    """The end of a path, which is the same in every checkout."""
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".") and part[1:] != ":"]
    return "/".join(parts[-count:]) or path


def hidden_causes(command: str, output: str, team: TeamProblems = NO_TEAM) -> tuple[Cause, ...] | None:
    """The causes of a call that exited with 0 and yet failed. None when it did not fail."""
    commands = shell.commands(command)
    printed = lines.all_bare(output)
    # Beside a file or a log that was printed, only a signed complaint is this call's own.
    prints = any(each.prints for each in commands)
    can_hide = len(commands) > 1 or any(each.filtered for each in commands)
    complaints = (line for line in printed if lines.starts("complaint", line))
    if can_hide and not prints and (lines.holds("verdict", output) or any(complaints)):
        return causes(command, output, team)
    runs_gh = any(each.program == "gh" for each in commands)
    signed = (
        line for line in printed if speaks(line, commands) or (runs_gh and lines.starts("gh_speaks", line))
    )
    # Some agents run a command inside a script of their own, and record only the script's exit code.
    own = "\n".join(signed if prints else printed if can_hide else [*signed, *complaints])
    found = causes(command, own, team) if own else ()
    sure = [cause for cause in found if cause.title and cause.line and cause.nature != "work"]
    return tuple(cause for cause in sure if _is_own(cause, command, prints=prints)) or None


def _is_own(cause: Cause, command: str, *, prints: bool) -> bool:
    """A printed log may quote a shell too, but then of something that this line does not name."""
    if not speaks(cause.line, shell.commands(command)):
        return cause.nature == "standing"
    subject = cause.subject or cause.line.rpartition(": ")[2]
    return not prints or subject.rpartition("/")[2] in command
