"""Rules in a file of instructions: how one is worded, which file gets it, and where in that file."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

from retro_ledger import known
from retro_ledger.advice.guard import objection
from retro_ledger.agents.catalog import Agent
from retro_ledger.agents.wiring.parts import SHARED_RULES
from retro_ledger.agents.wiring.rules import importer, reads
from retro_ledger.errors import InputError
from retro_ledger.failures.causes import Cause
from retro_ledger.failures.shell import Command
from retro_ledger.fixes.places import Place, Rewrite
from retro_ledger.redact import scrub
from retro_ledger.system import files
from retro_ledger.text import code_spans, one_line, outside_fences

_HEADING = "## Rules from retros"
_SHORT_LINE, _LONGEST_LINE = 180, 240


class UnfitRuleError(InputError):
    """The remedy would not make a line that is worth an agent's attention in every session."""


def inert(text: str) -> str:
    """An entry's words on one line, unable to start a comment, a link or an `@file` import."""
    parts = re.split(r"(`[^`]+`)", one_line(text))
    parts[::2] = (
        re.sub(r"<(?=[\w/!?])|(?<![\w.])@(?=\S)|(?<=\])\(|`", r"\\\g<0>", part) for part in parts[::2]
    )
    return re.sub(r"^[#>~=+*-]", r"\\\g<0>", "".join(parts))


def checked(rule: str) -> str:
    """The rule as one safe sentence. Raises `UnfitRuleError`."""
    rule = one_line(scrub(rule)).rstrip(".")
    why = objection(rule)
    if why:
        raise UnfitRuleError(f"its remedy is withheld, because it {why}")
    if len(rule) > _LONGEST_LINE or re.search(r"…$|REDACTED|\[(?:EMAIL|IP)\]", rule):
        raise UnfitRuleError("its remedy does not fit whole in one short line")
    return f"{inert(rule)}."


def worded(remedy: str, title: str, cause: Cause | None) -> str:
    """A rule that can be followed before the failure, from a remedy that was written for after it."""
    remedy = one_line(remedy).rstrip(".")
    if re.search(r"(?i)^ask\b|ask the person|escalated", remedy):
        raise UnfitRuleError("it needs a person's access or permission")
    if not code_spans(remedy):
        raise UnfitRuleError("its remedy names nothing to type, and would make a vague rule")
    # A full stop in a command, as in `black . -q`, ends no sentence.
    first, *later = re.sub(r"(`[^`]*`|e\.g\.|i\.e\.)|\. ", lambda it: it[1] or "\n", remedy).split("\n")
    line = _with_occasion(first, title, cause, is_explained=bool(later)) if cause else first
    # The rest is mostly explanation, which every session would pay to read.
    for sentence in takewhile(code_spans, later) if code_spans(first) else later:
        if len(line) + len(sentence) > _SHORT_LINE and code_spans(line):
            break
        line = f"{line}. {sentence}"
    return checked(line)


def _with_occasion(remedy: str, title: str, cause: Cause, *, is_explained: bool) -> str:
    """The remedy, led by the command or else the title unless it says by itself when it applies."""
    command = cause.command
    is_telling = command and not command.only_looks and not command.program[:1].isupper()
    name = typed_name(command) if command and is_telling else ""
    about = next((span for span in code_spans(title) if name and span.startswith(name.split()[0])), name)
    step = re.fullmatch(r"Run `([^`]+)` (?:first|before the check)", remedy)
    if step and about:
        return preparing(step[1], f"`{about}`", cause)
    remedy = re.sub(r"^Run it\b", lambda _: f"Run `{about}`", remedy) if about else remedy
    names_it = any((about and about in span) or span == cause.subject for span in code_spans(remedy))
    if names_it or re.search(r"\b(?:after|before|when|instead of)\b", remedy):
        return remedy
    lead = f"`{about}`" if about and not is_explained else title.rstrip(".")
    return f"{lead}: {remedy[0].lower()}{remedy[1:]}"


def typed_name(command: Command) -> str:
    """A script keeps its interpreter and its relative path, as in `sh scripts/test.sh`."""
    program = command.lead[-1:] or (command.program,)
    if program[0].rpartition("/")[2] != command.program:
        program += command.args[:1]
    is_portable = not any(word.startswith(("/", "~", "$")) for word in program)
    return " ".join(program) + command.name.removeprefix(command.program) if is_portable else command.name


def preparing(step: str, commands: str, cause: Cause) -> str:
    """The rule to run one step before some commands."""
    when = known.load("rules")["when"].get(cause.kind, f"before {commands}")
    return f"Run `{step}` {when}"


def adding(root: Path, rule: str, team: Sequence[Agent], agents: Sequence[Agent]) -> Rewrite:
    """Adds a rule of one line where these `agents`, among all of the `team`, will read it."""
    wanted = {_file_for(root, agent, team) for agent in agents} or {SHARED_RULES}

    def rewrite(place: Place) -> dict[str, str]:
        pages = {name: place.read(name) or "" for name in {place.name(root / it) for it in wanted}}
        return {name: _with_line(page, rule) for name, page in sorted(pages.items()) if rule not in page}

    return rewrite


def _file_for(root: Path, agent: Agent, team: Sequence[Agent]) -> str:
    """Of the files that the agent reads, the one that most of the team does; or else a new one."""
    is_read = partial(reads, root, personal=False)
    own = (*agent.rules.files, agent.rules.fallback)
    there = [name for name in (SHARED_RULES, *own) if (root / name).is_file() and is_read(agent, name)]
    if there:
        return max(there, key=lambda name: sum(is_read(other, name) for other in team))
    # Every version of an agent reads its own file, but that would hide a shared one from it.
    is_shared = is_read(agent, SHARED_RULES) and (len(team) > 1 or not agent.rules.imports)
    return SHARED_RULES if is_shared else importer(root, agent)


def _with_line(page: str, rule: str) -> str:
    """The page with a rule of one line in a sorted list, which comes before any titled rules."""
    item = f"- {rule}"
    lines, start, ends = _section(page)
    if start is None:
        return files.appended(page, f"{_HEADING}\n\n{item}")
    end = next(iter(ends), len(lines))
    items = [at for at in range(start, end) if lines[at].startswith("- ")]
    if not items:
        return _inserted(lines, end, item)
    # An item may have been wrapped onto indented lines since.
    last = next((at for at in range(items[-1] + 1, end) if not re.match(r" +\S", lines[at])), end)
    at = next((at for at in items if lines[at].casefold() > item.casefold()), last)
    return files.appended("".join(lines[:at]), item, gap=False) + "".join(lines[at:])


def with_rule(page: str, title: str, body: str) -> str:
    """The page with a titled rule under one heading, in title order.

    Were rules added at the end, any two branches that each add one would conflict.
    """
    own = re.match(r"#+ +(.+)\n+(?=\S)", body)
    if own:
        title, body = own[1], body[own.end() :]
    rule = f"### {title}\n\n{body.strip()}\n"
    lines, start, headings = _section(page)
    if start is None:
        return files.appended(page, f"{_HEADING}\n\n{rule}")
    for at, text in headings.items():
        if not text.startswith("###") or (text.startswith("### ") and text[4:].casefold() > title.casefold()):
            return _inserted(lines, at, rule)
    return files.appended(page, rule)


def _section(page: str) -> tuple[list[str], int | None, dict[int, str]]:
    """The page's lines, the index of our heading, and each later heading by its index."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", page)
    prose = ((at, files.plain(line).rstrip()) for at, line in outside_fences(lines))
    # A block that a tool keeps between marks starts at its first mark, not at its heading.
    headings = {at: text for at, text in prose if re.match(r"#{1,6} |<!--.*\b(?i:begin|start)\b", text)}
    start = next((at for at, text in headings.items() if text == _HEADING), None)
    return lines, start, {at: text for at, text in headings.items() if start is not None and at > start}


def _inserted(lines: Sequence[str], at: int, block: str) -> str:
    """With a blank line on each side."""
    head, tail = "".join(lines[:at]), "".join(lines[at:])
    return files.appended(head, block) + (tail and files.newline_of(head) + tail)
