"""Messages of languages, package managers, formatters and test runners."""

from retro_ledger.failures.messages.message import NAME, Message

MISSING_DEPENDENCIES = Message(
    "missing-dependencies",
    "The project's dependencies are not installed when a session starts",
    ("node_modules", "locate executable", "tsc command"),
    r"node_modules missing|(?i:no such file or directory): \S{0,200}node_modules/\.bin/"
    r"|node_modules/\.bin/\S+: No such file|Could not locate executable `\S+` in your project"
    r"|not the tsc command you are looking for|Couldn't find the node_modules state file",
    "Run `{manager} install` first",
    local=True,
)
MISSING_VARIABLE = Message(
    "missing-variable {subject}",
    "`{subject}` is not set in the agent's environment",
    ("variable", "not set", "must be set", "missing", "required", "env var"),
    r"(?i:(?:missing|required) (?:required )?env(?:ironment)? var(?:iable)?s?|variable not found):? \W?"
    r"([A-Z][A-Z\d_]{2,60})\b"
    r"|\b(?:[Mm]issing|KeyError:) (?:required )?\W?([A-Z][A-Z\d]{0,30}_[A-Z\d_]{1,60})\b"
    r"|\b([A-Z][A-Z\d]{0,30}_[A-Z\d_]{1,60})\W? (?:env\w* var\w* )?"
    r"(?:(?:is )?not set|must be set|is required|is missing|unbound variable)",
    "Set `{subject}` first, for example by loading the project's .env file",
    local=True,
)

_NODE = (
    MISSING_DEPENDENCIES,
    Message(
        "missing-package {subject}",
        "The package `{subject}` cannot be found: it is not installed, or not built",
        ("cannot find", "failed to resolve entry", "could not find package"),
        rf"(?:Cannot find (?:module|package)|Failed to resolve entry for package) ['\"](?![./]|@/"
        rf"|~/){NAME}['\"]",
        "Run `{manager} install`; if `{subject}` is one of this workspace's packages, build it first",
        "unknown",
        local=True,
        misplaced=True,
    ),
    Message(
        "missing-binary {subject}",
        "`{subject}` is not a dependency of this package",
        ('" not found',),
        rf'(?<!Script )Command "{NAME}" not found',
        "Run it through one of the package's scripts, such as `{manager} test`",
        local=True,
        misplaced=True,
    ),
    Message(
        "missing-task {subject}",
        "Agents run the task `{subject}`, which the project does not have",
        (
            "missing script",
            "no rule to make",
            "no task",
            "recipe",
            "script not found",
            "script named",
            "task ",
        ),
        r"(?:Missing script:|Script not found|find a script named|No rule to make target|ERROR no task"
        r"|not contain recipe|Could not find task) [\"'`]?([\w:.-]+)"
        r"|Task [\"']([\w:.-]+)[\"'] (?:does not|not found)",
        local=True,
        misplaced=True,
    ),
    Message(
        "wrong-manager",
        "The project is pinned to {subject}, and refuses other package managers",
        ("configured to use", 'use "'),
        r"project is configured to use (\w+)|Use \"(\w+) install\" for installation",
        "Use `{subject} run` and `{subject} install`",
    ),
    Message(
        "stale-lockfile",
        "The lockfile does not match the package's dependencies",
        ("lockfile", "in sync"),
        r"ERR_PNPM_OUTDATED_LOCKFILE|lockfile had changes, but lockfile is frozen"
        r"|package-lock\.json.{0,40}in sync",
        "Run `{manager} install` and commit the lockfile",
        "unknown",
    ),
    Message(
        "missing-browser",
        "Playwright's browsers are not installed",
        ("executable doesn't exist", "is not found at"),
        r"Executable doesn't exist at|distribution '\w+' is not found at",
        "Run `npx playwright install chromium` first",
    ),
    Message(
        "jest-path-option",
        "Jest has renamed `--testPathPattern`",
        ("testpathpattern",),
        r'"testPathPattern" was replaced by',
        "Use `--testPathPatterns`, or give the path as a plain argument",
    ),
    Message(
        "no-tests-found {program}",
        "The test runner finds no tests at the path that agents give it",
        ("no test", "did not match any test"),
        r"^No test(?:s| files) found|filters did not match any test files",
        nature="unknown",
        local=True,
        misplaced=True,
    ),
    Message(
        "prisma-client",
        "Prisma's client has not been generated",
        ("prisma",),
        r"@prisma/client did not initialize|Cannot find module '\.prisma/",
        "Run `npx prisma generate` first",
        local=True,
    ),
    Message(
        "native-module",
        "A native module was built for another Node.js or platform",
        ("node_module_version", "different node", "another platform"),
        r"NODE_MODULE_VERSION|compiled against a different Node|installed esbuild for another platform",
        "Use the project's Node.js version, and run `{manager} rebuild`",
        local=True,
    ),
)
_PYTHON = (
    Message(
        "missing-module {subject}",
        "The Python that agents run has no module `{subject}`",
        ("no module named",),
        r"No module named '?(\w+)",
        "Use the project's virtual environment (`uv run`, or `.venv/bin/python`), with `{subject}` installed",
        local=True,
        misplaced=True,
    ),
    Message(
        "system-python",
        "The system's Python does not let packages be installed",
        ("externally",),
        "externally-managed-environment",
        "Install into a virtual environment (`python3 -m venv .venv`), or use `uv run --with` or `pipx`",
    ),
    Message(
        "missing-environment",
        "The checkout has no virtual environment when a session starts",
        ("no virtual env", "venv/"),
        r"No virtual environment found|venv/bin/\w+: No such file|no such file or directory: \S*venv/bin/",
        "Create it first, with `uv sync` or `python3 -m venv .venv`",
        local=True,
        misplaced=True,
    ),
    Message(
        "store-python",
        "`python3` is only the Microsoft Store's placeholder",
        ("microsoft store",),
        "Python was not found; run without arguments",
        "Use `python` or `py` instead of `python3`",
        local=True,
    ),
    Message(
        "python-encoding",
        "Python on Windows does not default to UTF-8",
        ("charmap", "cp932", "gbk"),
        r"'(?:charmap|cp932|gbk)' codec can't",
        "Set `PYTHONUTF8=1`, or pass `encoding='utf-8'`",
    ),
)
_COMPILED = (
    Message(
        "cargo-no-library",
        "`{name} --lib` fails: the crate has no library",
        ("no library targets",),
        rf"no library targets found in package `{NAME}`",
        "Drop `--lib`, or use `--bin {subject}`",
    ),
    Message(
        "cargo-test-filters",
        "`cargo test` is given several test names, but takes one",
        ("unexpected argument",),
        r"error: unexpected argument '[^-]",
        "Pass one filter for each `cargo test`, or put several after `--`",
        commands=("cargo test",),
    ),
    Message(
        "not-built {subject}",
        "`{subject}` is run before it has been built",
        ("target/", "dist/", "build/", "bin/"),
        r"(?::\d+: no such file or directory: |(?:sh|env): (?:line \d+: )?(?=\S+: No such file))"
        r"(?:\S{0,200}?/)??((?:target/(?:debug|release)|dist|build)/[\w./-]+)",
        "Build it first, with {build}",
        local=True,
    ),
    Message(
        "go-sum",
        "go.mod or go.sum is out of date",
        ("go.sum", "go.mod", "vendoring"),
        r"missing go\.sum entry|updates to go\.mod needed|inconsistent vendoring",
        "Run `go mod tidy` (and `go mod vendor` where modules are vendored)",
        "unknown",
    ),
    Message(
        "go-build-tags",
        "Go leaves these files out unless their build tag is given",
        ("build constraints",),
        "build constraints exclude all Go files",
        "Add `-tags` with the tag from the files' `//go:build` line",
        local=True,
    ),
    Message(
        "go-embed {subject}",
        "Go embeds `{subject}`, which does not exist until it is built",
        ("no matching files",),
        r"pattern (\S+): no matching files found",
        "Build or generate `{subject}` before running Go",
        local=True,
    ),
    Message(
        "no-project-file {program}",
        "`{program}` is run from a folder that holds no project",
        (
            *(
                "package.json",
                "go.mod",
                "no_pkg",
                "no_importer",
                "main module",
                "cargo.toml",
                "makefile",
                "justfile",
            ),
            *("pyproject", "msb1003", "configuration file provided", "pubspec", "no pom"),
        ),
        r"Could not read package\.json|ENOENT.{0,200}package\.json'|ERR_PNPM_NO_(?:PKG|IMPORTER)_MANIFEST"
        r"|(?:cannot find|does not contain) main module|could not find `Cargo\.toml`"
        r"|(?i:no (?:make|just)file found)"
        r"|(?:No|not find a) `?(?:pyproject\.toml|pubspec\.yaml)|MSB1003|go\.mod file not found"
        r"|no configuration file provided"
        r"|is no POM",
        "Change to the folder that holds the project's manifest first, with `cd` and an absolute path",
        local=True,
        misplaced=True,
    ),
    Message(
        "toolchain-version {program}",
        "`{program}` meets a toolchain of the wrong version",
        ("version", "engine", "requires", "built with"),
        r"(?i:built with|requires) (?:an? )?(?:newer|older) \w+ version|used to build golangci-lint is lower"
        r"|requires (?:go >=|rustc|a different Python)|The engine \"\w+\" is incompatible|UNSUPPORTED_ENGINE"
        r"|compiled by a more recent version|does not match go tool version|Your Ruby version is",
        "Use the version that the project pins, through its version manager",
        local=True,
    ),
    Message(
        "missing-java",
        "No Java runtime is set up for the agent",
        ("java",),
        r"Unable to locate a Java Runtime|JAVA_HOME is (?:not set|set to an invalid)",
        "Set `JAVA_HOME` to the project's JDK",
        local=True,
    ),
    Message(
        "missing-gems",
        "The project's gems are not installed when a session starts",
        ("locally installed gems", "gemnotfound"),
        r"in locally installed gems|Bundler::GemNotFound",
        "Run `bundle install` first",
        local=True,
    ),
    Message(
        "missing-android-sdk",
        "Gradle cannot find the Android SDK",
        ("sdk location",),
        r"SDK location not found",
        "Set `ANDROID_HOME`, or `sdk.dir` in local.properties",
        local=True,
    ),
    Message(
        "missing-scheme",
        "Agents name an Xcode scheme that the project does not have",
        ("scheme named",),
        r"does not contain a scheme named",
        "Choose a scheme from `xcodebuild -list`",
        local=True,
    ),
    Message(
        "missing-simulator",
        "Agents name a simulator that this machine does not have",
        ("destination",),
        r"Unable to find a (?:device|destination) matching the provided destination",
        "Choose a destination from `xcrun simctl list devices available`",
    ),
)


def _unformatted(cues: tuple[str, ...], pattern: str, formatter: str) -> Message:
    tool = formatter.partition(" ")[0]
    title = "New code is checked before it has been formatted"
    return Message(
        f"unformatted {tool}", title, cues, pattern, f"Run `{formatter}` before the check", local=True
    )


_FORMATTERS = (
    _unformatted(("diff in ",), r"^Diff in \S+\.rs(?::\d+| at line \d+):", "cargo fmt --all"),
    _unformatted(
        ("prettier", "code style"), r"Code style issues found|  prettier/prettier$", "prettier --write"
    ),
    _unformatted(("formatter would",), r"Formatter would have printed", "biome format --write"),
    _unformatted(("would reformat: ",), r"^Would reformat: ", "ruff format"),
    _unformatted(("would reformat ",), r"^would reformat ", "black ."),
    _unformatted(
        ("formatted", "gofmt"),
        r"File is not (?:properly formatted|`go\w+`-ed)|(?i:files (?:are not|need) (?:properly )?formatt)",
        "gofmt -w .",
    ),
)
_CHECKS = (
    Message(
        "markdown-lint",
        "New Markdown breaks markdownlint's rules",
        (" md0",),
        r" MD0\d\d/",
        "Run markdownlint on new Markdown before committing, and keep to its rules for fences and headings",
        "unknown",
    ),
    Message(
        "test-timeout",
        "Tests of `{name}` run into their time limit",
        ("timeout", "timed out"),
        r"Timeout of \d+ms exceeded|Exceeded timeout of \d+|(?:Test|Hook) timed out in \d+"
        r"|panic: test timed out",
        "Rerun to see whether it is flaky, and raise the timeout of the slow tests",
        "unknown",
    ),
)

MESSAGES = (*_NODE, *_PYTHON, *_COMPILED, MISSING_VARIABLE, *_FORMATTERS, *_CHECKS)
