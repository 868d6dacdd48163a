"""Turn buffers into retros."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from retro_ledger.capture import envelope, followups
from retro_ledger.capture.pending import Content, Pending, pending, shown
from retro_ledger.errors import InputError, RetroError
from retro_ledger.model import GOOD_NEWS, Entry, Retro, choice
from retro_ledger.store import claims, layout, retros, writing
from retro_ledger.store.blocks import Block
from retro_ledger.text import counted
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


def drain(
    workspace: Workspace,
    agent: str | None,
    *,
    action: str | None = None,
    only: Collection[int] = (),
    dry_run: bool = False,
    seen: Pending | None = None,
    lock_timeout: float = 30,
) -> Drained:
    action = action and choice("drain action", action, ACTIONS)
    seen = seen or pending(workspace, agent)
    save, dismiss = _decide(seen, action, set(only))
    if action in ("task", "plan"):
        workspace.settings  # noqa: B018 - a mistake in the settings must stop us before the buffer is emptied
    result = Drained(left=len(seen.entries) - len(save | dismiss), warnings=tuple(map(str, seen.warnings)))
    saved: dict[int, Entry] = {}
    for content in seen._contents:
        if dry_run:
            result = _take(workspace, content, save, dismiss, action, saved, result, dry_run=True)
        elif content.broken or content.buffer.claim.exists() or (save | dismiss) & content.entries.keys():
            with claims.exclusive(workspace.root, content.buffer, lock_timeout):
                result = _take(workspace, content, save, dismiss, action, saved, result, dry_run=False)
    chosen = [it for number, it in saved.items() if (not only or number in only) and it.kind not in GOOD_NEWS]
    if action in ("task", "plan"):
        return replace(
            result, commands=tuple(followups.command(workspace, action, it) or "" for it in chosen)
        )
    return _encode(workspace, chosen, result) if action == "encode" and not dry_run else result


def _decide(seen: Pending, action: str | None, only: set[int]) -> tuple[set[int], set[int]]:
    """The numbers of the entries to save and to dismiss. Any others stay in the buffer."""
    every = {entry.number for entry in seen.entries}
    if only - every:
        raise InputError(
            f"there is no entry {min(only - every)}; the buffer holds {counted(len(every), 'entry')}"
        )
    if action is None:
        return only or {entry.number for entry in seen.entries if not entry.finding}, set()
    if action == "dismiss":
        return set(), only or every
    if action == "save":
        return only or every, every - (only or every)
    return (only or every) if action == "all" else every, set()


def _take(
    workspace: Workspace,
    content: Content,
    save: set[int],
    dismiss: set[int],
    action: str | None,
    saved: dict[int, Entry],
    result: Drained,
    *,
    dry_run: bool,
) -> Drained:
    # Another drain may have taken some of these while the prompt was open.
    present = Counter(block.key for block in claims.unclaimed(content.buffer))

    def still_there(block: Block) -> bool:
        present[block.key] -= 1
        return present[block.key] >= 0

    entries = {number: pair for number, pair in content.entries.items() if still_there(pair[0])}
    kept = {number: pair for number, pair in entries.items() if number in save}
    dropped = [block for number, (block, _) in entries.items() if number in dismiss]
    broken = list(filter(still_there, content.broken))
    written: dict[str, str] = {}
    if kept:
        document = envelope.wrap(
            workspace, content.buffer, [fields for _, fields in kept.values()], action or "all"
        )
        retro = retros.decode(document, writing.path_for(document), [])
        written[retro.path] = writing.render(document)
        saved |= zip(kept, retro.entries, strict=True)
        result = replace(result, retros=(*result.retros, retro))
    if not dry_run and (kept or dropped or broken):
        workspace.require_enabled()
        claims.take(
            workspace.root, content.buffer, [block for block, _ in kept.values()], dropped + broken, written
        )
    return replace(
        result,
        dismissed=result.dismissed + len(dropped),
        malformed=result.malformed + len(broken),
        set_aside=(
            *result.set_aside,
            *([shown(workspace, content.buffer.aside)] if dropped or broken else []),
        ),
    )


def _encode(workspace: Workspace, entries: list[Entry], result: Drained) -> Drained:
    """One fix for each problem among the entries. They are saved by now, so a failure loses nothing."""
    from retro_ledger.fixes.encode import Request, encode
    from retro_ledger.problems.families import families

    for family in families(entries):
        try:
            done = encode(workspace, [f"{it.retro_id}:{it.id}" for it in family.members], Request())
            result = replace(result, encoded=(*result.encoded, done))
        except RetroError as error:
            result = replace(
                result, warnings=(*result.warnings, f"{family.members[0].ref} stays open: {error}")
            )
    return result


def retire_failed_lessons(workspace: Workspace, result: Drained) -> Drained:
    """New entries may show that a lesson did not help."""
    if not result.retros or not (workspace.root / layout.LESSONS).is_dir():
        return result
    from retro_ledger.lessons.serving import retire_failed
    from retro_ledger.problems.refs import Refs

    return replace(result, warnings=(*result.warnings, *retire_failed(workspace, Refs(workspace).problems)))
