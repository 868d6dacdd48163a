"""Which known problems a failure is. docs/reference/hints.md gives the rules."""

from collections.abc import Iterator, Sequence

from retro_ledger.advice.table import Signature, Table
from retro_ledger.advice.wording import split, verdict
from retro_ledger.failures import lines, shell
from retro_ledger.failures.causes import Cause, causes
from retro_ledger.failures.excerpts import telling_lines
from retro_ledger.failures.hidden import hidden_causes

#: Kinds of cause whose subject is a program or a library.
_INSTALLABLE = ("missing-command", "missing-binary", "missing-module", "missing-package")
_LONGEST_COMMAND = 10_000
#: The grounds for a match, surest first.
_SAME_CAUSE, _SAME_LINE, _IN_PROSE, _SAME_FAMILY = range(4)


def by_failure(table: Table, command: str, output: str, *, failed: bool | None = True) -> list[int]:
    """The ranks of the problems that this failure is, best first. A call that passed may hide a failure."""
    command = command[:_LONGEST_COMMAND]
    error = telling_lines(output, failed=failed is not False)
    found = hidden_causes(command, error) if failed is False else causes(command, error)
    if found is None:
        return []
    commands = shell.commands(command)
    # What a viewer or a search printed is the content of a file, unless it is a cause.
    only_looked = commands and all(each.only_looks for each in commands)
    texts = [cause.line for cause in found] if only_looked else list(map(lines.bare, error.split("\n")))
    said = [split(line).words for line in texts if not lines.is_quoted(line)]
    matches = [*_by_cause(table, found), *_by_line(table, said, {each.program for each in commands})]
    if not matches:
        return _by_description(table, found[0]) if found else _by_verdict(table, verdict(texts))
    seen = split(command).words.union(*said)

    def merit(match: tuple[int, Signature]) -> tuple[int, float, int]:
        """Of two problems with one message, the better is the one whose failure was more like this one."""
        ground, signature = match
        likeness = len(seen.intersection(signature.context)) / (len(seen.union(signature.context)) or 1)
        return ground, -likeness, signature.problem

    ranks = dict.fromkeys(signature.problem for _, signature in sorted(matches, key=merit))
    return [rank for rank in ranks if not _is_applied(table.problem(rank).remedy or "", command)]


def _is_applied(remedy: str, command: str) -> bool:
    """Whether the command already has what the remedy would add to it, and so failed for another reason."""
    lead, _, rest = remedy.partition(" `")
    return lead in ("Run it through", "Add", "Set") and rest.partition("`")[0] in command


def _by_cause(table: Table, found: Sequence[Cause]) -> Iterator[tuple[int, Signature]]:
    for cause in found:
        yield from ((_SAME_CAUSE, it) for it in table.candidates([cause.key], "cause"))
        yield from ((_IN_PROSE, it) for it in table.candidates([cause.key], "quoted"))
        kind, _, subject = cause.key.partition(" ")
        if kind in _INSTALLABLE:
            yield from ((_IN_PROSE, it) for it in table.candidates([subject.lower()], "absent"))
            yield from ((_SAME_FAMILY, it) for it in table.candidates([family(cause)], "family"))


def family(cause: Cause) -> str:
    """What is the same for every missing program, or for every module that one interpreter lacks."""
    kind, _, subject = cause.key.partition(" ")
    program = cause.command.program if cause.command else ""
    if kind == "missing-command":
        # Otherwise it was not run on purpose, as with backticks in a quoted message.
        return kind if program == subject else ""
    return f"{kind} {program}" if kind in _INSTALLABLE and program else ""


def _by_line(table: Table, said: list[frozenset[str]], programs: set[str]) -> Iterator[tuple[int, Signature]]:
    for words in said:
        for signature in table.contained_in(words, "line"):
            if not programs or not signature.program or signature.program in programs:
                yield _SAME_LINE, signature


def _by_description(table: Table, cause: Cause) -> list[int]:
    """Prose alone cannot tell one red test, or one missing thing, from another."""
    if cause.nature == "work" or cause.key.startswith("missing-"):
        return []
    # Imported late: the commonest failures end above, and the failure hook has no time to spare.
    from retro_ledger.advice import prose

    return prose.describing(table, cause.line)


def _by_verdict(table: Table, names: frozenset[str]) -> list[int]:
    """Where the reason was cut out of a long output, all there is to go by is which part failed."""
    return [it.problem for it in table.candidates(names, "verdict") if it.terms.keys() == names]


def by_command(table: Table, command: str) -> list[int]:
    """The problems that this very command has had."""
    return [signature.problem for signature in table.candidates([" ".join(command.split())], "command")]
