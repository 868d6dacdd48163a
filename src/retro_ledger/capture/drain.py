"""Turn buffers into retros, and hand entries on to planning tools or to `encode`."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retro_ledger.capture.findings import noted
from retro_ledger.capture.pending import Content, Pending, own, pending, seen_at
from retro_ledger.errors import InputError, RetroError
from retro_ledger.iterables import Progress, grouped
from retro_ledger.model import GOOD_NEWS, Entry, Retro, choice
from retro_ledger.store import layout, retros, writing
from retro_ledger.store.retros import Fields, text_of
from retro_ledger.store.unsaved import buffers, claims, unreviewed
from retro_ledger.store.unsaved.blocks import Block
from retro_ledger.store.unsaved.buffers import Buffer
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted, one_line, printable
from retro_ledger.workspace import Workspace

if TYPE_CHECKING:
    from retro_ledger.fixes.encode import Encoded

ACTIONS = ("all", "save", "task", "plan", "encode", "dismiss")


@dataclass(frozen=True, slots=True, kw_only=True)
class Drained:
    """`set_aside` names the ignored files that keep dismissed and malformed entries.

    `left` counts the entries that stay in the buffer. `commands` are the lines of `task` and `plan`.
    """

    retros: tuple[Retro, ...] = ()
    dismissed: int = 0
    malformed: int = 0
    left: int = 0
    set_aside: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    encoded: tuple["Encoded", ...] = ()
    warnings: tuple[str, ...] = ()


class _Decision(NamedTuple):
    action: str
    save: set[int]
    dismiss: set[int]


class _Taken(NamedTuple):
    """What left one buffer. `saved` has the entries by their numbers in the list."""

    retros: list[Retro]
    saved: dict[int, Entry]
    dismissed: int
    malformed: int
    aside: Path
    warnings: list[str]


def drain(
    workspace: Workspace,
    agent: str | None,
    *,
    action: str | None = None,
    only: Collection[int] = (),
    dry_run: bool = False,
    seen: Pending | None = None,
    lock_timeout: float = 30,
    progress: Progress | None = None,
) -> Drained:
    action = action and choice("drain action", action, ACTIONS)
    seen = seen or pending(workspace, agent, progress=progress)
    save, dismiss = _decide(seen, action, set(only))
    repeats = set() if only else _repeats(workspace, seen, save)
    decision = _Decision(action or "all", save - repeats, dismiss | repeats)
    if action in ("task", "plan"):
        workspace.settings  # noqa: B018 - a mistake in the settings must stop us before the buffer is emptied
    workspace.require_enabled()
    rescued = [] if dry_run else _rescue(workspace, lock_timeout)
    taken = []
    for content in seen._contents:
        decided = (decision.save | decision.dismiss) & content.entries.keys()
        if dry_run:
            taken.append(_take(workspace, content, decision, progress, dry_run=True))
        elif decided or content.broken or content.buffer.claim.exists():
            with claims.exclusive(workspace.root, content.buffer, lock_timeout):
                taken.append(_take(workspace, content, decision, progress, dry_run=False))
    result = Drained(
        retros=(*rescued, *(retro for each in taken for retro in each.retros)),
        dismissed=sum(each.dismissed for each in taken),
        malformed=sum(each.malformed for each in taken),
        left=len(seen.entries) - len(decision.save | decision.dismiss),
        set_aside=tuple(
            files.shown(each.aside, workspace.root) for each in taken if each.dismissed or each.malformed
        ),
        warnings=(*map(str, seen.warnings), *dict.fromkeys(it for each in taken for it in each.warnings)),
    )
    if repeats:
        findings = counted(len(repeats), "finding")
        result = _warned(result, f"{findings} gave way to a note of the same incident")
    saved = {number: entry for each in taken for number, entry in each.saved.items()}
    chosen = [saved[number] for number in sorted(saved) if not only or number in only]
    chosen = [entry for entry in chosen if entry.kind not in GOOD_NEWS]
    if action in ("task", "plan"):
        commands = (_follow_up(workspace, action, entry) or "" for entry in chosen)
        return replace(result, commands=tuple(commands))
    if action == "encode" and not dry_run:
        return _encode(workspace, chosen, result)
    return result


def _warned(result: Drained, *warnings: str) -> Drained:
    return replace(result, warnings=(*result.warnings, *warnings))


def _decide(seen: Pending, action: str | None, only: set[int]) -> tuple[set[int], set[int]]:
    """The numbers of the entries to save, and of those to dismiss. Any others stay in the buffer."""
    every = {entry.number for entry in seen.entries}
    if unknown := only - every:
        raise InputError(f"there is no entry {min(unknown)}; the buffer holds {counted(len(every), 'entry')}")
    chosen = only or every
    match action:
        case None:
            return only or {entry.number for entry in seen.entries if not entry.finding}, set()
        case "all":
            return chosen, set()
        case "save":
            return chosen, every - chosen
        case "dismiss":
            return set(), chosen
        case _:
            return every, set()


def _repeats(workspace: Workspace, seen: Pending, saving: set[int]) -> set[int]:
    """The numbers of the findings whose incident is also in a note that is about to be saved."""
    findings = {entry.number for entry in seen.entries if entry.finding}
    if not findings or not saving - findings:
        return set()
    entries = {
        number: unreviewed.as_entry(unreviewed.Unsaved(content.buffer.agent, fields), 1, workspace.now())
        for content in seen._contents
        for number, (_, fields) in content.entries.items()
    }
    notes = [entries[number] for number in saving - findings]
    repeated = noted([entries[number] for number in findings], notes)
    return {number for number in findings if entries[number].finding in repeated}


def _take(
    workspace: Workspace, content: Content, decision: _Decision, progress: Progress | None, *, dry_run: bool
) -> _Taken:
    # Another drain may have taken some of these while the prompt was open.
    present = Counter(block.key for block in claims.unclaimed(content.buffer))

    def still_there(block: Block) -> bool:
        present[block.key] -= 1
        return present[block.key] >= 0

    blocks = {number: block for number, (block, _) in content.entries.items() if still_there(block)}
    kept = {number: content.entries[number][1] for number in blocks if number in decision.save}
    dismissed = [block for number, block in blocks.items() if number in decision.dismiss]
    broken = list(filter(still_there, content.broken))
    sessions = list(grouped(kept, lambda number: text_of(own(kept[number]), "session")).values())
    entries = [[kept[number] for number in numbers] for numbers in sessions]
    warnings: list[str] = []
    documents = _as_retros(workspace, content.buffer, entries, decision.action, warnings) if kept else []
    new = [retros.decode(document, writing.path_for(document), []) for document in documents]
    if not dry_run and (kept or dismissed or broken):
        texts = {writing.path_for(document): writing.render(document) for document in documents}
        workspace.require_enabled()
        saving = [blocks[number] for number in kept]
        claims.take(workspace.root, content.buffer, saving, dismissed + broken, texts, progress)
    saved: dict[int, Entry] = {}
    for numbers, retro in zip(sessions, new, strict=True):
        saved |= zip(numbers, retro.entries, strict=True)
    return _Taken(new, saved, len(dismissed), len(broken), content.buffer.aside, warnings)


def _rescue(workspace: Workspace, lock_timeout: float) -> list[Retro]:
    """Bring back the retros that were deleted with a linked worktree."""
    try:
        names = buffers.rescue(workspace.root, workspace.top, lock_timeout)
    except git.UnusableError:
        return []  # The copies stay until git can say whether a branch has them.
    return [retros.read(workspace.root, name, []) for name in names]


def _encode(workspace: Workspace, entries: list[Entry], result: Drained) -> Drained:
    """One fix for each problem among the entries. They are saved by now, so a failure loses nothing."""
    from retro_ledger.fixes.encode import EncodeOptions, encode
    from retro_ledger.problems.groups import groups

    for group in groups(entries):
        try:
            done = encode(workspace, [f"{it.retro_id}:{it.id}" for it in group.members], EncodeOptions())
            result = replace(result, encoded=(*result.encoded, done))
        except RetroError as error:
            result = _warned(result, f"{group.members[0].ref} stays open: {error}")
    return result


def retire_failed_lessons(workspace: Workspace, result: Drained) -> Drained:
    """New entries may show that a lesson did not help."""
    if not result.retros or not (workspace.root / layout.LESSONS).is_dir():
        return result
    from retro_ledger.advice.lessons import retire_failed
    from retro_ledger.problems.problems import Refs

    return _warned(result, *retire_failed(workspace, Refs(workspace).problems))


def _as_retros(
    workspace: Workspace, buffer: Buffer, sessions: list[list[Fields]], action: str, warnings: list[str]
) -> list[Fields]:
    """A document for each session's entries."""
    every = [own(entry) for entries in sessions for entry in entries]
    bases, current_branch = {}, None
    if workspace.top:
        try:
            bases = _bases(workspace.root, (text_of(fields, "commit") or "" for fields in every))
            current_branch = git.head(workspace.root)[1]
        except git.UnusableError as error:
            warnings.append(f"the entries are saved without their place in git's history, because {error}")
    for fields in every:
        if found := bases.get(text_of(fields, "commit") or ""):
            fields["bases"] = found
    documents = []
    for entries in sessions:
        branch = text_of(own(entries[-1]), "branch")
        times = list(map(seen_at, entries))
        if all("finding" in own(entry) for entry in entries):
            # A scan may be of long ago, so nothing of today applies.
            plan = _plan("", branch)
        else:
            plan = _plan(workspace.start.as_posix(), branch if buffer.orphan else current_branch)
            times.append(max(workspace.now(), *times))
        summary = f"retro drain: session-end save ({counted(len(entries), 'entry')})"
        header = writing.new_retro(buffer.agent, times, summary, entries, plan_id=plan)
        bubble = {"bubble_action": "all-save" if action == "all" else action}
        documents.append(header | {"system": {"compound": bubble}})
    return documents


def _plan(folder: str, branch: str | None) -> str | None:
    found = re.search(r"/docs/plans/(\d+-[^/]+)", folder) or re.fullmatch(r"(\d+-.+)", branch or "")
    return printable(found[1]) if found else None


def _bases(root: Path, names: Iterable[str]) -> dict[str, list[str]]:
    """Where each commit left the trunk, unless it is on it. That is still known after a squash."""
    repository = Repository(root)
    commits = repository.known_commits(names)
    trunks = repository.trunks()[:4] if commits else []
    found: dict[str, list[str]] = {name: [] for name in commits}
    for trunk in trunks:
        off_trunk = set(repository.ask("rev-list", "--stdin", lines=[*commits.values(), f"^{trunk}"]).split())
        for name, commit in commits.items():
            base = repository.ask("merge-base", commit, trunk) if commit in off_trunk else None
            if base and base not in found[name]:
                found[name].append(base)
    return found


def follow_ups(workspace: Workspace, action: str, names: Sequence[str]) -> tuple[str, ...]:
    """A problem is spoken for by its most typical entry."""
    from retro_ledger.problems.problems import Refs

    refs = Refs(workspace)
    return tuple(filter(None, (_follow_up(workspace, action, refs.entries([name])[0]) for name in names)))


def _follow_up(workspace: Workspace, action: str, entry: Entry) -> str | None:
    """The `task` or `plan` line for an entry. Good news needs neither."""
    if entry.kind in GOOD_NEWS:
        return None
    commands, description = workspace.settings.commands, one_line(entry.description)
    if action == "plan":
        idea = " — ".join(filter(None, (description, one_line(entry.suggested_encoding or ""))))
        return f"{commands.plan} {shlex.quote(idea)}"
    target = ["--target", one_line(entry.target)] if entry.target else []
    return f"{commands.task} {shlex.join(['--description', description, *target])}"
