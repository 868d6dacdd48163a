"""The one line of instruction that would stop a problem."""

from collections import Counter

from retro_ledger.failures.causes import Cause
from retro_ledger.fixes import rules
from retro_ledger.fixes.rules import UnfitRuleError
from retro_ledger.scan.problems import Candidate
from retro_ledger.scan.remedies import has_general_cure
from retro_ledger.sessions.changes import QUOTES, Cure
from retro_ledger.sessions.diagnosis import WRONG_FOLDER

_MOST_NAMES = 3
#: For a kind of cause, why the plain command will not do.
_BECAUSE = {
    "missing-command": "{plain} {is_} not on the PATH",
    "missing-variable": "`{subject}` is not set otherwise",
    "missing-module": "`{subject}` is not found otherwise",
}
_NO_RULE = {
    "again": "it is flaky, and a rule to run it again would only hide that",
    "escalated": "it needs a wider sandbox, which is for you to decide",
}


def rule_for(candidate: Candidate) -> str:
    """From a reviewer's remedy, else the sessions' cure, else shipped advice. Raises `UnfitRuleError`.

    What a tool printed, and what worked only once, never becomes a rule.
    """
    problem, cause, cure = candidate.problem, candidate.cause, candidate.cure
    if not problem.remedy:
        raise UnfitRuleError("no remedy is known")
    if not cause or (candidate.recorded and problem.proven):
        return rules.worded(problem.remedy, problem.title, cause)
    if cure and cure.kind in _NO_RULE:
        raise UnfitRuleError(_NO_RULE[cure.kind])
    if cause.kind == WRONG_FOLDER and problem.proven:
        return rules.worded(problem.remedy, problem.title, None)
    if cure and cure.name != QUOTES and (cure.of_environment or not _names_its_command(cause)):
        return rules.checked(_from_cure(cure, cause, _names(candidate, cause)))
    if not cause.remedy:
        raise UnfitRuleError("no remedy was seen to work in several sessions")
    if _names_its_command(cause) or cause.remedy.startswith("Run `") or cause.kind == "missing-command":
        return rules.worded(cause.remedy, problem.title, cause)
    raise UnfitRuleError("only general advice is known, which would make a vague rule")


def _names_its_command(cause: Cause) -> bool:
    """Whether the shipped advice is about one command, and so holds before that command fails too."""
    program = cause.command.program if cause.command else "`"
    return has_general_cure(cause) and any(it.startswith(program) for it in rules.code_spans(cause.title))


def _names(candidate: Candidate, cause: Cause) -> list[str]:
    """The commands that fail most often. A program that is missing fails whatever it is asked."""
    alike = [each for each in candidate.occurrences if each.cause.kind == cause.kind]
    is_missing = cause.kind == "missing-command"
    counts = Counter(each.cause.subject if is_missing else each.name for each in alike)
    return [name for name, count in counts.most_common(_MOST_NAMES) if 10 * count >= len(alike)] or [*counts][
        :1
    ]


def _from_cure(cure: Cure, cause: Cause, names: list[str]) -> str:
    quoted = [f"`{name}`" for name in names]
    commands = " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))
    plain = commands if cure.kind in ("program", "instead") else f"plain {commands}"
    because = _BECAUSE.get(cause.kind, "").format(
        plain=plain, is_="are" if names[1:] else "is", subject=cause.subject
    )
    match cure.kind:
        case "first" if cure.new.startswith(("source ", ". ", "eval ", "unset ")):
            rule = f"Run `{cure.new}` before {commands}, in the same call"
        case "first":
            return rules.preparing(cure.new, commands, cause)
        case "variable":
            rule = f"Set `{cure.new}` for {commands}"
        case "launcher" if not cure.old and names[1:]:
            rule = f"Run {commands} through `{cure.new}`"
            because = because.replace(plain, "they")
        case "launcher" if not cure.old:
            rule = f"Run `{cure.new} {names[0]}`" + ("" if because else f", not {plain}")
        case "program" if cause.kind == "missing-command" and not names[1:]:
            rule = f"Use `{cure.new}`"
        case "program" | "instead" | "path":
            rule = f"Use `{cure.new}` instead of `{cure.old}`"
        case _ if cure.old and cure.new:
            rule = f"With {commands}, use `{cure.new}` instead of `{cure.old}`"
        case _ if cure.old:
            rule = f"Run {commands} without `{cure.old}`"
        case _:
            rule = f"Add `{cure.new}` to {commands}"
    return f"{rule}; {because}" if because else rule
