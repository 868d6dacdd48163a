"""Each host runs the very command that was written, with the payload that its vendor documents."""

import json
import shutil
import subprocess

import pytest

from sessions import MISSING, errors, failed_call, findings, known_problem, lesson, saved, with_retro
from transcripts import Claude, write_lines

pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="the commands need a POSIX shell")

TIME = "2026-09-01T09:00:00Z"
MOMENTS = ("start", "failure", "end")
EVENTS = {
    "claude-code": (".claude/settings.json", "SessionStart", "PostToolUseFailure", "SessionEnd"),
    "codex": (".codex/hooks.json", "SessionStart", "PostToolUse", "SessionEnd"),
    "gemini-cli": (".gemini/settings.json", "BeforeAgent", "AfterTool", "SessionEnd"),
    "github-copilot": (".github/hooks/retro.json", "sessionStart", "postToolUse", "sessionEnd"),
    "cursor": (".cursor/hooks.json", "sessionStart", "postToolUseFailure", "sessionEnd"),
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


def shell(project, command, env=None, status=0, **payload):
    done = subprocess.run(
        [shutil.which("sh"), "-c", command],
        cwd=project.root,
        input=json.dumps({"cwd": str(project.root), **payload}),
        capture_output=True,
        encoding="utf-8",
        env=env or with_retro(),
    )
    assert (done.returncode, done.stderr) == (status, "")
    return done.stdout


def written(project, agent, moment, event=""):
    """The command in the agent's settings, under the event that its vendor documents."""
    path, *events = EVENTS[agent]
    (entry,) = json.loads(project.read(path))["hooks"][event or events[MOMENTS.index(moment)]]
    (handler,) = entry.get("hooks", [entry])
    return handler.get("bash") or handler["command"]


@pytest.mark.parametrize("agent", TRANSCRIPTS)
def test_a_host_is_briefed_and_its_session_recorded(project, home, agent):
    project.run("init", "--agent", agent)
    lesson(project)
    transcript = write_lines(home / "s1.jsonl", TRANSCRIPTS[agent]())
    common = {"session_id": "s1", "transcript_path": str(transcript)}
    event = EVENTS[agent][1]
    said = shell(project, written(project, agent, "start"), hook_event_name=event, source="startup", **common)
    answer = json.loads(said)["hookSpecificOutput"]
    assert answer["hookEventName"] == event
    assert "Money is in whole cents." in answer["additionalContext"]

    project.ledger.observe("The seed script is undocumented", agent=agent)
    end = written(project, agent, "end")
    assert shell(project, end, hook_event_name="SessionEnd", reason="other", **common) == ""
    assert saved(project) == ["The seed script is undocumented"]
    assert any(who == agent and "python" in text for who, text in findings(project))
    assert errors(project) == []


def test_copilot_acts_once_though_it_also_fires_claude_codes_hooks(project, home):
    order = ("claude-code", "github-copilot")
    project.run("init", "--agent", "copilot", "--agent", "claude-code")
    lesson(project)
    write_lines(home / ".copilot/session-state/s1/events.jsonl", copilot())

    def both(event, id, **fields):
        payloads = {
            "github-copilot": {"sessionId": id, "timestamp": 1788253200000},
            "claude-code": {"session_id": id, "timestamp": TIME, "hook_event_name": f"Session{event}"},
        }
        return [shell(project, written(project, it, event.lower()), **payloads[it], **fields) for it in order]

    first, second = both("Start", "s1", source="new")
    assert "Money is in whole cents." in json.loads(first)["additionalContext"]
    assert second == ""
    project.ledger.observe("The seed script is undocumented", agent="github-copilot")
    assert both("End", "s1", reason="user_exit") == ["", ""]
    assert saved(project) == ["The seed script is undocumented"]
    assert [who for who, _ in findings(project)] == ["github-copilot"]
    assert "1 finished session left 2 new entries." in both("Start", "s2", source="new")[0]


@pytest.mark.parametrize("agent", EVENTS)
def test_a_known_failure_gets_its_hint_in_the_agents_own_form(project, agent):
    project.ledger.init(agent)
    known_problem(project)
    answer = json.loads(shell(project, written(project, agent, "failure"), **failed_call(agent)))
    if agent in TRANSCRIPTS:
        answer = answer.pop("hookSpecificOutput") | answer
        assert answer.pop("hookEventName") == EVENTS[agent][2]
    assert "Use python3" in answer.pop("additional_context" if agent == "cursor" else "additionalContext")
    assert (answer, errors(project)) == ({}, [])


def test_cursor_acts_once_though_it_also_fires_claude_codes_hooks(project, home):
    order = ("claude-code", "cursor")
    project.ledger.init(*order)
    lesson(project)
    known_problem(project)
    common = {"conversation_id": "s1", "cursor_version": "2.4", "workspace_roots": [str(project.root)]}

    def both(moment, **fields):
        return [shell(project, written(project, it, moment), **(common | fields)) for it in order]

    first, second = both("start", cwd=None, transcript_path=None)
    assert ("whole cents" in json.loads(first)["additional_context"], second) == (True, "")
    first, second = both("failure", **failed_call("cursor"))
    assert ("Use python3" in json.loads(first)["additional_context"], second) == (True, "")
    project.ledger.observe("The seed script is undocumented", agent="cursor")
    assert both("end", cwd=None) == ["", ""]
    assert len(list(project.root.glob("docs/harness/agents/cursor/*/*.retro.md"))) == 1
    assert not (project.root / "docs/harness/agents/claude-code").exists()


@pytest.mark.parametrize("agent", EVENTS)
def test_a_teammate_without_retro_notices_nothing(project, home, agent):
    project.ledger.init(agent)
    for moment in MOMENTS:
        assert shell(project, written(project, agent, moment), env={"PATH": str(home)}) == ""


@pytest.mark.parametrize(
    ("program", "agent"), [("sh", "cursor"), ("bash", "cursor"), ("bash", "claude-code")]
)
def test_a_payload_that_cursor_adds_as_a_here_document_arrives(project, program, agent):
    project.ledger.init(agent)
    known_problem(project)
    script = f"{written(project, agent, 'failure')} <<'EOF'\n{json.dumps(failed_call('cursor'))}\nEOF"
    done = subprocess.run(
        [program, "-c", script], cwd=project.root, input=b"", capture_output=True, env=with_retro()
    )
    assert "Use python3" in json.loads(done.stdout)["additional_context"]


def test_claude_code_gets_a_hint_for_a_failure_that_a_pipe_hid(project):
    project.ledger.init("claude-code")
    known_problem(project)
    call = {"tool_input": {"command": "python seed.py 2>&1 | tail -5"}, "tool_response": {"stdout": MISSING}}
    command = written(project, "claude-code", "failure", "PostToolUse")
    answer = json.loads(shell(project, command, hook_event_name="PostToolUse", **call))["hookSpecificOutput"]
    assert (answer["hookEventName"], "Use python3" in answer["additionalContext"]) == ("PostToolUse", True)


def test_after_a_tools_own_error_copilot_is_told_in_plain_text_and_only_then_gets_exit_code_2(project):
    project.ledger.init("copilot")
    known_problem(project)
    command = written(project, "github-copilot", "failure", "postToolUseFailure")
    call = {"sessionId": "s1", "toolName": "bash", "toolArgs": {"command": "python seed.py"}}
    assert shell(project, command, status=2, error=MISSING, **call).startswith("<retro-hint>")
    assert shell(project, command, error="Something else", **call) == ""
