"""What well-known programs are for."""


def names(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: Words that stand before the program that is really run.
NEUTRAL_PREFIXES = names("time timeout env nice exec do then else if while ! { } xargs")
PREFIXES = NEUTRAL_PREFIXES | names("sudo npx bunx uvx")
LAUNCHERS = frozenset(
    ("uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "python -m", "python3 -m")
)
#: With one of `WRAPS`, these run what follows `--` in an environment of their own.
SECRET_LOADERS = names("doppler op dotenv dotenvx infisical aws-vault")
WRAPPERS = SECRET_LOADERS | names("mise devbox pixi conda asdf fnm volta")
WRAPS = names("x exec run -e --")
#: These run a program in the project's own environment.
ENVIRONMENTS = WRAPPERS | names("uv poetry pipenv pdm bundle")
NODE_MANAGERS = names("npm pnpm yarn bun")
#: These take several targets, of which any may be a check.
BUILDERS = names("make just task rake mvn mvnw gradle gradlew turbo nx sbt")
RUNNERS = BUILDERS | names(
    "npm pnpm yarn bun deno go cargo mise mix dotnet swift bazel composer flutter dart zig hatch"
)
WITH_SUBCOMMANDS = RUNNERS | names("git gh glab docker kubectl brew pip uv terraform apt apt-get")
CHECKERS = names(
    "pytest unittest tox nox mypy pyright ruff flake8 pylint jest vitest mocha playwright tsc tsgo eslint "
    "biome golangci-lint staticcheck rspec rubocop phpunit phpstan ctest shellcheck pre-commit xcodebuild "
    "bats gotestsum"
)
#: These change no file.
VIEWERS = names(
    "cat head tail less sed awk grep egrep rg ag find fd ls tree wc nl jq yq sort uniq cut tr diff cmp stat "
    "file echo printf cd pwd which type command test [ [[ true sleep xxd od date for done fi export set "
    "Get-Content Get-ChildItem Select-String Select-Object Test-Path"
) | {f"git {name}" for name in names("status diff log show grep blame branch rev-parse ls-files remote")}
SEARCHERS = names("grep egrep rg ag") | {"git grep"}
#: These print text from elsewhere, in which any error may be quoted.
QUOTERS = (
    SEARCHERS
    | names("cat head tail less sed awk nl jq yq diff strings journalctl Get-Content Select-String")
    | {
        "git diff",
        "git show",
        "git log",
        "git blame",
        "gh run view",
        "gh pr view",
        "gh pr diff",
        "gh issue view",
    }
)
#: These are how one asks whether a path exists.
PROBES = names("ls stat test [ [[ file find wc rm du Get-ChildItem")
#: An agent with no tool for reading files uses these.
PRINTERS = names("cat sed nl head")
#: These cannot have tried out a change.
HOUSEKEEPERS = names("git sed rm mv cp mkdir cat touch echo printf chmod tee")
#: These answer "no" with their exit code.
QUESTIONS = names("grep egrep rg ag diff cmp test [ [[ which type command pgrep lsof") | {
    "git diff",
    "git grep",
}
#: These talk to a service, and run none of the project's code.
CLIENTS = names("gh glab curl aws gcloud az kubectl psql sqlite3 mysql")
#: These fail to say that something else did.
REPORTERS = frozenset(("gh pr checks", "gh run watch"))
FILTERS = names("grep rg head tail jq awk wc")
#: Slash commands of the agent itself, which load no skill.
SLASH_COMMANDS = names(
    "add-dir agents btw bug chrome clear compact config context copy cost diff doctor effort exit export "
    "fast feedback fork help hooks ide init install-github-app keybindings login logout mcp memory model "
    "output-style permissions plan plugin plugins pr-comments quit release-notes reload-plugins "
    "remote-control rename resume review rewind sandbox security-review skills stats status statusline "
    "tasks terminal-setup theme todos upgrade usage vim voice"
)
