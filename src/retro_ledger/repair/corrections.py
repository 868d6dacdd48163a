"""What the instructions should say: a misleading line corrected, or the one new line that stops a problem."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.failures import shell
from retro_ledger.failures.causes import Cause
from retro_ledger.fixes import rules
from retro_ledger.iterables import grouped
from retro_ledger.scan.instructions import Line, Mention
from retro_ledger.scan.problems import Candidate
from retro_ledger.scan.remedies import has_general_cure
from retro_ledger.scan.sources import Sources
from retro_ledger.sessions.changes import QUOTES, Cure, attempt, ends_with
from retro_ledger.sessions.diagnosis import WRONG_FOLDER
from retro_ledger.system import files

_MOST_NAMES = 3
#: Shipped advice that is one step, or one program for another.
_STANDS_ALONE = r"Run `[^`]+` (?:first|before the check)|Use `[^`]+` instead of `[^`]+`"


class Corrected(NamedTuple):
    """The new text of each file, a sentence that says what changes, and commands that prove it."""

    pages: dict[str, str]
    summary: str
    proofs: tuple[str, ...]


def corrected(candidate: Candidate, sources: Sources) -> Corrected | None:
    """Each misleading place is replaced where the right text is known, and otherwise gets a note beside it.

    None if there is no such place. Raises `UnfitRuleError` if the note would be vague or unsafe.
    """
    mentions, dead, pages = sources.misleading(candidate), sources.dead_paths(candidate), sources.pages
    if not mentions:
        return None
    right = {
        it: _right_path(it, dead) if dead else _right_command(it.text, candidate.cure) for it in mentions
    }
    lines = {mention.line.path: pages[mention.line.path].split("\n") for mention in mentions}
    summaries = []
    for line, own in grouped(mentions, lambda mention: mention.line).items():
        if all(right[mention] for mention in own):
            text = line.text
            for mention in sorted(own, key=lambda it: -it.start):
                text = f"{text[: mention.start]}{right[mention]}{text[mention.end :]}"
            summaries.append(f"`{own[0].text}` becomes `{right[own[0]]}`.")
        elif dead:
            text = _marked_missing(own[-1])
            summaries.append(f"The line now says that `{own[0].text}` does not exist.")
        else:
            note = rule_for(candidate)
            text = _with_note(line, note)
            summaries.append(f"The line now adds: {note}")
        lines[line.path][line.number - 1] = text
    firsts = [own[0] for own in grouped(mentions, lambda mention: mention.line.path).values()]
    proofs = tuple(_proof(first, lines[first.line.path]) for first in firsts)
    return Corrected({name: "\n".join(texts) for name, texts in lines.items()}, summaries[0], proofs)


def _right_path(mention: Mention, dead: Mapping[str, str | None]) -> str | None:
    """From the same folder as the line wrote the missing one."""
    written, folder = mention.text.rstrip("/"), posixpath.dirname(mention.line.path)
    slash = mention.text.removeprefix(written)
    for missing, right in dead.items():
        if right and written != missing == posixpath.normpath(posixpath.join(folder, written)):
            return posixpath.relpath(right, folder) + slash
        if right and ends_with(missing, written):
            return right.removeprefix(missing.removesuffix(written)) + slash
    return None


def _right_command(text: str, cure: Cure | None) -> str | None:
    """The line's command with the cure's words put in. None if their place is not certain."""
    if not cure:
        return None
    if cure.kind == "instead":
        is_same_start = f"{text} ".startswith(f"{cure.failed} ")
        return cure.worked + text.removeprefix(cure.failed) if is_same_start else None
    if cure.old:
        place = _only_place(cure.old, text)
        if not place:
            return None
        head, tail = text[: place.start()], text[place.end() :]
        return f"{head}{cure.new}{tail}" if cure.new else f"{head}{tail.removeprefix(' ')}".strip()
    written = [
        command for command in shell.commands(text) if command.program != "cd" and not command.reads_pipe
    ]
    if len(written) != 1:
        return None
    (command,) = written
    if cure.kind != "arguments":
        place = _only_place(command.lead[0], text)
        return place and f"{text[: place.start()]}{cure.new} {text[place.start() :]}"
    # After the name where the sessions put it there, and otherwise after the line's own arguments.
    name = " ".join([command.lead[-1], *command.name.split()[1:]])
    is_early = f"{name} {cure.new}" in cure.worked and "--" not in cure.new.split()
    place = _only_place(name if is_early else " ".join(command.typed), text)
    return place and f"{text[: place.end()]} {cure.new}{text[place.end() :]}"


def _only_place(words: str, text: str) -> re.Match[str] | None:
    found = list(re.finditer(rf"(?<![^\s(]){re.escape(words)}(?![^\s;)])", text))
    return found[0] if len(found) == 1 else None


def _marked_missing(mention: Mention) -> str:
    line = mention.line
    if line.language is not None:
        return _with_note(line, "does not exist")
    # Past the end of its code span, link or bold type.
    rest_of_span = "[^`]*`" if line.text[: mention.start].count("`") % 2 else ""
    closing = re.compile(rf"(?:{rest_of_span})?(?:\]\([^)]*\)|(?:#[\w-]*)?\)|\*)*").match(
        line.text, mention.end
    )
    end = closing.end() if closing else mention.end
    return f"{line.text[:end]} (does not exist){line.text[end:]}"


def _with_note(line: Line, note: str) -> str:
    """On the same line, so that a list, a table or a block of code stays whole."""
    text = line.text.rstrip()
    end = line.text.removeprefix(text)
    if line.language is not None and text.endswith("\\"):
        indent = text.removesuffix(text.lstrip())
        return f"{indent}# {note}{end}\n{line.text}"
    if line.language is not None:
        return f"{text}  # {note}{end}"
    if text.endswith("|"):
        cell = note.replace("|", "\\|")
        return f"{text[:-1].rstrip()} ({cell}) |{end}"
    return f"{text} ({note}){end}"


def _proof(mention: Mention, new_lines: Sequence[str]) -> str:
    """A command that fails while the wrong text is there or, if that stays, until the new text is."""
    line, page = mention.line, "\n".join(new_lines)
    for wrong in (mention.text, f"`{mention.text}`", files.plain(line.text).strip()):
        if wrong in line.text and wrong not in page:
            return f"! grep -qF -- {shlex.quote(wrong)} {shlex.quote(line.path)}"
    right = files.plain(new_lines[line.number - 1]).strip().partition("\n")[0]
    return f"grep -qF -- {shlex.quote(right)} {shlex.quote(line.path)}"


def rule_for(candidate: Candidate) -> str:
    """From a reviewer's remedy, else the sessions' cure, else shipped advice. Raises `UnfitRuleError`.

    What a tool printed, and what worked only once, never becomes a rule.
    """
    problem, cause, cure = candidate.problem, candidate.cause, candidate.cure
    if not problem.remedy:
        raise rules.UnfitRuleError("no remedy is known")
    if not cause or (candidate.recorded and problem.proven and not (cure and cure.kind == "escalated")):
        return rules.worded(problem.remedy, problem.title, cause)
    if cure and cure.kind == "again":
        raise rules.UnfitRuleError("it is flaky, and a rule to run it again would only hide that")
    if cause.kind == WRONG_FOLDER and problem.proven:
        return rules.worded(problem.remedy, problem.title, None)
    shipped = known.load("rules")["rule"].get(cause.kind) if cause.command else None
    # What one session put in place of a word is seldom as general as the shipped rule.
    if cure and cure.name != QUOTES and (cure.of_environment or not (shipped and has_general_cure(cause))):
        rule, folder = _from_cure(cure, cause, _names(candidate, cause)), _only_folder(candidate)
        return rules.checked(f"In `{folder}/`, {rule[0].lower()}{rule[1:]}" if folder else rule)
    if shipped and cause.command:
        rule = shipped.format(name=cause.command.name, program=cause.command.program, subject=cause.subject)
        return rules.checked(rule)
    if re.fullmatch(_STANDS_ALONE, cause.remedy):
        return rules.worded(cause.remedy, problem.title, cause)
    raise rules.UnfitRuleError("no remedy was seen to work, and general advice would make a vague rule")


def for_missing(path: str, right: str | None) -> str:
    if not re.fullmatch(r"[\w./@+-]+", path):
        raise rules.UnfitRuleError("its path is too odd to put in a rule")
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
    folders = {attempt(act, command, root).folder for act, command, root in failed if command}
    folder, *others = folders or {"."}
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
