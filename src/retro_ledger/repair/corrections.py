"""Correct the lines that lead agents into a problem."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from retro_ledger.advice.guard import objection
from retro_ledger.failures import shell
from retro_ledger.iterables import grouped
from retro_ledger.redact import scrub
from retro_ledger.repair import wording
from retro_ledger.scan import sources
from retro_ledger.scan.instructions import Instructions, Line, Mention
from retro_ledger.scan.problems import Candidate
from retro_ledger.sessions.changes import Cure
from retro_ledger.system import files


class Corrected(NamedTuple):
    """The new text of each file, a sentence that says what changes, and commands that prove it."""

    pages: dict[str, str]
    summary: str
    proofs: tuple[str, ...]


def corrected(
    candidate: Candidate, mentions: Sequence[Mention], pages: Mapping[str, str], known: Instructions
) -> Corrected:
    """Each mention is replaced where the right text is known, and otherwise gets a note beside it.

    Raises `UnfitRuleError` if that note would be vague or unsafe.
    """
    right = {mention: _right_text(candidate, mention, known) for mention in mentions}
    lines = {mention.line.path: pages[mention.line.path].split("\n") for mention in mentions}
    summaries = []
    for line, own in grouped(mentions, lambda mention: mention.line).items():
        if all(right[mention] for mention in own):
            text = line.text
            for mention in sorted(own, key=lambda it: -it.start):
                text = f"{text[: mention.start]}{right[mention]}{text[mention.end :]}"
            summaries.append(f"`{own[0].text}` becomes `{right[own[0]]}`.")
        elif sources.missing_path(candidate):
            text = _marked_missing(own[-1])
            summaries.append(f"The line now says that `{own[0].text}` does not exist.")
        else:
            note = wording.rule_for(candidate)
            text = _with_note(line, note)
            summaries.append(f"The line now adds: {note}")
        lines[line.path][line.number - 1] = text
    firsts = [own[0] for own in grouped(mentions, lambda mention: mention.line.path).values()]
    proofs = tuple(_proof(first, lines[first.line.path]) for first in firsts)
    return Corrected({name: "\n".join(texts) for name, texts in lines.items()}, summaries[0], proofs)


def _right_text(candidate: Candidate, mention: Mention, known: Instructions) -> str | None:
    path, cure = sources.missing_path(candidate), candidate.cure
    if path:
        right = sources.right_path(path, cure, known)
        return right and _as_written(right, path, mention)
    if not cure or objection(cure.new, "session") or scrub(cure.new) != cure.new:
        return None
    return _right_command(mention.text, cure) if cure.new.isprintable() and "`" not in cure.new else None


def _as_written(right: str, missing: str, mention: Mention) -> str:
    """The right path, from the same folder as the line wrote the missing one."""
    written, folder = mention.text.rstrip("/"), posixpath.dirname(mention.line.path)
    if written != missing and posixpath.normpath(posixpath.join(folder, written)) == missing:
        shown = posixpath.relpath(right, folder)
    else:
        shown = right.removeprefix(missing.removesuffix(written))
    return shown + mention.text.removeprefix(written)


def _right_command(text: str, cure: Cure) -> str | None:
    """The line's command with the cure's words put in. None if their place is not certain."""
    if cure.kind == "instead":
        return cure.worked if text == cure.failed else None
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
