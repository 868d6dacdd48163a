"""The words for what is known of a fix, claiming no more than the evidence shows."""

from typing import TYPE_CHECKING

from retro_ledger.text import counted, one_line

if TYPE_CHECKING:
    from retro_ledger.fixes.value import Fix, SessionTally

EDITED = "edited since it landed, so its text cannot tell"
_COMMANDS_NAMED = 3


def before(fix: "Fix") -> str:
    return f"hit {fix.before.hit:,} of {counted(fix.before.retros, 'retro')}"


def since(fix: "Fix") -> str:
    """As in "0 of 3 since; 1.2 expected; too early to tell"."""
    said = ["no evidence yet"]
    if fix.after.retros:
        how = "" if fix.commit else " (by time alone)"
        alike = f", and {fix.alike:,} like it" if fix.alike else ""
        said = [
            f"{fix.after.hit:,} of {fix.after.retros:,} since{how}{alike}",
            f"{fix.expected:,.1f} expected",
        ]
    if fix.possibly_regressed:
        said.append("possibly regressed")
    elif fix.too_early and fix.after.retros:
        said.append("too early to tell")
    return "; ".join(said)


def evidence(fix: "Fix") -> str:
    """All of it on one line, for a report."""
    if fix.state == "staged":
        return before(fix)
    doubt = f"; {EDITED}: run retro verify --landed" if fix.edited else ""
    return f"{before(fix)} before; {since(fix)}{doubt}"


def sessions(tally: "SessionTally") -> str:
    names = ", ".join(f"`{one_line(name, 30)}`" for name in tally.commands[:_COMMANDS_NAMED])
    more = " and others" if tally.commands[_COMMANDS_NAMED:] else ""
    later = f"{tally.hit_after:,} of {tally.ran_after:,} since" if tally.ran_after else "none ran it since"
    earlier = f"{tally.hit_before:,} of {counted(tally.ran_before, 'session')}"
    return f"running {names}{more}: hit {earlier} before; {later}"
