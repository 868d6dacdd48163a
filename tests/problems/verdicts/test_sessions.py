"""Evidence for a fix comes from the sessions that ran its command, with no flag and no drain."""

import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from retro_ledger import Ledger
from retro_ledger.agents import loading
from retro_ledger.agents.wiring.payload import Payload
from retro_ledger.hosts import session_end
from retro_ledger.workspace import Workspace

import transcripts
from ledgers import PORT, session
from sessions import MISSING, dashed

NOT_FOUND = "<tool_use_error>String to replace not found in file.\nString: {}label</tool_use_error>"


def failing(it):
    it.bash("python seed.py", MISSING, exit=127).bash("python3 seed.py", "ok")


def clean(it):
    it.bash("cd src && python3 seed.py", "ok")


def unrelated(it):
    it.bash("git status", "nothing to commit")


class Agent:
    """Leaves each session in its own history or, with `hooked`, where only the end hook sees it."""

    def __init__(self, project, home, hooked=False):
        self.project, self.home, self.hooked, self.count = project, home, hooked, 0

    def work(self, *sessions, days=0):
        for steps in sessions:
            self.count += 1
            name, start = f"s{self.count}", datetime.now(UTC) + timedelta(days=days)
            transcript = transcripts.session(name, start=start, cwd=str(self.project.root))
            steps(transcript)
            folder = self.home / ("gone" if self.hooked else f".claude/projects/{dashed(self.project.root)}")
            transcript.write(folder / f"{name}.jsonl")
            if self.hooked:
                payload = Payload("claude-code", name, transcript=str(folder / f"{name}.jsonl"))
                session_end.end(Workspace(self.project.root), payload, time.monotonic() + 100)
                shutil.rmtree(folder)


@pytest.fixture
def agent(project, home):
    return Agent(project, home)


def encode_and_commit(project):
    ledger = Ledger(project.root)
    ledger.scan(history=True, keep=True)
    ledger.drain(action="all")
    project.git("apply", ledger.encode(ledger.harvest().problems[0].id, text="Do it the other way.").diff)
    return project.commit("Add the rule")


def judged(project):
    (fix,) = project.json("value")["fixes"]
    tally = fix["sessions"]
    return fix["state"], *(tally[key] for key in ("hit_before", "ran_before", "hit_after", "ran_after"))


@pytest.mark.parametrize("hooked", [False, True], ids=["histories", "end hook"])
def test_the_whole_way_from_failing_sessions_to_a_fix_that_holds_and_then_fails(project, agent, hooked):
    agent.work(failing, failing, failing, clean, clean, days=-1)
    project.run("fix", "--apply")
    assert judged(project) == ("staged", 3, 5, 0, 0)
    project.commit("Stop agents from calling python")
    agent.hooked = hooked
    assert judged(project) == ("landed", 3, 5, 0, 0)
    agent.work(unrelated, *[clean] * 4)
    assert judged(project) == ("landed", 3, 5, 0, 4)
    agent.work(clean, clean)
    assert judged(project) == ("holding", 3, 5, 0, 6)
    assert project.git("status", "--porcelain") == ""
    agent.work(failing)
    assert judged(project) == ("regressed", 3, 5, 1, 7)
    if not hooked:
        project.run("scan", "--history", "--keep")
    project.run("drain", "--action", "all")
    assert [it.state for it in project.ledger.harvest().problems] == ["regressed"]


def test_unrelated_retros_are_no_evidence_and_there_is_one_count(project, agent):
    agent.work(failing, failing, failing, days=-1)
    encode_and_commit(project)
    for _ in range(6):
        session(project, PORT)
    assert judged(project) == ("landed", 3, 3, 0, 0)
    printed = project.run("value").stdout.partition("Fixes:")[2]
    assert "hit 3 of 3 sessions before" in printed
    assert "retros" not in printed
    session(project, "Could not seed", command="python seed.py", error=MISSING)
    printed = project.run("value").stdout
    assert ("1 regressed" in printed, "reported again in 1 retro\n" in printed) == (True, True)


def test_a_problem_of_the_edit_tool_is_counted_over_the_sessions_that_edited(project, agent):
    def edit(it):
        it.edit()

    def tabs(it):
        it.edit(error=NOT_FOUND.format("\t\t")).read("src/app.py").edit()

    agent.work(*[tabs] * 5, edit, unrelated, days=-1)
    encode_and_commit(project)
    agent.work(edit, unrelated, lambda it: it.tool("Write", {"file_path": "a.py"}, "Done."))
    agent.work(lambda it: it.edit(error=NOT_FOUND.format("")))
    assert judged(project) == ("landed", 5, 6, 0, 3)
    agent.work(tabs)
    assert judged(project) == ("regressed", 5, 6, 1, 4)


def test_a_session_in_a_checkout_without_the_fix_is_no_regression(project, agent):
    agent.work(failing, failing, failing, days=-1)
    encode_and_commit(project)
    project.git("worktree", "add", "-b", "old", project.root / "old", "HEAD~1")
    start = datetime.now(UTC)
    transcript = transcripts.session("old", start=start, cwd=str(project.root / "old"))
    failing(transcript)
    transcript.write(agent.home / ".claude/projects" / dashed(project.root / "old") / "old.jsonl")
    assert judged(project) == ("landed", 3, 3, 0, 0)


def test_a_teams_own_record_recognises_the_return(project, agent):
    record = "key: no-tenant\ntitle: Seeding needs a tenant\nremedy: Add `--tenant local`\n"
    project.write("docs/harness/problems/no-tenant.yaml", record + "match:\n  - error: no (such )?tenant\n")
    agent.work(*[lambda it: it.bash("./seed", "error: no tenant was given", exit=1)] * 3, days=-1)
    encode_and_commit(project)
    agent.work(lambda it: it.bash("./seed", "fatal: no such tenant as demo", exit=1))
    assert judged(project) == ("regressed", 3, 3, 1, 1)


def test_a_history_is_read_once_and_its_summaries_can_be_lost(project, agent, monkeypatch):
    agent.work(failing, failing, failing, days=-1)
    encode_and_commit(project)
    first = judged(project)
    with monkeypatch.context() as patch:
        patch.setattr(loading, "read_family", None)
        assert judged(project) == first
    (kept,) = project.root.glob(".git/retro/*/sessions/*")
    kept.write_bytes(b'{"sessions": [\xff')
    assert judged(project) == first
