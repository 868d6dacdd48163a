import re

from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.hosts.failure import hint
from retro_ledger.workspace import Workspace

from sessions import MISSING, known_problem
from transcripts import Claude, write_lines


def past_session(project, home, name, *, hinted=False, detours=0, recovers=True):
    session = Claude(name, cwd=str(project.root)).user("Seed it").bash("python seed.py", MISSING, exit=127)
    if hinted:
        failure = Payload("claude-code", name, command="python seed.py", output=MISSING, failed=True)
        session.user(
            f"<system-reminder>Hook context: {hint(Workspace(project.root), failure)}</system-reminder>"
        )
    for number in range(detours):
        session.bash(f"ls folder{number}", "a")
    if recovers:
        session.bash("python3 seed.py", "ok")
    folder = re.sub(r"[^A-Za-z0-9]", "-", str(project.root))
    write_lines(home / ".claude/projects" / folder / f"{name}.jsonl", session.records)


def test_value_sets_sessions_with_a_hint_beside_those_without(project, home):
    known_problem(project)
    past_session(project, home, "a", detours=3)
    past_session(project, home, "b", detours=1)
    past_session(project, home, "c", recovers=False)
    assert project.ledger.value(history=True).hints == ()
    past_session(project, home, "d", hinted=True)
    assert project.json("value", "--history")["hints"] == [
        {
            "problem": project.ledger.harvest().problems[0].id,
            "title": "Only python3 exists",
            "given": 1,
            "calls_with_hint": [1],
            "calls_without_hint": [2, 4],
            "stuck_with_hint": 0,
            "stuck_without_hint": 1,
        }
    ]
    said = project.run("value", "--history").stdout
    assert "with the hint: 1.0 calls to recover, over 1 session" in said
    assert "3.0 calls to recover, over 2 sessions" in said
