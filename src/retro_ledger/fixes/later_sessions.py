"""What sessions say of a fix. Unlike retros, they show how often its command ran without failing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from retro_ledger.failures import shell
from retro_ledger.failures.causes import Cause
from retro_ledger.iterables import Progress
from retro_ledger.model import Entry
from retro_ledger.problems.reading import Reading
from retro_ledger.problems.verdicts import matching
from retro_ledger.problems.verdicts.landings import Landed
from retro_ledger.sessions.findings import key_of
from retro_ledger.store.fixes import Before, Record


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionTally:
    """Of the sessions that ran one of `commands`, how many hit the failure, before a fix and after."""

    commands: tuple[str, ...]
    ran_before: int
    hit_before: int
    ran_after: int
    hit_after: int


def not_yet_counted(record: Record | None) -> SessionTally | None:
    before = _before(record)
    if not before:
        return None
    return SessionTally(
        commands=before.commands, ran_before=before.ran, hit_before=before.hit, ran_after=0, hit_after=0
    )


class Sessions:
    """One repository's sessions, as far as its landed `fixes` need them."""

    def __init__(
        self, read: Reading, repo: str | None, fixes: Sequence[Landed], progress: Progress | None
    ) -> None:
        from retro_ledger.problems.verdicts import summaries  # It loads every agent's reader.

        workspace = read.workspaces[repo]
        # A record that has its own count of the earlier sessions needs only the later ones.
        since = min(fix.at for fix in fixes) if all(_before(fix.record) for fix in fixes) else None
        reading = partial(progress, "Reading sessions") if progress else None
        self._team = read.team
        self._all, self.warnings = summaries.read(workspace, self._team, since, reading)
        self._titles = {key: title for it in self._all for key, title in it.titles.items()}
        self._landings = read.landings[repo].including(it.commit for it in self._all)

    def count(self, fix: Landed, hit_retros: int, retros: int) -> tuple[SessionTally | None, bool]:
        """The tally, if sessions can show the fix's problem, and whether it surely came back.

        That is not sure if only their time says that the sessions which were hit had the fix.
        The numbers are of the retros before the fix. They stand in for sessions that this machine lacks.
        """
        recorded, keys = _before(fix.record), self._keys(fix)
        hit = {it.id for it in self._all if not keys.isdisjoint(it.hit)}
        commands = set(recorded.commands) if recorded else self._commands(fix.entries, keys)
        ran = [it for it in self._all if it.id in hit or not commands.isdisjoint(it.ran)]
        own = {entry.session for entry in fix.entries}
        # A session that was under way when the fix landed is before it. A later one without it is left out.
        earlier = [it for it in ran if it.started < fix.cutoff or it.id in own]
        since = [it for it in ran if it.started >= fix.cutoff and it.id not in own]
        later = [it for it in since if self._landings.had_at(fix, it.commit, it.started) is not False]
        hit_before, ran_before = sum(it.id in hit for it in earlier), len(earlier)
        if recorded:
            hit_before, ran_before = recorded.hit, recorded.ran
        elif not hit_before:
            # If the very sessions that reported it show no hit, then a later one's silence means nothing.
            if not (later and commands) or (not hit and any(it.id in own for it in self._all)):
                return None, False
            hit_before, ran_before = hit_retros, retros
        returns = [it for it in later if it.id in hit]
        tally = SessionTally(
            commands=recorded.commands if recorded else tuple(sorted(commands)),
            ran_before=ran_before,
            hit_before=hit_before,
            ran_after=len(later),
            hit_after=len(returns),
        )
        return tally, bool(fix.commit) and any(it.dated for it in returns)

    def _keys(self, fix: Landed) -> set[str]:
        """Those of the causes that the fix's record names, and that its entries carry or describe."""
        recorded = _before(fix.record)
        keys = {entry.problem for entry in fix.entries if entry.problem}
        keys.update((recorded.problem, *recorded.causes) if recorded else ())
        keys.update(() if recorded else (cause.key for cause in self._causes(fix.entries)))
        sightings = matching.Sightings(fix.entries, self._team)
        keys.update(
            key for key, title in self._titles.items() if sightings.of(Cause(key, "", "standing", title))
        )
        return keys | set(map(key_of, keys))

    def _commands(self, entries: Sequence[Entry], keys: set[str]) -> set[str]:
        """Those that failed and, since a fix may replace one, those that a workaround names instead."""
        failed = {name for it in self._all for key in keys & it.hit.keys() for name in it.hit[key]}
        failed.update(it.command.name.rstrip(":") for it in self._causes(entries) if it.command)
        spans = re.findall(r"`([^`]+)`", " ".join(entry.workaround or "" for entry in entries))
        named = {command.name for span in set(spans) for command in shell.commands(span)}
        return failed and failed | {name for it in self._all for name in named & it.ran}

    def _causes(self, entries: Sequence[Entry]) -> list[Cause]:
        return list(filter(None, (matching.cause(entry, self._team) for entry in entries)))


def _before(record: Record | None) -> Before | None:
    """The record's own count, if its problem is one of failing calls."""
    before = record.before if record else None
    return before if before and before.commands else None
