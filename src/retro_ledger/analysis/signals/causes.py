"""Why a call failed, as a key that is the same wherever the same thing goes wrong."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from retro_ledger.analysis.signals.shell import Command
from retro_ledger.run import Call


@dataclass(frozen=True, slots=True)
class Failure:
    """`standing` causes outlive the session. `summary` is empty when only `line` is known."""

    cause: str
    line: str
    summary: str = ""
    destination: str = "project-rule"
    standing: bool = False


class _Cause(NamedTuple):
    """`{}` stands for the pattern's first group that matched, or else the command's name."""

    key: str
    cues: tuple[str, ...]
    pattern: str
    summary: str
    destination: str = "project-rule"


_NAME = r"([\w.+@/-]{1,80})"
_STANDING = (
    _Cause(
        "missing-command {}",
        ("not found", "not recognized", "no version is set", "unknown command", "spawn"),
        rf"command not found: {_NAME}|(?<![\w.+@/-]){_NAME}: command not found|sh: (?:\d+: )?{_NAME}: not found"
        rf"|'{_NAME}' is not recognized as|version is set for (?:command|shim:) {_NAME}"
        rf"|\"{_NAME}\": executable file not found|spawn {_NAME} ENOENT|ENOENT.*posix_spawn '{_NAME}"
        rf"|^fish: Unknown command: {_NAME}|Command \"{_NAME}\" not found",
        "`{}` is missing or not on the PATH",
        "harness-artefact",
    ),
    _Cause(
        "missing-module {}",
        ("no module named", "cannot find"),
        rf"No module named '?{_NAME}|Cannot find (?:module|package) '(?![./]){_NAME}'(?! or its)",
        "The module `{}` is not installed",
        "harness-artefact",
    ),
    _Cause(
        "missing-task {}",
        ("missing script", "no rule to make", "no task", "recipe"),
        r"(?:Missing script:|No rule to make target|no task|not contain recipe) [\"'`]?([\w:.-]{1,60})",
        "The project has no task named `{}`",
    ),
    _Cause(
        "toolchain-version {}",
        ("version", "engine", "requires"),
        r"(?i)(?:built with|requires) (?:an? )?(?:newer|older) \w+ version|application built with|requires go >="
        r"|unsupported engine|engine \"\w+\" is incompatible|requires (?:a different )?python\b"
        r"|compiled (?:against|by) a (?:different|more recent)|NODE_MODULE_VERSION|requires rustc",
        "`{}` met a tool of the wrong version",
        "harness-artefact",
    ),
    _Cause(
        "port-forbidden",
        ("listen", "bind"),
        r"(?i)(?:listen|bind)\b.{0,80}(?:not permitted|permission denied)",
        "The sandbox forbids listening on a local port",
        "harness-artefact",
    ),
    _Cause("port-in-use", ("in use",), r"(?i)(?:address|port \d+ is) already in use", "A port was in use"),
    _Cause(
        "commit-signing",
        ("sign",),
        r"(?i)(?:failed to|cannot|couldn't|could not|unable to) (?:auto-)?sign\b|signing failed",
        "Commit signing does not work where the agent runs",
        "harness-artefact",
    ),
    _Cause(
        "credentials {}",
        ("auth", "credentials", "publickey", "username"),
        r"(?i)fatal: authentication failed|auth login|bad credentials|denied \(publickey|could not read username"
        r"|unable to locate credentials|ENEEDAUTH",
        "`{}` has no working credentials",
        "harness-artefact",
    ),
    _Cause(
        "permission {}",
        ("denied", "not permitted", "read-only file"),
        r"(?i): (?:permission denied|operation not permitted|read-only file system)|\[Errno (?:1|13|30)\]",
        "`{}` lacks a permission that it needs",
        "harness-artefact",
    ),
    _Cause(
        "network {}",
        ("resol", "enotfound", "eai_again", "no such host", "certificate", "unreachable", "connect"),
        r"(?i)could not resolve host|ENOTFOUND|EAI_AGAIN|no such host|in name resolution|network is unreachable"
        r"|certificate verify failed|error connecting to|cannot connect to the docker|ECONNREFUSED"
        r"|connection refused",
        "`{}` could not reach a service that it needs",
        "harness-artefact",
    ),
    _Cause("disk-full", ("no space",), r"(?i)no space left on device", "The disk was full", "issue"),
    _Cause("untrusted-config {}", ("trusted",), r"(?:is|are) not trusted", "`{}` needs its settings trusted"),
    _Cause(
        "timeout {}",
        ("timed out",),
        r"(?i)^command (?:timed out|was automatically cancelled)",
        "`{}` ran into the time limit",
    ),
)
#: Mistakes that usually heal in a call or two, and matter when they come back.
_SLIPS = (
    _Cause(
        "zsh-glob",
        ("no matches",),
        r":\d+: no matches found",
        "zsh stopped at an unmatched glob",
        "personal-rule",
    ),
    _Cause(
        "bad-option {}",
        ("option", "flag", "argument", "json field"),
        r"(?i)(?:invalid|illegal|unknown|unrecognized|unexpected) (?:option|flag|argument|json field)",
        "`{}` was given an option that it does not have",
        "skill-update",
    ),
)
_TOOL_SLIPS = (
    _Cause(
        "edit-mismatch",
        ("",),
        r"(?i)to replace not found|could not find (?:the exact text|oldstring|edits)|failed to find (?:expected|context)"
        r"|0 occurrences found|oldString not found|no match found|found \d+ (?:matches|occurrences)|multiple matches",
        "Edits did not match the file's text",
        "skill-update",
    ),
    _Cause(
        "edit-unread",
        ("read",),
        r"(?i)not been read|must read|modified since",
        "Files were edited without a fresh read",
        "skill-update",
    ),
    _Cause(
        "guessed-path",
        ("",),
        r"(?i)(?:file|path|directory) (?:does not exist|not found)|no such file|EISDIR",
        "The agent guessed at paths that do not exist",
    ),
)
#: A test runner's or compiler's own verdict, for when a pipe has hidden the exit code.
_VERDICT = re.compile(
    r"(?m)^(?:\[[\w:-]+\] )?(?:(?:--- )?FAIL\b|FAILED |panic: |ERROR task failed|npm (?:ERR!|error) |BUILD FAIL"
    r"|error(?:\[E\d+\]|: could not compile)|make.{0,9}: \*\*\* |ELIFECYCLE|test result: FAILED|Found [1-9]\d* error)"
    r"|(?:^|[=:,] +)[1-9]\d{0,5} fail(?:ed|ing)\b|\berror TS\d"
)
_TELLING = (
    re.compile(
        r"--- FAIL: |^FAILED |^FAIL +\S+ >|^panic: |error TS\d|^\w*(?:Error|Exception)\b|^(?:error|fatal)\b"
    ),
    re.compile(r"^(?:\[\S+\] )?\S+:\d+(?::\d+)?: "),
    re.compile(r"(?i)error|fail|denied|cannot|not found|no such|unknown|invalid"),
)
_EXIT_LINE = re.compile(r"(?i)(?:command exited with|exit) code:? \d+$|\(no output\)$")
_SHELLS = ("bash", "zsh", "sh", "(eval)", "fish")
#: These answer "no" with their exit code.
_QUESTIONS = frozenset(["grep", "egrep", "rg", "ag", "diff", "cmp", "test", "[", "[[", "which", "type", "command", "pgrep", "lsof", "ls"])


def diagnose(call: Call, commands: tuple[Command, ...], name: str) -> Failure | None:
    """What went wrong in a call, or None. The exit code alone can mislead in both directions."""
    lines = [line for line in call.output.split("\n") if line and not _EXIT_LINE.match(line)]
    if call.outcome == "blocked":
        summary = f"A permission rule blocked `{name}`"
        return Failure(f"blocked {name}", lines[0] if lines else "", summary, standing=True)
    if call.outcome in ("refused", "cancelled"):
        return None
    if call.outcome != "failed" and not (
        any(command.checks for command in commands) and _VERDICT.search(call.output)
    ):
        return _masked(lines, commands, call)
    if call.kind != "shell":
        known = _known(_STANDING[:1], lines[:1], name) or _known(_TOOL_SLIPS, lines[:2], name, standing=False)
    else:
        # What a failing assertion quotes is the test's data, not the state of the machine.
        said = [line for line in lines if not re.search(r"(?i)assert|expected\b(?! arg)|\bwant\b", line)]
        known = _known(_STANDING, said, name) or _known(_SLIPS, said, name, standing=False)
    if known:
        return known
    line = next((line for pattern in _TELLING for line in lines if pattern.search(line)), "")
    if not line and commands and (commands[-1].program in _QUESTIONS or commands[-1].name == "git diff"):
        return None
    line = line or (lines[0] if lines else "")
    return Failure(f"{name} {signature(line)}", line)


def signature(line: str) -> str:
    """An error line without what changes from one time to the next."""
    return " ".join(
        re.findall(r"[^\W\d]\w*", re.sub(r"(?<!\S)\S*/|\b[0-9a-f]{7,}\b|\d[\d.]*m?s\b", "", line))[:14]
    )


def _masked(lines: list[str], commands: tuple[Command, ...], call: Call) -> Failure | None:
    """A complaint of the shell or of a program that the line ran, where a later command succeeded."""
    programs = [command.program for command in commands]
    for line in lines:
        speaker = line.partition(":")[0].rpartition("/")[2]
        if speaker in _SHELLS or speaker in programs:
            name = speaker if speaker in programs else programs[0] if programs else speaker
            found = _known(_STANDING[:1], [line], name) or _known(_SLIPS, [line], name, standing=False)
            named = line.rpartition(" ")[2] in call.text or speaker in programs
            if found and (found.cause.partition(" ")[2] in programs if found.standing else named):
                return found
    return None


def _known(
    table: tuple[_Cause, ...], lines: list[str], name: str, *, standing: bool = True
) -> Failure | None:
    lowered = "\n".join(lines).lower()
    for cause in table:
        if any(cue in lowered for cue in cause.cues):
            for line in lines:
                if found := re.search(cause.pattern, line):
                    subject = next(filter(None, found.groups()), name).rstrip(".")
                    subject = subject.rpartition("/")[2] if subject.startswith("/") else subject
                    key, summary = cause.key.format(subject), cause.summary.format(subject)
                    return Failure(key, line, summary, cause.destination, standing)
    return None
