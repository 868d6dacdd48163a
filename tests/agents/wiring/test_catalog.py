"""Each host runs the very command that was written, with the payload that its vendor documents."""

import json
import shutil
import subprocess

import pytest

from sessions import MISSING, errors, findings, lesson, saved, with_retro
from transcripts import Claude, write_lines

pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="the commands need a POSIX shell")

TIME = "2026-09-01T09:00:00Z"
NESTED = {
    "claude-code": (".claude/settings.json", {}),
    "codex": (".codex/hooks.json", {"model": "gpt-5"}),
    "gemini-cli": (".gemini/settings.json", {"timestamp": TIME}),
}


def claude_code():
    session = Claude()
    for _ in range(3):
        session.bash("python seed.py", MISSING, exit=127)
    return session.records


def codex():
    yield {"type": "session_meta", "payload": {"id": "s1"}}
    for id in "abc":
        call = {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "python seed.py"}'}
        result = {
            "type": "function_call_output",
            "output": f"Process exited with code 127\nOutput:\n{MISSING}",
        }
        yield from ({"type": "response_item", "payload": {**it, "call_id": id}} for it in (call, result))


def gemini_cli():
    yield {"sessionId": "s1", "projectHash": "0"}
    for id in "abc":
        result = [{"functionResponse": {"response": {"output": f"Output: {MISSING}\nExit Code: 127"}}}]
        call = {
            "id": id,
            "name": "run_shell_command",
            "args": {"command": "python seed.py"},
            "result": result,
        }
        yield {"id": id, "type": "gemini", "content": "", "toolCalls": [{**call, "status": "success"}]}


def copilot():
    yield {"type": "session.start", "data": {"sessionId": "s1"}}
    for id in "abc":
        call = {"toolName": "bash", "arguments": {"command": "python seed.py"}}
        result = {"success": True, "result": {"content": f"{MISSING}\n<exited with exit code 127>"}}
        yield {"type": "tool.execution_start", "data": {"toolCallId": id, **call}}
        yield {"type": "tool.execution_complete", "data": {"toolCallId": id, **result}}


TRANSCRIPTS = {"claude-code": claude_code, "codex": codex, "gemini-cli": gemini_cli}


def shell(project, command, env=None, **payload):
    done = subprocess.run(
        [shutil.which("sh"), "-c", command],
        cwd=project.root,
        input=json.dumps({"cwd": str(project.root), **payload}),
        capture_output=True,
        encoding="utf-8",
        env=env or with_retro(),
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def written(project, agent, event):
    if agent == "github-copilot":
        return json.loads(project.read(".github/hooks/retro.json"))["hooks"][f"session{event}"][0]["bash"]
    return json.loads(project.read(NESTED[agent][0]))["hooks"][f"Session{event}"][0]["hooks"][0]["command"]


@pytest.mark.parametrize("agent", NESTED)
def test_a_host_is_briefed_and_its_session_recorded(project, home, agent):
    project.run("init", "--agent", agent)
    lesson(project)
    transcript = write_lines(home / "s1.jsonl", TRANSCRIPTS[agent]())
    common = {"session_id": "s1", "transcript_path": str(transcript), **NESTED[agent][1]}
    said = shell(
        project, written(project, agent, "Start"), hook_event_name="SessionStart", source="startup", **common
    )
    answer = json.loads(said)["hookSpecificOutput"]
    assert answer["hookEventName"] == "SessionStart"
    assert "Money is in whole cents." in answer["additionalContext"]

    project.ledger.observe("The seed script is undocumented", agent=agent)
    end = written(project, agent, "End")
    assert shell(project, end, hook_event_name="SessionEnd", reason="other", **common) == ""
    assert saved(project) == ["The seed script is undocumented"]
    assert any(who == agent and "python" in text for who, text in findings(project))
    assert errors(project) == []


@pytest.mark.parametrize("order", [("github-copilot", "claude-code"), ("claude-code", "github-copilot")])
def test_copilot_acts_once_though_it_also_fires_claude_codes_hooks(project, home, order):
    project.run("init", "--agent", "copilot", "--agent", "claude-code")
    lesson(project)
    write_lines(home / ".copilot/session-state/s1/events.jsonl", copilot())

    def both(event, id, **fields):
        payloads = {
            "github-copilot": {"sessionId": id, "timestamp": 1788253200000},
            "claude-code": {"session_id": id, "timestamp": TIME, "hook_event_name": f"Session{event}"},
        }
        return [shell(project, written(project, it, event), **payloads[it], **fields) for it in order]

    first, second = both("Start", "s1", source="new")
    assert "Money is in whole cents." in json.loads(first)["additionalContext"]
    assert second == ""
    project.ledger.observe("The seed script is undocumented", agent="github-copilot")
    assert both("End", "s1", reason="user_exit") == ["", ""]
    assert saved(project) == ["The seed script is undocumented"]
    assert [who for who, _ in findings(project)] == ["github-copilot"]
    assert "1 finished session left 2 new entries." in both("Start", "s2", source="new")[0]


@pytest.mark.parametrize("agent", [*NESTED, "github-copilot"])
def test_a_teammate_without_retro_notices_nothing(project, home, agent):
    project.ledger.init(agent)
    for event in ("Start", "End"):
        assert shell(project, written(project, agent, event), env={"PATH": str(home)}) == ""
