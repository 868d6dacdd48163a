"""How a session got past a failure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from retro_ledger.failures.causes import Cause
from retro_ledger.failures.shell import Command
from retro_ledger.sessions import changes
from retro_ledger.sessions.changes import Change
from retro_ledger.sessions.trace import Act, Trace

#: How many calls after a failure a retry is looked for.
_REACH = 8
_FOLDER_OPTIONS = ("-C", "--prefix", "--cwd", "--dir", "--directory", "--manifest-path", "--filter")


@dataclass(frozen=True, slots=True)
class Recovery:
    """`lost` is the call that failed and each one after it until the same thing worked.

    Where a file was `edited` on the way, the edit may be the cure, and the changes mere chance.
    """

    lost: Sequence[Act]
    changes: tuple[Change, ...] = ()
    edited: bool = False
    #: Whether the transcript shows the same thing working. If not, only the failed call is `lost`.
    seen: bool = True

    @property
    def direct(self) -> bool:
        return len(self.changes) == 1 and not self.edited

    @property
    def was_chance(self) -> bool:
        """Whether the very same command then passed."""
        return any(change.kind == "again" for change in self.changes)

    @property
    def needed_no_edit(self) -> bool:
        """Whether the same code passed once it was run in another way or place."""
        return self.direct and self.changes[0].kind in (*changes.OF_ENVIRONMENT, "folder")


def recovery(trace: Trace, failed: Act, cause: Cause) -> Recovery:
    later = [act for act in trace.acts_after(failed, _REACH) if act.turn == failed.turn]
    if not failed.commands or not cause.command:
        return _of_tool(failed, later)
    between: list[Act] = []
    for act in later:
        retry = next((each for each in act.commands if changes.is_retry(cause.command, each)), None)
        if retry and _got_past(act, cause):
            found = tuple(dict.fromkeys(_changes(failed, cause.command, between, act, retry)))
            edited = any(map(_may_have_edited, between)) or _rewrites(
                act.commands[: act.commands.index(retry)]
            )
            if not found and not edited and retry.args == cause.command.args:
                found = (Change("again", "again"),)
            return Recovery([failed, *between], found, edited)
        between.append(act)
    return _replaced(failed, cause.command, later)


def folder_of(act: Act, command: Command) -> str:
    """Where the call says that the command is to run. Empty when it does not say."""
    for option, value in zip(command.args, command.args[1:], strict=False):
        if option in _FOLDER_OPTIONS and not command.only_looks:
            return value
    before = act.commands[: act.commands.index(command)] if command in act.commands else ()
    return next((each.args[-1] for each in reversed(before) if each.program == "cd" and each.args), "")


def _got_past(act: Act, cause: Cause) -> bool:
    """A retry that fails with a red test has still got past a missing tool."""
    if any(other.key == cause.key for other in act.causes):
        return False
    if act.causes:
        return cause.nature == "standing" and act.causes[0].nature in ("work", "unknown")
    hides_failure = "2>/dev/null" in act.call.text and "||" in act.call.text
    return act.call.outcome == "ok" and not hides_failure


def _changes(failed: Act, command: Command, between: list[Act], act: Act, retry: Command) -> Iterator[Change]:
    done = [each for other in between if not other.causes for each in other.commands]
    done += act.commands[: act.commands.index(retry)]
    new = [each for each in done if each.words not in {old.words for old in failed.commands}]
    own = [*changes.preparations(new), *changes.differences(command, retry)]
    yield from own
    if any(change.kind != "options" for change in own):
        return
    moved_to = folder_of(act, retry) or next((each.args[-1] for each in done if _is_cd(each)), "")
    if moved_to and moved_to != folder_of(failed, command):
        yield Change("folder", "folder", moved_to)
    elif not moved_to and act.call.folder != failed.call.folder:
        yield Change("folder", "folder", act.call.folder)


def _may_have_edited(act: Act) -> bool:
    return _rewrites(act.commands) if act.commands else act.changes


def _rewrites(commands: Sequence[Command]) -> bool:
    doers = [each for each in commands if not each.only_looks and not each.checks]
    return any(not list(changes.preparations([each])) for each in doers)


def _is_cd(command: Command) -> bool:
    return command.program == "cd" and bool(command.args)


def _replaced(failed: Act, command: Command, later: list[Act]) -> Recovery:
    for index, act in enumerate(later[:4]):
        found = [changes.replacement(command, each) for each in act.commands]
        if any(found) and not act.causes and act.call.outcome == "ok":
            return Recovery([failed, *later[:index]], tuple(filter(None, found))[:1])
    return Recovery([failed], seen=False)


def _of_tool(failed: Act, later: list[Act]) -> Recovery:
    for index, act in enumerate(later):
        if (act.call.tool, act.call.text) == (failed.call.tool, failed.call.text) and not act.causes:
            return Recovery([failed, *later[:index]])
    return Recovery([failed], seen=False)
