"""Take a staged fix to review through `gh` or `glab`. This never merges, and never touches the checkout."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from retro_ledger.errors import AmbiguousError, RetroError
from retro_ledger.fixes import places, staging
from retro_ledger.problems.problems import Refs
from retro_ledger.store import fixes, layout
from retro_ledger.system import git, patches, process
from retro_ledger.system.repository import Repository
from retro_ledger.text import markdown, one_line, slug
from retro_ledger.workspace import Workspace

#: The user's hooks inherit our environment, and may select files by pattern.
_FOR_HOOKS = {"GIT_LITERAL_PATHSPECS": "0"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    """`url` is the pull request's, and None in a dry run."""

    fix: str
    remote: str
    branch: str
    title: str
    url: str | None = None


def propose(workspace: Workspace, ref: str, *, dry_run: bool) -> Proposal:
    git.require_usable(workspace.root)
    record, patch = _chosen(workspace, ref)
    checkout, remote, url = _source(workspace, record)
    forge = git.without_login(forge_address(url, checkout or workspace.root))
    program = _program_for(forge)
    kind = "docs" if all(name.lower().endswith(".md") for name in record.targets) else "fix"
    # Backticks keep a mention or an issue number in an entry's words from reaching anyone.
    subject = re.sub(r"(?<![\w`])[@#][\w/-]+", r"`\g<0>`", one_line(record.title, 56).rstrip("."))
    proposal = Proposal(
        fix=record.id,
        remote=git.without_login(url),
        branch=f"feat/retro-{slug(record.title, 40) or slug(record.id)}",
        title=f"{kind}(retro): address {subject}",
    )
    if dry_run:
        return proposal
    with tempfile.TemporaryDirectory(prefix="retro-") as parent:
        top = checkout or Path(parent, "source")
        if not checkout:
            git.run(Path(parent), "clone", "--quiet", "--origin=origin", "--", url, top.name)
        base = _publish(top, remote, record, patch, proposal)
        command = request_command(
            program, forge, branch=proposal.branch, base=base, title=proposal.title, body=_body(record)
        )
        done = process.run(command, cwd=top, timeout=120)
    if done.exit_code != 0:
        cause = done.stderr.strip() or "it gave no answer"
        raise RetroError(
            f"{proposal.branch} is pushed, but {program} failed: {cause}\nFix that, then propose again."
        )
    urls = re.findall(r"https?://\S+", done.stdout)
    return replace(proposal, url=urls[-1] if urls else done.stdout.strip())


def _chosen(workspace: Workspace, ref: str) -> tuple[fixes.Record, str]:
    """One fix and its patch. The fixes of a diff that `retro fix` staged go to review as one."""
    refs = Refs(workspace)
    record, *others = records = staging.records_for(refs, [ref])
    if not others:
        # The record of a fix outside this repository has no patch: only this machine's diff does.
        return record, record.patch or fixes.read_diff(workspace.root, fixes.diff_path(record.id))
    diff = staging.diff_named(refs, ref)
    if not diff:
        raise AmbiguousError(f"{ref} has several fixes; name one of them:", [it.id for it in records])
    name, _ = diff
    title = f"{len(records)} recurring problems ({Path(name).stem})"
    expect = tuple(f"no later session hits this: {it.title}" for it in records)
    whole = replace(staging.joined(records), id=Path(name).name, title=title, expect=expect, proof=None)
    return whole, fixes.read_diff(workspace.root, name)


def _source(workspace: Workspace, record: fixes.Record) -> tuple[Path | None, str, str]:
    """The local repository that owns the fix, if any, and its remote's name and address."""
    outside = record.outside
    folder = workspace.top
    if outside:
        folder = Path(outside.folder).expanduser() if outside.folder else None
    remotes = (git.ask(folder, "remote") or "").split() if folder and (folder / ".git").exists() else []
    if folder and remotes:
        name = "origin" if "origin" in remotes else remotes[0]
        url = git.run(folder, "config", f"remote.{name}.url").strip()
        # A relative path would lead nowhere from the throwaway worktree.
        if url.startswith("."):
            name = url = str((folder / url).resolve())
        return folder, name, url
    if outside and outside.repository:
        return None, "origin", outside.repository
    raise RetroError(
        f"this fix's files have no git remote; apply its diff in {layout.SCRATCH}/ with `git apply`"
    )


def _publish(top: Path, remote: str, record: fixes.Record, patch: str, proposal: Proposal) -> str:
    """See that the remote has the fix's branch. Returns the branch to merge it into."""
    heads = git.run(top, "ls-remote", "--symref", remote, "HEAD", "refs/heads/*")
    base = _default_branch(heads)
    # An earlier try may have pushed the branch and then failed to open the request.
    pushed = f"\trefs/heads/{proposal.branch}\n" in heads
    git.run(top, "fetch", "--quiet", remote, f"refs/heads/{proposal.branch if pushed else base}")
    if not pushed:
        _push(top, remote, record, patch, proposal)
    elif record.id not in git.run(top, "log", *git.PLAIN_LOG, "-1", "--format=%B", "FETCH_HEAD").split():
        raise RetroError(f"{proposal.remote} has a branch {proposal.branch} for another fix; delete it first")
    return base


def _default_branch(heads: str) -> str:
    names = re.findall(r"(?m)^\w+\trefs/heads/(.+)$", heads)
    for name in (*re.findall(r"(?m)^ref: refs/heads/(\S+)\tHEAD$", heads), "main", "master", *names):
        if name in names:
            return str(name)
    raise RetroError("the remote has no branch to propose against; push yours first")


def _push(top: Path, remote: str, record: fixes.Record, patch: str, proposal: Proposal) -> None:
    if Repository(top).resolve(f"refs/heads/{proposal.branch}"):
        raise RetroError(f"you have a branch {proposal.branch} already; push it yourself, or delete it")
    # Hook managers set a relative path to files that a fresh worktree lacks.
    hooks = ("-c", f"core.hooksPath={top / git.run(top, 'rev-parse', '--git-path', 'hooks').strip()}")
    entries = one_line(", ".join(record.entries), 600)
    message = f"{proposal.title}\n\nEntries: {entries}\n\nRetro-Fix: {record.id}\n"
    ref = f"refs/heads/{proposal.branch}"
    try:
        with patches.worktree(top, "FETCH_HEAD", "--no-track", "-b", proposal.branch) as folder:
            page = next((name for name in record.targets if name.endswith("SKILL.md")), None)
            prefix = places.prefix_of(folder, page) if record.outside and page else None
            try:
                patches.apply(folder, patch, "--index", *([f"--directory={prefix}"] if prefix else []))
            except git.GitError as error:
                raise RetroError(
                    f"the patch does not fit {proposal.remote}; update and stage it again\n{error}"
                ) from None
            git.run(folder, *hooks, "commit", "--quiet", "--file=-", stdin=message, env=_FOR_HOOKS)
            git.run(folder, *hooks, "push", "--quiet", remote, ref, env=_FOR_HOOKS)
    finally:
        git.ask(top, "branch", "-D", proposal.branch)


def _body(record: fixes.Record) -> str:
    checks = [f"- Run {markdown(command)}" for command in record.run]
    checks += [f"- Expect {markdown(outcome)}" for outcome in record.expect]
    checks.append(f"- Proof: {record.proof.result if record.proof else 'not verified'}")
    friction = f"{markdown(record.title)}\n\nEntries: {markdown(', '.join(record.entries), 600)}"
    return f"## Friction\n\n{friction}\n\n## Validation\n\n" + "\n".join(checks)


#: The hosts that take SSH on port 443, and the forges that they belong to.
_SSH_ON_443 = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


def _host(url: str) -> str | None:
    """The host in a remote's address; None for a local path."""
    found = re.match(r"(?!file:)\w+://(?:[^/@]*@)?([^/:]+)|(?:[^/@]+@)?([^/:\\]{2,}):(?!//)", url)
    return (found[1] or found[2]).lower() if found else None


def forge_address(url: str, folder: Path) -> str:
    """The remote's address with the forge's own host, where git's or SSH's settings give it another name."""
    expanded = git.ask(folder, "ls-remote", "--get-url", "--", url) or ""
    url = expanded if _host(expanded) else url
    alias = _host(url)
    if not alias or not re.fullmatch(r"\w[\w.-]*", alias) or re.match(r"(?!(?:git\+)?ssh:)[\w+]+://", url):
        return url
    start = url.lower().index(alias, url.find("@") + 1)
    end = start + len(alias)
    ssh = os.environ.get("GIT_SSH_COMMAND") or git.ask(folder, "config", "core.sshCommand") or "ssh"
    # -G prints the settings for a host, and connects to nothing.
    settings = process.run(f"{ssh} -G {url[start:end]}", cwd=folder, timeout=10).stdout
    real = re.search(r"(?m)^hostname (\S*[a-z])\s*$", settings)
    name = real[1] if real and ":" not in real[1] else alias
    return url[:start] + _SSH_ON_443.get(name, name) + url[end:]


def _program_for(url: str) -> str:
    """The installed program that serves this remote. For a host that does not say, either will do."""
    name = _host(url) or ""
    own_gitlab = re.sub(r"^\w+://|/.*", "", os.environ.get("GITLAB_HOST", "").lower())
    if "gitlab" in name or (name and name == own_gitlab):
        wanted = ["glab"]
    else:
        wanted = ["gh"] if "github" in name else ["gh", "glab"]
    found = next(filter(shutil.which, wanted), None)
    if found:
        return found
    raise RetroError(f"{' or '.join(wanted)} is needed to open the request; install it and log in")


def request_command(program: str, url: str, *, branch: str, base: str, title: str, body: str) -> list[str]:
    if program == "gh":
        arguments = ["pr", "create", "--head", branch, "--base", base, "--body", body]
    else:
        branches = ["--source-branch", branch, "--target-branch", base]
        arguments = ["mr", "create", *branches, "--description", body, "--yes"]
    # glab takes a git address as it is, and gh takes HOST/OWNER/REPO.
    owner_and_name = re.split(r"[/:]", url.rstrip("/").removesuffix(".git"))[-2:]
    name = _host(url)
    repository = url if program == "glab" else "/".join([name or "", *owner_and_name])
    # A name with no domain may be an alias that SSH did not explain. The program then reads the remotes.
    place = ["--repo", repository] if name and re.search(r"\.\w+$", name) else []
    return [shutil.which(program) or program, *arguments, "--title", title, *place]
