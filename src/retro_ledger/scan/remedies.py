"""The remedy for a problem: the change that cured it in session after session, or else general advice."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.advice.guard import objection
from retro_ledger.failures import lines, shell
from retro_ledger.failures.causes import Cause
from retro_ledger.iterables import grouped
from retro_ledger.redact import scrub
from retro_ledger.scan.occurrences import Occurrence, spread
from retro_ledger.sessions.changes import FORMATTING, QUOTES, Cure
from retro_ledger.sessions.diagnosis import WRONG_FOLDER
from retro_ledger.sessions.trace import Trace

_KNOWN, _SENTENCES = known.load("scan")["cures"], known.load("scan")["sentences"]
#: A longer command would have to be cut, and then would not run.
_LONGEST_COMMAND = 120


class Remedy(NamedTuple):
    """`proven` means that sessions were seen to get past the problem in this way. Otherwise it is advice."""

    text: str | None
    proven: bool = False
    cure: Cure | None = None


class Habits:
    """How commands have worked in these sessions, where that is through a launcher or by a path."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._traces = traces

    @cached_property
    def _uses(self) -> list[tuple[int, shell.Command]]:
        return [
            (id(trace), command)
            for trace in self._traces
            for act in trace.shell
            for command in act.commands
            if command.lead[0] in shell.ENVIRONMENTS or "/" in command.lead[-1]
            if (not act.failure or act.failure.nature == "work") and "||" not in act.call.text
        ]

    def cure(self, cause: Cause) -> Cure | None:
        """The way to start the failing program that would have given it what it lacked."""
        failed = cause.command
        if not failed or failed.lead != (failed.program,):
            return None
        if cause.kind == "missing-variable":
            # One such call shows where the project keeps its variables.
            uses, needed = [use for use in self._uses if use[1].lead[0] in shell.SECRET_LOADERS], 1
        elif cause.kind in ("missing-command", "missing-module", "toolchain-version"):
            uses, needed = [use for use in self._uses if use[1].program == failed.program], 2
        else:
            return None
        uses = [(session, command) for session, command in uses if command.lead != (command.program,)]
        if len(dict(uses)) < needed:
            return None
        *launcher, program = Counter(command.lead for _, command in uses).most_common(1)[0][0]
        new, rest = " ".join(launcher) or program, failed.name.removeprefix(failed.program)
        if launcher:
            return Cure("launcher", "", new, failed.name, f"{new} {failed.name}")
        return Cure("program", failed.program, new, failed.name, new + rest)


def remedy(found: Sequence[Occurrence], cause: Cause, habits: Habits) -> Remedy:
    """`cause` is the commonest among the occurrences."""
    placed = [each for each in found if each.cause.kind == WRONG_FOLDER and each.cause.subject]
    if cause.kind == WRONG_FOLDER and placed:
        return _right_folder(placed)
    best = best_cure(found)
    cure = best if best and _is_trusted(found, best) else habits.cure(cause)
    if not cure or not _is_safe(cure) or (cure.kind == "again" and cause.remedy):
        return Remedy(_advice(found, cause))
    cure = _shareable(cure)
    if not has_general_cure(cause):
        return Remedy(_sentence(cure), True, cure)
    # The sessions bear the general cure out, or add to it.
    mention = cure.name if cure.name in (QUOTES, "escalated") else f"`{cure.new or cure.old}`"
    if mention in cause.remedy:
        return Remedy(cause.remedy, True, cure)
    agreeing = [each for each in found if any(other.new == cure.new for other in _usable(each))]
    if spread(agreeing) >= 2:
        return Remedy(f"{_sentence(cure)}. In general: {cause.remedy}", True, cure)
    return Remedy(cause.remedy)


def has_general_cure(cause: Cause) -> bool:
    """Whether the same thing cures its message in every project."""
    return bool(cause.remedy) and not cause.local and cause.nature != "work" and cause.kind != "missing-path"


def best_cure(found: Sequence[Occurrence]) -> Cure | None:
    """The safe change that cured it in half of the sessions that show any, and in a quarter of all."""
    shown = [each for each in found if any(_usable(each))]
    cure = _commonest(shown)
    if not cure:
        return None
    votes = spread(cured_by(found, cure))
    # A failure that edits cure as often is not flaky.
    edited = [each for each in found if each.diagnosis.edited]
    if cure.kind == "again" and 2 * votes <= spread(shown + edited):
        return None
    return cure if 2 * votes >= spread(shown) and 4 * votes >= spread(found) else None


def cured_by(found: Sequence[Occurrence], cure: Cure) -> list[Occurrence]:
    """The occurrences that this change followed, however their sessions spelled it."""
    return [it for it in found if (cure.kind, cure.name) in {(each.kind, each.name) for each in _usable(it)}]


def _commonest(found: Sequence[Occurrence]) -> Cure | None:
    """The change that most sessions made, as most of them spelled it, in its shortest command."""
    made = [(id(each.session), cure) for each in found for cure in _usable(each)]
    alike = grouped(made, lambda pair: (pair[1].kind, pair[1].name)).values()
    best = max(alike, key=lambda pairs: (len(dict(pairs)), pairs[0][1].kind != "again"), default=[])
    spellings = Counter(new for _, new in {(session, cure.new) for session, cure in best})
    cures = (cure for _, cure in best)

    def merit(cure: Cure) -> tuple[object, ...]:
        # `mise exec --` holds for every program, and `mise exec jq --` for one.
        is_for_one = cure.kind == "launcher" and cure.failed.partition(" ")[0] in cure.new
        return is_for_one, -spellings[cure.new], len(cure.new), len(cure.worked), cure

    return min(cures, key=merit, default=None)


def _usable(occurrence: Occurrence) -> Iterator[Cure]:
    """The changes that can have been the cure, and may be passed on."""
    cause, diagnosis = occurrence.cause, occurrence.diagnosis
    for cure in diagnosis.cures:
        if cause.nature == "work" and cure.kind != "path":
            # Running fewer tests, other ones or a new snapshot does not cure a red test.
            adds_option = cure.kind == "arguments" and not cure.old and re.match(_KNOWN["setting"], cure.new)
            fits = not diagnosis.edited and bool(cure.of_environment or adds_option or cure.kind == "again")
        elif cure.name == FORMATTING and cause.title:
            fits = cause.kind == "unformatted"
        else:
            is_in_the_command = cure.kind in ("launcher", "variable", "program")
            fits = bool(cause.title) or not diagnosis.edited or is_in_the_command
        if fits and cure.kind != "folder" and _is_safe(cure):
            yield cure


def _is_safe(cure: Cure) -> bool:
    """Leaving `--force` out is safe, and leaving `--check` out is not."""
    drops_check = (
        cure.kind == "arguments" and re.search(_KNOWN["strict"], cure.old) and cure.old not in cure.new
    )
    can_be_quoted = len(cure.new) <= _LONGEST_COMMAND and not re.search(r"[\n`]", cure.new)
    return can_be_quoted and not drops_check and not objection(cure.new, "session")


def _is_trusted(found: Sequence[Occurrence], cure: Cure) -> bool:
    """Whether several sessions show the cure, or one leaves no doubt."""
    showing = cured_by(found, cure)
    return spread(showing) >= 2 or any(_leaves_no_doubt(each, cure) for each in showing)


def _leaves_no_doubt(occurrence: Occurrence, cure: Cure) -> bool:
    diagnosis, output = occurrence.diagnosis, occurrence.act.call.output
    if not diagnosis.direct or cure.kind == "again" or occurrence.cause.nature == "work":
        return False
    at_once = sum(act.changes or act.checks for act in diagnosis.lost[1:]) <= 1
    if cure.kind == "path":
        return PurePosixPath(cure.old).stem == PurePosixPath(cure.new).stem
    if cure.kind == "instead":
        return cure.name in output
    if cure.kind == "arguments":
        # Another file or number is another job, where another option is another way to do it.
        return at_once and (cure.name == QUOTES or cure.name.removeprefix("without ").startswith("-"))
    return at_once or bool(occurrence.cause.title)


def _advice(found: Sequence[Occurrence], cause: Cause) -> str | None:
    """What a person may try where no cure is proven. No agent is told that it worked."""
    if has_general_cure(cause):
        return cause.remedy
    is_missing = cause.kind == "missing-command"
    general = cause.remedy or (_SENTENCES["install"] if is_missing else _printed_advice(found))
    unedited = (each for each in found if not each.diagnosis.edited and not each.diagnosis.flaky)
    shown = [each for each in unedited if any(_usable(each))]
    cure = _commonest(shown) if 4 * spread(shown) >= spread(found) else None
    if not cure or (general and f"`{cure.new or cure.old}`" in general):
        return general or None
    once = _sentence(_shareable(cure))
    return f"{general}. One session's way: {once[0].lower()}{once[1:]}".removeprefix(". ")


def _printed_advice(found: Sequence[Occurrence]) -> str:
    """What the error itself says to do, where most occurrences say the same."""
    advised = Counter[str]()
    for each in found:
        matches = (lines.holds("advice", line) for line in lines.all_bare(each.act.call.output))
        advised.update(sorted({match[1] for match in matches if match}))
    for advice, count in advised.most_common() if len(found) > 1 else ():
        is_plain = not re.search(r"://|\||:$", advice)
        if is_plain and 2 * count > len(found) and not objection(advice, "session"):
            return f"The error says: {advice.rstrip('.')}"
    return ""


def _shareable(cure: Cure) -> Cure:
    old, new, failed, worked = map(_scrubbed, (cure.old, cure.new, cure.failed, cure.worked))
    return cure._replace(old=old, new=new, failed=failed, worked=worked)


def _scrubbed(command: str) -> str:
    """Without secrets or a home folder. A shell does not expand `~` inside quotes or a longer word."""
    double_quoted = re.sub(r"'(~/[^'$]*)'", r'"\1"', scrub(command))
    return re.sub(r'(?<=["=:])~(?=/)', "$HOME", double_quoted)


def _sentence(cure: Cure) -> str:
    # A variable that the session set earlier would be empty.
    rest = cure.worked.replace(cure.new, "")
    runs = len(cure.worked) <= _LONGEST_COMMAND and not re.search(r"[\n`$]", rest)
    is_shown = rest and runs and not objection(cure.worked, "session")
    example = f", as in `{cure.worked}`" if is_shown else ""
    form: str = cure.kind
    if cure.kind == "first" and re.match(_KNOWN["of_shell"], cure.new):
        form = "first_in_shell"
    elif cure.name == QUOTES:
        form = QUOTES
    elif cure.old and not cure.new:
        form = "dropped"
    elif cure.old and cure.kind != "path":
        form = "replaced" if len(cure.old) <= _LONGEST_COMMAND else "instead"
    return str(_SENTENCES[form]).format(old=cure.old, new=cure.new, example=example)


def _right_folder(found: Sequence[Occurrence]) -> Remedy:
    """Names each folder with the commands that need it."""
    needs = []
    for same in sorted(grouped(found, lambda it: it.cause.subject).values(), key=len, reverse=True):
        names = Counter(each.name for each in same if each.name not in shell.VIEWERS).most_common(2)
        commands = " and ".join(f"`{name}`" for name, _ in names) or "commands"
        folder = same[0].cause.subject
        step = "" if folder == "." else f" after `cd {shlex.quote(folder)}`"
        needs.append(f"{commands}{step} from the repository root")
    text = f"Run {'; '.join(needs[:3])}"
    if any(each.drifted for each in found):
        text += ". The shell stays in the folder of the last `cd`, so give `cd` an absolute path"
    cures = [cure for each in found for cure in each.diagnosis.cures if cure.kind == "folder"]
    commonest = max(grouped(cures, lambda cure: cure.new).values(), key=len, default=[])
    proven = any(each.diagnosis.worked for each in found)
    return Remedy(text, proven, _shareable(commonest[0]) if commonest else None)
