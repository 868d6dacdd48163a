import copy

import pytest

from retro_ledger.agents.loading import load
from retro_ledger.metrics.measures import total_tokens

from transcripts import FULL_FORMATS, Claude, calls, failing_session, outcomes, prompts, session, write

#: What tells each agent's fork from its original. Codex gives its copy new times, and its reader drops that.
FORKS = {
    "claude-code": lambda records: [record.update(sessionId="fork") for record in records],
    "copilot-cli": lambda records: records[0]["data"].update(sessionId="fork"),
    "gemini-cli": lambda records: records[0].update(sessionId="fork"),
    "opencode": lambda export: export["info"].update(id="fork", time={"created": 1788253300000}),
    "pi": lambda records: records[0].update(id="fork", parentSession="s.jsonl"),
}


def spent_and_done(folder):
    runs = [run for top in load([folder])[0] for run in top.family()]
    return sum(total_tokens(run.requests) or 0 for run in runs), sum(len(calls(run)) for run in runs)


@pytest.mark.parametrize("agent", FULL_FORMATS)
def test_two_copies_of_a_session_count_once(tmp_path, agent):
    for name in ("a.json", "archive/a.json"):
        write(tmp_path / name, failing_session(agent))
    assert spent_and_done(tmp_path) == (16, 1)


@pytest.mark.parametrize("agent", FORKS)
def test_what_a_fork_copied_counts_once(tmp_path, agent):
    fork = failing_session(agent)
    FORKS[agent](fork)
    write(tmp_path / "a.json", fork)
    write(tmp_path / "b.json", failing_session(agent))
    assert spent_and_done(tmp_path) == (16, 1)


def replayed(original, **envelope):
    """A copy that keeps only the provider's ids."""
    transcript = Claude(**envelope)
    for record in copy.deepcopy(original.records):
        transcript.add("noise").add(record["type"], message=record["message"])
    return transcript


@pytest.mark.parametrize("id", ["m1", "msg_01AbCdEfGhIjKlMnOpQrStUv"])
def test_a_side_question_does_not_count_the_requests_that_it_replays(tmp_path, id):
    original = session().asks("t", "Bash", {"command": "make"}, id).result("t", "Exit code 2", True)
    original.write(tmp_path / "s1.jsonl")
    side = replayed(original, isSidechain=True, agentId="aside").says("It builds.")
    side.write(tmp_path / "s1/subagents/agent-aside.jsonl")
    assert spent_and_done(tmp_path) == (2 * 1110, 1)


def test_a_fork_with_new_record_ids_keeps_only_its_own_work(tmp_path):
    original = (
        session().asks("t", "Bash", {"command": "make"}, "msg_01AbCdEfGhIjKlMnOpQrStUv").result("t", "")
    )
    original.write(tmp_path / "a.jsonl")
    replayed(original, session="s2").user("now test").bash("pytest").write(tmp_path / "b.jsonl")
    _, fork = load([tmp_path])[0]
    assert (prompts(fork), outcomes(fork), len(fork.requests)) == (["now test"], [("pytest", "ok")], 1)


def test_sessions_behind_a_gateway_that_counts_from_one_are_not_copies(tmp_path):
    for name in ("s1", "s2"):
        session(name).says("Done.", id="msg_1").write(tmp_path / f"{name}.jsonl")
    assert spent_and_done(tmp_path) == (2 * 1110, 0)
