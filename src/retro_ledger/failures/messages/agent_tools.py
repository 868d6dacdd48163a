"""Messages of the agents' own tools, and of the policies around them."""

from retro_ledger.failures.messages.message import NAME, Message

#: These may be the answer to a shell call too.
POLICIES = (
    Message(
        "sleep-blocked",
        "The agent refuses commands that wait with `sleep`",
        ("blocked: ",),
        r"Blocked: (?:standalone )?sleep",
        "Run the command in the background (`run_in_background`), or wait with a loop that polls (`until …`)",
    ),
    Message(
        "removal-blocked",
        "The agent's policy rejects `rm -rf`",
        ("rm -f style",),
        r"rm -f style commands are not permitted",
        "Work in a fresh folder from `mktemp -d` instead of clearing an old one",
    ),
    Message(
        "cancelled",
        "",
        ("sibling tool", "cancelled: "),
        "Sibling tool call|Cancelled: parallel",
        nature="slip",
    ),
)

MESSAGES = (
    *POLICIES,
    Message(
        "broken-tool {program}",
        "The agent's `{program}` tool is not available",
        ("spawn", "not connected", "no such tool"),
        r"spawn \S+ ENOENT|ENOENT.{0,40}spawn|(?i:server .{0,80}not connected)|No such tool available",
        local=True,
    ),
    Message(
        "unknown-helper {subject}",
        "Agents call the skill or sub-agent `{subject}`, which is not installed",
        ("unknown skill", "agent type"),
        r"Unknown skill: ([\w:.-]+)|Agent type '([\w:.-]+)' not found",
        "Use one of the names that the session lists, with its plugin's prefix, or install `{subject}`",
        "unknown",
    ),
    Message(
        "edit-tabs",
        "Edits keep missing in files that are indented with tabs",
        ("\t",),
        r"^String: \t",
        "Copy the exact tabs from the file, or match one short line without its indentation",
        "unknown",
        commands=("Edit",),
    ),
    Message(
        "edit-mismatch",
        "An edit did not match the file's text",
        ("found", "find", "match", "no changes"),
        r"to replace not found|Could not find (?:the exact text|oldString|edits)|oldString not found"
        r"|Failed to find (?:expected|context)|0 occurrences found|No match found|multiple matches"
        r"|Found \d+ (?:matches|occurrences)|No changes to",
        nature="slip",
    ),
    Message(
        "edit-unread",
        "A file was edited without a fresh read",
        ("read", "modified"),
        "not been read|must read|modified since|unexpectedly modified",
        nature="slip",
    ),
    Message(
        "too-large {target}",
        "`{target}` is too large to read in one call",
        ("exceeds",),
        "exceeds (?:the )?maximum",
        "Search it with grep first, then read only that range with an offset and a limit",
        "unknown",
    ),
    Message(
        "missing-path {path}",
        "Agents keep looking for `{path}`, which does not exist",
        ("file", "path", "director"),
        "(?i:(?:file|path|directory) (?:does not exist|not found)|no such file)",
        "There is no `{path}`: search for the real path first",
        "unknown",
        misplaced=True,
        commands=("Read", "Edit"),
    ),
    Message(
        "missing-path {subject}",
        "Agents keep looking for `{subject}`, which does not exist",
        ("does not exist",),
        rf"does not exist: {NAME}",
        "There is no `{subject}`: search for the real path first",
        "unknown",
    ),
    Message(
        "fetch-refused {host}",
        "The agent's fetch tool cannot read {host}",
        ("status code", "unable to fetch"),
        r"status code 40[13]|unable to fetch from",
        "Use the site's own command or API, such as `gh`, or a web search, instead of fetching {host}",
        "unknown",
    ),
    Message(
        "bad-arguments",
        "A tool was called with arguments that it does not take",
        ("validation", "eisdir", "invalid", "must ", "status code", "no task found", "process id"),
        r"InputValidationError|EISDIR|(?i:invalid (?:patch|tool|input|param))|params must|status code 404"
        r"|No task found|Unknown process id",
        nature="slip",
    ),
)
