import json

import pytest

from retro_ledger.agents.loading import load, misread

from transcripts import Claude, copilot, session, sub_agent, write_lines


def working(transcript=None):
    return (transcript or session()).repeat(8, lambda it: it.bash("make").user("go on"))


@pytest.mark.parametrize(
    ("old", "new", "loss"),
    [
        ('"role": "user", "content": "', '"role": "user", "typed": "', "8 tool calls but no prompts"),
        ('"tool_result"', '"tool_output"', "no result for 8 of 8 calls"),
        ('"tool_use"', '"tool_call"', "no tool name for 8 of 8 calls"),
        ('"command"', '"script"', "no command for 8 of 8 calls"),
        ('"message"', '"body"', "no conversation in 25 lines"),
        ('"input_tokens": 100', '"input_tokens": {"text": 100}', "(message.usage.input_tokens)"),
        ('"input_tokens"', '"prompt_tokens"', "no input or output token count for 8 of 8 requests"),
        ('"usage": {', '"usage": {{', "could not read 8 of 25 lines"),
    ],
)
def test_a_format_that_has_moved_on_is_named_with_what_was_lost(tmp_path, old, new, loss):
    path = working().write(tmp_path / "s.jsonl")
    assert misread(path) == []
    path.write_text(path.read_text().replace(old, new))
    (warning,) = misread(path)
    assert warning.startswith(f"{path}: ") and loss in warning
    assert warning in load([path])[1]


def test_prompts_with_no_answers_are_a_loss(tmp_path):
    path = session().repeat(3, lambda it: it.add("model").user("go on")).write(tmp_path / "s.jsonl")
    assert "4 prompts but no answers" in misread(path)[0]


@pytest.mark.parametrize(
    "transcript",
    [
        Claude().user("<command-message>ship</command-message><command-name>/ship</command-name>"),
        Claude().user("Implement the following plan: ship"),
        Claude().user("What came before", isCompactSummary=True),
        Claude().user("<system_instruction>Open a pull request.</system_instruction>"),
        sub_agent("s1", "kid"),
    ],
    ids=["a command", "a plan", "a summary", "an app's button", "a sub-agent"],
)
def test_a_session_that_nobody_typed_in_is_no_loss(tmp_path, transcript):
    assert misread(transcript.repeat(4, Claude.missing).write(tmp_path / "s.jsonl")) == []


def test_a_file_that_is_still_being_written_is_no_loss(tmp_path):
    path = session().asks("a", "Bash", {"command": "make"}).write(tmp_path / "s.jsonl")
    path.write_text(path.read_text() + json.dumps(session().records[0])[:30])
    assert misread(path) == []


def test_scan_and_metrics_both_warn(project):
    path = Claude().repeat(4, Claude.missing).write(project.root / "s.jsonl")
    for command in ("scan", "metrics"):
        assert "4 tool calls but no prompts" in project.run(command, path).stderr


def test_a_renamed_count_in_a_sessions_sums_is_unknown_and_not_zero(tmp_path):
    sums = {"gpt": {"usage": {"promptTokens": 900, "outputTokens": 30}, "requests": {"count": 5}}}
    events = [copilot("user.message", content="go"), copilot("session.shutdown", modelMetrics=sums)]
    (run,), (warning,) = load([write_lines(tmp_path / "events.jsonl", events)])
    assert run.requests[0].tokens == (None, 30, 0, 0)
    assert "token count for 5 of 5 requests" in warning


def test_a_field_that_few_lines_have_is_missed_too_but_one_odd_record_is_not(tmp_path):
    transcript = session().repeat(60, lambda it: it.says("Thinking")).repeat(4, Claude.missing)
    path = transcript.write(tmp_path / "s.jsonl")
    text = path.read_text()
    path.write_text(text.replace('"is_error": true', '"is_error": {}', 1))
    assert misread(path) == []
    path.write_text(text.replace('"is_error": true', '"is_error": {}'))
    assert "message.content.is_error" in misread(path)[0]
