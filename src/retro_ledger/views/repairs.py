"""What `fix` says."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from retro_ledger.iterables import grouped
from retro_ledger.repair.fixing import Repairs
from retro_ledger.repair.plans import Repair
from retro_ledger.system import git
from retro_ledger.system.repository import Repository
from retro_ledger.text import counted, one_line
from retro_ledger.views.fixes import reachable
from retro_ledger.views.lines import wrapped
from retro_ledger.views.scan import figures

_INDENT = " " * 4
#: So many titles are shown for each reason to leave a problem.
_MOST_TITLES = 3


def document(done: Repairs) -> dict[str, object]:
    shown = ("key", "title", "kind", "files", "sessions")
    return {
        "diff": done.diff,
        "fixes": [{name: getattr(fix, name) for name in shown} for fix in done.fixes],
        "left": [{"key": it.key, "title": it.title, "why": it.why} for it in done.left],
    }


def text(done: Repairs) -> str:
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
        others = (name for name in fix.files if not f"/{name}".endswith(f"/{source.path}"))
        places = [f"{source.path}:{source.line}{since}", *others]
    yield from wrapped(f"{fix.kind} fix in {', '.join(places)}", _INDENT)
    yield _INDENT + " · ".join([counted(fix.sessions, "session"), *figures(fix.cost)])


def next_steps(done: Repairs, root: Path, here: Path) -> str:
    """Empty if nothing was staged."""
    if not done.diff:
        return ""
    top = git.top_level(root) or root
    # In a subfolder, `git apply` exits 0 and changes nothing.
    from_top = ["git"] if top == here.resolve() else ["git", "-C", str(top)]
    steps = (
        {}
        if done.applied
        else {"apply it": shlex.join([*from_top, "apply", reachable(root / done.diff, top)])}
    )
    if done.ignored:
        steps["share what git ignores"] = shlex.join([*from_top, "add", "--force", *done.ignored])
    if private := [fix.key for fix in done.fixes if set(fix.files) & set(done.ignored)]:
        steps["or keep it to yourself"] = shlex.join(["retro", "mark", "encoded", *private])
    if any(fix.kind != "instruction" for fix in done.fixes):
        steps["prove it"] = "retro verify"
    if Repository(top).ask("remote"):
        steps["open a pull request"] = f"retro propose {done.diff}"
    width = max(map(len, steps), default=0) + 2
    state = "Applied, and not committed:" if done.applied else "Staged"
    return "\n".join(
        [
            f"\n{state} {reachable(root / done.diff, here)}",
            *(f"  {label + ':':<{width}}{command}" for label, command in steps.items()),
            "Commit the change with docs/harness. `retro value` then says whether later sessions still fail.",
        ]
    )
