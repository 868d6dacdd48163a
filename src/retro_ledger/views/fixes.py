"""What `fix`, `encode` and `verify` say."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from retro_ledger.fixes.encode import Encoded
from retro_ledger.fixes.verify import Verification
from retro_ledger.iterables import grouped
from retro_ledger.model import DESTINATIONS, ISSUE
from retro_ledger.repair.fixing import Repairs
from retro_ledger.repair.plans import Repair
from retro_ledger.sessions.changes import ends_with
from retro_ledger.system import files, git
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted, one_line, printable
from retro_ledger.views.lines import wrapped
from retro_ledger.views.scan import figures

_INDENT = " " * 4
#: So many titles are shown for each reason to leave a problem.
_MOST_TITLES = 3
_VERDICTS = {
    "proved": "proved: it fails without the patch and passes with it",
    "proves-nothing": "proves nothing: it passes without the patch too",
    "failed": "failed",
    "passed": "passed",
}


def repairs_document(done: Repairs) -> dict[str, object]:
    shown = ("key", "title", "kind", "files", "sessions")
    return {
        "diff": done.diff,
        "fixes": [{name: getattr(fix, name) for name in shown} for fix in done.fixes],
        "left": [{"key": it.key, "title": it.title, "why": it.why} for it in done.left],
    }


def repairs(done: Repairs) -> str:
    read = counted(done.sessions, "session")
    if done.fixes:
        lost = sum(fix.cost.calls or 0 for fix in done.fixes)
        price = f", for problems that cost {counted(lost, 'call')}" if lost else ""
        lines = [f"{counted(len(done.fixes), 'fix')} from {read}{price}", ""]
    else:
        lines = [f"Nothing to fix in {read}" + ("." if done.left else ": no problem comes back.")]
    for number, fix in enumerate(done.fixes, 1):
        lines += _fix(number, fix)
    if done.left:
        lines += ["", f"Left {counted(len(done.left), 'problem')}"]
    for why, same in grouped(done.left, lambda it: it.why).items():
        lines += wrapped(f"{why[:1].upper() if why.split()[0].isalpha() else why[:1]}{why[1:]}:", "  ")
        lines += [f"{_INDENT}- {one_line(it.title, 94)}" for it in same[:_MOST_TITLES]]
        lines += [f"{_INDENT}- and {len(same) - _MOST_TITLES} more"] if same[_MOST_TITLES:] else []
    return "\n".join(lines)


def _fix(number: int, fix: Repair) -> Iterator[str]:
    yield from wrapped(fix.title, f"{number:>2}. ")
    yield from wrapped(fix.summary, f"{_INDENT}→ ")
    for note in fix.notes:
        yield from wrapped(note, f"{_INDENT}  ")
    places = list(fix.files)
    if fix.kind == "source" and (source := fix.source):
        since = f" (added in {source.commit[:8]})" if source.commit else ""
        others = (name for name in fix.files if not ends_with(name, source.path))
        places = [f"{source.path}:{source.line}{since}", *others]
    yield from wrapped(f"{fix.kind} fix in {', '.join(places)}", _INDENT)
    yield _INDENT + " · ".join([counted(fix.sessions, "session"), *figures(fix.cost)])


def after_repairs(done: Repairs, root: Path, here: Path) -> str:
    assert done.diff
    top, here = git.top_level(root) or root, here.resolve()
    from_top = _git_in(top, here)
    apply = shlex.join([*from_top, "apply", files.shown(root / done.diff, top)])
    steps = {} if done.applied else {"apply it": apply}
    if done.ignored:
        steps["share what git ignores"] = shlex.join([*from_top, "add", "--force", *done.ignored])
    if private := [fix.key for fix in done.fixes if set(fix.files) & set(done.ignored)]:
        steps["or keep it to yourself"] = shlex.join(["retro", "mark", "encoded", *private])
    if any(fix.kind != "instruction" for fix in done.fixes):
        steps["prove it"] = "retro verify"
    if Repository(top).ask("remote"):
        steps["open a pull request"] = f"retro propose {done.diff}"
    state = "Applied, and not committed:" if done.applied else "Staged"
    last = "Commit the change with docs/harness. `retro value` then says whether later sessions still fail."
    return "\n".join([f"\n{state} {files.shown(root / done.diff, here)}", *_aligned(steps), last])


def _git_in(folder: Path, here: Path) -> list[str]:
    """In a subfolder, `git apply` exits 0 and changes nothing."""
    return ["git"] if folder == here.resolve() else ["git", "-C", str(folder)]


def _aligned(steps: dict[str, str], least: int = 0) -> list[str]:
    width = max([least, *map(len, steps)]) + 2
    return [f"  {label + ':':<{width}}{command}" for label, command in steps.items()]


def next_steps(encoded: Encoded, root: Path, here: Path, *, applied: bool, provable: bool) -> str:
    entries = counted(len(encoded.entries), "entry")
    if encoded.destination == ISSUE:
        return f"Marked {entries} escalated. {DESTINATIONS[ISSUE].ask}"
    why = f", because {encoded.reason}" if encoded.reason else ""
    lines = [f"Destination: {encoded.destination} ({DESTINATIONS[encoded.destination].in_words}){why}"]
    if not (encoded.diff and encoded.record):
        return "\n".join([*lines, "Nothing staged and nothing marked: this fix needs content from you."])
    lines.append(
        f"Marked {entries} suggested. Commit that with {files.shown(root / encoded.record, here.resolve())}"
    )
    ref, folder = encoded.entries[0], encoded.folder
    own = folder == (git.top_level(root) or root)
    steps = {"prove it": f"retro verify {ref}"} if own and provable else {}
    if folder and not applied:
        make = "" if folder.is_dir() else f"mkdir -p {shlex.quote(str(folder))} && "
        diff = files.shown(root / encoded.diff, folder)
        steps["apply it"] = make + shlex.join([*_git_in(folder, here), "apply", diff])
    if not folder or ((folder / ".git").exists() and git.ask(folder, "remote")):
        steps["send it to review"] = f"retro propose {ref}"
    steps["once it is in"] = "retro value" if own else f"retro mark encoded {' '.join(encoded.entries)}"
    lines += _aligned(steps, 17)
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
