"""Choose the strongest change for a problem: at its source, in the agent's shell, or one new instruction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from retro_ledger.agents import catalog
from retro_ledger.errors import RetroError
from retro_ledger.failures.shell import commands
from retro_ledger.fixes import rules
from retro_ledger.fixes.places import Place, Rewrite, project
from retro_ledger.fixes.staging import Plan
from retro_ledger.model import CANONICAL_SOURCE, HARNESS_ARTEFACT, PROJECT_RULE
from retro_ledger.redact import redact, scrub
from retro_ledger.repair import corrections
from retro_ledger.repair.shell import ShellFix, shell_fix
from retro_ledger.scan.instructions import Instructions, says
from retro_ledger.scan.occurrences import Cost
from retro_ledger.scan.problems import Candidate, Source
from retro_ledger.scan.sources import Sources, agents_of
from retro_ledger.sessions.findings import key_of
from retro_ledger.sessions.trace import Trace
from retro_ledger.store.fixes import Before
from retro_ledger.workspace import Workspace

#: Each kind of change, strongest first: where the ledger files it, and why.
_KINDS = {
    "source": (CANONICAL_SOURCE, "a line of the instructions leads agents into it"),
    "shell": (HARNESS_ARTEFACT, "a setting of the agent's shell prevents it"),
    "instruction": (PROJECT_RULE, "one line tells agents what to run"),
}


class NoFixError(RetroError):
    """Says why a problem is left as it is."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Repair:
    """One problem's fix. `kind` is source, shell or instruction, and `files` start at the git top level.

    `summary` says what changes, and `notes` what else follows from that.
    """

    key: str
    title: str
    kind: str
    files: tuple[str, ...]
    sessions: int
    cost: Cost
    summary: str
    source: Source | None = None
    notes: tuple[str, ...] = ()


class Choice(NamedTuple):
    """The first of the `candidates` is the one that it was made for. It happens to fix the others too."""

    candidates: list[Candidate]
    repair: Repair
    plan: Plan


class Chooser:
    """Chooses fixes for the problems of these sessions. It writes nothing."""

    def __init__(self, workspace: Workspace, sessions: Sequence[Sequence[Trace]]) -> None:
        self._root = workspace.root
        self._place = project(workspace)
        self._sessions = sessions
        self._known = Instructions(workspace.root)
        labels = {traces[0].run.agent for traces in sessions}
        self._team = [catalog.BY_ALIAS[label] for label in sorted(labels & catalog.BY_ALIAS.keys())]

    def choose(self, candidate: Candidate) -> Choice:
        """Raises a `RetroError` that says why there is no fix."""
        problem = candidate.problem
        if problem.quiet:
            raise NoFixError(f"it has stopped: {problem.note}" if problem.note else "it has stopped")
        try:
            choice = self._at_source(candidate) or self._in_shell(candidate) or self._instruction(candidate)
        except rules.UnfitRuleError as error:
            in_shell = problem.source and self._in_shell(candidate)
            if not in_shell:
                where = problem.source and f"it comes from {problem.source.path}:{problem.source.line}, but "
                raise NoFixError(f"{where or ''}{error}") from None
            choice = in_shell
        for name in choice.repair.files if choice.repair.kind != "shell" else ():
            if says("is_generated", (self._place.read(name) or "")[:300]):
                raise NoFixError(
                    f"{name} is generated, so change what it is made from: {choice.repair.summary}"
                )
        if not choice.repair.files:
            raise NoFixError("its fix is in place already")
        return choice

    def _at_source(self, candidate: Candidate) -> Choice | None:
        def correct(place: Place) -> corrections.Corrected | None:
            pages = {it: place.pending.get(self._name(it), page) for it, page in self._known.pages.items()}
            return corrections.corrected(candidate, Sources(self._known, self._sessions, pages))

        def rewrite(place: Place) -> dict[str, str]:
            done = correct(place)
            return {self._name(name): page for name, page in done.pages.items()} if done else {}

        done = correct(self._place) if candidate.problem.source else None
        return self._choice(candidate, "source", done.summary, rewrite, done.proofs) if done else None

    def _in_shell(self, candidate: Candidate) -> Choice | None:
        def set_up(place: Place) -> ShellFix | None:
            agents = [agent.name for agent in agents_of(candidate)]
            cause, cure = candidate.cause, candidate.cure
            return shell_fix(cause, cure, agents, lambda it: place.read(self._name(it))) if cause else None

        def rewrite(place: Place) -> dict[str, str]:
            done = set_up(place)
            return {self._name(name): text for name, text in done.contents.items()} if done else {}

        done = set_up(self._place)
        if not done:
            return None
        notes = [
            done.side_effect,
            *(f"{it} has no such setting, and is not covered." for it in done.uncovered),
        ]
        return self._choice(candidate, "shell", done.summary, rewrite, [done.proof], notes)

    def _instruction(self, candidate: Candidate) -> Choice:
        problem = candidate.problem
        sources = Sources(self._known, self._sessions)
        said = [mention.line for mention in sources.rules(candidate)]
        unaware = sources.unaware(candidate, said)
        if said and not unaware:
            raise NoFixError(f"{problem.note[:1].lower()}{problem.note[1:]}; a second one would not help")
        path, right = next(iter(sources.dead_paths(candidate).items()), ("", None))
        if path and not candidate.recorded and not self._known.is_ignored(path):
            rule = corrections.for_missing(path, right)
        else:
            rule = corrections.rule_for(candidate)
        rewrite = rules.adding(self._root, rule, self._team, unaware)
        return self._choice(candidate, "instruction", rule, rewrite, ())

    def _name(self, path: str) -> str:
        """A path from the ledger's root as a patch names it: from the top, and past any link."""
        return self._place.name(self._root / path)

    def _choice(
        self,
        candidate: Candidate,
        kind: str,
        summary: str,
        rewrite: Rewrite,
        proofs: Sequence[str],
        notes: Sequence[str] = (),
    ) -> Choice:
        destination, reason = _KINDS[kind]
        problem = candidate.problem
        plan = Plan(
            title=problem.title,
            destination=destination,
            reason=reason,
            place=self._place,
            rewrite=rewrite,
            run=tuple(it for it in proofs if it.isprintable() and redact(it) == it),
            before=_before(candidate, self._sessions),
        )
        repair = Repair(
            key=problem.key,
            title=problem.title,
            kind=kind,
            files=tuple(sorted(plan.contents)),
            sessions=problem.sessions,
            cost=problem.cost,
            summary=summary,
            source=problem.source,
            notes=tuple(filter(None, notes)),
        )
        return Choice([candidate], repair, plan)


def _before(candidate: Candidate, sessions: Sequence[Sequence[Trace]]) -> Before:
    """What `value` needs to tell later whether the problem has stopped."""
    found, cure = candidate.occurrences, candidate.cure
    names = {each.cause.command.name for each in found if each.cause.command and each.act.commands}
    names |= {name for each in found if not each.act.commands for name in each.act.names}
    if cure and cure.kind in ("program", "instead"):
        names |= {command.name for command in commands(cure.worked) if not command.only_looks}
    hit = set(map(id, candidate.runs))
    ran = sum(
        id(traces[0].run) in hit
        or not names
        or any(not names.isdisjoint(act.names) for trace in traces for act in trace.acts)
        for traces in sessions
    )
    causes = sorted({key_of(each.cause.key) for each in found})
    return Before(candidate.problem.key, tuple(causes), tuple(sorted(map(scrub, names))), ran, len(hit))
