"""Why a call failed, as a key that is the same wherever the same thing goes wrong."""

import re
from dataclasses import dataclass
from functools import lru_cache

from retro_ledger.agents.run import Call
from retro_ledger import model
from retro_ledger.failures import causes, hidden, programs, shell
from retro_ledger.failures.known_causes import (
    BROKEN_TOOL,
    MISSING_COMMAND,
    SHELL_SLIPS,
    STANDING,
    TOOL_SLIPS,
    Cause,
)
from retro_ledger.failures.shell import Command
from retro_ledger.redact import redact

#: A test runner's or compiler's own verdict, for when a pipe has hidden the exit code.
_VERDICT = (
    r"(?m)^(?:\[[\w:-]+\] )?(?:(?:--- )?FAIL\b|FAILED |panic: |ERROR task failed|npm (?:ERR!|error) "
    r"|BUILD FAIL|error(?:\[E\d+\]|: could not compile)|make.{0,9}: \*\*\* |ELIFECYCLE|test result: FAILED"
    r"|Found [1-9]\d* error)|(?:^|[=:,] +|Tests +)[1-9]\d{0,5} fail(?:ed|ing)\b|\berror TS\d"
)
#: The line that best says what failed matches the earliest of these.
_TELLING = (
    r"--- FAIL: |^FAILED |^FAIL +\S+ >|^● |^panic: |error TS\d"
    r"|^[\w.]*(?:Error|Exception)(?::|$| \[)|^(?:error|fatal)\b",
    r"^(?:\[\S+\] )?\S+:\d+(?::\d+)?: ",
    r"(?i)error|fail|denied|cannot|not found|no such|unknown|invalid",
)
_EXIT_LINE = r"(?i)(?:command exited with|exit) code:? \d+$|\(no output\)$"
_ASSERTION = r"(?i)assert|\bexpected\b|\bwant\b"
_COMPLAINT = r"(?:fatal|ModuleNotFoundError|python[\d.]*|ssh)$"
_SHELLS = ("bash", "zsh", "sh", "(eval)", "fish")


@dataclass(frozen=True, slots=True)
class Failure:
    """A `standing` cause outlives the session. `summary` is empty when only the error's line is known."""

    cause: str
    line: str
    summary: str = ""
    destination: str = "project-rule"
    standing: bool = False


def diagnose(call: Call, commands: tuple[Command, ...], name: str) -> Failure | None:
    """What went wrong in a call, or None. The exit code alone can mislead in both directions."""
    if call.outcome in ("refused", "cancelled"):
        return None
    lines = call.output.split("\n")
    if call.outcome == "blocked":
        return Failure(f"blocked {name}", lines[0], f"A permission rule blocked `{name}`", standing=True)
    checks = any(command.checks for command in commands)
    if call.outcome != "failed" and not (checks and re.search(_VERDICT, call.output)):
        return _masked(lines, commands, call, name)
    lines = [line for line in lines if line and not re.match(_EXIT_LINE, line)]
    if call.kind == "shell":
        # What a failing assertion quotes is the test's data, not the state of the machine.
        said = [line for line in lines if not (checks and re.search(_ASSERTION, line))]
        known = _known(STANDING, said, name) or _known(SHELL_SLIPS, said, name)
    else:
        # The error of an edit quotes the file, and that of a sub-agent its report.
        standing = () if call.kind in ("edit", "agent") else STANDING
        known = _known((BROKEN_TOOL, *TOOL_SLIPS, *standing), lines[:2], name)
    if known:
        return known
    line = next((line for pattern in _TELLING for line in lines if re.search(pattern, line)), "")
    answered_no = commands and commands[-1].name in programs.QUESTIONS and not checks
    if answered_no and not any(each.startswith(("fatal", f"{commands[-1].program}: ")) for each in lines):
        return None
    line = line or (lines[0] if lines else "")
    steady = signature(line)
    # A line that says this much is the same fault whichever command met it.
    return Failure(steady if steady.count(" ") >= 7 else f"{name} {steady}", line)


def signature(line: str) -> str:
    """An error line without what changes from one time to the next: folders, hashes and numbers."""
    steady = re.sub(r"(?<!\S)\S*/|\b[0-9a-f]{7,}\b|\b\d[\d.]{0,20}+m?s\b", "", redact(line))
    return " ".join(re.findall(r"[^\W\d]\w*", steady)[:14])


def _masked(lines: list[str], commands: tuple[Command, ...], call: Call, name: str) -> Failure | None:
    """A complaint of the shell, or of a program that the line ran, where a later command succeeded."""
    ran = [command.program for command in commands]
    # With no file printed, an error in the output comes from a program that ran.
    viewers = {each.program for each in commands if each.only_looks and not each.reads_pipe}
    hidden = len(commands) > 1 and viewers <= {"cd", "echo"}
    for line in lines:
        speaker = line.partition(":")[0].rpartition("/")[2]
        own_error = speaker in ran or re.match(_COMPLAINT, speaker)
        if hidden and own_error and (standing := _known(STANDING, [line], name)):
            return standing
        if speaker not in _SHELLS and speaker not in ran:
            continue
        # The same words in a log that was only printed name something that this line does not.
        missing = _known((MISSING_COMMAND,), [line], speaker)
        if missing and missing.cause.partition(" ")[2] in ran:
            return missing
        own = speaker in ran or line.rpartition(" ")[2] in call.text
        if own and (slip := _known(SHELL_SLIPS, [line], speaker)):
            return slip
    return None


def _known(causes: tuple[Cause, ...], lines: list[str], name: str) -> Failure | None:
    return _matching(causes, "\n".join(lines), name)


@lru_cache(maxsize=256)
def _matching(causes: tuple[Cause, ...], text: str, name: str) -> Failure | None:
    lowered, lines = text.lower(), text.split("\n")
    for cause in causes:
        if not any(cue in lowered for cue in cause.cues):
            continue
        for line in lines:
            if found := next(filter(None, (re.search(pattern, line) for pattern in cause.patterns)), None):
                subject = next(filter(None, found.groups()), name).rstrip(".")
                subject = subject.rpartition("/")[2] if subject.startswith("/") else subject
                key, summary = cause.key.format(subject), cause.summary.format(subject)
                return Failure(key, line, summary, cause.destination, cause in (BROKEN_TOOL, *STANDING))
    return None


def command_of(call: Call) -> str:
    """A shell call's command, or else the tool and what it was given, as in `Read: src/app.py`."""
    if call.kind == "shell":
        return call.text
    tool = call.kind.title() if call.kind in ("read", "edit") else call.tool.replace(" ", "-")
    return f"{tool}: {call.text}"


def failure_of(call: Call) -> model.Failure:
    """The call as a failure, not yet redacted."""
    return model.Failure(command_of(call), call.output)


def causes_of(call: Call) -> tuple[causes.Cause, ...]:
    """Why a call failed, the likeliest cause first. Empty when it did not fail.

    The exit code alone can mislead in both directions.
    """
    if call.outcome not in ("failed", "blocked"):
        unseen = call.kind == "shell" and call.output and call.outcome in ("ok", "pending")
        found = hidden.hidden_causes(call.text, call.output) if unseen else None
        return () if found is None else found or _unexplained(call)
    found = causes.causes(command_of(call), call.output)
    if call.outcome == "blocked" and not (found and found[0].title):
        return (_blocked(call),)
    return found or _unexplained(call)


def _blocked(call: Call) -> causes.Cause:
    command = causes.main_command(shell.commands(call.text)) if call.kind == "shell" else None
    name = command.name if command else call.tool
    title = f"A permission rule or a hook blocks `{name}`"
    return causes.Cause(f"blocked {name}", call.output.partition("\n")[0], "standing", title, command=command)


def _unexplained(call: Call) -> tuple[causes.Cause, ...]:
    commands = shell.commands(call.text) if call.kind == "shell" else ()
    command = causes.main_command(commands)
    answered_no = commands and commands[-1].name in programs.QUESTIONS and not (command and command.checks)
    if answered_no:
        return ()
    return (causes.Cause(f"failed {command.name if command else call.tool}", "", "work", command=command),)
