import pytest

from transcripts import FULL_FORMATS, calls, failing_session, prompts, session

HINT = "No, `make <target>` failed before: command not found. Use just."
TAGGED = f"<retro-hint>{HINT}</retro-hint>"


@pytest.mark.parametrize("agent", FULL_FORMATS)
def test_a_hint_is_kept_beside_its_call_and_changes_nothing_else(read, agent):
    plain, hinted = read(failing_session(agent)), read(failing_session(agent, TAGGED))
    (call,) = calls(hinted)
    assert (call.hint, call.outcome, prompts(hinted)) == (HINT, "failed", ["go"])
    assert (call.output, calls(plain)[0].hint) == (calls(plain)[0].output, "")


def test_a_hint_that_names_no_call_is_for_the_one_that_failed(read):
    transcript = (
        session().asks("a", "Bash", {"command": "make"}, "m").asks("b", "Bash", {"command": "ls"}, "m")
    )
    transcript.result("a", "Exit code 2", True).result("b", "src")
    run = read(transcript.user(f"<system-reminder>Hook context: {TAGGED}</system-reminder>").records)
    assert ([call.hint for call in calls(run)], len(prompts(run))) == ([HINT, ""], 1)


def test_code_that_names_the_tag_is_no_hint(read):
    run = read(session().bash("cat hook.py", f'return "{TAGGED}"').read("notes.md", TAGGED).records)
    assert [call.hint for call in calls(run)] == ["", ""]
