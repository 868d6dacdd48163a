"""Failures that the exit code does not show, because a pipe or a later command hid it."""

from retro_ledger.failures import lines, shell
from retro_ledger.failures.causes import Cause, causes, speaks
from retro_ledger.failures.problems import NO_TEAM, TeamProblems


def hidden_causes(command: str, output: str, team: TeamProblems = NO_TEAM) -> tuple[Cause, ...] | None:
    """The causes of a call that exited with 0 and yet failed. None when it did not fail."""
    commands = shell.commands(command)
    printed = lines.all_bare(output)
    # Beside a file or a log that was printed, only a signed complaint is this call's own.
    prints = any(each.prints for each in commands)
    can_hide = len(commands) > 1 or any(each.filtered for each in commands)
    complaints = (line for line in printed if lines.starts("complaint", line))
    if can_hide and not prints and (lines.holds("verdict", output) or any(complaints)):
        return causes(command, output, team)
    runs_gh = any(each.program == "gh" for each in commands)
    signed = (
        line for line in printed if speaks(line, commands) or (runs_gh and lines.starts("gh_speaks", line))
    )
    # Some agents run a command inside a script of their own, and record only the script's exit code.
    own = "\n".join(signed if prints else printed if can_hide else [*signed, *complaints])
    found = causes(command, own, team) if own else ()
    sure = [cause for cause in found if cause.title and cause.line and cause.nature != "work"]
    return tuple(cause for cause in sure if _is_own(cause, command, prints=prints)) or None


def _is_own(cause: Cause, command: str, *, prints: bool) -> bool:
    """A printed log may quote a shell too, but then of something that this line does not name."""
    if not speaks(cause.line, shell.commands(command)):
        return cause.nature == "standing"
    subject = cause.subject or cause.line.rpartition(": ")[2]
    return not prints or subject.rpartition("/")[2] in command
