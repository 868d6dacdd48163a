"""Transcripts that the Entire CLI keeps in git, as checkpoints.

A checkpoint is a folder of the branch `entire/checkpoints/v1`, or a ref of its own under
`refs/entire/checkpoints/`. It holds each of its sessions as far as that had come, so one session is
in many checkpoints. A commit names its checkpoint in a trailer.

Some releases of 2026 kept folders like the branch's under `refs/entire/checkpoints/v2/`, with the
metadata in one ref and the transcripts in others.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from retro_ledger.agents.wiring import jsontext
from retro_ledger.agents.wiring.parts import peek
from retro_ledger.agents.wiring.payload import at
from retro_ledger.errors import FormatError
from retro_ledger.system.repository import Repository
from retro_ledger.text import from_json
from retro_ledger.times import parse_time

NOT_FETCHED = "not in this clone, and retro fetches nothing"
#: What Entire puts in place of whatever looks like a secret.
MASK = "REDACTED"
_OWN_REFS = "refs/entire/checkpoints/"
_SPLIT_REFS = f"{_OWN_REFS}v2/"
_BRANCH = "entire/checkpoints/v1"
#: A long transcript goes on in `full.jsonl.001` and so on.
_CHUNK = re.compile(r"(?:full\.jsonl|raw_transcript)(?:\.\d+)?")
_SUB_AGENT = re.compile(r"agent-.+\.jsonl")
_TRAILER = re.compile(r"(?m)^\s*Entire-Checkpoint: *(\w+)")
#: The length of a checkpoint's id where it has a ref of its own. On the branch it is shorter.
_ULID_LENGTH = 26
_RECENT_COMMITS = 200
_UNDATED = datetime.min.replace(tzinfo=UTC)


class Store(NamedTuple):
    """A ref that holds checkpoints."""

    ref: str
    commit: str
    tree: str


class _Folder(NamedTuple):
    """`place` is the same in every ref that holds a part of the folder. `files` are blobs by name."""

    name: str
    checkpoint: str
    place: tuple[str, str]
    files: dict[str, str]


class Copy(NamedTuple):
    """A transcript as one checkpoint holds it. `git show` takes its `name`."""

    name: str
    blobs: tuple[str, ...]
    checkpoint: str
    saved: datetime | None


@dataclass(slots=True)
class Checkpoints:
    """The copies of each session by its id, and of each sub-agent by its file's name, newest first.

    `missing` names the folders that this clone cannot list or identify.
    """

    sessions: dict[str, list[Copy]] = field(default_factory=dict)
    sub_agents: dict[str, list[Copy]] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)


def stores(repository: Repository) -> list[Store]:
    """The refs that hold checkpoints. In a plain clone the branch is only a remote's."""
    patterns = (_OWN_REFS, f"refs/heads/{_BRANCH}", f"refs/remotes/*/{_BRANCH}")
    listed = repository.ask("for-each-ref", "--format=%(refname) %(objectname) %(tree)", *patterns)
    rows = [line.split() for line in listed.splitlines()]
    return [Store(*row) for row in rows if len(row) == len(Store._fields)]


def index(repository: Repository, found: list[Store]) -> Checkpoints:
    """What these refs hold. No transcript is read."""
    checkpoints = Checkpoints()
    repository.note_absent(store.commit for store in found)
    folders = list(_folders(repository, found, checkpoints.missing))
    # Where the metadata is lost or damaged, the transcript beside it still names its session.
    blobs_of = {it.place: it.files["metadata.json"] for it in folders if "metadata.json" in it.files}
    metadata = {at: from_json(repository.read(it) or b"", dict[str, Any]) for at, it in blobs_of.items()}
    saved: dict[str, datetime | None] = {}
    for folder in folders:
        about = metadata.get(folder.place) or {}
        names = [name for name in sorted(folder.files) if _CHUNK.fullmatch(name)]
        if names or "session_id" in about:
            time = saved[folder.checkpoint] = parse_time(str(about.get("created_at") or ""))
            blobs = tuple(folder.files[name] for name in names)
            copy = Copy(folder.name + min(names, default="full.jsonl"), blobs, folder.checkpoint, time)
            checkpoints.sessions.setdefault(str(about.get("session_id") or copy.name), []).append(copy)
    for folder in folders:
        for name in filter(_SUB_AGENT.fullmatch, folder.files):
            blobs = (folder.files[name],)
            copy = Copy(folder.name + name, blobs, folder.checkpoint, saved.get(folder.checkpoint))
            checkpoints.sub_agents.setdefault(name, []).append(copy)
    for copies in (*checkpoints.sessions.values(), *checkpoints.sub_agents.values()):
        # A folder with only metadata is no loss where the same checkpoint has the transcript elsewhere.
        whole = {copy.checkpoint for copy in copies if copy.blobs}
        copies[:] = [copy for copy in copies if copy.blobs or copy.checkpoint not in whole]
        copies.sort(key=lambda copy: copy.saved or _UNDATED, reverse=True)
    return checkpoints


def content(repository: Repository, copy: Copy) -> bytes:
    """A copy's text, or a FormatError when this clone lacks any of it."""
    if not copy.blobs:
        raise FormatError("the checkpoint holds no transcript", path=copy.name)
    chunks = []
    for blob in copy.blobs:
        chunk = repository.read(blob)
        if chunk is None:
            raise FormatError(NOT_FETCHED, path=copy.name)
        chunks.append(chunk)
    # A chunk is stored without its last newline.
    return b"\n".join(chunks)


def commits(repository: Repository) -> dict[str, str]:
    """For each checkpoint, the oldest commit that names it. A squashed merge names it again."""
    code = ("--exclude=entire/*", "--branches", "--exclude=*/entire/*", "--remotes")
    log = repository.log(*code, "--grep=Entire-Checkpoint:")
    return {checkpoint: commit.id for commit in log for checkpoint in _TRAILER.findall(commit.message)}


def unfetched(repository: Repository, found: list[Store], checkpoints: Checkpoints) -> list[str]:
    """A warning if recent commits name checkpoints of a store that this clone does not have at all."""
    log = repository.log(f"--max-count={_RECENT_COMMITS}")
    named = {checkpoint for commit in log for checkpoint in _TRAILER.findall(commit.message)}
    if not named:
        return []
    remote = _checkpoint_remote(repository)
    held = {copy.checkpoint for copies in checkpoints.sessions.values() for copy in copies}
    has_own_refs = any(store.ref.startswith(_OWN_REFS) for store in found)
    if not has_own_refs and any(len(id) == _ULID_LENGTH for id in named):
        refspec = "'refs/entire/*:refs/entire/*'"
    # The code's own remote may still have the branch as it was before the team moved it.
    elif not found or (remote and not named & held):
        refspec = f"{_BRANCH}:refs/remotes/{'checkpoints' if remote else 'origin'}/{_BRANCH}"
    else:
        return []
    command = f"git fetch {remote or 'origin'} {refspec}"
    return [f"this clone lacks Entire's checkpoints that its commits name; try `{command}`"]


def _checkpoint_remote(repository: Repository) -> str:
    """The address of the repository that the team keeps its checkpoints in, if that is another one."""
    for name in ("settings.local.json", "settings.json"):
        with suppress(FormatError):
            settings = jsontext.load(peek(repository.folder / ".entire" / name), comments=True)
            host, path = (
                at(settings, f"strategy_options.checkpoint_remote.{it}") for it in ("provider", "repo")
            )
            # It goes into a command that a person will paste.
            if re.fullmatch(r"git(hub|lab) \w[\w.-]*/[\w./-]+", f"{host} {path}"):
                over_ssh = (repository.remote_url() or "").startswith(("git@", "ssh:"))
                return f"git@{host}.com:{path}.git" if over_ssh else f"https://{host}.com/{path}.git"
    return ""


def _folders(repository: Repository, found: list[Store], missing: list[str]) -> Iterator[_Folder]:
    """Each folder once, however many refs hold it. Those that this clone lacks are named in `missing`."""
    seen: set[tuple[object, ...]] = set()
    for store in found:
        ref = store.ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        for path, files in repository.walk(store.tree):
            if store.ref.startswith(_OWN_REFS) and not store.ref.startswith(_SPLIT_REFS):
                checkpoint = store.ref.rpartition("/")[2]
            else:
                checkpoint = "".join(path.split("/")[:2])
            content = (checkpoint, path) if files is None else (checkpoint, *files.values())
            if content in seen:
                continue
            seen.add(content)
            if files is None:
                missing.append(f"{ref}:{path}")
            else:
                yield _Folder(f"{ref}:{path}", checkpoint, (checkpoint, path), files)
