"""What `encode` and `verify` say."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from retro_ledger.fixes.encode import Encoded
from retro_ledger.fixes.verify import Verification
from retro_ledger.model import DESTINATIONS, ISSUE
from retro_ledger.system import git
from retro_ledger.text import counted, printable

_VERDICTS = {
    "proved": "proved: it fails without the patch and passes with it",
    "proves-nothing": "proves nothing: it passes without the patch too",
    "failed": "failed",
    "passed": "passed",
}


def reachable(path: Path, here: Path) -> str:
    """The path as it can be typed in the folder `here`."""
    return path.relative_to(here.resolve()).as_posix() if path.is_relative_to(here.resolve()) else str(path)


def next_steps(encoded: Encoded, root: Path, here: Path, *, applied: bool, provable: bool) -> str:
    entries = counted(len(encoded.entries), "entry")
    if encoded.destination == ISSUE:
        return f"Marked {entries} escalated. {DESTINATIONS[ISSUE].ask}"
    why = f", because {encoded.reason}" if encoded.reason else ""
    lines = [f"Destination: {encoded.destination} ({DESTINATIONS[encoded.destination].in_words}){why}"]
    if not (encoded.diff and encoded.record):
        return "\n".join([*lines, "Nothing staged and nothing marked: this fix needs content from you."])
    lines.append(f"Marked {entries} suggested. Commit that with {reachable(root / encoded.record, here)}")
    ref, folder = encoded.entries[0], encoded.folder
    own = folder == (git.top_level(root) or root)
    steps = {"prove it": f"retro verify {ref}"} if own and provable else {}
    if folder and not applied:
        # In a subfolder, `git apply` exits 0 and changes nothing.
        elsewhere = ["-C", str(folder)] if folder != here.resolve() else []
        make = "" if folder.is_dir() else f"mkdir -p {shlex.quote(str(folder))} && "
        diff = reachable(root / encoded.diff, folder)
        steps["apply it"] = make + shlex.join(["git", *elsewhere, "apply", diff])
    if not folder or ((folder / ".git").exists() and git.ask(folder, "remote")):
        steps["send it to review"] = f"retro propose {ref}"
    steps["once it is in"] = "retro value" if own else f"retro mark encoded {' '.join(encoded.entries)}"
    lines += [f"  {label + ':':<19}{command}" for label, command in steps.items()]
    if applied:
        lines.append("Your edits are still in the work tree: commit them, or discard them if you propose.")
    return "\n".join(lines)


def discarded(encoded: Encoded) -> str:
    reopened = counted(len(encoded.entries), "entry")
    return f"Discarded {printable(', '.join(encoded.discarded))}, and reopened {reopened}."


def commands(planned: Sequence[Verification], *, landed: bool) -> str:
    """What is about to run, in full, and so that nothing in it can pass for another line."""
    where = "on this checkout" if landed else "in throwaway worktrees, without the patch and with it"
    lines = [f"These commands will run {where}:"]
    for fix in planned:
        lines.append(f"  {fix.fix}")
        lines += [f"    $ {printable(command)}".replace("\n", "\\n") for command in fix.commands]
    return "\n".join(lines)


def verification(done: Verification) -> str:
    verdict = f"{done.result}: {done.reason}" if done.reason else _VERDICTS[done.result]
    lines = [f"{done.fix}: {verdict}"]
    for when, outcomes in (("without", done.before), ("with", done.after)):
        if outcomes and outcomes[-1].exit_code != 0:
            last = outcomes[-1]
            ended = "timed out" if last.exit_code is None else f"exited {last.exit_code}"
            lines.append(f"  {when} the fix, `{last.command}` {ended}")
    if done.result == "failed" and done.after:
        lines += [f"    {line}" for line in done.after[-1].output.splitlines()[-12:]]
    return "\n".join(lines)
