import json
import sys
from importlib import import_module

import pytest

from retro_ledger.agents.loading import load
from retro_ledger.agents.run import Tokens
from retro_ledger.errors import FormatError
from retro_ledger.metrics.measures import summed_tokens

from transcripts import (
    calls,
    codex,
    codex_call,
    codex_ran,
    codex_script,
    codex_total,
    events,
    outcomes,
    prompts,
    write_lines,
)

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

FORK = "019d7e3a-0000-7000-8000-000000000000"
GO = codex("user_message", message="go")


def typed(text):
    return codex("item_completed", item={"type": "UserMessage", "content": [{"type": "text", "text": text}]})


def test_codex_usage_is_the_difference_of_totals_without_cached_input(read):
    totals = [codex_total(100, 40, 5), codex_total(100, 40, 5), codex_total(300, 200, 15)]
    run = read([codex("session_meta", id="s"), codex("token_count", info=None), *totals])
    assert (len(run.requests), summed_tokens(run.requests), run.window) == (2, Tokens(100, 15, 200, 0), 1000)


def test_codex_prompts_come_from_one_stream(read):
    injected = codex("message", role="user", content=[{"text": "# AGENTS.md: never do that"}])
    again = codex("message", role="user", content=[{"text": "hello"}])
    ended = [codex("turn_aborted", reason="interrupted"), codex("compacted"), codex("context_compacted")]
    run = read([injected, again, codex("user_message", message="hello"), *ended])
    assert (prompts(run), events(run)) == (["hello"], ["interrupt", "compaction"])


def test_codex_outcomes_are_parsed_from_text(read):
    script = 'await tools.exec_command({cmd: "go vet ./..."})'
    run = read(
        [
            codex("user_message", message="hello"),
            *codex_call("Process exited with code 2\nOutput:\nboom", cmd="a"),
            *codex_call("Exit code: 0\nOutput:\nExit code: 1", "shell_command", command="b"),
            *codex_call('{"output": "boom", "metadata": {"exit_code": 1}}', "shell", command=["c", "d e"]),
            *codex_call("Process running with session ID 7\nOutput:\n", cmd="slow"),
            *codex_call("Process exited with code 1\nOutput:\nFAIL", "write_stdin", session_id=7),
            *codex_call(
                'exec_command failed for `rm`: Rejected(\\"rejected: blocked by policy\\")', cmd="rm"
            ),
            *codex_call("apply_patch verification failed", "apply_patch", input="*** Update File: x.py\n"),
            codex("custom_tool_call", name="exec", call_id="j", input=script),
            codex("custom_tool_call_output", call_id="j", output=[{"text": "Script completed"}]),
        ]
    )
    assert dict(outcomes(run)) == {
        **dict.fromkeys(("a", "c 'd e'", "slow", "x.py"), "failed"),
        "b": "ok",
        "rm": "blocked",
        "go vet ./...": "ok",
    }


@pytest.mark.parametrize(
    "boundary",
    [
        codex("task_started", turn_id="019d7e3b-0000-7000-8000-000000000000"),
        codex("function_call_output", call_id="x", output="You are the newly spawned agent."),
        codex("task_started", second=5, turn_id="next"),
    ],
    ids=["a later turn id", "the hand-over", "a pause"],
)
@pytest.mark.parametrize("parent", [[codex("session_meta", id="p")], []], ids=["its header", "no header"])
def test_a_codex_fork_does_not_count_what_it_replays(read, boundary, parent):
    header = codex("session_meta", id=FORK, forked_from_id="p")
    old_turn = codex("task_started", turn_id="019d7d08-0000-7000-8000-000000000000")
    replay = [
        *parent,
        old_turn,
        codex("user_message", message="old"),
        *codex_call("Exit code: 1", cmd="old"),
        codex_total(900, 0, 90),
    ]
    run = read([header, *replay, boundary, codex_total(1000, 0, 100, second=5)])
    assert (outcomes(run), summed_tokens(run.requests)) == ([], Tokens(100, 10, 0, 0))


def test_a_codex_sub_agent_joins_its_parent_and_has_no_human_prompts(tmp_path):
    spawned = codex_call('{"agent_id": "kid"}', "spawn_agent", agent_type="explorer", message="Look")
    waited = codex_call('{"status": {"kid": {"completed": "Found it"}}}', "wait_agent")
    write_lines(tmp_path / "a.jsonl", [codex("session_meta", id="p"), *spawned, *waited])
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "p"}}}
    write_lines(
        tmp_path / "b.jsonl",
        [codex("session_meta", id="kid", source=source), codex("user_message", message="no, x")],
    )
    (run,), _ = load([tmp_path])
    assert (run.steps[0].output, run.children[0].id, prompts(run.children[0])) == ("Found it", "kid", [])


def test_a_fork_that_replays_nothing_keeps_its_first_prompt(read):
    run = read([codex("session_meta", id=FORK, forked_from_id="p"), GO, codex_total(100, 0, 10, second=5)])
    assert (prompts(run), summed_tokens(run.requests)) == (["go"], Tokens(100, 10, 0, 0))


def test_a_fork_that_points_at_its_history_does_not_count_the_sum_it_inherits(read):
    header = codex("session_meta", id=FORK, forked_from_id="p", history_base={"end_byte_offset": 9})
    first = codex_total(5000, 0, 500)
    first["payload"]["info"]["last_token_usage"] = {"input_tokens": 100, "output_tokens": 10}
    run = read([header, GO, first, codex_total(5200, 0, 520, second=5)])
    assert summed_tokens(run.requests) == Tokens(300, 30, 0, 0)


def test_cache_writes_are_a_part_of_the_input(read):
    total = codex_total(100, 40, 5)
    total["payload"]["info"]["total_token_usage"]["cache_write_input_tokens"] = 50
    assert summed_tokens(read([total]).requests) == Tokens(10, 5, 40, 50)


def test_a_prompt_may_be_an_item_and_counts_once_beside_its_event(read):
    answer = codex("message", role="assistant", content="Fine.")
    assert prompts(read([GO, typed("go"), answer, typed("again"), typed("again")])) == [
        "go",
        "again",
        "again",
    ]


def test_a_script_that_prints_no_exit_code_has_it_in_an_item(read):
    start, end = codex_script('text((await tools.exec_command({cmd: "pytest"})).output)', "pytest: not found")
    header = codex("session_meta", id="s", cwd="/shop", git={"branch": "topic", "commit_hash": "abc123"})
    run = read(
        [header, GO, start, codex_ran("pytest", 127, "pytest: not found", cwd="file:///my%20app"), end]
    )
    (call,) = calls(run)
    assert (call.text, call.outcome, call.output) == ("pytest", "failed", "pytest: not found")
    assert (call.line, call.result_line, call.folder) == (3, 4, "/my app")
    assert (run.project, run.branch, run.commit) == ("/shop", "topic", "abc123")


@pytest.mark.parametrize(
    "source",
    [
        "await tools.exec_command({cmd: 'make a'}); await tools.exec_command({cmd: 'make b'})",
        'for (const it of ["a", "b"]) await tools.exec_command({cmd: `make ${it}`})',
    ],
)
def test_each_command_of_a_script_is_a_call(read, source):
    start, end = codex_script(source)
    persons = codex_ran("ls", 2, source="user_shell")
    run = read([GO, start, codex_ran("make a", 1), codex_ran("make b", 0), end, persons])
    assert outcomes(run) == [("make a", "failed"), ("make b", "ok")]


def test_a_slow_command_ends_in_its_item_while_another_runs(read):
    slow = codex_script('await tools.exec_command({cmd: "make"})')
    start, end = codex_script('await tools.exec_command({cmd: "sleep 2"})')
    run = read([GO, *slow, start, codex_ran("make", 2), codex_ran("sleep 2", 0), end])
    assert outcomes(run) == [("make", "failed"), ("sleep 2", "ok")]


def test_the_polls_of_a_script_end_the_command_that_they_ask_after(read):
    ended = json.dumps({"exit_code": 101, "output": "error: test failed\n"})
    run = read(
        [
            GO,
            *codex_script(
                'text(await tools.exec_command({cmd: "cargo test"}))', '{"session_id":7,"output":""}'
            ),
            *codex_script("text(await tools.write_stdin({session_id: 7}))", status="running with cell ID 3"),
            *codex_call(f"Script completed\nWall time 1 seconds\nOutput:\n{ended}", "wait", cell_id="3"),
        ]
    )
    (call,) = calls(run)
    assert (call.text, call.outcome, call.output) == ("cargo test", "failed", "error: test failed")


def test_a_packed_transcript_reads_like_a_plain_one_and_a_cut_one_says_so(tmp_path):
    plain = write_lines(tmp_path / "rollout-1.jsonl", [GO, codex_total(100, 40, 5)])
    packed = tmp_path / "rollout-1.jsonl.zst"
    packed.write_bytes(zstd.compress(plain.read_bytes()))
    (run,), _ = load([tmp_path])
    plain.unlink()
    (unpacked,), warnings = load([tmp_path])
    assert (unpacked.steps, unpacked.requests, warnings) == (run.steps, run.requests, [])
    packed.write_bytes(packed.read_bytes()[:-9])
    with pytest.raises(FormatError, match="cannot be unpacked"):
        load([packed])


@pytest.mark.parametrize("id", ["c", "item-1"], ids=["the call's id", "its own"])
def test_a_direct_call_and_its_item_are_one_call(read, id):
    start, end = codex_call("boom", cmd="make")
    assert outcomes(read([GO, start, codex_ran("make", 2, "boom", id=id), end])) == [("make", "failed")]


@pytest.mark.parametrize(
    "printed", ["Compiling\nSESSION_ID=7", '{"chunk_id":"a1","session_id":7}\nCompiling']
)
def test_a_poll_ends_its_command_however_the_script_printed_the_process_id(read, printed):
    started = codex_script('await tools.exec_command({cmd: "cargo test --lib"})', printed)
    ended = '{"chunk_id":"f7","wall_time_seconds":1.8e-6,"exit_code":101}\nerror: no library targets'
    run = read([GO, *started, *codex_script("await tools.write_stdin({session_id:7})", ended)])
    assert outcomes(run) == [("cargo test --lib", "failed")]
    assert calls(run)[0].output == "error: no library targets"


def test_a_script_that_the_agent_terminated_neither_passed_nor_failed(read):
    run = read([GO, *codex_script('await tools.exec_command({cmd: "make"})', status="terminated")])
    assert outcomes(run) == [("make", "cancelled")]


def test_a_timer_sets_the_agent_to_work_but_is_no_prompt(read):
    timer = codex("user_message", message="<heartbeat>\nDo not merge.\n</heartbeat>")
    assert prompts(read([timer, *codex_call("Exit code: 0", cmd="gh pr checks")])) == []


@pytest.mark.parametrize(
    "stored", [{"content": "Exit code: 1\nOutput:\nerror: boom"}, {"output": "error: boom", "exit_code": 1}]
)
def test_an_output_that_has_become_an_object_is_still_read(read, stored):
    (call,) = calls(read([GO, *codex_call(stored, cmd="make")]))
    assert (call.outcome, call.output) == ("failed", "error: boom")
