"""What differs between a command that failed and the one that then worked."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal, NamedTuple

from retro_ledger import known
from retro_ledger.failures import shell
from retro_ledger.failures.shell import Command
from retro_ledger.sessions.trace import Act

Kind = Literal[
    "launcher", "variable", "first", "program", "arguments", "instead", "folder", "path", "escalated", "again"
]

_KNOWN = known.load("scan")["commands"]
#: The names of cures that are the same whichever formatter is run, and whichever word is put in quotes.
FORMATTING, QUOTES = "formatting", "quotes"
#: A command with more differences than this was written anew.
_MOST_DIFFERENCES = 3


class Cure(NamedTuple):
    """The words `old` of the command that `failed` became `new`, and then it `worked`. Either may be empty.

    Cures of one `kind` and `name` are the same, however their sessions spelled them.
    """

    kind: Kind
    old: str
    new: str
    failed: str
    worked: str
    name: str = ""

    @property
    def of_environment(self) -> bool:
        """Whether it can cure other messages too, as an option such as `--all` cannot."""
        return self.kind in ("launcher", "variable", "first", "program", "escalated")


class Attempt(NamedTuple):
    """A command with its `words` as they were typed. Paths in them, and its `folder`, are from the root."""

    command: Command
    words: tuple[str, ...]
    folder: str

    @property
    def text(self) -> str:
        return " ".join(self.words)


def attempt(act: Act, command: Command, project: str) -> Attempt:
    folder = act.call.folder or project
    for earlier in act.commands[: act.commands.index(command)] if command in act.commands else ():
        if earlier.program == "cd" and earlier.args:
            folder = posixpath.join(folder, _slashed(earlier.args[-1]))
    for option, value in pairwise(command.args):
        if option in _KNOWN["folder_options"] and not command.searches:
            folder = posixpath.join(folder, value)
    words = [_in_any_checkout(word, project) for word in command.typed]
    while words and words[0] in _KNOWN["keywords"]:
        del words[0]
    return Attempt(command, tuple(words), from_root(folder, project))


def from_root(path: str, project: str) -> str:
    """The path from the project's root, which is `.`. One outside the project stays absolute."""
    # A shell prints the root for `$(git rev-parse --show-toplevel)`.
    path = posixpath.normpath(re.sub(r"^.*\$\(git rev-parse --show-toplevel\)", ".", _slashed(path)))
    return f"{path}/".removeprefix(f"{_slashed(project)}/" if project else "").rstrip("/") or "."


def ends_with(path: str, end: str) -> bool:
    return f"/{path}".endswith(f"/{end.rstrip('/')}")


def _slashed(path: str) -> str:
    """A Windows path as Git Bash writes it."""
    return re.sub(r"^([A-Za-z]):", lambda drive: f"/{drive[1].lower()}", path.replace("\\", "/"))


def _in_any_checkout(word: str, project: str) -> str:
    if len(project) > 1 and project in word:
        return re.sub(rf"^(['\"]?){re.escape(project)}/", r"\1", word).replace(f"{project}/", "$PWD/")
    return word


def is_same_job(failed: Command, other: Command) -> bool:
    """Whether `other` is a retry that still names all that `failed` did."""
    return is_retry(failed, other) and set(operands(failed)) <= set(other.words)


def is_retry(failed: Command, other: Command) -> bool:
    """Whether `other` sets out to do what `failed` did, perhaps in another way."""
    mine, theirs = operands(failed), operands(other)
    if other.name == failed.name:
        if " " in failed.name or failed.checks or not mine or mine[0] in theirs:
            return True
        # The first operand was respelt.
        return bool(theirs) and (are_alike(mine[0], theirs[0]) or (len(mine) > 1 and mine[1:] == theirs[1:]))
    if other.program == failed.program or (other.only_looks and not failed.only_looks):
        return _launches(failed, other)
    same_operands = bool(mine) and mine[:2] == theirs[:2]
    return same_operands or _launches(failed, other) or _launches(other, failed)


def _launches(outer: Command, inner: Command) -> bool:
    """Whether `outer` is `inner` behind a launcher that the parser does not know."""
    if inner.program not in outer.args or outer.only_looks or re.search(_KNOWN["prepares"], outer.name):
        return False
    start = outer.args.index(inner.program)
    return outer.args[start + 1 : start + 2] == inner.args[:1] or (start == 0 and " " not in outer.name)


def is_other_task(failed: Command, other: Command) -> bool:
    """Whether it is another task or subcommand of the same program."""
    is_task = other.name not in (failed.name, other.program, f"{other.program} run")
    return other.program == failed.program and is_task and not _is_about_itself(other)


def stands_in(failed: Command, other: Command) -> bool:
    """Whether another command stands in: its task is spelt alike, both test, or both name the same thing."""
    if other.only_looks or other.name == failed.name or _is_about_itself(other):
        return False
    task, other_task = failed.name.rpartition(" ")[2], other.name.rpartition(" ")[2]
    if other.program == failed.program and task != other_task and are_alike(task, other_task):
        return True
    mine, theirs = (set(operands(each)) - set(each.name.split()) for each in (failed, other))
    # Running fewer tests is not the same job.
    if _runs_tests(failed) and _runs_tests(other) and len(theirs) <= len(mine):
        return True
    # An option that both have, such as `--repo shop`, does not show that they are about the same thing.
    shared = set(pairwise(failed.args)) & set(pairwise(other.args))
    mine -= {value for option, value in shared if option.startswith("--")}
    named = {part for operand in operands(other) for part in (operand, *operand.split("/"))}
    return bool(named & (mine | {failed.program}) - set(other.name.split()[:2]))


def _runs_tests(command: Command) -> bool:
    return command.checks and bool(re.search(r"test|jest|mocha|spec", command.name))


def are_alike(one: str, other: str) -> bool:
    """Whether one word may be the other, spelt right."""
    return SequenceMatcher(None, one[-80:].lower(), other[-80:].lower()).ratio() >= 0.7


def operands(command: Command) -> list[str]:
    return [arg for arg in command.args if not arg.startswith("-")]


def differences(failed: Attempt, worked: Attempt) -> Iterator[Cure]:
    """Each change that a retry made: before its program, to it, and after it."""

    def cure(kind: Kind, old: Sequence[str], new: Sequence[str], name: str) -> Cure:
        return Cure(kind, " ".join(old), " ".join(new), failed.text, worked.text, name)

    old_lead, old_program, old_args = _around_program(failed, worked.command)
    new_lead, new_program, new_args = _around_program(worked, failed.command)
    for word in new_lead:
        if _sets_variable(word) and word not in old_lead:
            yield cure("variable", [], [word], word.partition("=")[0])
    old, new = ([word for word in lead if not _sets_variable(word)] for lead in (old_lead, new_lead))
    if old != new and [*old, *new] != ["env"]:
        yield cure("launcher", old, new, new[0] if new else f"without {old[0]}")
    elif old_program != new_program:
        # Several programs from one folder, such as .venv/bin, are one cure.
        yield cure("program", [old_program], [new_program], posixpath.dirname(new_program) or new_program)
    edits = [each for each in SequenceMatcher(None, old_args, new_args).get_opcodes() if each[0] != "equal"]
    for _, old_start, old_end, new_start, new_end in edits if len(edits) <= _MOST_DIFFERENCES else ():
        old, new = old_args[old_start:old_end], new_args[new_start:new_end]
        if len(old) + len(new) <= 2 * _MOST_DIFFERENCES:
            # A value means nothing without its option.
            before = old_args[old_start - 1 : old_start] if old and new and new[0][0] != "-" else []
            option = [word for word in before if word.startswith("-")]
            yield cure("arguments", [*option, *old], [*option, *new], name_of_change(old, new))


def answer_to(error: str, cures: Sequence[Cure]) -> Cure | None:
    """The change that takes out a word of which the error complains. Beside it, any other is chance."""
    complained_of = set(re.findall(r"""(?<!\w)['"`]([^'"`\s]+)['"`]""", error))
    for cure in cures:
        old, new = (set(re.split(r"""[\s,='"]+""", words)) for words in (cure.old, cure.new))
        if cure.kind == "arguments" and (gone := complained_of & (old - new)):
            # Of a list such as `--json a,b`, only one item was at fault.
            is_item = "," in cure.old
            return cure._replace(old=min(gone), new="", name=f"without {min(gone)}") if is_item else cure
    return None


def _sets_variable(word: str) -> bool:
    return bool(re.match(r"[A-Za-z_]\w*=", word))


def _around_program(tried: Attempt, other: Command) -> tuple[list[str], str, list[str]]:
    """The words before the program that both commands run, that program, and the arguments that matter."""
    command = tried.command
    start = len(tried.words) - len(command.args) - 1
    if other.program != command.program and _launches(command, other):
        start += command.args.index(other.program) + 1
    elif tried.words[start] in ("sh", "bash", "zsh") and command.program != tried.words[start]:
        start += 1
    args = tried.words[start + 1 :]
    skipped = [] if command.searches else [*_KNOWN["folder_options"]]
    skipped += _KNOWN["selectors"] if command.checks else []
    kept = [
        word
        for before, word in pairwise(("", *args))
        if word and before not in skipped and word not in skipped and word not in _KNOWN["cosmetic"]
    ]
    return list(tried.words[:start]), tried.words[start], kept


def name_of_change(old: Sequence[str], new: Sequence[str]) -> str:
    """What is the same in each session that makes this change, whatever else it types."""
    options = [word.partition("=")[0] for word in new or old if word.startswith("-")]
    if not new:
        return f"without {' '.join(options or old)}"
    if [word.strip("'\"") for word in old] == [word.strip("'\"") for word in new]:
        return QUOTES
    # Of two paths that end alike, only the start was put right.
    old_parts, new_parts = (re.split(r"[/\\]", " ".join(words)) for words in (old, new))
    while old_parts and new_parts[1:] and old_parts[-1] == new_parts[-1]:
        del old_parts[-1], new_parts[-1]
    return " ".join(options) or "/".join(new_parts)


def preparation(step: Attempt, failed: Attempt, worked: Attempt) -> Cure | None:
    """A command before the retry as a cure, unless it only looks, checks or edits."""
    command, text = step.command, step.text
    if command.program == "export" and command.args:
        variable = step.words[-len(command.args)]
        whole = f"{text} && {worked.text}"
        return Cure("variable", "", variable, failed.text, whole, variable.partition("=")[0])
    if command.name == "git fetch" and failed.command.program != "git":
        return None
    if _formats(command):
        # The files that one session changed mean nothing to the next.
        kept = [word for word in step.words[1:] if word in command.lead or not re.search(r"/|\w\.\w", word)]
        name, text = FORMATTING, " ".join([step.words[0], *kept])
    elif _prepares(command) or not (command.only_looks or command.checks or edits(command) or _asks(command)):
        name = command.name if " " in command.name else " ".join([command.name, *operands(command)[:1]])
    else:
        return None
    return Cure("first", "", text, failed.text, f"{text} && {worked.text}", name)


def wrapping(failed: Act, worked: Act) -> Cure | None:
    """What was put before a line that is otherwise the same, in a syntax that the parser passes over."""
    before, same, _ = worked.call.text.partition(failed.call.text)
    words = before.strip(" \"'")
    if not same or not words or len(worked.commands) != len(failed.commands):
        return None
    step = words.rstrip("&; ")
    kind: Kind = "launcher" if step == words else "first"
    return Cure(kind, "", step, failed.call.text, worked.call.text, re.split("[ =]", step)[0])


def _prepares(command: Command) -> bool:
    """It is named like a step of setting up."""
    step = operands(command)[1:2] if command.name == "docker compose" else []
    return not command.only_looks and bool(re.search(_KNOWN["prepares"], " ".join([command.name, *step])))


def edits(command: Command) -> bool:
    """Whether it may have changed the code, as `sed -i` or an inline script does."""
    is_inline = re.match(r"(?:python\S*|node|perl|ruby) -", " ".join([command.program, *command.args[:1]]))
    moves_tree = command.program == "git" and not _prepares(command) and not _asks(command)
    return not command.only_looks and bool(is_inline or command.program in _KNOWN["writers"] or moves_tree)


def _asks(command: Command) -> bool:
    """It looks something up, and prepares nothing."""
    is_lookup = command.program in shell.CLIENTS or command.program in shell.QUESTIONS
    return is_lookup or _is_about_itself(command) or command.reads_pipe or command.name == "git add"


def _is_about_itself(command: Command) -> bool:
    return any(arg in _KNOWN["about_itself"] for arg in command.args[:3])


def _formats(command: Command) -> bool:
    if "--write" in command.args or "--fix" in command.args:
        return True
    named = re.search(r"fmt|format|\bfix\b|^black$", command.name) or "format" in command.args[:1]
    return bool(named) and not re.search("check|--diff|dry-run", " ".join(command.words))
