"""Small transcripts, written a step at a time."""

import json
from datetime import UTC, datetime, timedelta

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_document(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")
    return path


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
