"""Where a problem comes from: the line of an instruction file or skill that leads agents into it.

A wrong source costs more than none, so every doubt is settled against the line.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from retro_ledger.agents import catalog
from retro_ledger.failures import shell
from retro_ledger.failures.shell import Command
from retro_ledger.scan import instructions
from retro_ledger.scan.instructions import Instructions, Line, Mention, says
from retro_ledger.scan.occurrences import Occurrence
from retro_ledger.scan.problems import Candidate, Source
from retro_ledger.sessions.changes import Cure, are_alike, attempt, ends_with, from_root
from retro_ledger.sessions.trace import Trace
from retro_ledger.text import code_spans
from retro_ledger.workspace import Workspace

#: These cures change the command itself. After any other, the command was right as it stood.
_REWRITES = ("launcher", "variable", "program", "arguments", "instead")
_PLACEHOLDER = r"[\[{$…*]|\.\.\.$|^[A-Z_]{2,}$|path/to"


def with_sources(
    workspace: Workspace, candidates: Sequence[Candidate], sessions: Sequence[Sequence[Trace]]
) -> list[Candidate]:
    """The same candidates, and what the repository says about each one that recurs."""
    sources = Sources(Instructions(workspace.root), sessions)
    return [sources.explained(it) if it.recurs and it.cause else it for it in candidates]


def agents_of(candidate: Candidate) -> list[catalog.Agent]:
    """The agents that hit a problem, the commonest first."""
    labels = Counter(run.agent for run in candidate.runs).most_common()
    return [catalog.BY_ALIAS[label] for label, _ in labels if label in catalog.BY_ALIAS]


def missing_paths(candidate: Candidate) -> list[str]:
    """The paths, from the root, that a problem's latest calls looked for in vain. The commonest is first."""
    if not candidate.cause or candidate.cause.kind != "missing-path":
        return []
    latest = candidate.occurrences[-20:]
    inside = Counter(filter(None, map(_looked_for, latest)))
    return [path for path, _ in inside.most_common()] if 2 * inside.total() >= len(latest) else []


def _looked_for(occurrence: Occurrence) -> str | None:
    """None where it is outside the session's project."""
    cause, project = occurrence.cause, occurrence.trace.run.project
    if not cause.command:
        return None
    words = (*cause.command.words, *re.findall(r"[^\s'\"`‘’]+(?<![:.,])", cause.line))
    named = (
        it for it in words if any(ends_with(from_root(it, root), cause.subject) for root in ("", project))
    )
    word = next(named, "~")
    path = from_root(word, project)
    if not re.match(r"[/\\~$]|[A-Za-z]:", word):
        path = from_root(f"{attempt(occurrence.act, cause.command, project).folder}/{path}", project)
    return None if re.match(r"[/~$]|\.\.?(?:/|$)", path) else path


def _right_path(path: str, cure: Cure | None, known: Instructions) -> str | None:
    """The one file that is the missing one under another name or extension, or in another folder."""
    (stem, extension), folders = posixpath.splitext(path), set(path.split("/")[:-1])
    respelt = [
        it for it in known.tracked if it.startswith(f"{stem}.") and are_alike(it[len(stem) :], extension)
    ]
    namesakes = known.ending_in(posixpath.basename(path))
    used = [cure.new] if cure and cure.old == path and cure.new in known.ending_in(cure.new) else []
    # Many folders have a file of the same name, so one elsewhere counts only if it kept part of its path.
    moved = [it for it in namesakes if len(namesakes) == 1 and (not folders or folders & set(it.split("/")))]
    found = used or respelt or moved
    return found[0] if len(found) == 1 and not re.search(r"[`\s]", found[0]) else None


class Sources:
    """`pages` are the files' texts, which a fix may already have changed."""

    def __init__(
        self, known: Instructions, sessions: Sequence[Sequence[Trace]], pages: Mapping[str, str] | None = None
    ) -> None:
        self._known = known
        self._sessions = sessions
        self.pages = pages or known.pages

    def explained(self, candidate: Candidate) -> Candidate:
        problem, paths = candidate.problem, missing_paths(candidate)
        if paths and all((self._known.root / it).exists() and not self._known.is_ignored(it) for it in paths):
            problem = replace(problem, quiet=True, note=f"`{paths[0]}` exists now")
        elif found := self.misleading(candidate):
            line = found[0].line
            problem = replace(
                problem, source=Source(line.path, line.number, self._commit(line.path, line.number))
            )
        else:
            problem = replace(problem, note=self._note(candidate))
        return candidate._replace(problem=problem)

    def misleading(self, candidate: Candidate) -> list[Mention]:
        """Each place that names the missing path or gives the failing command. The first is the source."""
        dead = self.dead_paths(candidate)
        found = [it for path in dead for it in self._naming(path)] if dead else self._giving(candidate)
        agents = agents_of(candidate) or list(catalog.AGENTS.values())
        read = [it for it in found if any(self._known.reaches(it.line.path, agent) for agent in agents)]
        return list(dict.fromkeys([*read, *found])) if read else []

    def dead_paths(self, candidate: Candidate) -> dict[str, str | None]:
        """Each missing path, then each missing folder above one, with the right path if that is known."""
        found: dict[str, str | None] = {}
        for path in missing_paths(candidate):
            right = _right_path(path, candidate.cure, self._known)
            while path and not (self._known.root / path).exists():
                found[path] = found.get(path) or right
                # A file that kept its name shows where its folder has gone.
                path, name = posixpath.split(path)
                right = posixpath.dirname(right) or None if right and ends_with(right, name) else None
        return found

    def rules(self, candidate: Candidate) -> list[Mention]:
        """Each place in an instruction file that gives the right command, or warns of what fails."""
        pages = {name: page for name, page in self.pages.items() if not self._known.is_skill(name)}
        if dead := self.dead_paths(candidate):
            warned_of = [it for path in dead for it in _mentions_of(path, pages) if it.is_warned_of]
            rights = filter(None, dead.values())
            return warned_of + [
                it
                for right in rights
                for it in _mentions_of(right, pages)
                if "/" in it.text or it.text == right
            ]
        failed = _failed(candidate)
        warned = ((it, written) for it, written in _commands_like(failed, pages) if it.is_warned_of)
        found = [mention for mention, written in warned if _is_at_fault(written, failed, candidate)]
        cure = candidate.cure
        if candidate.cause and candidate.cause.kind == "unformatted":
            # A project's own script will do as well as the formatter that it runs.
            steps = (it for it in instructions.commands(pages, " ") if says("formats", it.text))
            return [it for it in steps if says("comes_first", f"{it.line.above} {it.line.text}")]
        if cure and cure.new and cure.kind not in ("again", "escalated"):
            found += [it for it in instructions.commands(pages, cure.new) if _prescribes(it, candidate)]
        return found

    def unaware(self, candidate: Candidate, lines: Sequence[Line]) -> list[catalog.Agent]:
        """The agents that hit the problem, and read none of these lines."""
        agents = agents_of(candidate)
        return [it for it in agents if not any(self._known.reaches(line.path, it) for line in lines)]

    def _note(self, candidate: Candidate) -> str:
        found = [mention.line for mention in self.rules(candidate)]
        if not found:
            return ""
        agents, unaware = agents_of(candidate), self.unaware(candidate, found)
        read = [line for line in found if all(self._known.reaches(line.path, agent) for agent in agents)]
        line = (read or found)[0]
        if unaware:
            return f"The rule is at {line.path}:{line.number}, in a file that {unaware[0].title} never reads"
        return f"The rule exists at {line.path}:{line.number}, and is not followed"

    def _commit(self, path: str, number: int) -> str | None:
        repository = self._known.repository
        commit, _ = repository.blame(path).get(number, (None, None))
        # A shallow clone blames its oldest commit for everything before it.
        return None if commit and repository.shallow and not repository.resolve(f"{commit}^") else commit

    def _naming(self, path: str) -> list[Mention]:
        named = list(instructions.paths(self.pages, posixpath.basename(path)))
        warned = {it.line for it in named if it.is_warned_of}
        found = [it for it in named if it.line not in warned and self._names(it, path)]
        # What git ignores is made on each machine, so a line may rightly name it.
        return [] if found and self._known.is_ignored(path) else found

    def _names(self, mention: Mention, path: str) -> bool:
        written, line = mention.text.rstrip("/"), mention.line
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(line.path), written))
        if says("makes", mention.before) or says("may_be_absent", f"{mention.before} {mention.after}"):
            return False
        if (self._known.root / beside).exists() or (self._known.root / written).exists():
            return False
        if path in (written, beside) and "/" in written:
            return True
        # A list of a folder's files gives only the end of each path.
        return ends_with(path, written) and not self._known.ending_in(written)

    def _giving(self, candidate: Candidate) -> list[Mention]:
        failed, order = _failed(candidate), list(self.pages)
        orders = {
            mention: written
            for mention, written in _commands_like(failed, self.pages)
            if _is_an_order(mention, written) and not _is_corrected(mention, candidate)
            if not self._known.is_skill(mention.line.path) or _was_used(mention, written, candidate)
        }
        found = [
            mention
            for mention, written in orders.items()
            if _is_at_fault(written, failed, candidate) and self._fails_as_written(written, candidate)
        ]
        found.sort(key=lambda it: (order.index(it.line.path), it.line.number))
        # A missing program or task fails in every line, whether or not a session has tried that one.
        cause, broken = candidate.cause, {(it.line.path, orders[it].lead) for it in found}
        if not (cause and cause.is_missing and candidate.cure):
            return found
        return found + [
            it
            for it, written in orders.items()
            if (it.line.path, written.lead) in broken
            if cause.kind == "missing-command" or cause.subject in written.words
        ]

    def _fails_as_written(self, written: Command, candidate: Candidate) -> bool:
        """A command that mostly works is a right one, which something else stops now and then."""
        hits = {id(each.act) for each in candidate.occurrences}
        first = candidate.occurrences[0].session.started
        calls = [
            id(act) in hits
            for traces in self._sessions
            if not (first and traces[0].run.started and traces[0].run.started < first)
            for trace in traces
            for act in trace.shell
            if any(_follows(it, written, candidate) and not _is_cured(it, candidate) for it in act.commands)
        ]
        return 3 * sum(calls) >= 2 * len(calls) > 0


def _mentions_of(path: str, pages: Mapping[str, str]) -> list[Mention]:
    named = instructions.paths(pages, posixpath.basename(path))
    return [it for it in named if ends_with(path, it.text)]


def _failed(candidate: Candidate) -> list[Command]:
    return [each.cause.command for each in candidate.occurrences if each.cause.command and each.act.commands]


def _commands_like(failed: Sequence[Command], pages: Mapping[str, str]) -> Iterator[tuple[Mention, Command]]:
    """Each command in the pages that runs one of the failing programs."""
    for program in sorted({command.program for command in failed}):
        for mention in instructions.commands(pages, program):
            yield from [(mention, it) for it in shell.commands(mention.text) if it.program == program][:1]


def _wrong_words(candidate: Candidate) -> list[str]:
    """The words of the failing command that the cure, the error or the remedy objects to."""
    cause, cure = candidate.cause, candidate.cure
    if cure:
        return cure.old.split()
    if cause and cause.subject and (cause.is_missing or cause.kind == "bad-option"):
        return [cause.subject]
    return [
        span for span in code_spans(candidate.problem.remedy or "")[:1] if re.fullmatch(r"--?\w\S*", span)
    ]


def _follows(ran: Command, written: Command, candidate: Candidate) -> bool:
    """Whether an agent that ran this may have had it from the line. A line's operands may be examples."""
    if (ran.name, ran.lead) != (written.name, written.lead):
        return False
    options = {word for word in _wrong_words(candidate) if word.startswith("-")}
    literal = {word for word in written.args if not re.search(_PLACEHOLDER, word)}
    return (options if options and options <= literal else literal) <= set(ran.args)


def _is_cured(command: Command, candidate: Candidate) -> bool:
    cure = candidate.cure
    return bool(cure and cure.new and f" {cure.new} " in f" {' '.join(command.words)} " and not cure.old)


def _is_at_fault(written: Command, failed: Sequence[Command], candidate: Candidate) -> bool:
    """Whether a line's command is what a good share of the calls ran, and holds what made them fail."""
    cure, wrong = candidate.cure, _wrong_words(candidate)
    if (cure and cure.kind not in _REWRITES) or _is_cured(written, candidate):
        return False
    alike = [command for command in failed if _follows(command, written, candidate)]
    if not alike or 5 * len(alike) < len(failed):
        return False
    if cure or wrong:
        return set(wrong) <= set(written.words)
    # A reviewer's remedy that spells the same command in another way.
    right = [it for span in code_spans(candidate.problem.remedy or "") for it in shell.commands(span)]
    same = [it for it in right if it.name == written.name]
    return candidate.problem.proven and bool(same) and not set(same[0].words) <= set(written.words)


def _is_corrected(mention: Mention, candidate: Candidate) -> bool:
    """Whether the line, or what introduces it, also says what cures the failure."""
    line, cure = mention.line, candidate.cure
    right = [cure.new] if cure and cure.new else code_spans(candidate.problem.remedy or "")
    around = f"{line.above} {line.text[: mention.start]} {line.text[mention.end :]}"
    is_set_up = says("sets_up_shell", f"{line.above} {line.text}")
    return is_set_up or any(words in around for words in right if words not in mention.text)


def _is_an_order(mention: Mention, written: Command) -> bool:
    """A program's bare name is only a mention, unless the text says to run it."""
    if mention.is_warned_of or says("is_elsewhere", f"{mention.line.above} {mention.before} {mention.after}"):
        return False
    if written.words[1:] or mention.line.language is not None:
        return True
    is_labelled = re.search(r"[:|–—-]\W*$", mention.before) or not re.search(r"\w", mention.before)
    is_in_list = is_labelled and says("lists_commands", mention.line.above)
    return bool(is_in_list) or says("orders", mention.before)


def _was_used(mention: Mention, written: Command, candidate: Candidate) -> bool:
    """A skill is read only on demand: a session named it, or ran a command too particular to be a guess."""
    skill = mention.line.path.split("/")[-2]
    traces = {id(each.trace): each.trace for each in candidate.occurrences}.values()
    steps = (step for trace in traces for step in (*trace.marks, *(act.call for act in trace.acts)))
    return len(written.words) > 2 or "/" in mention.text or any(skill in step.text for step in steps)


def _prescribes(mention: Mention, candidate: Candidate) -> bool:
    """Whether a line tells agents to do what cured the problem."""
    cure = candidate.cure
    if not cure or mention.is_warned_of:
        return False
    if cure.kind == "first":
        return says("comes_first", f"{mention.line.above} {mention.line.text}")
    worked = {command.name for command in shell.commands(cure.worked)}
    written = shell.commands(mention.text)
    if mention.text == cure.new:
        return says("insists", mention.before) and cure.kind != "folder"

    is_whole = f" {cure.new} " in f" {mention.text} "
    return is_whole and cure.kind != "program" and any(command.name in worked for command in written)
