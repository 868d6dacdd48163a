"""The words for what is known of a fix, claiming no more than the evidence shows."""

from retro_ledger.fixes.value import Fix
from retro_ledger.text import counted, markdown

EDITED = "edited since it landed, so its text cannot tell"


def before(fix: Fix) -> str:
    """The one count of the time before it: of sessions where those can show the problem, else of retros."""
    tally = fix.sessions
    if not tally:
        return f"hit {fix.before.hit:,} of {counted(fix.before.retros, 'retro')}"
    return f"hit {tally.hit_before:,} of {counted(tally.ran_before, 'session')}"


def since(fix: Fix) -> str:
    """As in "0 of 3 since; 1.2 expected; too early to tell"."""
    tally = fix.sessions
    hit, chances = (tally.hit_after, tally.ran_after) if tally else (fix.after.hit, fix.after.retros)
    facts = [f"no session here has used {_either(tally.commands)} since" if tally else "no evidence yet"]
    if chances:
        which = f" that used {_either(tally.commands)}" if tally else ""
        how = "" if fix.commit else " (by time alone)"
        alike = f", and {fix.alike:,} like it" if fix.alike and not tally else ""
        facts = [f"{hit:,} of {chances:,}{which} since{how}{alike}", f"{fix.expected:,.1f} expected"]
    if tally and fix.after.hit > hit:
        facts = [f"reported again in {counted(fix.after.hit, 'retro')}", *(facts if chances else ())]
    if fix.possibly_regressed:
        facts.append("possibly regressed")
    elif fix.too_early and chances:
        facts.append("too early to tell")
    return "; ".join(facts)


def evidence(fix: Fix) -> str:
    """All of it on one line, for a report."""
    if fix.state == "staged":
        return before(fix)
    doubt = f"; {EDITED}: run retro verify --landed" if fix.edited else ""
    return f"{before(fix)} before; {since(fix)}{doubt}"


def _either(commands: tuple[str, ...]) -> str:
    first, *others = (markdown(name, 30) for name in commands)
    return " or ".join([first, f"{len(others)} related commands"] if others[1:] else [first, *others])
