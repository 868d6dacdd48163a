import pytest

from retro_ledger.agents.loading import load
from retro_ledger.agents.run import Reply, Tokens
from retro_ledger.metrics.measures import cost_of, summed_tokens
from retro_ledger.text import digest

from transcripts import (
    calls,
    copilot,
    copilot_shell,
    cursor,
    events,
    gemini_call,
    outcomes,
    pi_session,
    prompts,
    write_lines,
)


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
    assert summed_tokens(run.requests) == Tokens(output=7)


def test_copilot_input_comes_from_each_shutdown_and_excludes_cached_tokens(read):
    usage = {"inputTokens": 100, "outputTokens": 7, "cacheReadTokens": 60, "cacheWriteTokens": 10}
    shutdown = copilot("session.shutdown", modelMetrics={"m": {"requests": {"count": 3}, "usage": usage}})
    run = read([copilot("assistant.message", outputTokens=7), shutdown] * 2)
    assert (summed_tokens(run.requests), sum(each.count for each in run.requests)) == (
        Tokens(60, 14, 120, 20),
        6,
    )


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
    assert summed_tokens(run.requests) == Tokens(31, 25, 70, 0)


def test_gemini_lines_replace_and_rewind_earlier_messages(read):
    def user(id):
        return {"id": id, "type": "user", "content": id}

    answers = [{"id": "g", "type": "gemini", "tokens": {"input": 9, "output": count}} for count in (1, 4)]
    start = [{"sessionId": "s", "projectHash": "h"}, user("gone"), {"$set": {"messages": [user("a")]}}]
    run = read(
        [*start, *answers, user("b"), user("c"), {"$rewindTo": "b"}, {"$set": {"summary": "x"}}, user("d")]
    )
    assert (run.numbered, prompts(run), summed_tokens(run.requests)) == (True, ["a", "d"], Tokens(9, 4, 0, 0))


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
    assert (summed_tokens(run.requests), cost_of(run.requests, {})) == (Tokens(10, 5, 40, 5), (None, False))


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
    assert (summed_tokens(run.requests), cost_of(run.requests, {})) == (Tokens(30, 3, 6, 9), (0.75, False))


def test_copilot_prompts_are_only_what_the_person_typed(read):
    run = read(
        [
            copilot("user.message", content="from an SDK client", source="user"),
            copilot("user.message", content="keep going", isAutopilotContinuation=True),
            {**copilot("user.message", content="no, do your part"), "agentId": "kid"},
            {**copilot("assistant.message", content="my part is done", outputTokens=7), "agentId": "kid"},
        ]
    )
    assert [step.text for step in run.steps] == ["from an SDK client"]
    assert summed_tokens(run.requests).output == 7


@pytest.mark.parametrize(
    ("result", "fields"),
    [
        ("boom\n<shellId: 3 completed with exit code 1>\n\nAnother hook says that this failed", {}),
        ("boom\n<exited with exit code 1>" + "\nA long note." * 700, {}),
        ("<exited with exit code 0>\nboom\n<exited with exit code 1>", {}),
        ("boom", {"shellExecution": {"exitCode": 1}}),
    ],
    ids=["text after the marker", "much text", "a marker in the output", "a field"],
)
def test_a_copilot_command_ends_as_its_last_marker_says(read, result, fields):
    (call,) = calls(read([copilot("user.message", content="go"), *copilot_shell("make", result, **fields)]))
    assert (call.outcome, call.output.splitlines()[-1]) == ("failed", "boom")


def test_a_slow_copilot_command_ends_in_a_later_read(read):
    run = read(
        [
            copilot("session.start", context={"cwd": "/shop", "branch": "topic", "headCommit": "abc123"}),
            copilot("user.message", content="go"),
            *copilot_shell("make", "<command with shellId: 4 is still running after 30 seconds>"),
            copilot("tool.execution_start", toolCallId="r", toolName="read_bash", arguments={"shellId": "4"}),
            copilot(
                "tool.execution_complete", toolCallId="r", result={"content": "<exited with exit code 2>"}
            ),
        ]
    )
    assert outcomes(run) == [("make", "failed")]
    assert (run.project, run.branch, run.commit) == ("/shop", "topic", "abc123")


def test_a_gemini_prompt_is_kept_whatever_hooks_put_around_it(read):
    briefing = "<hook_context>&lt;retro-briefing&gt;No, never npm&lt;/retro-briefing&gt;</hook_context>"
    context = "<session_context>\n- **Workspace Directories:**\n  - /shop\n</session_context>"
    run = read(
        [
            {"sessionId": "s", "projectHash": digest("/shop")},
            {"id": "0", "type": "user", "content": [{"text": context}]},
            {"id": "1", "type": "user", "content": [{"text": f"{briefing}\n\nfirst"}]},
            {"id": "2", "type": "user", "content": [{"text": briefing}]},
            {"$patch": {"removeIds": ["1", "2"]}},
            {"id": "3", "type": "user", "content": [{"text": "/srv/app is down"}, {"text": briefing}]},
            {
                "id": "4",
                "type": "user",
                "content": "Manage deps: use pnpm",
                "displayContent": "/deps use pnpm",
            },
            {"id": "5", "type": "gemini", "content": "Done."},
        ]
    )
    assert (prompts(run), run.project) == (["first", "/srv/app is down", "use pnpm"], "/shop")


def test_a_gemini_call_that_has_not_run_has_not_passed(read):
    waiting = {"name": "run_shell_command", "args": {"command": "make"}, "status": "scheduled"}
    messages = [{"type": "user", "content": "go"}, {"type": "gemini", "toolCalls": [waiting]}]
    assert outcomes(read({"sessionId": "s", "messages": messages})) == [("make", "pending")]


def test_what_follows_a_pi_skill_is_the_prompt(read):
    skill = '<skill name="deps" location="/x/SKILL.md">\nNever do that.\n</skill>\n\nadd dayjs'
    assert prompts(read(pi_session(prompt=skill))) == ["add dayjs"]


@pytest.mark.parametrize(("total", "dollars"), [(0.25, 0.25), (0, None)])
def test_pi_costs_may_hold_other_things_and_zero_is_unknown(read, total, dollars):
    run = read(pi_session(cost={"total": total, "totalFromProvider": False}))
    assert (summed_tokens(run.requests), cost_of(run.requests, {})[0]) == (Tokens(10, 1, 2, 3), dollars)


def test_cursor_gives_prompts_and_calls_but_claims_no_results(read):
    asked = "<timestamp>Tuesday, Sep 1, 2026, 2:35 PM (UTC+5:30)</timestamp><user_query>add it</user_query>"
    run = read(
        [
            cursor("user", "<available_subagent_types>explore</available_subagent_types>"),
            cursor("user", asked),
            cursor("assistant", "Looking.", Shell={"command": "npm ls"}, Read={"path": "a.js"}),
            cursor("assistant", Glob={"glob_pattern": "*.js"}, StrReplace={"path": "a.js"}),
            {"type": "turn_ended", "status": "aborted"},
            {"type": "turn_ended", "status": "success"},
        ]
    )
    assert (run.agent, prompts(run), events(run), run.requests) == (
        "cursor",
        ["add it"],
        ["interrupt"],
        [],
    )
    assert [(call.kind, call.text, call.outcome) for call in calls(run)] == [
        ("shell", "npm ls", "pending"),
        ("read", "a.js", "pending"),
        ("search", "*.js", "pending"),
        ("edit", "a.js", "pending"),
    ]
    assert run.started.isoformat() == "2026-09-01T14:35:00+05:30"


def test_a_cursor_sub_agent_is_found_and_its_task_is_no_prompt(tmp_path):
    path = write_lines(tmp_path / "c1/c1.jsonl", [cursor("user", "look")])
    write_lines(
        tmp_path / "c1/subagents/kid.jsonl", [cursor("user", "no, look"), cursor("assistant", "Seen")]
    )
    (run,), _ = load([path])
    assert (run.id, [type(step) for step in run.children[0].steps]) == ("c1", [Reply])
