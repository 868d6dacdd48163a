"""Messages about the machine: its sandbox, network, services and credentials."""

from retro_ledger.failures.messages.message import Message

_ESCALATE = "Request escalated permissions for this command, or allow it in the sandbox's settings"

MESSAGES = (
    Message(
        "port-forbidden",
        "The sandbox forbids listening on a local port",
        ("listen", "bind"),
        r"(?i:(?:listen|bind)\b.{0,80}(?:not permitted|permission denied))",
        _ESCALATE,
    ),
    Message(
        "cache-forbidden {subject}",
        "The sandbox does not let tools write to their cache ({subject})",
        ("not permitted", "denied", "read-only"),
        r"(?i:(?:caches?/|/\.(?=npm|gradle|cargo))([\w-]+).{0,200}(?:not permitted|permission denied"
        r"|read-only file))",
        "Point the cache at a writable folder, as with `GOCACHE`, `UV_CACHE_DIR` or `XDG_CACHE_HOME` under "
        "/tmp",
        local=True,
    ),
    Message(
        "port-in-use",
        "A port is still held by an earlier process",
        ("in use", "already allocated", "already used"),
        r"(?i:(?:address|port \d+ is) already in use|port is already allocated)|:\d+\S* is already used",
        "See what holds it with `lsof -i :PORT`; reuse that server, stop it if it is yours, or use another "
        "port",
    ),
    Message(
        "already-running {program}",
        "`{name}` collides with a copy of itself that is still running",
        ("is running", "acquire lock", "already running", "in use for"),
        r"parallel golangci-lint is running|Unable to acquire lock at"
        r"|[Bb]rowser is already (?:running|in use)",
        "Reuse the one that is running, or wait for it to end: run one at a time",
    ),
    Message(
        "docker-stopped",
        "Docker is not running",
        ("docker",),
        r"Cannot connect to the Docker daemon|failed to connect to the docker API"
        r"|(?i:docker daemon is not running)",
        "Start Docker first, and wait until `docker info` answers",
    ),
    Message(
        "service-down {subject}",
        "Nothing is listening on local port {subject} when agents need it",
        ("refused", "failed to connect", "reach database"),
        r"(?:ECONNREFUSED|reach database server at) `?(?:127\.0\.0\.1|::1|localhost)`?:`?(\d+)"
        r"|(?:localhost|127\.0\.0\.1|\[::1\]):(\d+): connect: connection refused"
        r"|, port (\d+) failed: Connection refused"
        r"|Failed to connect to (?:localhost|127\.0\.0\.1) port (\d+)",
        "Start the service on port {subject} first, and wait until it answers",
        "unknown",
        local=True,
    ),
    Message(
        "guessed-schema",
        "Queries name tables or columns that the database does not have",
        ("does not exist", "no such", "unknown column"),
        r"(?:column|relation) \S+ (?:of relation \S+ )?does not exist|no such (?:column|table)"
        r"|Unknown column",
        "Read the schema first, with `\\d TABLE`, `.schema` or `DESCRIBE`",
        "unknown",
        commands=("psql", "sqlite3", "mysql", "docker"),
    ),
    Message(
        "no-network",
        "`{name}` cannot reach the network where the agent runs",
        ("resol", "enotfound", "eai_again", "no such host", "unreachable", "error connecting"),
        r"Could not resolve host|ENOTFOUND|EAI_AGAIN|no such host|in name resolution"
        r"|error connecting to \w+\."
        r"|(?i:network is unreachable)",
        "In a sandbox, request escalated permissions or network access for the command",
    ),
    Message(
        "unreachable {subject}",
        "SSH cannot reach {subject} from where the agent runs",
        ("connect to host",),
        r"connect to host (\S+) port \d+: ",
        "Use the HTTPS remote instead, or ask the person to check the connection",
        local=True,
    ),
    Message(
        "certificate {program}",
        "`{program}` cannot verify a TLS certificate",
        ("certificate",),
        r"(?i:certificate verify failed|failed to verify certificate|unable to get local issuer certificate)",
        "Give it the machine's CA bundle; in a sandbox, request escalated permissions for the command",
        local=True,
    ),
    Message(
        "ssh-key",
        "SSH has no key that the server accepts",
        ("publickey",),
        r"Permission denied \(publickey",
        "Use the HTTPS remote with `gh auth setup-git`, or ask the person to load the key with `ssh-add`",
        local=True,
    ),
    Message(
        "credentials {program}",
        "`{program}` has no working credentials",
        ("auth", "credentials", "username"),
        r"fatal: Authentication failed|auth login|could not read Username|Unable to locate credentials"
        r"|ENEEDAUTH",
        "Ask the person to log in again with `{program}`",
        local=True,
    ),
    Message(
        "credentials {program}",
        "The credentials of `{program}` keep expiring",
        ("expired",),
        r"(?i:(?:token|credentials?|session) (?:has |have |is )?expired)",
        "Ask the person to log in again with `{program}`",
        local=True,
        commands=("aws", "gcloud", "az", "kubectl", "terraform", "docker", "npm publish"),
    ),
    Message(
        "needs-password",
        "`sudo` wants a password, which the agent cannot give",
        ("sudo: ",),
        r"^sudo: a (?:terminal|password) is required",
        "Ask the person to run the command",
    ),
    Message(
        "needs-terminal {name}",
        "`{name}` wants a terminal, which the agent does not have",
        ("tty", "terminal", "interactive"),
        r"(?i:is not a (?:tty|terminal)|open\w* (?:a new )?`?(?:/dev/)?tty|terminal is (?:required|dumb)"
        r"|environment is non-interactive|not running interactively)|_NO_TTY",
        "Use its non-interactive form (flags for each answer, or `CI=true`), or ask the person to run it",
        local=True,
    ),
    Message(
        "untrusted-mise",
        "mise refuses a new folder's settings until they are trusted",
        ("not trusted",),
        r"Config files? .{0,300}(?:is|are) not trusted",
        "Run `mise trust` in the folder first",
    ),
    Message(
        "untrusted-folder {subject}",
        "The folder is not trusted ({subject})",
        ("dubious", "direnv"),
        r"detected (dubious ownership)|(direnv): error .{0,200}is blocked",
        "Ask the person to trust the folder, with `direnv allow` or git's `safe.directory`",
    ),
    Message(
        "permission {program}",
        "`{program}` lacks a permission that it needs",
        ("denied", "not permitted", "read-only file"),
        r"(?i:[:\]] (?:permission denied|operation not permitted|read-only file system))",
        nature="unknown",
        local=True,
    ),
    Message("disk-full", "The disk is full", ("no space",), "[Nn]o space left on device"),
    Message(
        "out-of-memory {name}",
        "`{name}` runs out of memory",
        ("memory",),
        "(?i:(?:heap|error:|runtime:) out of memory|cannot allocate memory)",
        "Run less at once, or raise the limit (for Node.js, `NODE_OPTIONS=--max-old-space-size=8192`)",
        local=True,
    ),
    Message(
        "rate-limit {program}",
        "`{program}` runs into a rate limit",
        ("rate limit", "too many requests"),
        r"(?i:rate limit (?:exceeded|reached)|\b429\b.{0,4}too many requests)",
        "Wait before retrying, send fewer requests, and authenticate them",
    ),
    Message(
        "timeout {name}",
        "`{name}` runs into the tool call's time limit",
        ("timed out", "automatically cancelled"),
        "^(?i:command (?:timed out|was automatically cancelled))",
        "Run it in the background or with a longer timeout, or run a smaller part",
    ),
)
