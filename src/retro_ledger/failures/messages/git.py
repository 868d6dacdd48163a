"""Messages of git, of its hooks, and of GitHub's `gh`."""

from retro_ledger.failures.messages.message import Message

MESSAGES = (
    Message(
        "worktree-holds-branch",
        "A branch cannot be checked out, because another worktree holds it",
        ("already used by worktree", "already checked out at"),
        r"is already (?:used by worktree|checked out) at",
        "Start from the remote branch (`git switch -c NEW origin/main`, or `--detach`), "
        "and run `gh pr merge` without `--delete-branch`",
    ),
    Message(
        "git-ignored",
        "`git add` is given paths that .gitignore excludes",
        ("ignored by one of",),
        r"paths are ignored by one of your \.gitignore",
        "Leave ignored paths out of `git add`; if they belong in git, un-ignore them in .gitignore",
    ),
    Message(
        "git-index-lock",
        "Git commands collide on `index.lock`",
        ("index.lock",),
        r"index\.lock'?: File exists",
        "Run git commands one at a time, not in parallel, and retry once the other has finished",
    ),
    Message(
        "git-read-only",
        "The sandbox does not let git write to `.git`",
        (".lock", "fetch_head"),
        r"\.git/\S{0,200}(?:\.lock|FETCH_HEAD)'?: (?:Operation not permitted|Read-only file"
        r"|Permission denied)",
        "Request escalated permissions for git commands that write, or make `.git` writable in the sandbox",
    ),
    Message(
        "git-no-upstream",
        "A new branch has no upstream to push to or pull from",
        ("upstream", "tracking information", "must first push"),
        r"has no upstream branch|upstream branch of your current branch does not|no tracking information"
        r"|must first push the current branch",
        "Push with `git push -u origin HEAD` first; for `gh pr create`, name the branch with `--head`",
    ),
    Message(
        "git-divergent",
        "`git pull` does not know how to reconcile divergent branches",
        ("divergent",),
        r"Need to specify how to reconcile divergent",
        "Use `git pull --rebase`, or set `pull.rebase`",
    ),
    Message(
        "git-protected",
        "The branch is protected, so a direct push or merge is refused",
        ("gh006", "gh013", "protected branch", "branch policy"),
        r"GH006|GH013|(?i:protected branch)|base branch policy prohibits",
        "Push a feature branch and open a pull request; merge once its checks and reviews pass (`--auto`)",
    ),
    Message(
        "git-behind",
        "A push is rejected because the remote branch has moved on",
        ("[rejected]",),
        r"\[rejected\].{0,200}\((?:fetch first|non-fast-forward)\)",
        "Run `git pull --rebase` before pushing",
        "work",
    ),
    Message(
        "git-unknown-ref {subject}",
        "Agents name the branch `{subject}`, which does not exist here",
        ("main", "master"),
        r"(?:ambiguous argument|bad revision|valid object name|pathspec|remote ref|invalid reference:)"
        r" '?((?:origin/)?(?:main|master))\b(?![/\w-])",
        "Find the default branch with `git symbolic-ref refs/remotes/origin/HEAD`, and name it with "
        "`origin/`",
        local=True,
    ),
    Message(
        "git-no-repository",
        "Git is run outside the repository",
        ("not a git repository",),
        r"fatal: not a git repository",
        nature="unknown",
        misplaced=True,
    ),
    Message(
        "git-editor",
        "Git opens an editor, which the agent cannot use",
        ("editor",),
        r"problem with the editor|Terminal is dumb, but EDITOR",
        "Set `GIT_EDITOR=true`, or give the message with `-m` or `--no-edit`",
    ),
    Message(
        "git-identity",
        "Git has no author name where the agent runs",
        ("identity", "auto-detect"),
        r"(?:Author|Committer) identity unknown|unable to auto-detect email address",
        "Set `git config user.name` and `user.email` in the agent's environment",
    ),
    Message(
        "commit-signing",
        "Commit signing does not work where the agent runs",
        ("sign ", "signing", "1password"),
        r"(?i:(?:failed to|cannot|couldn't) (?:auto-)?sign (?:the data|commit|message)|signing failed)"
        r"|error: 1Password: ",
        "Ask the person to unlock the signing agent (GPG, SSH or 1Password), then retry the commit",
    ),
    Message(
        "commit-message",
        "The commit hook rejects the message's format",
        ("-case]", "-length]", "-empty]", "-enum]", "conventional commit"),
        r"\[(?:subject|header|body|footer|type|scope)-[a-z-]+\]"
        r"|(?i:(?:follow|not a valid) conventional commit)",
        "Write a conventional commit: `type(scope): subject`, in lower case, with every line short",
    ),
    Message(
        "hook-rewrote-files",
        "A commit hook rewrites files, so the first commit fails",
        ("modified by this hook",),
        r"files were modified by this hook",
        "Run the formatter or `pre-commit run` first, then stage the result and commit again",
    ),
    Message(
        "gh-run-in-progress",
        "`gh run view --log` gives nothing until the whole run has ended",
        ("still in progress",),
        r"is still in progress; logs will be available",
        "Fetch a finished job's log with `gh api repos/OWNER/REPO/actions/jobs/JOB_ID/logs`",
    ),
    Message(
        "gh-review-threads",
        "`gh pr view --json` has no field for review threads",
        ("unknown json field",),
        r'Unknown JSON field: "review(?:Threads|Comments)"',
        "Use `gh api graphql` for review threads, or `gh api repos/OWNER/REPO/pulls/N/comments`",
    ),
    Message(
        "gh-json-field {name} {subject}",
        "`{name} --json` has no field `{subject}`",
        ("unknown json field",),
        r'Unknown JSON field: "(\w+)"',
        "Leave `{subject}` out; `{name} --json` alone lists the fields, and `gh api` has the rest",
        local=True,
    ),
    Message(
        "gh-projects-classic",
        "The installed `gh` asks for Projects (classic), which GitHub has retired",
        ("projects (classic)",),
        r"Projects \(classic\) is being deprecated",
        "Upgrade gh. Until then edit with `gh api -X PATCH repos/OWNER/REPO/pulls/N`, and view with `--json`",
    ),
    Message(
        "gh-scope",
        "The GitHub token lacks a scope",
        ("scope", "not accessible by"),
        r"missing required scopes?|not been granted the required scopes|without `\w+` scope"
        r"|Resource not accessible by",
        "Ask the person to grant the scope with `gh auth refresh -s SCOPE`",
    ),
    Message(
        "gh-bad-token",
        "`gh` has no working login, or a stale token hides it",
        ("bad credentials", "gh auth login", "token in"),
        r"Bad credentials|gh auth login|The token in \w+ is invalid",
        "See `gh auth status`. Unset a stale `GITHUB_TOKEN`, or ask the person to run `gh auth login`",
        local=True,
    ),
    Message(
        "gh-no-repository",
        "`gh` cannot tell which repository is meant",
        ("default remote", "git remotes", "resolve to a repository"),
        r"No default remote repository|none of the git remotes|Could not resolve to a Repository",
        "Name it with `--repo OWNER/REPO`, or run `gh repo set-default` once",
        local=True,
    ),
    Message(
        "gh-missing-label",
        "Agents give `gh` a label that the repository does not have",
        ("label",),
        r"could not add label",
        "Choose from `gh label list`, or create the label first",
    ),
    Message(
        "gh-own-review",
        "GitHub refuses a verdict on one's own pull request",
        ("your own pull request",),
        r"Can ?not (?:approve|request changes on) your own pull request",
        "Post the review with `--comment` instead",
    ),
    Message(
        "gh-merge-method",
        "The repository does not allow that way of merging",
        ("not allowed",),
        r"(?i:(?:merge commits|squash merges|rebase merges|auto merge) (?:are|is) not allowed)",
        "Use the method that the repository allows, such as `--squash`",
        local=True,
    ),
    Message(
        "gh-diff-path",
        "`gh pr diff` takes no file path",
        ("accepts at most 1 arg",),
        r"accepts at most 1 arg\(s\)",
        "Run `gh pr diff` without a path, or use `git diff BASE -- PATH`",
        commands=("gh pr diff",),
    ),
)
