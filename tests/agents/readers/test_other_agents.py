import json

import pytest

from retro_ledger.agents.loading import load
from retro_ledger.agents.run import Call, Mark, Prompt, Tokens
from retro_ledger.scan.metrics.spending import cost, tokens

from transcripts import write_document, write_lines


@pytest.fixture
def read(tmp_path):
    def read(content):
        write = write_lines if isinstance(content, list) else write_document
        (run,), warnings = load([write(tmp_path / "any-name.txt", content)])
        assert warnings == []
        return run

    return read


def prompts(run):
    return [step.text for step in run.steps if isinstance(step, Prompt)]


def outcomes(run):
    return [(step.text, step.outcome) for step in run.steps if isinstance(step, Call)]


def events(run):
    return [step.event for step in run.steps if isinstance(step, Mark)]


def codex(kind, second=0, **payload):
    outer = kind if kind in ("session_meta", "turn_context", "compacted") else "event_msg"
    return {
        "timestamp": f"2026-09-01T09:00:{second:02}Z",
        "type": outer,
        "payload": {"type": kind, **payload},
    }


def codex_call(output, name="exec_command", **arguments):
    call = codex("function_call", name=name, call_id="c", arguments=json.dumps(arguments))
    return [call, codex("function_call_output", call_id="c", output=output)]


def codex_total(input, cached, output, second=0):
    usage = {"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output}
    return codex("token_count", second, info={"total_token_usage": usage, "model_context_window": 1000})


def test_codex_usage_is_the_difference_of_totals_without_cached_input(read):
    totals = [codex_total(100, 40, 5), codex_total(100, 40, 5), codex_total(300, 200, 15)]
    run = read([codex("session_meta", id="s"), codex("token_count", info=None), *totals])
    assert (len(run.requests), tokens(run.requests), run.window) == (2, Tokens(100, 15, 200, 0), 1000)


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
def test_a_codex_fork_does_not_count_what_it_replays(read, boundary):
    header = codex("session_meta", id="019d7e3a-0000-7000-8000-000000000000", forked_from_id="p")
    old_turn = codex("task_started", turn_id="019d7d08-0000-7000-8000-000000000000")
    replay = [
        codex("session_meta", id="p"),
        old_turn,
        codex("user_message", message="old"),
        *codex_call("Exit code: 1", cmd="old"),
        codex_total(900, 0, 90),
    ]
    run = read([header, *replay, boundary, codex_total(1000, 0, 100, second=5)])
    assert (outcomes(run), tokens(run.requests)) == ([], Tokens(100, 10, 0, 0))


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


def copilot(kind, **data):
    return {"type": kind, "data": data}


def test_a_copilot_shell_failure_is_seen_though_success_is_true(read):
    run = read(
        [
            copilot("user.message", content="hello", transformedContent="<now/>hello"),
            copilot("user.message", content="no, wrong", source="skill-review"),
            copilot("assistant.message", outputTokens=7, toolRequests=[{"toolCallId": "c", "name": "bash"}]),
            copilot("tool.execution_start", toolCallId="c", toolName="bash", arguments={"command": "make"}),
            copilot(
                "tool.execution_complete",
                toolCallId="c",
                success=True,
                result={"content": "x\n<exited with exit code 2>"},
            ),
            copilot("tool.execution_start", toolCallId="d", toolName="bash", arguments={"command": "rm x"}),
            copilot("permission.completed", toolCallId="d", result={"kind": "denied-interactively-by-user"}),
            copilot("tool.execution_complete", toolCallId="d", success=False, error={"message": "Denied"}),
            copilot("abort", reason="user_initiated"),
        ]
    )
    assert (prompts(run), events(run)) == (["hello"], ["interrupt"])
    assert outcomes(run) == [("make", "failed"), ("rm x", "refused")]
    assert tokens(run.requests) == Tokens(output=7)


def test_copilot_input_comes_from_each_shutdown_and_excludes_cached_tokens(read):
    usage = {"inputTokens": 100, "outputTokens": 7, "cacheReadTokens": 60, "cacheWriteTokens": 10}
    shutdown = copilot("session.shutdown", modelMetrics={"m": {"requests": {"count": 3}, "usage": usage}})
    run = read([copilot("assistant.message", outputTokens=7), shutdown] * 2)
    assert (tokens(run.requests), sum(each.count for each in run.requests)) == (Tokens(60, 14, 120, 20), 6)


def gemini_call(command, status="success", **response):
    result = [{"functionResponse": {"response": response}}]
    return {"name": "run_shell_command", "args": {"command": command}, "status": status, "result": result}


def test_a_gemini_document_has_no_line_numbers_and_counts_thoughts_as_output(read):
    calls = [
        gemini_call("a", output="Output: fine\nExit Code: 0"),
        gemini_call("b", output="Output: boom\nExit Code: 1"),
        gemini_call("c", "cancelled", error="[Operation Cancelled] Reason: User denied execution"),
    ]
    used = {"input": 100, "output": 5, "cached": 70, "thoughts": 20, "tool": 1}
    messages = [
        {"type": "user", "content": "/help"},
        {"type": "user", "content": [{"text": "hello"}]},
        {"type": "gemini", "content": "", "tokens": used, "toolCalls": calls},
        {"type": "info", "content": "Request cancelled."},
    ]
    run = read({"sessionId": "s", "projectHash": "h", "messages": messages})
    assert (run.numbered, prompts(run), events(run)) == (False, ["hello"], ["interrupt"])
    assert outcomes(run) == [("a", "ok"), ("b", "failed"), ("c", "refused")]
    assert tokens(run.requests) == Tokens(31, 25, 70, 0)


def test_gemini_lines_replace_and_rewind_earlier_messages(read):
    def user(id):
        return {"id": id, "type": "user", "content": id}

    answers = [{"id": "g", "type": "gemini", "tokens": {"input": 9, "output": count}} for count in (1, 4)]
    start = [{"sessionId": "s", "projectHash": "h"}, user("gone"), {"$set": {"messages": [user("a")]}}]
    run = read(
        [*start, *answers, user("b"), user("c"), {"$rewindTo": "b"}, {"$set": {"summary": "x"}}, user("d")]
    )
    assert (run.numbered, prompts(run), tokens(run.requests)) == (True, ["a", "d"], Tokens(9, 4, 0, 0))


def test_an_opencode_shell_failure_is_seen_and_a_cost_of_zero_is_unknown(read):
    used = {"input": 10, "output": 2, "reasoning": 3, "cache": {"read": 40, "write": 5}}
    state = {"status": "completed", "input": {"command": "make"}, "output": "boom", "metadata": {"exit": 2}}
    typed = [{"type": "text", "text": "hello"}, {"type": "text", "text": "no, wrong", "synthetic": True}]
    parts = [{"type": "tool", "tool": "bash", "state": state}, {"type": "step-finish", "tokens": used}]
    messages = [
        {"info": {"role": "user"}, "parts": [*typed, {"type": "compaction"}]},
        {"info": {"role": "assistant", "tokens": used, "cost": 0}, "parts": parts},
    ]
    run = read({"info": {"id": "s"}, "messages": messages})
    assert (prompts(run), events(run), outcomes(run)) == (["hello"], ["compaction"], [("make", "failed")])
    assert (tokens(run.requests), cost(run.requests, {})) == (Tokens(10, 5, 40, 5), (None, False))


def test_pi_leaves_an_abandoned_branch_out_but_counts_its_tokens(read):
    usage = {"input": 10, "output": 1, "cacheRead": 2, "cacheWrite": 3, "cost": {"total": 0.25}}

    def entry(id, parent, role, content, **fields):
        return {
            "type": "message",
            "id": id,
            "parentId": parent,
            "message": {"role": role, "content": content, **fields},
        }

    def call(command):
        return [{"type": "toolCall", "id": command, "name": "bash", "arguments": {"command": command}}]

    run = read(
        [
            {"type": "session", "version": 3, "id": "s"},
            entry("1", None, "user", "hello"),
            entry("2", "1", "assistant", call("abandoned"), usage=usage),
            entry("3", "1", "assistant", call("make"), usage=usage),
            entry("4", "3", "toolResult", "Command exited with code 2", toolCallId="make", isError=True),
            entry("5", "4", "bashExecution", None, command="ls", exitCode=1),
            {"type": "compaction", "id": "6", "parentId": "5", "usage": usage},
            entry("7", "6", "assistant", [], stopReason="aborted"),
        ]
    )
    assert (prompts(run), outcomes(run)) == (["hello"], [("make", "failed")])
    assert events(run) == ["compaction", "interrupt"]
    assert (tokens(run.requests), cost(run.requests, {})) == (Tokens(30, 3, 6, 9), (0.75, False))
