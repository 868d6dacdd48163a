import json

import pytest
from hypothesis import given, settings, strategies as st

from retro_ledger.agents.catalog import AGENTS
from retro_ledger.agents.wiring import payload

from sessions import MISSING, failed_call
from transcripts import write_lines


def read(agent, fields):
    return payload.read(AGENTS[agent], fields)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_failed_call_reads_the_same_from_every_agent(agent):
    told = read(agent, failed_call(agent))
    assert (told.agent, told.session, told.command, told.output) == (agent, "s1", "python seed.py", MISSING)
    assert told.may_hold_failure()


@pytest.mark.parametrize("agent", ["gemini-cli", "github-copilot", "opencode", "pi"])
@pytest.mark.parametrize(
    ("command", "suspect"), [("cat old.log", False), ("python seed.py 2>&1 | tail", True)]
)
def test_a_call_that_passed_is_looked_at_only_if_it_chains_commands(agent, command, suspect):
    told = read(agent, failed_call(agent, command, code=0))
    assert (told.failed, told.may_hold_failure()) == (False, suspect)


@pytest.mark.parametrize(("code", "failed"), [(0, False), (127, True)])
def test_codex_sends_no_exit_code_so_its_transcript_is_asked(home, code, failed):
    items = [
        {"id": "call_1", "aggregated_output": '{"exit_code": 5}', "exit_code": code},
        {"id": "call_12", "exit_code": 1 - bool(code)},
    ]
    path = write_lines(home / "rollout.jsonl", [{"payload": {"item": item}} for item in items])
    assert read("codex", {**failed_call("codex"), "transcript_path": str(path)}).failed is failed
    assert read("codex", {**failed_call("codex"), "transcript_path": str(home)}).failed is None


@pytest.mark.parametrize("how", [{"is_interrupt": True}, {"failure_type": "permission_denied"}])
def test_a_call_that_a_person_stopped_is_no_failure(how):
    assert not read("cursor", failed_call("cursor") | how).may_hold_failure()


HIDDEN = {"tool_name": "Bash", "tool_input": {"command": "python seed.py | tail"}}


@pytest.mark.parametrize(
    ("sender", "fields"),
    [
        ("claude-code", {"tool_response": {"stdout": MISSING, "stderr": ""}}),
        ("cursor", {"cursor_version": "2.4", "tool_output": json.dumps({"exitCode": 0, "stdout": MISSING})}),
        ("github-copilot", {"timestamp": "2026-09-01", "tool_result": {"text_result_for_llm": MISSING}}),
    ],
)
def test_a_failure_behind_a_pipe_reaches_claude_codes_hook_from_each_agent_that_runs_it(sender, fields):
    sent = read("claude-code", HIDDEN | fields)
    assert (sent.agent, sent.output, sent.failed, sent.may_hold_failure()) == (sender, MISSING, False, True)


@pytest.mark.parametrize(
    ("agent", "fields"),
    [
        ("claude-code", {"tool_name": "Read", "tool_input": {"file_path": "a|b"}, "error": "Gone"}),
        ("cursor", {"tool_name": "Read", "tool_input": {"path": "a|b"}, "error_message": "Gone"}),
        ("github-copilot", {"toolName": "view", "toolArgs": '{"path": "a|b"}', "error": "Gone"}),
        ("pi", {"tool_name": "read", "tool_input": {"path": "a|b"}, "tool_response": "Gone", "exit_code": 1}),
    ],
)
def test_a_file_tools_failure_is_spelt_as_a_scan_spells_it(agent, fields):
    sent = read(agent, fields)
    assert (sent.command, sent.output, sent.may_hold_failure()) == ("Read: a|b", "Gone", True)


def test_a_file_that_was_read_is_never_taken_for_a_failure():
    call = {"tool_name": "read_file", "tool_input": {"file_path": "a|b"}}
    sent = read("gemini-cli", call | {"tool_response": {"llmContent": f"{MISSING}\nExit Code: 127"}})
    assert not sent.may_hold_failure()


def test_the_folder_is_the_one_that_the_call_names():
    fields = failed_call("gemini-cli") | {
        "cwd": "/shop",
        "tool_input": {"command": "make", "dir_path": "web"},
    }
    assert read("gemini-cli", fields).folder.as_posix() == "/shop/web"


KEYS = st.sampled_from(sorted({key for agent in AGENTS for key in failed_call(agent)} | {"source", "cwd"}))
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.just("{"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | st.just("command"), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=40)
@given(st.sampled_from(list(AGENTS)), st.dictionaries(KEYS, VALUES, max_size=6))
def test_fields_of_any_type_give_text_or_nothing(agent, fields):
    told = read(agent, json.loads(json.dumps(fields)))
    assert all(isinstance(text, str) for text in (told.command, told.output, told.session or ""))


@pytest.mark.parametrize("wrapped", [{"message": MISSING}, {"output": MISSING}, [{"text": MISSING}, 7]])
def test_output_that_comes_as_parts_reads_as_their_text(wrapped):
    told = read("claude-code", failed_call("claude-code") | {"error": wrapped})
    assert (told.output, told.failed) == (MISSING, True)
    assert read("gemini-cli", {"tool_response": {"llmContent": wrapped}}).output == MISSING
