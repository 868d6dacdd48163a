"""The one line of instruction that would stop a problem."""

import re
from collections import Counter

from retro_ledger import known
from retro_ledger.failures.causes import Cause
from retro_ledger.fixes import rules
from retro_ledger.fixes.rules import UnfitRuleError
from retro_ledger.scan.problems import Candidate
from retro_ledger.scan.remedies import has_general_cure
from retro_ledger.sessions.changes import QUOTES, Cure, attempt
from retro_ledger.sessions.diagnosis import WRONG_FOLDER

_MOST_NAMES = 3
#: Shipped advice that is one step, or one program for another.
_STANDS_ALONE = r"Run `[^`]+` (?:first|before the check)|Use `[^`]+` instead of `[^`]+`"


def rule_for(candidate: Candidate) -> str:
    """From a reviewer's remedy, else the sessions' cure, else shipped advice. Raises `UnfitRuleError`.

    What a tool printed, and what worked only once, never becomes a rule.
    """
    problem, cause, cure = candidate.problem, candidate.cause, candidate.cure
    if not problem.remedy:
        raise UnfitRuleError("no remedy is known")
    if not cause or (candidate.recorded and problem.proven and not (cure and cure.kind == "escalated")):
        return rules.worded(problem.remedy, problem.title, cause)
    if cure and cure.kind == "again":
        raise UnfitRuleError("it is flaky, and a rule to run it again would only hide that")
    if cause.kind == WRONG_FOLDER and problem.proven:
        return rules.worded(problem.remedy, problem.title, None)
    shipped = known.load("rules")["rule"].get(cause.kind) if cause.command else None
    # What one session put in place of a word is seldom as general as the shipped rule.
    if cure and cure.name != QUOTES and (cure.of_environment or not (shipped and has_general_cure(cause))):
        rule, folder = _from_cure(cure, cause, _names(candidate, cause)), _only_folder(candidate)
        return rules.checked(f"In `{folder}/`, {rule[0].lower()}{rule[1:]}" if folder else rule)
    if shipped and cause.command:
        command = cause.command
        return rules.checked(
            shipped.format(name=command.name, program=command.program, subject=cause.subject)
        )
    if re.fullmatch(_STANDS_ALONE, cause.remedy):
        return rules.worded(cause.remedy, problem.title, cause)
    raise UnfitRuleError("no remedy was seen to work, and general advice would make a vague rule")


def for_missing(path: str, right: str | None) -> str:
    if not re.fullmatch(r"[\w./@+-]+", path):
        raise UnfitRuleError("its path is too odd to put in a rule")
    where = "" if "/" in path else " at the repository's root"
    return rules.checked(
        f"There is no `{path}`{where}; " + (f"use `{right}`" if right else "do not look for it")
    )


def _names(candidate: Candidate, cause: Cause) -> list[str]:
    """The commands that fail most often. A program that is missing fails whatever it is asked."""
    alike = [each for each in candidate.occurrences if each.cause.kind == cause.kind]
    if cause.kind == "missing-command":
        return [name for name, _ in Counter(each.cause.subject for each in alike).most_common(_MOST_NAMES)]
    common = Counter(
        rules.typed_name(it.cause.command) if it.cause.command else it.name for it in alike
    ).most_common(_MOST_NAMES)
    return [name for name, count in common if 5 * count >= len(alike)] or [common[0][0]]


def _only_folder(candidate: Candidate) -> str | None:
    """The subfolder in which every failing command ran, if there is one. Its tools may not be the root's."""
    failed = ((it.act, it.cause.command, it.trace.run.project) for it in candidate.occurrences)
    folder, *others = {attempt(act, command, root).folder for act, command, root in failed if command} or {
        "."
    }
    return None if others or not re.fullmatch(r"\w[\w./-]*", folder) else folder


def _from_cure(cure: Cure, cause: Cause, names: list[str]) -> str:
    quoted = [f"`{name}`" for name in names]
    commands = " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))
    plain = commands if cure.kind in ("program", "instead") else f"plain {commands}"
    because = (
        known.load("rules")["because"]
        .get(cause.kind, "")
        .format(plain=plain, is_="are" if names[1:] else "is", subject=cause.subject)
    )
    match cure.kind:
        case "first" if cure.new.startswith(("source ", ". ", "eval ", "unset ")):
            rule = f"Run `{cure.new}` before {commands}, in the same call"
        case "first":
            return rules.preparing(cure.new, commands, cause)
        case "escalated":
            rule = f"Request escalated permissions for {commands} on the first try"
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
