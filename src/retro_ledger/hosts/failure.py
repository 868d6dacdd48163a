"""The hint that an agent gets beside the output of a failed shell call.

This runs after every such call and nearly always has nothing to say. Until it has, it imports little.
"""

from retro_ledger.advice import upkeep
from retro_ledger.advice.table import Summary, Table
from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.text import counted, one_line
from retro_ledger.workspace import Workspace

MAX_LENGTH = 300
_OPEN, _CLOSE = "<retro-hint>", "</retro-hint>"


def hint(workspace: Workspace, payload: Payload) -> str:
    """At most `MAX_LENGTH` characters with their tags. Empty when there is nothing new and sure to say."""
    if not payload.output.strip():
        return ""

    def best_match(table: Table) -> tuple[Summary, str | None] | None:
        if not table.sources.hints:
            return None
        problems = table.for_failure(payload.command, payload.output, failed=payload.failed)
        best = next((it for it in problems if it.remedy), problems[0] if problems else None)
        return (best, table.sources.ref) if best else None

    found = upkeep.consult(workspace, best_match)
    return _tell(workspace, payload.session, *found) if found else ""


def _tell(workspace: Workspace, session: str | None, problem: Summary, ref: str | None) -> str:
    from retro_ledger import settings
    from retro_ledger.hosts.hook_state import HookState

    # A large ledger's table may be older than the settings.
    now = settings.read(workspace.root)
    if not now.settings.hooks.hints or now.settings.lessons.ref != ref or "lessons" in now.damaged:
        return ""
    state = HookState(workspace.root)
    if problem.remedy:
        # A host that names no session is told once a day.
        is_new = state.claim("hinted", f"{session or workspace.now().date()} {problem.id}")
        return _remedy(problem) if is_new else ""
    worth_asking = problem.unresolved and problem.recurs_or_saved
    return _request(problem) if worth_asking and state.claim("asked", problem.id) else ""


def _remedy(problem: Summary) -> str:
    seen = counted(problem.times, "time")
    start = f'{_OPEN}This failure is known here ({problem.id}, seen {seen}). What worked: "'
    end = f'"{_CLOSE}'
    # Nothing in a remedy can close the tag, or open another.
    inert = (problem.remedy or "").replace("</", "‹/").replace("<retro-", "‹retro-")
    return start + one_line(inert, MAX_LENGTH - len(start) - len(end)) + end


def _request(problem: Summary) -> str:
    return (
        f"{_OPEN}This failure keeps coming back ({problem.id}) and has no remedy on record. "
        "Once one is found, this passes it on to later sessions: "
        f"retro observe 'WHAT FAILED' --command 'CMD' --error 'ERROR LINE' --workaround 'WHAT WORKED'{_CLOSE}"
    )
