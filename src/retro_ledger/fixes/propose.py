"""Take a staged fix to review. This never merges, and never touches the user's checkout."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from retro_ledger.errors import AmbiguousError, RetroError
from retro_ledger.fixes import forges, places, staging
from retro_ledger.problems.refs import Refs
from retro_ledger.store import fixes, layout
from retro_ledger.store.fixes import Record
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
    forge = git.without_login(forges.address(url, checkout or workspace.root))
    program = forges.program(forge)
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
    with _repository(checkout, url) as top:
        base = _publish(top, remote, record, patch, proposal)
        command = forges.command(
            program,
            forge,
            branch=proposal.branch,
            base=base,
            title=proposal.title,
            body=_body(record),
        )
        done = process.run(command, cwd=top, timeout=120)
    if done.exit_code != 0:
        cause = done.stderr.strip() or "it gave no answer"
        raise RetroError(
            f"{proposal.branch} is pushed, but {program} failed: {cause}\nFix that, then propose again."
        )
    urls = re.findall(r"https?://\S+", done.stdout)
    return replace(proposal, url=urls[-1] if urls else done.stdout.strip())


def _chosen(workspace: Workspace, ref: str) -> tuple[Record, str]:
    """One fix and its patch. The fixes of a diff that `retro fix` staged go to review as one."""
    refs = Refs(workspace)
    record, *others = records = staging.records_for(refs, [ref])
    if not others:
        return record, fixes.patch_of(workspace.root, record)
    diff = staging.diff_named(refs, ref)
    if not diff:
        raise AmbiguousError(f"{ref} has several fixes; name one of them:", [it.id for it in records])
    name, _ = diff
    title = f"{len(records)} recurring problems ({Path(name).stem})"
    expect = tuple(f"no later session hits this: {it.title}" for it in records)
    whole = replace(staging.joined(records), id=Path(name).name, title=title, expect=expect, proof=None)
    return whole, fixes.read_diff(workspace.root, name)


def _source(workspace: Workspace, record: Record) -> tuple[Path | None, str, str]:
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


@contextmanager
def _repository(checkout: Path | None, url: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="retro-") as parent:
        if checkout is None:
            git.run(Path(parent), "clone", "--quiet", "--origin=origin", "--", url, "source")
        yield checkout or Path(parent, "source")


def _publish(top: Path, remote: str, record: Record, patch: str, proposal: Proposal) -> str:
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


def _push(top: Path, remote: str, record: Record, patch: str, proposal: Proposal) -> None:
    if Repository(top).resolve(f"refs/heads/{proposal.branch}"):
        raise RetroError(f"you have a branch {proposal.branch} already; push it yourself, or delete it")
    # Hook managers set a relative path to files that a fresh worktree lacks.
    hooks = ("-c", f"core.hooksPath={top / git.run(top, 'rev-parse', '--git-path', 'hooks').strip()}")
    message = (
        f"{proposal.title}\n\nEntries: {one_line(', '.join(record.entries), 600)}\n\nRetro-Fix: {record.id}\n"
    )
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
            git.run(
                folder, *hooks, "push", "--quiet", remote, f"refs/heads/{proposal.branch}", env=_FOR_HOOKS
            )
    finally:
        git.ask(top, "branch", "-D", proposal.branch)


def _body(record: Record) -> str:
    lines = [
        "## Friction",
        "",
        markdown(record.title),
        "",
        f"Entries: {markdown(', '.join(record.entries), 600)}",
    ]
    lines += ["", "## Validation", "", *(f"- Run {markdown(command)}" for command in record.run)]
    lines += [f"- Expect {markdown(outcome)}" for outcome in record.expect]
    return "\n".join([*lines, f"- Proof: {record.proof.result if record.proof else 'not verified'}"])
