"""What became of a failed call: how the session got past it, what that took, and whose fault it was."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from retro_ledger.failures.causes import Cause
from retro_ledger.failures.shell import Command
from retro_ledger.sessions import changes, speech
from retro_ledger.sessions.changes import Change
from retro_ledger.sessions.trace import Act, Trace
from retro_ledger.sessions.trace import causes_of as causes_of

#: How many calls after a failure a retry is looked for.
_REACH = 8
_FOLDER_OPTIONS = ("-C", "--prefix", "--cwd", "--dir", "--directory", "--manifest-path", "--filter")


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """`lost` is the call that failed and each one after it, until the call that `worked`.

    Where the transcript shows nothing that worked, only the failed call is lost. Where a file was
    `edited` on the way, the edit may be the cure, and the changes mere chance.
    """

    lost: Sequence[Act]
    worked: Act | None
    changes: tuple[Change, ...]
    edited: bool
    #: The same command then passed, with nothing changed.
    flaky: bool
    #: The agent said that the check was red before its change, or went to see whether it was.
    disowned: bool

    @property
    def seen(self) -> bool:
        return self.worked is not None

    @property
    def direct(self) -> bool:
        return len(self.changes) == 1 and not self.edited

    @property
    def needed_no_edit(self) -> bool:
        """Whether the same code passed once it was run in another way or place."""
        return self.direct and self.changes[0].kind in (*changes.OF_ENVIRONMENT, "folder")


def diagnose(trace: Trace, failed: Act, cause: Cause) -> Diagnosis:
    later = [act for act in trace.acts_after(failed, _REACH) if act.turn == failed.turn]
    command = cause.command if failed.commands else None
    worked, retry = _next_success(failed, cause, later)
    between = later[: worked.number - failed.number - 1] if worked else []
    found: tuple[Change, ...] = ()
    edited = False
    if command and worked and retry:
        found = tuple(dict.fromkeys(_changes(failed, command, between, worked, retry)))
        before = worked.commands[: worked.commands.index(retry)]
        edited = any(map(_may_have_edited, between)) or _rewrites(before)
    flaky = not found and _is_flaky(failed, later)
    if flaky:
        found = (Change("again", "again"),)
    return Diagnosis([failed, *between], worked, found, edited, flaky, _is_disowned(trace, failed, cause))


def _next_success(failed: Act, cause: Cause, later: list[Act]) -> tuple[Act | None, Command | None]:
    """The call in which the same thing worked, and its command that did it."""
    if not failed.commands or not cause.command:
        same = (
            act for act in later if (act.call.tool, act.call.text) == (failed.call.tool, failed.call.text)
        )
        return next((act for act in same if not act.causes), None), None
    for act in later:
        retry = next((each for each in act.commands if changes.is_retry(cause.command, each)), None)
        if retry and _got_past(act, cause):
            return act, retry
    for act in later[:4]:
        other = next((each for each in act.commands if changes.replacement(cause.command, each)), None)
        if other and not act.causes and act.call.outcome == "ok":
            return act, other
    return None, None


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
    if not changes.is_retry(command, retry):
        yield from filter(None, [changes.replacement(command, retry)])
        return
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


def _is_flaky(failed: Act, later: list[Act]) -> bool:
    for act in later:
        if _passed_again(failed, act):
            return True
        # A build makes files that a check may have lacked.
        if act.changes or any("build" in command.name for command in act.commands):
            break
    return False


def _passed_again(failed: Act, later: Act) -> bool:
    """Whether the same commands, or wider checks, passed with no filter that could hide their verdict."""
    if later.failure or later.call.outcome != "ok" or later.call.batch == failed.call.batch:
        return False
    if any(command.program in ("grep", "rg", "head") for command in later.commands):
        return False
    first, second = _deeds(failed), _deeds(later)
    # Where the command itself was at fault, leaving a word out of it is a change.
    may_widen = failed.checks and failed.causes[0].nature == "work"
    return 0 < len(first) == len(second) and all(
        one.words == other.words
        or (may_widen and one.name == other.name and set(other.words) <= set(one.words))
        for one, other in zip(first, second, strict=True)
    )


def _deeds(act: Act) -> list[Command]:
    return [each for each in act.commands if not each.only_looks or each.program in ("cd", "export")]


def _is_disowned(trace: Trace, failed: Act, cause: Cause) -> bool:
    if not failed.checks or (cause.command and not cause.command.checks):
        return False

    def is_about_it(act: Act) -> bool:
        """What the agent says after an edit or another failure is about that."""
        return act.call.kind != "edit" and not (act.failure and act.name != failed.name)

    later = trace.acts_after(failed, _REACH)
    about = len(list(takewhile(is_about_it, later)))
    if any(act.checks and act.runs("git stash") for act in later[: about + 1]):
        return True
    until = later[about].call.line if about < len(later) else trace.run.lines
    replies = (reply for reply in trace.replies_after(failed.call, 2) if reply.line <= until)
    return any(speech.says("disowns_failure", reply.text) for reply in replies)
