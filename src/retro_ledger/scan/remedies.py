"""The remedy for a cause: the change that cured it in session after session, or else general knowledge."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from retro_ledger.failures import lines, programs
from retro_ledger.failures.causes import Cause
from retro_ledger.iterables import grouped
from retro_ledger.scan.occurrences import WRONG_FOLDER, Occurrence, spread
from retro_ledger.sessions.changes import FORMATTING, Change
from retro_ledger.sessions.trace import Act, Trace

#: What skips a check, forces, takes root or deletes. It may well have worked, but it is never passed on.
_UNSAFE = re.compile(
    r"(?i)\b(?:sudo|doas|rm|rmdir|kill|pkill|killall|chown|777|stash|clean|reset|prune|purge|delete|drop"
    r"|uninstall|remove)\b|force|skip|bypass|unsafe|insecure|dangerous|ignore|disable|no[-_]?(?:verify"
    r"|check|gpg|sign|sandbox|audit|lint|test)|nosum|sign=false|allow[-_]|husky|lefthook|hookspath"
    r"|reject_unauth"
    r"|--admin|--hard|--legacy-peer|--break-system|passwithno|--exclude|--deselect"
    r"|(?<![\w-])-(?-i:[a-z]?f|k|n|D)\b"
)
#: Options that make a command check more.
_STRICT = re.compile(r"check|strict|frozen|locked|race|dry-run|verify|warn|werror|fail|cov|-D\b|--all|--ci")
#: What a program lacks when it is run outside the project's own environment.
_ENVIRONMENT = ("missing-command", "missing-module", "toolchain-version")
#: Advice for whoever keeps the machine. An agent is not told it, and is asked what worked instead.
INSTALL_IT = "Install it where the agent runs, or add its folder to the agent's PATH"
_SENTENCES = {
    "prefix": "Run it through `{}`",
    "variable": "Set `{}` for it",
    "first": "Run `{}` first",
    "program": "Use {}",
    "instead": "Use {}",
    "options": "{}",
    "again": "Run it again: it has passed with nothing changed, so it is flaky",
}


def best_change(found: Sequence[Occurrence]) -> Change | None:
    """The safe change that cured it in half of the sessions that show any, and in a quarter of all."""
    shown = [(id(each.session), change) for each in found for change in _usable(each)]
    alike = grouped(shown, lambda pair: pair[1][:2]).values()
    if not alike:
        return None
    best = max(alike, key=lambda pairs: (len(dict(pairs)), pairs[0][1].kind != "again"))
    votes, sessions = len(dict(best)), spread(found)
    if 2 * votes < len(dict(shown)) or 4 * votes < sessions:
        return None
    spellings = Counter(change for _, change in set(best))
    return min(spellings, key=lambda change: (-spellings[change], len(change.text), change.text))


def cured_by(found: Sequence[Occurrence], change: Change) -> list[Occurrence]:
    """The occurrences that this change followed, however their sessions spelled it."""
    return [each for each in found if any(other[:2] == change[:2] for other in each.diagnosis.changes)]


def learnt(found: Sequence[Occurrence]) -> Change | None:
    """The best change where it can be trusted: several sessions show it, or one leaves no doubt."""
    change = best_change(found)
    if not change:
        return None
    showing = cured_by(found, change)
    if spread(showing) >= 2:
        return change
    return change if any(_beyond_doubt(each, change) for each in showing) else None


def remedy(found: Sequence[Occurrence], cause: Cause, habits: "Habits") -> str | None:
    """`cause` is the commonest among the occurrences."""
    if cause.kind == WRONG_FOLDER:
        return _right_folder(found)
    if cause.remedy and not cause.local:
        return cause.remedy
    change = learnt(found) or habits.wrapper(cause)
    if change and not (change.kind == "again" and cause.remedy):
        return _SENTENCES[change.kind].format(change.text)
    last_resort = INSTALL_IT if cause.kind == "missing-command" else None
    return cause.remedy or _own_advice(found) or last_resort


class Habits:
    """The launchers, such as `uv run`, through which commands have worked."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._launched = [
            (id(trace), command)
            for trace in traces
            for act in trace.shell
            for command in act.commands
            if command.lead[1:] and command.lead[0] in programs.ENVIRONMENTS and _ran(act)
        ]

    def wrapper(self, cause: Cause) -> Change | None:
        """The launcher that would have given the failing command what it lacked."""
        if not cause.command or cause.command.lead[1:]:
            return None
        if cause.kind == "missing-variable":
            # One such call shows where the project keeps its variables.
            uses, needed = [use for use in self._launched if use[1].lead[0] in programs.SECRET_LOADERS], 1
        elif cause.kind in _ENVIRONMENT:
            uses, needed = [use for use in self._launched if use[1].program == cause.command.program], 2
        else:
            return None
        if len(dict(uses)) < needed:
            return None
        commonest = Counter(command.lead[:-1] for _, command in uses).most_common(1)[0][0]
        launcher = " ".join(commonest)
        return None if _UNSAFE.search(launcher) else Change("prefix", commonest[0], launcher)


def _ran(act: Act) -> bool:
    return not act.causes or act.causes[0].nature == "work"


def _usable(occurrence: Occurrence) -> Iterator[Change]:
    cause, diagnosis = occurrence.cause, occurrence.diagnosis
    if diagnosis.edited and (cause.nature == "work" or not cause.title):
        return
    for change in diagnosis.changes:
        # Running fewer tests, or other ones, does not cure a red test.
        dodges = cause.nature == "work" and change.kind in ("options", "instead")
        idle = change.name == FORMATTING and cause.title and cause.kind != "unformatted"
        if change.kind != "folder" and not (dodges or idle) and _is_safe(change):
            yield change


def _is_safe(change: Change) -> bool:
    """Leaving `--force` out is safe, and leaving `--check` out is not."""
    new, _, old = change.text.replace("Leave out", " instead of ").partition(" instead of ")
    return not _UNSAFE.search(new) and not (change.kind == "options" and _STRICT.search(old))


def _beyond_doubt(occurrence: Occurrence, change: Change) -> bool:
    if not occurrence.diagnosis.direct or change.kind in ("again", "instead"):
        return False
    if change.kind == "options":
        flags = re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", change.text)
        return any(flag in occurrence.cause.line for flag in flags)
    return bool(occurrence.cause.title) or len(occurrence.diagnosis.lost) <= 2


def _right_folder(found: Sequence[Occurrence]) -> str:
    places = Counter(each.cause.subject for each in found)
    inner = [f"`cd {place}`" for place, _ in places.most_common(3) if place]
    if len(places) == 1 and inner:
        return f"Run it in its own folder: {inner[0]} from the repository root"
    also = f", then {' or '.join(inner)} where the command needs it" if inner else ""
    return (
        f"Start from the repository root, with `cd` and its absolute path{also}: the shell keeps its folder"
    )


def _own_advice(found: Sequence[Occurrence]) -> str | None:
    """What the error itself says to do, where most occurrences say the same."""
    if len(found) < 2 and found[0].cause.nature != "standing":
        return None
    said = (set(map(lines.advice, map(lines.bare, each.act.call.output.split("\n")))) for each in found)
    advised = Counter(advice for some in said for advice in sorted(some) if advice)
    for advice, count in advised.most_common():
        is_whole = not advice.endswith(":") and advice not in found[0].cause.line[:120]
        if 2 * count > len(found) and (is_whole or found[0].cause.title) and not _UNSAFE.search(advice):
            return f"As the error says: {advice}"
    return None
