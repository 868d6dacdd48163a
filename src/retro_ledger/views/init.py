"""What `init` changes."""

from collections.abc import Iterator
from difflib import unified_diff

from retro_ledger.agents.wiring.marked import is_untouched
from retro_ledger.hosts.init import FileChange
from retro_ledger.redact import redact
from retro_ledger.system import files


def lines(change: FileChange, *, dry_run: bool, diff: bool) -> Iterator[str]:
    """A line for the file and, with `diff`, the edit to one that a person wrote."""
    verb = "change"
    if change.before is None:
        verb = "create"
    elif change.after is None:
        verb = "delete"
    yield f"would {verb} {change.path}" if dry_run else f"{verb}d {change.path}"
    if diff and verb == "change" and not is_untouched(change.before or "") and ".git/" not in change.path:
        before, after = (files.plain(text or "").splitlines() for text in (change.before, change.after))
        # No context: a neighbouring line of a settings file may hold a secret.
        edits = list(unified_diff(before, after, n=0, lineterm=""))[2:]
        yield from (f"  {redact(line)}" for line in edits if not line.startswith("@@"))
