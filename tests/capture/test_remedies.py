import time

import pytest

from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.hosts import session_end
from retro_ledger.workspace import Workspace

import transcripts


@pytest.mark.parametrize("drained", [False, True])
def test_a_scan_gives_its_remedy_to_the_findings_that_hooks_kept_without_one(project, home, drained):
    for name in "abc":
        session = transcripts.session(name)
        session.bash("sh scripts/test.sh", "error: the test database has no orders table", exit=1)
        session.bash("ls scripts", "seed.sh").bash("sh scripts/seed.sh").bash("sh scripts/test.sh", "ok")
        session.write(home / "sessions" / f"{name}.jsonl")
        payload = Payload("claude-code", name, transcript=str(home / "sessions" / f"{name}.jsonl"))
        session_end.end(Workspace(project.root), payload, time.monotonic() + 100)
    if drained:
        project.ledger.drain(action="all")
    (learnt,) = project.ledger.scan([home / "sessions"], keep=True).problems
    assert "seed.sh" in learnt.remedy
    project.ledger.drain(action="all")
    (problem,) = project.ledger.harvest().problems
    assert [entry.workaround for entry in problem.entries] == [learnt.remedy] * 3
    assert project.ledger.scan([home / "sessions"], keep=True).kept == 0
