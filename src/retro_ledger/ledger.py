"""The public object. Each method imports its use case when called, so that `observe` starts fast."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from retro_ledger.errors import InputError
from retro_ledger.model import Observation, choice
from retro_ledger.workspace import Workspace

if TYPE_CHECKING:
    from retro_ledger.advice.lessons import Lessons
    from retro_ledger.advice.looking_up import Hint
    from retro_ledger.capture.drain import Drained
    from retro_ledger.capture.pending import Pending
    from retro_ledger.check import Checked
    from retro_ledger.fixes.encode import Encoded
    from retro_ledger.fixes.propose import Proposal
    from retro_ledger.fixes.value import Value
    from retro_ledger.fixes.verify import Verification
    from retro_ledger.hosts.init import Initialised
    from retro_ledger.importing.importer import Imported
    from retro_ledger.iterables import Progress
    from retro_ledger.metrics.report import Metrics
    from retro_ledger.problems.harvest import Harvest
    from retro_ledger.problems.mark import Marked
    from retro_ledger.problems.problems import Problem, StoredEntry
    from retro_ledger.problems.triage import Pruned
    from retro_ledger.repair.fixing import Repairs
    from retro_ledger.scan.scanning import Scan


class Ledger:
    """The ledger at or above a folder.

    No method prints or prompts. Each raises a `RetroError` for what it refuses, `DisabledError`
    while the ledger is switched off, and `OSError` if the disk fails it. Relative paths start at
    `path`. `clock` gives the time, with its zone.
    """

    def __init__(self, path: Path | str = ".", *, clock: Callable[[], datetime] | None = None) -> None:
        self._workspace = Workspace(Path(path), clock or (lambda: datetime.now(UTC)))

    @property
    def root(self) -> Path:
        """The folder that holds the ledger."""
        return self._workspace.root

    def _paths(self, paths: Sequence[Path | str] | Path | str) -> list[Path]:
        several = [paths] if isinstance(paths, Path | str) else paths
        return [self._workspace.start / path for path in several]

    def init(
        self,
        *agents: str,
        remove: bool = False,
        dry_run: bool = False,
        local: bool = False,
        mcp: bool = False,
    ) -> Initialised:
        """Create what a project needs, and wire in the named agents or, with `remove`, take them out.

        `local` changes no tracked file. `mcp` also registers `retro mcp` with the agents.
        """
        from retro_ledger.hosts.init import init

        done = init(self._workspace, agents, remove=remove, dry_run=dry_run, local=local, mcp=mcp)
        # A nested repository may now have a ledger of its own.
        self._workspace = Workspace(self._workspace.start, self._workspace.now)
        return done

    def observe(self, *observations: Observation | str, agent: str | None = None) -> None:
        """Add to an agent's buffer, with secrets redacted: all of the observations, or none."""
        from retro_ledger.capture.observe import observe

        typed = [Observation(description=it) if isinstance(it, str) else it for it in observations]
        observe(self._workspace, typed, agent)

    def recall(self, text: str = "", *, command: str = "") -> list[Hint]:
        """The remedies of the problems that an error or a question is about, best first; none when unsure."""
        from retro_ledger.advice.looking_up import look_up

        return look_up(self._workspace, text, command)[0]

    def pending(self, agent: str | None = None, *, progress: Progress | None = None) -> Pending:
        """What a drain would act on: the named or calling agent's entries, or else everyone's."""
        from retro_ledger.capture.pending import pending

        return pending(self._workspace, agent, progress=progress)

    def drain(
        self,
        agent: str | None = None,
        *,
        action: str | None = None,
        only: Collection[int] = (),
        dry_run: bool = False,
        seen: Pending | None = None,
        progress: Progress | None = None,
    ) -> Drained:
        """Save each buffer as a retro. With no `action`, scan findings stay in the buffer.

        `only` holds numbers from `pending`, and `seen` is the result that they came from.
        """
        from retro_ledger.capture.drain import drain, retire_failed_lessons

        drained = drain(
            self._workspace, agent, action=action, only=only, dry_run=dry_run, seen=seen, progress=progress
        )
        return drained if dry_run else retire_failed_lessons(self._workspace, drained)

    def import_logs(self, paths: Sequence[Path | str] = (), *, dry_run: bool = False) -> Imported:
        """Write other tools' friction logs as retros, each note once. With no `paths`, find the project's."""
        from retro_ledger.importing.importer import import_logs

        return import_logs(self._workspace, self._paths(paths), dry_run=dry_run)

    def harvest(
        self,
        *,
        plan: str | None = None,
        agent: str | None = None,
        since: date | None = None,
        kind: str | None = None,
        search: str | None = None,
        min_count: int | None = None,
        top: int | None = 10,
        strict: bool = False,
        repos: Sequence[Path | str] = (),
        progress: Progress | None = None,
    ) -> Harvest:
        """Rank the problems of this ledger, or of `repos` together. `top=None` gives every one.

        `search` keeps the problems that have all of its words, and `min_count` those with so many entries.
        `progress` is called with a stage's name, how much of it is done and how much there is.
        """
        from retro_ledger.problems import harvest, problems, reading

        read = reading.read_repos(self._workspace, self._paths(repos), strict=strict, progress=progress)
        filters = harvest.Filters(plan, agent, since, kind, search, min_count)
        return harvest.harvest(problems.Problems(read, progress), filters, top)

    def value(
        self,
        *,
        plan: str | None = None,
        agent: str | None = None,
        since: date | None = None,
        kind: str | None = None,
        search: str | None = None,
        min_count: int | None = None,
        top: int | None = 10,
        strict: bool = False,
        repos: Sequence[Path | str] = (),
        progress: Progress | None = None,
        history: bool = False,
    ) -> Value:
        """A harvest, and the state of each fix of its entries. `history` also counts past hints."""
        from retro_ledger.fixes.value import value
        from retro_ledger.problems import harvest, reading

        read = reading.read_repos(self._workspace, self._paths(repos), strict=strict, progress=progress)
        found = value(read, harvest.Filters(plan, agent, since, kind, search, min_count), top, progress)
        if not history:
            return found
        from retro_ledger.fixes.hint_effect import with_hints

        return with_hints(self._workspace, found, progress)

    def prune(
        self,
        older_than: timedelta,
        *,
        plan: str | None = None,
        agent: str | None = None,
        apply: bool = False,
        force: bool = False,
    ) -> Pruned:
        """List old retros or, with `apply`, delete them. `force` includes uncommitted ones."""
        from retro_ledger.problems import harvest, triage

        return triage.prune(
            self._workspace, older_than, harvest.Filters(plan, agent), apply=apply, force=force
        )

    def show(self, ref: str) -> StoredEntry | Problem:
        """The entry or problem that a ref names."""
        from retro_ledger.problems.problems import show

        return show(self._workspace, ref)

    def mark(
        self, status: str, *refs: str, resolved_by: str | None = None, reason: str | None = None
    ) -> Marked:
        """Set the status of entries. A problem stands for its unresolved ones."""
        from retro_ledger.problems.mark import mark

        return mark(self._workspace, status, refs, resolved_by, reason)

    def mark_matching(
        self,
        status: str,
        *,
        search: str | None = None,
        max_count: int | None = None,
        older_than: timedelta | None = None,
        unnamed: bool = False,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> Marked:
        """Set the status of each open, undecided problem that passes every filter given.

        `older_than` is how long it has not been seen. An `unnamed` one was never given a key by hand.
        """
        from retro_ledger.problems.triage import Criteria, mark_matching

        criteria = Criteria(search, max_count, older_than, unnamed)
        return mark_matching(self._workspace, status, criteria, reason, dry_run=dry_run)

    def mark_landed(self) -> Marked:
        """Mark as encoded the entries of each staged fix that HEAD has, with the commit that landed it."""
        from retro_ledger.problems.mark import mark_landed

        return mark_landed(self._workspace)

    def group(self, key: str, *refs: str, title: str | None = None, remedy: str | None = None) -> Marked:
        """Store a problem key on entries. The same key always joins, and different keys never do.

        `title` and `remedy` are remembered for the key, and an empty one withdraws what was there.
        """
        from retro_ledger.problems.triage import group

        return group(self._workspace, key, refs, title, remedy)

    def split(self, *refs: str, title: str | None = None, remedy: str | None = None) -> Marked:
        """Take just these entries out of their problem, as a problem of their own."""
        from retro_ledger.problems.triage import split

        return split(self._workspace, refs, title, remedy)

    def follow_up(self, action: str, *refs: str) -> tuple[str, ...]:
        """For each ref, the `task` or `plan` command that hands it to the team's planning tool."""
        from retro_ledger.capture.drain import follow_ups

        return follow_ups(self._workspace, choice("follow-up", action, ("task", "plan")), refs)

    def fix(
        self,
        paths: Sequence[Path | str] = (),
        *,
        since: date | None = None,
        answer: str | None = None,
        judge: str | None = None,
        top: int = 5,
        only: Sequence[str] = (),
        apply: bool = False,
        progress: Progress | None = None,
    ) -> Repairs:
        """Stage one diff that stops the `top` costliest problems of `paths`, or of this repository's history.

        `answer` is the text of a model's reply to `packet`, and `only` holds problems' keys.
        `apply` also puts the diff in the work tree. Nothing is committed.
        """
        from retro_ledger.repair.fixing import fix
        from retro_ledger.signals.survey import Selection

        selection = Selection(self._paths(paths), history=not paths, since=since, progress=progress)
        return fix(
            self._workspace, selection, answer=answer, judge=judge, top=top, only=_several(only), apply=apply
        )

    def encode(
        self,
        ref: str,
        *,
        to: str | None = None,
        skill: str | None = None,
        scopes: Sequence[str] = (),
        run: Sequence[str] = (),
        expect: Sequence[str] = (),
        text: str | None = None,
        file: Path | str | None = None,
        changed: Sequence[Path | str] = (),
        patch: Path | str | None = None,
        discard: bool = False,
    ) -> Encoded:
        """Stage a fix as a diff, and mark its entries suggested. Nothing is applied.

        Its content is `text`, the edits made to `changed`, the file `patch`, or else what `fix` would do.
        With `discard`, the staged fix is deleted instead, and its entries are reopened.
        """
        from retro_ledger.fixes import staging
        from retro_ledger.fixes.encode import EncodeOptions, encode
        from retro_ledger.repair.fixing import plan_for

        options = EncodeOptions(
            to=to,
            skill=skill,
            scopes=_several(scopes),
            run=_several(run),
            expect=_several(expect),
            text=text,
            file=self._paths(file)[0] if file else None,
            changed=tuple(self._paths(changed)),
            patch=self._paths(patch)[0] if patch else None,
        )
        if discard and options != EncodeOptions():
            raise InputError("--discard takes only a REF; discard first, then encode again")
        if discard:
            return staging.discard(self._workspace, ref)
        return encode(self._workspace, [ref], options, plan_for)

    def verify(self, *refs: str, landed: bool = False, dry_run: bool = False) -> tuple[Verification, ...]:
        """Run the commands of staged fixes without and with their patches, and record the proof.

        With `landed`, run those of landed fixes on this checkout, and record nothing. The commands
        come from files in the repository: a `dry_run` gives them, to get consent with.
        """
        from retro_ledger.fixes.verify import verify

        return verify(self._workspace, refs, landed=landed, dry_run=dry_run)

    def propose(self, ref: str, *, dry_run: bool = False) -> Proposal:
        """Push a staged fix as a branch and open a pull request. A `dry_run` names the remote."""
        from retro_ledger.fixes.propose import propose

        return propose(self._workspace, ref, dry_run=dry_run)

    def scan(
        self,
        paths: Sequence[Path | str] = (),
        *,
        last: bool = False,
        focus: str | None = None,
        weak: bool = False,
        keep: bool = False,
        judge: str | None = None,
        learn: bool = False,
        history: bool = False,
        since: date | None = None,
        progress: Progress | None = None,
        answer: str | None = None,
    ) -> Scan:
        """Find friction in transcripts and run logs or, with `history`, in this repository's past sessions.

        `keep` adds the findings to the buffer. `answer` is the text of a model's reply to `packet`.
        """
        from retro_ledger.scan.scanning import scan
        from retro_ledger.signals.survey import Selection

        selection = Selection(self._paths(paths), last, history, since, focus, progress)
        return scan(self._workspace, selection, weak=weak, keep=keep, judge=judge, learn=learn, answer=answer)

    def scan_evals(self, *, keep: bool = False) -> Scan:
        """Ask GitHub which installed skills fail their evals in CI. The findings are in `cross_session`."""
        from retro_ledger.scan.scanning import scan_evals

        return scan_evals(self._workspace, keep=keep)

    def packet(
        self,
        paths: Sequence[Path | str] = (),
        *,
        last: bool = False,
        focus: str | None = None,
        history: bool = False,
        since: date | None = None,
    ) -> str:
        """One redacted document from which a model can judge the sessions, or the problems they share."""
        from retro_ledger.scan.scanning import packet
        from retro_ledger.signals.survey import Selection

        return packet(self._workspace, Selection(self._paths(paths), last, history, since, focus))

    def metrics(self, paths: Sequence[Path | str]) -> Metrics:
        """What each run cost and how it went or, for an issue such as `"#42"`, each pull request."""
        from retro_ledger.metrics.report import measured

        return measured(self._workspace, [paths] if isinstance(paths, Path | str) else paths)

    def lessons(self, *, role: str | None = None, languages: Sequence[str] = ()) -> Lessons:
        """At most ten approved lessons whose scope matches, and the latest learnings."""
        from retro_ledger.advice.lessons import lessons

        return lessons(self._workspace, role, _several(languages))

    def check(self, *, strict: bool = False) -> Checked:
        """Unreadable files and duplicate ids; with `strict`, every departure from the schema too."""
        from retro_ledger.check import check

        return check(self._workspace, strict=strict)


def _several(texts: Sequence[str]) -> tuple[str, ...]:
    """A lone string is a sequence too, but of letters."""
    return (texts,) if isinstance(texts, str) else tuple(texts)
