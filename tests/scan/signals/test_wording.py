"""A finding names the real cause, and claims no more than the transcript shows."""

import pytest

from retro_ledger.agents.loading import load
from retro_ledger.scan.findings import in_transcript, ranked
from retro_ledger.scan.signals.trace import Trace
from retro_ledger.settings import Scan

from transcripts import session, write_lines


@pytest.fixture
def scan(tmp_path):
    def scan(transcript, *, weak=False):
        path = tmp_path / "s1.jsonl"
        (run,), _ = load([write_lines(path, getattr(transcript, "records", transcript))])
        found = [each.finding for each in ranked(in_transcript([Trace(run)], Scan()))]
        return [finding for finding in found if weak or not finding.weak]

    return scan


def descriptions(findings):
    return [finding.description for finding in findings]


@pytest.mark.parametrize(
    ("command", "output", "key"),
    [
        ("pip install x", "error: externally-managed-environment", "system-python"),
        ("./seed", "Error: environment variable DB_URL is not set", "missing-variable-db-url"),
        ("git commit -m x", "Author identity unknown", "git-identity"),
        ("git push", "remote: Permission to a/b.git denied to ada.", "credentials-git-push"),
        ("git fetch", "ssh: connect to host example.com port 22: Operation timed out", "network-git-fetch"),
        ("git status", "fatal: detected dubious ownership in repository", "untrusted-config-git-status"),
        ("sed -i s/a/b/ f", 'sed: 1: "f": invalid command code f', "bsd-tool-sed"),
        ("docker run -it db", "the input device is not a TTY", "needs-terminal-docker-run-db"),
        ("tsc", "FATAL ERROR: JavaScript heap out of memory", "out-of-memory-tsc"),
        ("gh pr list", "API rate limit exceeded for user", "rate-limit-gh-pr-list"),
        ("CACHE=$(pwd)/.cache go test", "open x: permission denied", "permission-go-test"),
    ],
)
def test_a_cause_that_will_still_be_there_is_strong_at_once(scan, command, output, key):
    assert [finding.key for finding in scan(session().bash(command, output, exit=1))] == [key]


def test_a_standing_cause_is_found_behind_a_pipe_but_not_in_a_printed_log(scan):
    error = "fatal: Authentication failed"
    assert [each.key for each in scan(session().bash("git push 2>&1 | tail", error))] == [
        "credentials-git-push"
    ]
    assert scan(session().bash("cat push.log | tail", error), weak=True) == []


def test_a_built_in_tool_that_cannot_start_is_named_and_not_its_binary(scan):
    error = "ENOENT: no such file or directory, posix_spawn '/opt/agent'"
    assert descriptions(scan(session().tool("Grep", {"pattern": "x"}, error, True))) == [
        f"The agent's `Grep` tool cannot start: {error}"
    ]


def test_an_unknown_cause_is_strong_when_the_agent_says_that_it_works_around_it(scan):
    def failed():
        return session().bash("render chart", "no backend", exit=1)

    assert scan(failed().says("Let me fix the arguments.")) == []
    assert descriptions(scan(failed().says("That is not available here, so I will draw it by hand."))) == [
        "`render` failed once, and the agent had to do without it or work around it: no backend"
    ]


def test_a_failure_is_strong_when_the_next_try_fails_another_way(scan):
    transcript = session().bash("git push", "fatal: no upstream", exit=1)
    assert descriptions(scan(transcript.bash("git push origin", "error: behind", exit=1))) == [
        "`git push` failed once, as did the next try: fatal: no upstream"
    ]


def test_one_error_met_by_several_commands_is_one_finding(scan):
    transcript = session()
    for task in ("build", "test", "publish"):
        transcript.bash(f"npm run {task}", "a.ts(5,1): error TS2305: Module ui has no member Theme", exit=1)
    assert [finding.count for finding in scan(transcript)] == [3]


def test_an_excuse_made_after_an_edit_is_not_laid_to_the_failure_before_it(scan):
    transcript = session().bash("tsc", "error TS2304: no name", exit=1).edit()
    transcript.bash("pytest", "FAILED test_probe", exit=1).says("That failure is pre-existing.")
    assert [each.description.partition(" failed")[0] for each in scan(transcript)] == ["`pytest`"]


def test_failures_that_the_person_reports_in_a_row_are_one_finding(scan):
    transcript = session()
    for words in ("the redirect doesn't work", "same error", "TypeError: x is undefined"):
        transcript.edit().says("Try it now.").user(words)
    assert descriptions(scan(transcript)) == [
        'The person came back with a failure 3 times: "the redirect doesn\'t work"'
    ]


@pytest.mark.parametrize(
    "words", ["keep the fallback if the relay still fails", "mail me when the build fails"]
)
def test_a_supposed_failure_is_no_report(scan, words):
    assert scan(session().edit().says("Done.").user(words), weak=True) == []


def test_a_failure_is_not_the_agents_when_it_has_changed_nothing(scan):
    assert scan(session().read("a.py").says("I have read it.").user("the export doesn't work")) == []


def test_swearing_after_an_interrupt_is_not_called_a_correction(scan):
    transcript = session().says("Next").user("[Request interrupted by user]").user("open the fucking file")
    (finding,) = scan(transcript, weak=True)
    assert finding.weak
    assert finding.description == 'The person interrupted the agent, then said: "open the fucking file"'


def test_an_old_refusal_in_mild_words_is_told_from_a_programs_message(scan):
    words = "please add the icon first"
    assert descriptions(scan(session().tool("Bash", {"command": "cd /a && git commit"}, words, True))) == [
        f'The person stopped Bash `git commit`: "{words}"'
    ]
    assert scan(session().tool("Bash", {"command": "deploy"}, "Please log in first", True)) == []


def test_an_approved_plan_is_not_the_persons_voice(scan):
    plan = "Implement the following:\nYou forgot the index, so add it."
    assert scan(session().says("Here is the plan.").user(plan, planContent=plan), weak=True) == []


def codex(*calls):
    payloads = [
        payload
        for command, output, code in calls
        for payload in (
            {"type": "function_call", "name": "exec_command", "arguments": {"cmd": command}},
            {"type": "function_call_output", "output": f"Exit code: {code}\nOutput:\n{output}"},
        )
    ]
    return [{"type": "response_item", "payload": payload} for payload in payloads]


def test_a_program_that_scolds_is_not_taken_for_the_person(scan):
    found = scan(codex(("brew update", "Don't run this as root!", 1)), weak=True)
    assert [finding.signal for finding in found] == ["tool-error"]


@pytest.mark.parametrize(
    ("commands", "signals"),
    [
        (["cat a.py", "ls", "cat a.py"], ["re-read"]),
        (["sed -n 1,9p a.py", "sed -n 10,19p a.py"], []),
        (["cat a.py", "black a.py", "cat a.py"], []),
        (["cat a.py", "nl b.py | head", "cat c.py"], ["serial-calls"]),
    ],
)
def test_files_read_in_the_shell_count_as_reads(scan, commands, signals):
    found = scan(codex(*((command, "text", 0) for command in commands)), weak=True)
    assert [finding.signal for finding in found] == signals


def test_an_approval_that_names_no_call_is_for_the_next_to_end(scan):
    events = [
        {"type": "tool.execution_start", "data": {"toolCallId": "c", "toolName": "web_fetch"}},
        {"type": "permission.completed", "data": {"result": {"kind": "approved"}}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "c", "success": True}},
    ]
    assert [(each.signal, each.count) for each in scan(events * 3)] == [("permission-reapproval", 3)]
