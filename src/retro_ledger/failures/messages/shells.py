"""Messages of shells, of the small programs that come with them, and of option parsers."""

from retro_ledger.failures.messages.message import NAME, Message

#: What to run when a program is missing, where that is the same on every machine.
STAND_INS = {
    "python": "Use `python3` instead of `python`",
    "pip": "Use `python3 -m pip` instead of `pip`",
    "timeout": "Leave `timeout` out and use the tool call's own time limit, or install coreutils for "
    "`gtimeout`",
    "rg": "Use `grep -rn` instead of `rg`, or install ripgrep",
    "fd": "Use `find` instead of `fd`",
    "tree": "Use `find` or `ls -R` instead of `tree`",
    "wget": "Use `curl -LO` instead of `wget`",
    "tac": "Use `tail -r` instead of `tac`",
    "sha256sum": "Use `shasum -a 256` instead of `sha256sum`",
    "docker-compose": "Use `docker compose` instead of `docker-compose`",
    "jq": "Use `gh --jq`, `python3 -m json.tool` or `node -e` instead of `jq`, or install it",
}

MISSING_COMMAND = Message(
    "missing-command {subject}",
    "`{subject}` is not installed, or not on the agent's PATH",
    ("not found", "not recognized", "version is set", "unknown command", "spawn", "env: ", "failed to spawn"),
    rf"command not found: {NAME}|{NAME}: command not found(?!:)|sh: (?:(?:line )?\d+: )?{NAME}: not found"
    rf"|'{NAME}' is not recognized as|^fish: Unknown command: {NAME}"
    rf"|version is set for (?:command|shim:) {NAME}"
    rf"|\"{NAME}\": executable file not found|spawn {NAME} ENOENT|Failed to spawn: `{NAME}`"
    r"|^env: ['‘]?([\w.-]+)['’]?: No such file",
    local=True,
    misplaced=True,
)
MISSING_PATH = Message(
    "missing-path {subject}",
    "Agents keep looking for `{subject}`, which does not exist",
    ("no such file", "did not match any file", "directory not found"),
    rf"(?i:no such file or directory)(?::|, \w+) '?{NAME}|{NAME}['’]?: No such file or directory"
    rf"|can't open file '{NAME}'|stat {NAME}: directory not found"
    rf"|(?:open|stat|chdir) {NAME}: no such file|pathspec '{NAME}' did not match any files"
    rf"|file or directory not found: {NAME}",
    "There is no `{subject}` {entry} here: leave it out, or search for the real path first",
    "unknown",
    misplaced=True,
)
UNMATCHED_GLOB = Message(
    "zsh-glob",
    "zsh stops a command at an unquoted `*`, `?` or `[` that matches no file",
    ("no matches found",),
    r"(?::\d+|zsh): no matches found",
    "Put single quotes around URLs, paths and patterns that hold `*`, `?` or `[`",
)

MESSAGES = (
    UNMATCHED_GLOB,
    Message(
        "zsh-read-only {subject}",
        "`{subject}` is a read-only variable in zsh",
        ("read-only variable",),
        r"read-only variable: (\w+)",
        "Give the variable another name than `{subject}`, such as `rc`",
    ),
    Message(
        "zsh-equals",
        "zsh reads a word that starts with `=` as a command's name",
        ("= not found",),
        r":\d+: =+ not found",
        "Quote separators such as `'==='`",
    ),
    Message(
        "escaped-bang",
        "`!` reaches the command as `\\!`, which breaks jq filters and inline scripts",
        ("\\!", 'unexpected token "\\\\"'),
        r"\\!=|[ (]\\![\w(]|unexpected token \"\\\\\"",
        "Avoid `!` in inline scripts (in jq, write `== x | not`), or put the script in a file or a quoted "
        "heredoc",
    ),
    Message(
        "old-bash",
        "The shell lacks the features of bash 4",
        ("declare: -a", "bad substitution", "bad option: -"),
        r"declare: -A: invalid option|: bad substitution",
        "Write POSIX shell, without associative arrays or `${{x,,}}`, or run the script with a newer bash",
        "unknown",
    ),
    Message(
        "bsd-sed",
        "`sed` is the BSD version, but is called as the GNU one",
        ("sed: ",),
        r'^sed: \d+: "|^sed: -I or -i may not',
        "Use BSD syntax, such as `sed -i '' …`, or use `perl -pi -e`",
    ),
    Message(
        "bsd-grep",
        "`grep` is the BSD version, which has no `-P`",
        ("option -- p",),
        r"^grep: invalid option -- P",
        "Use `grep -E`, `rg` or `perl` instead of `grep -P`",
    ),
    Message(
        "bsd-tool {subject}",
        "`{subject}` is the BSD version, but is called with GNU options",
        ("illegal ",),
        r"^(\w+): illegal (?:option|line count|byte count) -- ",
        "Use the BSD (macOS) options of `{subject}`, or install coreutils for `g{subject}`",
    ),
    Message(
        "windows-path",
        "Windows paths lose their backslashes in bash",
        ("no such file", "cannot access"),
        r"(?:cd: |cannot access '|bash: (?:line \d+: )?)[A-Za-z]:[A-Za-z]\w{4}",
        "Write paths with forward slashes (`/c/Users/…` or `C:/Users/…`), or quote them",
    ),
    Message(
        "windows-syntax",
        "Commands of cmd or PowerShell are sent to bash",
        ("command not found", "cd: too many"),
        r"bash: (?:line \d+: )?(?:(?:Get|Set|New|Remove|Select|Test|Write|Out|Where|ForEach)-[A-Z]\w+|del"
        r"|copy"
        r"|findstr): command not found",
        "The shell is bash: use POSIX commands, or wrap the line in `powershell -Command '…'`",
    ),
    Message(
        "shell-alias",
        "An alias or function from the person's shell profile breaks in the agent's shell",
        ("not found: _", "zoxide", "overwrite "),
        r"command not found: _\w|^zoxide: no match|^(?:\w+: )?overwrite \S+\? ",
        "Go past the alias with `command NAME` or `builtin cd`, or define it only for interactive shells",
    ),
    Message(
        "no-clobber",
        "The shell refuses to redirect into a file that exists",
        ("file exists", "cannot overwrite"),
        r":\d+: file exists: |cannot overwrite existing file",
        "Redirect with `>|`, or into a new file",
    ),
    Message(
        "heredoc-forbidden",
        "The sandbox does not let the shell write the temporary file of a heredoc",
        ("for here",),
        r"create temp file for here.document",
        "Do without the heredoc: pass the text as a quoted argument, or in a file",
    ),
    MISSING_COMMAND,
    Message(
        "powershell-and",
        "Windows PowerShell has no `&&`",
        ("valid statement separator",),
        r"is not a valid statement separator",
        "Join commands with `;` instead of `&&`, or run them as separate calls",
    ),
    Message(
        "windows-stdin",
        "`/dev/stdin` and `/tmp` do not exist for Windows programs",
        (":\\dev\\", ":\\tmp\\"),
        r"ENOENT.{0,60}[A-Z]:\\(?:dev|tmp)\\",
        "Read file descriptor 0 instead of `/dev/stdin`, and keep temporary files at a Windows path",
    ),
    Message(
        "not-executable {subject}",
        "`{subject}` is not executable",
        ("permission denied",),
        rf":\d+: permission denied: {NAME}|sh: (?:line \d+: )?(\.{{0,2}}/[\w./-]+): Permission denied",
        "Run it through its interpreter, as in `bash {subject}`, or commit it with `chmod +x`",
    ),
    Message(
        "killed-own-shell",
        "`pkill -f` matches the agent's own shell, and kills it",
        ("exit code 14",),
        r"^Exit code 14[34]$",
        "Stop the process by its id or its port, or write the pattern as `[n]ame`",
        commands=("pkill",),
    ),
    Message(
        "shell-quoting",
        "The shell cannot parse a command's quotes",
        ("parse error", "unexpected eof", "unmatched", "syntax error near"),
        r":\d+: (?:parse error|unmatched [\"'`])|unexpected EOF while looking|syntax error near unexpected",
        nature="slip",
    ),
    Message(
        "bad-option {name} {subject}",
        "`{name}` has no option `{subject}`",
        ("option", "flag", "argument", "parameter"),
        r"(?i:(?:invalid|illegal|unknown|unrecognized|no such|unexpected|unsupported) (?:shorthand "
        r"|command line )?"
        r"(?:option|flag|arguments?|parameter)|flag provided but not defined)"
        r"\W{1,4}?(?:\w' in )?(--?[A-Za-z][\w-]*)",
        "Leave `{subject}` out; `{name} --help` lists the options",
        local=True,
    ),
    Message(
        "bad-subcommand {program} {subject}",
        "`{program}` has no command `{subject}` here",
        ("no such command", "unknown command", "unrecognized subcommand", "is not a"),
        r"(?i:no such command|unknown command|unrecognized subcommand):? [`'\"]?([\w:-]+)"
        r"|^\w+: '([\w-]+)' is not a \w+ command",
        local=True,
    ),
)
