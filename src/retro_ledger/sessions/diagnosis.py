"""What became of a failed call: how the session got past it, what that took, and whose fault it was."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from retro_ledger.failures.causes import Cause
from retro_ledger.failures.shell import Command
from retro_ledger.sessions import changes, speech
from retro_ledger.sessions.changes import Cure, are_alike, attempt, ends_with, from_root, name_of_change
from retro_ledger.sessions.trace import Act, Trace

WRONG_FOLDER = "wrong-folder"
#: How many calls after a failure a retry is looked for, and how many another command for the same job.
_REACH = 10
_REACH_OF_STAND_IN = 4


class Diagnosis(NamedTuple):
    """`cause` is the one given, unless the real one was the folder that the command ran in.

    `lost` is the call that failed and each one after it, until the call that `worked`. Where nothing
    is seen to work, only the failed call is lost. Where a file was `edited` on the way, the edit may
    be what helped, and the `cures` mere chance.
    """

    cause: Cause
    lost: Sequence[Act]
    worked: Act | None
    cures: tuple[Cure, ...]
    edited: bool
    #: The agent said that the check was red before its change, or went to see whether it was.
    disowned: bool

    @property
    def flaky(self) -> bool:
        return any(cure.kind == "again" for cure in self.cures)

    @property
    def direct(self) -> bool:
        """Whether one change, and nothing else, lies between failing and working."""
        return len(self.cures) == 1 and not self.edited


def diagnose(trace: Trace, failed: Act, cause: Cause) -> Diagnosis:
    later = [act for act in trace.acts_after(failed, _REACH) if act.turn == failed.turn]
    worked, retry = _next_success(failed, cause, later)
    cures = list(_cures(trace, failed, cause, later, worked, retry)) if worked and retry else []
    if cause.kind == "missing-path":
        cause = _with_whole_path(trace, failed, cause)
        found_in, right_path = _right_path(trace, failed, cause, later)
        if right_path and not any(cure.kind == "folder" for cure in cures):
            worked, cures = worked or found_in, [right_path]
    between = [act for act in later if worked and act.number < worked.number]
    before = worked.commands[: worked.commands.index(retry)] if worked and retry else ()
    ran = [*(command for act in between for command in act.commands), *before]
    edited = any(map(changes.edits, ran)) or any(act.changes and not act.commands for act in between)
    if worked and retry and not cures:
        if wrapped := changes.wrapping(failed, worked):
            cures = [wrapped]
        elif not edited and _is_flaky(cause.command, between, worked, retry):
            cures = [Cure("again", "", "", failed.call.text, worked.call.text)]
    folder = _right_folder(trace, failed, cause, cures, edited=edited)
    return Diagnosis(
        cause=_wrong_folder(cause, folder) if folder is not None else cause,
        lost=[failed, *between],
        worked=worked,
        cures=tuple(dict.fromkeys(cures)),
        edited=edited,
        disowned=_is_disowned(trace, failed, cause),
    )


def _next_success(failed: Act, cause: Cause, later: list[Act]) -> tuple[Act | None, Command | None]:
    """The call in which the same thing worked, and its command that did it."""
    # A call that was sent together with the failed one is no answer to it.
    later = [act for act in later if act.call.batch != failed.call.batch]
    if not cause.command or not cause.command.typed:
        same = (act for act in later if act.call.tool == failed.call.tool and not act.causes)
        return next((act for act in same if act.call.text == failed.call.text), None), None
    # A run on other files may be a step on the way, so the very same job is looked for first.
    searches = [(changes.is_same_job, _REACH), (changes.is_retry, _REACH)]
    searches.append((changes.stands_in, _REACH_OF_STAND_IN))
    if cause.kind in ("missing-task", "bad-subcommand"):
        searches.append((changes.is_other_task, _REACH_OF_STAND_IN))
    for is_same, reach in searches:
        for act in later[:reach]:
            retry = next((each for each in act.commands if is_same(cause.command, each)), None)
            if retry and _got_past(act, cause):
                return act, retry
    return None, None


def _got_past(act: Act, cause: Cause) -> bool:
    """A retry that fails with a red test has still got past a missing tool."""
    if not act.causes:
        # After `||`, the exit code is that of another command.
        return act.call.outcome == "ok" and "||" not in act.call.text
    is_another = all(other.kind != cause.kind for other in act.causes)
    return cause.nature == "standing" and is_another and not act.causes[0].is_missing


def _cures(
    trace: Trace, failed: Act, cause: Cause, later: list[Act], act: Act, retry: Command
) -> Iterator[Cure]:
    """All that changed between the failed command and its retry, which is in `act`."""
    assert cause.command
    project = trace.run.project
    tried, worked = attempt(failed, cause.command, project), attempt(act, retry, project)
    if not changes.is_retry(cause.command, retry):
        yield Cure("instead", tried.text, worked.text, tried.text, worked.text, retry.name.partition("/")[0])
        return
    differences = list(changes.differences(tried, worked))
    answer = None if cause.title else changes.answer_to(cause.line, differences)
    if answer:
        yield answer
        return
    own = {each.words for each in failed.commands}

    def preparations(call: Act, commands: Sequence[Command]) -> list[Cure]:
        steps = (attempt(call, each, project) for each in commands if each.words not in own)
        return [cure for step in steps if (cure := changes.preparation(step, tried, worked))]

    for earlier in later[: later.index(act)]:
        yield from () if earlier.causes else preparations(earlier, earlier.commands)
    together = preparations(act, act.commands[: act.commands.index(retry)])
    if len(together) > 1:
        # Steps in one line belong together, as `source nvm.sh && nvm use` do.
        steps = " && ".join(cure.worked.removesuffix(f" && {worked.text}") for cure in together)
        together = [together[-1]._replace(kind="first", new=steps, worked=f"{steps} && {worked.text}")]
    yield from together
    yield from differences
    if act.call.escalated and not failed.call.escalated:
        yield Cure("escalated", "", "", tried.text, worked.text, "escalated")
    if worked.folder != tried.folder and _is_inside(worked.folder):
        yield Cure("folder", tried.folder, worked.folder, tried.text, worked.text, worked.folder)


def _is_inside(path: str) -> bool:
    return not path.startswith(("/", "~", "..")) and "$" not in path


def _with_whole_path(trace: Trace, failed: Act, cause: Cause) -> Cause:
    """A key holds a path's last parts. The path from the root is also the same in every checkout."""
    if any(cause.subject in command.args for command in failed.commands):
        return cause
    project = trace.run.project
    printed = [from_root(path, project) for path in re.findall(r"(?<![^\s'\"])/[^\s'\":]+", cause.line)]
    for path in filter(_is_inside, [*_paths(failed, project), *printed]):
        if ends_with(path, cause.subject) or ends_with(cause.subject, path):
            title, remedy = (it.replace(cause.subject, path) for it in (cause.title, cause.remedy))
            return cause._replace(subject=path, title=title, remedy=remedy)
    return cause


def _right_path(trace: Trace, failed: Act, cause: Cause, later: list[Act]) -> tuple[Act | None, Cure | None]:
    """The next call that used a file of the missing one's name elsewhere, or of a like name beside it."""
    project, missing = trace.run.project, cause.subject
    folder, name = posixpath.split(missing)
    tried = _paths(failed, project)
    for act in later:
        only_used = not act.causes and act.call.outcome == "ok" and not act.changes
        for path in _paths(act, project) if only_used else ():
            is_beside = posixpath.dirname(path) == folder and are_alike(name, posixpath.basename(path))
            if path not in tried and (is_beside or ends_with(path, name)):
                slip = f"{name_of_change([path], [missing])} for {name_of_change([missing], [path])}"
                return act, Cure("path", missing, path, failed.call.text, act.call.text, slip)
    return None, None


def _paths(act: Act, project: str) -> list[str]:
    """The words of a call that may be paths."""
    words = [word for command in act.commands for word in changes.operands(command)]
    typed = [act.call.text] if act.call.kind in ("read", "edit") else words
    return [from_root(word, project) for word in typed if re.fullmatch(r"[^*\n]*[/.\\][^*\n]*", word[:300])]


def _right_folder(trace: Trace, failed: Act, cause: Cause, cures: list[Cure], *, edited: bool) -> str | None:
    """Where the command should have run, if that was elsewhere. Empty where the session does not show it."""
    if not failed.commands or not cause.command or (cause.title and not cause.misplaced):
        return None
    moved_to = next((cure.new for cure in cures if cure.kind == "folder"), None)
    if moved_to is not None:
        changed_more = any(cure.of_environment for cure in cures)
        is_sure = (cause.misplaced and not changed_more) or (len(cures) == 1 and not edited)
        return moved_to if is_sure else None
    if cause.kind == "no-project-file":
        return ""
    here = from_root(failed.call.folder or ".", trace.run.project)
    if here == "." or not _is_inside(here):
        return None
    # An earlier call left the shell in a subfolder. Was this command written for the root?
    if cause.kind == "missing-task":
        return "." if attempt(failed, cause.command, trace.run.project).folder == here else None
    is_from_root = cause.kind == "missing-path" and cause.subject.partition("/")[0] in _top_folders(trace)
    return "." if is_from_root and f"{trace.run.project}/{cause.subject}" not in cause.line else None


def _top_folders(trace: Trace) -> set[str]:
    """What the session shows to be at the project's root."""
    files = {act.call.text for act in trace.acts if act.call.kind in ("read", "edit") and not act.causes}
    inside = files | {act.call.folder for act in trace.shell}
    return {from_root(path, trace.run.project).partition("/")[0] for path in inside if path}


def _wrong_folder(cause: Cause, folder: str) -> Cause:
    which = folder.strip("./") if folder else f"for {cause.subject}"
    return cause._replace(
        key=f"{WRONG_FOLDER} {which}".strip(),
        title="Commands are run from the wrong folder",
        remedy="" if folder else cause.remedy,
        nature="standing",
        kind=WRONG_FOLDER,
        subject=folder,
    )


def _is_flaky(command: Command | None, between: list[Act], worked: Act, retry: Command) -> bool:
    """Whether the very same command passed, with nothing done between and no filter to hide its verdict."""
    # A server's tool may edit.
    acted = any(act.changes or act.name.startswith("mcp") for act in between)
    filtered = any(each.program in ("grep", "rg", "head") for each in worked.commands)
    return command is not None and retry.words == command.words and not (acted or filtered or worked.causes)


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
