"""Small transcripts, written a step at a time."""

import json
from datetime import UTC, datetime, timedelta

from retro_ledger.agents.run import Call, Mark, Prompt

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_document(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")
    return path


def write(path, content):
    return write_lines(path, content) if isinstance(content, list) else write_document(path, content)


class Claude:
    """A Claude Code session. Each method adds records, ten seconds apart, and returns the session."""

    def __init__(self, session="s1", *, start=datetime(2026, 9, 1, 9, tzinfo=UTC), **envelope):
        self.envelope = {"sessionId": session, "cwd": "/work/shop", "gitBranch": "export", **envelope}
        self.name = envelope.get("agentId", session)
        self.start = start
        self.records = []

    def add(self, kind, **fields):
        number = len(self.records) + 1
        time = (self.start + timedelta(seconds=10 * number)).isoformat()
        self.records.append(
            {"type": kind, "uuid": f"{self.name}-{number}", "timestamp": time, **self.envelope, **fields}
        )
        return self

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block, id=None, model="claude-sonnet-4-5-20250929", output=10):
        usage = {"input_tokens": 100, "output_tokens": output, "cache_read_input_tokens": 1000}
        id = id or f"m-{self.name}-{len(self.records)}"
        return self.add("assistant", message={"id": id, "model": model, "content": [block], "usage": usage})

    def says(self, text, **options):
        return self.assistant({"type": "text", "text": text}, **options)

    def asks(self, id, name, arguments, request=None):
        return self.assistant({"type": "tool_use", "id": id, "name": name, "input": arguments}, request)

    def result(self, id, output, error=False, **fields):
        return self.user(
            [{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": error}], **fields
        )

    def tool(self, name, arguments, output="ok", error=False, **fields):
        id = f"t{len(self.records)}"
        return self.asks(id, name, arguments).result(id, output, error, **fields)

    def bash(self, command, output="", exit=0):
        return self.tool(
            "Bash", {"command": command}, f"Exit code {exit}\n{output}" if exit else output, bool(exit)
        )

    def read(self, path, output="text", **span):
        return self.tool("Read", {"file_path": path, **span}, output)

    def edit(self, path="src/app.py", error=None):
        return self.tool("Edit", {"file_path": path}, error or "Updated.", bool(error))

    def delegate(self, seat, task, said="Done.", child="", **arguments):
        arguments = {"subagent_type": seat, "description": task, **arguments}
        return self.tool("Agent", arguments, said, toolUseResult={"agentId": child, "status": "completed"})

    def missing(self, program="python"):
        return self.bash(f"{program} seed.py", f"bash: {program}: command not found", exit=127)

    def repeat(self, count, steps):
        for _ in range(count):
            steps(self)
        return self

    def write(self, path):
        return write_lines(path, self.records)


def session(name="s1", prompt="Add the export route", **options):
    return Claude(name, **options).user(prompt)


def sub_agent(parent, id):
    return Claude(parent, isSidechain=True, agentId=id).user("Do your part")


def prompts(run):
    return [step.text for step in run.steps if isinstance(step, Prompt)]


def calls(run):
    return [step for step in run.steps if isinstance(step, Call)]


def outcomes(run):
    return [(call.text, call.outcome) for call in calls(run)]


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


def codex_script(source, printed="", status="completed"):
    output = [{"text": f"Script {status}\nWall time 0.1 seconds\nOutput:\n"}, {"text": printed}]
    call = codex("custom_tool_call", name="exec", call_id="j", input=source)
    return [call, codex("custom_tool_call_output", call_id="j", output=output)]


def codex_ran(command, exit, output="", id="exec-1", **fields):
    item = {"type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", command], **fields}
    return codex("item_completed", item={**item, "aggregated_output": output, "exit_code": exit})


def copilot(kind, **data):
    return {"type": kind, "data": data}


def copilot_shell(command, result, **fields):
    return [
        copilot("tool.execution_start", toolCallId="c", toolName="bash", arguments={"command": command}),
        copilot(
            "tool.execution_complete", toolCallId="c", success=True, result={"content": result}, **fields
        ),
    ]


def cursor(role, text="", **tools):
    used = [{"type": "tool_use", "name": name, "input": arguments} for name, arguments in tools.items()]
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *used]}}


def gemini_call(command, status="success", **response):
    result = [{"functionResponse": {"response": response}}]
    return {"name": "run_shell_command", "args": {"command": command}, "status": status, "result": result}


def pi_session(*result, prompt="go", id="s", cost=None, **header):
    """A prompt, and a request that runs `make`, which fails with these blocks of text."""
    usage = {"input": 10, "output": 1, "cacheRead": 2, "cacheWrite": 3, "cost": cost or {"total": 0.25}}
    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "make"}}
    blocks = [{"type": "text", "text": text} for text in result]
    messages = [
        {"role": "user", "content": prompt},
        {"role": "assistant", "content": [call], "model": "m", "usage": usage},
        {"role": "toolResult", "toolCallId": "c", "content": blocks, "isError": True},
    ]
    entries = [
        {
            "type": "message",
            "id": f"e{number}",
            "timestamp": f"2026-09-01T09:00:0{number}Z",
            "message": message,
        }
        for number, message in enumerate(messages)
    ]
    return [{"type": "session", "id": id, "cwd": "/shop", **header}, *entries]


def failing_session(agent, after=""):
    """The same session as each agent stores it: "go", then `make` fails with "boom", for 16 tokens.

    `after` is what a hook added to the result.
    """
    time = "2026-09-01T09:00:00Z"
    if agent == "claude-code":
        transcript = session(prompt="go").bash("make", "boom", exit=2)
        transcript.records[1]["message"]["usage"] = {"input_tokens": 15, "output_tokens": 1}
        added = {"type": "hook_additional_context", "content": [after], "toolUseID": "t1"}
        return transcript.add("attachment", attachment=added).records
    if agent == "codex":
        start, end = codex_call("Process exited with code 2\nOutput:\nboom", cmd="make")
        added = codex("message", role="developer", content=[{"text": after}])
        opening = [codex("session_meta", id="s", cwd="/shop"), codex("user_message", message="go")]
        return [*opening, start, codex_ran("make", 2, "boom", id="c"), added, end, codex_total(15, 2, 1)]
    if agent == "copilot-cli":
        used = {"m": {"requests": {"count": 1}, "usage": {"inputTokens": 15, "outputTokens": 1}}}
        records = [
            copilot("session.start", sessionId="s", context={"cwd": "/shop"}),
            copilot("user.message", content="go"),
            *copilot_shell("make", f"boom\n<exited with exit code 2>\n\n{after}"),
            copilot("session.shutdown", modelMetrics=used),
        ]
        return [{**record, "id": f"e{number}", "timestamp": time} for number, record in enumerate(records)]
    if agent == "gemini-cli":
        escaped = after.replace("<", "&lt;").replace(">", "&gt;")
        output = "<untrusted_context>\nOutput: boom\nExit Code: 2\n</untrusted_context>"
        call = gemini_call("make", output=f"{output}\n\n<hook_context>{escaped}</hook_context>")
        answer = {"type": "gemini", "tokens": {"input": 15, "output": 1}, "toolCalls": [call]}
        return [
            {"sessionId": "s", "projectHash": "h"},
            {"id": "1", "timestamp": time, "type": "user", "content": [{"text": "go"}]},
            {"id": "2", "timestamp": time, **answer},
        ]
    if agent == "opencode":
        state = {"status": "completed", "input": {"command": "make"}, "metadata": {"exit": 2}}
        ran = {"type": "tool", "tool": "bash", "state": {**state, "output": f"boom\n\n{after}"}}
        answer = {
            "role": "assistant",
            "time": {"created": 1788253202000},
            "tokens": {"input": 15, "output": 1},
        }
        asked = {"role": "user", "time": {"created": 1788253201000}}
        messages = [
            {"info": asked, "parts": [{"type": "text", "text": "go"}]},
            {"info": answer, "parts": [ran]},
        ]
        return {"info": {"id": "s", "time": {"created": 1788253200000}}, "messages": messages}
    return pi_session("boom\n\nCommand exited with code 2", after)


#: The agents whose transcripts hold results and tokens.
FULL_FORMATS = ("claude-code", "codex", "copilot-cli", "gemini-cli", "opencode", "pi")


def run_folder(folder, status="failed", events=None, id="r1"):
    """One task passed at once. The other failed twice for one reason, in different words."""

    def event(kind, minute, **fields):
        return {"kind": kind, "ts": f"2026-09-01T09:{minute:02}:00Z", "run_id": id, **fields}

    def check(minute, task, reason=None):
        evidence = {"reason": reason} if reason else {}
        return event(
            "verification", minute, task_id=task, tier="mech", verified=not reason, evidence=evidence
        )

    tasks = [
        {"id": "T1", "title": "Add the invoice page", "size": "S", "status": "done"},
        {"id": "T2", "title": "Mail the invoice", "size": "M", "status": "failed"},
    ]
    write_document(
        folder / "run.json", {"run_id": id, "started_at": "2026-09-01T09:00:00Z", "status": status}
    )
    write_document(folder / "tasks.json", {"tasks": tasks})
    write_document(folder / "budget.json", {"tokens_used": 52_000, "usd_used": 1.25})
    checks = [
        check(10, "T1"),
        check(20, "T2", "the mail server stub is not running"),
        check(30, "T2", "stub for the mail server is not running"),
    ]
    write_lines(folder / "verification.jsonl", checks)
    usual = [
        event("phase_enter", 1, phase="PLAN"),
        event("phase_enter", 5, phase="BUILD"),
        checks[1],
        event("replan", 25, reason="currency rounding was not planned"),
        event("run_abort", 35, reason="T2 ran out of iterations"),
    ]
    write_lines(folder / "events.jsonl", usual if events is None else events)
    return folder
