"""Error messages whose cause is known, whatever the project."""

from typing import NamedTuple


class Cause(NamedTuple):
    """`{}` stands for what a pattern captures, or else for the command's name.

    The patterns are tried only on output that holds a cue, which spares compiling most of them.
    """

    key: str
    summary: str
    destination: str
    cues: tuple[str, ...]
    patterns: tuple[str, ...]


_NAME = r"(?<![\w.+@/-])([\w.+@/-]{1,80}+)"

MISSING_COMMAND = Cause(
    "missing-command {}",
    "`{}` is missing or not on the PATH",
    "harness-artefact",
    ("not found", "not recognized", "version is set", "unknown command", "spawn"),
    (
        rf"command not found: {_NAME}",
        rf"{_NAME}: command not found|sh: (?:(?:line )?\d+: )?{_NAME}: not found",
        rf"'{_NAME}' is not recognized as|^fish: Unknown command: {_NAME}|Command \"{_NAME}\" not found",
        rf"version is set for (?:command|shim:) {_NAME}|\"{_NAME}\": executable file not found",
        rf"spawn {_NAME} ENOENT",
    ),
)
BROKEN_TOOL = Cause(
    "broken-tool {}",
    "The agent's `{}` tool cannot start",
    "harness-artefact",
    ("spawn", "not connected", "no such tool"),
    (r"spawn \S+ ENOENT|ENOENT.{0,40}spawn|(?i:server .{0,80}not connected)|No such tool available",),
)
#: Causes that will still be there for the next session.
STANDING = (
    MISSING_COMMAND,
    Cause(
        "missing-module {}",
        "The module `{}` is not installed",
        "harness-artefact",
        ("no module named", "cannot find"),
        (rf"No module named '?{_NAME}|Cannot find (?:module|package) '(?![./]){_NAME}'(?! or its)",),
    ),
    Cause(
        "missing-task {}",
        "The project has no task named `{}`",
        "project-rule",
        ("missing script", "no rule to make", "no task", "recipe"),
        (r"(?:Missing script:|No rule to make target|ERROR no task|not contain recipe) [\"'`]?([\w:.-]+)",),
    ),
    Cause(
        "toolchain-version {}",
        "`{}` met a tool of the wrong version",
        "harness-artefact",
        ("version", "engine", "requires", "built with"),
        (
            r"(?i:built with|requires) (?:an? )?(?:newer|older) \w+ version|application built with",
            r"requires (?:go >=|rustc|a different Python)|The engine \"\w+\" is incompatible",
            r"compiled (?:against|by) a (?:different|more recent)|NODE_MODULE_VERSION",
        ),
    ),
    Cause(
        "port-forbidden",
        "The sandbox forbids listening on a local port",
        "harness-artefact",
        ("listen", "bind"),
        (r"(?i:(?:listen|bind)\b.{0,80}(?:not permitted|permission denied))",),
    ),
    Cause(
        "port-in-use",
        "A port was already in use",
        "project-rule",
        ("in use",),
        (r"(?i:(?:address|port \d+ is) already in use)",),
    ),
    Cause(
        "commit-signing",
        "Commit signing does not work where the agent runs",
        "harness-artefact",
        ("sign ", "signing"),
        (r"(?i:(?:failed to|cannot|couldn't) (?:auto-)?sign (?:the data|commit|message)|signing failed)",),
    ),
    Cause(
        "credentials {}",
        "`{}` has no working credentials",
        "harness-artefact",
        ("auth", "credentials", "publickey", "username", "denied to", "token"),
        (
            r"fatal: Authentication failed|auth login|Bad credentials|denied \(publickey",
            r"could not read Username|Unable to locate credentials|ENEEDAUTH|Permission to \S+ denied to",
            r"(?i:\b401\b.{0,4}unauthori[sz]ed|(?:token|credentials?) (?:has |have |is )?expired)",
        ),
    ),
    Cause(
        "permission {}",
        "`{}` lacks a permission that it needs",
        "harness-artefact",
        ("denied", "not permitted", "read-only file"),
        (r"(?i:[:\]] (?:permission denied|operation not permitted|read-only file system))",),
    ),
    Cause(
        "network {}",
        "`{}` could not reach a service that it needs",
        "harness-artefact",
        ("resol", "enotfound", "eai_again", "no such host", "certificate", "unreachable", "conn"),
        (
            r"Could not resolve host|ENOTFOUND|EAI_AGAIN|no such host|in name resolution|ECONNREFUSED",
            r"(?i:network is unreachable|certificate verify failed|error connecting to|connection refused)",
            r"Cannot connect to the Docker|connect to host \S+ port \d+: |(?i:connection timed out)",
        ),
    ),
    Cause("disk-full", "The disk was full", "issue", ("no space",), ("[Nn]o space left on device",)),
    Cause(
        "untrusted-config {}",
        "`{}` needs its settings to be trusted first",
        "harness-artefact",
        ("trusted", "dubious", "direnv"),
        ("(?:is|are) not trusted|detected dubious ownership|direnv: error .{0,200}is blocked",),
    ),
    Cause(
        "missing-variable {}",
        "The environment variable `{}` is not set",
        "harness-artefact",
        ("variable", "not set", "must be set"),
        (
            r"(?i:(?:missing|required) environment variables?:?) \W?([A-Z][A-Z\d_]{2,60})\b",
            r"\b([A-Z][A-Z\d]{0,30}_[A-Z\d_]{1,60})\W? (?:env\w* variable )?(?:(?:is )?not|must be) set\b",
        ),
    ),
    Cause(
        "system-python",
        "The system's Python does not let packages be installed",
        "project-rule",
        ("externally",),
        ("externally-managed-environment",),
    ),
    Cause(
        "git-identity",
        "Git has no author name where the agent runs",
        "harness-artefact",
        ("identity", "auto-detect"),
        ("Author identity unknown|unable to auto-detect email address",),
    ),
    Cause(
        "needs-terminal {}",
        "`{}` wants a terminal, which the agent does not have",
        "project-rule",
        ("tty", "terminal"),
        (r"(?i:is not a (?:tty|terminal)|open\w* (?:a new )?(?:/dev/)?tty|terminal is (?:required|dumb))",),
    ),
    Cause(
        "bsd-tool {}",
        "`{}` is the BSD version, and was called as the GNU one",
        "personal-rule",
        ("sed: 1:", "option --"),
        (r'^(sed): 1: "|^(\w+): illegal option -- |^(grep): invalid option -- P',),
    ),
    Cause(
        "out-of-memory {}",
        "`{}` ran out of memory",
        "harness-artefact",
        ("memory",),
        ("(?i:(?:heap|error:|runtime:) out of memory|cannot allocate memory)",),
    ),
    Cause(
        "rate-limit {}",
        "`{}` ran into a rate limit",
        "project-rule",
        ("rate limit", "too many requests"),
        (r"(?i:rate limit (?:exceeded|reached)|\b429\b.{0,4}too many requests)",),
    ),
    Cause(
        "timeout {}",
        "`{}` ran into the time limit",
        "project-rule",
        ("timed out", "automatically cancelled"),
        ("^(?i:command (?:timed out|was automatically cancelled))",),
    ),
)
#: Mistakes in a shell line that heal in a call or two, and matter when they come back.
SHELL_SLIPS = (
    Cause(
        "zsh-glob",
        "zsh stopped at an unmatched glob",
        "personal-rule",
        ("no matches",),
        (r"(?::\d+|zsh): no matches found",),
    ),
    Cause(
        "bad-option {}",
        "`{}` was given an option that it does not have",
        "skill-update",
        ("option", "flag", "argument", "json field"),
        (r"(?i:(?:invalid|illegal|unknown|unrecognized) (?:option|flag|arguments:|json field))",),
    ),
)
#: The same for an agent's own tools.
TOOL_SLIPS = (
    Cause(
        "edit-mismatch",
        "An edit did not match the file's text",
        "skill-update",
        ("found", "find", "match"),
        (
            r"to replace not found|Could not find (?:the exact text|oldString|edits)|oldString not found",
            r"Failed to find (?:expected|context)|0 occurrences found|No match found|multiple matches",
            r"Found \d+ (?:matches|occurrences)",
        ),
    ),
    Cause(
        "edit-unread",
        "A file was edited without a fresh read",
        "skill-update",
        ("read",),
        ("not been read|must read|modified since",),
    ),
    Cause(
        "too-large {}",
        "`{}` asked for more than fits in one result",
        "skill-update",
        ("exceeds",),
        ("exceeds (?:the )?maximum",),
    ),
    Cause(
        "guessed-path",
        "The agent guessed at a path that does not exist",
        "project-rule",
        ("file", "path", "director"),
        ("(?i:(?:file|path|directory) (?:does not exist|not found)|no such file)",),
    ),
)
