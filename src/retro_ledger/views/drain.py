"""The drain's prompt, and what it says afterwards."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from retro_ledger.capture.drain import Drained
from retro_ledger.capture.pending import Pending
from retro_ledger.text import counted, one_line

if TYPE_CHECKING:
    from rich.console import RenderableType

MENU = """
[s]ave some  [t]ask commands  [p]lan commands  [e]ncode as diffs  [d]ismiss
[a]ll-save is the default: press Enter. Numbers narrow a key (s 1,3). q leaves."""


def listing(seen: Pending) -> "RenderableType":
    from rich.console import Group
    from rich.text import Text

    from retro_ledger.views.parts import clipped, columns

    agents = list(dict.fromkeys(entry.agent for entry in seen.entries))
    rows = []
    for entry in seen.entries:
        label = one_line("/".join(filter(None, (entry.kind, entry.target))))
        origin = [*([entry.agent] if agents[1:] else []), *(["found by scan"] if entry.finding else [])]
        said = Text.assemble((f"[{label}] ", "bold"), one_line(entry.description, 300))
        said.append(f" ({', '.join(origin)})" if origin else "", style="dim")
        rows.append((f"{entry.number:>3}.", Group(said, clipped(f"→ encode as: {entry.hint}", "dim"))))
    title = Text(f"retro: {counted(len(rows), 'entry')} from {', '.join(agents)}\n", style="bold")
    return Group(title, columns(rows, first_right=True))


def outcome(done: Drained, *, dry_run: bool) -> Iterator[str]:
    for retro in done.retros:
        entries = counted(len(retro.entries), "entry")
        yield f"Would save {entries} of {retro.agent}." if dry_run else f"Saved {entries} to {retro.path}"
    if done.dismissed:
        yield f"{'Would dismiss' if dry_run else 'Dismissed'} {counted(done.dismissed, 'entry')}."
    if done.malformed:
        yield f"{'Would skip' if dry_run else 'Skipped'} {counted(done.malformed, 'malformed entry')}."
    if done.set_aside and not dry_run:
        yield f"Their text is kept in {', '.join(done.set_aside)}"
    if done.left:
        yield f"{counted(done.left, 'entry')} left in the buffer; `retro drain --action all` saves them."
