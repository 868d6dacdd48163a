"""The drain's prompt, and what it says afterwards."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from retro_ledger.capture.drain import Drained
from retro_ledger.capture.pending import Pending, PendingEntry
from retro_ledger.failures.causes import cause_of
from retro_ledger.store import layout
from retro_ledger.text import counted, one_line

if TYPE_CHECKING:
    from rich.console import RenderableType

MOST_PLACES = 3
MOST_RETROS = 6
MENU = """
[s]ave some  [t]ask commands  [p]lan commands  [e]ncode as diffs  [d]ismiss
[a]ll-save is the default: press Enter. Numbers narrow a key (s 1,3). q leaves."""


def listing(seen: Pending, *, evidence: bool) -> "RenderableType":
    """With `evidence`, nothing is cut to the terminal's width."""
    from rich.console import Group
    from rich.text import Text

    from retro_ledger.views.parts import clipped, columns

    agents = list(dict.fromkeys(entry.agent for entry in seen.entries))
    rows = []
    for entry in seen.entries:
        label = one_line("/".join(filter(None, (entry.kind, entry.target))))
        origin = [entry.agent] if len(agents) > 1 else []
        origin += ["found by scan"] if entry.finding else []
        said = Text.assemble((f"[{label}] ", "bold"), one_line(entry.description, 300))
        said.append(f" ({', '.join(origin)})" if origin else "", style="dim")
        if evidence:
            lines = (*_details(entry), *entry.evidence[:MOST_PLACES])
            details = [Text(one_line(line, 500), "dim") for line in lines]
        else:
            details = [clipped(line, "dim") for line in _details(entry)]
        rows.append((f"{entry.number:>3}.", Group(said, *details)))
    title = Text(f"retro: {counted(len(rows), 'entry')} from {', '.join(agents)}\n", style="bold")
    return Group(title, columns(rows, first_right=True))


def _details(entry: PendingEntry) -> Iterator[str]:
    if entry.failure and entry.failure.command:
        yield f"$ {entry.failure.command}"
    if entry.failure and entry.failure.error:
        cause = cause_of(entry.failure)
        yield cause.line if cause else entry.failure.error
    if entry.workaround:
        yield f"→ remedy: {entry.workaround}"
    if not entry.finding:
        yield f"→ encode as: {entry.hint}"


def outcome(done: Drained, *, dry_run: bool) -> Iterator[str]:
    if len(done.retros) > MOST_RETROS:
        entries = counted(sum(len(retro.entries) for retro in done.retros), "entry")
        days = sorted(retro.day for retro in done.retros)
        yield (
            f"{'Would save' if dry_run else 'Saved'} {entries} as {len(days):,} retros in {layout.RETROS}, "
            f"one a session, from {days[0]} to {days[-1]}."
        )
    else:
        for retro in done.retros:
            entries = counted(len(retro.entries), "entry")
            if dry_run:
                yield f"Would save {entries} of {retro.agent}."
            else:
                yield f"Saved {entries} to {retro.path}"
    if done.dismissed:
        yield f"{'Would dismiss' if dry_run else 'Dismissed'} {counted(done.dismissed, 'entry')}."
    if done.malformed:
        yield f"{'Would skip' if dry_run else 'Skipped'} {counted(done.malformed, 'malformed entry')}."
    if done.set_aside and not dry_run:
        yield f"Their text is kept in {', '.join(done.set_aside)}"
    if done.left:
        yield f"{counted(done.left, 'entry')} left in the buffer; `retro drain --action all` saves them."
